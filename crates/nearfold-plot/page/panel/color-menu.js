// The box that chooses the colouring. It lists the columns, and finds genes or markers as the user types.

import { ClassColumn } from "page/data/columns.js";
import { isColoring } from "page/data/load.js";
import { findByName } from "page/data/search.js";
import { byId, element, inputById, reveal } from "page/dom.js";
import { clamp, counted, countOf } from "page/format.js";

/** @import { Coloring } from "page/data/columns.js" */
/** @import { Feature, Features } from "page/data/features.js" */
/** @import { State } from "page/state.js" */
/** @typedef {Coloring | Feature | typeof NONE} Choice */

const NONE = { key: "", name: "None" };

/** Beside all columns. Typing finds the others. */
const MOST_FEATURES = 100;
const TALLEST_LIST = 360;

/** @param {Choice} choice */
const titleOf = (choice) => ("title" in choice ? choice.title : choice.name);

/** @param {Choice} choice @param {Features} features */
function kindOf(choice, { noun }) {
  if ("group" in choice) return choice.alias && choice.alias !== choice.name ? choice.alias : noun;
  if (choice instanceof ClassColumn)
    return `${counted(choice.labels.length)} ${choice.labels.length === 1 ? "class" : "classes"}`;
  return choice === NONE ? "" : "numbers";
}

/** @param {Features} features @param {number} unlisted @param {boolean} isEmpty */
function footnote({ all, total, noun }, unlisted, isEmpty) {
  const notes = isEmpty ? ["Nothing has this name."] : [];
  if (unlisted) notes.push(`Type to find ${countOf(unlisted, `more ${noun}`)}.`);
  if (all.length < total) {
    notes.push(
      `This page holds ${counted(all.length)} of the ${countOf(total, noun)}. For another, make it again with that one in --color.`,
    );
  }
  return notes.join(" ");
}

/** @param {HTMLElement} popup @param {HTMLElement} input */
function placeBeside(popup, input) {
  const { left, width, top, bottom } = (input.parentElement ?? input).getBoundingClientRect();
  const [above, below] = [top - 8, innerHeight - bottom - 8];
  const side =
    below >= Math.min(above, TALLEST_LIST) ? `top: ${bottom + 2}px` : `bottom: ${innerHeight - top + 2}px`;
  popup.style.cssText = `left: ${left}px; width: ${width}px; ${side}; max-height: ${Math.min(Math.max(above, below), TALLEST_LIST)}px`;
}

/** @param {State} state */
export function connectColorMenu(state) {
  const [input, popup, list] = [inputById("color"), byId("color-popup"), byId("color-options")];
  const { features, asked } = state.data;
  /** @type {Choice[]} */
  let choices = [];
  let active = 0;

  const close = () => {
    popup.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
    input.value = titleOf(state.coloring ?? NONE);
    if (document.activeElement === input) input.select();
  };
  const activate = (/** @type {number} */ at) => {
    active = clamp(at, 0, choices.length - 1);
    [...list.children].forEach((option, place) => (option.ariaSelected = `${place === active}`));
    if (!choices.length) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", list.children[active].id);
    reveal(list, list.children[active]);
  };
  const choose = (/** @type {Choice} */ choice) => {
    close();
    state.colorBy("group" in choice || isColoring(choice) ? choice : null);
  };
  const open = (/** @type {string} */ query) => {
    const first = asked.filter((choice) => "group" in choice);
    /** @type {Choice[]} */
    const all = [...new Set([...first, NONE, ...state.columns.filter(isColoring), ...features.all])];
    const found = query ? findByName(all, query) : all;
    let listed = -first.length;
    choices = found.filter((choice) => !("group" in choice) || listed++ < MOST_FEATURES);
    const options = choices.map((choice, at) =>
      element(
        "li",
        { id: `color-option-${at}`, role: "option", onclick: () => choose(choice) },
        element("span", { className: "name" }, titleOf(choice)),
        element("small", {}, kindOf(choice, features)),
      ),
    );
    list.replaceChildren(...options);
    byId("color-footnote").textContent = footnote(features, found.length - choices.length, !found.length);
    popup.hidden = false;
    input.ariaExpanded = "true";
    placeBeside(popup, input);
    activate(query ? 0 : choices.findIndex(({ key }) => key === (state.coloring ?? NONE).key));
  };

  input.placeholder = features.all.length ? `Find a ${features.noun} or column` : "Find a column";
  input.oninput = () => open(input.value.trim());
  input.onfocus = () => input.select();
  input.onblur = close;
  input.onclick = () => {
    if (!popup.hidden) return;
    input.value = "";
    open("");
  };
  // The box keeps the focus while an option is clicked.
  popup.onmousedown = (event) => event.preventDefault();
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
    if (event.isComposing || !(step || (!popup.hidden && ["Enter", "Escape"].includes(event.key)))) return;
    event.preventDefault();
    if (popup.hidden) open("");
    else if (step) activate(active + step);
    else if (event.key === "Escape") close();
    else if (choices.length) choose(choices[active]);
  });
  addEventListener("resize", () => popup.hidden || placeBeside(popup, input));
  state.watch(["coloring"], () => popup.hidden && close());
}
