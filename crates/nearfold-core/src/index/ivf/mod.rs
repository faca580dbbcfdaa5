//! The inverted file: k-means splits dense rows into cells, and a query scans only its nearest cells.
//!
//! At tens of thousands of rows, a graph walk (HNSW) takes twice as long, and misses the recall on long lists.

mod mutual;
mod plan;
mod probes;
mod rare_groups;
mod tuning;

use rare_groups::HighResidualRows;
pub use rare_groups::refined_row_count;
use tuning::{SEARCH_BEGINS, Tuned};

use super::traits::{Index, IndexRequest, SearchReport, Table};
use crate::backend::{Queries, Search, SearchProfile, SearchShape};
use crate::context::Context;
use crate::data::{Neighbors, RowsView};
use crate::error::Result;
use crate::memory::{Estimate, Memory};
use crate::options::SearchMethod;
use crate::table::pca;

pub(super) struct Ivf<B: Search> {
    tuned: Tuned<B::Index>,
    /// For queries from elsewhere, where the index projects the rows.
    outliers: Option<HighResidualRows>,
}

/// The back end's profile, unless the search is to be exact.
fn profile<B: Search>(
    backend: &B,
    (rows, columns): (usize, usize),
    request: IndexRequest<'_>,
) -> Option<SearchProfile> {
    let profile = backend.search_profile(rows, columns, request.k, request.measure());
    let wanted = match request.plan.method {
        SearchMethod::Auto => !profile.prefer_exact && request.plan.recall < 1.0,
        method => method == SearchMethod::Approximate,
    };
    (wanted && (!request.for_queries || (profile.indexes_others && request.k < rows))).then_some(profile)
}

impl<B: Search> Ivf<B> {
    /// `None` where it does not apply or cannot reach the recall. It is tuned with the table's own rows for queries,
    /// so no later query affects it.
    pub fn build(
        backend: &B,
        table: Table<'_, '_, B>,
        request: IndexRequest<'_>,
        context: Context<'_>,
    ) -> Result<Option<Self>> {
        let Table::Dense(data) = table else { return Ok(None) };
        let Some(profile) = profile(backend, backend.shape(&data.table), request) else { return Ok(None) };
        let Some(tuned) = tuning::build(backend, data, profile, request, context)? else { return Ok(None) };
        let axes = tuned.plan.projection.as_ref().filter(|_| request.for_queries);
        let find = |axes| {
            HighResidualRows::find(
                backend,
                &data.table,
                (&tuned.plan.centre, axes),
                &tuned.truth,
                request.seed,
            )
        };
        Ok(Some(Self { outliers: axes.map(find).transpose()?, tuned }))
    }
}

impl<B: Search> Index<B> for Ivf<B> {
    fn report(&self) -> SearchReport {
        self.tuned.report.clone()
    }

    fn all_neighbors(
        self: Box<Self>,
        backend: &B,
        table: Table<'_, '_, B>,
        k: usize,
        context: Context<'_>,
    ) -> Result<(B::Neighbors, SearchReport)> {
        let (table, tuned, context) = (table.dense(), &self.tuned, context.part(SEARCH_BEGINS, 1.0));
        let (mut lists, report) = match mutual::search(backend, table, tuned, context)? {
            Some(found) => found,
            None => (
                backend.search_index(table, &tuned.index, Queries::All, k, tuned.params, context)?,
                self.report(),
            ),
        };
        let measure = tuned.plan.measure;
        drop(self);
        rare_groups::refine_isolated_rows(backend, table, measure, (&mut lists, k), context.part(1.0, 1.0))?;
        Ok((lists, report))
    }

    fn query(
        &self,
        backend: &B,
        table: Table<'_, '_, B>,
        queries: RowsView<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let (table, queries, Tuned { index, params, plan, .. }) =
            (table.dense(), queries.dense(), &self.tuned);
        let lists = backend.search_index(table, index, Queries::Others(queries), k, *params, context)?;
        let mut lists = backend.download_neighbors(lists)?;
        if let Some(outliers) = &self.outliers {
            outliers.offer(backend, table, plan.measure, (queries, &mut lists), context.part(1.0, 1.0))?;
        }
        Ok(lists)
    }
}

/// See [`super::estimate`]. Where no inverted file applies, it is the exact search's.
pub(super) fn estimate<B: Search>(
    backend: &B,
    estimate: &mut Estimate,
    request: IndexRequest<'_>,
    queries: usize,
) -> (Memory, Memory) {
    let (rows, columns, k) = (estimate.rows, estimate.columns, request.k);
    let bytes = |index| {
        backend.search_bytes(SearchShape {
            rows,
            columns,
            queries: rows.max(queries),
            others: queries,
            k,
            index,
        })
    };
    let mut search = Memory::input(bytes(None));
    let Some(profile) = profile(backend, (rows, columns), request) else {
        return (Memory::default(), search);
    };
    let width = profile.widest_projection;
    if width > 0 {
        estimate.record_peak(pca::sketch_memory(backend, estimate, width));
    }
    let refining = rare_groups::memory(backend, estimate, request);
    if !request.for_queries {
        // The index has been dropped by then.
        estimate.record_peak(refining + Memory::layout(estimate.list_bytes(k)));
    } else if width > 0 {
        search = search + refining + Memory::input((size_of::<f32>() * width) as f64 * queries as f64);
    }
    (Memory::input(bytes(Some(profile)) - bytes(None)), search)
}
