// What lies over the points: the classes' names, and the axes.

import { byId, element, svgElement } from "page/dom.js";
import { LABEL_FONT } from "page/map/sites.js";

/** @import { Box } from "page/map/labels.js" */
/** @import { PointMap } from "page/map/point-map.js" */

const ARROW_LENGTH = 40;

/** @param {PointMap} map */
export function drawNames({ labels, state }) {
  const chosen = state.selection?.of;
  const spans = labels.map(({ text, left, top, right, bottom, column, code }) => {
    const style = `left: ${left}px; top: ${top}px; width: ${right - left}px; line-height: ${bottom - top}px`;
    return element(
      "span",
      { style, className: chosen?.column === column && chosen.code === code ? "chosen" : "" },
      text,
    );
  });
  byId("names").style.font = LABEL_FONT;
  byId("names").replaceChildren(...spans);
  byId("leaders").replaceChildren(
    ...labels.flatMap(({ leader }) => (leader ? svgElement("line", leader) : [])),
  );
}

/**
 * The toolbar's buttons, the axes and the hint, in the map's pixels.
 * @returns {Box[]}
 */
export function obstacles() {
  const origin = byId("map").getBoundingClientRect();
  return [...byId("toolbar").children, byId("arrows"), byId("hint")].map((part) => {
    const { left, top, right, bottom } = part.getBoundingClientRect();
    return { left: left - origin.x, top: top - origin.y, right: right - origin.x, bottom: bottom - origin.y };
  });
}

/**
 * A line and a name for each axis, in the lower left corner of a picture of this height.
 * @param {PointMap} map @param {number} height
 */
export function axisArrows({ camera, axes, is3d, state }, height) {
  const [right, up] = camera.basis;
  const [x1, y1] = is3d ? [96, height - 70] : [24, height - 24];
  return axes.map((shown, axis) => {
    const along = (/** @type {number} */ length) => [x1 + length * right[axis], y1 - length * up[axis]];
    const [[x2, y2], [x, y]] = [along(ARROW_LENGTH), along(ARROW_LENGTH + 9)];
    /** @type {"start" | "end"} */
    const align = right[axis] > -0.3 ? "start" : "end";
    const isUpright = Math.abs(right[axis]) < 0.3;
    return {
      line: { x1, y1, x2, y2 },
      name: state.data.axes[shown].name,
      x: isUpright ? x - 14 : x,
      y,
      align,
    };
  });
}

/** @param {PointMap} map */
export function drawAxes(map) {
  const parts = axisArrows(map, map.camera.height).flatMap(({ line, name, x, y, align }) => [
    svgElement("line", line),
    svgElement("text", { x, y, "text-anchor": align }, name),
  ]);
  byId("arrows").replaceChildren(...parts);
}
