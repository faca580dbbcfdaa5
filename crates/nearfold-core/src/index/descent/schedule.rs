//! Seeds the lists and joins neighbours by turns, until the measured recall reaches its target.

use crate::backend::{Candidates, DescentShape, Device, Groups, Queries};
use crate::context::Context;
use crate::error::Result;
use crate::index::recall::{GroundTruth, Recall};
use crate::index::traits::SearchReport;
use crate::options::SearchMethod;

/// After a step that leaves more than this share of the misses, the other kind of step gains more.
const STALLED: f64 = 0.7;
/// A round renews only this share of a list's spare candidates, the nearest. The others change most, and lead to little.
const RENEWED_SHARE: f64 = 0.33;

/// The fraction of the progress bar from which another search takes over, should the descent fail.
pub(crate) const FALLBACK_BEGINS: f64 = 0.9;

/// A source of candidates that does not depend on the lists.
pub(super) trait Seeds<B: Device> {
    /// Offers the first seeds, and on later calls more. Returns false if more would not repay their cost.
    fn offer(&mut self, lists: &mut dyn Candidates<B>, context: Context<'_>) -> Result<bool>;

    /// Whether the next offer costs less than a round.
    fn is_cheap(&self) -> bool {
        false
    }
}

/// The candidates that each row keeps. The spare ones lead to neighbours that its nearest do not list.
pub(super) fn list_length(k: usize) -> usize {
    (k + k / 9 + 4).next_multiple_of(DescentShape::LENGTH_STEP).max(Groups::PANEL)
}

/// All rows' lists and their report, or `None` if the seeds run out before the recall is reached.
pub(super) fn descend<B: Device>(
    backend: &B,
    (lists, seeds): (&mut dyn Candidates<B>, &mut dyn Seeds<B>),
    truth: &GroundTruth,
    context: Context<'_>,
) -> Result<Option<(B::Neighbors, SearchReport)>> {
    let k = truth.lists.k();
    let recall_with = |lists: &dyn Candidates<B>, candidates| -> Result<Recall> {
        let found = lists.nearest(Queries::Rows(&truth.queries), k, candidates, Context::default())?;
        Ok(truth.recall_of(&backend.download_neighbors(found)?))
    };
    let (mut rounds, mut loss, mut seeding, mut done) = (0, 1.0, true, 0.0);
    loop {
        // The number of steps is not known, so each takes a share of what is left of the bar.
        let step = context.part(done, 0.4 + 0.6 * done);
        done = 0.4 + 0.6 * done;
        if !seeding {
            lists.join_neighbors(k + (RENEWED_SHARE * (list_length(k) - k) as f64).ceil() as usize, step)?;
            rounds += 1;
        } else if !seeds.offer(lists, step)? {
            return Ok(None);
        }
        let recall = recall_with(lists, list_length(k))?;
        if recall.reaches(truth.target) {
            break;
        }
        let stalled = 1.0 - recall.mean >= STALLED * loss;
        seeding = if seeding { !stalled && seeds.is_cheap() } else { stalled };
        loss = 1.0 - recall.mean;
    }
    // Ranking by true distance reads whole rows, so it takes no more candidates than it needs.
    let mut candidates = k;
    let recall = loop {
        candidates = (candidates + k / 8 + 1).min(list_length(k));
        let recall = recall_with(lists, candidates)?;
        if recall.reaches(truth.target) {
            break recall.mean;
        }
    };
    let report = SearchReport {
        method: SearchMethod::Approximate,
        recall,
        recall_queries: Some(truth.queries.len()),
        candidates: Some(candidates),
        rounds: Some(rounds),
        mutual: true,
        ..SearchReport::EXACT
    };
    Ok(Some((lists.nearest(Queries::All, k, candidates, context.part(done, 1.0))?, report)))
}
