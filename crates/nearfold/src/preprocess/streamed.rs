//! Dense input that does not fit on the device. It stays on the host, and visits a block of rows at a time.
//!
//! Each block is prepared again on every visit, so that no second copy of the input exists. The search compares every
//! block with every other, and so is exact.

use std::sync::Arc;

use nearfold_core::backend::{Backend, ColumnMap, ColumnStats, Queries};
use nearfold_core::pca::LinearOperator;
use nearfold_core::step::Step;
use nearfold_core::{Context, Measure, Rows};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use super::{Preprocessed, Preprocessor};
use crate::{Error, Input, Matrix, MatrixView, Neighbors, Result};

pub(crate) struct Streamed<'a> {
    cpu: Arc<Cpu>,
    input: MatrixView<'a>,
    /// The input's rows that count, unless all do.
    chosen: Option<Vec<u32>>,
    block_rows: usize,
    preprocessor: Preprocessor,
    pub stats: ColumnStats,
    /// A length in the prepared rows, times this, is a length in the input.
    pub unit: f64,
}

impl<'a> Streamed<'a> {
    /// Checks that the input is finite.
    pub(super) fn load<B: Backend>(
        backend: &B,
        cpu: Cpu,
        input: MatrixView<'a>,
        block_rows: usize,
        preprocessor: Preprocessor,
    ) -> Result<Self> {
        let stats = ColumnStats { mean: Vec::new(), variance: Vec::new(), min: Vec::new(), max: Vec::new() };
        Self { cpu: cpu.into(), input, chosen: None, block_rows, preprocessor, stats, unit: 1.0 }
            .measured(backend)
    }

    pub(super) fn select<B: Backend>(&self, backend: &B, rows: &[u32]) -> Result<Self> {
        let (cpu, preprocessor, stats) = (self.cpu.clone(), self.preprocessor.clone(), self.stats.clone());
        Self { cpu, chosen: Some(self.input_rows(rows)), preprocessor, stats, ..*self }.measured(backend)
    }

    /// A copy of the listed rows, prepared.
    pub(super) fn fetch(&self, rows: &[u32]) -> Result<Rows> {
        let copy = self.input.select(&self.input_rows(rows));
        let copy = Input::from(&copy).with_origin_of(self.input.into());
        self.preprocessor.apply(&self.cpu, copy).map(Preprocessed::into_rows)
    }

