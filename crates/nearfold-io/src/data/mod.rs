//! The matrix that was read, dense or sparse, and what can be done to it.

mod dataset;
mod origin;
mod reshape;
mod residuals;
mod sparse;

pub use dataset::{Assay, ColumnType, Dataset, TextColumn};
pub(crate) use dataset::{ColumnTypes, DefaultColumns, Values, thread_pool, try_allocate};
pub(crate) use reshape::{positions, remove_rows};
pub(crate) use residuals::{
    F32_INTEGER_LIMIT, MIN_RESIDUAL_ENTRY, Residuals, needs_residual, residual, with_residual,
};
pub(crate) use sparse::{Entries, check_shape};
pub use sparse::{Sparse, SparseRows};
