// Finds rows by their text, and columns and features by their names.

import { ClassColumn, ScaleColumn } from "page/data/columns.js";

/** @import { Column } from "page/data/columns.js" */

/**
 * @typedef {{ column: Column, count: number, codes: number[] }} Match A column's rows, and its classes, that match.
 * @typedef {{ marks: Uint8Array, matches: Match[], isLimited: boolean }} Found
 */

/**
 * Marks the rows that contain `query`, ignoring case, and in free text the order of its words. A query in quotes must
 * match a whole value. One that starts with a column's name and a colon looks only there, unless that finds nothing.
 * @param {Column[]} columns @param {number} rows @param {string} query
 * @returns {Found}
 */
export function search(columns, rows, query) {
  const marks = new Uint8Array(rows);
  /** @param {Column[]} among @param {string} text @param {boolean} isLimited */
  const look = (among, text, isLimited) =>
    among.map((column) => markMatches(column, text, isLimited, marks)).filter(({ count }) => count);

  for (const { index } of query.matchAll(/:/g)) {
    const [title, text] = [query.slice(0, index).trim(), query.slice(index + 1).trim()];
    const exact = columns.filter((column) => column.title === title);
    const named = exact.length
      ? exact
      : columns.filter((column) => column.title.toLowerCase() === title.toLowerCase());
    const matches = text ? look(named, text, true) : [];
    if (matches.length) return { marks, matches, isLimited: true };
  }
  const [, number] = /^row (\d+)$/i.exec(query) ?? [];
  if (number) marks[Number(number)] = 1;
  return { marks, matches: look(columns, query, false), isLimited: false };
}

/**
 * @param {Column} column @param {string} query @param {boolean} isLimited @param {Uint8Array} marks
 * @returns {Match}
 */
function markMatches(column, query, isLimited, marks) {
  const isExact = /^".*"$/s.test(query);
  const wanted = (isExact ? query.slice(1, -1) : query).toLowerCase();
  const equals = (/** @type {string} */ text) => text.toLowerCase() === wanted;
  const matches = isExact ? equals : (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
  const { text } = column;
  /** @type {(row: number) => boolean} */
  let isMatch;
  /** @type {number[]} */
  let codes = [];
  if (column instanceof ClassColumn) {
    const classes = (/** @type {typeof equals} */ test) =>
      column.labels.flatMap((label, code) =>
        test(label) || test(column.renames.get(code) ?? label) ? code : [],
      );
    codes = isLimited ? classes(equals) : [];
    if (!codes.length) codes = classes(matches);
    if (!codes.length) return { column, count: 0, codes };
    const isFound = new Uint8Array(column.labels.length);
    for (const code of codes) isFound[code] = 1;
    isMatch = (row) => isFound[column.codes[row]] === 1;
  } else if (column instanceof ScaleColumn && (isLimited || !column.isId)) {
    // Part of a measurement's digits would match nearly anything.
    if (text && (isLimited || isExact)) isMatch = (row) => equals(text[row]);
    else if (isLimited) isMatch = (row) => column.display(row) === wanted;
    else return { column, count: 0, codes };
  } else {
    const words = wanted.split(/\s+/);
    const hasAll = (/** @type {string} */ lower) => words.every((word) => lower.includes(word));
    isMatch = (row) => (isExact ? equals(text?.[row] ?? "") : hasAll((text?.[row] ?? "").toLowerCase()));
  }
  let count = 0;
  for (let row = 0; row < marks.length; row++) {
    if (!isMatch(row)) continue;
    marks[row] = 1;
    count++;
  }
  return { column, count, codes };
}

/** How well a name matches, best first. */
export const FIT = { whole: 0, start: 1, wordStart: 2, part: 3, none: 4 };

/** @param {string} name @param {string} wanted */
function fitOf(name, wanted) {
  const at = name.toLowerCase().indexOf(wanted);
  if (at < 0) return FIT.none;
  if (at === 0) return name.length === wanted.length ? FIT.whole : FIT.start;
  return /[\W_]/.test(name[at - 1]) ? FIT.wordStart : FIT.part;
}

/**
 * Those whose name or alias fits the query at least so well: the best first, then the shortest.
 * @template {{ name: string, title?: string, alias?: string }} Named
 * @param {Named[]} all @param {string} query @param {number} worst
 */
export function findByName(all, query, worst = FIT.part) {
  const wanted = query.toLowerCase();
  const found = [];
  for (const named of all) {
    const name = named.title ?? named.name;
    const [own, alias] = [fitOf(name, wanted), fitOf(named.alias ?? "", wanted)];
    if (Math.min(own, alias) <= worst) found.push({ named, fit: Math.min(own, alias + 0.5), name });
  }
  return found
    .sort(
      (a, b) =>
        a.fit - b.fit || a.name.length - b.name.length || Number(a.name > b.name) - Number(a.name < b.name),
    )
    .map(({ named }) => named);
}
