// The user's names, for selections and for classes. A change makes new `Names`, so the old ones can serve for undo.

import { marksOf } from "page/data/rows.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { Data } from "page/data/load.js" */

/**
 * @typedef {{ name: string, color: number, rows: Uint32Array }} NamedSelection Its colour is one of the spare ones.
 *
 * @typedef {object} Names
 * @property {NamedSelection[]} selections No two share a row or a name.
 * @property {Map<ClassColumn, Map<number, string>>} classes
 */

/** @type {Names} */
export const NO_NAMES = { selections: [], classes: new Map() };

/** @param {Names} names */
export const hasNames = ({ selections, classes }) => selections.length + classes.size > 0;

/**
 * The rows lose any earlier name, and join the others of this one. An empty name is none.
 * @param {Names} names @param {Uint32Array} rows @param {string} name @param {number} total
 * @returns {Names}
 */
export function withSelection(names, rows, name, total) {
  const marks = marksOf(rows, total);
  const selections = names.selections
    .map((named) => ({ ...named, rows: named.rows.filter((row) => !marks[row]) }))
    .filter((named) => named.rows.length || named.name === name);
  let named = selections.find((other) => other.name === name);
  if (name && !named) {
    let color = 0;
    while (selections.some((other) => other.color === color)) color++;
    selections.push((named = { name, color, rows: new Uint32Array() }));
  }
  if (named) {
    const joined = new Uint32Array(named.rows.length + rows.length);
    joined.set(named.rows);
    joined.set(rows, named.rows.length);
    named.rows = joined.sort();
  }
  return { ...names, selections };
}

/**
 * @param {Names} names @param {number} at The selection's place. @param {string} name @param {number} total
 * @returns {Names}
 */
export function withSelectionRenamed(names, at, name, total) {
  const { selections } = names;
  if (!name || selections.some((other) => other.name === name)) {
    return withSelection(names, selections[at].rows, name, total);
  }
  return {
    ...names,
    selections: selections.map((named, place) => (place === at ? { ...named, name } : named)),
  };
}

/**
 * An empty name restores the class's label.
 * @param {Names} names @param {ClassColumn} column @param {number} code @param {string} name
 * @returns {Names}
 */
export function withClassRenamed(names, column, code, name) {
  const [classes, renames] = [new Map(names.classes), new Map(names.classes.get(column))];
  if (name) renames.set(code, name);
  else renames.delete(code);
  if (renames.size) classes.set(column, renames);
  else classes.delete(column);
  return { ...names, classes };
}

/**
 * Makes the named selections the column's classes, followed by the rows without a name. A hidden name stays hidden.
 * @param {ClassColumn} column @param {NamedSelection[]} selections @param {Data} data
 */
export function setClasses(column, selections, { spareColors, missing, rows }) {
  const hidden = new Set([...column.hidden].map((code) => column.labels[code]));
  column.labels = [...selections.map(({ name }) => name), ""];
  column.colors = [...selections.map(({ color }) => spareColors[color % spareColors.length]), missing.color];
  column.hidden = new Set(column.labels.flatMap((label, code) => (hidden.has(label) ? code : [])));
  column.codes = new Uint32Array(rows).fill(selections.length);
  selections.forEach((named, code) => named.rows.forEach((row) => (column.codes[row] = code)));
}

/**
 * A heading that none of the `taken` has, in any case.
 * @param {string} wanted @param {{ name: string }[]} taken
 */
export function freeHeading(wanted, taken) {
  const names = new Set(taken.map(({ name }) => name.toLowerCase()));
  let heading = wanted;
  for (let number = 2; names.has(heading.toLowerCase()); number++) heading = `${wanted}_${number}`;
  return heading;
}
