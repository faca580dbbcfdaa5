//! Exact search: every query against every row.
//!
//! Sums of differences are safe from any offset or outlier, but products take half the arithmetic. So Euclidean
//! rows are first shortlisted by a lower bound made of products. A query whose answer that bound cannot prove
//! is done again with differences.

use std::ops::Range;

use nearfold_core::{Matrix, MatrixView, Measure, Neighbors, Result, Watch};
use rayon::prelude::*;

use super::Asked;
use super::panels::{Panels, TILE_QUERIES, Term, tile, tile_queries};
use super::rank::write_nearest;
use super::shortlist::Shortlist;
use crate::parallel::Tally;
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

/// Each task packs its rows once, so it needs many queries to repay that.
const TASK_QUERIES: usize = 480;
/// Packed rows of this many values stay in the second-level cache while a task's queries pass over them.
const BLOCK_VALUES: usize = 32 * 1024;
/// Narrower rows spend their time on the shortlists.
const LEAST_PRODUCT_COLUMNS: usize = 24;
/// Enough for a median that outliers cannot move.
const CENTRE_ROWS: usize = 15;

pub(super) fn search(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    asked: &Asked<'_>,
    k: usize,
    watch: Watch<'_>,
) -> Result<Neighbors> {
    let (queries, threads) = (&asked.rows, rayon::current_num_threads());
    let groups = queries.len().div_ceil(TASK_QUERIES).max(1);
    // A few queries against many rows share out the rows instead.
    let (groups, parts) = match groups < threads && data.rows() > 4 * queries.len() {
        true => (groups, threads),
        false => (groups.next_multiple_of(threads), 1),
    };
    let step = queries.len().div_ceil(groups).next_multiple_of(TILE_QUERIES).max(1);
    let centre =
        (measure.is_euclidean() && data.columns() >= LEAST_PRODUCT_COLUMNS).then(|| typical_row(data));
    let scan = Scan {
        simd,
        data,
        asked,
        term: Term::of(measure),
        parts,
        tally: Tally::new(watch, queries.len() * data.rows()),
    };

    let (mut indices, mut distances) = (vec![0; queries.len() * k], vec![0.0; queries.len() * k]);
    let outputs = indices.par_chunks_mut(step * k).zip(distances.par_chunks_mut(step * k));
    queries.par_chunks(step).zip(outputs).try_for_each(|(queries, (indices, distances))| {
        let mut open: Vec<_> =
            queries.iter().copied().zip(indices.chunks_mut(k).zip(distances.chunks_mut(k))).collect();
        if let Some(centre) = &centre {
            let lists = scan.shortlists(queries, k + k / 32 + 3, Some(centre), 1)?;
            let unproved =
                open.into_par_iter().zip(lists).filter_map(|((query, (indices, distances)), mut list)| {
                    let bound = list.least_left_out();
                    write_nearest(
                        simd,
                        data,
                        measure,
                        asked.source.row(query as usize),
                        &mut list,
                        (indices, distances),
                    );
                    let last = distances[k - 1];
                    let square = if measure == Measure::Euclidean { last * last } else { 2.0 * last };
                    (square >= bound).then_some((query, (indices, distances)))
                });
            open = unproved.collect();
        }
        if !open.is_empty() {
            let queries: Vec<u32> = open.iter().map(|(query, _)| *query).collect();
            let lists = scan.shortlists(&queries, k, None, usize::from(centre.is_none()))?;
            open.into_par_iter().zip(lists).for_each(|((query, output), mut list)| {
                write_nearest(simd, data, measure, asked.source.row(query as usize), &mut list, output);
            });
        }
        Ok(())
    })?;
    Ok(Neighbors::from_sorted(indices, distances, queries.len(), k))
}

pub(super) fn typical_row(data: MatrixView<'_>) -> Vec<f32> {
    let median = |column: usize| {
        let mut values: [f32; CENTRE_ROWS] =
            std::array::from_fn(|at| data.row(at * data.rows() / CENTRE_ROWS)[column]);
        *values.select_nth_unstable_by(CENTRE_ROWS / 2, f32::total_cmp).1
    };
    (0..data.columns()).map(median).collect()
}

struct Scan<'a> {
    simd: SimdLevel,
    data: MatrixView<'a>,
    asked: &'a Asked<'a>,
    term: Term,
    parts: usize,
    tally: Tally<'a>,
}

/// Queries or rows, and the part of a score that each brings by itself.
struct Side<T> {
    values: T,
    biases: Vec<f32>,
}

