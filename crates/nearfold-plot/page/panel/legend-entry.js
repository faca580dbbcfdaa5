// A line of the legend: a swatch that shows or hides its rows, their name, and their number.

import { cssColor, element } from "page/dom.js";

/** @import { Color } from "page/description.js" */

/** @param {string} name @param {Color} color @param {HTMLElement[]} actions */
export function legendEntry(name, color, ...actions) {
  const box = element("input", { type: "checkbox", style: `--swatch: ${cssColor(color)}` });
  const label = element("label", { title: name }, box, element("span", { className: "name" }, name));
  const count = element("span", { className: "count" });
  const entry = element(
    "div",
    { className: "entry" },
    label,
    element("span", { className: "actions" }, ...actions),
    count,
  );
  return { entry, box, count };
}
