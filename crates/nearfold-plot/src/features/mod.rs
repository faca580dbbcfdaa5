//! The genes, markers or other columns of the matrix that a map was made from.

mod choice;
mod matrix;

pub(crate) use choice::{choose, sparse_bytes};
pub(crate) use matrix::Entries;
pub use matrix::{Features, Transform};