impl Scan<'_> {
    /// With a `centre`, scores are lower bounds on squared distances. Each pair counts as `progress`.
    fn shortlists(
        &self,
        queries: &[u32],
        keep: usize,
        centre: Option<&[f32]>,
        progress: usize,
    ) -> Result<Vec<Shortlist>> {
        let (rows, columns) = (self.data.rows(), self.data.columns());
        let mut values = crate::tables::select_rows(self.asked.source, queries);
        let biases =
            values.values_mut().chunks_exact_mut(columns).map(|row| self.centre_row(row, centre)).collect();
        let side = Side { values, biases };
        let part = |part: usize| {
            let mut lists: Vec<Shortlist> = queries.iter().map(|_| Shortlist::default()).collect();
            lists.iter_mut().zip(queries).for_each(|(list, &query)| list.reset(keep, self.asked.own(query)));
            let rows = part * rows / self.parts..(part + 1) * rows / self.parts;
            self.offer_rows(rows, &side, centre, progress, &mut lists).map(|()| lists)
        };
        let merge = |mut lists: Vec<Shortlist>, others: Vec<Shortlist>| {
            lists.iter_mut().zip(others).for_each(|(list, other)| list.absorb(other));
            Ok(lists)
        };
        (0..self.parts).into_par_iter().map(part).try_reduce_with(merge).unwrap_or(Ok(Vec::new()))
    }

    /// Takes off the centre, if any, and returns the row's bias: its squared length, less all rounding errors.
    fn centre_row(&self, row: &mut [f32], centre: Option<&[f32]>) -> f32 {
        let Some(centre) = centre else { return 0.0 };
        with_simd!(self.simd, |simd| {
            row.iter_mut().zip(centre).for_each(|(value, centre)| *value -= centre);
            Vector::dot(simd, row, row) * (1.0 - (row.len() + 16) as f32 * f32::EPSILON) - f32::MIN_POSITIVE
        })
    }

    fn offer_rows(
        &self,
        rows: Range<usize>,
        queries: &Side<Matrix>,
        centre: Option<&[f32]>,
        progress: usize,
        lists: &mut [Shortlist],
    ) -> Result<()> {
        let columns = self.data.columns();
        let block_rows = (BLOCK_VALUES / columns).max(1).next_multiple_of(Panels::width_for(self.simd));
        let mut block = Side { values: Panels::zeroed(self.simd, block_rows, columns), biases: Vec::new() };
        let (term, factor) =
            if centre.is_some() { (Term::Product, -2.0) } else { (self.term, self.term.sign()) };
        let mut copy = Vec::new();
        for first in rows.clone().step_by(block_rows) {
            let count = block_rows.min(rows.end - first);
            copy.clear();
            copy.extend(&self.data.values()[first * columns..][..count * columns]);
            block.biases.clear();
            block.biases.extend(copy.chunks_exact_mut(columns).map(|row| self.centre_row(row, centre)));
            block.biases.resize(count.next_multiple_of(block.values.width), f32::NAN);
            block.values.fill(&copy);
            with_simd!(self.simd, |simd| offer_block(simd, (term, factor), queries, &block, first, lists));
            self.tally.add(progress * lists.len() * count)?;
        }
        Ok(())
    }
}

/// Offers the rows from `first` on, which are packed in `block`, to each query's list.
#[inline(always)]
fn offer_block<S: Lanes>(
    simd: S,
    (term, factor): (Term, f32),
    queries: &Side<Matrix>,
    block: &Side<Panels>,
    first: usize,
    lists: &mut [Shortlist],
) {
    let (factor, width) = (Vector::splat(simd, factor), block.values.width);
    for (from, lists) in (0..).step_by(TILE_QUERIES).zip(lists.chunks_mut(TILE_QUERIES)) {
        let group = tile_queries(lists.len(), |at| queries.values.row(from + at));
        for (panel, biases) in block.biases.chunks_exact(width).enumerate() {
            let biases = [Vector::load(simd, biases), Vector::load(simd, &biases[S::F32_LANES..])];
            let sums = tile(simd, term, &group, block.values.panel(panel));
            for ((list, sums), &own) in lists.iter_mut().zip(sums).zip(&queries.biases[from..]) {
                let own = Vector::splat(simd, own);
                let scores =
                    [sums[0].mul_add(factor, biases[0] + own), sums[1].mul_add(factor, biases[1] + own)];
                list.offer(simd, scores, |lane| (first + panel * width + lane) as u32);
            }
        }
    }
}
