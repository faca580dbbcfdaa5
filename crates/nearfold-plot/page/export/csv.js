// Writes a table as CSV, in which a user's text cannot become a formula.

import { tableText } from "page/export/tables.js";

/** @import { Cell, Table } from "page/export/tables.js" */

/**
 * As in the command's tables, what a spreadsheet would run gets an apostrophe in front.
 * @param {Cell} cell
 */
function csvField(cell) {
  if (typeof cell !== "string") return cell;
  const isFormula = /^\s*[=+\-@]/.test(cell) && !/^\s*[+-]((\d+\.?\d*|\.\d+)(e[+-]?\d+)?)?\s*$/i.test(cell);
  const text = isFormula ? `'${cell}` : cell;
  return /[",;|\s]|^#/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * Without the byte order mark, Excel would not read it as UTF-8.
 * @param {Table} table
 */
export const csv = (table) =>
  new Blob(["\ufeff", ...tableText(table, (cells) => `${cells.map(csvField)}\r\n`)]);
