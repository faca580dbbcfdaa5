// The key of the colouring. For classes it is a list, which also filters and selects them.

import { ClassColumn, countCodes } from "page/data/columns.js";
import { byId, element, link, reveal } from "page/dom.js";
import { clamp, counted } from "page/format.js";
import { colorBar } from "page/panel/color-bar.js";
import { legendEntry } from "page/panel/legend-entry.js";

/** @import { State } from "page/state.js" */

/**
 * It is updated in place when the filters or the selection change, so that it keeps the focus.
 * @typedef {{ parts: (Node | string)[], update: () => void }} Legend
 */

/** A longer list would make the page crawl. Search still finds the other classes. */
const MOST_ENTRIES = 1000;

/**
 * Makes the entries one stop for Tab, and moves between them with the arrow keys.
 * @param {HTMLElement[]} entries
 */
function rove(entries) {
  const controlsOf = (/** @type {number} */ at) =>
    /** @type {HTMLElement[]} */ ([...entries[at].querySelectorAll("input, button")]);
  let current = 0;
  entries.forEach((entry, at) => {
    for (const control of controlsOf(at)) control.tabIndex = at ? -1 : 0;
    entry.addEventListener("focusin", () => {
      for (const control of controlsOf(current)) control.tabIndex = -1;
      for (const control of controlsOf((current = at))) control.tabIndex = 0;
    });
    entry.addEventListener("keydown", (event) => {
      const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: Infinity }[event.key];
      if (next === undefined) return;
      event.preventDefault();
      const place = controlsOf(at).findIndex((control) => control === event.target);
      controlsOf(clamp(next, 0, entries.length - 1))[place].focus();
    });
  });
}

/** @param {State} state @param {ClassColumn} column @returns {Legend} */
function classList(state, column) {
  const codes = [...column.labels.keys()];
  const hide = (/** @type {(code: number) => boolean} */ isHidden) => {
    column.hidden = new Set(codes.filter(isHidden));
    state.refilter();
  };
  const entries = codes.slice(0, MOST_ENTRIES).map((code) => {
    const name = column.nameOf(code);
    const only = link("only", () => hide((other) => other !== code), `Show only ${name}`);
    const select = link("select", () => state.selectClass(column, code), `Explain or rename ${name}`);
    const made = legendEntry(name, column.colors[code], only, select);
    if (column.renames.has(code)) made.box.parentElement?.append(element("small", {}, column.labels[code]));
    made.box.onchange = () => hide((other) => (other === code ? !made.box.checked : !column.shows(other)));
    return made;
  });
  rove(entries.map(({ entry }) => entry));
  const update = () => {
    const [counts, chosen] = [countCodes(column, state.isShown), state.selection?.of];

    entries.forEach(({ entry, box, count }, code) => {
      box.checked = column.shows(code);
      count.textContent = counted(counts[code]);
      const isChosen = chosen?.column === column && chosen.code === code;
      if (isChosen && !entry.classList.contains("chosen"))
        requestAnimationFrame(() => reveal(byId("legend"), entry));
      entry.classList.toggle("chosen", isChosen);
    });
  };
  const unlisted = codes.length - entries.length;
  const shortcuts = element(
    "p",
    { className: "row" },
    link("All", () => hide(() => false)),
    link("None", () => hide(() => true)),
  );
  const rest = unlisted ? `and ${counted(unlisted)} more, which search finds` : "";
  return { parts: [shortcuts, ...entries.map(({ entry }) => entry), rest], update };
}

/** @param {State} state */
export function connectLegend(state) {
  /** @type {Legend | null} */
  let legend;
  byId("legend").style.setProperty("--count", `${counted(state.data.rows).length - 1}ch`);
  // A laptop can have both a mouse and a touch screen.
  addEventListener("pointerup", ({ pointerType }) =>
    document.body.classList.toggle("touched", pointerType === "touch"),
  );
  state.watch(["coloring", "names"], () => {
    const column = state.coloring;
    legend = column && (column instanceof ClassColumn ? classList(state, column) : colorBar(state, column));
    byId("note").textContent = column?.note ?? "";
    byId("legend").replaceChildren(...(legend?.parts ?? []));
  });
  state.watch(["coloring"], () => (byId("legend").scrollTop = 0));
  state.watch(["coloring", "names", "filters", "selection"], () => legend?.update());
}
