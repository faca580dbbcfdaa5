//! Keeps users' text from becoming markup.

use crate::palette::Color;

/// Text for an XML or HTML element. XML cannot hold control characters, U+FFFE or U+FFFF.
pub(crate) fn escaped(text: &str) -> String {
    (crate::font::one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

pub(crate) fn hex([red, green, blue]: Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
