// The shown points on a square grid, as the camera sees them, for finding where names belong.

import { clamp } from "page/format.js";

/** @import { Camera } from "page/map/camera.js" */

/**
 * Its sides are in the map's units, from one of its rows, which it follows when the view changes.
 * @typedef {{ row: number, left: number, top: number, right: number, bottom: number }} Region
 */

/** Cells along a side: finer than a pixel of the first view. */
export const SIDE = 1024;

/** The share of its rows that may lie beyond each side of a region. */
const STRAY_SHARE = 0.04;

export class Grid {
  /** @param {Camera} camera @param {Float32Array} positions @param {Uint8Array} isShown */
  constructor(camera, positions, isShown) {
    const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
    camera.project(positions, (row, x, y) => {
      if (!isShown[row]) return;
      if (x < box.left) box.left = x;
      if (x > box.right) box.right = x;
      if (y < box.top) box.top = y;
      if (y > box.bottom) box.bottom = y;
    });
    const pixels = (Math.max(box.right - box.left, box.bottom - box.top) || 1) / (SIDE - 1);
    const [across, down] = [new Uint16Array(isShown.length), new Uint16Array(isShown.length)];
    const sums = new Uint32Array((SIDE + 1) ** 2);
    camera.project(positions, (row, x, y) => {
      if (!isShown[row]) return;
      across[row] = (x - box.left) / pixels;
      down[row] = (y - box.top) / pixels;
      sums[(down[row] + 1) * (SIDE + 1) + across[row] + 1]++;
    });
    for (let line = 1; line <= SIDE; line++) {
      for (let at = line * (SIDE + 1) + 1, sum = 0; at < (line + 1) * (SIDE + 1); at++) {
        sum += sums[at];
        sums[at] = sum + sums[at - SIDE - 1];
      }
    }
    this.isShown = isShown;
    /** Each row's cell. */
    this.across = across;
    this.down = down;
    /** A summed-area table. */
    this.sums = sums;
    this.shown = sums[sums.length - 1];
    /** A cell's side, in the map's units. */
    this.unit = pixels / camera.scale;
  }

  /**
   * In cells, along the axis where they are farther apart.
   * @param {number} row @param {number} other
   */
  distance(row, other) {
    return Math.max(
      Math.abs(this.across[row] - this.across[other]),
      Math.abs(this.down[row] - this.down[other]),
    );
  }

  /**
   * The shown rows in a box, whose sides are so many cells from a row.
   * @param {number} row @param {number[]} sides Left, top, right and bottom.
   */
  count(row, sides) {
    const cell = [this.across[row], this.down[row]];
    const [left, top, right, bottom] = sides.map((side, at) =>
      clamp(cell[at % 2] + Math.round(side) + (at >> 1), 0, SIDE),
    );
    /** @param {number} x @param {number} y */
    const before = (x, y) => this.sums[y * (SIDE + 1) + x];
    return before(right, bottom) - before(left, bottom) - before(right, top) + before(left, top);
  }

  /**
   * @param {number} row @param {Uint32Array} rows
   * @returns {Region}
   */
  boxAround(row, rows) {
    const [[left, right], [top, bottom]] = [this.across, this.down].map((cells) => {
      const offsets = Float64Array.from(rows, (other) => (cells[other] - cells[row]) * this.unit).sort();
      const strays = Math.floor(STRAY_SHARE * offsets.length);
      return [Math.min(offsets[strays], 0), Math.max(offsets[offsets.length - 1 - strays], 0)];
    });
    return { row, left, top, right, bottom };
  }
}
