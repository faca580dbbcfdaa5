// Hands a file to the browser.

import { element } from "page/dom.js";

/** Milliseconds, in which the browser has long begun to save it. */
const LINK_LIFE = 60000;

/** @param {string} name @param {() => Blob | Promise<Blob>} write */
export async function download(name, write) {
  try {
    const href = URL.createObjectURL(await write());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), LINK_LIFE);
  } catch (error) {
    alert(error instanceof Error ? error.message : error);
  }
}
