// The key of a scale: a histogram, a colour bar with its unit, and two handles that filter the rows.

import { countCodes, HIGHEST_STEP, MISSING_STEP } from "page/data/columns.js";
import { cssColor, element, svgElement } from "page/dom.js";
import { counted, ticks } from "page/format.js";
import { legendEntry } from "page/panel/legend-entry.js";

/** @import { ScaleColumn } from "page/data/columns.js" */
/** @import { Legend } from "page/panel/legend.js" */
/** @import { State } from "page/state.js" */

const STEPS_IN_A_BIN = 5;
const BINS = (HIGHEST_STEP + 1) / STEPS_IN_A_BIN;

/** About how many characters of ticks fit along the bar. */
const TICK_ROOM = 30;

/** @param {string} className @param {string} style @param {(Node | string)[]} children */
const part = (className, style, ...children) => element("div", { className, style }, ...children);

/**
 * A histogram's outline, as high as its fullest bin. The first bin is cut off, since zeros would dwarf the others.
 * @param {Uint32Array} counts
 */
function outline(counts) {
  const bins = Array.from({ length: BINS }, (_, bin) =>
    counts.subarray(bin * STEPS_IN_A_BIN, (bin + 1) * STEPS_IN_A_BIN).reduce((sum, count) => sum + count),
  );
  const most = Math.max(...bins.slice(1), bins[0] / 8, 1);
  return `M0 1${bins.map((count, bin) => `V${1 - Math.min(count / most, 1)}H${bin + 1}`).join("")}V1`;
}

/** @param {State} state @param {ScaleColumn} column @returns {Legend} */
export function colorBar(state, column) {
  const { colors, isCut } = column;
  const veils = [part("veil", "left: 0"), part("veil", "right: 0")];
  const values = [0, 1].map(() => element("output", { className: "handle" }));
  const sliders = ["Lowest value shown", "Highest value shown"].map((title) => {
    const slider = element("input", { type: "range", max: `${HIGHEST_STEP}`, title });
    slider.oninput = () => {
      column.range = sliders.map(({ valueAsNumber }) => valueAsNumber).sort((a, b) => a - b);
      state.refilter();
    };
    return slider;
  });
  const [all, selected] = ["all", "selected"].map((name) => svgElement("path", { class: name }));
  const viewBox = `0 0 ${BINS} 1`;
  const longest = Math.max(...ticks(column).map(({ text }) => text.length), 1);
  const bar = part(
    "bar",
    "",
    svgElement("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" }, all, selected),
    part("ramp", `background: linear-gradient(to right, ${colors.slice(0, MISSING_STEP).map(cssColor)})`),
    isCut[0] ? part("cut low", `background: ${cssColor(colors[0])}`) : "",
    column.zero ? part("cut low zero", `background: ${cssColor(column.zero)}`) : "",
    isCut[1] ? part("cut high", `background: ${cssColor(colors[HIGHEST_STEP])}`) : "",
    ...ticks(column, Math.min(Math.ceil(TICK_ROOM / (longest + 2)), 6)).map(({ text, at }) =>
      part("tick", `left: ${100 * at}%`, text),
    ),
    ...veils,
    ...sliders,
    part("handles", "", ...values),
  );
  const missing = legendEntry(column.blank, colors[MISSING_STEP]);
  missing.box.onchange = () => {
    column.showsMissing = missing.box.checked;
    state.refilter();
  };
  const key = element("span", { className: "key" }, "selection");

  const update = () => {
    // The handles may have crossed, and the one that is held must stay where it is.
    const steps = sliders.map(({ valueAsNumber }) => valueAsNumber);
    const isSet = `${[...steps].sort((a, b) => a - b)}` === `${column.range}`;
    column.range.forEach((step, end) => {
      if (!isSet) sliders[end].valueAsNumber = step;
      const beyond = step === end * HIGHEST_STEP && isCut[end] ? "≤≥"[end] : "";
      values[end].textContent = `${beyond}${column.textAt(step)}`;
      const inset = Math.abs(step / HIGHEST_STEP - end);
      veils[end].style.width = `${100 * inset}%`;
      values[end].style[end ? "marginRight" : "marginLeft"] = `calc(${100 * inset}% - ${inset} * 6em)`;
      sliders[end].ariaValueText = column.textAt(sliders[end].valueAsNumber);
    });
    const counts = countCodes(column, state.isShown);
    const chosen = new Uint32Array(counts.length);
    for (let at = 0; at < state.selected.length; at++) chosen[column.codes[state.selected[at]]]++;
    all.setAttribute("d", outline(counts));
    selected.setAttribute("d", state.selected.length ? outline(chosen) : "");
    key.hidden = !state.selected.length;
    missing.box.checked = column.showsMissing;
    missing.count.textContent = counted(counts[MISSING_STEP]);
  };
  const unit = element("p", { className: "spread small" }, element("span", { id: "unit" }, column.unit), key);
  const parts = Number.isNaN(column.low) ? [] : [unit, bar];
  return { parts: column.codes.includes(MISSING_STEP) ? [...parts, missing.entry] : parts, update };
}
