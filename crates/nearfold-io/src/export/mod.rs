//! What is written: matrices with their rows' text, and copies of the input with a layout added.

mod dataset;
mod layout;
mod matrix;
mod parquet;

pub use dataset::write_dataset;
pub use layout::LayoutFile;
pub use matrix::{MatrixFormat, MatrixWriter, NamedMatrix, Numbers};
