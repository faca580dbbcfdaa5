// Finds the groups of points that lie apart from the rest, which no name may hide.

import { clamp } from "page/format.js";
import { SIDE } from "page/map/grid.js";

/** @import { Grid, Region } from "page/map/grid.js" */
/** @typedef {Region & { count: number }} Island */

/** A cell with no more than this share of the points is open water, so that stray points do not join islands. */
const STRAY_SHARE = 5e-6;

/**
 * The connected parts of a coarser grid, whose cells are a few times as wide as the usual gap between points.
 * @param {Grid} grid
 */
export function findIslands({ across, down, isShown, shown, unit }) {
  const width = Math.ceil(SIDE / clamp(1.5 * Math.sqrt(shown), 16, 160));
  // There is an empty cell around all sides.
  const side = Math.ceil(SIDE / width) + 2;
  const cellOf = (/** @type {number} */ row) =>
    (((down[row] / width) | 0) + 1) * side + ((across[row] / width) | 0) + 1;
  const counts = new Uint32Array(side ** 2);
  for (let row = 0; row < isShown.length; row++) counts[cellOf(row)] += isShown[row];

  /** @type {Island[]} */
  const islands = [];
  const parts = new Int32Array(side ** 2).fill(-1);
  const neighbors = [-side - 1, -side, -side + 1, -1, 1, side - 1, side, side + 1];
  const isNew = (/** @type {number} */ cell) => parts[cell] < 0 && counts[cell] > STRAY_SHARE * shown;
  for (let start = 0; start < parts.length; start++) {
    if (!isNew(start)) continue;
    const cells = [start];
    parts[start] = islands.push({ row: -1, count: 0, left: 0, top: 0, right: 0, bottom: 0 }) - 1;
    for (const cell of cells) {
      for (const step of neighbors) {
        if (!isNew(cell + step)) continue;
        parts[cell + step] = parts[start];
        cells.push(cell + step);
      }
    }
  }

  for (let row = 0; row < isShown.length; row++) {
    const part = isShown[row] ? parts[cellOf(row)] : -1;
    if (part < 0) continue;
    const island = islands[part];
    if (!island.count++) island.row = row;
    const x = (across[row] - across[island.row]) * unit;
    const y = (down[row] - down[island.row]) * unit;
    if (x < island.left) island.left = x;
    if (x > island.right) island.right = x;
    if (y < island.top) island.top = y;
    if (y > island.bottom) island.bottom = y;
  }
  /** @type {(row: number) => Island | undefined} */
  const islandOf = (row) => islands[parts[cellOf(row)]];
  return { islands, islandOf };
}
