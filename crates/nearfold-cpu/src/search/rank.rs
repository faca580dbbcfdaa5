//! Ranks shortlisted rows by their true distances.

use nearfold_core::{MatrixView, Measure};

use super::pairs::Pairs;
use super::panels::{Term, with_term};
use super::shortlist::{Shortlist, entry, score_of};
use crate::simd::{Aligned, Lanes, SimdLevel, Vector, prefetch, with_simd};

/// Rows compared with a query at once, which keeps several loads from memory in flight.
const GROUP: usize = 4;
/// The values in a cache line.
const LINE: usize = 16;
/// How many candidates are fetched before their turn.
const ROWS_AHEAD: usize = 8;

/// Narrower rows are read in less time than it takes to group the pairs.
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
    if indices.len() < entries.len() {
        entries.select_nth_unstable(indices.len());
    }
    let count = indices.len().min(entries.len());
    entries[..count].sort_unstable();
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
            let sums =
                with_term!(Term::of(measure), |term| sums::<_, GROUP, GROUP>(simd, term, query, rows, ahead));
            for (listed, sum) in entries[from..].iter_mut().zip(sums) {
                *listed = entry(distance(measure, sum), *listed as u32);
            }
        }
    });
}

/// The queries that are ranked together fit in the second-level cache with this many values. Processors with wider
/// vectors have a larger one.
fn shared_values(simd: SimdLevel) -> usize {
    10 * 1024 * simd.lanes().max(8)
}

/// The most that a thread takes to rank so many queries, each with `candidates`.
pub(crate) fn shared_bytes(simd: SimdLevel, columns: usize, queries: f64, candidates: f64) -> f64 {
    let room = shared_values(simd);
    if !are_shared(columns, room) {
        return 0.0;
    }
    4.0 * room as f64 + Pairs::BYTES * candidates * queries.min((room / columns) as f64)
}

fn are_shared(columns: usize, room: usize) -> bool {
    (LEAST_SHARED_COLUMNS..room / 16).contains(&columns)
}

/// Scratch space for [`rescore_all`].
#[derive(Default)]
pub(super) struct Shared {
    pairs: Pairs,
    /// The queries, each at the start of a cache line.
    queries: Option<Aligned>,
}

/// The same for many queries, each near the one before. They share candidates, so the pairs are taken candidate by
/// candidate, and each of these comes from memory once.
pub(super) fn rescore_all(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    queries: &[&[f32]],
    lists: &mut [Shortlist],
    shared: &mut Shared,
) {
    let (columns, room) = (data.columns(), shared_values(simd));
    if !are_shared(columns, room) {
        return queries
            .iter()
            .zip(lists)
            .for_each(|(query, list)| rescore(simd, data, measure, query, list.trim()));
    }
    let stride = columns.next_multiple_of(LINE);
    let together = queries.len().div_ceil(queries.len().div_ceil(room / stride));
    let (pairs, copies) = (&mut shared.pairs, shared.queries.get_or_insert_with(|| Aligned::zeroed(room)));
    for (queries, lists) in queries.chunks(together).zip(lists.chunks_mut(together)) {
        copies
            .chunks_exact_mut(stride)
            .zip(queries)
            .for_each(|(copy, query)| copy[..columns].copy_from_slice(query));
        pairs.group(lists);
        let (candidates, mut fetched) = (pairs.candidates(), 0);
        with_simd!(simd, |simd| {
            for (at, &candidate) in candidates.iter().enumerate() {
                let row = data.row(candidate as usize);
                for askers in pairs.queries_of(at).chunks(GROUP) {
                    fetched = (fetched + 1).min(at + ROWS_AHEAD).min(candidates.len() - 1);
                    let ahead = data.row(candidates[fetched] as usize);
                    macro_rules! for_count {
                        ($count:literal) => {{
                            let asked: [_; $count] = std::array::from_fn(|at| {
                                &copies[usize::from(askers[at]) * stride..][..columns]
                            });
                            let sums =
                                with_term!(Term::of(measure), |term| sums(simd, term, row, asked, [ahead]));
                            for (&query, sum) in askers.iter().zip(sums) {
                                lists[usize::from(query)].push(entry(distance(measure, sum), candidate));
                            }
                        }};
                    }
                    match askers.len() {
                        1 => for_count!(1),
                        2 => for_count!(2),
                        3 => for_count!(3),
                        _ => for_count!(4),
                    }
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

/// Sums `term` between `one` row and each of the `others`, while fetching the rows `ahead`. No term depends on the
/// order of its operands.
#[inline(always)]
fn sums<S: Lanes, const N: usize, const AHEAD: usize>(
    simd: S,
    term: Term,
    one: &[f32],
    others: [&[f32]; N],
    ahead: [&[f32]; AHEAD],
) -> [f32; N] {
    let (lanes, columns) = (Vector::<S>::LANES, one.len());
    assert!(others.iter().all(|row| row.len() == columns));
    let mut sums = [[Vector::splat(simd, 0.0); 2]; N];
    let mut at = 0;
    while at + 2 * lanes <= columns {
        for row in ahead {
            (0..2 * lanes).step_by(LINE).for_each(|line| prefetch(row.as_ptr().wrapping_add(at + line)));
        }
        for half in 0..2 {
            // SAFETY: all are `columns` long.
            let values = Vector::load(simd, unsafe { one.get_unchecked(at..at + lanes) });
            for (sums, other) in sums.iter_mut().zip(others) {
                // SAFETY: as above.
                let other = Vector::load(simd, unsafe { other.get_unchecked(at..at + lanes) });
                sums[half] = term.add(values, other, sums[half]);
            }
            at += lanes;
        }
    }
    while at < columns {
        let rest = at..columns.min(at + lanes);
        ahead.iter().for_each(|row| prefetch(row.as_ptr().wrapping_add(rest.end - 1)));
        let values = Vector::load_short(simd, &one[rest.clone()]);
        for (sums, other) in sums.iter_mut().zip(others) {
            sums[0] = term.add(values, Vector::load_short(simd, &other[rest.clone()]), sums[0]);
        }
        at += lanes;
    }
    let mut totals = [0.0; N];
    for (total, sums) in totals.iter_mut().zip(sums) {
        *total = (sums[0] + sums[1]).sum();
    }
    totals
}
