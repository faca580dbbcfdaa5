// What is known about each row: text, classes, or values on a scale. The last two colour and filter the map through
// each row's code, which is its class or its step.

import { rounded, toPower } from "page/format.js";

/** @import { Color, DescribedScale, Description } from "page/description.js" */

export const HIGHEST_STEP = 254;
export const MISSING_STEP = 255;

/**
 * @typedef {ClassColumn | ScaleColumn} Coloring
 *
 * @typedef {object} Heading
 * @property {string} key Finds the column again after a reload.
 * @property {string} name
 * @property {string} [title] If the name will not do.
 * @property {string} [note]
 * @property {string} [unit]
 * @property {boolean} [isId]
 * @property {boolean} [isProse]
 * @property {string[]} [cells] Each row's text.
 */

export class Column {
  /** @param {Heading} heading */
  constructor({ key, name, title = name, note = "", unit = "", isId = false, isProse = false, cells }) {
    this.key = key;
    this.name = name;
    this.title = title;
    this.note = note;
    this.unit = unit;
    this.isId = isId;
    this.isProse = isProse;
    this.text = cells;
  }

  /**
   * As the data has it.
   * @param {number} row @returns {string | number}
   */
  cell(row) {
    return this.text?.[row] ?? "";
  }

  /**
   * As the page shows it.
   * @param {number} row
   */
  display(row) {
    const cell = this.cell(row);
    return typeof cell === "string" ? cell : rounded(cell);
  }
}

export class ClassColumn extends Column {
  /** @type {Map<number, string>} The user's names for its classes. */
  renames = new Map();
  /** @type {Set<number>} */
  hidden = new Set();
  /** Whether it only tells which rows have a word. */
  isWord = false;

  /**
   * @param {Heading} heading
   * @param {{ names: string[], colors: Color[], captions?: string[] }} classes
   * @param {Uint32Array} codes
   * @param {string} blank What to call the class without a label.
   */
  constructor(heading, { names, colors, captions = [] }, codes, blank) {
    super(heading);
    this.labels = names;
    this.colors = colors;
    this.captions = captions;
    this.codes = codes;
    this.blank = blank;
  }

  /** @param {number} row */
  cell(row) {
    return this.text?.[row] ?? this.labels[this.codes[row]];
  }

  /** @param {number} row */
  display(row) {
    const [code, label] = [this.codes[row], this.cell(row)];
    if (!this.renames.has(code)) return label && this.nameOf(code);
    return label ? `${this.nameOf(code)} (${label})` : this.nameOf(code);
  }

  /** @param {number} code */
  nameOf(code) {
    const [label, caption] = [this.labels[code] || this.blank, this.captions[code]];
    return this.renames.get(code) ?? (caption ? `${label} · ${caption}` : label);
  }

  /**
   * Rows without a label lie behind the others, and so does noise.
   * @param {number} code
   */
  isBehind(code) {
    return this.labels[code] === "" || (this.labels[code] === "-1" && new Set(this.colors[code]).size === 1);
  }

  /** @param {number} code */
  shows(code) {
    return !this.hidden.has(code);
  }

  get isFiltered() {
    return this.hidden.size > 0;
  }

  showAll() {
    this.hidden = new Set();
  }
}

export class ScaleColumn extends Column {
  /** The lowest and the highest step that are shown. */
  range = [0, HIGHEST_STEP];
  showsMissing = true;

  /**
   * @param {Heading} heading
   * @param {DescribedScale} scale
   * @param {Uint8Array} steps
   * @param {Float64Array | null} values A feature has none: its steps give them only roughly.
   * @param {Pick<Description, "scale" | "missing">} palette
   */
  constructor(heading, { low, high, isCut, zero, raisesHigh = true }, steps, values, palette) {
    super(heading);
    this.low = low ?? NaN;
    this.high = high ?? NaN;
    this.isCut = isCut;
    this.codes = steps;
    this.values = values;
    this.zero = zero;
    this.raisesHigh = raisesHigh;
    this.colors = [zero ?? palette.scale[0], ...palette.scale.slice(1), palette.missing.color];
    this.blank = palette.missing.value;
  }

  /** @param {number} row */
  cell(row) {
    if (this.text) return this.text[row];
    return this.values && Number.isFinite(this.values[row]) ? this.values[row] : "";
  }

  /** @param {number} row */
  display(row) {
    const step = this.codes[row];
    if (this.values || step === MISSING_STEP) return super.display(row);
    const isBeyond = [step === 0 && this.isCut[0], step === HIGHEST_STEP && this.isCut[1]];
    return `${isBeyond[0] ? "≤" : isBeyond[1] ? "≥" : "≈"} ${this.textAt(step)}`;
  }

  /**
   * A step's value, with only the digits that a step can tell.
   * @param {number} step
   */
  textAt(step) {
    return roughly(valueAt(this, step), this);
  }

  /**
   * The cells that lack a gene must not hide those that have it, from any side.
   * @param {number} step
   */
  isBehind(step) {
    return step === MISSING_STEP || (step === 0 && (!this.values || this.zero !== null));
  }

  /** @param {number} step */
  shows(step) {
    return step === MISSING_STEP ? this.showsMissing : step >= this.range[0] && step <= this.range[1];
  }

  get isFiltered() {
    return this.range[0] > 0 || this.range[1] < HIGHEST_STEP || !this.showsMissing;
  }

  showAll() {
    this.range = [0, HIGHEST_STEP];
    this.showsMissing = true;
  }
}

/** @param {DescribedScale} scale @param {number} step */
export const valueAt = ({ low, high }, step) =>
  (low ?? NaN) * (1 - step / HIGHEST_STEP) + (high ?? NaN) * (step / HIGHEST_STEP);

/** @param {number} value @param {DescribedScale} scale */
export const roughly = (value, { low, high }) =>
  toPower(value, Math.ceil(Math.log10((high ?? NaN) / HIGHEST_STEP - (low ?? NaN) / HIGHEST_STEP)));

/**
 * For each code, how many of the marked rows have it.
 * @param {Coloring} column @param {Uint8Array} marks
 */
export function countCodes({ codes, colors }, marks) {
  const counts = new Uint32Array(colors.length);
  for (let row = 0; row < codes.length; row++) counts[codes[row]] += marks[row];
  return counts;
}
