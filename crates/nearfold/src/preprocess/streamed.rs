//! Dense input that does not fit on the GPU. It stays on the host, and visits a block of rows at a time.
//!
//! Each block is preprocessed again on every visit, so that no second copy of the input exists.

use nearfold_core::backend::{ColumnMap, ColumnStats, Kernels};
use nearfold_core::table::LinearOperator;
use nearfold_core::{Error, Matrix, MatrixView, Result, Rows, RowsView};

use super::preprocessor::{Block, Preprocessor};
use super::steps::AnyStep;

#[derive(Clone)]
pub struct Streamed<'a> {
    input: RowsView<'a>,
    /// The input's rows that count, unless all do.
    chosen: Option<Vec<u32>>,
    pub block_rows: usize,
    preprocessor: Preprocessor,
    pub stats: ColumnStats,
    /// A length in the preprocessed rows, times this, is a length in the input.
    pub unit: f64,
}

impl<'a> Streamed<'a> {
    /// Checks that the input is finite.
    pub(super) fn load<B: Kernels>(
        backend: &B,
        input: MatrixView<'a>,
        block_rows: usize,
        preprocessor: Preprocessor,
    ) -> Result<Self> {
        let stats = ColumnStats { mean: Vec::new(), variance: Vec::new(), min: Vec::new(), max: Vec::new() };
        Self { input: RowsView::Dense(input), chosen: None, block_rows, preprocessor, stats, unit: 1.0 }
            .measured(backend)
    }

    pub(super) fn select<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Self> {
        Self { chosen: Some(self.input_rows(rows)), ..self.clone() }.measured(backend)
    }

    pub(super) fn then<B: Kernels>(mut self, backend: &B, step: AnyStep, unit: f64) -> Result<Self> {
        self.preprocessor.steps.push(step);
        Self { unit, ..self }.measured(backend)
    }

    /// A copy of the listed rows, preprocessed.
    pub(super) fn fetch<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Rows> {
        let mut values = Vec::new();
        for rows in self.input_rows(rows).chunks(self.block_rows) {
            let copy = self.input.select(rows);
            values.extend(
                self.preprocessor
                    .apply(backend, copy.view().with_origin_of(self.input))?
                    .view()
                    .dense()
                    .values(),
            );
        }
        Matrix::new(values, rows.len(), self.stats.mean.len()).map(Rows::Dense)
    }

    /// Visits each preprocessed block, with the number of its first row.
    pub fn for_each_block<B: Kernels>(
        &self,
        backend: &B,
        mut visit: impl FnMut(usize, Block<'_, B>) -> Result<()>,
    ) -> Result<()> {
        (0..self.rows(backend)).step_by(self.block_rows).try_for_each(|first| {
            let rows = first..self.rows(backend).min(first + self.block_rows);
            let copy = self.chosen.as_ref().map(|chosen| self.input.select(&chosen[rows.clone()]));
            let rows = copy
                .as_ref()
                .map_or_else(|| self.input.slice(rows), |copy| copy.view().with_origin_of(self.input));
            visit(first, self.preprocessor.run(backend, rows)?)
        })
    }

    /// The same, with each block on the back end.
    pub fn for_each_table<B: Kernels>(
        &self,
        backend: &B,
        mut visit: impl FnMut(usize, &B::Table<'_>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_block(backend, |first, block| block.with_table(backend, |table| visit(first, table)))
    }

    fn input_rows(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.chosen.as_ref().map_or(row, |chosen| chosen[row as usize])).collect()
    }

    fn measured<B: Kernels>(self, backend: &B) -> Result<Self> {
        let mut all: Option<ColumnStats> = None;
        self.for_each_table(backend, |first, table| {
            let stats = backend.column_stats(table).map_err(|error| match error {
                Error::NotFinite { input, row, column } => {
                    Error::NotFinite { input, row: first + row, column }
                }
                other => other,
            })?;
            let rows = backend.shape(table).0;
            join(all.get_or_insert_with(|| stats.clone()), &stats, rows as f64 / (first + rows) as f64);
            Ok(())
        })?;
        Ok(Self { stats: all.expect("there is a row"), ..self })
    }

    fn sum_over_blocks<B: Kernels>(
        &self,
        backend: &B,
        term: impl Fn(&B::Table<'_>) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let mut sums = Vec::new();
        self.for_each_table(backend, |_, table| {
            let terms = term(table)?;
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

impl<B: Kernels> LinearOperator<B> for Streamed<'_> {
    fn rows(&self, _backend: &B) -> usize {
        self.chosen.as_ref().map_or(self.input.rows(), Vec::len)
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        let mut scores = Vec::with_capacity(self.rows(backend) * basis.columns());
        self.for_each_table(backend, |_, table| {
            scores.extend(backend.to_host(backend.project(table, map, basis)?)?.values());
            Ok(())
        })?;
        backend.upload(MatrixView::new(&scores, self.rows(backend), basis.columns())?)
    }

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let term = |table: &B::Table<'_>| {
            Ok(backend.gram_times(table, map, basis)?.values().iter().copied().map(f64::from).collect())
        };
        let sums = self.sum_over_blocks(backend, term)?;
        Matrix::new(sums.into_iter().map(|sum| sum as f32).collect(), basis.rows(), basis.columns())
    }

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        self.sum_over_blocks(backend, |table| backend.gram(table, map))
    }
}
