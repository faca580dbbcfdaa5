// The view as a picture, to save or to print: the title, the points with their names and axes, and the legend.

import { byId, element } from "page/dom.js";
import { download } from "page/export/download.js";
import { FAINT, figureLegend, FONT, LINE, widest, write } from "page/export/figure-legend.js";
import { counted, countOf, cut } from "page/format.js";
import { LABEL_FONT } from "page/map/sites.js";
import { isOutlined } from "page/map/layers.js";
import { axisArrows } from "page/map/overlay.js";
import { describeFilter } from "page/panel/filters.js";

/** @import { Line } from "page/map/labels.js" */
/** @import { PointMap } from "page/map/point-map.js" */
/** @import { State } from "page/state.js" */

/** Pixels along the map's longer side: 20 cm at 300 dpi. */
const LONGER_SIDE = 2400;
const TITLE_FONT = "600 17px system-ui, sans-serif";
const [MARGIN, TITLE_HEIGHT, AXES_ROOM, LEGEND_GAP] = [16, 32, 30, 20];

/** Small views still have room for the axes. */
const LEAST_SIDE = 160;

/**
 * The rows in view, and the part of the view that they and the names fill.
 * @param {PointMap} map
 */
function contents({ camera, positions, state, labels, radius }) {
  const [isVisible, { width, height }] = [new Uint8Array(state.data.rows), camera];
  let [left, top, right, bottom] = [width, height, 0, 0];
  /** @param {number} x @param {number} y */
  const include = (x, y) => {
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
  };
  camera.project(positions, (row, x, y) => {
    if (!state.isShown[row] || x < 0 || x > width || y < 0 || y > height) return;
    isVisible[row] = 1;
    include(x, y);
  });
  for (const label of labels) {
    include(label.left, label.top);
    include(label.right, label.bottom);
  }
  if (left > right) include(width / 2, height / 2);
  const room = Math.max(4 * radius + 8, (LEAST_SIDE - Math.min(right - left, bottom - top)) / 2);
  const [x, y] = [Math.max(left - room, 0), Math.max(top - room, 0)];
  return {
    isVisible,
    x,
    y,
    width: Math.min(right + room, width) - x,
    height: Math.min(bottom + room, height) - y,
  };
}

/**
 * What a reader could not tell from the picture.
 * @param {State} state
 */
function notesOf(state) {
  const { data, shown, selected, filters } = state;
  const notes = filters.map(describeFilter);
  if (filters.length) notes.unshift(`Showing ${counted(shown)} of ${countOf(data.rows, data.noun)}`);
  if (selected.length) {
    notes.push(
      `${isOutlined(state) ? "Outlined" : "In full colour"}: ${countOf(selected.length, `selected ${data.noun}`)}`,
    );
  }
  return notes.map((note) => cut(note, 120));
}

/** @param {CanvasRenderingContext2D} pen @param {Line} line */
function drawLine(pen, { x1, y1, x2, y2 }) {
  pen.strokeStyle = FAINT;
  pen.stroke(new Path2D(`M${x1} ${y1}L${x2} ${y2}`));
}

/** @param {PointMap} map @param {CanvasRenderingContext2D} pen */
function drawLabels({ labels }, pen) {
  for (const { text, left, top, right, bottom, leader } of labels) {
    if (leader) drawLine(pen, leader);
    pen.fillStyle = "#ffffffd0";
    pen.beginPath();
    pen.roundRect(left, top, right - left, bottom - top, 5);
    pen.fill();
    write(pen, text, (left + right) / 2, (top + bottom) / 2 + 0.5, { font: LABEL_FONT, textAlign: "center" });
  }
}

/** @param {PointMap} map */
function drawFigure(map) {
  const { camera, state } = map;
  const ratio = Math.max(LONGER_SIDE / Math.max(camera.width, camera.height), 1.5);
  const [points, view, canvas] = [map.snapshot(ratio), contents(map), element("canvas")];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [title, notes] = [cut(state.data.title, 120), notesOf(state)];
  const legend = state.coloring && figureLegend(pen, state.coloring, view.isVisible, view.height);
  const [left, top] = [MARGIN + AXES_ROOM, MARGIN + TITLE_HEIGHT];
  const legendLeft = left + view.width + LEGEND_GAP;
  const bottom = top + Math.max(view.height + AXES_ROOM, legend?.height ?? 0);
  const textWidth = Math.max(widest(pen, [title], TITLE_FONT), widest(pen, notes));
  canvas.width = ratio * (Math.max(legendLeft + (legend?.width ?? 0), MARGIN + textWidth) + MARGIN);
  canvas.height = ratio * (bottom + notes.length * LINE + MARGIN);
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(ratio, ratio);

  pen.save();
  pen.translate(left - view.x, top - view.y);
  pen.rect(view.x, view.y, view.width, view.height);
  pen.clip();
  pen.drawImage(points, 0, 0, camera.width, camera.height);
  drawLabels(map, pen);
  pen.restore();

  for (const { line, name, x, y, align } of axisArrows(map, top + view.height + AXES_ROOM + 8)) {
    drawLine(pen, line);
    write(pen, name, x, y, { fillStyle: FAINT, textAlign: align, font: FONT.replace("13", "12") });
  }
  write(pen, title, MARGIN, MARGIN + 10, { font: TITLE_FONT });
  notes.forEach((note, line) => write(pen, note, MARGIN, bottom + (line + 0.7) * LINE, { fillStyle: FAINT }));
  pen.translate(legendLeft, top);
  legend?.draw();
  return canvas;
}

/** @param {HTMLCanvasElement} canvas @returns {Promise<Blob>} */
const toPng = (canvas) =>
  new Promise((resolve, reject) => {
    canvas.toBlob((blob) =>
      blob ? resolve(blob) : reject(new Error("The picture is too large for this browser.")),
    );
  });

/** @param {PointMap} map */
export function connectFigure(map) {
  byId("save-png").onclick = () => download("map.png", () => toPng(drawFigure(map)));
  // WebGL's own canvas would print blank, and the panel's legend would be cut off where it scrolls.
  addEventListener("beforeprint", () => byId("printed").replaceChildren(drawFigure(map)));
  addEventListener("afterprint", () => byId("printed").replaceChildren());
}
