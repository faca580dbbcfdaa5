// Turns the mouse and touches into changes of the view and the selection.

import { byId } from "page/dom.js";
import { clamp } from "page/format.js";
import { markInside, rowAt } from "page/map/picking.js";

/** @import { PointMap } from "page/map/point-map.js" */
/** @typedef {"pan" | "rotate" | "lasso"} Tool */

/** A press that moves fewer pixels is a click. */
const CLICK_SLACK = 4;
const HINTS = {
  pan: "Drag to pan · scroll to zoom · Shift-drag to select",
  rotate: "Drag to rotate · right-drag to pan · scroll to zoom · Shift-drag to select",
  lasso: "Draw around points to select them · hold Ctrl or ⌘ to add · right-drag to pan",
};

/** @param {number[]} a @param {number[]} b */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {Tool} tool */
export function setTool(tool) {
  byId("map").dataset.tool = tool;
  byId("hint").textContent = HINTS[tool];
  for (const button of byId("tools").children) button.setAttribute("aria-pressed", `${button.id === tool}`);
}

/** @param {MouseEvent} event */
function positionOf(event) {
  const { left, top } = byId("map").getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/**
 * What a new selection starts from.
 * @param {PointMap} map @param {boolean} adds
 */
export const startingMarks = ({ state }, adds) =>
  (adds && state.selection?.marks.slice()) || new Uint8Array(state.data.rows);

/** @param {PointMap} map @param {number[]} pixel @param {boolean} adds */
function click(map, pixel, adds) {
  const label = map.labelAt(pixel);
  if (label) return map.state.selectClass(label.column, label.code, adds);
  const [row, marks] = [rowAt(map, pixel), startingMarks(map, adds)];
  if (row < 0) return;
  marks[row] = 1;
  map.state.select({ marks });
  map.hover(pixel);
}

/** @param {PointMap} map */
export function listenToPointers(map) {
  const [surface, { camera }] = [byId("map"), map];
  /** @type {Map<number, number[]>} */
  const pointers = new Map();
  /** @type {{ tool: Tool, loop: number[][], hasMoved: boolean }} */
  let drag;

  for (const button of byId("tools").querySelectorAll("button")) {
    button.onclick = () => setTool(/** @type {Tool} */ (button.id));
  }

  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, positionOf(event));
    const tool =
      event.button !== 0 ? "pan" : event.shiftKey ? "lasso" : /** @type {Tool} */ (surface.dataset.tool);
    drag = { tool, loop: [positionOf(event)], hasMoved: false };
    if (pointers.size > 1) drag = { tool: "pan", loop: [], hasMoved: true };
  };

  surface.onpointermove = (event) => {
    const [place, last] = [positionOf(event), pointers.get(event.pointerId)];
    if (!last) return map.hover(place);
    drag.hasMoved ||= distance(place, drag.loop[0]) > CLICK_SLACK;
    if (!drag.hasMoved) return;
    pointers.set(event.pointerId, place);
    const [across, down] = [place[0] - last[0], place[1] - last[1]];
    if (drag.tool === "lasso") {
      drag.loop.push(place);
      byId("loop").setAttribute("points", drag.loop.join(" "));
      return map.hover(null);
    }
    const [, other] = [...pointers].find(([id]) => id !== event.pointerId) ?? [];
    if (other) {
      camera.pan(across / 2, down / 2);
      const middle = place.map((part, axis) => (part + other[axis]) / 2);
      camera.zoomAt((distance(place, other) + 1) / (distance(last, other) + 1), middle);
    } else {
      camera[drag.tool](across, down);
    }
    map.moved();
  };

  surface.onpointerup = surface.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    byId("loop").removeAttribute("points");
    if (event.type !== "pointerup" || event.button !== 0) return;
    const adds = event.ctrlKey || event.metaKey;
    if (!drag.hasMoved) return click(map, positionOf(event), adds);
    if (drag.tool !== "lasso") return;
    const marks = startingMarks(map, adds);
    markInside(map, drag.loop, marks);
    map.state.select({ marks });
  };

  // A finger leaves as it lifts, and what it tapped should stay open.
  surface.onpointerleave = (event) => {
    if (event.pointerType !== "touch") map.hover(null);
  };
  surface.oncontextmenu = (event) => event.preventDefault();
  const zoom = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A trackpad's pinch arrives as small steps with Ctrl held.
    camera.zoomAt(2 ** clamp(-pixels / (event.ctrlKey ? 60 : 300), -1, 1), positionOf(event));
    map.moved();
  };
  surface.addEventListener("wheel", zoom, { passive: false });
}
