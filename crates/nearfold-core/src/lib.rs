//! Internal to nearfold: types, options, algorithms and the back-end traits.
//!
//! Everything that is a decision lives here, once. A back end supplies the kernels named in [`backend`].

pub mod backend;
mod choice;
mod context;
pub mod data;
mod error;
pub mod index;
pub mod init;
mod linalg;
pub mod memory;
pub mod method;
mod metric;
pub mod options;
pub mod prefetch;
mod progress;
pub mod random;
pub mod table;
mod threads;
mod warning;
mod whole_file;

pub use context::{Context, Log, StageTime};
pub use data::{
    DeviceMatrix, DeviceView, Graph, Input, Mapping, Matrix, MatrixView, Neighbors, Rows, RowsView,
    SparseMatrix, SparseView, choose_origin, pages,
};
pub use error::{Error, Result};
pub use metric::{Measure, Metric};
pub use progress::{Observer, Progress, Stage};
pub use threads::Threads;
pub use warning::Warning;
pub use whole_file::write_whole;
