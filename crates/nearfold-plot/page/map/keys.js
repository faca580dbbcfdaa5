// The map by keyboard. Reached with Tab, it shows a circle in its middle, whose points can be read and selected.

import { byId, isTyping } from "page/dom.js";
import { startingMarks } from "page/map/gestures.js";
import { rowsAround } from "page/map/picking.js";
import { columnsOf } from "page/map/tooltip.js";

/** @import { PointMap } from "page/map/point-map.js" */

/** In pixels: how far a key moves the map, and the circle's radius. No point lies between two circles. */
const KEY_STEP = 40;

/** @type {Record<string, number[]>} */
const STEPS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
/** @type {Record<string, number>} */
const FACTORS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

/** @param {PointMap} map */
export function listenToKeys(map) {
  const [surface, { state, camera }] = [byId("map"), map];
  const isAiming = () => surface.classList.contains("aiming");
  /** Which of the circle's points is read, counted from the middle. */
  let turn = 0;

  const read = () => {
    const around = rowsAround(map, KEY_STEP).sort((a, b) => a.miss - b.miss);
    const row = around.at(turn % around.length)?.row ?? -1;
    map.pin(row);
    const cells =
      row < 0 ? [] : columnsOf(state, row).map((column) => `${column.title}: ${column.display(row)}`);
    byId("reading").textContent = row < 0 ? "No point here" : [state.data.nameOf(row), ...cells].join(", ");
  };
  const aim = (/** @type {boolean} */ isOn) => {
    if (isOn === isAiming()) return;
    surface.classList.toggle("aiming", isOn);
    turn = 0;
    if (isOn) read();
    else map.pin(-1);
  };
  byId("aim").setAttribute("r", `${KEY_STEP}`);
  surface.onfocus = () => aim(surface.matches(":focus-visible"));
  surface.onblur = () => aim(false);
  surface.addEventListener("pointerdown", () => aim(false));

  surface.addEventListener("keydown", (event) => {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    const isNext = key.toLowerCase() === "n" && !(ctrlKey || metaKey || altKey);
    if (key !== "Enter" && key !== " " && !isNext) return;
    event.preventDefault();
    if (!isAiming()) return aim(true);
    if (isNext) {
      turn += shiftKey ? -1 : 1;
    } else {
      const marks = startingMarks(map, shiftKey || ctrlKey || metaKey);
      const rows = key === " " ? rowsAround(map, KEY_STEP).map(({ row }) => row) : [map.pinned];
      for (const row of rows) marks[row] = 1;
      if (rows[0] >= 0) state.select({ marks });
    }
    read();
  });

  // These work from anywhere but a control that has its own use for them, or a pane that they scroll.
  document.addEventListener("keydown", (event) => {
    const [step, factor] = [STEPS[event.key], FACTORS[event.key]];
    if (isTyping(event) || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (factor) camera.zoomAt(factor);
    else if (!step || byId("details").contains(document.activeElement)) return;
    else camera[event.shiftKey && map.is3d ? "rotate" : "pan"](step[0] * KEY_STEP, step[1] * KEY_STEP);
    event.preventDefault();
    map.moved();
    turn = 0;
    if (isAiming()) read();
  });
}
