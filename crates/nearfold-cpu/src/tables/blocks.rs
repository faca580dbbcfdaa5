//! The data table, and passes over it in blocks of rows that stay in cache.

use std::ops::Range;

use faer::{MatMut, MatRef};
use nearfold_core::backend::{ColumnMap, bytes_of};
use nearfold_core::{Matrix, MatrixView};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::parallel::{add_sums, reduce};
use crate::simd::{SimdLevel, with_simd};

/// Rows that are summed in `f32` before their sum joins one in `f64`.
pub(super) const LEAF_ROWS: usize = 1024;
/// A mapped block of this many values stays in the second-level cache between its two products.
pub(super) const BLOCK_VALUES: usize = 64 * 1024;

pub enum Table<'a> {
    Borrowed(MatrixView<'a>),
    Owned(Matrix),
}

impl Table<'_> {
    pub fn view(&self) -> MatrixView<'_> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Owned(matrix) => matrix.view(),
        }
    }
}

impl Cpu {
    /// The total of what `add` adds to a `columns × width` sum, over all blocks of the mapped table.
    pub(super) fn sum_over_blocks(
        &self,
        data: MatrixView<'_>,
        map: &ColumnMap,
        width: usize,
        add: impl Fn(MatRef<'_, f32>, MatMut<'_, f32>) + Sync,
    ) -> Vec<f64> {
        let (columns, step) = (data.columns(), block_rows(data.columns()));
        let leaf = |rows: Range<usize>| {
            let (mut sum, mut mapped) =
                (vec![0.0; columns * width], vec![0.0; step.min(rows.len()) * columns]);
            for from in rows.clone().step_by(step) {
                let count = step.min(rows.end - from);
                let mapped = &mut mapped[..count * columns];
                map_rows(self.simd, data, from..from + count, map, mapped);
                let block = MatRef::from_row_major_slice(mapped, count, columns);
                add(block, MatMut::from_row_major_slice_mut(&mut sum, columns, width));
            }
            sum.into_iter().map(f64::from).collect()
        };
        self.install(|| reduce(0..data.rows(), leaf_rows(data.rows(), step), &leaf, &add_sums))
    }
}

/// The most rows in a leaf of that sum. A wide table with few rows still has work for every thread.
fn leaf_rows(rows: usize, block_rows: usize) -> usize {
    (rows / 16).clamp(block_rows, LEAF_ROWS)
}

/// The most that [`Cpu::sum_over_blocks`] or a projection takes.
pub(super) fn product_bytes(threads: usize, rows: usize, columns: usize, width: usize) -> f64 {
    /// The buffer into which faer packs a product's operands, and the widest panel that it pads them to.
    const PACKING_BYTES: f64 = 2e6;
    const PANEL_COLUMNS: f64 = 64.0;
    let block = block_rows(columns);
    // Halving can leave each leaf only half full.
    let leaves = (2.0 * rows as f64 / leaf_rows(rows, block) as f64).max(1.0);
    let [block, columns, width] = [block, columns, width].map(|count| count as f64);
    // A leaf's sum in both precisions, and one that waits at each level of the tree above it.
    let sums =
        bytes_of::<f32>(columns * width) + bytes_of::<f64>(columns * width) * (1.0 + leaves.log2().floor());
    let operands = bytes_of::<f32>(block * (columns + width));
    // Narrow operands touch only a part of the buffer.
    let packed = 2.0 * (operands + bytes_of::<f32>(columns * width + PANEL_COLUMNS * block));
    leaves.min(threads as f64) * (operands + sums + packed.min(PACKING_BYTES))
}

pub(crate) fn select_rows(data: MatrixView<'_>, rows: &[u32]) -> Matrix {
    let mut values = vec![0.0; rows.len() * data.columns()];
    let targets = values.par_chunks_mut(data.columns()).zip(rows).with_min_len(64);
    targets.for_each(|(out, &row)| out.copy_from_slice(data.row(row as usize)));
    Matrix::new(values, rows.len(), data.columns()).expect("the shape matches")
}

pub(super) fn as_faer(matrix: MatrixView<'_>) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(matrix.values(), matrix.rows(), matrix.columns())
}

fn block_rows(columns: usize) -> usize {
    (BLOCK_VALUES / columns.max(1)).clamp(48, LEAF_ROWS)
}

/// A matrix with a row for each of `data`'s, from `fill(rows, their zeroed output, scratch)`.
pub(super) fn fill_blocks(
    data: MatrixView<'_>,
    width: usize,
    fill: impl Fn(Range<usize>, &mut [f32], &mut Vec<f32>) + Sync,
) -> Matrix {
    let step = block_rows(data.columns());
    let mut values = vec![0.0; data.rows() * width];
    values.par_chunks_mut(step * width).enumerate().for_each_init(Vec::new, |scratch, (block, out)| {
        fill(block * step..block * step + out.len() / width, out, scratch);
    });
    Matrix::new(values, data.rows(), width).expect("the shape matches")
}

pub(crate) fn map_rows(
    simd: SimdLevel,
    data: MatrixView<'_>,
    rows: Range<usize>,
    map: &ColumnMap,
    out: &mut [f32],
) {
    with_simd!(simd, |_simd| {
        for (row, out) in rows.clone().zip(out.chunks_exact_mut(data.columns())) {
            map_values(data.row(row), map, 0..data.columns(), out);
        }
    });
}

#[inline(always)]
pub(crate) fn map_values(row: &[f32], map: &ColumnMap, columns: Range<usize>, out: &mut [f32]) {
    let [values, offsets, scales] = [row, &map.offset, &map.scale].map(|all| &all[columns.clone()]);
    for (((out, value), offset), scale) in out.iter_mut().zip(values).zip(offsets).zip(scales) {
        *out = (value - offset) * scale;
    }
}
