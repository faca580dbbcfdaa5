//! Builds an inverted file, and finds the fewest probes and candidates with which it reaches the target recall.

use super::budget::Budget;
use super::plan::index_plan;
use super::probes::ProbeRanks;
use crate::backend::{IvfPlan, Quantization, Queries, Search, SearchParams};
use crate::context::Context;
use crate::error::Result;
use crate::index::recall::{GroundTruth, tune};
use crate::index::traits::{IndexRequest, SearchReport};
use crate::options::SearchMethod;
use crate::table::DenseTable;
use crate::warning::Warning;

/// The fractions of the progress bar at which the sample's exact search begins, and the full search.
const TRUTH_BEGINS: f64 = 0.15;
pub(crate) const SEARCH_BEGINS: f64 = 0.25;

/// An index with the parameters that reach the target, and what that was measured on.
pub(crate) struct Tuned<I> {
    pub index: I,
    pub plan: IvfPlan,
    pub params: SearchParams,
    pub truth: GroundTruth,
    pub report: SearchReport,
}

/// An index as it was first built, and the sample that it is judged on.
pub(crate) struct Trained<I> {
    pub index: I,
    pub plan: IvfPlan,
    pub truth: GroundTruth,
    /// Of the sample's own probes.
    pub ranks: ProbeRanks,
}

impl<I> Trained<I> {
    pub fn new<B: Search<Index = I>>(
        backend: &B,
        data: &DenseTable<'_, B>,
        budget: &Budget,
        request: IndexRequest<'_>,
        context: Context<'_>,
    ) -> Result<Self> {
        let (table, measure) = (&data.table, request.measure());
        let plan = index_plan(backend, data, measure, budget, request.seed)?;
        let index = backend.build_index(table, &plan, context.part(0.0, TRUTH_BEGINS))?;
        let truth = GroundTruth::find((budget.queries.clone(), budget.sample_rows), request, |rows| {
            let context = context.part(TRUTH_BEGINS, SEARCH_BEGINS);
            backend
                .download_neighbors(backend.search_sample(table, &index, measure, rows, request.k, context)?)
        })?;
        Self::fitted(backend, table, index, plan, truth)
    }

    fn fitted<B: Search<Index = I>>(
        backend: &B,
        table: &B::Table<'_>,
        mut index: I,
        plan: IvfPlan,
        truth: GroundTruth,
    ) -> Result<Self> {
        backend.fit_probes(&mut index, &truth.queries, truth.lists.all_indices(), 1.0 - truth.target)?;
        Ok(Self { ranks: ProbeRanks::own(backend, table, &index, &truth)?, index, plan, truth })
    }

    /// Tries a projected index, then one of all columns, then one without quantisation. `None`, with a warning, if
    /// none reaches the target.
    pub fn tune<B: Search<Index = I>>(
        mut self,
        backend: &B,
        table: &B::Table<'_>,
        budget: &Budget,
        context: Context<'_>,
    ) -> Result<Option<Tuned<I>>> {
        let context = context.part(SEARCH_BEGINS, SEARCH_BEGINS);
        loop {
            let found = least_params(backend, table, &self, budget, context)?;
            let Self { index, mut plan, truth, .. } = self;
            if let Some((params, recall)) = found {
                let report = SearchReport {
                    method: SearchMethod::Approximate,
                    recall,
                    recall_queries: Some(truth.queries.len()),
                    projection: plan.projection.as_ref().map(|axes| axes.columns()),
                    cells: Some(plan.cells),
                    probes: Some(params.probes),
                    candidates: Some(params.candidates),
                    ..SearchReport::EXACT
                };
                return Ok(Some(Tuned { index, plan, params, truth, report }));
            }
            if plan.projection.take().is_none() && !std::mem::take(&mut plan.quantized) {
                context.warn(Warning::RecallNotReached(truth.target));
                return Ok(None);
            }
            drop(index);
            let index = backend.build_index(table, &plan, context)?;
            self = Self::fitted(backend, table, index, plan, truth)?;
        }
    }
}

/// The cheapest parameters found that reach the target, and their recall.
///
/// A neighbour is missed either because its cell is not probed or because the coarse copy ranks it too low. The first
/// loss is known for every number of probes, so only the second needs trials. All rows get the same parameters:
/// choosing them for each row saves next to nothing at equal recall.
fn least_params<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    Trained { index, plan, truth, ranks }: &Trained<B::Index>,
    budget: &Budget,
    context: Context<'_>,
) -> Result<Option<(SearchParams, f64)>> {
    let (k, allowed_loss) = (truth.lists.k(), 1.0 - truth.target);
    let quantized = plan.quantized || budget.profile.quantization == Quantization::Fine;
    // The first trial has so many spare candidates, and probes that cause this share of the allowed loss.
    let (spare, probing_share) = if plan.projection.is_some() {
        (k / 3 + 6, 0.55)
    } else {
        (usize::from(quantized) * (k / 16 + 2), 0.75)
    };
    let most_candidates = SearchParams::max_candidates(budget.length).min(backend.shape(table).0 - 1);
    let first = SearchParams {
        probes: ranks.least_probes(probing_share * allowed_loss),
        candidates: (k + spare).max(budget.length).min(most_candidates),
    };
    let trial = |params| {
        let found = backend.search_index(table, index, Queries::Rows(&truth.queries), k, params, context)?;
        Ok((truth.recall_of(&backend.download_neighbors(found)?), params))
    };
    let raise = |SearchParams { probes, candidates }, recall: f64| {
        let ranking_loss = 1.0 - recall - (1.0 - ranks.recall(probes).mean);
        let ranking_at_fault = ranking_loss > (1.0 - probing_share) * allowed_loss * 0.7;
        if (ranking_at_fault || probes == plan.cells) && candidates < most_candidates {
            return Some(SearchParams {
                probes,
                candidates: (k + (candidates - k) * budget.spare_quarters / 4 + 3).min(most_candidates),
            });
        }
        // With candidates exhausted, only ties in unprobed cells can still be the cause: find out fast.
        let growth = if ranking_at_fault { probes } else { probes.div_ceil(8) };
        (probes < plan.cells).then(|| SearchParams { probes: (probes + growth).min(plan.cells), candidates })
    };
    tune(truth.target, Some(first), trial, raise)
}
