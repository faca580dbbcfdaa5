//! The searches that one shard takes: which rows, by what method, and in how much memory.

use std::ops::Range;

use crate::backend::{Descent, Search};
use crate::error::{Result, require};
use crate::index::estimate_all;
use crate::index::traits::IndexRequest;
use crate::memory::{Estimate, Memory};
use crate::options::{SearchMethod, SearchPlan};

/// An index rules out less within one region of the data, so a shard is searched exactly up to so many times the usual
/// rows.
const EXACT_FACTOR: usize = 2;

/// With smaller shards than this, or than this share of the rows, the searches would be all overhead.
const LEAST_ROWS: usize = 64;
const LEAST_SHARE: usize = 1024;

/// Half a shard must also hold a list of `k`.
pub fn least_shard_rows(rows: usize, k: usize) -> usize {
    (2 * (k + 1)).max(LEAST_ROWS).max(rows / LEAST_SHARE)
}

/// The size that was `asked` for, or all rows if they are fewer.
pub fn check_shard_rows(asked: usize, rows: usize, k: usize) -> Result<usize> {
    let least = least_shard_rows(rows, k).min(rows);
    require(asked >= least, "shard_rows", asked, format!("it must be at least {least}"))?;
    Ok(asked.min(rows))
}

/// For each search of a shard of so many `members`, its two stretches of them. A shard with over `shard_rows` is cut
/// into parts, and each two are searched together.
pub fn stretches(members: usize, shard_rows: usize) -> impl Iterator<Item = [Range<usize>; 2]> + Send {
    let parts = part_count(members, shard_rows);
    let part = move |number: usize| number * members / parts..(number + 1) * members / parts;
    (1..parts).flat_map(move |later| (0..later).map(move |earlier| [part(earlier), part(later)]))
}

/// The rows in all those searches together.
pub(super) fn visits(members: usize, shard_rows: usize) -> usize {
    members * (part_count(members, shard_rows) - 1)
}

fn part_count(members: usize, shard_rows: usize) -> usize {
    if members <= shard_rows { 2 } else { members.div_ceil(shard_rows / 2) }
}

pub(super) fn is_exact<B: Search>(
    backend: &B,
    (rows, columns): (usize, usize),
    request: IndexRequest<'_>,
) -> bool {
    let profile = backend.search_profile(rows.div_ceil(EXACT_FACTOR), columns, request.k, request.measure());
    match request.plan.method {
        SearchMethod::Auto => profile.prefer_exact || request.plan.recall >= 1.0,
        method => method == SearchMethod::Exact,
    }
}

/// How to search a shard of this shape, so that it reaches the `recall`.
pub fn shard_search<B: Search>(
    backend: &B,
    shape: (usize, usize),
    request: IndexRequest<'_>,
    recall: f64,
) -> SearchPlan {
    let method = if is_exact(backend, shape, request) { SearchMethod::Exact } else { request.plan.method };
    SearchPlan { method, recall, ..request.plan.clone() }
}

/// The most that the search of a shard takes, with its rows. A GPU preprocesses them first.
pub fn shard_memory<B: Descent>(
    backend: &B,
    (rows, columns): (usize, usize),
    request: IndexRequest<'_>,
    on_gpu: bool,
) -> Estimate {
    let mut estimate = Estimate::new(rows, columns, None, on_gpu);
    let table = estimate.dense_bytes(columns);
    // The rows' numbers and radii, and the lists that come back.
    estimate.held = estimate.held
        + Memory::host(estimate.dense_bytes(2))
        + Memory::layout(estimate.dense_bytes(1))
        + estimate.transfer(table + estimate.list_bytes(request.k));
    estimate.record_peak(Memory::input(2.0 * table * f64::from(on_gpu)));
    estimate.held.input = table;
    let plan = shard_search(backend, (rows, columns), request, request.plan.recall);
    estimate_all(backend, &mut estimate, IndexRequest { plan: &plan, ..request });
    estimate
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_two_members_meet_in_a_search_that_fits() {
        for (members, shard_rows) in [(0, 8), (1, 8), (9, 9), (10, 9), (31, 8), (32, 8)] {
            let searches =
                stretches(members, shard_rows).map(|both| Vec::from_iter(both.into_iter().flatten()));
            let searches = Vec::from_iter(searches);
            assert!(searches.iter().all(|rows| rows.len() <= shard_rows && rows.is_sorted()));
            assert_eq!(searches.iter().map(Vec::len).sum::<usize>(), visits(members, shard_rows));
            let meet = |a, b| searches.iter().any(|rows| rows.contains(&a) && rows.contains(&b));
            assert!((0..members).all(|a| (0..a).all(|b| meet(a, b))));
        }
    }
}
