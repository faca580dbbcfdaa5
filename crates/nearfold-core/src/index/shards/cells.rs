//! Fine k-means cells, of which shards are made. Shards of many cells follow the data better than one centre each.

use crate::backend::{Queries, Search};
use crate::context::Context;
use crate::data::{Input, Matrix, MatrixView, Neighbors};
use crate::error::Result;
use crate::metric::Measure;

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
            let mut sizes = vec![0.0; count];
            for (row, &cell) in nearest.all_indices().iter().enumerate() {
                // A running mean, so that a cell without rows keeps its place.
                sizes[cell as usize] += 1.0;
                let step = f32::recip(sizes[cell as usize]);
                let centre = &mut cells.centres.values_mut()[cell as usize * sample.columns()..];
                centre
                    .iter_mut()
                    .zip(sample.row(row))
                    .for_each(|(mean, value)| *mean += step * (value - *mean));
            }
        }
        Ok(cells)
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
