// The view: a rotation, a zoom and the centre. There is no perspective, so axes stay equal.

import { clamp } from "page/format.js";

/** Pixels left around the points at first. */
const MARGIN = 56;

/** Beyond this, 32-bit positions fall on a visible grid. */
const MOST_ZOOM = 20000;
const LEAST_ZOOM = 0.2;
const RADIANS_PER_PIXEL = 0.008;

export class Camera {
  width = 1;
  height = 1;
  yaw = 0;
  pitch = 0;
  target = [0, 0, 0];
  /** The width and height of the points in the first view. */
  extent = [1, 1];
  zoom = 1;

  /** The directions that point right, up and at the viewer, as in `src/view.rs`. */
  get basis() {
    const [sinYaw, cosYaw] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return [
      [cosYaw, 0, sinYaw],
      [sinYaw * sinPitch, cosPitch, -cosYaw * sinPitch],
      [-sinYaw * cosPitch, sinPitch, cosYaw * cosPitch],
    ];
  }

  get middle() {
    return [this.width / 2, this.height / 2];
  }

  /** Pixels to a unit. */
  get scale() {
    /** @param {number} side @param {number} extent */
    const room = (side, extent) => Math.max(side - 2 * MARGIN, side / 2) / extent;
    return this.zoom * Math.min(room(this.width, this.extent[0]), room(this.height, this.extent[1]));
  }

  /**
   * Visits each row from `first` to before `end`, with its place in pixels.
   * @param {Float32Array} positions
   * @param {(row: number, x: number, y: number, nearness: number) => void} visit
   */
  project(positions, visit, first = 0, end = positions.length / 3) {
    const [[rx, ry, rz], [ux, uy, uz], [nx, ny, nz]] = this.basis;
    const [[tx, ty, tz], scale, left, top] = [this.target, this.scale, this.width / 2, this.height / 2];
    for (let row = first; row < end; row++) {
      const x = positions[3 * row] - tx;
      const y = positions[3 * row + 1] - ty;
      const z = positions[3 * row + 2] - tz;
      const across = left + scale * (rx * x + ry * y + rz * z);
      visit(row, across, top - scale * (ux * x + uy * y + uz * z), nx * x + ny * y + nz * z);
    }
  }

  /** @param {Float32Array} positions @param {number} row */
  place(positions, row) {
    let place = [0, 0];
    this.project(positions, (_, x, y) => (place = [x, y]), row, row + 1);
    return place;
  }

  /** @param {Float32Array} positions @param {number} yaw @param {number} pitch */
  fit(positions, yaw, pitch) {
    Object.assign(this, { yaw, pitch, zoom: 1, target: [0, 0, 0], extent: [1, 1] });
    const box = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
    this.project(positions, (_, x, y) => {
      if (x < box.left) box.left = x;
      if (x > box.right) box.right = x;
      if (y < box.top) box.top = y;
      if (y > box.bottom) box.bottom = y;
    });
    this.pan((this.width - box.left - box.right) / 2, (this.height - box.top - box.bottom) / 2);
    this.extent = [box.right - box.left, box.bottom - box.top].map((side) =>
      Math.max(side / this.scale, 0.01),
    );
  }

  /** @param {number} across @param {number} down */
  pan(across, down) {
    const [[right, up], scale] = [this.basis, this.scale];
    this.target = this.target.map((value, axis) => value + (down * up[axis] - across * right[axis]) / scale);
  }

  /**
   * What lies under the pixel stays there.
   * @param {number} factor @param {number[]} pixel
   */
  zoomAt(factor, [x, y] = this.middle) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.zoom = clamp(this.zoom * factor, LEAST_ZOOM, MOST_ZOOM);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  /** @param {number} across @param {number} down */
  rotate(across, down) {
    this.yaw += across * RADIANS_PER_PIXEL;
    this.pitch = clamp(this.pitch + down * RADIANS_PER_PIXEL, -Math.PI / 2, Math.PI / 2);
  }
}

/**
 * Three coordinates a row, centred, and scaled alike so that the longest side is 1.
 * @param {Float32Array[]} axes @param {number} rows
 */
export function normalized(axes, rows) {
  const bounds = axes.map((values) => {
    let [low, high] = [Infinity, -Infinity];
    for (let row = 0; row < rows; row++) {
      low = Math.min(low, values[row]);
      high = Math.max(high, values[row]);
    }
    return { middle: (low + high) / 2, length: high - low };
  });
  const longest = Math.max(...bounds.map(({ length }) => length)) || 1;
  const positions = new Float32Array(3 * rows);
  axes.forEach((values, axis) => {
    const { middle } = bounds[axis];
    for (let row = 0; row < rows; row++) positions[3 * row + axis] = (values[row] - middle) / longest;
  });
  return positions;
}
