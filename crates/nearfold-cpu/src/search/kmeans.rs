//! k-means, for the cells of an index. A few rounds are enough: recall is measured afterwards.

use nearfold_core::backend::{IvfPlan, bytes_of};
use nearfold_core::{Context, Matrix, MatrixView, Result};
use rayon::prelude::*;

use super::centres::{Centres, Scores};
use crate::panels::{Panels, TILE_QUERIES, Term, score_all};
use crate::parallel::ProgressCounter;
use crate::simd::{SimdLevel, with_simd};

const ROUNDS: usize = 5;
const TASK_ROWS: usize = 32 * TILE_QUERIES;

/// `cells` centres for the training rows, ordered so that each is near the one before.
pub(super) fn train(
    simd: SimdLevel,
    training: MatrixView<'_>,
    cells: usize,
    context: Context<'_>,
) -> Result<Matrix> {
    let columns = training.columns();
    let mut centres =
        Matrix::from_fn(cells, columns, |cell, column| training.row(cell * training.rows() / cells)[column]);
    for round in 0..ROUNDS {
        let context = context.part(round as f64 / ROUNDS as f64, (round + 1) as f64 / ROUNDS as f64);
        let scorer = Centres::new(simd, Term::SquaredDifference, centres.clone(), true);
        let mut members = vec![Vec::new(); cells];
        assign(&scorer, training, context)?
            .into_iter()
            .enumerate()
            .for_each(|(row, cell)| members[cell as usize].push(row));
        let filled =
            centres.values_mut().par_chunks_mut(columns).zip(members).filter(|(_, rows)| !rows.is_empty());
        filled.for_each(|(centre, rows)| {
            with_simd!(simd, |_simd| {
                let mut sums = vec![0.0; columns];
                for &row in &rows {
                    sums.iter_mut().zip(training.row(row)).for_each(|(sum, &value)| *sum += f64::from(value));
                }
                centre
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(centre, sum)| *centre = (sum / rows.len() as f64) as f32);
            })
        });
    }
    Ok(order_by_tour(simd, &centres))
}

/// The training rows, the centres and their scorer, and the distances between centres for the tour.
pub(super) fn bytes(cells: f64, columns: f64) -> f64 {
    let rows = (IvfPlan::TRAINING_ROWS_PER_CELL + 1) as f64 * cells;
    bytes_of::<f32>(rows * columns + cells * cells) + Centres::bytes(cells, columns)
}

/// The nearest centre to each row.
pub(super) fn assign(centres: &Centres, rows: MatrixView<'_>, context: Context<'_>) -> Result<Vec<u32>> {
    let (columns, counter) = (rows.columns(), ProgressCounter::new(context, rows.rows()));
    let mut cells = vec![0; rows.rows()];
    let tasks = cells.par_chunks_mut(TASK_ROWS).zip(rows.values().par_chunks(TASK_ROWS * columns));
    tasks.try_for_each_init(Scores::default, |space, (cells, rows)| {
        for (cells, rows) in cells.chunks_mut(TILE_QUERIES).zip(rows.chunks(TILE_QUERIES * columns)) {
            centres.nearest(rows, space, cells);
        }
        counter.add(cells.len())
    })?;
    Ok(cells)
}

/// Orders the centres by a greedy nearest-neighbour tour. Queries in consecutive cells then probe the same cells, while
/// those are in cache.
fn order_by_tour(simd: SimdLevel, centres: &Matrix) -> Matrix {
    let panels = Panels::from_rows(simd, centres.values(), centres.columns());
    let slots = panels.count * panels.width;
    let mut scores = vec![0.0; centres.rows() * slots];
    let groups = centres.values().par_chunks(TILE_QUERIES * centres.columns());
    groups.zip(scores.par_chunks_mut(TILE_QUERIES * slots)).for_each(|(group, scores)| {
        with_simd!(simd, |simd| score_all(simd, Term::SquaredDifference, group, &panels, scores));
    });
    let mut tour: Vec<u32> = (0..centres.rows() as u32).collect();
    for next in 1..tour.len() {
        let from_here = &scores[tour[next - 1] as usize * slots..];
        let nearest = (next..tour.len()).min_by_key(|&at| from_here[tour[at] as usize].to_bits());
        tour.swap(next, nearest.unwrap_or(next));
    }
    crate::tables::blocks::select_rows(centres.view(), &tour)
}
