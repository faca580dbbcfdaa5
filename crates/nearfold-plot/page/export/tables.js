// The tables that the page exports: the selected rows, and every row's names. No feature is in either, since the page
// knows their values only roughly.

import { freeHeading } from "page/data/names.js";
import { ID_NAME } from "page/export/numbers.js";

/** @import { Column } from "page/data/columns.js" */
/** @import { Data } from "page/data/load.js" */
/** @import { State } from "page/state.js" */

/**
 * @typedef {string | number | null} Cell
 * @typedef {{ name: string, cell: (row: number) => Cell }} Field
 * @typedef {{ fields: Field[], rows: Uint32Array }} Table
 */

const ROWS_IN_A_CHUNK = 10000;

/** What `--metadata` takes for a column of samples, and for one of ids beside those that are named as such. */
const SAMPLE_NAMES = ["sample", "file"];
const BARCODE_NAME = /barcode|^(|index|cell|cellid|cell_name|obs_names)$/i;

/** Under this heading, `--metadata` does not join rows to the raw events that the map's file has only some of. */
const MAP_FILE_ROWS = "row_in_map_file";

/**
 * The text of the header and the rows, a chunk at a time.
 * @param {Table} table @param {(cells: Cell[]) => string} line
 */
export function* tableText({ fields, rows }, line) {
  yield line(fields.map(({ name }) => name));
  for (let first = 0; first < rows.length; first += ROWS_IN_A_CHUNK) {
    const chunk = rows.subarray(first, first + ROWS_IN_A_CHUNK);
    yield Array.from(chunk, (row) => line(fields.map((field) => field.cell(row)))).join("");
  }
}

/**
 * The shortest decimal that reads back as the same 32 bits. Six digits always do, if fewer would.
 * @param {number} value
 */
function shortest(value) {
  for (let digits = 6; digits < 9; digits++) {
    const decimal = Number(value.toPrecision(digits));
    if (Math.fround(decimal) === value) return decimal;
  }
  return Number(value.toPrecision(9));
}

/**
 * The `fields`, and then the `added` ones under headings that neither they nor the data have.
 * @param {Field[]} fields @param {Field[]} added @param {Data} data
 */
function extended(fields, added, data) {
  const all = [...fields];
  for (const { name, cell } of added) all.push({ name: freeHeading(name, [...all, ...data.columns]), cell });
  return all;
}

/** @param {State} state @returns {Field[]} */
function nameFields({ names, named, classColumns }) {
  const renamed = classColumns.filter(({ renames }) => renames.size);
  return [
    ...(names.selections.length ? [{ name: named.name, cell: named.cell.bind(named) }] : []),
    ...renamed.map((column) => ({
      name: `${column.title}_name`,
      cell: (/** @type {number} */ row) => column.renames.get(column.codes[row]) ?? column.cell(row),
    })),
  ];
}

/**
 * The id, the row's number on the page, the other columns, its number in its file, its coordinates and its names.
 * @param {State} state @returns {Table}
 */
export function selectionTable(state) {
  const { columns, id, fileRows, axes } = state.data;
  let name = "row";
  while (columns.some((column) => column.name === name)) name += "_number";
  /** @type {Field[]} */
  const own = [
    ...(id ? [id] : []),
    { name, cell: (row) => row },
    ...columns.filter((column) => column !== id),
  ];
  /** @type {Field[]} */
  const added = axes.map((axis) => ({ name: axis.name, cell: (row) => shortest(axis.values[row]) }));
  if (fileRows) added.unshift({ name: fileRows.name, cell: (row) => fileRows.rows[row] + 1 });
  return { fields: extended(own, [...added, ...nameFields(state)], state.data), rows: state.selected };
}

/** @param {Column[]} columns @param {number} rows */
function tellRowsApart(columns, rows) {
  const seen = new Set();
  for (let row = 0; row === seen.size && row < rows; row++)
    seen.add(columns.map((column) => column.cell(row)).join("\0"));
  return seen.size === rows;
}

/**
 * The columns by which `--metadata` finds each row.
 * @param {Data} data @returns {Field[]}
 */
function keyFields({ columns, id, rows, inputRows, fileRows }) {
  const samples = SAMPLE_NAMES.flatMap(
    (name) => columns.find((column) => column.name === name && column !== id) ?? [],
  );
  // A barcode that is alone on the map may still have a twin in another sample, which was left out.
  const withId = id && [id, ...samples.filter(({ name }) => name === "sample")];
  const repeated = columns.filter(({ name }) => ID_NAME.test(name) || BARCODE_NAME.test(name));
  const earlier = repeated.filter((column) => !id || columns.indexOf(column) < columns.indexOf(id));
  const pairs = earlier.flatMap((column) => samples.map((sample) => [column, sample]));
  const free = columns.some((column) => column.name === "row") ? "row_id" : "row";
  const isOneMapFile = fileRows?.name === MAP_FILE_ROWS && fileRows.rows[rows - 1] === inputRows[rows - 1];
  const name = isOneMapFile ? MAP_FILE_ROWS : free;
  const numbers = { name, cell: (/** @type {number} */ row) => inputRows[row] + 1 };
  return pairs.find((pair) => tellRowsApart(pair, rows)) ?? withId ?? [numbers, ...samples];
}

/** @param {State} state @returns {Table} */
export function namesTable(state) {
  const { data } = state;
  const rows = new Uint32Array(data.rows).map((_, row) => row);
  return { fields: extended(keyFields(data), nameFields(state), data), rows };
}
