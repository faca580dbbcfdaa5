//! The neighbour search's policy: exact or indexed, which index, and how much effort.
//!
//! Effort is raised until recall, measured on a sample of exact queries, reaches its target.

mod mutual;
mod plan;
mod recall;
mod tuning;

use serde::Serialize;

use crate::backend::{Queries, Search, SearchProfile};
use crate::options::{SearchMethod, SearchPlan};
use crate::prepare::Prepared;
use crate::{Measure, Result, Watch};
pub(crate) use plan::column_medians;
use tuning::{Job, Tuned};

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
    /// Whether each row was also offered the rows that scanned its cell.
    pub mutual: bool,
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
        mutual: false,
    };
}

/// The shares of the stage's progress bar at which the sample's exact search begins, and the full search.
const TRUTH_BEGINS: f64 = 0.15;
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
    if let Some(tuned) = &searcher.index
        && let Some((lists, effort, recall)) =
            mutual::search(backend, &data.table, tuned, plan.recall, watch)?
    {
        return Ok((
            lists,
            SearchReport {
                recall,
                probes: Some(effort.probes),
                candidates: Some(effort.candidates),
                mutual: true,
                ..searcher.report
            },
        ));
    }
    Ok((searcher.search(backend, &data.table, Queries::All, k, watch)?, searcher.report))
}

/// A way to search one table that reaches the plan's recall.
pub struct Searcher<I> {
    index: Option<Tuned<I>>,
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
            Some(tuned) => backend.search_index(table, &tuned.index, queries, k, tuned.effort, watch),
            None => backend.search_exact(table, self.measure, queries, k, watch),
        }
    }
}
