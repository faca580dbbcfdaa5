// Makes elements. Users' text only ever becomes text nodes and properties, never markup.

/** @import { Color } from "page/description.js" */

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page lacks its part "${id}". The file may have been cut short.`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & { style?: string }} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS(byId("marks").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} title What it does, if its text does not say.
 */
export const link = (text, onclick, title = "") =>
  element("button", { className: "link", onclick, title }, text);

/** @param {Color} color */
export const cssColor = (color) => `rgb(${color.join(" ")})`;

/** @param {Color} color */
export const swatch = (color) =>
  element("i", { className: "swatch", style: `background: ${cssColor(color)}` });

/** @param {string} message */
export function say(message) {
  byId("message").textContent = message;
  byId("message").hidden = !message;
}

/**
 * Scrolls only the `list`. `scrollIntoView` would also scroll a notebook around the page.
 * @param {Element} list
 * @param {Element} item
 */
export function reveal(list, item) {
  const [outer, inner] = [list.getBoundingClientRect(), item.getBoundingClientRect()];
  list.scrollTop += Math.min(inner.top - outer.top, Math.max(inner.bottom - outer.bottom, 0));
}

/**
 * Whether a key went to a control that has its own use for letters and arrows.
 * @param {KeyboardEvent} event
 */
export const isTyping = ({ target }) =>
  target instanceof Element && target.matches("select, input:not([type=checkbox])");
