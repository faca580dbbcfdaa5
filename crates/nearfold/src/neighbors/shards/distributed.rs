//! The steps of the search in shards, one call each, for a front end whose rows lie on many machines.
//!
//! The rows that these calls take are dense and preprocessed. The front end searches each shard with a call of its own.

use nearfold_core::index::shards::{Router, ShardPlan, ShardSample, ShardSizes, check_shard_rows};
use nearfold_core::index::{GroundTruth, IndexRequest};
use nearfold_core::options::{InputShape, KnnOptions, KnnPlan};
use nearfold_core::{MatrixView, Neighbors, Result, Stage};

use crate::call::{Call, on_backend};

/// A search of so many rows, in shards of the engine's `shard_rows`.
#[derive(Debug, Clone, Copy)]
pub struct ShardedSearch<'a> {
    /// The rows in all.
    pub rows: usize,
    /// Their width.
    pub columns: usize,
    /// The options of the whole search.
    pub options: &'a KnnOptions,
}

impl ShardedSearch<'_> {
    fn resolve(self, call: &Call) -> Result<(ShardSizes, KnnPlan)> {
        let plan = self.options.resolve(InputShape::data(self.rows, self.columns), call.context())?;
        let shard_rows = check_shard_rows(call.settings.shard_rows.unwrap_or(self.rows), self.rows, plan.k)?;
        Ok((ShardSizes { rows: self.rows, shard_rows }, plan))
    }
}

fn request(plan: &KnnPlan) -> IndexRequest<'_> {
    IndexRequest { plan: &plan.search, k: plan.k, seed: plan.seed }
}

/// The rows whose true neighbours a plan needs, and the two samples that it needs beside those.
pub fn samples(call: &Call, search: ShardedSearch<'_>) -> Result<[Vec<u32>; 3]> {
    let (sizes, plan) = search.resolve(call)?;
    let [training, measuring] = sizes.samples(plan.seed);
    Ok([GroundTruth::sample((0..sizes.rows, sizes.rows), request(&plan)), training, measuring])
}

/// A plan for this share of the allowed loss. `known` has the rows of the [`samples`] and of the `truth`, with their
/// rising numbers.
pub fn plan(
    call: &Call,
    search: ShardedSearch<'_>,
    (numbers, known): (&[u32], MatrixView<'_>),
    truth: Neighbors,
    share: f64,
) -> Result<ShardPlan> {
    let (sizes, plan) = search.resolve(call)?;
    let truth = GroundTruth::find((0..sizes.rows, sizes.rows), request(&plan), |_| Ok(truth))?;
    let place = |row: &u32| numbers.binary_search(row).expect("the front end has fetched the row") as u32;
    let fetch = |rows: &[u32]| Ok(known.select(&Vec::from_iter(rows.iter().map(place))));
    call.span(Stage::Neighbors, |context| {
        let sample = on_backend!(call.open(sizes.shard_rows, None)?, |backend| {
            ShardSample::new(&*backend, (sizes, request(&plan)), &truth, fetch, context)?
        });
        sample.plan(share * (1.0 - truth.target), context)
    })
}

/// For each shard, those of the `rows` that join it.
pub fn route(call: &Call, router: &Router, rows: MatrixView<'_>) -> Result<Vec<Vec<u32>>> {
    call.span(Stage::Neighbors, |context| {
        on_backend!(call.open(rows.rows(), None)?, |backend| router.route(&*backend, rows.into(), context))
    })
}
