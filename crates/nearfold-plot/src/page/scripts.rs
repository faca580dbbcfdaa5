//! The page's scripts, from `page/`.

/// Joined into one module, in this order.
const SCRIPTS: [&str; 15] = [
    include_str!("../../page/dom.js"),
    include_str!("../../page/data.js"),
    include_str!("../../page/camera.js"),
    include_str!("../../page/renderer.js"),
    include_str!("../../page/picking.js"),
    include_str!("../../page/overlay.js"),
    include_str!("../../page/gestures.js"),
    include_str!("../../page/legend.js"),
    include_str!("../../page/filters.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/numbers.js"),
    include_str!("../../page/zip.js"),
    include_str!("../../page/export.js"),
    include_str!("../../page/map.js"),
    include_str!("../../page/main.js"),
];

/// The end of the page's markup, with the scripts in their place.
pub(super) fn insert(tail: &str) -> String {
    tail.replace("/* scripts */", &SCRIPTS.join("\n"))
}
