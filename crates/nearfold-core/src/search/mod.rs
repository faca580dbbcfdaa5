//! The neighbour search's policy: exact or indexed, which index, and how much effort.
//!
//! Effort is raised until recall, measured on a sample of exact queries, reaches its target.

mod plan;
mod recall;

use serde::Serialize;

use crate::backend::{Effort, Narrowing, Queries, Search, SearchProfile};
use crate::options::{SearchMethod, SearchPlan};
use crate::prepare::Prepared;
use crate::{Measure, Result, Watch};
pub(crate) use plan::column_medians;
use recall::Truth;

/// How the neighbours were found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SearchReport {
    /// Exact or approximate; never auto.
    pub method: SearchMethod,
    /// The share of true neighbours found for the sample queries. An exact search has 1.
    pub recall: f64,
    /// The number of exact queries that recall was measured on.
    pub recall_queries: Option<usize>,
    /// The width of the projection in which candidates were picked.
    pub projection: Option<usize>,
    /// The number of cells that the rows were split into.
    pub cells: Option<usize>,
    /// The number of cells that each row scanned.
    pub probes: Option<usize>,
    /// The number of rows that each row ranked by true distance.
    pub candidates: Option<usize>,
}

impl SearchReport {
    #[doc(hidden)]
    pub const EXACT: Self = Self {
        method: SearchMethod::Exact,
        recall: 1.0,
        recall_queries: None,
        projection: None,
        cells: None,
        probes: None,
        candidates: None,
    };
}

/// The shares of the stage's progress bar at which the index is begun, and the full search.
const INDEX_BEGINS: f64 = 0.1;
const SEARCH_BEGINS: f64 = 0.25;

/// Whether the search goes without an index.
pub fn is_exact(plan: &SearchPlan, profile: SearchProfile) -> bool {
    match plan.method {
        SearchMethod::Auto => profile.prefer_exact || plan.recall == 1.0,
        method => method == SearchMethod::Exact,
    }
}

/// Each row's `k ≥ 1` neighbours, with distances in the prepared table's units.
pub fn find<B: Search>(
    backend: &B,
    data: &Prepared<'_, B>,
    plan: &SearchPlan,
    k: usize,
    seed: u64,
    watch: Watch<'_>,
    warnings: &mut Vec<String>,
) -> Result<(B::Neighbors, SearchReport)> {
    let (rows, columns) = backend.shape(&data.table);
    let profile = backend.search_profile(rows, columns, k, Measure::of(plan.metric));
    let searcher = Searcher::tuned(backend, data, plan, (k, is_exact(plan, profile)), seed, watch, warnings)?;
    let watch = if searcher.index.is_some() { watch.part(SEARCH_BEGINS, 1.0) } else { watch };
    Ok((searcher.search(backend, &data.table, Queries::All, k, watch)?, searcher.report))
}

/// A way to search one table that reaches the plan's recall.
pub struct Searcher<I> {
    index: Option<(I, Effort)>,
    measure: Measure,
    pub report: SearchReport,
}

impl<I> Searcher<I> {
    pub fn exact(measure: Measure) -> Self {
        Self { index: None, measure, report: SearchReport::EXACT }
    }

    /// For lists of `k`, unless `exact` with an index that is built and tuned here.
    pub fn tuned<B: Search<Index = I>>(
        backend: &B,
        data: &Prepared<'_, B>,
        plan: &SearchPlan,
        (k, exact): (usize, bool),
        seed: u64,
        watch: Watch<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let ((rows, columns), measure) = (backend.shape(&data.table), Measure::of(plan.metric));
        if !exact {
            let profile = backend.search_profile(rows, columns, k, measure);
            let job = Job { backend, data, measure, profile, k, seed, target: plan.recall };
            if let Some(searcher) = job.tuned_index(watch)? {
                return Ok(searcher);
            }
            warnings.push(format!(
                "no index reached a recall of {} on this data, so the search is exact",
                plan.recall
            ));
        }
        Ok(Self::exact(measure))
    }

    pub fn search<B: Search<Index = I>>(
        &self,
        backend: &B,
        table: &B::Table<'_>,
        queries: Queries<'_>,
        k: usize,
        watch: Watch<'_>,
    ) -> Result<B::Neighbors> {
        match &self.index {
            Some((index, effort)) => backend.search_index(table, index, queries, k, *effort, watch),
            None => backend.search_exact(table, self.measure, queries, k, watch),
        }
    }
}

struct Job<'a, 'data, B: Search> {
    backend: &'a B,
    data: &'a Prepared<'data, B>,
    measure: Measure,
    profile: SearchProfile,
    k: usize,
    seed: u64,
    target: f64,
}

impl<B: Search> Job<'_, '_, B> {
    /// Tries a projected index, then a whole one, then one with all its bits. `None` if none reaches the target.
    fn tuned_index(&self, watch: Watch<'_>) -> Result<Option<Searcher<B::Index>>> {
        let Self { backend, data, k, .. } = *self;
        let truth =
            Truth::find(backend, &data.table, self.measure, k, self.seed, watch.part(0.0, INDEX_BEGINS))?;
        let mut plan = plan::index_plan(backend, data, self.measure, self.profile, self.seed)?;
        loop {
            let index = backend.build_index(&data.table, &plan, watch.part(INDEX_BEGINS, SEARCH_BEGINS))?;
            let projection = plan.projection.take().map(|axes| axes.columns());
            let narrowed = plan.narrowed || self.profile.narrowing == Narrowing::Fine;
            let spare = if projection.is_some() { k / 3 + 6 } else { usize::from(narrowed) * (k / 16 + 2) };
            let probing_share = if projection.is_some() { 0.55 } else { 0.75 };
            if let Some((effort, recall)) =
                self.tune(&index, &truth, plan.cells, spare, probing_share, watch)?
            {
                let report = SearchReport {
                    method: SearchMethod::Approximate,
                    recall,
                    recall_queries: Some(truth.queries.len()),
                    projection,
                    cells: Some(plan.cells),
                    probes: Some(effort.probes),
                    candidates: Some(effort.candidates),
                };
                return Ok(Some(Searcher { index: Some((index, effort)), measure: self.measure, report }));
            }
            if projection.is_none() && !std::mem::take(&mut plan.narrowed) {
                return Ok(None);
            }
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
        let others = backend.shape(&data.table).0 - 1;
        let mut ranks = backend.probe_ranks(&data.table, index, &truth.queries, truth.lists.all_indices())?;
        // Where ties leave a choice, the listed row is not the only right answer: ask only for the nearer ones.
        truth.forgive_ties(&mut ranks);
        ranks.sort_unstable();
        let probing_loss = |probes: usize| {
            1.0 - ranks.partition_point(|&rank| (rank as usize) < probes) as f64 / ranks.len() as f64
        };

        let budget = 1.0 - self.target;
        let probes =
            (1..cells).find(|&probes| probing_loss(probes) <= probing_share * budget).unwrap_or(cells);
        // Beyond this, ranking candidates costs more than a better index would.
        let most_candidates = (6 * k + 128).min(others);
        let mut effort = Effort { probes, candidates: (k + spare).min(others) };
        loop {
            let sample = Queries::Rows(&truth.queries);
            let quiet = watch.part(SEARCH_BEGINS, SEARCH_BEGINS);
            let found = backend.search_index(&data.table, index, sample, k, effort, quiet)?;
            let recall = truth.recall_of(&backend.download_neighbors(found)?);
            if recall.mean - recall.standard_error >= self.target {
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
