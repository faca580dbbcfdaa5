//! Adds an estimate of each row's PCA residual to the coarse distance.
//!
//! A true squared distance is the projected one plus `‖r − s‖²`, for the rows' residuals `r` and `s`. If these were
//! unrelated, that would be about `‖r‖² + ‖s‖²`. Those of near rows are partly alike, so a share of it is added to each
//! score, and the share is fitted to the table by regression. A cross term in the estimate gains nothing.

use nearfold_core::backend::ColumnMap;
use nearfold_core::{Matrix, MatrixView};
use rayon::prelude::*;

use super::select::{entry, score_of};
use crate::parallel::Disjoint;
use crate::simd::{SimdLevel, Vector, with_simd};
use crate::tables::projection::project_and_visit;

/// The fit takes the first row of each cell, and the nearest few of its next rows.
const CELL_ROWS: usize = 128;
const NEAR_ROWS: usize = 12;
/// True neighbours are nearer than those, and their residuals more alike.
const SHRINKAGE: f64 = 0.8;
/// The largest residuals, one in this many, are capped, since a small group of near rows may share one.
const OUTLIER_PERIOD: usize = 64;

/// The projected rows, and the squared length of each one's residual.
pub(super) fn project(
    simd: SimdLevel,
    data: MatrixView<'_>,
    map: &ColumnMap,
    axes: MatrixView<'_>,
) -> (Matrix, Vec<f32>) {
    let square = |row: &[f32]| with_simd!(simd, |simd| Vector::dot(simd, row, row));
    let mut squares = vec![0.0; data.rows()];
    let shared = Disjoint::new(&mut squares);
    let projected = project_and_visit(simd, data, map, axes, |rows, mapped| {
        // SAFETY: each row is in one block.
        let out = unsafe { shared.slice(rows.start, rows.len()) };
        out.iter_mut().zip(mapped.chunks_exact(data.columns())).for_each(|(out, row)| *out = square(row));
    });
    let kept = projected.values().par_chunks(axes.columns()).map(square);
    squares.par_iter_mut().zip(kept).for_each(|(whole, kept)| *whole = (*whole - kept).max(0.0));
    (projected, squares)
}

/// What each row adds to its scores, from the squared lengths of the `residuals`.
pub(super) fn biases(
    simd: SimdLevel,
    [whole, projected]: [MatrixView<'_>; 2],
    mut residuals: Vec<f32>,
    cells: usize,
    cells_of_rows: &[u32],
) -> Vec<f32> {
    let square = |a: &[f32], b: &[f32]| with_simd!(simd, |simd| Vector::squared_distance(simd, a, b));
    let cap =
        *residuals.clone().select_nth_unstable_by(whole.rows() / OUTLIER_PERIOD, |a, b| b.total_cmp(a)).1;
    let mut members = vec![Vec::new(); cells];
    for (row, &cell) in cells_of_rows.iter().enumerate() {
        if members[cell as usize].len() < CELL_ROWS && residuals[row] <= cap {
            members[cell as usize].push(row);
        }
    }
    let moments = |(&query, others): (&usize, &[usize])| {
        let coarse = |&row: &usize| entry(square(projected.row(query), projected.row(row)), row as u32);
        let mut near: Vec<u64> = others.iter().map(coarse).collect();
        near.sort_unstable();
        let pair = |&listed: &u64| {
            let row = listed as u32 as usize;
            [residuals[row], square(whole.row(query), whole.row(row)) - score_of(listed)].map(f64::from)
        };
        covariance_and_variance(&Vec::from_iter(near.iter().take(NEAR_ROWS).map(pair)))
    };
    let moments: Vec<_> = members.par_iter().filter_map(|rows| rows.split_first()).map(moments).collect();
    let [covariance, variance] = [0, 1].map(|at| moments.iter().map(|sums| sums[at]).sum::<f64>());
    let share = if variance > 0.0 { SHRINKAGE * (covariance / variance).clamp(0.0, 1.0) } else { 0.0 };
    residuals.iter_mut().for_each(|residual| *residual = residual.min(cap) * share as f32);
    residuals
}

/// `Σ (x − x̄) y` and `Σ (x − x̄)²`.
fn covariance_and_variance(pairs: &[[f64; 2]]) -> [f64; 2] {
    let mean = pairs.iter().map(|[x, _]| x).sum::<f64>() / pairs.len() as f64;
    pairs.iter().fold([0.0; 2], |[both, own], [x, y]| [both + (x - mean) * y, own + (x - mean).powi(2)])
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn unrelated_residuals_count_and_shared_ones_do_not() {
        const KEPT: usize = 4;
        let cells = Vec::from_iter((0..2000).map(|row| row % 20));
        let noise = |row: usize, column: usize| Key(row as u64).signed_unit(column as u64);
        for (offset, shares) in [(0.0, 0.7..0.81), (30.0, 0.0..0.02)] {
            let whole = Matrix::from_fn(cells.len(), 64, |row, column| match column {
                ..KEPT => noise(row, column),
                _ => offset + noise(row, column) * (1 + row % 7) as f32 / 7.0,
            });
            let axes = Matrix::from_fn(64, KEPT, |column, axis| f32::from(column == axis));
            let map = ColumnMap { offset: vec![0.0; 64], scale: vec![1.0; 64] };
            let (projected, squares) = project(SimdLevel::best(), whole.view(), &map, axes.view());
            let found = biases(SimdLevel::best(), [whole.view(), projected.view()], squares, 21, &cells);
            let residual = |row| whole.row(row)[KEPT..].iter().map(|value| value * value).sum::<f32>();
            let mut sorted = Vec::from_iter((0..cells.len()).map(residual));
            sorted.sort_by(|a, b| b.total_cmp(a));
            for (row, bias) in found.into_iter().enumerate() {
                let share = bias / residual(row).min(sorted[cells.len() / OUTLIER_PERIOD]);
                assert!(shares.contains(&share), "offset {offset}, row {row}: {share}");
            }
        }
    }
}
