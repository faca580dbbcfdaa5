// Each point's colour, the order in which the points are drawn, and how a selection stands out.
//
// Classes are drawn shuffled, so that none lies on top. Values are drawn from low to high, so that high ones show.

import { ScaleColumn } from "page/data/columns.js";
import { clamp } from "page/format.js";
import { SAMPLE_POINTS } from "page/map/renderer.js";

/** @import { PointMap } from "page/map/point-map.js" */
/** @import { Pass } from "page/map/renderer.js" */
/** @import { State } from "page/state.js" */

const [BEHIND, MAIN, SELECTED] = [0, 1, 2];

/** A row's rank is 0 if it lies behind, or else 1 plus any step. The selected rows' ranks follow all these. */
const RANKS = 256;

/** How much white is mixed into the points outside a selection: much, or little if it has an outline instead. */
const FADE = 0.72;
const GENTLE_FADE = 0.2;

/** The outline's dark line and the white gap within it, in pixels beyond the points. */
const OUTLINE = [
  { width: 2.6, grey: 0.1 },
  { width: 1.4, grey: 1 },
];

/** How far the farthest points of a 3-D map fade into the background, unless lightness stands for a value. */
const HAZE = 0.45;

/** @param {number} count */
export function shuffled(count) {
  const order = new Uint32Array(count);
  let state = 1;
  for (let at = 0; at < count; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const other = Math.floor((state / 2 ** 32) * (at + 1));
    order[at] = order[other];
    order[other] = at;
  }
  return order;
}

/** @param {State} state */
export function colorsOf({ coloring, data }) {
  const bytes = Uint8Array.from((coloring?.colors ?? [data.plain]).flatMap((color) => [...color, 255]));
  const [palette, colors] = [new Uint32Array(bytes.buffer), new Uint32Array(data.rows)];
  if (!coloring) return colors.fill(palette[0]);
  const { codes } = coloring;
  for (let row = 0; row < colors.length; row++) colors[row] = palette[codes[row]];
  return colors;
}

/**
 * The shown rows of each layer, by a counting sort that keeps the shuffled `order` among equals.
 * @param {State} state @param {Uint32Array} order
 */
export function layersOf({ coloring, isShown, selected }, order) {
  const ranks = new Uint16Array(order.length).fill(1);
  if (coloring) {
    const [{ codes }, rise] = [coloring, Number(coloring instanceof ScaleColumn && coloring.raisesHigh)];
    const rankOf = Uint8Array.from(coloring.colors, (_, code) =>
      coloring.isBehind(code) ? 0 : 1 + rise * code,
    );
    for (let row = 0; row < ranks.length; row++) ranks[row] = rankOf[codes[row]];
  }
  for (let at = 0; at < selected.length; at++) ranks[selected[at]] += RANKS;
  const starts = new Uint32Array(2 * RANKS + 2);
  for (let row = 0; row < ranks.length; row++) {
    if (!isShown[row]) ranks[row] = 2 * RANKS;
    starts[ranks[row] + 1]++;
  }
  for (let rank = 1; rank < starts.length; rank++) starts[rank] += starts[rank - 1];
  const [rows, next] = [new Uint32Array(order.length), starts.slice()];
  for (let at = 0; at < order.length; at++) rows[next[ranks[order[at]]]++] = order[at];
  return [0, 1, RANKS].map((rank, layer) =>
    rows.subarray(starts[rank], starts[[1, RANKS, 2 * RANKS][layer]]),
  );
}

/**
 * Whether a selection is outlined, so that the colours of the rest can still be read.
 * @param {State} state
 */
export const isOutlined = ({ coloring }) => coloring instanceof ScaleColumn || Boolean(coloring?.isWord);

/** @param {PointMap} map @param {boolean} isSample @returns {Pass[]} */
export function passesOf(map, isSample) {
  const { state, layers, camera } = map;
  const [isScale, selected] = [state.coloring instanceof ScaleColumn, layers[SELECTED].length];
  const wash = !selected ? 0 : isOutlined(state) ? GENTLE_FADE : FADE;
  // A few points are enlarged, or they would be lost.
  const radiusOf = (/** @type {number} */ count) => map.radiusAmong(Math.min(4 * count, state.data.rows));

  /** @param {number} layer @param {number} radius @returns {Pass} */
  const pass = (layer, radius) => {
    // Points that would overlap heavily are made faint, so that density shows.
    const count = Math.min(layers[layer].length, isSample ? SAMPLE_POINTS : Infinity);
    const depth = (count * radius ** 2 * 12) / camera.scale ** 2;
    const is3d = map.is3d && layer === (selected ? SELECTED : MAIN);
    const opacity = is3d ? 1 : clamp(1.2 / depth, isScale ? 0.3 : 0.12, 0.8);
    return {
      layer,
      radius,
      opacity,
      is3d,
      haze: is3d && !isScale ? HAZE : 0,
      wash: layer === SELECTED ? 0 : wash,
      grey: 1,
    };
  };
  const radius = radiusOf(state.shown);
  const main = state.coloring && !isScale && isOutlined(state) ? radiusOf(4 * layers[MAIN].length) : radius;
  const front = pass(SELECTED, isOutlined(state) ? main : radiusOf(selected));
  const outline = (isOutlined(state) ? OUTLINE : []).map(({ width, grey }) => {
    return { ...front, radius: front.radius + width, opacity: 1, is3d: false, haze: 0, wash: 1, grey };
  });
  return [pass(BEHIND, radius), pass(MAIN, Math.max(main, radius)), ...outline, front];
}
