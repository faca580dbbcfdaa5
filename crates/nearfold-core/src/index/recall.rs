//! Recall, measured against the exact neighbours of a sample of rows, and the tuner that raises it.

use std::ops::Range;

use super::traits::IndexRequest;
use crate::data::Neighbors;
use crate::error::Result;
use crate::random::{Key, Purpose};

/// With about this many true neighbours in the sample, a recall of 0.99 has a standard error near 0.0015.
const SAMPLE_NEIGHBORS: usize = 6000;
/// A row's misses come together, so long lists still need many rows.
const SAMPLE_ROWS: std::ops::RangeInclusive<usize> = 288..=1000;
/// Two kernels may round one distance differently.
const SAME_DISTANCE: f32 = 1e-5;

pub struct GroundTruth {
    pub queries: Vec<u32>,
    pub lists: Neighbors,
    /// The recall to reach.
    pub target: f64,
}

pub struct Recall {
    pub mean: f64,
    standard_error: f64,
}

impl Recall {
    /// From each query's share.
    pub fn of(shares: Vec<f64>) -> Self {
        let count = shares.len() as f64;
        let mean = shares.iter().sum::<f64>() / count;
        let variance = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / count;
        Self { mean, standard_error: (variance / count).sqrt() }
    }

    pub fn reaches(&self, target: f64) -> bool {
        self.mean - self.standard_error >= target
    }
}

impl GroundTruth {
    /// Some of these `rows`: no more than `most`, if those are enough.
    pub fn sample((rows, most): (Range<usize>, usize), request: IndexRequest<'_>) -> Vec<u32> {
        let count = (SAMPLE_NEIGHBORS / request.k).min(most).clamp(*SAMPLE_ROWS.start(), *SAMPLE_ROWS.end());
        let mut queries = Key::new(request.seed, Purpose::RecallQueries).sample(rows.len(), count);
        queries.iter_mut().for_each(|row| *row += rows.start as u32);
        queries
    }

    /// `search` gives the true neighbours of the [`sample`](Self::sample).
    pub fn find(
        rows: (Range<usize>, usize),
        request: IndexRequest<'_>,
        search: impl FnOnce(&[u32]) -> Result<Neighbors>,
    ) -> Result<Self> {
        let queries = Self::sample(rows, request);
        Ok(Self { lists: search(&queries)?, queries, target: request.plan.recall })
    }

    /// `found` has a list for each query.
    pub fn recall_of(&self, found: &Neighbors) -> Recall {
        recall(&self.lists, found)
    }
}

/// A listed row counts as found if it is no farther than the true last neighbour.
pub fn recall(truth: &Neighbors, found: &Neighbors) -> Recall {
    let share = |query: usize| {
        let radius = truth.distances(query)[truth.k() - 1];
        let radius = radius + radius.abs() * SAME_DISTANCE;
        found.distances(query).iter().filter(|&&distance| distance <= radius).count() as f64
            / truth.k() as f64
    };
    Recall::of((0..truth.rows()).map(share).collect())
}

/// The recall tuner of an index. It runs a `trial` with the `first` parameters, and has them raised until
/// the recall reaches the `target`. Returns that trial's result and recall; or `None` once `raise` gives up.
pub(super) fn tune<P: Copy, T>(
    target: f64,
    first: Option<P>,
    mut trial: impl FnMut(P) -> Result<(Recall, T)>,
    mut raise: impl FnMut(P, f64) -> Option<P>,
) -> Result<Option<(T, f64)>> {
    let mut next = first;
    while let Some(params) = next {
        let (recall, result) = trial(params)?;
        if recall.reaches(target) {
            return Ok(Some((result, recall.mean)));
        }
        next = raise(params, recall.mean);
    }
    Ok(None)
}
