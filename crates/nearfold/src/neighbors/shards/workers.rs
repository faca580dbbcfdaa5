//! Searches each shard, and merges its lists into those of all rows.
//!
//! On a GPU with two queues, one shard is gathered and copied while another is searched.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::{merge_lists, shard_search, stretches};
use nearfold_core::index::{self, IndexRequest, SearchReport, Table};
use nearfold_core::options::SearchMethod;
use nearfold_core::{Context, Neighbors, Result};

use super::members::Shards;
use crate::call::Run;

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
    let (count, queue, merged) =
        (tasks.len(), Mutex::new(tasks.into_iter()), Mutex::new((lists, Vec::new())));
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let work = |backend: &B| {
        let mut buffer = Vec::new();
        let outcome = std::iter::from_fn(|| queue().next()).try_for_each(|(shard, stretches, place)| {
            let context = context.part(place.start as f64 / visits as f64, place.end as f64 / visits as f64);
            shards.with_table(backend, (shard, &stretches), &mut buffer, |members, table| {
                let request = IndexRequest { k: request.k.min(members.len() - 1), ..request };
                let plan = shard_search(backend, backend.shape(&table.table), request, recall);
                let (found, report) = index::all_neighbors(
                    backend,
                    Table::Dense(table),
                    IndexRequest { plan: &plan, ..request },
                    context,
                )?;
                let (found, mut merged) = (
                    backend.download_neighbors(found)?,
                    merged.lock().unwrap_or_else(PoisonError::into_inner),
                );
                merge_lists(
                    merged.0,
                    (members, &found),
                    |_, index| Some(members[index as usize]),
                    context.threads(),
                );
                merged.1.push(report);
                Ok(())
            })
        });
        // An error stops the other queue too.
        outcome.inspect_err(|_| queue().by_ref().for_each(drop))
    };
    std::thread::scope(|scope| {
        let start = |open: Box<dyn FnOnce() -> Result<B> + Send>| {
            std::thread::Builder::new().spawn_scoped(scope, || work(&open()?))
        };
        // A thread that cannot start leaves its share to this one.
        let second = run.backend.second_queue().filter(|_| count > 1).and_then(|open| start(open).ok());
        let own = work(run.backend);
        own.and(
            second.map_or(Ok(()), |thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }),
        )
    })?;

    let mut reports = merged.into_inner().unwrap_or_else(PoisonError::into_inner).1;
    let mut report = SearchReport::EXACT;
    if count == 1 {
        report = reports.remove(0);
    } else if reports.iter().any(|report| report.method != SearchMethod::Exact) {
        report.method = SearchMethod::Approximate;
    }
    (report.shards, report.overlap) = (Some(count), Some(visits as f64 / rows as f64));
    Ok(report)
}
