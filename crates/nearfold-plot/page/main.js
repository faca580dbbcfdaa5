// Connects the panel and the toolbar to the map.

const MOST_RESULTS = 100;
const TYPING_PAUSE = 150;

function update(map) {
  map.recolor();
  const { data, shown, selected, marks } = map;
  const total = `${counted(data.rows)} ${data.rows === 1 ? "point" : "points"}`;
  byId("shown").textContent = shown < data.rows ? `${counted(shown)} of ${total}` : total;
  drawCounts(map);
  drawFilters(data, () => refresh(map));
  byId("selection").hidden = !marks;
  const hidden = (marks?.reduce((count, mark) => count + mark, 0) ?? 0) - selected.length;
  const rest = hidden ? `, ${counted(hidden)} hidden` : "";
  byId("selected").textContent = `${counted(selected.length)} selected${rest}`;
  byId("exports").hidden = !selected.length;
  const result = (row) =>
    element(
      "li",
      {},
      link(cut(data.nameOf(row), LONGEST_CELL), () => map.centreOn(row)),
    );
  const more = selected.length - MOST_RESULTS;
  const last = more > 0 ? [element("li", { className: "count" }, `and ${counted(more)} more`)] : [];
  byId("results").replaceChildren(...selected.slice(0, MOST_RESULTS).map(result), ...last);
}

function refresh(map) {
  drawLegend(map, () => update(map));
  update(map);
}

function connectColors(map) {
  const { columns } = map.data;
  const option = (column, at) => new Option(cut(column.title, 60), at, false, column === map.column);
  const offered = columns.flatMap((column, at) =>
    column.classes || column.scale ? [option(column, at)] : [],
  );
  byId("color").replaceChildren(new Option("None", -1), ...offered);
  byId("color").onchange = () => {
    map.column = columns[byId("color").value];
    refresh(map);
  };
  byId("show-all").onclick = () => {
    columns.forEach((column) => column.showAll());
    refresh(map);
  };
  refresh(map);
}

function connectAxes(map) {
  const { axes, shown } = map.data;
  const menus = ["Across", "Up", "Depth"].map((title, place) => {
    const options = axes.map(({ name }, axis) => new Option(name, axis, false, axis === shown[place]));
    return element("select", { title }, ...(place === 2 ? [new Option("flat", -1)] : []), ...options);
  });
  const show = (chosen) => {
    map.showAxes(chosen.map((axis) => axes[axis]).filter(Boolean));
    byId("rotate").hidden = !map.is3d;
    setTool(map.is3d ? "rotate" : "pan");
  };
  byId("axes").append(...menus);
  byId("axes").hidden = axes.length < 3;
  byId("axes").onchange = () => show(menus.map(({ value }) => value));
  show(shown);
}

function connectSelection(map) {
  let typing;
  const mark = (marks) => {
    clearTimeout(typing);
    map.marks = marks;
    byId("results").scrollTop = 0;
    update(map);
  };
  const select = (marks) => {
    byId("search").value = "";
    mark(marks);
  };
  const find = () => {
    const query = byId("search").value.trim();
    mark(query ? search(map.data, query) : null);
  };
  byId("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(find, TYPING_PAUSE);
  };
  byId("search").onkeydown = (event) => {
    if (event.key !== "Enter") return;
    find();
    if (map.selected.length) map.centreOn(map.selected[0]);
  };
  byId("clear").onclick = () => select(null);
  // An `onkeydown` that returns false would cancel the key.
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") select(null);
  });
  byId("export-csv").onclick = () => save("selection.csv", csv, map);
  byId("export-xlsx").onclick = () => save("selection.xlsx", workbook, map);
  listenToPointers(map, select);
}

try {
  const map = new PointMap(await loadData());
  byId("title").textContent = map.data.title;
  connectAxes(map);
  connectColors(map);
  connectSelection(map);
  listenToKeys(map);
  for (const button of byId("tools").children) button.onclick = () => setTool(button.id);
  byId("reset").onclick = () => map.resetView();
  byId("size").oninput = () => {
    map.pointSize = 2 ** byId("size").valueAsNumber;
    map.moved();
  };
  say("");
} catch (error) {
  say(`This browser cannot show the map: ${error.message}`);
  document.body.setAttribute("aria-busy", false);
  throw error;
}
