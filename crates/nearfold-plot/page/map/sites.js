// Lists the names for the map, each with its place and its island: the user's first, then the largest class first.

import { cut } from "page/format.js";
import { findAnchors } from "page/map/anchors.js";
import { Grid } from "page/map/grid.js";
import { findIslands } from "page/map/islands.js";

/** @import { Anchor } from "page/map/anchors.js" */
/** @import { Island } from "page/map/islands.js" */
/** @import { PointMap } from "page/map/point-map.js" */

/**
 * Of its texts, the first that fits is shown.
 * @typedef {Anchor & { texts: { text: string, width: number }[], island: Island | undefined }} Site
 */

export const LABEL_FONT = "600 12.5px system-ui, sans-serif";
const PADDING = 4;
const LONGEST_NAME = 40;

/** An island with a smaller share of the points is only stray points, unless a class is named there. */
const LEAST_ISLAND = 1e-3;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = LABEL_FONT;

/**
 * The whole name, and then a caption with only its first word.
 * @param {Anchor} anchor
 */
function textsOf({ column, code }) {
  const name = column.nameOf(code);
  const hasCaption = column.captions[code] && !column.renames.has(code);
  return Array.from(new Set([name, hasCaption ? name.split(",")[0] : name]), (whole) => {
    const text = cut(whole.replace(/\s+/g, " "), LONGEST_NAME);
    return { text, width: ruler.measureText(text).width + 2 * PADDING };
  });
}

/** For one set of shown rows as seen from one side. */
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
      .map((anchor) => ({
        ...anchor,
        texts: textsOf(anchor),
        island: this.geography.islandOf(anchor.body.row),
      }));
    const homes = new Set(sites.map(({ island }) => island));
    const islands = this.geography.islands.filter(
      (island) => island.count > Math.max(LEAST_ISLAND * this.grid.shown, 2) || homes.has(island),
    );
    return { sites, islands, grid: this.grid };
  }
}
