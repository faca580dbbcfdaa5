//! The data behind a map that was not made from it in this run: its features, their scale, and each point's row.

mod flags;
mod read;
mod rows;
mod scale;

pub use flags::{DataFlags, can_be_read_twice};
pub use read::Data;
pub use rows::files;
pub use scale::transform;
