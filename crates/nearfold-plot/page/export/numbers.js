// Tells measurements that came as text from ids and labels that only look like numbers.

import { ClassColumn } from "page/data/columns.js";

/** @import { Column } from "page/data/columns.js" */
/** @import { Field } from "page/export/tables.js" */

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NO_NUMBER = /^(|NA|N\/A|NaN|null)$/i;
export const ID_NAME = /(^|[\W_])(id|Id|ID)$|[a-z]I[dD]$/;

/** A leading zero, a plate's well such as 4E12, or a telephone number. */
const CODE = /^([+-]?0\d|\d+E\d+$|\+\d{7,}$)/;

/** A spreadsheet keeps 15 digits of a number, and shows 11. */
const KEPT_DIGITS = 15;
const SHOWN_DIGITS = 11;

/**
 * Whether most of a column's cells are numbers, and none would lose anything as one.
 * @param {Column} column @param {string[]} texts
 */
function holdsNumbers(column, texts) {
  const { name, isId } = column;
  const cells = texts.map((cell) => cell.trim()).filter((cell) => !NO_NUMBER.test(cell));
  const numbers = cells.filter((cell) => DECIMAL.test(cell));
  const tooLong = new RegExp(`^[+-]?\\d{${(isId ? SHOWN_DIGITS : KEPT_DIGITS) + 1},}$`);
  if (ID_NAME.test(name) || numbers.some((cell) => CODE.test(cell) || tooLong.test(cell))) return false;
  // The labels 1.1 and 1.10 would become one.
  const values = numbers.map(Number).filter(Boolean);
  if (column instanceof ClassColumn && new Set(values).size < values.length) return false;
  return 2 * numbers.length > cells.length;
}

/**
 * The column, with a number for each cell that is a measurement, and null for each that lacks one.
 * @param {Column} column @returns {Field}
 */
export function withNumbers(column) {
  const texts = column.text ?? (column instanceof ClassColumn ? column.labels : null);
  if (texts && !holdsNumbers(column, texts)) return column;
  const cell = (/** @type {number} */ row) => {
    const given = column.cell(row);
    if (typeof given === "number") return given;
    const text = given.trim();
    if (NO_NUMBER.test(text)) return null;
    return DECIMAL.test(text) && Number.isFinite(Number(text)) ? Number(text) : given;
  };
  return { name: column.name, cell };
}
