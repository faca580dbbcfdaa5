//! Scores queries against every row of a table, which is packed a block at a time.

use std::ops::Range;

use nearfold_core::backend::bytes_of;
use nearfold_core::{Matrix, MatrixView, Result};
use rayon::prelude::*;

use super::queries::QuerySet;
use super::shortlist::Shortlist;
use crate::panels::{Panels, TILE_QUERIES, Term, tile, tile_queries};
use crate::parallel::ProgressCounter;
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// Packed rows of this many values stay in the second-level cache while a task's queries pass over them.
const BLOCK_VALUES: usize = 32 * 1024;

pub(super) struct Scan<'a> {
    pub simd: SimdLevel,
    pub data: MatrixView<'a>,
    pub query_set: &'a QuerySet<'a>,
    pub term: Term,
    /// The rows are shared out among so many tasks.
    pub parts: usize,
    pub counter: ProgressCounter<'a>,
}

/// Queries or rows, and the bias that each adds to its scores.
pub(super) struct Biased<T> {
    values: T,
    biases: Vec<f32>,
}

impl Scan<'_> {
    /// With a `centre`, scores are lower bounds on squared distances. Each pair counts as `progress`.
    pub fn shortlists(
        &self,
        queries: &[u32],
        keep: usize,
        centre: Option<&[f32]>,
        progress: usize,
    ) -> Result<Vec<Shortlist>> {
        let copies = self.copy_queries(queries, centre)?;
        self.in_parts(|rows| {
            let empty = |&query: &u32| Shortlist::new(self.simd, keep, self.query_set.own(query));
            let mut lists = Vec::from_iter(queries.iter().map(empty));
            self.offer_rows(rows, &copies, centre, progress, &mut lists, |_| {}).map(|()| lists)
        })
    }

    pub fn copy_queries(&self, queries: &[u32], centre: Option<&[f32]>) -> Result<Biased<Matrix>> {
        let (source, columns) = (self.query_set.source, self.data.columns());
        let mut values = vec![0.0; queries.len() * columns];
        let copies = queries.iter().zip(values.chunks_exact_mut(columns));
        let biases = copies.map(|(&row, out)| self.copy_row(source.row(row as usize), centre, out)).collect();
        Ok(Biased { values: Matrix::new(values, queries.len(), columns)?, biases })
    }

    /// Merges the lists that `search` finds in each part of the rows.
    pub fn in_parts(
        &self,
        search: impl Fn(Range<usize>) -> Result<Vec<Shortlist>> + Sync,
    ) -> Result<Vec<Shortlist>> {
        let rows = self.data.rows();
        let part = |part: usize| search(part * rows / self.parts..(part + 1) * rows / self.parts);
        let merge = |mut lists: Vec<Shortlist>, others: Vec<Shortlist>| {
            lists.iter_mut().zip(others).for_each(|(list, other)| list.absorb(other));
            Ok(lists)
        };
        (0..self.parts).into_par_iter().map(part).try_reduce_with(merge).unwrap_or(Ok(Vec::new()))
    }

    /// A thread's block of rows, plain and packed.
    pub fn block_bytes(columns: usize) -> f64 {
        2.0 * bytes_of::<f32>(BLOCK_VALUES as f64 + (2 * MAX_LANES) as f64 * columns as f64)
    }

    pub fn block_rows(&self) -> usize {
        (BLOCK_VALUES / self.data.columns()).max(1).next_multiple_of(Panels::width_for(self.simd))
    }

    /// Subtracts the centre, if any, and returns the row's bias: its squared norm, less a bound on all rounding errors.
    fn copy_row(&self, row: &[f32], centre: Option<&[f32]>, out: &mut [f32]) -> f32 {
        let Some(centre) = centre else {
            out.copy_from_slice(row);
            return 0.0;
        };
        with_simd!(self.simd, |simd| {
            out.iter_mut().zip(row).zip(centre).for_each(|((out, value), centre)| *out = value - centre);
            Vector::dot(simd, out, out) * (1.0 - (row.len() + 16) as f32 * f32::EPSILON) - f32::MIN_POSITIVE
        })
    }

    /// `after_block` gets the lists each time that a block has been offered.
    pub fn offer_rows(
        &self,
        rows: Range<usize>,
        queries: &Biased<Matrix>,
        centre: Option<&[f32]>,
        progress: usize,
        lists: &mut [Shortlist],
        mut after_block: impl FnMut(&mut [Shortlist]),
    ) -> Result<()> {
        let columns = self.data.columns();
        let block_rows = self.block_rows();
        let mut block = Biased { values: Panels::zeroed(self.simd, block_rows, columns), biases: Vec::new() };
        let (term, factor) =
            if centre.is_some() { (Term::Product, -2.0) } else { (self.term, self.term.sign()) };
        let mut copy = Vec::new();
        for first in rows.clone().step_by(block_rows) {
            let count = block_rows.min(rows.end - first);
            copy.resize(count * columns, 0.0);
            let copies = copy.chunks_exact_mut(columns).zip(first..);
            block.biases.clear();
            block.biases.extend(copies.map(|(out, row)| self.copy_row(self.data.row(row), centre, out)));
            block.biases.resize(count.next_multiple_of(block.values.width), f32::NAN);
            block.values.fill(&copy);
            with_simd!(self.simd, |simd| offer_block(simd, (term, factor), queries, &block, first, lists));
            after_block(lists);
            self.counter.add(progress * lists.len() * count)?;
        }
        Ok(())
    }
}

/// Offers the rows from `first` on, which are packed in `block`, to each query's list.
#[inline(always)]
fn offer_block<S: Lanes>(
    simd: S,
    (term, factor): (Term, f32),
    queries: &Biased<Matrix>,
    block: &Biased<Panels>,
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
                list.offer_from(simd, scores, first + panel * width);
            }
        }
    }
}
