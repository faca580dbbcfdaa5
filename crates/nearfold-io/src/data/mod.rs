//! The matrix that was read, dense, sparse or streamed, and what can be done to it.

mod access;
mod blocks;
mod dataset;
mod event_scale;
mod origin;
mod part;
mod reshape;
mod residuals;
mod scale;
mod sorting;
mod sparse;
mod streamed;
mod text;
mod values;

pub(crate) use blocks::{BLOCK_VALUES, row_blocks};
pub use dataset::{Assay, ColumnType, Dataset, TextColumn, thread_pool};
pub(crate) use dataset::{DefaultColumns, try_allocate};
pub use event_scale::{EventScale, SampleScale, Spillover};
pub(crate) use part::EntrySource;
pub(crate) use reshape::{positions, remove_rows};
pub(crate) use residuals::{
    F32_INTEGER_LIMIT, MIN_RESIDUAL_ENTRY, Residuals, needs_residual, residual, sample as sampled_rows,
    with_residual,
};
pub use scale::TRANSFORMED_RANGE;
pub(crate) use sparse::{Entries, check_indices, check_lengths, check_offsets, check_shape};
pub use sparse::{Sparse, SparseRows};
pub(crate) use streamed::Streamed;
pub(crate) use values::Values;