    fn input_rows(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.chosen.as_ref().map_or(row, |chosen| chosen[row as usize])).collect()
    }

    fn row_count(&self) -> usize {
        self.chosen.as_ref().map_or(self.input.rows(), Vec::len)
    }

    pub fn search<B: Backend>(
        &self,
        backend: &B,
        measure: Measure,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let rows = self.row_count();
        let (mut indices, mut distances) =
            (vec![Neighbors::MISSING; rows * k], vec![f32::INFINITY; rows * k]);
        let (mut done, pairs) = (0, rows.div_ceil(self.block_rows).pow(2) as f64);
        self.for_each_block(|first, block| {
            // One more, since a row finds itself in its own block.
            let (table, listed) = (backend.load(block)?, block.rows().min(k + 1));
            self.for_each_block(|first_query, queries| {
                let context = context.part(f64::from(done) / pairs, f64::from(done + 1) / pairs);
                done += 1;
                let found =
                    backend.search_exact(&table, measure, Queries::Others(queries), listed, context)?;
                let found = backend.download_neighbors(found)?;
                let best = (
                    indices[first_query * k..].par_chunks_mut(k),
                    distances[first_query * k..].par_chunks_mut(k),
                    0..queries.rows(),
                );
                let merge =
                    |entries: &mut Vec<(f32, u32)>,
                     (indices, distances, query): (&mut [u32], &mut [f32], usize)| {
                        let offered = found.indices(query).iter().map(|&row| row + first as u32);
                        entries.clear();
                        entries.extend(distances.iter().copied().zip(indices.iter().copied()));
                        entries.extend(found.distances(query).iter().copied().zip(offered));
                        entries.retain(|entry| entry.1 as usize != first_query + query);
                        entries.sort_by(|a, b| a.0.total_cmp(&b.0));
                        distances
                            .iter_mut()
                            .zip(indices)
                            .zip(&*entries)
                            .for_each(|(best, &entry)| (*best.0, *best.1) = entry);
                    };
                self.cpu.install(|| best.into_par_iter().for_each_init(Vec::new, merge));
                Ok(())
            })
        })?;
        Ok(Neighbors::from_sorted(indices, distances, rows, k))
    }

    pub(super) fn then<B: Backend>(mut self, backend: &B, step: Step, unit: f64) -> Result<Self> {
        self.preprocessor.steps.push(step.into());
        Self { unit, ..self }.measured(backend)
    }

    fn measured<B: Backend>(self, backend: &B) -> Result<Self> {
        let mut all: Option<ColumnStats> = None;
        self.for_each_block(|first, block| {
            let stats = backend.column_stats(&backend.load(block)?).map_err(|error| match error {
                Error::NotFinite { input, row, column } => {
                    Error::NotFinite { input, row: first + row, column }
                }
                other => other,
            })?;
            let share = block.rows() as f64 / (first + block.rows()) as f64;
            join(all.get_or_insert_with(|| stats.clone()), &stats, share);
            Ok(())
        })?;
        Ok(Self { stats: all.expect("there is a row"), ..self })
    }

    /// Visits each prepared block, with the number of its first row.
    fn for_each_block(&self, mut visit: impl FnMut(usize, MatrixView<'_>) -> Result<()>) -> Result<()> {
        (0..self.row_count()).step_by(self.block_rows).try_for_each(|first| {
            let rows = first..self.row_count().min(first + self.block_rows);
            let block = match self.chosen {
                Some(_) => Preprocessed::Changed(self.fetch(&Vec::from_iter(rows.map(|row| row as u32)))?),
                None => self.preprocessor.apply(&self.cpu, self.input.slice(rows).into())?,
            };
            match block.view() {
                Input::Dense(block) => visit(first, block),
                _ => unreachable!("dense rows stay dense"),
            }
        })
    }

    fn sum_over_blocks(&self, term: impl Fn(MatrixView<'_>) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        let mut sums = Vec::new();
        self.for_each_block(|_, block| {
            let terms = term(block)?;
            sums.resize(terms.len(), 0.0);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            Ok(())
        })?;
        Ok(sums)
    }
}

/// Takes in the statistics of further rows, which are this share of all.
fn join(all: &mut ColumnStats, more: &ColumnStats, share: f64) {
    for column in 0..all.mean.len() {
        let gap = more.mean[column] - all.mean[column];
        all.mean[column] += share * gap;
        all.variance[column] =
            (1.0 - share) * (all.variance[column] + share * gap * gap) + share * more.variance[column];
        all.min[column] = all.min[column].min(more.min[column]);
        all.max[column] = all.max[column].max(more.max[column]);
    }
}

impl<B: Backend> LinearOperator<B> for Streamed<'_> {
    fn rows(&self, _backend: &B) -> usize {
        self.row_count()
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        let mut scores = Vec::with_capacity(self.row_count() * basis.columns());
        self.for_each_block(|_, block| {
            scores.extend(backend.download(&backend.project(&backend.load(block)?, map, basis)?)?.values());
            Ok(())
        })?;
        backend.upload(MatrixView::new(&scores, self.row_count(), basis.columns())?)
    }

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let sums = self.sum_over_blocks(|block| {
            Ok(backend
                .gram_times(&backend.load(block)?, map, basis)?
                .values()
                .iter()
                .copied()
                .map(f64::from)
                .collect())
        })?;
        Matrix::new(sums.into_iter().map(|sum| sum as f32).collect(), basis.rows(), basis.columns())
    }

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        self.sum_over_blocks(|block| backend.gram(&backend.load(block)?, map))
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::options::InputShape;
    use nearfold_core::random::Key;

    use crate::pipeline::Pipeline;
    use crate::*;

    /// The last block has fewer rows than a list.
    fn knn(data: &Matrix, search: SearchOptions, block_rows: Option<usize>) -> Result<Neighbors> {
        let (engine, given) = (Engine::new().threads(2), InputShape::data(data.rows(), data.columns()));
        let (cpu, plan) =
            (engine.cpu()?, KnnOptions::new().k(7).search(search).resolve(given, &mut Vec::new())?);
        let mut pipeline = Pipeline::new(&engine, (&cpu, Backend::Cpu), "knn", given, &plan);
        pipeline.block_rows = block_rows;
        pipeline.knn(data.into(), &plan).map(Knn::into_neighbors)
    }

    #[test]
    fn blocks_give_the_neighbours_of_the_whole() {
        // The mean drifts from block to block.
        let value = |row: usize, column: usize| {
            Key(row as u64).signed_unit(column as u64) * (column + 1) as f32 + row as f32 / 50.0
        };
        let (mut data, search) = (Matrix::from_fn(195, 9, value), SearchOptions::new);
        for search in [
            search(),
            search().standardize(true).metric(Metric::Correlation),
            search().standardize(true).pca(3),
        ] {
            let (whole, streamed) =
                (knn(&data, search.clone(), None).unwrap(), knn(&data, search, Some(64)).unwrap());
            assert_eq!(whole.all_indices(), streamed.all_indices());
            assert!(
                whole
                    .all_distances()
                    .iter()
                    .zip(streamed.all_distances())
                    .all(|(a, b)| (a - b).abs() <= 1e-3 * a)
            );
        }
        // A far row must not take the components.
        data.values_mut()[130 * 9 + 4] = 1e7;
        let [whole, streamed] = [None, Some(64)].map(|rows| knn(&data, search().pca(3), rows).unwrap());
        assert_eq!(whole.all_indices()[..130 * 7], streamed.all_indices()[..130 * 7]);
        data.values_mut()[130 * 9 + 4] = f32::NAN;
        assert!(matches!(knn(&data, search(), Some(64)), Err(Error::NotFinite { row: 130, column: 4, .. })));
    }
}
