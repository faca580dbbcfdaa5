// The map: its axes and camera, and when each part of it is worked out and drawn.

import { isBusyBeside, setBusy } from "page/busy.js";
import { byId } from "page/dom.js";
import { clamp } from "page/format.js";
import { Camera, normalized } from "page/map/camera.js";
import { placeLabels } from "page/map/labels.js";
import { colorsOf, layersOf, passesOf, shuffled } from "page/map/layers.js";
import { drawAxes, drawNames, obstacles } from "page/map/overlay.js";
import { rowAt } from "page/map/picking.js";
import { Renderer, SAMPLE_POINTS } from "page/map/renderer.js";
import { Sites } from "page/map/sites.js";
import { drawTooltip } from "page/map/tooltip.js";

/** @import { Label } from "page/map/labels.js" */
/** @import { State } from "page/state.js" */
/** @typedef {"positions" | "colors" | "layers" | "sites" | "names"} Part */

/** If a whole frame takes longer than this, in milliseconds, a moving map shows only a sample. */
const SLOW_FRAME = 60;
const REST = 200;

export class PointMap {
  camera = new Camera();
  canvas = /** @type {HTMLCanvasElement} */ (byId("points"));
  renderer = new Renderer(this.canvas);
  /** @type {number[]} */
  axes = [];
  positions = new Float32Array();
  /** @type {Uint32Array[]} */
  layers = [];
  /** @type {Label[]} */
  labels = [];
  pointSize = 1;
  /** @type {number[] | null} The pointer's place, while it is over the map. */
  pointer = null;
  /** The row whose tooltip is open without a pointer, or -1. */
  pinned = -1;

  /** @type {Set<Part>} What must be worked out before the next drawing. */
  #outdated = new Set();
  /** @type {Sites | null} */
  #sites = null;
  /** @type {ReturnType<Sites["list"]> | null} */
  #listed = null;
  /** The camera's direction when the sites were found. */
  #direction = "";
  #isStale = true;
  #isSlow = false;
  #isMoving = false;
  #restTimer = 0;
  #frame = 0;

