//! A second search, for small groups that an approximate search gets wrong. So few rows hardly move the measured
//! recall, but they would be lost on the map.
//!
//! - An *isolated* group lies apart from all other rows. An inverted file is shaped by samples, which may hold no
//!   member of it. Its cells then scatter the group, and its projection may drop the one direction that sets the group
//!   apart.
//! - A *tight* group, such as near-copies of one row, is finer than a quantised or projected copy can resolve, or than
//!   the seeds of sparse rows.
//!
//! The rows that are likeliest to be in either are compared exactly.

use std::sync::LazyLock;

use super::sparse::SparseIndex;
use super::traits::Table;
use crate::backend::{Queries, Search, SearchShape, SparseKernels};
use crate::context::Context;
use crate::data::Neighbors;
use crate::error::Result;
use crate::linalg::median;
use crate::memory::{Estimate, Memory};
use crate::metric::Measure;
use crate::threads::Threads;

/// A row is tight if its last neighbour is nearer than this share of a typical row's. The rows of one group agree
/// within the same ratio.
const TIGHT: f32 = 0.5;
/// So many of each tight row's neighbours are enough to connect its group.
const LINKS: usize = 3;
/// Enough for a typical distance.
const TYPICAL_ROWS: usize = 1001;
/// Tight groups are searched together up to this many rows, since each search has a cost of its own.
const BATCH_ROWS: usize = 1024;

/// How many rows get the second search. It grows no faster than the first.
pub fn refined_row_count(rows: usize) -> usize {
    (rows / 64).min(16 * rows.isqrt())
}

/// Improves the lists of the rows in rare groups.
pub(super) fn refine<B: Search + SparseKernels>(
    backend: &B,
    table: Table<'_, '_, B>,
    measure: Measure,
    (lists, k): (&mut B::Neighbors, usize),
    context: Context<'_>,
) -> Result<()> {
    let (rows, batch_rows) = match table {
        Table::Dense(data) => (backend.shape(&data.table).0, BATCH_ROWS),
        // Indexing a batch takes time for each column.
        Table::Sparse(data) => (data.rows(), BATCH_ROWS.max(8 * data.columns().isqrt())),
    };
    // Inner products have no ratios.
    if refined_row_count(rows) < 2 || measure == Measure::NegativeDot {
        return Ok(());
    }
    context.report(0, 1)?;
    let lasts = backend.list_entries(lists, (1..=rows).map(|end| end * k - 1), 1)?;
    context.report(0, 1)?;
    let mut batches = tight_groups(backend, (lists, k), lasts.all_distances(), (measure, batch_rows))?;
    if let Table::Dense(_) = table {
        batches.push(isolated_rows(&lasts, context.threads()));
    }
    drop(lasts);
    for suspects in batches {
        let wanted = k.min(suspects.len() - 1);
        let found = match table {
            Table::Dense(data) => {
                among(backend, &data.table, &suspects, measure, (Queries::All, wanted), context)?
            }
            Table::Sparse(data) => {
                let some = data.select(&suspects);
                let found = SparseIndex::new(some.view(), measure).search(
                    backend,
                    some.view(),
                    true,
                    wanted,
                    context,
                )?;
                renumbered(backend.download_neighbors(found)?, &suspects)
            }
        };
        context.report(1, 1)?;
        let places = suspects.iter().flat_map(|&row| row as usize * k..(row as usize + 1) * k);
        let listed = backend.list_entries(lists, places, k)?;
        let (rows, improved) = improved_lists(&suspects, &listed, &found, context.threads());
        context.report(1, 1)?;
        backend.replace_lists(lists, &rows, &improved)?;
    }
    Ok(())
}

