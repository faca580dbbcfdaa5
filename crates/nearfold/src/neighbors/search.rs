//! The search of preprocessed rows among themselves.

use nearfold_core::backend::{Kernels, Queries};
use nearfold_core::index::{self, IndexRequest, SearchReport, SparseIndex, Table};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::KnnPlan;
use nearfold_core::{Context, Measure, Metric, Neighbors, Result, Stage};

use super::blockwise;
use crate::call::Run;
use crate::preprocess::Data;

pub(super) fn request(plan: &KnnPlan, k: usize, for_queries: bool) -> IndexRequest<'_> {
    IndexRequest { plan: &plan.search, k, seed: plan.seed, for_queries }
}

/// Each row's `k` nearest others.
pub(super) fn search<B: Kernels>(
    run: &Run<'_, B>,
    data: &Data<'_, B>,
    plan: &KnnPlan,
    k: usize,
) -> Result<B::Neighbors> {
    let (backend, request) = (run.backend, request(plan, k, false));
    let (lists, how) = run.stage(Stage::Neighbors, |context| {
        let exact = |lists| Ok((backend.upload_neighbors(lists)?, SearchReport::EXACT));
        let table = match data {
            _ if k == 0 => {
                return exact(Neighbors::from_sorted(Vec::new(), Vec::new(), data.rows(backend), 0));
            }
            Data::Streamed(data) => {
                return exact(blockwise::search(backend, run.call.cpu()?, data, request, context)?);
            }
            Data::Dense(data) => Table::Dense(data),
            Data::Sparse(data) => Table::Sparse(data.view()),
        };
        index::build(backend, table, request, context)?.all_neighbors(backend, table, k, context)
    })?;
    run.call.note(|report| report.search = Some(how));
    Ok(lists)
}

/// Adds the memory of that search.
pub fn estimate<B: Kernels>(backend: &B, estimate: &mut Estimate, plan: &KnnPlan) {
    estimate.stage = Stage::Neighbors;
    let (index, working) = index::estimate(backend, estimate, request(plan, plan.k, false), 0);
    estimate.record_peak(index + working + Memory::layout(estimate.list_bytes(plan.k)));
}

/// The exact lists of a few rows. Each has `k` others, and may have the row itself too. `None` where that would
/// take as long as a whole search.
pub(super) fn search_rows<B: Kernels>(
    backend: &B,
    data: &Data<'_, B>,
    rows: &[u32],
    (measure, k): (Measure, usize),
    context: Context<'_>,
) -> Result<Option<Neighbors>> {
    let lists = match data {
        _ if rows.len() > index::refined_row_count(data.rows(backend)) => return Ok(None),
        Data::Streamed(_) => return Ok(None),
        Data::Dense(data) => backend.search_exact(&data.table, measure, Queries::Rows(rows), k, context)?,
        Data::Sparse(data) => {
            let queries = data.view().select(rows);
            SparseIndex::new(data.view(), measure).search(backend, queries.view(), false, k + 1, context)?
        }
    };
    backend.download_neighbors(lists).map(Some)
}

/// A distance in the preprocessed data, times this, is a distance in the input.
pub(super) fn distance_unit<B: Kernels>(data: &Data<'_, B>, metric: Metric) -> f64 {
    data.unit().powi(if Measure::of(metric).is_length() { 1 } else { 2 })
}
