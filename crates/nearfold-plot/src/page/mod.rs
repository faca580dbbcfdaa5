//! Writes the interactive page: its markup, style and scripts from `page/`, and the data.
//!
//! The description of the data is a packed block too, so the title is the only user's text that the HTML parser ever
//! sees. `page/description.js` has its type.

mod blocks;
mod columns;
mod features;
mod scripts;
mod steps;
mod write;

pub use features::USUAL_FEATURE_BYTES;
pub(crate) use write::write;
