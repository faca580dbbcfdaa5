// Says what sets the selection apart from the other shown rows: its features, words and columns of numbers.

import { pause, whileBusy } from "page/busy.js";
import { HIGHEST_STEP, roughly, ScaleColumn } from "page/data/columns.js";
import { byId, element, link } from "page/dom.js";
import { rankColumns, rankFeatures, sidesOf } from "page/explain/ranks.js";
import { rankWords, wordColumnOf, wordKey } from "page/explain/words.js";
import { percent } from "page/format.js";
import { comparison } from "page/panel/comparison.js";

/** @import { Column } from "page/data/columns.js" */
/** @import { Contrast, Sides } from "page/explain/ranks.js" */
/** @import { State } from "page/state.js" */

/** How many lines each table has at first. */
const [HIGHER, LOWER, WORDS, COLUMNS] = [8, 4, 10, 4];

const AUC = [
  "AUC",
  "The chance that a selected row is higher than another: 1 is always, 0.5 is no different, 0 is never",
];

/** @param {string} what */
const sideHeadings = (what) => [
  ["here", `${what}, in the selection`],
  ["rest", `${what}, in the other shown rows`],
];

/** @param {Contrast} contrast */
const meanBars = ({ steps }) => steps.map((step) => step / HIGHEST_STEP);

/** @param {State} state @param {string} name @param {string} key @param {() => void} color */
function colorButton(state, name, key, color) {
  const button = link(name, color, `Colour by ${name}`);
  button.dataset.key = key;
  button.ariaCurrent = `${state.coloring?.key === key}`;
  return button;
}

/** @param {State} state @param {Sides} sides @param {AbortSignal} signal */
async function featureTables(state, sides, signal) {
  const { features, noun } = state.data;
  const ranked = await rankFeatures(features, sides, signal);
  // Where genes were centred, no value means that a cell lacks one.
  const hasShares = features.noun === "gene" && features.all.every(({ low }) => (low ?? 0) >= 0);
  const headings = [
    ...sideHeadings(hasShares ? `The share of ${noun}s that have the gene` : "The mean, roughly"),
    AUC,
  ];
  /** @param {(typeof ranked)[number]} found */
  const lineOf = (found) => {
    const { feature, means, auc } = found;
    const shares = feature.low ? [1, 1] : found.shares;
    return {
      head: [colorButton(state, feature.name, feature.key, () => state.colorBy(feature))],
      bars: hasShares ? shares : meanBars(found),
      note: `The mean is about ${roughly(means[0], feature)} here, and ${roughly(means[1], feature)} in the rest`,
      cells: [
        ...(hasShares ? shares.map(percent) : means.map((mean) => `≈${roughly(mean, feature)}`)),
        auc.toFixed(2),
      ],
    };
  };
  const [higher, lower] = [
    ranked.filter(({ auc }) => auc > 0.5),
    ranked.filter(({ auc }) => auc < 0.5).reverse(),
  ];
  return [
    higher.length ? comparison("higher", `Higher ${features.noun}s`, headings, higher, HIGHER, lineOf) : "",
    lower.length ? comparison("lower", `Lower ${features.noun}s`, headings, lower, LOWER, lineOf) : "",
  ];
}

/** @param {State} state @param {Column} column @param {Sides} sides */
async function wordTable(state, column, sides) {
  const ranked = await rankWords(column, sides);
  if (!ranked.length) return "";
  const headings = sideHeadings("The share of rows that have the word");
  return comparison(
    `words-${state.data.columns.indexOf(column)}`,
    `Words of ${column.title}`,
    headings,
    ranked,
    WORDS,
    ({ word, shares }) => {
      const key = wordKey(column, word);
      const color = async () => state.colorBy(await wordColumnOf(state.data, key));
      return { head: [colorButton(state, word, key, color)], bars: shares, cells: shares.map(percent) };
    },
  );
}

/** @param {State} state @param {Sides} sides */
function columnTable(state, sides) {
  const { columns, id } = state.data;
  const ranked = rankColumns(
    columns.filter((column) => column instanceof ScaleColumn).filter((column) => column !== id),
    sides,
  );
  if (!ranked.length) return "";
  return comparison("numbers", "Columns", [...sideHeadings("The mean"), AUC], ranked, COLUMNS, (found) => {
    const { column, means, auc } = found;
    return {
      head: [colorButton(state, column.title, column.key, () => state.colorBy(column))],
      bars: meanBars(found),
      cells: [...means.map((mean) => roughly(mean, column)), auc.toFixed(2)],
    };
  });
}

/** @param {State} state @param {AbortSignal} signal */
async function explain(state, signal) {
  await pause();
  if (signal.aborted) return [];
  const sides = sidesOf(state);
  const tables = await featureTables(state, sides, signal);
  for (const column of state.data.columns) {
    if (column.isProse && !signal.aborted) tables.push(await wordTable(state, column, sides));
  }
  return signal.aborted ? [] : [...tables, columnTable(state, sides)].filter(Boolean);
}

/** @param {State} state */
export function connectExplanation(state) {
  const pane = byId("explanation");
  let running = new AbortController();
  const redo = async () => {
    running.abort();
    const { signal } = (running = new AbortController());
    const { selected, shown, data } = state;
    const isAll = selected.length === shown && shown > 0;
    const note = `Every shown ${data.noun} is selected, so there are none to compare with.`;
    // The last tables stay, greyed, so that the pane does not jump.
    pane.inert = true;
    const parts = isAll
      ? [element("p", { className: "small" }, note)]
      : selected.length
        ? await explain(state, signal)
        : [];
    if (signal.aborted) return;
    pane.inert = false;
    pane.replaceChildren(...parts);
  };
  state.watch(["selection", "filters"], () => whileBusy(redo()));
  state.watch(["coloring"], () => {
    for (const button of pane.querySelectorAll("button"))
      button.ariaCurrent = `${button.dataset.key === (state.coloring?.key ?? "")}`;
  });
}
