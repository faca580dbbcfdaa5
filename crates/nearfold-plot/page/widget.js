// Shares the selection with the document that has the page in a frame, such as a notebook.
//
// The page posts `{ nearfold: "ready" }` once, and `{ nearfold: "selection", rows }` whenever the selected rows change.
// It takes `{ nearfold: "select", rows }`, which it does not echo. Rows count from 0.

import { marksOf } from "page/data/rows.js";

/** @import { State } from "page/state.js" */

/** @param {State} state */
export function connectWidget(state) {
  let [shared, isReceiving] = [state.selected, false];
  state.watch(["selection", "filters"], () => {
    const rows = state.selected;
    const isSame = rows.length === shared.length && rows.every((row, at) => row === shared[at]);
    shared = rows;
    if (!isSame && !isReceiving) parent.postMessage({ nearfold: "selection", rows }, "*");
  });
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.nearfold !== "select" || typeof data.rows !== "object") return;
    isReceiving = true;
    state.select(data.rows?.length ? { marks: marksOf(data.rows, state.data.rows) } : null);
    isReceiving = false;
  });
  parent.postMessage({ nearfold: "ready" }, "*");
}
