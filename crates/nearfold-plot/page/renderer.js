// Draws the points with WebGL 1. They are uploaded in a shuffled order, so that no class lies on top of the
// others, and so that any first part of them is a fair sample.

/** A point's layer, which travels in its colour's fourth byte. With 0 it is hidden. */
const BEHIND = 1;
const IN_FRONT = 2;

const VERTEX_SHADER = `
  attribute vec3 position;
  attribute vec4 color;
  uniform mat3 basis;
  uniform vec3 target;
  uniform vec2 scale;
  uniform float diameter, layer, haze;
  varying vec3 tint;
  varying float reach;
  void main() {
    vec2 place = ((position - target) * basis).xy * scale;
    float nearness = (position * basis).z;
    bool isDrawn = abs(color.a * 255.0 - layer) < 0.5;
    gl_Position = isDrawn ? vec4(place, -nearness, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
    gl_PointSize = diameter + 1.0;
    reach = (diameter + 1.0) / 2.0;
    tint = mix(color.rgb, vec3(1.0), haze * clamp(0.35 - nearness, 0.0, 1.0));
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

function shuffled(count) {
  const order = new Uint32Array(count);
  let state = 1;
  for (let at = 0; at < count; at++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    const other = Math.floor((state / 2 ** 32) * (at + 1));
    order[at] = order[other];
    order[other] = at;
  }
  return order;
}

class Renderer {
  constructor(canvas, rows) {
    const gl = canvas.getContext("webgl", { alpha: false, antialias: false });
    if (!gl) throw new Error("WebGL is turned off or missing.");
    const program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(1, 1, 1, 1);
    Object.assign(this, { gl, program, order: shuffled(rows), buffers: {} });
  }

  setPositions(positions) {
    this.upload("position", positions, 3, this.gl.FLOAT);
  }

  /** Red, green, blue and the layer of each row. */
  setColors(colors) {
    this.upload("color", colors, 4, this.gl.UNSIGNED_BYTE);
  }

  upload(name, values, width, type) {
    const { gl, order } = this;
    const mixed = new values.constructor(values.length);
    for (let at = 0; at < order.length; at++) {
      for (let part = 0; part < width; part++) mixed[width * at + part] = values[width * order[at] + part];
    }
    const attribute = gl.getAttribLocation(this.program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, (this.buffers[name] ??= gl.createBuffer()));
    gl.bufferData(gl.ARRAY_BUFFER, mixed, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(attribute);
    gl.vertexAttribPointer(attribute, width, type, type !== gl.FLOAT, 0, 0);
  }

  /** Draws at most `most` points of each of `passes`: `{ layer, radius, opacity, is3d, haze }`. */
  draw(camera, passes, most) {
    const { gl } = this;
    const uniform = (name) => gl.getUniformLocation(this.program, name);
    const [width, height] = [camera.width, camera.height].map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniform("basis"), false, camera.basis.flat());
    gl.uniform3fv(uniform("target"), camera.target);
    gl.uniform2f(uniform("scale"), (2 * camera.scale) / camera.width, (2 * camera.scale) / camera.height);
    for (const { layer, radius, opacity, is3d, haze } of passes) {
      gl[is3d ? "enable" : "disable"](gl.DEPTH_TEST);
      const numbers = {
        layer,
        opacity,
        diameter: 2 * radius * devicePixelRatio,
        haze,
        // A faint rim must not hide what lies behind it.
        leastCover: is3d ? 0.35 : 0,
      };
      for (const [name, value] of Object.entries(numbers)) gl.uniform1f(uniform(name), value);
      gl.drawArrays(gl.POINTS, 0, Math.min(most, this.order.length));
    }
  }
}
