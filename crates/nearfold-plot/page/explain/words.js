// The words that mark a selection: `score = (p − q) log2(p / q)`, as in `markers/words.rs` of nearfold-cells.
//
// `p` and `q` are the shares of the selected rows and of the rest that have the word.

import { pause } from "page/busy.js";
import { ClassColumn } from "page/data/columns.js";
import { REST, SELECTED } from "page/explain/ranks.js";
import { forEachWord } from "page/explain/tokens.js";

/** @import { Column } from "page/data/columns.js" */
/** @import { Data } from "page/data/load.js" */
/** @import { Color } from "page/description.js" */
/** @import { Sides } from "page/explain/ranks.js" */

/** A word of one row says nothing about a larger selection. */
const FEWEST_ROWS = 2;
const ROWS_BETWEEN_PAUSES = 512;

/** @type {Color[]} For the rows with a word, and those without. */
const COLORS = [
  [213, 62, 0],
  [200, 203, 208],
];

/** @type {Map<Column, Promise<Map<string, number[]>>>} */
const indexes = new Map();
/** @type {Map<string, ClassColumn>} Each keeps its filter. */
const wordColumns = new Map();

/** @param {Column} column @param {number} rows */
async function buildIndex(column, rows) {
  /** @type {Map<string, number[]>} */
  const index = new Map();
  for (let row = 0; row < rows; row++) {
    if (row % ROWS_BETWEEN_PAUSES === 0) await pause();
    forEachWord(`${column.cell(row)}`, (word) => {
      const earlier = index.get(word);
      if (!earlier) index.set(word, [row]);
      else if (earlier.at(-1) !== row) earlier.push(row);
    });
  }
  return index;
}

/**
 * The rows that have each word.
 * @param {Column} column @param {number} rows
 */
function indexOf(column, rows) {
  const index = indexes.get(column) ?? buildIndex(column, rows);
  indexes.set(column, index);
  return index;
}

/**
 * The best first. Each is more common in the selection than in the rest.
 * @param {Column} column @param {Sides} sides
 */
export async function rankWords(column, { ofRow, sizes }) {
  const ranked = [];
  const [size, restSize] = [sizes[SELECTED], sizes[REST]];
  for (const [word, rows] of await indexOf(column, ofRow.length)) {
    let [ours, theirs] = [0, 0];
    for (const row of rows) {
      if (ofRow[row] === SELECTED) ours++;
      else if (ofRow[row] === REST) theirs++;
    }
    if (ours < Math.min(FEWEST_ROWS, size)) continue;
    const shares = [ours / size, theirs / restSize];
    const logFoldChange = Math.log2((ours + 0.5) / (size + 1) / ((theirs + 0.5) / (restSize + 1)));
    const score = (shares[0] - shares[1]) * logFoldChange;
    if (shares[0] > shares[1] && logFoldChange > 0) ranked.push({ word, shares, score });
  }
  return ranked.sort((a, b) => b.score - a.score || (a.word < b.word ? -1 : 1));
}

/** @param {Column} column @param {string} word */
export const wordKey = (column, word) => `${column.key}: ${word}`;

/**
 * Two classes: the rows that have the key's word, and those that do not. Null if it is not a word's key.
 * @param {Data} data @param {string} key
 */
export async function wordColumnOf(data, key) {
  const column = data.columns.find((other) => key.startsWith(wordKey(other, "")));
  if (!column) return null;
  const [word, index] = [key.slice(wordKey(column, "").length), await indexOf(column, data.rows)];
  let made = wordColumns.get(key);
  if (!made) {
    const codes = new Uint32Array(data.rows).fill(1);
    for (const row of index.get(word) ?? []) codes[row] = 0;
    const heading = { key, name: `“${word}” in ${column.title}` };
    made = new ClassColumn(heading, { names: [word, ""], colors: COLORS }, codes, "(other rows)");
    made.isWord = true;
    wordColumns.set(key, made);
  }
  return made;
}
