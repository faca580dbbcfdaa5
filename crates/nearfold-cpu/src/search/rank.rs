//! Ranks shortlisted rows by their true distances.

use nearfold_core::{MatrixView, Measure};

use super::panels::{Term, with_term};
use super::shortlist::{Shortlist, entry, score_of};
use crate::simd::{Lanes, SimdLevel, Vector, prefetch, with_simd};

/// Rows compared with a query at once, which keeps several loads from memory in flight.
const GROUP: usize = 4;

/// The queries that are ranked together fit in the second-level cache with this many values.
const SHARED_VALUES: usize = 80 * 1024;
/// Narrower rows are read in less time than it takes to sort the pairs.
const LEAST_SHARED_COLUMNS: usize = 320;

/// Writes the nearest of `list` to `query`, as many as `indices` holds.
pub(super) fn write_nearest(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    query: &[f32],
    list: &mut Shortlist,
    output: (&mut [u32], &mut [f32]),
) {
    let entries = list.trim();
    rescore(simd, data, measure, query, entries);
    write_least(entries, output);
}

pub(super) fn write_least(entries: &mut [u64], (indices, distances): (&mut [u32], &mut [f32])) {
    entries.sort_unstable();
    for ((index, distance), &entry) in indices.iter_mut().zip(distances).zip(&entries[..]) {
        (*index, *distance) = (entry as u32, score_of(entry));
    }
}

/// Gives each entry its row's true distance from `query`.
pub(super) fn rescore(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    query: &[f32],
    entries: &mut [u64],
) {
    let count = entries.len();
    with_simd!(simd, |simd| {
        for from in (0..count).step_by(GROUP) {
            let row = |at: usize| data.row(entries[at.min(count - 1)] as u32 as usize);
            let (rows, ahead) =
                (std::array::from_fn(|at| row(from + at)), std::array::from_fn(|at| row(from + GROUP + at)));
            let sums = with_term!(Term::of(measure), |term| sums(simd, term, [query; GROUP], rows, ahead));
            for (listed, sum) in entries[from..].iter_mut().zip(sums) {
                *listed = entry(distance(measure, sum), *listed as u32);
            }
        }
    });
}

/// The same for many queries, each near the one before. They share candidates, so the pairs are taken in the order
/// of the candidates, and each of these comes from memory once. `pairs` is scratch space.
pub(super) fn rescore_all(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    queries: &[&[f32]],
    lists: &mut [Shortlist],
    pairs: &mut Vec<u64>,
) {
    let columns = data.columns();
    if !(LEAST_SHARED_COLUMNS..SHARED_VALUES / 16).contains(&columns) {
        return queries
            .iter()
            .zip(lists)
            .for_each(|(query, list)| rescore(simd, data, measure, query, list.trim()));
    }
    for (queries, lists) in
        queries.chunks(SHARED_VALUES / columns).zip(lists.chunks_mut(SHARED_VALUES / columns))
    {
        pairs.clear();
        for (query, list) in (0..).zip(&mut *lists) {
            pairs.extend(list.take().map(|listed| listed << 32 | query));
        }
        pairs.sort_unstable();
        let (count, row) = (pairs.len(), |pair: u64| (pair >> 32) as u32);
        let mut fetched = 0;
        with_simd!(simd, |simd| {
            for from in (0..count).step_by(GROUP) {
                let group: [u64; GROUP] = std::array::from_fn(|at| pairs[(from + at).min(count - 1)]);
                let rows = group.map(|pair| data.row(row(pair) as usize));
                let mut ahead = rows;
                let end = count.min(from + 3 * GROUP);
                let fresh = (fetched.max(1)..end).filter(|&at| row(pairs[at]) != row(pairs[at - 1]));
                ahead
                    .iter_mut()
                    .zip(fresh)
                    .for_each(|(ahead, at)| *ahead = data.row(row(pairs[at]) as usize));
                fetched = end;
                let asked = group.map(|pair| queries[pair as u32 as usize]);
                let sums = with_term!(Term::of(measure), |term| sums(simd, term, asked, rows, ahead));
                for (&pair, sum) in pairs[from..].iter().zip(sums) {
                    lists[pair as u32 as usize].push(entry(distance(measure, sum), row(pair)));
                }
            }
        });
    }
}

#[inline(always)]
fn distance(measure: Measure, sum: f32) -> f32 {
    match measure {
        Measure::Euclidean => sum.sqrt(),
        Measure::HalfSquared => sum / 2.0,
        Measure::Manhattan => sum,
        Measure::NegativeDot => -sum,
    }
}

/// Sums `term` between each query and its row, while fetching the rows `ahead`.
#[inline(always)]
fn sums<S: Lanes>(
    simd: S,
    term: Term,
    queries: [&[f32]; GROUP],
    rows: [&[f32]; GROUP],
    ahead: [&[f32]; GROUP],
) -> [f32; GROUP] {
    let (lanes, columns) = (Vector::<S>::LANES, rows[0].len());
    assert!(queries.iter().chain(&rows).all(|row| row.len() == columns));
    let mut sums = [[Vector::splat(simd, 0.0); 2]; GROUP];
    let mut at = 0;
    while at + 2 * lanes <= columns {
        for (((sums, query), row), ahead) in sums.iter_mut().zip(queries).zip(rows).zip(ahead) {
            prefetch(ahead.as_ptr().wrapping_add(at));
            // SAFETY: both are `columns` long.
            let (query, row) =
                unsafe { (query.get_unchecked(at..at + 2 * lanes), row.get_unchecked(at..at + 2 * lanes)) };
            sums[0] = term.add(Vector::load(simd, query), Vector::load(simd, row), sums[0]);
            sums[1] =
                term.add(Vector::load(simd, &query[lanes..]), Vector::load(simd, &row[lanes..]), sums[1]);
        }
        at += 2 * lanes;
    }
    while at < columns {
        let rest = at..columns.min(at + lanes);
        for (((sums, query), row), ahead) in sums.iter_mut().zip(queries).zip(rows).zip(ahead) {
            prefetch(ahead.as_ptr().wrapping_add(at));
            let values = Vector::load_short(simd, &query[rest.clone()]);
            sums[0] = term.add(values, Vector::load_short(simd, &row[rest.clone()]), sums[0]);
        }
        at += lanes;
    }
    let mut totals = [0.0; GROUP];
    for (total, sums) in totals.iter_mut().zip(sums) {
        *total = (sums[0] + sums[1]).sum();
    }
    totals
}
