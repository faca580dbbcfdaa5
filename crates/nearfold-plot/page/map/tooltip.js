// Rings a row and lists its cells, as many and as fully as the map has room for.

import { byId, element } from "page/dom.js";
import { clamp, countOf, cut } from "page/format.js";

/** @import { Column } from "page/data/columns.js" */
/** @import { PointMap } from "page/map/point-map.js" */
/** @import { State } from "page/state.js" */

/** The cells are cut to each of these lengths in turn, before any column is left out. */
const CELL_LENGTHS = [400, 120, 40];
const LINE_HEIGHT = 18;
const GAP = 14;
const MARGIN = 4;

/**
 * The columns that say something about a row, with any feature that colours it.
 * @param {State} state @param {number} row @returns {Column[]}
 */
export function columnsOf({ columns, coloring, data, named }, row) {
  const own = columns.filter((column) => column !== data.id && (column !== named || named.cell(row)));
  return coloring && "range" in coloring && !coloring.values ? [coloring, ...own] : own;
}

/** @param {Column[]} columns @param {number} row @param {number} length */
export const cellLines = (columns, row, length) =>
  columns.flatMap((column) => [
    element("dfn", {}, cut(column.title, 24)),
    element("span", {}, cut(column.display(row), length)),
  ]);

/** @param {PointMap} map @param {number} row With -1, both are taken away. */
export function drawTooltip({ camera, positions, radius, state }, row) {
  const tooltip = byId("tooltip");
  tooltip.hidden = row < 0;
  byId("ring").setAttribute("r", `${row < 0 ? 0 : radius + 3}`);
  if (row < 0) return;
  const [x, y] = camera.place(positions, row);
  byId("ring").setAttribute("transform", `translate(${x} ${y})`);

  const [all, room] = [columnsOf(state, row), camera.height - 2 * MARGIN];
  /** @param {number} count @param {number} length */
  const fits = (count, length) => {
    const kept = all.filter((column, at) => at < count || column === state.coloring);
    const rest = all.length - kept.length;
    tooltip.replaceChildren(
      element("strong", {}, cut(state.data.nameOf(row), length)),
      ...cellLines(kept, row, length),
      rest ? element("em", {}, `Select it to see ${countOf(rest, "more column")}.`) : "",
    );
    return tooltip.offsetHeight <= room;
  };
  let count = Math.min(all.length, Math.floor(room / LINE_HEIGHT));
  if (!CELL_LENGTHS.some((length) => fits(count, length))) {
    do count = Math.min(count - 1, Math.floor((count * room) / tooltip.offsetHeight));
    while (count >= 0 && !fits(count, Math.min(...CELL_LENGTHS)));
  }

  /** @param {number} at @param {number} size @param {number} side */
  const beside = (at, size, side) =>
    `${clamp(at + GAP + size > side ? at - GAP - size : at + GAP, MARGIN, side - size - MARGIN)}px`;
  tooltip.style.left = beside(x, tooltip.offsetWidth, camera.width);
  tooltip.style.top = beside(y, tooltip.offsetHeight, camera.height);
}