/// The `rows` whose `listed` neighbours gain from those `found`, and their new lists.
fn improved_lists(
    rows: &[u32],
    listed: &Neighbors,
    found: &Neighbors,
    threads: &Threads,
) -> (Vec<u32>, Neighbors) {
    let improve = |at: usize| Some((rows[at], merged((listed, at), (found, at))?));
    let parts = threads.split(rows.len(), |row| (row * listed.k()) as u64);
    let (mut changed, mut indices, mut distances) = (Vec::new(), Vec::new(), Vec::new());
    for (row, list) in
        threads.map(parts, |part| Vec::from_iter(part.filter_map(improve))).into_iter().flatten()
    {
        changed.push(row);
        indices.extend(list.0);
        distances.extend(list.1);
    }
    let count = changed.len();
    (changed, Neighbors::from_sorted(indices, distances, count, listed.k()))
}

/// From each list's last entry. A row that missed its group lists ordinary rows instead, whose own neighbours are much
/// nearer to them.
fn isolated_rows(lasts: &Neighbors, threads: &Threads) -> Vec<u32> {
    let radii = lasts.all_distances();
    // It stands in for the radius of a row among its own copies.
    let typical =
        LazyLock::new(|| (radii.iter().copied().map(f64::from).sum::<f64>() / radii.len() as f64) as f32);
    let isolation = |row: usize| {
        let (own, theirs) = (radii[row], radii[lasts.all_indices()[row] as usize]);
        own / if theirs > 0.0 { theirs } else { typical.max(f32::MIN_POSITIVE) }
    };
    let count = refined_row_count(radii.len());
    let best_in = |part: std::ops::Range<usize>| {
        Vec::from_iter(
            top_rows(part.clone().map(isolation), count).iter().map(|&at| part.start + at as usize),
        )
    };
    let best = threads.map(threads.split(radii.len(), |row| row as u64), best_in).concat();
    top_rows(best.iter().copied().map(isolation), count).iter().map(|&at| best[at as usize] as u32).collect()
}

/// Batches of whole groups, each in rising order, from each row's distance to its last neighbour.
///
/// A group is a connected component of tight rows. One too large for a batch is not rare, and shows in the recall.
fn tight_groups<B: Search>(
    backend: &B,
    (lists, k): (&B::Neighbors, usize),
    radii: &[f32],
    (measure, batch_rows): (Measure, usize),
) -> Result<Vec<Vec<u32>>> {
    let ratio = if measure.is_length() { TIGHT } else { TIGHT * TIGHT };
    let typical = median(radii.iter().copied().step_by(radii.len().div_ceil(TYPICAL_ROWS)).collect());
    let is_tight = |&row: &u32| radii[row as usize] > 0.0 && radii[row as usize] < ratio * typical;
    let tight = Vec::from_iter((0..radii.len() as u32).filter(is_tight));
    if tight.len() <= k + 1 {
        return Ok(Vec::new());
    }
    let places = |&row: &u32| (1..=LINKS).map(move |link| row as usize * k + (link * k).div_ceil(LINKS) - 1);
    let links = backend.list_entries(lists, tight.iter().flat_map(places), LINKS)?;

    let mut parents = Vec::from_iter(0..radii.len() as u32);
    for (at, &row) in tight.iter().enumerate() {
        for &other in links.indices(at).iter().filter(|other| is_tight(other)) {
            let (own, theirs) = (radii[row as usize], radii[other as usize]);
            if own.min(theirs) >= ratio * own.max(theirs) {
                let (a, b) = (root(&mut parents, row), root(&mut parents, other));
                parents[a.max(b) as usize] = a.min(b);
            }
        }
    }
    let mut members = Vec::from_iter(tight.iter().map(|&row| (root(&mut parents, row), row)));
    members.sort_unstable();

    let (most, mut batches) = (refined_row_count(radii.len()), Vec::<Vec<u32>>::new());
    // A smaller group is listed whole by each of its rows.
    for group in members.chunk_by(|a, b| a.0 == b.0).filter(|group| (k + 2..=most).contains(&group.len())) {
        let rows = group.iter().map(|member| member.1);
        match batches.last_mut().filter(|batch| batch.len() + group.len() <= batch_rows.min(most)) {
            Some(batch) => batch.extend(rows),
            None => batches.push(rows.collect()),
        }
    }
    batches.iter_mut().for_each(|batch| batch.sort_unstable());
    Ok(batches)
}

