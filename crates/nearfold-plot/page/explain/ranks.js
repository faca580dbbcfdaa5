// Ranks features and columns by AUC: the chance that a selected row is above one of the rest. A tie counts half.
//
// A value is one of 255 steps, so one pass gives a histogram for each side, and nothing is sorted.

import { pause } from "page/busy.js";
import { MISSING_STEP, valueAt } from "page/data/columns.js";
import { bytesOf } from "page/data/features.js";
import { LONGEST_GAP } from "page/data/rows.js";

/** @import { ScaleColumn } from "page/data/columns.js" */
/** @import { Feature, Features } from "page/data/features.js" */
/** @import { DescribedScale } from "page/description.js" */
/** @import { State } from "page/state.js" */

/**
 * @typedef {object} Sides
 * @property {Uint8Array} ofRow 0 if it is hidden, or else `REST` or `SELECTED`.
 * @property {number[]} sizes The rows on each side.
 *
 * @typedef {object} Contrast Each pair is of the selection and of the rest.
 * @property {number} auc
 * @property {number[]} steps The mean step.
 * @property {number[]} means
 * @property {number[]} shares Of the rows, those above the lowest step.
 */

export const REST = 1;
export const SELECTED = 2;
const STEPS = 256;

/** @param {State} state @returns {Sides} */
export function sidesOf({ isShown, shown, selected }) {
  const ofRow = isShown.slice();
  for (let at = 0; at < selected.length; at++) ofRow[selected[at]] = SELECTED;
  return { ofRow, sizes: [ofRow.length - shown, shown - selected.length, selected.length] };
}

const histograms = new Uint32Array(3 * STEPS);

/** @param {Uint8Array} steps @param {Sides} sides */
function countDense(steps, { ofRow }) {
  const counts = histograms.fill(0);
  for (let row = 0; row < steps.length; row++) counts[ofRow[row] * STEPS + steps[row]]++;
  return counts;
}

/** @param {Uint8Array} steps @param {Uint8Array} gaps @param {Sides} sides */
function countSparse(steps, gaps, { ofRow, sizes }) {
  const counts = histograms.fill(0);
  for (let at = 0, entry = 0, row = -1; at < gaps.length; at++) {
    row += gaps[at] || LONGEST_GAP;
    if (!gaps[at]) continue;
    counts[ofRow[row] * STEPS + steps[entry]]++;
    entry++;
  }
  for (let side = REST; side <= SELECTED; side++) {
    let unlisted = sizes[side];
    for (let step = 1; step < STEPS; step++) unlisted -= counts[side * STEPS + step];
    counts[side * STEPS] = unlisted;
  }
  return counts;
}

/**
 * Rows without a value take no part. If a side has no other, the AUC is NaN.
 * @param {Uint32Array} counts @param {DescribedScale} scale
 * @returns {Contrast}
 */
function contrast(counts, scale) {
  let [ours, theirs, ourSum, theirSum, wins] = [0, 0, 0, 0, 0];
  for (let step = 0; step < MISSING_STEP; step++) {
    const here = counts[SELECTED * STEPS + step];
    const there = counts[REST * STEPS + step];
    wins += here * (theirs + there / 2);
    ours += here;
    theirs += there;
    ourSum += here * step;
    theirSum += there * step;
  }
  const steps = [ourSum / ours, theirSum / theirs];
  return {
    auc: wins / (ours * theirs),
    steps,
    means: steps.map((step) => valueAt(scale, step)),
    shares: [1 - counts[SELECTED * STEPS] / ours, 1 - counts[REST * STEPS] / theirs],
  };
}

/**
 * By falling AUC. Among equals, such as perfect markers, the difference of the means decides.
 * @param {Features} features @param {Sides} sides @param {AbortSignal} signal
 */
export async function rankFeatures(features, sides, signal) {
  /** @type {(Contrast & { feature: Feature })[]} */
  const ranked = [];
  for (const group of features.groups) {
    const bytes = await features.unpack(group);
    await pause();
    if (signal.aborted) return [];
    for (const feature of group.features) {
      const { steps, gaps } = bytesOf(feature, bytes);
      const found = contrast(gaps ? countSparse(steps, gaps, sides) : countDense(steps, sides), feature);
      if (!Number.isNaN(found.auc)) ranked.push(Object.assign(found, { feature }));
    }
  }
  return ranked.sort((a, b) => b.auc - a.auc || b.means[0] - b.means[1] - (a.means[0] - a.means[1]));
}

/**
 * Those that differ most come first, whether they are higher or lower. Their means are exact.
 * @param {ScaleColumn[]} columns @param {Sides} sides
 */
export function rankColumns(columns, sides) {
  const ranked = columns.map((column) => {
    const [{ codes, values }, { ofRow }] = [column, sides];
    const [sums, counts] = [new Float64Array(3), new Float64Array(3)];
    for (let row = 0; values && row < codes.length; row++) {
      if (codes[row] === MISSING_STEP) continue;
      sums[ofRow[row]] += values[row];
      counts[ofRow[row]]++;
    }
    const means = [SELECTED, REST].map((side) => sums[side] / counts[side]);
    return { ...contrast(countDense(codes, sides), column), means, column };
  });
  const distance = (/** @type {Contrast} */ { auc }) => Math.abs(auc - 0.5);
  return ranked.filter((found) => distance(found) > 0).sort((a, b) => distance(b) - distance(a));
}
