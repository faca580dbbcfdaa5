// Finds rows by their place on the screen. One pass over a million takes less than a frame or two.

/** @import { PointMap } from "page/map/point-map.js" */

/** How many pixels the pointer may miss a point by. */
const POINTER_REACH = 8;

/**
 * The shown row under the pixel that is nearest to the viewer, or else the closest in reach, or -1.
 * @param {PointMap} map @param {number[]} pixel
 */
export function rowAt({ camera, positions, state: { isShown }, radius, is3d }, [x, y]) {
  const reach = radius + POINTER_REACH;
  let [found, leastMiss, mostNearness] = [-1, reach, -Infinity];
  camera.project(positions, (row, across, down, nearness) => {
    if (Math.abs(across - x) > reach || Math.abs(down - y) > reach || !isShown[row]) return;
    const miss = Math.max(Math.hypot(across - x, down - y), is3d ? radius : 0);
    if (miss < leastMiss || (miss === leastMiss && nearness > mostNearness)) {
      [found, leastMiss, mostNearness] = [row, miss, nearness];
    }
  });
  return found;
}

/**
 * The shown rows within so many pixels of the map's middle, each with its squared distance.
 * @param {PointMap} map @param {number} reach
 */
export function rowsAround({ camera, positions, state: { isShown } }, reach) {
  /** @type {{ row: number, miss: number }[]} */
  const found = [];
  const [x, y] = camera.middle;
  camera.project(positions, (row, across, down) => {
    const miss = (across - x) ** 2 + (down - y) ** 2;
    if (miss <= reach ** 2 && isShown[row]) found.push({ row, miss });
  });
  return found;
}

/**
 * Marks the shown rows inside a loop of pixels, by the even-odd rule.
 * @param {PointMap} map @param {number[][]} loop @param {Uint8Array} marks
 */
export function markInside({ camera, positions, state: { isShown } }, loop, marks) {
  // Each line of pixels lists the edges that reach it, so that a point is tested against only a few.
  const top = Math.floor(loop.reduce((least, [, y]) => Math.min(least, y), Infinity));
  /** @type {{ x0: number, y0: number, x1: number, y1: number }[][]} */
  const edgesAt = [];
  loop.forEach(([x0, y0], at) => {
    const [x1, y1] = loop[(at + 1) % loop.length];
    for (let line = Math.floor(Math.min(y0, y1)); line <= Math.max(y0, y1); line++) {
      (edgesAt[line - top] ??= []).push({ x0, y0, x1, y1 });
    }
  });
  camera.project(positions, (row, x, y) => {
    if (y < top || y >= top + edgesAt.length || !isShown[row]) return;
    let isInside = false;
    for (const { x0, y0, x1, y1 } of edgesAt[Math.floor(y) - top]) {
      if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) isInside = !isInside;
    }
    if (isInside) marks[row] = 1;
  });
}
