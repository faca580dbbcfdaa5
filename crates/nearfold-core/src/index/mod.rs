//! The neighbour search: an [`Index`] for each kind of rows, and the choice among them.

mod exact;
mod ivf;
mod recall;
mod sparse;
mod traits;

use exact::Exact;
use ivf::Ivf;
pub use ivf::refined_row_count;
pub use sparse::SparseIndex;
pub use traits::{Index, IndexRequest, SearchReport, Table};

use crate::backend::{Search, SparseKernels};
use crate::context::Context;
use crate::error::Result;
use crate::memory::{Estimate, Memory};
use crate::metric::Measure;

/// Builds the first index that suits the rows and reaches the request's recall.
pub fn build<B: Search + SparseKernels + 'static>(
    backend: &B,
    table: Table<'_, '_, B>,
    request: IndexRequest<'_>,
    context: Context<'_>,
) -> Result<Box<dyn Index<B>>> {
    Ok(match Ivf::build(backend, table, request, context)? {
        Some(index) => Box::new(index),
        None => exact(table, request.measure()),
    })
}

/// An index that finds the true neighbours.
pub fn exact<B: Search + SparseKernels>(table: Table<'_, '_, B>, measure: Measure) -> Box<dyn Index<B>> {
    match table {
        Table::Dense(_) => Box::new(Exact(measure)),
        Table::Sparse(rows) => Box::new(SparseIndex::new(rows, measure)),
    }
}

/// The memory of the index that [`build`] chooses, and that of a search with it, without the lists. `queries` counts
/// the rows from elsewhere that are searched at once. What building takes beyond that goes into the `estimate`.
pub fn estimate<B: Search + SparseKernels>(
    backend: &B,
    estimate: &mut Estimate,
    request: IndexRequest<'_>,
    queries: usize,
) -> (Memory, Memory) {
    estimate.k = request.k;
    if estimate.entries.is_some() {
        return (estimate.sparse_copies(), Memory::input(backend.sparse_search_bytes(estimate.rows)));
    }
    ivf::estimate(backend, estimate, request, queries)
}
