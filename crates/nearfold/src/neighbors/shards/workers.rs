//! Searches each shard, and merges its lists into those of all rows.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::{merge_lists, shard_search, stretches};
use nearfold_core::index::{self, IndexRequest, SearchReport, Table};
use nearfold_core::options::SearchMethod;
use nearfold_core::{Context, Neighbors, Result};

use super::members::Shards;
use crate::call::{Run, on_queues};

/// One search: a shard, two stretches of its members, and their place among those of all searches.
type Task = (usize, [Range<usize>; 2], Range<usize>);

/// Each search is to reach the `recall`. The report is that of the only search, or else says whether all were exact.
pub(super) fn search_shards<B: Kernels>(
    run: &Run<'_, B>,
    shards: &Shards<'_, '_>,
    (request, recall): (IndexRequest<'_>, f64),
    lists: &mut Neighbors,
    context: Context<'_>,
) -> Result<SearchReport> {
    let (rows, mut tasks, mut visits) = (lists.rows(), Vec::<Task>::new(), 0);
    for (shard, members) in shards.members.iter().enumerate().filter(|shard| shard.1.len() > 1) {
        for [first, second] in stretches(members.len(), shards.data.blocks.shard_rows) {
            let place = visits..visits + first.len() + second.len();
            visits = place.end;
            tasks.push((shard, [first, second], place));
        }
    }
    let (count, lists) = (tasks.len(), Mutex::new(lists));
    let mut reports = on_queues(run.backend, tasks, |backend, (shard, stretches, place), buffer| {
        let context = context.part(place.start as f64 / visits as f64, place.end as f64 / visits as f64);
        let (members, table) = shards.load(backend, (shard, &stretches), buffer)?;
        let request = IndexRequest { k: request.k.min(members.len() - 1), ..request };
        let plan = &shard_search(backend, backend.shape(&table.table), request, recall);
        let (found, report) =
            index::all_neighbors(backend, Table::Dense(&table), IndexRequest { plan, ..request }, context)?;
        let (found, rename) =
            (backend.download_neighbors(found)?, |_, index: u32| Some(members[index as usize]));
        merge_lists(
            &mut lists.lock().unwrap_or_else(PoisonError::into_inner),
            (&members, &found),
            rename,
            context.threads(),
        );
        Ok(report)
    })?;
    let mut report = SearchReport::EXACT;
    if count == 1 {
        report = reports.remove(0);
    } else if reports.iter().any(|report| report.method != SearchMethod::Exact) {
        report.method = SearchMethod::Approximate;
    }
    (report.shards, report.overlap) = (Some(count), Some(visits as f64 / rows as f64));
    Ok(report)
}
