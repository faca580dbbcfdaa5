//! Fine k-means cells, of which shards are made. Shards of many cells follow the data better than one centre each.

use crate::backend::{Queries, Search};
use crate::context::Context;
use crate::data::{Input, Matrix, MatrixView, Neighbors};
use crate::error::Result;
use crate::metric::Measure;
use crate::threads::Threads;

pub(super) const SAMPLE_ROWS_PER_CELL: usize = 16;
/// Further rounds do not lower the shards' overlap.
const KMEANS_ROUNDS: usize = 2;
/// So many of a row's nearest cells vote on its shards. Among more cells, it may need more shards.
const VOTING_CELLS: std::ops::RangeInclusive<usize> = 16..=64;

/// Distances to the cells are Euclidean under any metric. Where that suits it badly, the plan finds it out.
#[derive(Debug, Clone)]
pub struct Cells {
    pub centres: Matrix,
}

impl Cells {
    /// `count` is at most the number of rows in the `sample`.
    pub fn train<B: Search>(
        backend: &B,
        sample: MatrixView<'_>,
        count: usize,
        context: Context<'_>,
    ) -> Result<Self> {
        let seeds = Vec::from_iter((0..count).map(|cell| (cell * sample.rows() / count) as u32));
        let mut cells = Self { centres: sample.select(&seeds) };
        for round in 0..KMEANS_ROUNDS {
            let nearest = cells.search(backend, sample.into(), 1, context.share(round, KMEANS_ROUNDS))?;
            cells.move_to_means(sample, nearest.all_indices(), context.threads());
        }
        Ok(cells)
    }

    /// Each thread takes some of the cells, and looks through the `sample` for their rows.
    fn move_to_means(&mut self, sample: MatrixView<'_>, cell_of: &[u32], threads: &Threads) {
        let (count, columns) = (self.centres.rows(), sample.columns());
        let share =
            threads.split(count, |cell| (cell * SAMPLE_ROWS_PER_CELL * columns) as u64)[0].len().max(1);
        let parts = (0..).step_by(share).zip(self.centres.values_mut().chunks_mut(share * columns));
        threads.map(parts.collect(), |(first, centres)| {
            let mut sizes = vec![0.0; share];
            for (row, &cell) in cell_of.iter().enumerate() {
                let Some(own) = (cell as usize).checked_sub(first).filter(|&own| own < share) else {
                    continue;
                };
                // A running mean, so that a cell without rows keeps its place.
                sizes[own] += 1.0;
                let (step, centre) = (f32::recip(sizes[own]), &mut centres[own * columns..]);
                centre
                    .iter_mut()
                    .zip(sample.row(row))
                    .for_each(|(mean, value)| *mean += step * (value - *mean));
            }
        });
    }

    /// The cells that vote for each of the dense `rows`.
    pub fn nearest<B: Search>(
        &self,
        backend: &B,
        rows: Input<'_>,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let voting = (3 * self.centres.rows().isqrt() / 4).clamp(*VOTING_CELLS.start(), *VOTING_CELLS.end());
        self.search(backend, rows, voting.min(self.centres.rows()), context)
    }

    fn search<B: Search>(
        &self,
        backend: &B,
        rows: Input<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let table = backend.load(self.centres.view())?;
        backend.download_neighbors(backend.search_exact(
            &table,
            Measure::Euclidean,
            Queries::others(rows),
            k,
            context,
        )?)
    }
}
