//! What sets each group of rows apart from the rest: its features, or the words of its texts.

mod features;
mod fold_change;
mod groups;
mod radix;
mod ranks;
mod slabs;
mod tokens;
mod words;

pub use features::{Marker, MarkerOptions, Markers, SLAB_ENTRIES};
pub use fold_change::Scale;
pub use groups::Groups;
pub use tokens::is_prose;
pub use words::{Word, marker_words};
