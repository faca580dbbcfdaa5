//! Statistics, preprocessing and matrix products over the data table, a block of rows at a time.

pub(crate) mod blocks;
pub(crate) mod projection;
mod wide;

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Par};
use nearfold_core::backend::{ColumnMap, ColumnStats, Tables};
use nearfold_core::random::Key;
use nearfold_core::table::scaling::arcsinh;
use nearfold_core::{Matrix, MatrixView, Result};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::parallel::{add_sums, reduce};
use crate::simd::{SimdLevel, with_simd};
use blocks::{BLOCK_VALUES, LEAF_ROWS, Table, as_faer, fill_blocks, map_rows, select_rows};
use wide::Wide;

impl Tables for Cpu {
    type Table<'a> = Table<'a>;

    fn load<'a>(&self, input: MatrixView<'a>) -> Result<Table<'a>> {
        Ok(Table::Borrowed(input))
    }

    fn as_table<'a>(&self, matrix: Matrix) -> Table<'a> {
        Table::Owned(matrix)
    }

    fn shape(&self, table: &Table<'_>) -> (usize, usize) {
        (table.view().rows(), table.view().columns())
    }

    fn select_rows(&self, table: &Table<'_>, rows: &[u32]) -> Result<Matrix> {
        self.install(|| Ok(select_rows(table.view(), rows)))
    }

    fn column_stats(&self, table: &Table<'_>) -> Result<ColumnStats> {
        let data = table.view();
        let leaf_rows = (BLOCK_VALUES / data.columns()).max(LEAF_ROWS / 8);
        let leaf = |rows: Range<usize>| with_simd!(self.simd, |_simd| Moments::of(data, rows.clone()));
        let Moments { sum, squares, min, max } =
            self.install(|| reduce(0..data.rows(), leaf_rows, &leaf, &Moments::join));
        if !squares.iter().all(|square| square.is_finite()) {
            data.check_finite("the data")?;
        }
        let rows = data.rows() as f64;
        Ok(ColumnStats {
            mean: sum.iter().zip(data.row(0)).map(|(sum, &first)| f64::from(first) + sum / rows).collect(),
            variance: sum
                .iter()
                .zip(squares)
                .map(|(sum, squares)| (squares - sum * sum / rows).max(0.0) / rows)
                .collect(),
            min,
            max,
        })
    }

    fn map_columns(&self, table: &Table<'_>, map: &ColumnMap) -> Result<Matrix> {
        let data = table.view();
        self.install(|| {
            Ok(fill_blocks(data, data.columns(), |rows, out, _| map_rows(self.simd, data, rows, map, out)))
        })
    }

    fn arcsinh(&self, table: &Table<'_>, cofactors: &[f32]) -> Result<Matrix> {
        let mut out = table.view().to_matrix();
        let change = |row: &mut [f32]| {
            row.iter_mut().zip(cofactors).for_each(|(value, &cofactor)| *value = arcsinh(*value, cofactor))
        };
        self.install(|| out.values_mut().par_chunks_mut(cofactors.len()).for_each(change));
        Ok(out)
    }

    fn square_roots(&self, table: &Table<'_>) -> Result<Matrix> {
        let data = table.view();
        let roots = self.install(|| data.values().par_iter().map(|value| value.sqrt()).collect());
        Matrix::new(roots, data.rows(), data.columns())
    }

    fn unit_rows(&self, table: &Table<'_>, centre: bool, always_mark: bool) -> Result<(Matrix, usize)> {
        let data = table.view();
        self.install(|| {
            let flat = data.values().par_chunks(data.columns()).filter(|row| is_flat(row, centre)).count();
            let width = data.columns() + usize::from(always_mark || flat > 0);
            Ok((unit_rows(self.simd, data, centre, width), flat))
        })
    }

    fn project(&self, table: &Table<'_>, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        if table.view().columns() < wide::MIN_COLUMNS {
            self.project_rows(table, map, basis)
        } else {
            self.install(|| Wide { simd: self.simd, data: table.view(), map }.project(basis))
        }
    }

    fn project_rows(&self, table: &Table<'_>, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        Ok(self.install(|| projection::project_each(self.simd, table.view(), map, basis)))
    }

    fn gram_times(&self, table: &Table<'_>, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let (data, width) = (table.view(), basis.columns());
        let sums = if data.columns() < wide::MIN_COLUMNS {
            self.sum_over_blocks(data, map, width, |block, sum| {
                let scores = block * as_faer(basis);
                matmul(sum, Accum::Add, block.transpose(), scores, 1.0, Par::Seq);
            })
        } else {
            self.install(|| Wide { simd: self.simd, data, map }.gram_times(basis))
        };
        Matrix::new(sums.into_iter().map(|sum| sum as f32).collect(), data.columns(), width)
    }

    fn gram(&self, table: &Table<'_>, map: &ColumnMap) -> Result<Vec<f64>> {
        let columns = table.view().columns();
        let mut sums = self.sum_over_blocks(table.view(), map, columns, |block, sum| {
            let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(sum, lower, Accum::Add, block.transpose(), whole, block, whole, 1.0, Par::Seq);
        });
        for row in 0..columns {
            for column in 0..row {
                sums[column * columns + row] = sums[row * columns + column];
            }
        }
        Ok(sums)
    }

    fn zeros(&self, rows: usize, columns: usize) -> Result<Matrix> {
        Matrix::new(vec![0.0; rows * columns], rows, columns)
    }

    fn add_noise(&self, matrix: &mut Matrix, amplitude: f32, key: Key) -> Result<()> {
        let values = matrix.values_mut().par_iter_mut().enumerate().with_min_len(BLOCK_VALUES);
        self.install(|| values.for_each(|(at, value)| *value += amplitude * key.signed_unit(at as u64)));
        Ok(())
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        blocks::product_bytes(self.threads(), rows, columns, width)
    }
}

