//! The search of streamed rows, in overlapping shards. Recall is measured on the merged lists.

pub mod distributed;
mod exact;
mod members;
mod spill;
mod workers;

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::{ATTEMPTS, ShardSample, ShardSizes};
use nearfold_core::index::{GroundTruth, IndexRequest, SearchReport};
use nearfold_core::options::{SearchMethod, SearchPlan};
use nearfold_core::{Context, Neighbors, Result, Warning};

use crate::call::Run;
use crate::preprocess::Streamed;
pub(super) use exact::search_rows;
use members::Shards;
use workers::search_shards;

/// The fractions of the progress bar at which planning, routing and searching begin.
const PLANNING_BEGINS: f64 = 0.03;
const ROUTING_BEGINS: f64 = 0.05;
const SEARCH_BEGINS: f64 = 0.15;

pub(super) fn search<B: Kernels>(
    run: &Run<'_, B>,
    data: &Streamed<'_>,
    request: IndexRequest<'_>,
    context: Context<'_>,
) -> Result<(Neighbors, SearchReport)> {
    let mut data = data.clone();
    data.blocks.block_rows = data.blocks.searched_rows;
    let data = &data;
    let (backend, sizes) =
        (run.backend, ShardSizes { rows: data.row_count(), shard_rows: data.blocks.shard_rows });
    let (mut lists, target) =
        (Neighbors::empty_on(sizes.rows, request.k, context.threads()), request.plan.recall);
    let search_all = |lists: &mut Neighbors, plan: &SearchPlan, context| {
        search_shards(run, &Shards::whole(data), (IndexRequest { plan, ..request }, target), lists, context)
    };
    if sizes.rows <= sizes.shard_rows || request.plan.method == SearchMethod::Exact || target >= 1.0 {
        return search_all(&mut lists, request.plan, context).map(|report| (lists, report));
    }

    let exactly =
        |rows: &[u32], context| search_rows(backend, data, rows, (request.measure(), request.k), context);
    let truth = GroundTruth::find((0..sizes.rows, sizes.rows), request, |rows| {
        exactly(rows, context.part(0.0, PLANNING_BEGINS))
    })?;
    let fetch = |rows: &[u32]| data.fetch(backend, rows);
    let sample = ShardSample::new(
        backend,
        (sizes, request),
        &truth,
        fetch,
        context.part(PLANNING_BEGINS, ROUTING_BEGINS),
    )?;
    for share in ATTEMPTS {
        let plan = sample.plan(share * (1.0 - target), context.part(ROUTING_BEGINS, ROUTING_BEGINS))?;
        let shards = match &plan.router {
            Some(router) => Shards::route(run, data, router, context.part(ROUTING_BEGINS, SEARCH_BEGINS))?,
            None => Shards::whole(data),
        };
        let report = search_shards(
            run,
            &shards,
            (request, plan.recall),
            &mut lists,
            context.part(SEARCH_BEGINS, 1.0),
        )?;
        if plan.router.is_none() && report.method == SearchMethod::Exact {
            return Ok((lists, report));
        }
        drop(shards);
        // Those of a shard with few rows.
        for rows in lists.short_rows().chunks(data.blocks.block_rows) {
            let found = exactly(rows, context.part(1.0, 1.0))?;
            rows.iter()
                .enumerate()
                .for_each(|(at, &row)| lists.replace(row as usize, found.indices(at), found.distances(at)));
        }
        // The plan and each shard's search have kept their own margins for the sample's error.
        let recall = truth.recall_of(&lists.select(&truth.queries)).mean;
        if recall >= target {
            return Ok((lists, report.measured(recall, truth.queries.len())));
        }
    }
    context.warn(Warning::RecallNotReached(target));
    let exact = SearchPlan { method: SearchMethod::Exact, ..request.plan.clone() };
    search_all(&mut lists, &exact, context).map(|report| (lists, report))
}
