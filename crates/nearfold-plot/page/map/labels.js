// Places the names on the map: the user's first, then the largest class first. A name that would touch another or
// hide an island waits until zooming in makes room.

import { clamp, cut } from "page/format.js";
import { findAnchors } from "page/map/anchors.js";
import { Grid } from "page/map/grid.js";
import { findIslands } from "page/map/islands.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { Anchor } from "page/map/anchors.js" */
/** @import { Island } from "page/map/islands.js" */
/** @import { PointMap } from "page/map/point-map.js" */

/**
 * @typedef {{ left: number, top: number, right: number, bottom: number }} Box
 * @typedef {Box & { text: string, column: ClassColumn, code: number }} Label
 * @typedef {Anchor & { text: string, width: number, island: Island | undefined }} Site
 */

export const LABEL_FONT = "600 12.5px system-ui, sans-serif";
const HEIGHT = 18;
const PADDING = 5;
const LONGEST_NAME = 40;

/** The share of an island that a name may cover. */
const MOST_COVER = 0.25;

/** An island with a smaller share of the points is only stray points, unless a class is named there. */
const LEAST_ISLAND = 5e-4;

/** With more names than this, they keep well apart, or they would hide the map. */
const FEW_NAMES = 40;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = LABEL_FONT;

/** @param {Box} a @param {Box} b */
const overlap = (a, b) =>
  Math.max(Math.min(a.right, b.right) - Math.max(a.left, b.left), 0) *
  Math.max(Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top), 0);

/** @param {number[]} middle @param {number} width @param {number} height @returns {Box} */
const boxAt = ([x, y], width, height) => ({
  left: x - width / 2,
  top: y - height / 2,
  right: x + width / 2,
  bottom: y + height / 2,
});

/** Where the names belong, for one set of shown rows as seen from one side. */
export class Sites {
  /** @type {WeakMap<Uint32Array, Anchor[]>} By a column's codes. */
  #anchors = new WeakMap();

  /** @param {PointMap} map */
  constructor({ camera, positions, state }) {
    this.grid = new Grid(camera, positions, state.isShown);
    this.geography = findIslands(this.grid);
  }

  /** @param {PointMap} map */
  list({ state, order }) {
    const { labelled, named, names } = state;
    const columns = new Set([names.selections.length ? named : null, labelled]);
    const isUsers = (/** @type {Anchor} */ { column, code }) =>
      column === named ? column.labels[code] !== "" : column.renames.has(code);
    const anchors = [...columns].flatMap((column) => {
      if (!column) return [];
      const found = this.#anchors.get(column.codes) ?? findAnchors(column, this.grid, order);
      this.#anchors.set(column.codes, found);
      const hasChoice = column.labels.length > 1;
      return found.filter(
        (anchor) => isUsers(anchor) || (hasChoice && anchor.isOwn && !column.isBehind(anchor.code)),
      );
    });
    /** @type {Site[]} */
    const sites = anchors
      .sort((a, b) => Number(isUsers(b)) - Number(isUsers(a)) || b.count - a.count)
      .map((anchor) => {
        const text = cut(anchor.column.nameOf(anchor.code).replace(/\s+/g, " "), LONGEST_NAME);
        const width = ruler.measureText(text).width + 2 * PADDING;
        return { ...anchor, text, width, island: this.geography.islandOf(anchor.row) };
      });
    const homes = new Set(sites.map(({ island }) => island));
    const islands = this.geography.islands.filter(
      (island) => island.count > Math.max(LEAST_ISLAND * this.grid.shown, 2) || homes.has(island),
    );
    return { sites, islands };
  }
}

/**
 * @param {PointMap} map @param {ReturnType<Sites["list"]>} listed
 * @param {Box[]} obstacles What else lies over the map.
 */
export function placeLabels({ camera, positions, radius }, { sites, islands }, obstacles) {
  const { scale, width, height } = camera;
  const frame = { left: 0, top: 0, right: width, bottom: height };
  /** @param {Island} island @returns {Box} */
  const boxOf = ({ row, left, top, right, bottom }) => {
    const [x, y] = camera.place(positions, row);
    const [near, far] = [
      (/** @type {number} */ side) => side * scale - radius,
      (/** @type {number} */ side) => side * scale + radius,
    ];
    return { left: x + near(left), top: y + near(top), right: x + far(right), bottom: y + far(bottom) };
  };
  const shores = islands.map(boxOf).filter((box) => overlap(box, frame));
  /** @param {Box} box @param {Box} island */
  const hides = (box, island) => overlap(box, island) > MOST_COVER * overlap(island, island);
  const [gapAcross, gapDown] = sites.length > FEW_NAMES ? [24, 20] : [3, 2];

  /** @type {Label[]} */
  const labels = [];
  for (const site of sites) {
    const [place, reach] = [camera.place(positions, site.row), site.reach * scale];
    if (!overlap(boxAt(place, 2 * reach + 1, 2 * reach + 1), frame)) continue;
    const [x, y] = place;
    const home = site.island && boxOf(site.island);
    const [aside, above] = [site.width / 2 + 2, HEIGHT / 2 + 1];
    const places =
      home && hides(boxAt(place, site.width, HEIGHT), home)
        ? [
            [x, home.top - above],
            [x, home.bottom + above],
            [home.right + aside, y],
            [home.left - aside, y],
          ]
        : (reach > HEIGHT / 2 ? [0, 1, -1] : [0]).map((lines) => [x, y + lines * (HEIGHT + 3)]);
    for (const [across, down] of places) {
      const middle = [clamp(across, aside, width - aside), clamp(down, above, height - above)];
      const box = boxAt(middle, site.width, HEIGHT);
      const room = boxAt(middle, site.width + 2 * gapAcross, HEIGHT + 2 * gapDown);
      if (labels.some((label) => overlap(room, label)) || obstacles.some((other) => overlap(box, other)))
        continue;
      if (shores.some((island) => hides(box, island))) continue;
      labels.push({ ...box, text: site.text, column: site.column, code: site.code });
      break;
    }
  }
  return labels.sort((a, b) => a.code - b.code);
}
