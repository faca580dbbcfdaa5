// Makes elements. Users' text only ever becomes text nodes and properties, never markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS(byId("marks").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const cssColor = (color) => `rgb(${color.join(" ")})`;
const counted = (count) => count.toLocaleString("en");
const rounded = (value) => `${Math.abs(value) < 1e6 ? Number(value.toPrecision(6)) : Math.round(value)}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

function say(message) {
  byId("message").textContent = message;
  byId("message").hidden = !message;
}
