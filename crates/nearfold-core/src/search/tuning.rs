//! Finds an index, and the least effort with which it reaches the target recall.

use super::recall::{ProbeRanks, Truth};
use super::{SEARCH_BEGINS, SearchReport, TRUTH_BEGINS, plan};
use crate::backend::{Effort, IndexPlan, Narrowing, Queries, Search, SearchProfile};
use crate::options::{SearchMethod, SearchPlan};
use crate::prepare::Prepared;
use crate::{Measure, Result, Watch};

pub(super) struct Job<'a, 'data, B: Search> {
    backend: &'a B,
    data: &'a Prepared<'data, B>,
    pub measure: Measure,
    pub profile: SearchProfile,
    k: usize,
    seed: u64,
    target: f64,
}

/// An index with the effort that reaches the target, and what that was measured on.
pub(super) struct Tuned<I> {
    pub index: I,
    pub plan: IndexPlan,
    pub effort: Effort,
    pub truth: Truth,
    pub report: SearchReport,
}

impl<'a, 'data, B: Search> Job<'a, 'data, B> {
    pub fn new(backend: &'a B, data: &'a Prepared<'data, B>, plan: &SearchPlan, k: usize, seed: u64) -> Self {
        let ((rows, columns), measure) = (backend.shape(&data.table), Measure::of(plan.metric));
        let profile = backend.search_profile(rows, columns, k, measure);
        Self { backend, data, measure, profile, k, seed, target: plan.recall }
    }

    /// Tries a projected index, then a whole one, then one with all its bits. `None`, with a warning, if none
    /// reaches the target.
    pub fn tuned_index(
        &self,
        watch: Watch<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Tuned<B::Index>>> {
        let Self { backend, data, measure, k, .. } = *self;
        let mut plan = plan::index_plan(backend, data, measure, self.profile, self.seed)?;
        let mut index = backend.build_index(&data.table, &plan, watch.part(0.0, TRUTH_BEGINS))?;
        let truth = Truth::find(
            backend,
            &data.table,
            &index,
            measure,
            k,
            self.seed,
            watch.part(TRUTH_BEGINS, SEARCH_BEGINS),
        )?;
        let quiet = watch.part(SEARCH_BEGINS, SEARCH_BEGINS);
        loop {
            let projection = plan.projection.as_ref().map(|axes| axes.columns());
            let narrowed = plan.narrowed || self.profile.narrowing == Narrowing::Fine;
            let spare = if projection.is_some() { k / 3 + 6 } else { usize::from(narrowed) * (k / 16 + 2) };
            let probing_share = if projection.is_some() { 0.55 } else { 0.75 };
            if let Some((effort, recall)) =
                self.tune(&index, &truth, plan.cells, spare, probing_share, quiet)?
            {
                let report = SearchReport {
                    method: SearchMethod::Approximate,
                    recall,
                    recall_queries: Some(truth.queries.len()),
                    projection,
                    cells: Some(plan.cells),
                    probes: Some(effort.probes),
                    candidates: Some(effort.candidates),
                    mutual: false,
                };
                return Ok(Some(Tuned { index, plan, effort, truth, report }));
            }
            if plan.projection.take().is_none() && !std::mem::take(&mut plan.narrowed) {
                let target = self.target;
                warnings.push(format!(
                    "no index reached a recall of {target} on this data, so the search is exact"
                ));
                return Ok(None);
            }
            drop(index);
            index = backend.build_index(&data.table, &plan, quiet)?;
        }
    }

    /// The least effort found that reaches the target, and its recall.
    ///
    /// A neighbour is missed either because its cell is not probed or because the coarse copy ranks it too
    /// low. The first loss is known for every number of probes, so only the second needs trials. These start
    /// with `spare` candidates, and with probes that lose `probing_share` of what may be lost.
    fn tune(
        &self,
        index: &B::Index,
        truth: &Truth,
        cells: usize,
        spare: usize,
        probing_share: f64,
        watch: Watch<'_>,
    ) -> Result<Option<(Effort, f64)>> {
        let Self { backend, data, k, .. } = *self;
        let (ranks, budget) = (ProbeRanks::own(backend, &data.table, index, truth)?, 1.0 - self.target);
        let probing_loss = |probes: usize| 1.0 - ranks.recall(probes).mean;
        let probes = ranks.least_probes(probing_share * budget);
        // Beyond this, ranking candidates costs more than a better index would.
        let most_candidates = (6 * k + 128).min(backend.shape(&data.table).0 - 1);
        let mut effort = Effort { probes, candidates: (k + spare).min(most_candidates) };
        loop {
            let found =
                backend.search_index(&data.table, index, Queries::Rows(&truth.queries), k, effort, watch)?;
            let recall = truth.recall_of(&backend.download_neighbors(found)?);
            if recall.reaches(self.target) {
                return Ok(Some((effort, recall.mean)));
            }
            let ranking_loss = 1.0 - recall.mean - probing_loss(effort.probes);
            let ranking_at_fault = ranking_loss > (1.0 - probing_share) * budget * 0.7;
            if (ranking_at_fault || effort.probes == cells) && effort.candidates < most_candidates {
                effort.candidates = (k + (effort.candidates - k) * 5 / 4 + 3).min(most_candidates);
            } else if effort.probes < cells {
                // With candidates exhausted, only ties in unprobed cells can still be the cause: find out fast.
                let growth = if ranking_at_fault { effort.probes } else { effort.probes.div_ceil(8) };
                effort.probes = (effort.probes + growth).min(cells);
            } else {
                return Ok(None);
            }
        }
    }
}
