//! Products with a table whose rows are so wide that a block of them would not stay in cache.
//!
//! The table is mapped a tile at a time, and each task owns its part of the result. With a narrow basis, reading a tile
//! takes as long as multiplying by it. So the next is fetched meanwhile, which faer's product would not do.

use std::ops::Range;

use nearfold_core::backend::ColumnMap;
use nearfold_core::{Matrix, MatrixView, Result};
use rayon::prelude::*;

use super::blocks::map_values;
use crate::simd::{Aligned, LINE, Lanes, SimdLevel, Vector, prefetch_far, with_simd};

pub(crate) const MIN_COLUMNS: usize = 4096;
/// The most rows of a result that are summed in registers at once. It divides both sides of a tile.
const MAX_UNROLL: usize = 12;
const TILE_ROWS: usize = 48;
const TILE_COLUMNS: usize = 480;
/// Rows that are summed in `f32` before their sum joins one in `f64`.
const LEAF_ROWS: usize = 32 * TILE_ROWS;

/// A table and the map of its columns. Use it inside the pool.
pub(crate) struct Wide<'a> {
    pub simd: SimdLevel,
    pub data: MatrixView<'a>,
    pub map: &'a ColumnMap,
}

impl Wide<'_> {
    /// The table times `basis`.
    pub fn project(&self, basis: MatrixView<'_>) -> Result<Matrix> {
        let (wanted, width) = (basis.columns(), basis.columns().next_multiple_of(LINE));
        let (basis, mut values) = (padded(basis, width), Vec::with_capacity(self.data.rows() * wanted));
        for leaf in self.leaves() {
            let scores = self.scores(leaf.clone(), &basis, width);
            values.extend(scores.chunks(width).take(leaf.len()).flat_map(|row| &row[..wanted]));
        }
        Matrix::new(values, self.data.rows(), wanted)
    }

    /// `Zᵀ · Z · basis`, in row-major order.
    pub fn gram_times(&self, basis: MatrixView<'_>) -> Vec<f64> {
        let (wanted, width) = (basis.columns(), basis.columns().next_multiple_of(LINE));
        let (basis, mut totals) = (padded(basis, width), vec![0.0; self.data.columns() * wanted]);
        for leaf in self.leaves() {
            let scores = self.scores(leaf.clone(), &basis, width);
            let stripes = totals.par_chunks_mut(TILE_COLUMNS * wanted).enumerate();
            stripes.for_each_init(new_tile, |tile, (stripe, totals)| {
                let mut sums = Aligned::zeroed(TILE_COLUMNS * width);
                for (row, scores) in leaf.clone().step_by(TILE_ROWS).zip(scores.chunks(TILE_ROWS * width)) {
                    self.fill(tile, [row, stripe * TILE_COLUMNS]);
                    let next = self.lines([row + TILE_ROWS, stripe * TILE_COLUMNS]);
                    with_simd!(self.simd, |simd| add_product::<_, true>(simd, tile, scores, &mut sums, next));
                }
                for (totals, sums) in totals.chunks_mut(wanted).zip(sums.chunks(width)) {
                    totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += f64::from(sum));
                }
            });
        }
        totals
    }

    fn leaves(&self) -> impl Iterator<Item = Range<usize>> {
        let rows = self.data.rows();
        (0..rows).step_by(LEAF_ROWS).map(move |first| first..rows.min(first + LEAF_ROWS))
    }

    /// Some rows, and those up to the end of their last tile, times a padded basis.
    fn scores(&self, rows: Range<usize>, basis: &[f32], width: usize) -> Aligned {
        let mut scores = Aligned::zeroed(rows.len().next_multiple_of(TILE_ROWS) * width);
        scores.par_chunks_mut(TILE_ROWS * width).enumerate().for_each_init(new_tile, |tile, (block, out)| {
            let row = rows.start + block * TILE_ROWS;
            for (column, basis) in (0..).step_by(TILE_COLUMNS).zip(basis.chunks(TILE_COLUMNS * width)) {
                self.fill(tile, [row, column]);
                let next = self.lines([row, column + TILE_COLUMNS]);
                with_simd!(self.simd, |simd| add_product::<_, false>(simd, tile, basis, out, next));
            }
        });
        scores
    }

    /// The rows and columns that the table has of the tile at `corner`.
    fn within(&self, [row, column]: [usize; 2]) -> [Range<usize>; 2] {
        [row..self.data.rows().min(row + TILE_ROWS), column..self.data.columns().min(column + TILE_COLUMNS)]
    }

    /// Past the table's edges a tile holds zeros.
    fn fill(&self, tile: &mut [f32], corner: [usize; 2]) {
        let [rows, columns] = self.within(corner);
        if rows.len() * columns.len() < tile.len() {
            tile.fill(0.0);
        }
        with_simd!(self.simd, |_simd| {
            for (row, out) in rows.clone().zip(tile.chunks_exact_mut(TILE_COLUMNS)) {
                map_values(self.data.row(row), self.map, columns.clone(), out);
            }
        });
    }

    /// An address in each cache line of a tile's part of the table.
    fn lines(&self, corner: [usize; 2]) -> impl Iterator<Item = *const f32> + use<> {
        let ([rows, columns], stride) = (self.within(corner), self.data.columns());
        let (values, mut row, mut column) = (self.data.values().as_ptr(), rows.start, columns.start);
        std::iter::from_fn(move || {
            let line = (row < rows.end).then_some(values.wrapping_add(row * stride + column));
            (row, column) =
                if column < columns.end { (row, column + LINE) } else { (row + 1, columns.start) };
            line
        })
    }
}

