//! The data on a back end, dense or sparse, and the numerics that preprocessing and initialisation share.

mod dense;
mod operator;
pub mod outliers;
pub mod pca;
pub mod scaling;
mod sparse;
mod sparse_products;
pub mod sparse_rows;

pub use dense::DenseTable;
pub use operator::LinearOperator;
pub use sparse::SparseTable;
pub(crate) use sparse::column_stats;
pub use sparse_products::{SparseOperator, project_sparse};
