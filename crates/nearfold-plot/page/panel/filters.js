// Counts the shown rows, and names the filters that are on, since the legend shows only the colour column's.

import { ClassColumn, HIGHEST_STEP, MISSING_STEP } from "page/data/columns.js";
import { byId, element, link } from "page/dom.js";
import { counted, countOf, cut, listed, rounded } from "page/format.js";

/** @import { Coloring, ScaleColumn } from "page/data/columns.js" */
/** @import { State } from "page/state.js" */

const MOST_NAMED_CLASSES = 3;

/** @param {ClassColumn} column */
function classFilter(column) {
  const named = (/** @type {boolean} */ isShown) =>
    [...column.labels.keys()]
      .filter((code) => column.shows(code) === isShown)
      .map((code) => column.nameOf(code));
  const [shown, hidden] = [named(true), named(false)];
  if (!shown.length) return "none";
  const isOnly = shown.length < hidden.length || (column.isWord && column.shows(0));
  return isOnly
    ? `only ${listed(shown, MOST_NAMED_CLASSES)}`
    : `without ${listed(hidden, MOST_NAMED_CLASSES)}`;
}

/** @param {ScaleColumn} column */
function valueRange(column) {
  const { values, codes, range, isCut } = column;
  if (!values) {
    const [low, high] = range.map((step) => column.textAt(step));
    if (range[1] === HIGHEST_STEP && isCut[1]) return `≈ ${low} or more`;
    return range[0] === 0 && isCut[0] ? `≈ ${high} or less` : `≈ ${low} to ${high}`;
  }
  let [least, most] = [Infinity, -Infinity];
  for (let row = 0; row < values.length; row++) {
    if (codes[row] === MISSING_STEP || !column.shows(codes[row])) continue;
    if (values[row] < least) least = values[row];
    if (values[row] > most) most = values[row];
  }
  return least <= most ? `${rounded(least)} to ${rounded(most)}` : "none";
}

/** @param {Coloring} column */
export function describeFilter(column) {
  const title = cut(column.title, 40);
  if (column instanceof ClassColumn) return `${title}: ${classFilter(column)}`;
  return `${title}: ${valueRange(column)}${column.showsMissing ? "" : `, without ${column.blank}`}`;
}

/** @param {State} state */
export function connectFilters(state) {
  const remove = (/** @type {Coloring[]} */ columns) => {
    for (const column of columns) column.showAll();
    state.refilter();
  };
  byId("show-all").onclick = () => remove(state.filters);
  state.watch(["filters", "names"], () => {
    const { data, shown, filters } = state;
    byId("shown").textContent =
      `${shown < data.rows ? `${counted(shown)} of ` : ""}${countOf(data.rows, data.noun)}`;
    const items = filters.map((column) =>
      element(
        "li",
        {},
        element("span", {}, describeFilter(column)),
        link("Remove", () => remove([column])),
      ),
    );
    byId("filters").replaceChildren(...items);
    byId("filtering").hidden = byId("show-all").hidden = !filters.length;
  });
}
