// Places the names on the map, in their order. A name that would hide its class goes beside it. One that would touch
// another or hide an island waits until zooming in makes room.

import { clamp } from "page/format.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { Region } from "page/map/grid.js" */
/** @import { PointMap } from "page/map/point-map.js" */
/** @import { Site, Sites } from "page/map/sites.js" */

/**
 * @typedef {{ left: number, top: number, right: number, bottom: number }} Box
 * @typedef {{ x1: number, y1: number, x2: number, y2: number }} Line
 * @typedef {Box & { text: string, column: ClassColumn, code: number, leader: Line | null }} Label
 */

const HEIGHT = 17;

/** The share of an island, or of its own class, that a name may cover. */
const MOST_COVER = 0.25;

/** A class of so few points is mostly gaps, so its area does not show what a name would cover. */
const FEW_POINTS = 30;

/** With more names than this, they keep well apart, and a line leads from each to its class. */
const FEW_NAMES = 40;

/** How far from its class a name is tried, in pixels. */
const DISTANCES = [1, 11];

/** @param {Box} a @param {Box} b */
const overlap = (a, b) =>
  Math.max(Math.min(a.right, b.right) - Math.max(a.left, b.left), 0) *
  Math.max(Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top), 0);

/** @param {Box} box @param {Box} points */
const hides = (box, points) => overlap(box, points) > MOST_COVER * overlap(points, points);

/** @param {Box} box @param {number} across @param {number} down @returns {Box} */
const grown = ({ left, top, right, bottom }, across, down = across) => ({
  left: left - across,
  top: top - down,
  right: right + across,
  bottom: bottom + down,
});

/** @param {PointMap} map @param {Region} region @returns {Box} */
function boxOf({ camera, positions, radius }, { row, left, top, right, bottom }) {
  const [[x, y], { scale }] = [camera.place(positions, row), camera];
  return grown(
    { left: x + left * scale, top: y + top * scale, right: x + right * scale, bottom: y + bottom * scale },
    radius,
  );
}

/**
 * Where a name of this width could go, the best place first.
 * @param {PointMap} map @param {Site} site @param {number} width @param {Sites["grid"]} grid
 */
function placesOf(map, site, width, grid) {
  const { camera, positions } = map;
  const [body, [x, y]] = [boxOf(map, site.body), camera.place(positions, site.body.row)];
  const [aside, above] = [width / 2, HEIGHT / 2];
  const at = (/** @type {number[]} */ [across, down]) => {
    const [left, top] = [
      clamp(across, aside, camera.width - aside),
      clamp(down, above, camera.height - above),
    ];
    return grown({ left, top, right: left, bottom: top }, aside, above);
  };
  const cell = camera.scale * grid.unit;
  const coversMany = (/** @type {Box} */ { left, top, right, bottom }) => {
    const sides = [left - x, top - y, right - x, bottom - y].map((side) => side / cell);
    return grid.count(site.body.row, sides) > MOST_COVER * site.count;
  };
  const middle = at([x, y]);
  const isSmall =
    hides(middle, body) ||
    (site.island && hides(middle, boxOf(map, site.island))) ||
    (site.count <= FEW_POINTS && coversMany(middle));
  const inside = (isSmall ? [0] : [0, 1, -1]).map((lines) => at([x, y + lines * (HEIGHT + 3)]));

  // In a crowd, a name beside its class would seem to be that of the next.
  const beside = DISTANCES.flatMap((distance) => {
    const { left, top, right, bottom } = grown(body, aside + distance, above + distance);
    const shifted = [x - aside + above, x + aside - above].flatMap((across) => [
      [across, top],
      [across, bottom],
    ]);
    return [[x, top], [x, bottom], [right, y], [left, y], ...shifted].map(at);
  }).filter((box) => !coversMany(box));
  return isSmall ? [...beside, ...inside] : [...inside.filter((box) => overlap(box, body)), ...beside];
}

/** @param {Box} box @param {number[]} target @param {number} radius @returns {Line | null} */
function leaderOf({ left, top, right, bottom }, [x, y], radius) {
  const [x1, y1] = [clamp(x, left + 2, right - 2), clamp(y, top + 2, bottom - 2)];
  const share = 1 - (radius + 1) / Math.hypot(x - x1, y - y1);
  return share > 0 ? { x1, y1, x2: x1 + share * (x - x1), y2: y1 + share * (y - y1) } : null;
}

/**
 * @param {PointMap} map @param {ReturnType<Sites["list"]>} listed
 * @param {Box[]} obstacles What else lies over the map.
 */
export function placeLabels(map, { sites, islands, grid }, obstacles) {
  const { camera, positions, radius } = map;
  const frame = { left: 0, top: 0, right: camera.width, bottom: camera.height };
  const shores = islands.map((island) => boxOf(map, island)).filter((box) => overlap(box, frame));
  const isCrowded = sites.length > FEW_NAMES;
  const gap = isCrowded ? 10 : 2;

  /** @type {Label[]} */
  const labels = [];
  for (const site of sites) {
    const body = boxOf(map, site.body);
    if (!overlap(body, frame)) continue;
    const around = grown(body, site.texts[0].width + 2 * HEIGHT, 3 * HEIGHT);
    const [nearLabels, nearShores] = [labels, shores].map((boxes) =>
      boxes.filter((box) => overlap(box, around)),
    );
    const taken = [...obstacles, ...nearLabels.map((label) => grown(label, gap))];
    const isFree = (/** @type {Box} */ box) =>
      !taken.some((other) => overlap(box, other)) && !nearShores.some((island) => hides(box, island));
    for (const { text, width } of site.texts) {
      const box = placesOf(map, site, width, grid).find(isFree);
      if (!box) continue;
      const isLed = !overlap(grown(box, isCrowded ? 0 : 4), body);
      const leader = isLed ? leaderOf(box, camera.place(positions, site.body.row), radius) : null;
      labels.push({ ...box, text, leader, column: site.column, code: site.code });
      break;
    }
  }
  return labels.sort((a, b) => a.code - b.code);
}
