// The search box: it selects the rows that match, says where they did, and offers the features of that name.

import { setBusy } from "page/busy.js";
import { ClassColumn } from "page/data/columns.js";
import { findByName, FIT, search } from "page/data/search.js";
import { byId, element, inputById, link } from "page/dom.js";
import { counted, cut, listed } from "page/format.js";

/** @import { Feature } from "page/data/features.js" */
/** @import { Match } from "page/data/search.js" */
/** @import { PointMap } from "page/map/point-map.js" */
/** @import { Selection, State } from "page/state.js" */

const TYPING_PAUSE = 150;
const MOST_OFFERS = 4;
const MOST_COLUMNS = 4;
const MOST_CLASSES = 3;

/** @param {State} state @param {string} query @returns {Selection} */
export function searched({ columns, data }, query) {
  const { marks, matches, isLimited } = search(columns, data.rows, query);
  const { column, codes } = matches[0] ?? {};
  const isClass =
    isLimited &&
    matches.length === 1 &&
    column instanceof ClassColumn &&
    codes.length === 1 &&
    column.labels[codes[0]];
  return { marks, matches, query, of: isClass ? { column, code: codes[0] } : undefined };
}

/** @param {Match} match */
function describe({ column, count, codes }) {
  const classes =
    column instanceof ClassColumn
      ? `: ${listed(
          codes.map((code) => column.nameOf(code)),
          MOST_CLASSES,
        )}`
      : "";
  return `${counted(count)} in ${cut(column.title, 40)}${classes}`;
}

/** @param {PointMap} map */
export function connectSearch(map) {
  const [input, { state }] = [inputById("search"), map];
  /** @type {Feature[]} */
  let offers = [];
  let typing = 0;

  const stopWaiting = () => {
    clearTimeout(typing);
    setBusy(input, false);
  };
  const find = () => {
    const query = input.value.trim();
    if (query !== (state.selection?.query ?? "")) state.select(query ? searched(state, query) : null, true);
    stopWaiting();
  };
  const accept = (/** @type {Feature} */ feature) => {
    state.cancelSearch();
    state.colorBy(feature);
  };
  input.oninput = () => {
    clearTimeout(typing);
    setBusy(input, true);
    typing = setTimeout(find, TYPING_PAUSE);
  };
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") input.value = "";
    if (event.key !== "Enter") return;
    find();
    const isFeature = findByName(offers, input.value.trim(), FIT.whole).length > 0;
    if (offers.length && (isFeature || !state.selected.length)) accept(offers[0]);
    else if (state.selected.length) map.centreOn(state.selected[0]);
  });

  const example = state.classColumns.find(({ name }) => name === "cluster");
  if (example)
    input.placeholder = `Search, or try cluster: ${example.labels[Math.min(3, example.labels.length - 1)]}`;
  state.watch(["selection"], () => {
    const query = state.selection?.query ?? "";
    stopWaiting();
    if (input.value.trim() !== query) input.value = query;
  });
  state.watch(["selection", "names"], () => {
    const { query, matches = [], marks } = state.selection ?? {};
    offers = query ? findByName(state.data.features.all, query, FIT.wordStart).slice(0, MOST_OFFERS) : [];
    const lines = matches.slice(0, MOST_COLUMNS).map(describe);
    if (matches.length > MOST_COLUMNS) lines.push(`and in ${counted(matches.length - MOST_COLUMNS)} more`);
    if (query && !offers.length && !marks?.includes(1)) lines.push("Nothing matches.");
    byId("matches").replaceChildren(...lines.map((line) => element("li", {}, line)));
    const buttons = offers.map((feature) => link(cut(feature.name, 40), () => accept(feature)));
    byId("offers").replaceChildren(...(buttons.length ? ["Colour by", ...buttons] : []));
  });
}
