// Keeps the user's names in the browser, so that they outlast the tab. Other pages from the same place can read what
// is stored, so it holds nothing of the data: only what was typed, and the numbers of rows and classes.

import { hasNames } from "page/data/names.js";
import { decodeRows, encodeRows } from "page/data/rows.js";

/** @import { Names } from "page/data/names.js" */
/** @import { State } from "page/state.js" */

/**
 * @typedef {object} StoredNames
 * @property {{ name: string, color: number, rows: string }[]} selections
 * @property {Record<string, [number, string][]>} classes By the column's key.
 */

/** @param {Names} names @returns {StoredNames} */
const stored = ({ selections, classes }) => ({
  selections: selections.map((named) => ({ ...named, rows: encodeRows(named.rows) })),
  classes: Object.fromEntries([...classes].map(([{ key }, renames]) => [key, [...renames]])),
});

/** @param {StoredNames} names @param {State} state @returns {Names} */
const restored = ({ selections, classes }, state) => ({
  selections: selections.map(({ name, color, rows }) => ({
    name: `${name}`,
    color: color >>> 0,
    rows: decodeRows(rows).filter((row) => row < state.data.rows),
  })),
  classes: new Map(
    state.classColumns
      .filter(({ key }) => classes[key])
      .map((column) => {
        const renames = classes[column.key].filter(([code]) => column.labels[code] !== undefined);
        return [column, new Map(renames.map(([code, name]) => [code, `${name}`]))];
      }),
  ),
});

export class NameStore {
  /** Whether the browser has the present names. A sandboxed frame has no storage, and any may be full. */
  isStored = true;
  /** @type {Names | null} */
  exported = null;
  #state;
  #key;
  /** The names that need no saving. */
  #known;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    this.#key = `nearfold names ${state.data.key}`;
    this.#known = state.names;
    this.#load();
    state.watch(["names"], () => this.#save());
    // The same page in another tab would otherwise overwrite what is named here.
    addEventListener("storage", ({ key }) => {
      if (key === this.#key && this.isStored) this.#load();
    });
    addEventListener("beforeunload", (event) => {
      if (!this.isStored && hasNames(state.names) && state.names !== this.exported) event.preventDefault();
    });
  }

  #load() {
    try {
      const text = localStorage.getItem(this.#key) ?? '{ "selections": [], "classes": {} }';
      this.#known = restored(JSON.parse(text), this.#state);
    } catch {
      return;
    }
    if (hasNames(this.#known) || hasNames(this.#state.names)) this.#state.adopt(this.#known);
  }

  #save() {
    const { names } = this.#state;
    if (names === this.#known) return;
    this.#known = names;
    try {
      if (hasNames(names)) localStorage.setItem(this.#key, JSON.stringify(stored(names)));
      else localStorage.removeItem(this.#key);
      this.isStored = true;
    } catch {
      this.isStored = false;
    }
  }
}
