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

/** Numbers are never cut, so the bars give way to more characters than this. */
const ROOM_BESIDE_BARS = 17;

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
  const all = items.slice(0, MOST_LINES).map(lineOf);
  const lines = (/** @type {number} */ most) => all.slice(0, most).map(drawLine);
  const body = element("tbody", {}, ...lines(count));
  const more = link("more", () => {
    const isOpen = more.ariaExpanded !== "true";
    Object.assign(more, { ariaExpanded: `${isOpen}`, textContent: isOpen ? "fewer" : "more" });
    body.replaceChildren(...lines(isOpen ? MOST_LINES : count));
  });
  more.ariaExpanded = "false";
  const header = element(
    "tr",
    {},
    element("th", { colSpan: 2, scope: "col" }, element("b", { title }, title)),
    ...headings.map(([text, meaning]) => element("th", { scope: "col", title: meaning }, text)),
  );
  const widths = headings.map(([text], at) => Math.max(text.length, ...all.map(({ cells }) => cells[at].length)));
  const hasBars = widths.reduce((sum, width) => sum + width) <= ROOM_BESIDE_BARS;
  const columns = element(
    "colgroup",
    {},
    element("col"),
    element("col", { className: "bars", style: hasBars ? "" : "width: 0" }),
    ...widths.map((width) => element("col", { style: `width: calc(${0.92 * width}ch + 12px)` })),
  );
  const foot = element(
    "tfoot",
    { hidden: items.length <= count },
    element("tr", {}, element("th", {}, more)),
  );
  return element("table", { id, className: "comparison" }, columns, element("thead", {}, header), body, foot);
}
