// What lies over the points: class names, the axes, and the tooltip.

const ARROW_LENGTH = 40;
const LONGEST_CELL = 400;
const TOOLTIP_GAP = 14;

function drawNames({ camera, positions, isShown, column }) {
  const named = (column?.classes?.named ?? []).filter(({ row }) => isShown[row]);
  const spans = named.map(({ text, row, shift }) => {
    const [x, y] = camera.place(positions, row);
    return element("span", { style: `left: ${x}px; top: calc(${y}px + ${1.3 * shift}em)` }, text);
  });
  byId("names").replaceChildren(...spans);
  const kept = [];
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  for (const [span, box] of spans.map((span) => [span, span.getBoundingClientRect()])) {
    span.hidden = kept.some((other) => overlap(box, other));
    if (!span.hidden) kept.push(box);
  }
}

function drawAxes({ camera, axes, is3d }) {
  const [right, up] = camera.basis;
  const inset = is3d ? 90 : 24;
  const [x1, y1] = [inset + (is3d ? 0 : 6), camera.height - inset + (is3d ? 20 : 0)];
  const parts = axes.flatMap(({ name }, axis) => {
    const along = (length) => [x1 + length * right[axis], y1 - length * up[axis]];
    const [[x2, y2], [x, y]] = [along(ARROW_LENGTH), along(ARROW_LENGTH + 9)];
    const anchor = Math.abs(right[axis]) < 0.3 ? "middle" : right[axis] > 0 ? "start" : "end";
    return [
      svgElement("line", { x1, y1, x2, y2 }),
      svgElement("text", { x, y, "text-anchor": anchor }, name),
    ];
  });
  byId("arrows").replaceChildren(...parts);
}

/** Rings a row and lists its cells, or with -1 takes both away. */
function drawTooltip({ camera, positions, radius, data }, row) {
  const tooltip = byId("tooltip");
  tooltip.hidden = row < 0;
  byId("ring").setAttribute("r", row < 0 ? 0 : radius + 3);
  if (row < 0) return;
  const [x, y] = camera.place(positions, row);
  byId("ring").setAttribute("transform", `translate(${x} ${y})`);
  const shown = (cell) => (typeof cell === "string" ? cut(cell, LONGEST_CELL) : rounded(cell));
  const lines = data.columns
    .filter((column) => column !== data.id)
    .flatMap((column) => [
      element("dfn", {}, cut(column.title, 24)),
      element("span", {}, shown(column.cell(row))),
    ]);
  tooltip.replaceChildren(element("strong", {}, shown(data.nameOf(row))), ...lines);
  const beside = (at, size, room) =>
    `${Math.max(at + TOOLTIP_GAP + size > room ? at - TOOLTIP_GAP - size : at + TOOLTIP_GAP, 0)}px`;
  tooltip.style.left = beside(x, tooltip.offsetWidth, camera.width);
  tooltip.style.top = beside(y, tooltip.offsetHeight, camera.height);
}
