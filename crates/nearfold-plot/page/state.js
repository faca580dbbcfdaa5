// What the user has chosen: the colouring, the filters, the selection and the names. The last two can be undone.

import { whileBusy } from "page/busy.js";
import { ClassColumn } from "page/data/columns.js";
import { isColoring } from "page/data/load.js";
import {
  freeHeading,
  NO_NAMES,
  setClasses,
  withClassRenamed,
  withSelection,
  withSelectionRenamed,
} from "page/data/names.js";
import { markedRows, marksOf } from "page/data/rows.js";

/** @import { Coloring } from "page/data/columns.js" */
/** @import { Feature } from "page/data/features.js" */
/** @import { Data } from "page/data/load.js" */
/** @import { Names } from "page/data/names.js" */
/** @import { Match } from "page/data/search.js" */

/**
 * @typedef {"coloring" | "filters" | "selection" | "names"} Topic
 *
 * @typedef {object} Selection
 * @property {Uint8Array} marks For each row, whether it was chosen. It may be hidden.
 * @property {{ column: ClassColumn, code: number }} [of] The class that it is.
 * @property {string} [query] The search that made it.
 * @property {Match[]} [matches]
 *
 * @typedef {{ selection: Selection | null, names: Names }} Step
 */

/** A step of a million rows takes a few megabytes. */
const MOST_STEPS = 50;

