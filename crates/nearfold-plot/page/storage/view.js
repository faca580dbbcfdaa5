// Keeps the view across a reload, in the tab's own storage.

import { ClassColumn } from "page/data/columns.js";
import { isColoring } from "page/data/load.js";
import { decodeRows, encodeRows, markedRows, marksOf } from "page/data/rows.js";
import { wordColumnOf } from "page/explain/words.js";
import { searched } from "page/panel/search-box.js";

/** @import { PointMap } from "page/map/point-map.js" */
/** @import { State } from "page/state.js" */

/** @param {PointMap} map */
function viewOf({ state, camera, axes, pointSize, showsNames }) {
  const { selection } = state;
  return {
    axes,
    pointSize,
    showsNames,
    camera: { yaw: camera.yaw, pitch: camera.pitch, zoom: camera.zoom, target: camera.target },
    colorings: [state.labelled?.key, state.coloring?.key],
    filters: state.filters.map((column) =>
      column instanceof ClassColumn
        ? { key: column.key, hidden: [...column.hidden] }
        : { key: column.key, range: column.range, showsMissing: column.showsMissing },
    ),
    selection: selection && {
      query: selection.query,
      of: selection.of && { key: selection.of.column.key, code: selection.of.code },
      rows: encodeRows(markedRows(selection.marks)),
    },
  };
}

/** @param {State} state @param {string | undefined} key */
async function coloringOf({ columns, data }, key) {
  const feature = data.features.all.find((other) => other.key === key);
  if (feature) return data.features.column(feature);
  return (
    columns.filter(isColoring).find((column) => column.key === key) ?? (key ? wordColumnOf(data, key) : null)
  );
}

/** @param {PointMap} map @param {ReturnType<typeof viewOf>} view */
async function restore(map, { axes, pointSize, showsNames, camera, colorings, filters, selection }) {
  const { state } = map;
  map.showAxes(axes);
  Object.assign(map, { pointSize, showsNames });
  Object.assign(map.camera, camera);
  for (const key of colorings) await state.colorBy(await coloringOf(state, key));
  for (const { key, hidden, ...scale } of filters) {
    const column = await coloringOf(state, key);
    if (column) state.colorings.add(Object.assign(column, hidden ? { hidden: new Set(hidden) } : scale));
  }
  state.refilter();
  if (!selection) return;
  const column = state.classColumns.find(({ key }) => key === selection.of?.key);
  if (selection.query) state.select(searched(state, selection.query));
  else if (column && selection.of && selection.of.code < column.labels.length)
    state.selectClass(column, selection.of.code);
  else state.select({ marks: marksOf(decodeRows(selection.rows), state.data.rows) });
}

/**
 * A page that is opened anew starts with the view that its author chose.
 * @param {PointMap} map
 */
export async function keepView(map) {
  const key = `nearfold view ${map.state.data.key}`;
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  try {
    const text = navigation.type !== "navigate" && sessionStorage.getItem(key);
    if (text) await restore(map, JSON.parse(text));
  } catch {
    // Without storage, or with a view that it cannot read, the page works all the same.
  }
  const save = () => {
    try {
      sessionStorage.removeItem(key);
      sessionStorage.setItem(key, JSON.stringify(viewOf(map)));
    } catch {
      // Likewise.
    }
  };
  addEventListener("pagehide", save);
  // A phone may discard a hidden tab without another word.
  document.addEventListener("visibilitychange", save);
}
