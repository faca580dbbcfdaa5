//! The search of preprocessed rows among themselves.

use nearfold_core::backend::{Kernels, Queries};
use nearfold_core::index::{self, IndexRequest, SearchReport, SparseIndex, Table};
use nearfold_core::memory::Estimate;
use nearfold_core::options::{KnnPlan, SearchPlan};
use nearfold_core::{Context, Measure, Metric, Neighbors, Result, Stage};

use super::shards;
use crate::call::Run;
use crate::preprocess::Data;

pub(super) fn request(plan: &KnnPlan, k: usize) -> IndexRequest<'_> {
    IndexRequest { plan: &plan.search, k, seed: plan.seed }
}

/// Each row's `k` nearest others.
pub(super) fn search<B: Kernels>(
    run: &Run<'_, B>,
    data: &Data<'_, B>,
    plan: &KnnPlan,
    k: usize,
) -> Result<B::Neighbors> {
    let (backend, request) = (run.backend, request(plan, k));
    let (lists, mut how) = run.stage(Stage::Neighbors, |context| {
        let table = match data {
            _ if k == 0 => {
                return Ok((
                    backend.upload_neighbors(Neighbors::empty(data.rows(backend), 0))?,
                    SearchReport::EXACT,
                ));
            }
            Data::Streamed(data) => {
                let (lists, how) = shards::search(run, data, request, context)?;
                return Ok((backend.upload_neighbors(lists)?, how));
            }
            Data::Dense(bits) if plan.search.metric == Metric::Hamming && data.is_binary(backend)? => {
                let (table, plan) = (Table::Dense(bits), by_squares(&plan.search));
                let (halves, how) =
                    index::all_neighbors(backend, table, IndexRequest { plan: &plan, ..request }, context)?;
                return Ok((
                    backend.upload_neighbors(backend.download_neighbors(halves)?.rescaled(2.0)?)?,
                    how,
                ));
            }
            Data::Dense(data) => Table::Dense(data),
            Data::Sparse(data) => Table::Sparse(data.view()),
        };
        index::all_neighbors(backend, table, request, context)
    })?;
    how.shard_rows = run.blocks.as_ref().map(|blocks| blocks.shard_rows);
    run.call.note(|report| report.search = Some(how));
    Ok(lists)
}

/// Between rows of 0 and 1, the measure of this plan is half the number of columns that differ, and products give it.
fn by_squares(plan: &SearchPlan) -> SearchPlan {
    SearchPlan { metric: Metric::Cosine, ..plan.clone() }
}

/// Adds the memory of that search.
pub fn estimate<B: Kernels>(backend: &B, estimate: &mut Estimate, plan: &KnnPlan) {
    if plan.search.metric == Metric::Hamming && estimate.entries.is_none() {
        // Only the data shows whether its values are all 0 or 1.
        self::estimate(backend, estimate, &KnnPlan { search: by_squares(&plan.search), ..plan.clone() });
        estimate.record_peak(estimate.transfer(estimate.list_bytes(plan.k)));
    }
    estimate.stage = Stage::Neighbors;
    index::estimate_all(backend, estimate, request(plan, plan.k));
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
        Data::Streamed(data) => {
            return shards::search_rows(backend, data, rows, (measure, k), context).map(Some);
        }
        Data::Dense(data) => backend.search_exact(&data.table, measure, Queries::Rows(rows), k, context)?,
        Data::Sparse(data) => {
            let queries = data.view().select(rows);
            SparseIndex::new(data.view(), measure).search(backend, queries.view(), false, k + 1, context)?
        }
    };
    backend.download_neighbors(lists).map(Some)
}
