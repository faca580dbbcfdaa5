//! The neighbour search's policy: exact or indexed, which index, and how much effort.
//!
//! Effort is raised until recall, measured on a sample of exact queries, reaches its target.

mod mutual;
mod plan;
mod rare;
mod recall;
mod tuning;

use serde::Serialize;

use crate::backend::{Effort, Queries, Search, SearchProfile};
use crate::options::{SearchMethod, SearchPlan};
use crate::prepare::Prepared;
use crate::{MatrixView, Measure, Neighbors, Result, Watch};
pub(crate) use plan::column_medians;
use rare::Unusual;
pub use rare::{RANDOM_DIRECTIONS, suspect_count};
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
    let (table, job) = (&data.table, Job::new(backend, data, plan, k, seed));
    let tuned = if is_exact(plan, job.profile) { None } else { job.tuned_index(watch, warnings)? };
    let Some(tuned) = tuned else {
        return Ok((backend.search_exact(table, job.measure, Queries::All, k, watch)?, SearchReport::EXACT));
    };
    let (watch, done) = (watch.part(SEARCH_BEGINS, 1.0), watch.part(1.0, 1.0));
    let (mut lists, report) = match mutual::search(backend, table, &tuned, plan.recall, watch)? {
        Some(found) => found,
        None => (
            backend.search_index(table, &tuned.index, Queries::All, k, tuned.effort, watch)?,
            tuned.report.clone(),
        ),
    };
    drop(tuned);
    rare::reunite(backend, table, job.measure, (&mut lists, k), done)?;
    Ok((lists, report))
}

/// A way to search one table, for rows from elsewhere, that reaches the plan's recall.
pub struct Searcher<I> {
    index: Option<(I, Effort)>,
    unusual: Option<Unusual>,
    measure: Measure,
    pub report: SearchReport,
}

impl<I> Searcher<I> {
    pub fn exact(measure: Measure) -> Self {
        Self { index: None, unusual: None, measure, report: SearchReport::EXACT }
    }

    /// For lists of up to `k`, with an index that is built and tuned here.
    pub fn tuned<B: Search<Index = I>>(
        backend: &B,
        data: &Prepared<'_, B>,
        plan: &SearchPlan,
        k: usize,
        seed: u64,
        watch: Watch<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let job = Job::new(backend, data, plan, k, seed);
        let Some(Tuned { index, plan, effort, truth, report }) = job.tuned_index(watch, warnings)? else {
            return Ok(Self::exact(job.measure));
        };
        let unusual = plan
            .projection
            .map(|axes| Unusual::find(backend, &data.table, (plan.centre, &axes), &truth, seed));
        Ok(Self { index: Some((index, effort)), unusual: unusual.transpose()?, measure: job.measure, report })
    }

    pub fn search<B: Search<Index = I>>(
        &self,
        backend: &B,
        table: &B::Table<'_>,
        queries: MatrixView<'_>,
        k: usize,
        watch: Watch<'_>,
    ) -> Result<Neighbors> {
        let mut lists = backend.download_neighbors(match &self.index {
            Some((index, effort)) => {
                backend.search_index(table, index, Queries::Others(queries), k, *effort, watch)?
            }
            None => backend.search_exact(table, self.measure, Queries::Others(queries), k, watch)?,
        })?;
        if let Some(unusual) = &self.unusual {
            unusual.offer(backend, table, self.measure, (queries, &mut lists), watch.part(1.0, 1.0))?;
        }
        Ok(lists)
    }
}