fn is_flat(row: &[f32], centre: bool) -> bool {
    row.iter().all(|&value| value == if centre { row[0] } else { 0.0 })
}

/// The last of `width` columns marks the rows that have no direction.
fn unit_rows(simd: SimdLevel, data: MatrixView<'_>, centre: bool, width: usize) -> Matrix {
    fill_blocks(data, width, |rows, out, _| {
        with_simd!(simd, |_simd| {
            for (row, out) in rows.clone().map(|row| data.row(row)).zip(out.chunks_exact_mut(width)) {
                if is_flat(row, centre) { out[width - 1] = 1.0 } else { unit_row(row, centre, out) }
            }
        })
    })
}

/// In `f64`, whose range holds the square of any `f32`.
#[inline(always)]
fn unit_row(row: &[f32], centre: bool, out: &mut [f32]) {
    let mean = if centre { sum_of(row, |value| value) / row.len() as f64 } else { 0.0 };
    let scale = sum_of(row, |value| (value - mean) * (value - mean)).sqrt().recip();
    out.iter_mut().zip(row).for_each(|(out, &value)| *out = ((f64::from(value) - mean) * scale) as f32);
}

/// Several running sums, since one would wait for each addition.
#[inline(always)]
fn sum_of(row: &[f32], term: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; 8];
    let (whole, rest) = row.as_chunks::<8>();
    for values in whole {
        sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += term(f64::from(value)));
    }
    sums.iter().sum::<f64>() + rest.iter().map(|&value| term(f64::from(value))).sum::<f64>()
}

/// Sums are of differences from the table's first row, so a large offset costs no accuracy.
struct Moments {
    sum: Vec<f64>,
    squares: Vec<f64>,
    min: Vec<f32>,
    max: Vec<f32>,
}

impl Moments {
    #[inline(always)]
    fn of(data: MatrixView<'_>, rows: Range<usize>) -> Self {
        let (first, columns) = (data.row(0), data.columns());
        let (mut sum, mut squares) = (vec![0.0; columns], vec![0.0; columns]);
        let (mut min, mut max) = (first.to_vec(), first.to_vec());
        for row in rows {
            let row = data.row(row);
            for (((sum, squares), &value), &first) in sum.iter_mut().zip(&mut squares).zip(row).zip(first) {
                let difference = f64::from(value) - f64::from(first);
                *sum += difference;
                *squares += difference * difference;
            }
            for ((min, max), &value) in min.iter_mut().zip(&mut max).zip(row) {
                // A comparison here would compile to masked stores, which are slow on AMD.
                (*min, *max) = (min.min(value), max.max(value));
            }
        }
        Self { sum, squares, min, max }
    }

    fn join(mut self, other: Self) -> Self {
        self.min.iter_mut().zip(other.min).for_each(|(min, other)| *min = min.min(other));
        self.max.iter_mut().zip(other.max).for_each(|(max, other)| *max = max.max(other));
        Self { sum: add_sums(self.sum, other.sum), squares: add_sums(self.squares, other.squares), ..self }
    }
}
