//! The page's modules, from `page/`. An import map holds each as a `data:` URL, so one file needs no bundler.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

/// Each module's text, by the name that the others import it under. A `data:` URL cannot have relative imports.
macro_rules! modules {
    ($($path:literal),* $(,)?) => {
        &[$((concat!("page/", $path), include_str!(concat!("../../page/", $path)))),*]
    };
}

const MODULES: &[(&str, &str)] = modules![
    "busy.js",
    "data/blocks.js",
    "data/columns.js",
    "data/features.js",
    "data/load.js",
    "data/names.js",
    "data/rows.js",
    "data/search.js",
    "dom.js",
    "explain/ranks.js",
    "explain/tokens.js",
    "explain/words.js",
    "export/csv.js",
    "export/download.js",
    "export/figure-legend.js",
    "export/figure.js",
    "export/numbers.js",
    "export/tables.js",
    "export/workbook.js",
    "export/zip.js",
    "format.js",
    "main.js",
    "map/anchors.js",
    "map/camera.js",
    "map/gestures.js",
    "map/grid.js",
    "map/islands.js",
    "map/keys.js",
    "map/labels.js",
    "map/layers.js",
    "map/overlay.js",
    "map/picking.js",
    "map/point-map.js",
    "map/renderer.js",
    "map/sites.js",
    "map/tooltip.js",
    "panel/color-bar.js",
    "panel/color-menu.js",
    "panel/comparison.js",
    "panel/explanation.js",
    "panel/filters.js",
    "panel/legend-entry.js",
    "panel/legend.js",
    "panel/make-up.js",
    "panel/naming.js",
    "panel/search-box.js",
    "panel/selection.js",
    "panel/settings.js",
    "state.js",
    "storage/names.js",
    "storage/view.js",
    "widget.js",
];

/// The end of the page's markup, with the import map in its place.
pub(super) fn insert(tail: &str) -> String {
    let import = |&(name, text): &(&str, &str)| {
        // The comment names the module in a browser's errors.
        let code = BASE64_STANDARD.encode(format!("{text}//# sourceURL={name}"));
        (name.to_owned(), Value::from(format!("data:text/javascript;base64,{code}")))
    };
    tail.replace(
        "/* scripts */",
        &json!({ "imports": Map::from_iter(MODULES.iter().map(import)) }).to_string(),
    )
}
