// Shows the page in a frame of its own, and passes its selection to and from the notebook as one bit for each row.

/**
 * @typedef {object} Model What anywidget gives.
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(event: string, listener: () => void) => void} on
 */

/** @param {Uint32Array} rows @param {number} length */
function toBits(rows, length) {
  const bytes = new Uint8Array(length);
  for (const row of rows) bytes[row >> 3] |= 1 << (row & 7);
  return new DataView(bytes.buffer);
}

/** @param {DataView} bits */
function toRows(bits) {
  const rows = [];
  for (let row = 0; row < 8 * bits.byteLength; row++) {
    if ((bits.getUint8(row >> 3) >> (row & 7)) & 1) rows.push(row);
  }
  return Uint32Array.from(rows);
}

/** @param {{ model: Model, el: HTMLElement }} view */
function render({ model, el }) {
  const frame = document.createElement("iframe");
  frame.title = "Map";
  // The page can reach neither the notebook nor its server.
  frame.setAttribute("sandbox", "allow-scripts allow-downloads allow-modals");
  frame.style.cssText = "width: 100%; box-sizing: border-box; border: 1px solid #d6d9de";
  frame.srcdoc = new TextDecoder().decode(model.get("_page"));

  /** What the page has selected, which need not be sent back to it. @type {DataView | null} */
  let known = null;
  const resize = () => (frame.style.height = `${model.get("height")}px`);
  const select = () => {
    if (model.get("selection") === known) return;
    frame.contentWindow?.postMessage({ nearfold: "select", rows: toRows(model.get("selection")) }, "*");
  };
  /** @param {MessageEvent} message */
  const receive = ({ source, data }) => {
    if (source !== frame.contentWindow) return;
    if (data.nearfold === "ready") {
      known = null;
      select();
    } else if (data.nearfold === "selection") {
      known = toBits(data.rows, model.get("selection").byteLength);
      model.set("selection", known);
      model.save_changes();
    }
  };
  addEventListener("message", receive);
  model.on("change:selection", select);
  model.on("change:height", resize);
  resize();
  el.append(frame);
  return () => removeEventListener("message", receive);
}

export default { render };
