// The key of the colour column, which also filters the rows. Each function is given what to call on a change.

/** A longer list would make the page crawl. Search still finds the other classes. */
const MOST_ENTRIES = 1000;

function drawLegend({ data, column }, changed) {
  byId("note").textContent = column?.note ?? "";
  const parts = !column ? [] : (column.classes ? classList : colorBar)(column, data, changed);
  byId("legend").replaceChildren(...parts);
}

/** Call after each change of what is shown. */
function drawCounts({ counts }) {
  byId("legend")
    .querySelectorAll(".count")
    .forEach((count, code) => (count.textContent = counted(counts[code])));
}

function entry(name, color, checkbox, ...extras) {
  Object.assign(checkbox, { type: "checkbox", style: `--swatch: ${cssColor(color)}` });
  const label = element("label", { title: name }, checkbox, element("span", { className: "name" }, name));
  return element("div", { className: "entry" }, label, ...extras, element("span", { className: "count" }));
}

function classList(column, data, changed) {
  const { names, colors } = column.classes;
  const boxes = column.isClassShown.slice(0, MOST_ENTRIES).map((checked) => element("input", { checked }));
  const show = (isShown) => {
    column.isClassShown = column.isClassShown.map(isShown);
    boxes.forEach((box, code) => (box.checked = column.isClassShown[code]));
    changed();
  };
  const entries = boxes.map((box, code) => {
    box.onchange = () => show((was, other) => (other === code ? box.checked : was));
    const only = link("only", () => show((_, other) => other === code));
    return entry(names[code] || data.missing.class, colors[code], box, only);
  });
  const unlisted = names.length - boxes.length;
  const shortcuts = [link("All", () => show(() => true)), link("None", () => show(() => false))];
  return [
    element("p", { className: "row" }, ...shortcuts),
    ...entries,
    unlisted ? `and ${counted(unlisted)} more` : "",
  ];
}

function colorBar(column, data, changed) {
  const { ticks, isCut, values } = column.scale;
  const part = (className, style, ...children) => element("div", { className, style }, ...children);
  const veils = [part("veil", "bottom: 0"), part("veil", "top: 0")];
  const cover = () =>
    veils.forEach((veil, end) => (veil.style.height = `${Math.abs(column.range[end] / 2.55 - 100 * end)}%`));
  const sliders = ["Lowest value shown", "Highest value shown"].map((title, end) => {
    const slider = element("input", { type: "range", max: 255, value: column.range[end], title });
    slider.oninput = () => {
      column.range = sliders.map(({ valueAsNumber }) => valueAsNumber).sort((a, b) => a - b);
      cover();
      changed();
    };
    return slider;
  });
  cover();
  const ends = [
    ["low", data.scale[0]],
    ["high", data.scale[255]],
  ].filter((_, end) => isCut[end]);
  const bar = part(
    "bar",
    "",
    part("ramp", `background: linear-gradient(to top, ${data.scale.map(cssColor)})`),
    ...ends.map(([end, color]) => part(`cut ${end}`, `background: ${cssColor(color)}`)),
    ...ticks.map(({ text, at }) => part("tick", `bottom: ${100 * at}%`, text)),
    ...veils,
    ...sliders,
  );
  const hasMissing = !values.every(Number.isFinite);
  const box = element("input", { checked: column.showsMissing });
  box.onchange = () => {
    column.showsMissing = box.checked;
    changed();
  };
  return hasMissing ? [bar, entry(data.missing.value, data.missing.color, box)] : [bar];
}
