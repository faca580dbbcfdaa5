// The map's state (axes, colours, filters and selection), and when and how it is drawn.

/** If a whole frame takes longer than this, in milliseconds, a moving map shows only a sample. */
const SLOW_FRAME = 60;
const SAMPLE_POINTS = 100000;
const REST = 200;

/** How much of the background is mixed into the colour of points outside the selection. */
const FADE = 0.82;

/** How far the farthest points of a 3-D map fade into the background, unless lightness stands for a value. */
const HAZE = 0.45;

class PointMap {
  camera = new Camera();
  /** The column that colours the points, if any. */
  column;
  /** For each row, whether it was searched for or circled. Null without a selection. */
  marks = null;
  /** The marked rows that are shown. */
  selected = [];
  /** The rows that are shown for each entry of the legend: each class, or on a scale those without a value. */
  counts = [];
  pointSize = 1;
  /** The pointer's place, while it is over the map. */
  pointer = null;

  constructor(data) {
    const canvas = byId("points");
    Object.assign(this, {
      data,
      renderer: new Renderer(canvas, data.rows),
      column: data.columns[data.color],
    });
    this.isShown = new Uint8Array(data.rows);
    const resize = () => {
      Object.assign(this.camera, { width: canvas.clientWidth || 1, height: canvas.clientHeight || 1 });
      this.moved();
    };
    resize();
    new ResizeObserver(resize).observe(canvas);
    // A browser may take the GPU away, as when the machine sleeps.
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(canvas, data.rows);
      this.renderer.setPositions(this.positions);
      this.recolor();
    });
  }

  get is3d() {
    return this.axes.length === 3;
  }

  /** In pixels. Zooming spreads the points faster than it enlarges them. */
  radiusAmong(count) {
    const { width, height, zoom } = this.camera;
    const usual = (Math.min(width, height) / 20) * (count / zoom) ** -0.34;
    return Math.max(clamp(usual, 0.5, 5) * this.data.pointSize * this.pointSize, 0.5 / devicePixelRatio);
  }

  get radius() {
    return this.radiusAmong(this.data.rows);
  }

  showAxes(axes) {
    this.axes = axes;
    this.positions = normalized(
      [...axes.map(({ values }) => values), this.data.band].filter(Boolean),
      this.data.rows,
    );
    this.renderer.setPositions(this.positions);
    this.resetView();
  }

  resetView() {
    this.camera.fit(this.positions, ...(this.is3d ? [this.data.yaw, this.data.pitch] : [0, 0]));
    this.redraw();
  }

  centreOn(row) {
    const { camera } = this;
    camera.target = Array.from(this.positions.subarray(3 * row, 3 * row + 3));
    camera.zoom = Math.max(camera.zoom, Math.sqrt(this.data.rows) / 40);
    this.pinned = row;
    this.redraw();
  }

  /** Call after any change of the colour column, the filters or the marks. */
  recolor() {
    const { data, marks, isShown } = this;
    const { classes, scale } = this.column ?? {};
    const filters = data.columns.filter((column) => column.isFiltered);
    const colors = new Uint8Array(4 * data.rows);
    const counts = new Uint32Array(classes?.names.length ?? 1);
    Object.assign(this, { selected: [], counts, shown: 0, behind: 0, pinned: -1 });
    for (let row = 0; row < data.rows; row++) {
      isShown[row] = filters.every((column) => column.shows(row));
      if (!isShown[row]) continue;
      let color = classes ? classes.colors[classes.codes[row]] : data.plain;
      const isMissing = scale && !Number.isFinite(scale.values[row]);
      if (scale) color = isMissing ? data.missing.color : data.scale[scale.steps[row]];
      const isFaded = marks && !marks[row];
      const isBehind = marks ? isFaded : isMissing;
      for (let part = 0; part < 3; part++)
        colors[4 * row + part] = color[part] + (isFaded ? FADE * (255 - color[part]) : 0);
      colors[4 * row + 3] = isBehind ? BEHIND : IN_FRONT;
      this.shown++;
      if (classes) counts[classes.codes[row]]++;
      else if (isMissing) counts[0]++;
      if (isBehind) this.behind++;
      if (marks?.[row]) this.selected.push(row);
    }
    this.renderer.setColors(colors);
    this.redraw();
  }

  hover(pointer) {
    this.pointer = pointer;
    if (pointer) this.pinned = -1;
    this.schedule();
  }

  moved() {
    Object.assign(this, { isMoving: this.isSlow, pointer: null, pinned: -1 });
    clearTimeout(this.restTimer);
    const rest = () => {
      this.isMoving = false;
      this.redraw();
    };
    if (this.isMoving) this.restTimer = setTimeout(rest, REST);
    this.redraw();
  }

  redraw() {
    this.isStale = true;
    document.body.setAttribute("aria-busy", true);
    this.schedule();
  }

  schedule() {
    this.frame ??= requestAnimationFrame((began) => {
      this.frame = null;
      if (this.isStale) this.draw(began);
      drawTooltip(this, this.pinned >= 0 || !this.pointer ? this.pinned : rowAt(this, this.pointer));
    });
  }

  /** Points that would overlap heavily are made faint, so that density shows. */
  pass(layer, count, radius) {
    const depth = (count * radius ** 2 * 12) / this.camera.scale ** 2;
    const is3d = this.is3d && layer === IN_FRONT;
    const haze = is3d && !this.column?.scale ? HAZE : 0;
    return { layer, radius, is3d, haze, opacity: is3d ? 1 : clamp(1.2 / depth, 0.12, 0.8) };
  }

  draw(began) {
    const { behind, shown, radius, isMoving, data } = this;
    const share = isMoving ? Math.min(SAMPLE_POINTS / data.rows, 1) : 1;
    // A few selected points are enlarged, or they would be lost among the rest.
    const front = this.pass(
      IN_FRONT,
      share * (shown - behind),
      this.radiusAmong(Math.min(4 * (shown - behind), data.rows)),
    );
    const passes = behind ? [this.pass(BEHIND, share * behind, radius), front] : [front];
    this.renderer.draw(this.camera, passes, Math.ceil(share * data.rows));
    drawNames(this);
    drawAxes(this);
    this.isStale = false;
    if (isMoving) return;
    // The browser holds back a later frame until the GPU has finished this one.
    const finished = (now) => {
      this.isSlow = data.rows > SAMPLE_POINTS && now - began > 2 * SLOW_FRAME;
      document.body.setAttribute("aria-busy", Boolean(this.isStale || this.isMoving));
    };
    requestAnimationFrame(() => requestAnimationFrame(finished));
  }
}
