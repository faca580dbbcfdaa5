//! Internal to nearfold: types, options, algorithms and the back-end traits.
//!
//! Everything that is a decision lives here, once. A back end supplies the kernels named in [`backend`].

pub mod backend;
mod choice;
mod context;
pub mod device_matrix;
mod error;
mod graph;
pub mod index;
pub mod init;
mod input;
mod linalg;
mod matrix;
pub mod memory;
pub mod method;
mod metric;
mod neighbors;
pub mod options;
mod origin;
mod progress;
pub mod random;
mod sparse_matrix;
pub mod table;
mod warning;

pub use context::{Context, Log, StageTime};
pub use device_matrix::{DeviceMatrix, DeviceView};
pub use error::{Error, Result};
pub use graph::Graph;
pub use input::{Input, Rows, RowsView};
pub use matrix::{Matrix, MatrixView};
pub use metric::{Measure, Metric};
pub use neighbors::Neighbors;
pub use origin::choose_origin;
pub use progress::{Observer, Progress, Stage};
pub use sparse_matrix::{SparseMatrix, SparseView};
pub use warning::Warning;
