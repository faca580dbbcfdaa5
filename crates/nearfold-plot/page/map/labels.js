// Places the names on the map: the user's first, then the largest class first. A name that would touch another or
// hide an island waits until zooming in makes room.

import { clamp, cut } from "page/format.js";
import { findAnchors } from "page/map/anchors.js";
import { Grid } from "page/map/grid.js";
import { findIslands } from "page/map/islands.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { Anchor } from "page/map/anchors.js" */
/** @import { Region } from "page/map/grid.js" */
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

/** The share of an island, or of its own class, that a name may cover. */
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

/** @param {Box} box @param {Box} points */
const hides = (box, points) => overlap(box, points) > MOST_COVER * overlap(points, points);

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
        return { ...anchor, text, width, island: this.geography.islandOf(anchor.body.row) };
      });
    const homes = new Set(sites.map(({ island }) => island));
    const islands = this.geography.islands.filter(
      (island) => island.count > Math.max(LEAST_ISLAND * this.grid.shown, 2) || homes.has(island),
    );
    return { sites, islands, grid: this.grid };
  }
}

/**
 * @param {PointMap} map @param {ReturnType<Sites["list"]>} listed
 * @param {Box[]} obstacles What else lies over the map.
 */
export function placeLabels({ camera, positions, radius }, { sites, islands, grid }, obstacles) {
  const { scale, width, height } = camera;
  const frame = { left: 0, top: 0, right: width, bottom: height };
  /** @param {Region} region @returns {Box} */
  const boxOf = ({ row, left, top, right, bottom }) => {
    const [x, y] = camera.place(positions, row);
    const [across, down] = [(right - left) * scale + 2 * radius, (bottom - top) * scale + 2 * radius];
    return boxAt([x + ((left + right) / 2) * scale, y + ((top + bottom) / 2) * scale], across, down);
  };
  const shores = islands.map(boxOf).filter((box) => overlap(box, frame));
  const [gapAcross, gapDown] = sites.length > FEW_NAMES ? [14, 12] : [3, 2];

  /** @type {Label[]} */
  const labels = [];
  for (const site of sites) {
    const [body, [x, y]] = [boxOf(site.body), camera.place(positions, site.body.row)];
    if (!overlap(body, frame)) continue;
    const [aside, above] = [site.width / 2 + 1, HEIGHT / 2 + 1];
    const at = (/** @type {number[]} */ [across, down]) =>
      boxAt([clamp(across, aside, width - aside), clamp(down, above, height - above)], site.width, HEIGHT);
    const covered = (/** @type {Box} */ { left, top, right, bottom }) =>
      grid.count(
        site.body.row,
        [left - x, top - y, right - x, bottom - y].map((side) => side / scale / grid.unit),
      );

    const middle = at([x, y]);
    const inside = [0, 1, -1]
      .map((lines) => at([x, y + lines * (HEIGHT + 3)]))
      .filter((box) => overlap(box, body));
    // In a crowd, a name beside its class would seem to be that of the next.
    const beside = [
      [x, body.top - above],
      [x, body.bottom + above],
      [body.right + aside, y],
      [body.left - aside, y],
    ]
      .map(at)
      .filter((box) => covered(box) <= MOST_COVER * site.count)
      .sort((a, b) => covered(a) - covered(b));
    const hidesIsland = site.island && hides(middle, boxOf(site.island));
    const places = hidesIsland || hides(middle, body) ? [...beside, middle] : inside;
    const free = places.find((box) => {
      const room = {
        left: box.left - gapAcross,
        top: box.top - gapDown,
        right: box.right + gapAcross,
        bottom: box.bottom + gapDown,
      };
      const touches =
        labels.some((label) => overlap(room, label)) || obstacles.some((other) => overlap(box, other));
      return !touches && !shores.some((island) => hides(box, island));
    });
    if (free) labels.push({ ...free, text: site.text, column: site.column, code: site.code });
  }
  return labels.sort((a, b) => a.code - b.code);
}
