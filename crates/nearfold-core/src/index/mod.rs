//! The neighbour search: among a table's own rows, and through an [`Index`] for rows from elsewhere.

mod descent;
mod exact;
mod few_rows;
mod ivf;
mod rare_groups;
mod recall;
pub mod shards;
mod sparse;
mod traits;

use descent::FALLBACK_BEGINS;
use descent::dense::DenseDescent;
use exact::Exact;
pub use few_rows::neighbors_from;
use ivf::{Budget, Ivf, SEARCH_BEGINS, Trained};
pub use rare_groups::refined_row_count;
pub use recall::{GroundTruth, recall};
pub use sparse::SparseIndex;
pub use traits::{Index, IndexRequest, SearchReport, Table};

use crate::backend::{Descent, Queries};
use crate::context::Context;
use crate::error::Result;
use crate::memory::{Estimate, Memory};
use crate::metric::Measure;
use crate::options::SearchMethod;
use crate::table::DenseTable;

/// Each of the table's rows' `k` nearest others, by the fastest search that reaches the request's recall.
pub fn all_neighbors<B: Descent>(
    backend: &B,
    table: Table<'_, '_, B>,
    request: IndexRequest<'_>,
    context: Context<'_>,
) -> Result<(B::Neighbors, SearchReport)> {
    let (measure, k) = (request.measure(), request.k);
    let (mut lists, report) = match table {
        Table::Dense(data) => match approximate(backend, data, request, context)? {
            Some(found) => found,
            None => {
                (backend.search_exact(&data.table, measure, Queries::All, k, context)?, SearchReport::EXACT)
            }
        },
        Table::Sparse(rows) => descent::sparse::search(backend, rows, request, context)?,
    };
    if report.method == SearchMethod::Approximate {
        rare_groups::refine(backend, table, measure, (&mut lists, k), context.part(1.0, 1.0))?;
    }
    context.report(1, 1).map(|()| (lists, report))
}

/// By an inverted file, or by a descent from its cells. `None` where neither applies or reaches the recall.
fn approximate<B: Descent>(
    backend: &B,
    data: &DenseTable<'_, B>,
    request: IndexRequest<'_>,
    mut context: Context<'_>,
) -> Result<Option<(B::Neighbors, SearchReport)>> {
    let table = &data.table;
    let Some(profile) = ivf::profile(backend, backend.shape(table), request) else { return Ok(None) };
    let budget = Budget::full(profile, backend.shape(table).0, request.k);
    let mut trained = Trained::new(backend, data, &budget, request, context)?;
    if let Some(descent) = DenseDescent::choose(backend, table, &trained, 1.0)? {
        if let Some(found) =
            descent.search(backend, table, trained, context.part(SEARCH_BEGINS, FALLBACK_BEGINS))?
        {
            return Ok(Some(found));
        }
        context = context.part(FALLBACK_BEGINS, 1.0);
        // The descent has used up the index, so as not to hold both.
        trained = Trained::new(backend, data, &budget, request, context)?;
    }
    let Some(tuned) = trained.tune(backend, table, &budget, context)? else { return Ok(None) };
    let lists = backend.search_index(
        table,
        &tuned.index,
        Queries::All,
        request.k,
        tuned.params,
        context.part(SEARCH_BEGINS, 1.0),
    )?;
    Ok(Some((lists, tuned.report)))
}

/// Adds the memory of [`all_neighbors`], with its lists.
pub fn estimate_all<B: Descent>(backend: &B, estimate: &mut Estimate, request: IndexRequest<'_>) {
    (estimate.k, estimate.search) = (request.k, Some(request.plan.clone()));
    let lists = Memory::layout(estimate.list_bytes(request.k));
    if estimate.entries.is_some() {
        let (index, search) = estimate_index(backend, estimate, request, 0);
        estimate.record_peak(index + search + lists);
        return estimate.record_peak(index + descent::sparse::memory(backend, estimate, request) + lists);
    }
    let shape = (estimate.rows, estimate.columns);
    let profile = ivf::profile(backend, shape, request);
    let (index, search) = ivf::estimate(backend, estimate, profile, request.k, 0);
    estimate.record_peak(index + search + lists);
    if profile.is_some() {
        estimate.record_peak(rare_groups::memory(backend, estimate, request.k) + lists);
        if let Some(shape) = descent::dense::shape(shape, request.k) {
            // A GPU goes on probing the index.
            let kept = if estimate.on_gpu { index + search } else { Memory::default() };
            estimate.record_peak(kept + Memory::input(backend.descent_bytes(shape)) + lists);
        }
    }
}

/// The first index that suits the rows and reaches the request's recall.
pub fn build<B: Descent + 'static>(
    backend: &B,
    table: Table<'_, '_, B>,
    request: IndexRequest<'_>,
    context: Context<'_>,
) -> Result<Box<dyn Index<B>>> {
    let approximate = match table {
        Table::Dense(data) => Ivf::build(backend, data, request, context)?,
        Table::Sparse(_) => None,
    };
    Ok(approximate.map_or_else(|| exact(table, request.measure()), |index| Box::new(index)))
}

/// An index that finds the true neighbours.
pub fn exact<B: Descent>(table: Table<'_, '_, B>, measure: Measure) -> Box<dyn Index<B>> {
    match table {
        Table::Dense(_) => Box::new(Exact(measure)),
        Table::Sparse(rows) => Box::new(SparseIndex::new(rows, measure)),
    }
}

/// The memory of the index that [`build`] chooses, and that of a search for so many `queries` at once, without the
/// lists. What building takes beyond that goes into the `estimate`.
pub fn estimate_index<B: Descent>(
    backend: &B,
    estimate: &mut Estimate,
    request: IndexRequest<'_>,
    queries: usize,
) -> (Memory, Memory) {
    estimate.k = request.k;
    if estimate.entries.is_some() {
        // For Chebyshev distance, the CPU takes a second copy of the rows.
        let copies = request.measure() == Measure::Chebyshev && !estimate.on_gpu;
        let search = Memory::input(backend.sparse_search_bytes(estimate.rows));
        return (
            estimate.sparse_copies(),
            search + Memory::host(estimate.sparse_bytes() * f64::from(copies)),
        );
    }
    Ivf::estimate(backend, estimate, request, queries)
}
