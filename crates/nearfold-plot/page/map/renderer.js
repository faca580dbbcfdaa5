// Draws the points with WebGL 1, a layer at a time. A layer lists its rows in the order in which they are drawn.

/** @import { Camera } from "page/map/camera.js" */

/**
 * @typedef {object} Pass
 * @property {number} layer
 * @property {number} radius In pixels.
 * @property {number} opacity
 * @property {number} wash How far each colour moves towards the `grey`.
 * @property {number} grey From 0 for black to 1 for white.
 * @property {number} haze How far the farthest points fade.
 * @property {boolean} is3d Whether nearer points hide the others.
 */

/** How many points of a layer a slow map shows while it moves. */
export const SAMPLE_POINTS = 100000;

const VERTEX_SHADER = `
  attribute vec3 position;
  attribute vec4 color;
  uniform mat3 basis;
  uniform vec3 target;
  uniform vec2 scale;
  uniform float diameter, haze, wash, grey;
  varying vec3 tint;
  varying float reach;
  void main() {
    vec2 place = ((position - target) * basis).xy * scale;
    float nearness = (position * basis).z;
    gl_Position = vec4(place, -nearness, 1.0);
    gl_PointSize = diameter + 1.0;
    reach = (diameter + 1.0) / 2.0;
    tint = mix(mix(color.rgb, vec3(grey), wash), vec3(1.0), haze * clamp(0.35 - nearness, 0.0, 1.0));
  }`;

const FRAGMENT_SHADER = `
  precision mediump float;
  uniform float opacity, leastCover;
  varying vec3 tint;
  varying float reach;
  void main() {
    float cover = min(reach * (1.0 - 2.0 * length(gl_PointCoord - 0.5)), 1.0);
    if (cover <= leastCover) discard;
    gl_FragColor = vec4(tint, cover * opacity);
  }`;

export class Renderer {
  /** @type {Record<string, WebGLBuffer>} */
  #buffers = {};
  /** @type {Record<string, number>} The rows in each buffer that lists some. */
  #counts = {};

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const gl = canvas.getContext("webgl", { alpha: false, antialias: false });
    if (!gl?.getExtension("OES_element_index_uint")) throw new Error("WebGL is turned off or missing.");
    const program = gl.createProgram();
    for (const [kind, source] of /** @type {const} */ ([
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(kind));
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`${gl.getProgramInfoLog(program)}`);
    gl.useProgram(program);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(1, 1, 1, 1);
    this.gl = gl;
    this.program = program;
  }

  /** @param {Float32Array} positions */
  setPositions(positions) {
    this.#setAttribute("position", positions, 3, this.gl.FLOAT);
  }

  /** @param {Uint32Array} colors Each row's red, green and blue, in its first three bytes. */
  setColors(colors) {
    this.#setAttribute("color", colors, 4, this.gl.UNSIGNED_BYTE);
  }

  /** @param {Uint32Array[]} layers */
  setLayers(layers) {
    layers.forEach((rows, layer) => {
      const sample = new Uint32Array(Math.min(rows.length, SAMPLE_POINTS));
      for (let at = 0; at < sample.length; at++)
        sample[at] = rows[Math.floor((at * rows.length) / sample.length)];
      for (const [name, list] of Object.entries({ [`all ${layer}`]: rows, [`sample ${layer}`]: sample })) {
        this.#upload(this.gl.ELEMENT_ARRAY_BUFFER, name, list);
        this.#counts[name] = list.length;
      }
    });
  }

  /** @param {number} kind @param {string} name @param {ArrayBufferView} values */
  #upload(kind, name, values) {
    this.gl.bindBuffer(kind, (this.#buffers[name] ??= this.gl.createBuffer()));
    this.gl.bufferData(kind, values, this.gl.STATIC_DRAW);
  }

  /** @param {string} name @param {ArrayBufferView} values @param {number} width @param {number} type */
  #setAttribute(name, values, width, type) {
    const { gl } = this;
    const attribute = gl.getAttribLocation(this.program, name);
    this.#upload(gl.ARRAY_BUFFER, name, values);
    gl.enableVertexAttribArray(attribute);
    gl.vertexAttribPointer(attribute, width, type, type !== gl.FLOAT, 0, 0);
  }

  /**
   * @param {Camera} camera @param {Pass[]} passes
   * @param {number} ratio The canvas's pixels to one of the camera's.
   * @param {boolean} isSample
   */
  draw(camera, passes, ratio, isSample) {
    const { gl } = this;
    const uniform = (/** @type {string} */ name) => gl.getUniformLocation(this.program, name);
    const [width, height] = [camera.width, camera.height].map((side) => Math.round(side * ratio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("basis"), false, camera.basis.flat());
    gl.uniform3fv(uniform("target"), camera.target);
    gl.uniform2f(uniform("scale"), (2 * camera.scale) / camera.width, (2 * camera.scale) / camera.height);
    for (const { layer, radius, is3d, ...style } of passes) {
      const list = `${isSample ? "sample" : "all"} ${layer}`;
      if (!this.#counts[list]) continue;
      gl[is3d ? "enable" : "disable"](gl.DEPTH_TEST);
      // A faint rim must not hide what lies behind it.
      const numbers = { ...style, diameter: 2 * radius * ratio, leastCover: is3d ? 0.35 : 0 };
      for (const [name, value] of Object.entries(numbers)) gl.uniform1f(uniform(name), value);
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, this.#buffers[list]);
      gl.drawElements(gl.POINTS, this.#counts[list], gl.UNSIGNED_INT, 0);
    }
  }
}
