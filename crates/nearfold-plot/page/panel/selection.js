// The pane of the selection: its size, its rows, its exports, and the ways to clear it and to undo.

import { byId, element, inputById, isTyping, link, swatch } from "page/dom.js";
import { csv } from "page/export/csv.js";
import { download } from "page/export/download.js";
import { selectionTable } from "page/export/tables.js";
import { workbook } from "page/export/workbook.js";
import { counted, cut } from "page/format.js";
import { cellLines, columnsOf } from "page/map/tooltip.js";

/** @import { PointMap } from "page/map/point-map.js" */
/** @import { State } from "page/state.js" */

const MOST_RESULTS = 100;
const LONGEST_CELL = 5000;

/** So few rows are listed above their explanation, as a search's are. */
const FEW_ROWS = 5;

/** @param {PointMap} map */
function drawRows(map) {
  const { state } = map;
  const { data, selected, selection } = state;
  // Without an id, a row's text says more than its number.
  const prose = data.id ? undefined : data.columns.find(({ isProse }) => isProse);
  const items = Array.from(selected.subarray(0, MOST_RESULTS), (row) =>
    element(
      "li",
      {},
      link(cut(prose?.display(row) || data.nameOf(row), 400), () => map.centreOn(row)),
    ),
  );
  const more = selected.length - MOST_RESULTS;
  if (more > 0) items.push(element("li", { className: "count" }, `and ${counted(more)} more`));
  byId("results").replaceChildren(...items);
  byId("record").replaceChildren(
    ...(selected.length === 1 ? cellLines(columnsOf(state, selected[0]), selected[0], LONGEST_CELL) : []),
  );
  const isFirst = selected.length <= FEW_ROWS || (selection?.query && !selection.of);
  if (isFirst) byId("explanation").before(byId("rows"));
  else byId("make-up").after(byId("rows"));
}

/** @param {State} state */
function drawHeading({ selection, selected, shown, data }) {
  const marked =
    shown < data.rows && selection
      ? selection.marks.reduce((count, mark) => count + mark, 0)
      : selected.length;
  const hidden = marked > selected.length ? `, ${counted(marked - selected.length)} hidden` : "";
  byId("selected").textContent = `${counted(selected.length)} selected${hidden}`;
  byId("selected").title = hidden && "Hidden by the filters";
  const { column, code = 0 } = selection?.of ?? {};
  byId("subject").replaceChildren(
    ...(column ? [swatch(column.colors[code]), `${column.title}: ${column.nameOf(code)}`] : []),
  );
  byId("selection").hidden = !selection;
  byId("export-csv").hidden = byId("export-xlsx").hidden = !selected.length;
  document.body.classList.toggle("has-selection", Boolean(selection));
}

/** @param {State} state */
function connectUndo(state) {
  byId("undo").onclick = () => state.undo();
  byId("redo").onclick = () => state.redo();
  state.watch(["selection", "names"], () => {
    // A disabled button would drop the keyboard's focus.
    byId("undo").ariaDisabled = `${!state.past.length}`;
    byId("redo").ariaDisabled = `${!state.future.length}`;
  });
  // An `onkeydown` that returns false would cancel the key.
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing) return;
    if (event.key === "Escape") return state.select(null);
    const [key, isInText] = [
      event.key.toLowerCase(),
      isTyping(event) && !document.activeElement?.matches("select, [type=range]"),
    ];
    if (
      isInText ||
      event.altKey ||
      !(event.ctrlKey || event.metaKey) ||
      !(key === "z" || (key === "y" && event.ctrlKey))
    )
      return;
    event.preventDefault();
    if (key === "y" || event.shiftKey) state.redo();
    else state.undo();
  });
}

/** @param {PointMap} map */
export function connectSelection(map) {
  const { state } = map;
  byId("clear").onclick = () => state.select(null);
  byId("export-csv").onclick = () => download("selection.csv", () => csv(selectionTable(state)));
  byId("export-xlsx").onclick = () => download("selection.xlsx", () => workbook(selectionTable(state)));
  state.watch(["selection", "filters", "names"], () => {
    drawHeading(state);
    drawRows(map);
  });
  state.watch(["selection"], () => {
    byId("results").scrollTop = byId("pane").scrollTop = 0;
    // On a narrow screen all is one column, and the selection is far down it.
    const isSearching = document.activeElement === inputById("search");
    const [panel, details] = [byId("panel"), byId("details")];
    if (state.selection && !isSearching && panel.scrollHeight > panel.clientHeight) {
      panel.scrollTop += details.getBoundingClientRect().top - panel.getBoundingClientRect().top;
    }
  });
  connectUndo(state);
}
