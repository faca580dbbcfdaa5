// Sets of rows: as a mark for every row, as a rising list, or as the gaps in that list.

import { fromBase64 } from "page/data/blocks.js";

/** What a gap of 0 skips. */
export const LONGEST_GAP = 255;

const BYTES_AT_A_TIME = 8192;

/** @param {Uint8Array} marks @param {Uint8Array} among */
export function markedRows(marks, among = marks) {
  let count = 0;
  for (let row = 0; row < marks.length; row++) count += marks[row] & among[row];
  const rows = new Uint32Array(count);
  for (let row = 0, at = 0; at < count; row++) if (marks[row] & among[row]) rows[at++] = row;
  return rows;
}

/**
 * Numbers that are not rows mark nothing.
 * @param {ArrayLike<number>} rows @param {number} total
 */
export function marksOf(rows, total) {
  const marks = new Uint8Array(total);
  for (let at = 0; at < rows.length; at++) marks[rows[at]] = 1;
  return marks;
}

/**
 * Their gaps, as `description.js` defines them, in Base64.
 * @param {Uint32Array} rows
 */
export function encodeRows(rows) {
  const gaps = [];
  let last = -1;
  for (const row of rows) {
    for (; row - last > LONGEST_GAP; last += LONGEST_GAP) gaps.push(0);
    gaps.push(row - last);
    last = row;
  }
  let characters = "";
  for (let at = 0; at < gaps.length; at += BYTES_AT_A_TIME) {
    characters += String.fromCharCode(...gaps.slice(at, at + BYTES_AT_A_TIME));
  }
  return btoa(characters);
}

/** @param {Uint8Array} gaps */
export function rowsAfter(gaps) {
  const rows = new Uint32Array(gaps.length);
  let count = 0;
  for (let at = 0, row = -1; at < gaps.length; at++) {
    row += gaps[at] || LONGEST_GAP;
    if (gaps[at]) rows[count++] = row;
  }
  return rows.subarray(0, count);
}

/** @param {string} text */
export const decodeRows = (text) => rowsAfter(fromBase64(text));
