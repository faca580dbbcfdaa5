// Names the selection or renames its class, lists the user's names, and exports them.

import { hasNames } from "page/data/names.js";
import { byId, element, inputById, link, swatch } from "page/dom.js";
import { csv } from "page/export/csv.js";
import { download } from "page/export/download.js";
import { namesTable } from "page/export/tables.js";
import { countOf, cut } from "page/format.js";

/** @import { ClassColumn } from "page/data/columns.js" */
/** @import { State } from "page/state.js" */
/** @import { NameStore } from "page/storage/names.js" */

/** @param {State} state */
function presentName({ selection, named }) {
  const { column, code = 0 } = selection?.of ?? {};
  return (column === named ? named.labels[code] : column?.renames.get(code)) ?? "";
}

/** @param {State} state @param {ClassColumn} column @param {number} code @param {string} what */
function listItem(state, column, code, what) {
  const name = column.nameOf(code);
  return element(
    "li",
    {},
    swatch(column.colors[code]),
    link(name, () => state.selectClass(column, code), `Select ${name}`),
    element("small", {}, what),
    link("Remove", () => state.rename(column, code, ""), `Remove the name ${name}`),
  );
}

/** @param {State} state @param {NameStore} store */
function drawList(state, store) {
  const { names, named, data } = state;
  const selections = names.selections.map(({ rows }, code) =>
    listItem(state, named, code, countOf(rows.length, data.noun)),
  );
  const classes = [...names.classes].flatMap(([column, renames]) =>
    [...renames.keys()].map((code) =>
      listItem(state, column, code, cut(`${column.title} ${column.labels[code]}`, 24)),
    ),
  );
  byId("name-list").replaceChildren(...selections, ...classes);
  byId("your-names").hidden = byId("export-names").hidden = !hasNames(names);
  byId("color-names").hidden = !selections.length;
  byId("storage").textContent = store.isStored
    ? "Only this browser keeps them. Export them to share them, or to use them with --metadata."
    : "They will be lost when this page closes, unless you export them.";
}

/** @param {State} state @param {NameStore} store */
export function connectNaming(state, store) {
  const [input, button] = [inputById("name"), byId("apply-name")];
  const apply = () => {
    const name = input.value.trim();
    const unnames = !state.selection?.of && state.selected.some((row) => state.named.cell(row));
    if (name === presentName(state) && !unnames) return input.focus();
    state.nameSelection(name);
    // Outside the box, Ctrl+Z undoes the name and not the typing.
    button.focus();
  };
  button.onclick = apply;
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") return apply();
    input.value = presentName(state);
    button.focus();
  });
  byId("color-names").onclick = () => state.colorBy(state.named);
  byId("export-names").onclick = () =>
    download("names.csv", () => {
      store.exported = state.names;
      return csv(namesTable(state));
    });

  state.watch(["selection", "names"], () => {
    const isClass = Boolean(state.selection?.of);
    input.value = presentName(state);
    input.placeholder = isClass ? "A new name" : "Name this selection";
    button.textContent = isClass ? "Rename" : "Name";
  });
  state.watch(["selection", "filters"], () => (byId("naming").hidden = !state.selected.length));
  state.watch(["names"], () => drawList(state, store));
}