export class State {
  /** @type {Coloring | null} */
  coloring = null;
  /** @type {ClassColumn | null} The classes that are named on the map. They stay while a gene colours it. */
  labelled = null;
  /** @type {Selection | null} */
  selection = null;
  /** The marked rows that are shown. */
  selected = new Uint32Array();
  names = NO_NAMES;
  /** @type {Step[]} */
  past = [];
  /** @type {Step[]} */
  future = [];
  /** @type {{ topics: Topic[], listener: () => void }[]} */
  #listeners = [];
  /** @type {unknown} */
  #wanted;

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.isShown = new Uint8Array(data.rows).fill(1);
    this.shown = data.rows;
    const heading = { key: "named", name: freeHeading("name", [...data.columns, ...data.features.all]) };
    const classes = { names: [""], colors: [data.missing.color] };
    /** The named selections, as classes. */
    this.named = new ClassColumn(heading, classes, new Uint32Array(data.rows), "(no name)");
    /** All that can have a filter, which includes any feature or word that has coloured the map. */
    this.colorings = new Set([...data.columns.filter(isColoring), this.named]);
    this.labelled = this.classColumns.find(({ name }) => name === "cluster") ?? null;
  }

  /** The data's, and that of the named selections if there are any. */
  get columns() {
    return this.names.selections.length ? [...this.data.columns, this.named] : this.data.columns;
  }

  get classColumns() {
    return this.columns.filter((column) => column instanceof ClassColumn);
  }

  get filters() {
    return [...this.colorings].filter((column) => column.isFiltered);
  }

  /**
   * Calls the listener now, and after each change of one of the topics.
   * @param {Topic[]} topics @param {() => void} listener
   */
  watch(topics, listener) {
    this.#listeners.push({ topics, listener });
    listener();
  }

  /** @param {Topic[]} changed */
  #emit(changed) {
    if (changed.includes("filters")) this.#filter();
    if (changed.includes("filters") || changed.includes("selection")) {
      this.selected = this.selection ? markedRows(this.selection.marks, this.isShown) : new Uint32Array();
    }
    for (const { topics, listener } of this.#listeners) {
      if (topics.some((topic) => changed.includes(topic))) listener();
    }
  }

  #filter() {
    const isShown = new Uint8Array(this.data.rows).fill(1);
    for (const column of this.filters) {
      const [{ codes }, shows] = [
        column,
        Uint8Array.from(column.colors, (_, code) => Number(column.shows(code))),
      ];
      for (let row = 0; row < isShown.length; row++) isShown[row] &= shows[codes[row]];
    }
    let shown = 0;
    for (let row = 0; row < isShown.length; row++) shown += isShown[row];
    Object.assign(this, { isShown, shown });
  }

  /** Call after changing a column's filter. */
  refilter() {
    this.#emit(["filters"]);
  }

  /** @param {Coloring | Feature | null} wanted */
  async colorBy(wanted) {
    this.#wanted = wanted;
    const column = wanted && "group" in wanted ? await whileBusy(this.data.features.column(wanted)) : wanted;
    if (this.#wanted !== wanted) return;
    this.coloring = column;
    if (column) this.colorings.add(column);
    if (!column || (column instanceof ClassColumn && !column.isWord)) this.labelled = column;
    this.#emit(["coloring"]);
  }

  /**
   * @param {Selection | null} selection
   * @param {boolean} isTyped All that is typed into one search is one step.
   */
  select(selection, isTyped = false) {
    if (!selection && !this.selection) return;
    const step = { selection, names: this.names };
    if (isTyped && this.#isSearching) this.#go(step);
    else this.#commit(step);
  }

  get #isSearching() {
    return Boolean(this.selection?.query) && !this.future.length && this.past.at(-1)?.names === this.names;
  }

  /** Returns to the selection that the search replaced. */
  cancelSearch() {
    const before = this.#isSearching && this.past.pop();
    if (before) this.#go(before);
    else this.select(null);
  }

  /** @param {ClassColumn} column @param {number} code @param {boolean} adds */
  selectClass(column, code, adds = false) {
    const [{ codes }, earlier] = [column, adds ? this.selection?.marks : undefined];
    const marks = earlier?.slice() ?? new Uint8Array(codes.length);
    for (let row = 0; row < codes.length; row++) if (codes[row] === code) marks[row] = 1;
    const isClass = !earlier && !column.isWord && (column !== this.named || column.labels[code]);
    this.select(isClass ? { marks, of: { column, code } } : { marks });
  }

  /**
   * Names the selected rows, or renames the class that they are.
   * @param {string} name
   */
  nameSelection(name) {
    const { selection, data } = this;
    if (selection?.of) return this.rename(selection.of.column, selection.of.code, name);
    const names = withSelection(this.names, this.selected, name, data.rows);
    this.#commit({ names, selection: this.#selectionNamed(names, name) ?? selection });
  }

  /** @param {ClassColumn} column @param {number} code @param {string} name */
  rename(column, code, name) {
    const { selection } = this;
    if (column !== this.named) {
      return this.#commit({ selection, names: withClassRenamed(this.names, column, code, name) });
    }
    const names = withSelectionRenamed(this.names, code, name, this.data.rows);
    const isSelected = selection?.of?.column === column && selection.of.code === code;
    this.#commit({ names, selection: (isSelected && this.#selectionNamed(names, name)) || this.#asRows() });
  }

  /**
   * Takes names that were stored.
   * @param {Names} names
   */
  adopt(names) {
    this.#commit({ names, selection: this.#asRows() });
  }

  /** The selection, without its tie to a name, whose code is about to change. */
  #asRows() {
    return this.selection?.of?.column === this.named ? { marks: this.selection.marks } : this.selection;
  }

  /** @param {Names} names @param {string} name */
  #selectionNamed({ selections }, name) {
    const code = selections.findIndex((named) => named.name === name);
    return code < 0
      ? null
      : { marks: marksOf(selections[code].rows, this.data.rows), of: { column: this.named, code } };
  }

  undo() {
    this.#move(this.past, this.future);
  }

  redo() {
    this.#move(this.future, this.past);
  }

  /** @param {Step} step */
  #commit(step) {
    this.past = this.past.slice(1 - MOST_STEPS);
    this.future = [step];
    this.redo();
  }

  /** @param {Step[]} from @param {Step[]} to */
  #move(from, to) {
    const step = from.pop();
    if (!step) return;
    to.push({ selection: this.selection, names: this.names });
    this.#go(step);
  }

  /** @param {Step} step */
  #go({ selection, names }) {
    /** @type {Topic[]} */
    const changed = selection === this.selection ? [] : ["selection"];
    this.selection = selection;
    if (names !== this.names) {
      changed.push("names");
      if (this.named.isFiltered) changed.push("filters");
      this.#setNames(names);
      if (this.coloring === this.named) changed.push("coloring");
      if (!names.selections.length) this.#dropNamed();
    }
    this.#emit(changed);
  }

  /** @param {Names} names */
  #setNames(names) {
    if (names.selections !== this.names.selections) setClasses(this.named, names.selections, this.data);
    this.names = names;
    for (const column of this.classColumns) column.renames = names.classes.get(column) ?? new Map();
  }

  /** Without a named selection, their column can neither colour nor filter the map. */
  #dropNamed() {
    const first = this.data.asked.find((asked) => asked instanceof ClassColumn) ?? null;
    this.named.showAll();
    if (this.labelled === this.named) this.labelled = first;
    if (this.coloring === this.named) this.coloring = first;
  }
}
