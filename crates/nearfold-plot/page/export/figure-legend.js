// The legend of a saved picture: its classes in columns, or a colour bar.

import { ClassColumn, countCodes, HIGHEST_STEP, MISSING_STEP } from "page/data/columns.js";
import { cssColor } from "page/dom.js";
import { counted, cut, ticks } from "page/format.js";

/** @import { Coloring, ScaleColumn } from "page/data/columns.js" */
/** @import { Color } from "page/description.js" */

/**
 * It draws itself from the origin.
 * @typedef {{ width: number, height: number, draw: () => void }} Part
 */

export const FONT = "13px system-ui, sans-serif";
export const INK = "#262626";
export const FAINT = "#5f646b";
export const LINE = 19;

/** As in the command's own pictures. Beyond this, the largest classes are listed. */
const MOST_ENTRIES = 60;
const LONGEST_NAME = 40;
const SWATCH = 17;
const COLUMN_GAP = 16;
const [BAR_WIDTH, BAR_HEIGHT, BAR_TIP] = [16, 180, 10];

/** @param {CanvasRenderingContext2D} pen @param {string[]} texts @param {string} font */
export function widest(pen, texts, font = FONT) {
  pen.font = font;
  return Math.max(0, ...texts.map((text) => pen.measureText(text).width));
}

/**
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y
 * @param {{ font?: string, fillStyle?: string, textAlign?: CanvasTextAlign }} style
 */
export function write(pen, text, x, y, style = {}) {
  Object.assign(pen, { font: FONT, fillStyle: INK, textAlign: "start", textBaseline: "middle" }, style);
  pen.fillText(text, x, y);
}

/** @param {CanvasRenderingContext2D} pen @param {{ name: string, color?: Color }} entry @param {number} x @param {number} y */
function drawEntry(pen, { name, color }, x, y) {
  write(pen, name, x + SWATCH, y, color ? {} : { fillStyle: FAINT });
  if (!color) return;
  pen.fillStyle = cssColor(color);
  pen.beginPath();
  pen.arc(x + 5, y, 5, 0, 2 * Math.PI);
  pen.fill();
}

/** @param {CanvasRenderingContext2D} pen @param {ClassColumn} column @param {Uint32Array} counts @param {number} room @returns {Part} */
function classList(pen, column, counts, room) {
  const present = [...counts.keys()].filter((code) => counts[code]).sort((a, b) => counts[b] - counts[a]);
  const codes = present.slice(0, MOST_ENTRIES).sort((a, b) => a - b);
  /** @type {{ name: string, color?: Color }[]} */
  const entries = codes.map((code) => ({
    name: cut(column.nameOf(code), LONGEST_NAME),
    color: column.colors[code],
  }));
  if (present.length > codes.length)
    entries.push({ name: `and ${counted(present.length - codes.length)} smaller` });
  const columns = Math.ceil(entries.length / Math.max(Math.floor(room / LINE), MOST_ENTRIES / 3 + 1));
  const lines = Math.ceil(entries.length / columns) || 0;
  const width =
    SWATCH +
    widest(
      pen,
      entries.map(({ name }) => name),
    ) +
    COLUMN_GAP;
  const draw = () =>
    entries.forEach((entry, at) =>
      drawEntry(pen, entry, Math.floor(at / lines) * width, ((at % lines) + 0.5) * LINE),
    );
  return { width: columns * width - COLUMN_GAP, height: lines * LINE, draw };
}

/** @param {CanvasRenderingContext2D} pen @param {ScaleColumn} column @param {Uint32Array} counts @returns {Part} */
function colorBar(pen, column, counts) {
  const [marks, top, bottom] = [ticks(column), BAR_TIP + 4, BAR_TIP + 4 + BAR_HEIGHT];
  const missing = counts[MISSING_STEP] ? [{ name: column.blank, color: column.colors[MISSING_STEP] }] : [];
  const draw = () => {
    const ramp = pen.createLinearGradient(0, bottom, 0, top);
    for (let step = 0; step <= HIGHEST_STEP; step++)
      ramp.addColorStop(step / HIGHEST_STEP, cssColor(column.colors[step]));
    // An end is pointed if values lie beyond it.
    const [below, above] = column.isCut.map((isCut) => (isCut ? BAR_TIP : 0));
    const [middle, right] = [BAR_WIDTH / 2, BAR_WIDTH];
    pen.fillStyle = ramp;
    pen.fill(
      new Path2D(
        `M0 ${top}L${middle} ${top - above} ${right} ${top}V${bottom}L${middle} ${bottom + below} 0 ${bottom}Z`,
      ),
    );
    if (column.zero) pen.fillRect(0, bottom, BAR_WIDTH, BAR_TIP / 2);
    for (const { text, at } of marks) {
      write(pen, text, BAR_WIDTH + 8, bottom - at * BAR_HEIGHT);
      pen.fillRect(BAR_WIDTH, bottom - at * BAR_HEIGHT - 0.5, 4, 1);
    }
    for (const entry of missing) drawEntry(pen, entry, 0, bottom + BAR_TIP + LINE);
  };
  const texts = [...marks.map(({ text }) => text), ...missing.map(({ name }) => name)];
  return { width: BAR_WIDTH + 8 + widest(pen, texts), height: bottom + BAR_TIP + 2 * LINE, draw };
}

/**
 * @param {CanvasRenderingContext2D} pen @param {Coloring} column
 * @param {Uint8Array} isVisible The rows in the picture. @param {number} room Its height.
 * @returns {Part}
 */
export function figureLegend(pen, column, isVisible, room) {
  const [title, unit] = [column.title, column.unit].map((text) => cut(text, LONGEST_NAME));
  const [top, counts, font] = [(unit ? 2 : 1) * LINE + 2, countCodes(column, isVisible), `600 ${FONT}`];
  const body =
    column instanceof ClassColumn
      ? classList(pen, column, counts, room - top)
      : colorBar(pen, column, counts);
  const draw = () => {
    write(pen, title, 0, LINE / 2, { font });
    write(pen, unit, 0, 1.5 * LINE, { fillStyle: FAINT });
    pen.translate(0, top);
    body.draw();
  };
  return {
    width: Math.max(body.width, widest(pen, [title], font), widest(pen, [unit])),
    height: top + body.height,
    draw,
  };
}
