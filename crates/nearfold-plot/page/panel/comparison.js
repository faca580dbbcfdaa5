// A table that sets the selection beside other rows, with a pair of bars and of numbers on each line.

import { element, link } from "page/dom.js";

/**
 * @typedef {object} Line
 * @property {(Node | string)[]} head
 * @property {number[]} bars From 0 to 1: the selection's, and the others'.
 * @property {string[]} cells
 * @property {string} [note] What the bars say when pointed at.
 */

/** What a list grows to when the user asks for more. */
const MOST_LINES = 50;

/** @param {Line} line */
function drawLine({ head, bars, cells, note = "" }) {
  const drawn = bars.map((length) => element("i", { style: `width: ${100 * length}%` }));
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, ...head),
    element("td", { className: "bars", title: note }, ...drawn),
    ...cells.map((cell) => element("td", { title: cell }, cell)),
  );
}

/**
 * @template Item
 * @param {string} id
 * @param {string} title
 * @param {string[][]} headings For each cell of a line, a heading and what it means.
 * @param {Item[]} items
 * @param {number} count How many to show at first.
 * @param {(item: Item) => Line} lineOf
 */
export function comparison(id, title, headings, items, count, lineOf) {
  const lines = (/** @type {Item[]} */ some) => some.map((item) => drawLine(lineOf(item)));
  const body = element("tbody", {}, ...lines(items.slice(0, count)));
  const more = link("more", () => {
    const isOpen = more.ariaExpanded !== "true";
    Object.assign(more, { ariaExpanded: `${isOpen}`, textContent: isOpen ? "fewer" : "more" });
    body.replaceChildren(...lines(items.slice(0, isOpen ? MOST_LINES : count)));
  });
  more.ariaExpanded = "false";
  const header = element(
    "tr",
    {},
    element("th", { colSpan: 2, scope: "col" }, element("b", { title }, title)),
    ...headings.map(([text, meaning]) => element("th", { scope: "col", title: meaning }, text)),
  );
  const columns = element(
    "colgroup",
    {},
    element("col"),
    element("col", { className: "bars" }),
    ...headings.map(() => element("col", { className: "number" })),
  );
  const foot = element(
    "tfoot",
    { hidden: items.length <= count },
    element("tr", {}, element("th", {}, more)),
  );
  return element("table", { id, className: "comparison" }, columns, element("thead", {}, header), body, foot);
}