fn new_tile() -> Aligned {
    Aligned::zeroed(TILE_ROWS * TILE_COLUMNS)
}

/// With zeros, to `width` columns and to whole tiles of rows.
fn padded(basis: MatrixView<'_>, width: usize) -> Aligned {
    let mut values = Aligned::zeroed(basis.rows().next_multiple_of(TILE_COLUMNS) * width);
    for (out, row) in values.chunks_mut(width).zip(basis.values().chunks(basis.columns())) {
        out[..row.len()].copy_from_slice(row);
    }
    values
}

/// Adds the tile, or its transpose, times `right` to `out`. Both are a whole number of cache lines wide.
#[inline(always)]
fn add_product<S: Lanes, const TRANSPOSED: bool>(
    simd: S,
    tile: &[f32],
    right: &[f32],
    out: &mut [f32],
    mut to_fetch: impl Iterator<Item = *const f32>,
) {
    let (height, depth) = if TRANSPOSED { (TILE_COLUMNS, TILE_ROWS) } else { (TILE_ROWS, TILE_COLUMNS) };
    let (lanes, vectors, width) = (S::F32_LANES, LINE / S::F32_LANES, right.len() / depth);
    let (unroll, zero) = (MAX_UNROLL / vectors.min(2), Vector::splat(simd, 0.0));
    assert!(tile.len() == height * depth && width.is_multiple_of(LINE));
    for first in (0..height).step_by(unroll) {
        for panel in (0..width).step_by(LINE) {
            let mut sums = [[zero; LINE]; MAX_UNROLL];
            for steps in 0..depth / 4 {
                // This rate spreads a tile's lines over most of its product.
                for _ in 0..unroll / 3 {
                    if let Some(line) = to_fetch.next() {
                        prefetch_far(line);
                    }
                }
                for step in 4 * steps..4 * steps + 4 {
                    // SAFETY: `right` has `depth` rows, each of whole lines.
                    let line =
                        unsafe { right.get_unchecked(step * width + panel..step * width + panel + LINE) };
                    for (sums, row) in sums[..unroll].iter_mut().zip(first..) {
                        let at = if TRANSPOSED { step * height + row } else { row * depth + step };
                        // SAFETY: `unroll` divides `height`, so `row` is below it.
                        let value = Vector::splat(simd, unsafe { *tile.get_unchecked(at) });
                        for (vector, sum) in sums[..vectors].iter_mut().enumerate() {
                            *sum = value.mul_add(Vector::load(simd, &line[vector * lanes..]), *sum);
                        }
                    }
                }
            }
            for (sums, row) in sums[..unroll].iter().zip(first..) {
                for (vector, &sum) in sums[..vectors].iter().enumerate() {
                    let out = &mut out[row * width + panel + vector * lanes..];
                    (Vector::load(simd, out) + sum).store(out);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::backend::Tables;
    use nearfold_core::random::Key;

    use super::*;
    use crate::device::Cpu;

    fn noise(rows: usize, columns: usize, key: u64) -> Matrix {
        Matrix::from_fn(rows, columns, |row, column| Key(key).signed_unit((row * columns + column) as u64))
    }

    fn precise(matrix: &Matrix) -> faer::Mat<f64> {
        faer::Mat::from_fn(matrix.rows(), matrix.columns(), |row, column| f64::from(matrix.row(row)[column]))
    }

    #[test]
    fn products_match_those_in_f64_with_the_same_bits_on_any_threads() {
        for (rows, columns, width) in
            [(1, 4096, 1), (96, 4320, 16), (101, 4099, 35), (LEAF_ROWS + 5, 4097, 2)]
        {
            assert!(columns >= MIN_COLUMNS);
            let (data, basis) = (noise(rows, columns, 1), noise(columns, width, 2));
            let [offset, scale] = [3, 4].map(|key| noise(1, columns, key).values().to_vec());
            let mapped =
                Matrix::from_fn(rows, columns, |row, at| (data.row(row)[at] - offset[at]) * scale[at]);
            let (map, mapped) = (ColumnMap { offset, scale }, precise(&mapped));
            let scores = &mapped * precise(&basis);
            let expected = [scores.clone(), mapped.transpose() * scores];
            for simd in SimdLevel::available() {
                let [one, three] = [1, 3].map(|threads| {
                    let cpu = Cpu::with_simd(threads, simd).unwrap();
                    let table = cpu.load(data.view()).unwrap();
                    [Cpu::project, Cpu::gram_times]
                        .map(|product| product(&cpu, &table, &map, basis.view()).unwrap())
                });
                assert!(one == three, "{rows} rows on {simd}");
                for (found, expected) in one.iter().zip(&expected) {
                    let error = (precise(found) - expected).norm_max() / expected.norm_max();
                    assert!(error < 1e-5, "{rows} rows on {simd}: {error:e}");
                }
            }
        }
    }
}
