//! The effort of a mutual search. No sample can try it, so its recall is predicted and then measured on its result.

use super::SearchReport;
use super::recall::ProbeRanks;
use super::tuning::Tuned;
use crate::backend::{Effort, Search};
use crate::{Result, Watch};

/// The share of the allowed loss that is left for ranking. Candidates cost little beside so many probes, so there
/// are half as many again as each row would need alone.
const RANKING_SHARE: f64 = 0.1;

/// All rows' lists, and how they were found; or `None` if each row is better off searching alone.
pub(super) fn search<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    Tuned { index, effort: alone, truth, report, .. }: &Tuned<B::Index>,
    target: f64,
    watch: Watch<'_>,
) -> Result<Option<(B::Neighbors, SearchReport)>> {
    if !backend.mutual_search_pays(table, index, *alone) {
        return Ok(None);
    }
    let ranks = ProbeRanks::mutual(backend, table, index, truth)?;
    let suffice = |&probes: &usize| ranks.recall(probes).reaches(target + RANKING_SHARE * (1.0 - target));
    let probes = (ranks.least_probes(1.0 - target)..alone.probes).find(suffice).unwrap_or(alone.probes);
    let mut effort =
        Effort { probes, candidates: (3 * alone.candidates / 2).min(backend.shape(table).0 - 1) };
    while 3 * effort.probes <= 2 * alone.probes {
        let lists = backend.search_mutually(table, index, truth.lists.k(), effort, watch)?;
        let lists = backend.download_neighbors(lists)?;
        let recall = truth.recall_among_all(&lists);
        if recall.reaches(target) {
            let (probes, candidates) = (Some(effort.probes), Some(effort.candidates));
            let report =
                SearchReport { recall: recall.mean, probes, candidates, mutual: true, ..report.clone() };
            return Ok(Some((backend.upload_neighbors(lists)?, report)));
        }
        effort.probes += effort.probes.div_ceil(3);
    }
    Ok(None)
}
