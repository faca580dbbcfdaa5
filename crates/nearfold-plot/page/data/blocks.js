// Unpacks the blocks that `src/page/blocks.rs` writes. Each can be taken once, which frees its text.

import { byId } from "page/dom.js";

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
export function fromBase64(text) {
  // Many times quicker, in the browsers that have it.
  if ("fromBase64" in Uint8Array && typeof Uint8Array.fromBase64 === "function")
    return Uint8Array.fromBase64(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < characters.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

/** @param {string} id */
export function unpack(id) {
  const block = byId(id);
  block.remove();
  const packed = /** @type {ReadableStream} */ (new Response(fromBase64(block.textContent)).body);
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

/** @param {string} id */
export const unpackJson = async (id) => JSON.parse(new TextDecoder().decode(await unpack(id)));

/** @param {string} id */
export async function unpackDifferences(id) {
  const numbers = new Int32Array(await unpack(id));
  for (let at = 1; at < numbers.length; at++) numbers[at] += numbers[at - 1];
  return numbers;
}