/// The root of a row's tree in a union-find forest. It halves the path there.
pub(super) fn root(parents: &mut [u32], mut row: u32) -> u32 {
    while parents[row as usize] != row {
        parents[row as usize] = parents[parents[row as usize] as usize];
        row = parents[row as usize];
    }
    row
}

/// The memory of [`refine`]: a few values for every row, and the exact search.
pub(super) fn memory<B: Search>(backend: &B, estimate: &Estimate, k: usize) -> Memory {
    Memory::input(estimate.dense_bytes(3 * LINKS))
        + Memory::host(estimate.dense_bytes(4 + 3 * LINKS))
        + search_memory(backend, estimate, k)
}

/// A copy of the rows that get a second search, with their lists.
pub(super) fn search_memory<B: Search>(backend: &B, estimate: &Estimate, k: usize) -> Memory {
    let (rows, columns) = (refined_row_count(estimate.rows).max(1), estimate.columns);
    let search =
        backend.search_bytes(SearchShape { rows, columns, queries: rows, others: 0, k, index: None });
    let copies = rows as f64 * (4.0 * columns as f64 + 12.0 * k as f64);
    // The host also holds the improved lists, apart and then together.
    Memory::input(search + copies) + Memory::host(copies + 24.0 * (rows * k) as f64)
}

/// The `count` rows with the largest scores, in rising order. No score is negative.
pub(super) fn top_rows(scores: impl Iterator<Item = f32>, count: usize) -> Vec<u32> {
    let (mut best, mut bar) = (Vec::with_capacity(2 * count + 1), u64::MAX);
    for (row, score) in scores.enumerate() {
        let entry = u64::from(!score.to_bits()) << 32 | row as u64;
        if entry < bar {
            best.push(entry);
            if best.len() > 2 * count {
                bar = *best.select_nth_unstable(count).1;
                best.truncate(count);
            }
        }
    }
    best.sort_unstable();
    let mut rows = Vec::from_iter(best.iter().take(count).map(|&entry| entry as u32));
    rows.sort_unstable();
    rows
}

/// An exact search among some of the table's rows, in the table's numbering.
pub(super) fn among<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    rows: &[u32],
    measure: Measure,
    (queries, k): (Queries<'_>, usize),
    context: Context<'_>,
) -> Result<Neighbors> {
    let some = backend.as_table(backend.select_rows(table, rows)?);
    Ok(renumbered(
        backend.download_neighbors(backend.search_exact(&some, measure, queries, k, context)?)?,
        rows,
    ))
}

/// Lists among these `rows`, in the table's numbering.
pub(super) fn renumbered(found: Neighbors, rows: &[u32]) -> Neighbors {
    let (count, k, (mut indices, distances)) = (found.rows(), found.k(), found.into_parts());
    indices.iter_mut().for_each(|index| *index = rows[*index as usize]);
    Neighbors::from_sorted(indices, distances, count, k)
}

/// A list with the nearer entries of another, if that has any.
pub(super) fn merged(
    (lists, list): (&Neighbors, usize),
    (others, other): (&Neighbors, usize),
) -> Option<(Vec<u32>, Vec<f32>)> {
    let (indices, distances) = (lists.indices(list), lists.distances(list));
    let nearer = others.distances(other).partition_point(|&distance| distance < distances[lists.k() - 1]);
    // Usually all of them are listed, in the same order.
    let mut rest = indices.iter();
    if others.indices(other)[..nearer].iter().all(|index| rest.any(|listed| listed == index)) {
        return None;
    }
    // By index alone, since two kernels may round one distance differently.
    let offered = others.distances(other).iter().zip(&others.indices(other)[..nearer]);
    let mut new = offered.filter(|(_, index)| !indices.contains(index)).peekable();
    new.peek()?;
    let mut old = distances.iter().zip(indices).peekable();
    let nearest = || new.next_if(|new| old.peek().is_none_or(|old| new < old)).or_else(|| old.next());
    Some(std::iter::from_fn(nearest).take(lists.k()).map(|(&distance, &index)| (index, distance)).unzip())
}
