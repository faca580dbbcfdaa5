// The selection's make-up by sample, or by any other classes, beside that of all shown rows.

import { ClassColumn, countCodes } from "page/data/columns.js";
import { byId, element, swatch } from "page/dom.js";
import { counted, cut, distinguishing, percent } from "page/format.js";
import { comparison } from "page/panel/comparison.js";

/** @import { State } from "page/state.js" */

const LINES = 8;
const NAME_LENGTH = 12;

/** A column with more classes is unlikely to hold samples. */
const MOST_SAMPLES = 100;

const HEADINGS = [
  ["n", "How many are selected"],
  ["here", "Their share of the selection"],
  ["all", "The share of all shown rows"],
];

/** @param {State} state */
function usualColumn({ data, classColumns, labelled, selection, named }) {
  const sensible = classColumns.filter(
    (column) => column !== named && !column.isId && !column.isProse && column.labels.length > 1,
  );
  const others = sensible.filter((column) => column !== labelled && column.labels.length <= MOST_SAMPLES);
  const candidates = [data.samples, ...others, ...sensible].filter((column) => column instanceof ClassColumn);
  return candidates.find((column) => column !== selection?.of?.column) ?? null;
}

/** @param {State} state @param {ClassColumn} column */
function table({ selected, isShown, shown }, column) {
  const [all, here] = [countCodes(column, isShown), new Uint32Array(column.labels.length)];
  for (let at = 0; at < selected.length; at++) here[column.codes[selected[at]]]++;
  const codes = [...all.keys()].filter((code) => all[code]);
  // A short list keeps its order, and shows the samples that the selection lacks.
  const listed =
    codes.length > LINES ? codes.filter((code) => here[code]).sort((a, b) => here[b] - here[a]) : codes;
  const short = distinguishing(
    column.labels.map((_, code) => column.nameOf(code)),
    NAME_LENGTH,
  );
  return comparison("shares", "", HEADINGS, listed, LINES, (code) => {
    const [name, shares] = [column.nameOf(code), [here[code] / selected.length, all[code] / shown]];
    const head = [swatch(column.colors[code]), element("span", { title: name }, short[code])];
    return { head, bars: shares, cells: [counted(here[code]), ...shares.map(percent)] };
  });
}

/** @param {State} state */
export function connectMakeUp(state) {
  const menu = /** @type {HTMLSelectElement} */ (byId("make-up-by"));
  let chosen = "";
  const draw = () => {
    const column = state.classColumns.find(({ key }) => key === chosen) ?? usualColumn(state);
    byId("make-up").hidden = !column || state.selected.length < 2;
    if (!column || byId("make-up").hidden) return;
    menu.value = column.key;
    byId("make-up-table").replaceChildren(table(state, column));
  };
  menu.onchange = () => {
    chosen = menu.value;
    draw();
  };
  state.watch(["names"], () =>
    menu.replaceChildren(...state.classColumns.map(({ title, key }) => new Option(cut(title, 60), key))),
  );
  state.watch(["selection", "filters", "names"], draw);
}
