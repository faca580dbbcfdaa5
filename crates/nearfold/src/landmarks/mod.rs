//! Fits a subset of the rows, the landmarks, and places the others on its map.

mod fit;
mod select;

pub use fit::fit_all;
pub use select::{Selection, select};