  /** @param {State} state */
  constructor(state) {
    const { canvas, camera } = this;
    this.state = state;
    this.order = shuffled(state.data.rows);
    this.showsNames = state.data.namesClasses;
    const resize = () => {
      // It has no size while the page is printed, or is in a hidden frame.
      if (!canvas.clientWidth || !canvas.clientHeight) return;
      Object.assign(camera, { width: canvas.clientWidth, height: canvas.clientHeight });
      this.moved();
    };
    resize();
    new ResizeObserver(resize).observe(canvas);
    // A browser may take the GPU away, as when the machine sleeps.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(canvas);
      this.redraw("positions", "colors", "layers");
    });
    this.showAxes(state.data.shown);
    state.watch(["coloring"], () => this.#change("colors", "layers", "names"));
    state.watch(["filters"], () => this.#change("layers", "sites"));
    state.watch(["names"], () => this.redraw("names"));
    state.watch(["selection"], () => this.#change("layers"));
    state.watch(["selection", "filters"], () => (this.pinned = -1));
  }

  get is3d() {
    return this.axes.length === 3;
  }

  /**
   * In pixels. Zooming spreads the points faster than it enlarges them.
   * @param {number} count
   */
  radiusAmong(count) {
    const { width, height, zoom } = this.camera;
    const usual = (Math.min(width, height) / 20) * (count / zoom) ** -0.34;
    return Math.max(
      clamp(usual, 0.5, 5) * this.state.data.pointSize * this.pointSize,
      0.5 / devicePixelRatio,
    );
  }

  get radius() {
    return this.radiusAmong(this.state.data.rows);
  }

  /** @param {number[]} axes */
  showAxes(axes) {
    const { data } = this.state;
    this.positions = normalized(
      [...axes.map((axis) => data.axes[axis].values), ...(data.band ? [data.band] : [])],
      data.rows,
    );
    this.axes = axes;
    this.#outdated.add("positions").add("sites");
    this.resetView();
  }

  resetView() {
    const { yaw, pitch } = this.is3d ? this.state.data : { yaw: 0, pitch: 0 };
    this.camera.fit(this.positions, yaw, pitch);
    this.redraw();
  }

  /** @param {number} row */
  centreOn(row) {
    const { camera } = this;
    camera.target = Array.from(this.positions.subarray(3 * row, 3 * row + 3));
    camera.zoom = Math.max(camera.zoom, Math.sqrt(this.state.data.rows) / 40);
    this.pinned = row;
    this.redraw();
  }

  /** @param {number[]} pixel */
  labelAt([x, y]) {
    return this.labels.find(
      ({ left, top, right, bottom }) => x >= left && x <= right && y >= top && y <= bottom,
    );
  }

  /** @param {number[] | null} pointer */
  hover(pointer) {
    this.pointer = pointer;
    if (pointer) this.pinned = -1;
    this.#schedule();
  }

  /** @param {number} row */
  pin(row) {
    Object.assign(this, { pointer: null, pinned: row });
    this.#schedule();
  }

  moved() {
    this.pin(-1);
    this.#change();
  }

  /**
   * A slow map shows a sample until the changes have stopped and the panel has caught up.
   * @param {Part[]} outdated
   */
  #change(...outdated) {
    this.#isMoving = this.#isSlow || this.#hasTurned;
    clearTimeout(this.#restTimer);
    const rest = () => {
      this.#isMoving = isBusyBeside(this);
      if (this.#isMoving) this.#restTimer = setTimeout(rest, REST);
      else this.redraw();
    };
    if (this.#isMoving) this.#restTimer = setTimeout(rest, REST);
    this.redraw(...outdated);
  }

  get #hasTurned() {
    return this.#sites !== null && this.#direction !== `${this.camera.basis}`;
  }

  /** @param {Part[]} outdated */
  redraw(...outdated) {
    for (const part of outdated) this.#outdated.add(part);
    this.#isStale = true;
    setBusy(this, true);
    this.#schedule();
  }

  #schedule() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.#isStale) this.#draw();
      const { pointer, pinned } = this;
      const isOnName = Boolean(pointer && this.labelAt(pointer));
      byId("map").classList.toggle("on-name", isOnName);
      drawTooltip(this, pinned >= 0 || !pointer || isOnName ? pinned : rowAt(this, pointer));
    });
  }

  #update() {
    const [{ state, renderer }, outdated] = [this, this.#outdated];
    if (outdated.has("positions")) renderer.setPositions(this.positions);
    if (outdated.has("colors")) renderer.setColors(colorsOf(state));
    if (outdated.has("layers")) renderer.setLayers((this.layers = layersOf(state, this.order)));
    // While the map turns, the names follow their rows.
    if (outdated.has("sites") || (this.#hasTurned && !this.#isMoving)) this.#sites = null;
    if (outdated.has("names") || !this.#sites) this.#listed = null;
    outdated.clear();

    this.labels = [];
    if (!this.showsNames || !state.shown || !(state.labelled || state.names.selections.length)) return;
    if (!this.#sites) this.#direction = `${this.camera.basis}`;
    this.#sites ??= new Sites(this);
    this.labels = placeLabels(this, (this.#listed ??= this.#sites.list(this)), obstacles());
  }

  /**
   * Draws every point at once, with so many of the canvas's pixels to one of the page's. The canvas can be copied
   * until the browser next shows it.
   * @param {number} ratio
   */
  snapshot(ratio) {
    this.#update();
    this.renderer.draw(this.camera, passesOf(this, false), ratio, false);
    this.redraw();
    return this.canvas;
  }

  #draw() {
    drawAxes(this);
    this.#update();
    const [began, isSample] = [performance.now(), this.#isMoving && this.#isSlow];
    this.renderer.draw(this.camera, passesOf(this, isSample), devicePixelRatio, isSample);
    drawNames(this);
    this.#isStale = false;
    if (this.#isMoving) return;
    // The browser holds back a later frame until the GPU has finished this one.
    const finished = () => {
      this.#isSlow = this.state.shown > SAMPLE_POINTS && performance.now() - began > 2 * SLOW_FRAME;
      setBusy(this, this.#isStale || this.#isMoving);
    };
    requestAnimationFrame(() => requestAnimationFrame(finished));
  }
}
