// The controls of the view: the axes, the size of the points, and whether names are on the map.

import { byId, element, inputById } from "page/dom.js";
import { setTool } from "page/map/gestures.js";

/** @import { PointMap } from "page/map/point-map.js" */

/** @param {PointMap} map */
function connectAxes(map) {
  const { axes } = map.state.data;
  const menus = ["Across", "Up", "Depth"].map((title, place) => {
    const options = axes.map(
      ({ name }, axis) => new Option(name, `${axis}`, false, axis === map.axes[place]),
    );
    return element("select", { title }, place === 2 ? new Option("flat", "-1") : "", ...options);
  });
  const chooseTool = () => {
    byId("rotate").hidden = !map.is3d;
    setTool(map.is3d ? "rotate" : "pan");
  };
  byId("axes").append(...menus);
  byId("axes").hidden = axes.length < 3;
  byId("axes").onchange = () => {
    map.showAxes(menus.map(({ value }) => Number(value)).filter((axis) => axis >= 0));
    chooseTool();
  };
  chooseTool();
}

/** @param {PointMap} map */
export function connectSettings(map) {
  const [size, names] = [inputById("size"), inputById("show-names")];
  connectAxes(map);
  byId("reset").onclick = () => map.resetView();
  size.valueAsNumber = Math.log2(map.pointSize);
  size.oninput = () => {
    map.pointSize = 2 ** size.valueAsNumber;
    map.moved();
  };
  names.checked = map.showsNames;
  names.onchange = () => {
    map.showsNames = names.checked;
    map.redraw();
  };
}
