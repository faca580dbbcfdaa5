//! The data that stages hand each other, and that callers give and get.

mod device_matrix;
mod graph;
mod input;
mod matrix;
mod neighbors;
mod origin;
pub mod pages;
mod sparse_matrix;

pub use device_matrix::{DeviceBuffer, DeviceMatrix, DeviceView, needs_cuda, needs_host};
pub use graph::Graph;
pub use input::{Input, Rows, RowsView};
pub use matrix::{Mapping, Matrix, MatrixView};
pub use neighbors::Neighbors;
pub use origin::choose_origin;
pub use sparse_matrix::{SparseMatrix, SparseView};
