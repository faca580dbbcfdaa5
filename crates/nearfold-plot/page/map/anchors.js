// Finds where each class's name belongs: in the smallest square that holds many of its rows and few others.

import { countCodes } from "page/data/columns.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { Grid, Region } from "page/map/grid.js" */

/**
 * @typedef {object} Anchor
 * @property {ClassColumn} column
 * @property {number} code
 * @property {number} count The class's shown rows.
 * @property {Region} body Its rows in and around the square, from the one in the middle.
 * @property {boolean} isOwn Whether the class has the square mostly to itself.
 */

/** How many of a class's rows are tried as the middle, measure the square, and tell the class's share of it. */
const CANDIDATES = 32;
const MEASURED_ROWS = 128;
const COUNTED_ROWS = 2048;

/** How much of the class a square holds. The first is more central, and the last suits a scattered class. */
const SQUARE_SHARES = [0.5, 0.2];
const TRIED_SQUARES = 12;

/** Fewer rows could be together by chance. */
const FEWEST_ROWS = 12;

/** In cells. Any point is alone in a smaller square. */
const LEAST_REACH = 4;

/** The least share of a square that makes it a class's own. A class with most of all rows needs more. */
const OWN_SHARE = 0.55;

/**
 * One for each class that has a shown row.
 * @param {ClassColumn} column @param {Grid} grid @param {Uint32Array} order The rows, shuffled.
 */
export function findAnchors(column, grid, order) {
  const [{ codes }, { isShown }] = [column, grid];
  const counts = countCodes(column, isShown);
  const samples = Array.from(counts, (count) => new Uint32Array(Math.min(count, COUNTED_ROWS)));
  const filled = new Uint32Array(counts.length);
  let missing = samples.reduce((sum, { length }) => sum + length, 0);
  for (let at = 0; missing; at++) {
    const row = order[at];
    if (!isShown[row] || filled[codes[row]] === COUNTED_ROWS) continue;
    samples[codes[row]][filled[codes[row]]++] = row;
    missing--;
  }
  return samples.flatMap((rows, code) =>
    rows.length ? [{ column, code, count: counts[code], ...findBody(rows, counts[code], grid) }] : [],
  );
}

/** @param {Uint32Array} rows A sample of the class. @param {number} count @param {Grid} grid */
function findBody(rows, count, grid) {
  const measured = rows.subarray(0, MEASURED_ROWS);
  const candidates = Array.from(rows.subarray(0, CANDIDATES), (row) => ({
    row,
    distances: measured.map((other) => grid.distance(row, other)).sort(),
  }));
  const squares = SQUARE_SHARES.flatMap((share) => {
    const inside = Math.min(Math.max(Math.ceil(share * measured.length), FEWEST_ROWS), measured.length);
    return candidates
      .map(({ row, distances }) => ({ row, reach: Math.max(distances[inside - 1], LEAST_REACH) }))
      .sort((a, b) => a.reach - b.reach)
      .slice(0, TRIED_SQUARES);
  });

  /** @param {number} row @param {number} reach */
  const within = (row, reach) => rows.filter((other) => grid.distance(row, other) <= reach);
  const leastShare = Math.min(Math.max(OWN_SHARE, (1 + count / grid.shown) / 2), 0.9);
  const own = squares.find(({ row, reach }) => {
    const ours = (within(row, reach).length * count) / rows.length;
    return ours >= leastShare * grid.count(row, [-reach, -reach, reach, reach]);
  });
  const square = own ?? squares[0];
  const members = within(square.row, square.reach);
  const [x, y] = [grid.across, grid.down].map(
    (cells) => members.reduce((sum, row) => sum + cells[row], 0) / members.length,
  );
  const miss = (/** @type {number} */ row) => Math.hypot(grid.across[row] - x, grid.down[row] - y);
  const row = members.reduce((best, other) => (miss(other) < miss(best) ? other : best));
  return {
    body: grid.boxAround(row, within(row, 2 * square.reach).subarray(0, MEASURED_ROWS)),
    isOwn: Boolean(own),
  };
}
