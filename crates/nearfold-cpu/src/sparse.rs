//! Products and the search over sparse rows. A task owns a row of the result.

use nearfold_core::backend::{RankOne, SparseKernels, SparseSearch, bytes_of};
use nearfold_core::{Context, Matrix, MatrixView, Measure, Neighbors, Result, SparseView};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::parallel::{PerThread, ProgressCounter};
use crate::search::Shortlist;
use crate::simd::{LINE, Lanes, MAX_LANES, Vector, prefetch, with_simd};

const TASK_ROWS: usize = 16;
/// How many entries ahead a product fetches the basis.
const LOOK_AHEAD: usize = 6;

impl SparseKernels for Cpu {
    type Sparse<'a> = SparseView<'a>;

    fn load_sparse<'a>(&self, matrix: SparseView<'a>) -> Result<SparseView<'a>> {
        Ok(matrix)
    }

    fn sparse_product(
        &self,
        matrix: &SparseView<'_>,
        basis: MatrixView<'_>,
        less: RankOne<'_>,
    ) -> Result<Matrix> {
        let width = basis.columns();
        let mut values = vec![0.0; matrix.rows() * width];
        let fill = |sums: &mut Vec<f64>, (row, out): (usize, &mut [f32])| {
            with_simd!(self.simd, |_simd| {
                sums.iter_mut()
                    .zip(less.right)
                    .for_each(|(sum, right)| *sum = -f64::from(less.left[row]) * right);
                let (columns, entries) = matrix.row(row);
                for (at, (&column, &value)) in columns.iter().zip(entries).enumerate() {
                    let ahead = basis.row(columns[(at + LOOK_AHEAD).min(columns.len() - 1)] as usize);
                    ahead.iter().step_by(LINE).for_each(|line| prefetch(line));
                    for (sum, &factor) in sums.iter_mut().zip(basis.row(column as usize)) {
                        *sum += f64::from(value) * f64::from(factor);
                    }
                }
                out.iter_mut().zip(&*sums).for_each(|(out, &sum)| *out = sum as f32);
            });
        };
        let rows = values.par_chunks_mut(width).enumerate().with_min_len(TASK_ROWS);
        self.install(|| rows.for_each_init(|| vec![0.0; width], fill));
        Matrix::new(values, matrix.rows(), width)
    }

    fn search_sparse(&self, search: &SparseSearch<'_>, context: Context<'_>) -> Result<Neighbors> {
        let (count, k) = (search.queries.rows(), search.k);
        let (mut indices, mut distances, counter) =
            (vec![0; count * k], vec![0.0; count * k], ProgressCounter::new(context, count));
        let tasks = indices.par_chunks_mut(TASK_ROWS * k).zip(distances.par_chunks_mut(TASK_ROWS * k));
        self.install(|| {
            let scratch = PerThread::new(|| {
                (vec![0.0; search.row_norms.len()], Shortlist::new(self.simd, k, Neighbors::MISSING))
            });
            tasks.enumerate().try_for_each(|(task, (indices, distances))| {
                let lists = indices.chunks_mut(k).zip(distances.chunks_mut(k));
                for (query, (indices, distances)) in (task * TASK_ROWS..).zip(lists) {
                    scratch.with(|(sums, list)| {
                        with_simd!(self.simd, |simd| scan(simd, search, query, sums, list));
                        list.write_sorted((indices, distances));
                    });
                }
                counter.add(indices.len() / k)
            })
        })?;
        Ok(Neighbors::from_sorted(indices, distances, count, k))
    }

    /// Each thread's `sums`.
    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        self.threads() as f64 * bytes_of::<f64>(rows as f64)
    }
}

/// Offers every row to `list` at its distance from one query. `sums` is all 0 before and after.
#[inline(always)]
fn scan<S: Lanes>(simd: S, search: &SparseSearch<'_>, query: usize, sums: &mut [f64], list: &mut Shortlist) {
    for (column, own) in search.queries.entries_of(query) {
        let (entries, own) = (search.postings.entries_of(column as usize), f64::from(own));
        if search.measure == Measure::Manhattan {
            let shared = |other: f64| (own.abs() + other.abs() - (own - other).abs()) / 2.0;
            entries.for_each(|(row, other)| sums[row as usize] += shared(f64::from(other)));
        } else {
            entries.for_each(|(row, other)| sums[row as usize] += own * f64::from(other));
        }
    }
    list.reset(search.k, if search.among_themselves { query as u32 } else { Neighbors::MISSING });
    let (norm, step) = (search.query_norms[query], 2 * S::F32_LANES);
    for (block, (sums, norms)) in sums.chunks_mut(step).zip(search.row_norms.chunks(step)).enumerate() {
        let mut scores = [f32::NAN; 2 * MAX_LANES];
        let mut dense = [0.0; 2 * MAX_LANES];
        for column in 0..search.dense_columns.rows() {
            let own = search.dense_queries.row(column)[query];
            for (total, other) in dense.iter_mut().zip(&search.dense_columns.row(column)[block * step..]) {
                let difference = (own - other).abs();
                *total +=
                    if search.measure == Measure::Manhattan { difference } else { difference * difference };
            }
        }
        for (((score, sum), other), dense) in scores.iter_mut().zip(sums).zip(norms).zip(dense) {
            let total = (norm + other - 2.0 * *sum) as f32;
            let total = dense + if total > 0.0 { total } else { 0.0 };
            *score = match search.measure {
                Measure::Euclidean => total.sqrt(),
                Measure::HalfSquared => total / 2.0,
                Measure::Manhattan => total,
                Measure::NegativeDot => -*sum as f32,
            };
            *sum = 0.0;
        }
        let scores = [Vector::load(simd, &scores), Vector::load(simd, &scores[S::F32_LANES..])];
        list.offer_from(simd, scores, block * step);
    }
}
