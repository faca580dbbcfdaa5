//! What is written: matrices with their rows' text, and copies of the input with a layout added.

pub(crate) mod layout;
pub(crate) mod matrix;
pub(crate) mod named_matrix;
mod parquet;
#[cfg(unix)]
mod permissions;
pub(crate) mod staging;
mod temporary;
