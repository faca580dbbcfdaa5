//! Searches each shard, and merges its lists into those of all rows.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::{merge_lists, shard_search, stretches};
use nearfold_core::index::{self, IndexRequest, SearchReport, Table};
use nearfold_core::options::SearchMethod;
use nearfold_core::table::DenseTable;
use nearfold_core::{Context, Neighbors, Result};

use super::members::Shards;
use crate::call::{HELD_SHARDS, Run, on_queues};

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
    let lists = || lists.lock().unwrap_or_else(PoisonError::into_inner);
    // A room is the right to hold a shard's rows, with the buffer for them.
    let rooms =
        Vec::from_iter((0..shards.data.blocks.queues.min(HELD_SHARDS)).map(|_| Mutex::new(Vec::new())));
    let tasks = Vec::from_iter(rooms.iter().cycle().zip(tasks));
    // One more queue than there is room for shards, so that one can merge while the others load and search.
    let mut reports = on_queues(run.backend, HELD_SHARDS + 1, tasks, |backend, (room, task), _| {
        let (shard, stretches, place) = task;
        let context = context.part(place.start as f64 / visits as f64, place.end as f64 / visits as f64);
        let members = shards.rows((shard, &stretches));
        let radii = radii(&lists(), &members);
        let (found, report) = {
            let mut room = room.lock().unwrap_or_else(PoisonError::into_inner);
            let table = shards.load(backend, (shard, &stretches), &members, &mut room)?;
            search(backend, &table, (request, recall), &radii, context)?
        };
        let found = backend.download_neighbors(found)?;
        let rename = |_, index: u32| Some(members[index as usize]);
        merge_lists(&mut lists(), (&members, &found), rename, context.threads());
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

/// How far the lists of these `rows` reach. Nothing farther can join one, whichever shards are merged meanwhile.
fn radii(lists: &Neighbors, rows: &[u32]) -> Vec<f32> {
    rows.iter().map(|&row| lists.distances(row as usize)[lists.k() - 1]).collect()
}

fn search<B: Kernels>(
    backend: &B,
    shard: &DenseTable<'_, B>,
    (request, recall): (IndexRequest<'_>, f64),
    radii: &[f32],
    context: Context<'_>,
) -> Result<(B::Neighbors, SearchReport)> {
    let request = IndexRequest { k: request.k.min(radii.len() - 1), ..request };
    let plan = &shard_search(backend, backend.shape(&shard.table), request, recall);
    if plan.method != SearchMethod::Exact {
        return index::all_neighbors(backend, Table::Dense(shard), IndexRequest { plan, ..request }, context);
    }
    Ok((
        backend.search_within(&shard.table, request.measure(), radii, request.k, context)?,
        SearchReport::EXACT,
    ))
}
