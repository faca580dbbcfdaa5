// Unpacks the blocks that `src/page.rs` writes.

async function unpack(id) {
  const text = atob(byId(id).textContent);
  byId(id).remove();
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

const unpackJson = async (id) => JSON.parse(new TextDecoder().decode(await unpack(id)));
const unpackArray = async (Kind, id) => new Kind(await unpack(id));

/** A column has `text`, `classes` or a `scale`. Numbers that came as text have both `text` and a `scale`. */
class Column {
  static async load(described, at) {
    const column = Object.assign(new Column(), described, { title: described.name || `column ${at + 1}` });
    const { text, classes, scale } = column;
    if (text) column.text = await unpackJson(text);
    if (classes) classes.codes = await unpackArray(Uint32Array, classes.codes);
    if (scale) {
      scale.values = await unpackArray(Float64Array, scale.values);
      scale.steps = await unpackArray(Uint8Array, scale.steps);
    }
    column.showAll();
    return column;
  }

  /** Resets what the legend filters: classes, steps of the scale, and rows without a value. */
  showAll() {
    this.isClassShown = this.classes?.names.map(() => true);
    this.range = [0, 255];
    this.showsMissing = true;
  }

  get isFiltered() {
    return (
      this.isClassShown?.includes(false) || this.range[0] > 0 || this.range[1] < 255 || !this.showsMissing
    );
  }

  shows(row) {
    if (this.classes) return this.isClassShown[this.classes.codes[row]];
    if (!Number.isFinite(this.scale.values[row])) return this.showsMissing;
    return this.scale.steps[row] >= this.range[0] && this.scale.steps[row] <= this.range[1];
  }

  /** Text, or a number in a column of values. */
  cell(row) {
    if (this.text) return this.text[row];
    if (this.classes) return this.classes.names[this.classes.codes[row]];
    return Number.isFinite(this.scale.values[row]) ? this.scale.values[row] : "";
  }
}

async function loadData() {
  const data = await unpackJson("description");
  data.columns = await Promise.all(data.columns.map(Column.load));
  for (const axis of data.axes) axis.values = await unpackArray(Float32Array, axis.values);
  data.band &&= await unpackArray(Float32Array, data.band);
  data.id = data.columns.find((column) => column.isId);
  data.nameOf = (row) => data.id?.cell(row) || `row ${row}`;
  return data;
}

/** Three coordinates a row, centred, and scaled alike so that the longest side is 1. */
function normalized(axes, rows) {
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
