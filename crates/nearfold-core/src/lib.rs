//! Internal to nearfold: types, options, schedules and the back-end traits.
//!
//! Everything that is a decision lives here, once. A back end supplies the kernels named in [`backend`].

pub mod backend;
mod error;
mod graph;
mod input;
mod linalg;
mod matrix;
mod metric;
mod neighbors;
pub mod options;
mod origin;
pub mod outliers;
pub mod pca;
pub mod place;
pub mod prepare;
mod progress;
pub mod random;
pub mod resident;
pub mod search;
pub mod sparse;
pub mod spectral;
pub mod start;
pub mod step;
pub mod tsne;
pub mod umap;

pub use error::{Error, Result};
pub use graph::Graph;
pub use input::{Input, Rows};
pub use matrix::{Matrix, MatrixView};
pub use metric::{Measure, Metric};
pub use neighbors::Neighbors;
pub use origin::choose_origin;
pub use progress::{Observer, Progress, Stage, Watch};
pub use resident::{DeviceMatrix, DeviceView};
pub use sparse::{SparseMatrix, SparseView};
