// Names the filters that are on, since the legend shows only the colour column's.

const MOST_NAMED_CLASSES = 3;

function classFilter({ classes, isClassShown }, data) {
  const named = (isShown) =>
    classes.names
      .filter((_, code) => isClassShown[code] === isShown)
      .map((name) => cut(name || data.missing.class, 40));
  const [shown, hidden] = [named(true), named(false)];
  if (!shown.length) return "none";
  const [word, names] = shown.length < hidden.length ? ["only", shown] : ["without", hidden];
  const more = names.length - MOST_NAMED_CLASSES;
  const first = `${word} ${names.slice(0, MOST_NAMED_CLASSES).join(", ")}`;
  return more > 0 ? `${first} and ${counted(more)} more` : first;
}

function valueFilter(column, data) {
  let [least, most] = [Infinity, -Infinity];
  column.scale.values.forEach((value, row) => {
    if (!Number.isFinite(value) || !column.shows(row)) return;
    if (value < least) least = value;
    if (value > most) most = value;
  });
  const range = least <= most ? `${rounded(least)} to ${rounded(most)}` : "none";
  return column.showsMissing ? range : `${range}, without ${data.missing.value}`;
}

/** `changed` is called when a filter has been removed. */
function drawFilters(data, changed) {
  const item = (column) => {
    const rule = (column.classes ? classFilter : valueFilter)(column, data);
    const remove = link("Remove", () => {
      column.showAll();
      changed();
    });
    return element("li", {}, element("span", {}, `${cut(column.title, 40)}: ${rule}`), remove);
  };
  const filtered = data.columns.filter((column) => column.isFiltered);
  byId("filters").replaceChildren(...filtered.map(item));
  byId("filtering").hidden = byId("show-all").hidden = !filtered.length;
}
