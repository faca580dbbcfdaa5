//! A search in which each row is also offered the rows that probe its cell, and so needs fewer probes.
//!
//! No sample can try it, so its recall is predicted, and then measured on its result.

use super::probes::ProbeRanks;
use super::tuning::Tuned;
use crate::backend::{Search, SearchParams};
use crate::context::Context;
use crate::error::Result;
use crate::index::recall::tune;
use crate::index::traits::SearchReport;

/// The share of the allowed loss that is left for ranking. Candidates cost little beside so many probes, so there
/// are half as many again as each row would need alone. Twice as many would avoid nearly every second run, but slow
/// each first one by about a sixth.
const RANKING_SHARE: f64 = 0.1;

/// All rows' lists, and how they were found; or `None` if each row is better off searching alone.
pub(super) fn search<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    Tuned { index, params: alone, truth, report, .. }: &Tuned<B::Index>,
    context: Context<'_>,
) -> Result<Option<(B::Neighbors, SearchReport)>> {
    if !backend.mutual_search_pays(table, index, *alone) {
        return Ok(None);
    }
    let (ranks, target) = (ProbeRanks::mutual(backend, table, index, truth)?, truth.target);
    let suffice = |&probes: &usize| ranks.recall(probes).reaches(target + RANKING_SHARE * (1.0 - target));
    let first = (ranks.least_probes(1.0 - target)..alone.probes).find(suffice).unwrap_or(alone.probes);
    let candidates = (3 * alone.candidates / 2).min(backend.shape(table).0 - 1);
    let if_it_saves = |probes: usize| (3 * probes <= 2 * alone.probes).then_some(probes);
    let trial = |probes| {
        let params = SearchParams { probes, candidates };
        let lists = backend.download_neighbors(backend.search_mutually(
            table,
            index,
            truth.lists.k(),
            params,
            context,
        )?)?;
        Ok((truth.recall_among_all(&lists), (lists, probes)))
    };
    let raise = |probes: usize, _| if_it_saves(probes + probes.div_ceil(3));
    let Some(((lists, probes), recall)) = tune(target, if_it_saves(first), trial, raise)? else {
        return Ok(None);
    };
    let report = SearchReport {
        recall,
        probes: Some(probes),
        candidates: Some(candidates),
        mutual: true,
        ..report.clone()
    };
    Ok(Some((backend.upload_neighbors(lists)?, report)))
}
