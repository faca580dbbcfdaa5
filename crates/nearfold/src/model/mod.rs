//! A fitted map with all that is needed to place new rows on it, and its file.

mod build;
mod file;
mod fitted;
mod map;
pub mod mapped;

pub use build::build;
pub use fitted::{FittedRows, Model};
pub use map::{Map, shrunk};
