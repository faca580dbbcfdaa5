// Turns the mouse, touches and keys into changes of the view and the selection.

/** A press that moves fewer pixels is a click. */
const CLICK_SLACK = 4;
const KEY_STEP = 40;
const HINTS = {
  pan: "Drag to pan · scroll to zoom · Shift-drag to select",
  rotate: "Drag to rotate · right-drag to pan · scroll to zoom · Shift-drag to select",
  lasso: "Draw around points to select them · hold Ctrl or ⌘ to add · right-drag to pan",
};

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function setTool(tool) {
  byId("map").dataset.tool = tool;
  byId("hint").textContent = HINTS[tool];
  for (const button of byId("tools").children) button.setAttribute("aria-pressed", button.id === tool);
}

function positionOf(event) {
  const { left, top } = byId("map").getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** `select` is given the rows' marks, or null for no selection. */
function listenToPointers(map, select) {
  const [surface, { camera }] = [byId("map"), map];
  const pointers = new Map();
  let drag = null;

  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, positionOf(event));
    const tool = event.button !== 0 ? "pan" : event.shiftKey ? "lasso" : surface.dataset.tool;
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
    if (event.type !== "pointerup" || event.button !== 0 || (drag.hasMoved && drag.tool !== "lasso")) return;
    const adds = (event.ctrlKey || event.metaKey) && map.marks;
    const marks = adds ? map.marks : new Uint8Array(map.data.rows);
    if (drag.hasMoved) {
      markInside(map, drag.loop, marks);
    } else {
      const row = rowAt(map, positionOf(event));
      if (row < 0) return;
      marks[row] = 1;
      map.hover(positionOf(event));
    }
    select(marks);
  };

  // A finger leaves as it lifts, and what it tapped should stay open.
  surface.onpointerleave = (event) => {
    if (event.pointerType !== "touch") map.hover(null);
  };
  surface.oncontextmenu = (event) => event.preventDefault();
  const zoom = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A trackpad's pinch arrives as small steps with Ctrl held.
    camera.zoomAt(2 ** clamp(-pixels / (event.ctrlKey ? 60 : 300), -1, 1), positionOf(event));
    map.moved();
  };
  surface.addEventListener("wheel", zoom, { passive: false });
}

/** The keys move the map from anywhere but a control that has its own use for them. */
function listenToKeys(map) {
  const steps = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  const factors = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };
  document.addEventListener("keydown", (event) => {
    if (event.target.matches("select, input:not([type=checkbox])")) return;
    const [step, factor] = [steps[event.key], factors[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
    event.preventDefault();
    if (factor) map.camera.zoomAt(factor);
    else map.camera[event.shiftKey && map.is3d ? "rotate" : "pan"](...step.map((part) => part * KEY_STEP));
    map.moved();
  });
}
