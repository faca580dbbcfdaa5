// Opens the page: loads the data, restores what the browser has kept, and connects each part to the state.

import { whileBusy } from "page/busy.js";
import { loadData } from "page/data/load.js";
import { byId, say } from "page/dom.js";
import { connectFigure } from "page/export/figure.js";
import { listenToPointers } from "page/map/gestures.js";
import { listenToKeys } from "page/map/keys.js";
import { PointMap } from "page/map/point-map.js";
import { connectColorMenu } from "page/panel/color-menu.js";
import { connectExplanation } from "page/panel/explanation.js";
import { connectFilters } from "page/panel/filters.js";
import { connectLegend } from "page/panel/legend.js";
import { connectMakeUp } from "page/panel/make-up.js";
import { connectNaming } from "page/panel/naming.js";
import { connectSearch } from "page/panel/search-box.js";
import { connectSelection } from "page/panel/selection.js";
import { connectSettings } from "page/panel/settings.js";
import { State } from "page/state.js";
import { NameStore } from "page/storage/names.js";
import { keepView } from "page/storage/view.js";
import { connectWidget } from "page/widget.js";

async function open() {
  const data = await loadData();
  document.title = byId("title").textContent = data.title;
  const state = new State(data);
  await state.colorBy(data.asked[0] ?? state.labelled);
  const store = new NameStore(state);
  const map = new PointMap(state);
  // A widget's selection belongs to the document around it.
  if (!data.isWidget) await keepView(map);
  state.past = [];

  connectSettings(map);
  connectColorMenu(state);
  connectLegend(state);
  connectFilters(state);
  connectSearch(map);
  connectNaming(state, store);
  connectMakeUp(state);
  connectSelection(map);
  connectExplanation(state);
  connectFigure(map);
  listenToPointers(map);
  listenToKeys(map);
  if (data.isWidget) connectWidget(state);
  say("");
  // After the first drawing, so that the first explanation need not wait for it.
  requestAnimationFrame(() => data.features.unpackAll());
}

try {
  await whileBusy(open());
} catch (error) {
  say(`This browser cannot show the map: ${error instanceof Error ? error.message : error}`);
  throw error;
}
