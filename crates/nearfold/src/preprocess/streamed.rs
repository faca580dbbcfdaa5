//! Dense input that does not fit. It stays where it is, and visits the back end a block of rows at a time.
//!
//! Each block is preprocessed again on every visit, so that no second copy of the input exists.

use nearfold_core::backend::{ColumnMap, ColumnStats, Kernels};
use nearfold_core::table::{DenseTable, LinearOperator};
use nearfold_core::{Context, Error, Matrix, MatrixView, Result, RowsView};

use super::preprocessor::{Block, Preprocessor};
use super::steps::{AnyStep, UnitRows};
use crate::call::Blocks;

#[derive(Clone)]
pub struct Streamed<'a> {
    input: MatrixView<'a>,
    /// The input's rows that count, unless all do.
    chosen: Option<Vec<u32>>,
    pub blocks: Blocks,
    preprocessor: Preprocessor,
    /// A last step, if every row has a direction, and so none needs its mark.
    unmarked: Option<UnitRows>,
    pub stats: ColumnStats,
    /// A length in the preprocessed rows, times this, is a length in the input.
    pub unit: f64,
}

impl<'a> Streamed<'a> {
    /// Checks that the input is finite.
    pub(super) fn load<B: Kernels>(
        backend: &B,
        input: MatrixView<'a>,
        blocks: Blocks,
        preprocessor: Preprocessor,
        context: Context<'_>,
    ) -> Result<Self> {
        let stats = ColumnStats { mean: Vec::new(), variance: Vec::new(), min: Vec::new(), max: Vec::new() };
        let input = if blocks.spills { input } else { input.resident() };
        Self { input, chosen: None, blocks, preprocessor, unmarked: None, stats, unit: 1.0 }
            .measured(backend, Some(context))
    }

    pub fn row_count(&self) -> usize {
        self.chosen.as_ref().map_or(self.input.rows(), Vec::len)
    }

    pub(super) fn select<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Self> {
        Self { chosen: Some(self.input_rows(rows)), ..self.clone() }.measured(backend, None)
    }

    pub(super) fn then<B: Kernels>(mut self, backend: &B, step: AnyStep, unit: f64) -> Result<Self> {
        self.preprocessor.steps.push(step);
        Self { unit, ..self }.measured(backend, None)
    }

    /// As [`Data::normalize`](super::Data::normalize).
    pub(super) fn normalize<B: Kernels>(self, backend: &B, step: &UnitRows) -> Result<(Self, usize)> {
        let mut data = self.then(backend, step.clone().into(), 1.0)?;
        let (rows, ColumnStats { mean, variance, min, max }) = (data.row_count(), &mut data.stats);
        let flat = mean.last().map_or(0.0, |share| share * rows as f64).round() as usize;
        if flat == 0 {
            _ = (mean.pop(), variance.pop(), min.pop(), max.pop(), data.preprocessor.steps.pop());
            data.unmarked = Some(step.clone());
        }
        Ok((data, flat))
    }

    /// A copy of the listed rows, preprocessed.
    pub fn fetch<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Matrix> {
        let mut values = vec![0.0; rows.len() * self.stats.mean.len()];
        self.fetch_into(backend, rows, &mut values)?;
        Matrix::new(values, rows.len(), self.stats.mean.len())
    }

    /// Calls `work` with a table of the listed rows. The `buffer` is kept for the next.
    pub fn with_rows<B: Kernels, T>(
        &self,
        backend: &B,
        rows: &[u32],
        buffer: &mut Vec<f32>,
        work: impl FnOnce(&DenseTable<'_, B>) -> Result<T>,
    ) -> Result<T> {
        let columns = self.stats.mean.len();
        // A GPU keeps what it has preprocessed. Elsewhere that would take a second copy of the table.
        if backend.free_device_bytes()?.is_some() && self.input.columns() <= columns {
            return match self.run(backend, self.gather(&self.input_rows(rows), buffer)?)? {
                Block::Host(rows) => work(&DenseTable::load(backend, rows.view().dense())?),
                Block::Backend(rows) => work(&DenseTable::new(backend, rows, self.unit)?),
            };
        }
        let values = Self::room_in(buffer, rows.len() * columns);
        self.fetch_into(backend, rows, values)?;
        work(&DenseTable::load(backend, MatrixView::new(values, rows.len(), columns)?)?)
    }

    /// So many values of a `buffer`, whose contents are not kept.
    pub fn room_in(buffer: &mut Vec<f32>, values: usize) -> &mut [f32] {
        if buffer.len() < values {
            // Never both at once.
            *buffer = Vec::new();
            *buffer = vec![0.0; values];
        }
        &mut buffer[..values]
    }

    /// Visits each preprocessed block, with the number of its first row and its part of the `context`.
    pub fn for_each_block<B: Kernels>(
        &self,
        backend: &B,
        context: Context<'_>,
        mut visit: impl FnMut(usize, Block<'_, B>, Context<'_>) -> Result<()>,
    ) -> Result<()> {
        let (total, size, mut buffer) = (self.row_count(), self.blocks.block_rows, Vec::new());
        (0..total).step_by(size).try_for_each(|first| {
            context.report(first, total)?;
            let rows = match (&self.chosen, first..total.min(first + size)) {
                (Some(chosen), rows) => self.gather(&chosen[rows], &mut buffer)?,
                (None, rows) => self.input.slice(rows),
            };
            let visited =
                visit(first, self.run(backend, rows)?, context.share(first / size, total.div_ceil(size)));
            rows.release();
            visited
        })
    }

    /// For a pass that can be stopped, but is too small a part of its stage to move the progress.
    fn context(&self) -> Context<'_> {
        self.blocks.log.context(self.blocks.log.running().unwrap_or_default()).part(0.0, 0.0)
    }

    fn for_each_table<B: Kernels>(
        &self,
        backend: &B,
        context: Context<'_>,
        mut visit: impl FnMut(usize, &B::Table<'_>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_block(backend, context, |first, block, _| {
            block.with_table(backend, |table| visit(first, table))
        })
    }

    fn run<'r, B: Kernels>(&self, backend: &B, rows: MatrixView<'r>) -> Result<Block<'r, B>> {
        let block = self.preprocessor.run(backend, RowsView::Dense(rows))?;
        let Some(step) = &self.unmarked else { return Ok(block) };
        block.with_table(backend, |table| Ok(Block::Backend(backend.unit_rows(table, step.centre, false)?.0)))
    }

    fn fetch_into<B: Kernels>(&self, backend: &B, rows: &[u32], values: &mut [f32]) -> Result<()> {
        let (size, mut buffer) = (self.blocks.block_rows, Vec::new());
        for (rows, place) in rows.chunks(size).zip(values.chunks_mut(size * self.stats.mean.len())) {
            self.context().report(0, 1)?;
            let block = self.run(backend, self.gather(&self.input_rows(rows), &mut buffer)?)?;
            place.copy_from_slice(block.into_host(backend)?.view().dense().values());
        }
        Ok(())
    }

    /// These rows of the input.
    fn gather<'b>(&'b self, rows: &[u32], buffer: &'b mut Vec<f32>) -> Result<MatrixView<'b>> {
        let values = Self::room_in(buffer, rows.len() * self.input.columns());
        self.input.gather(rows, values, self.context().threads());
        let copy = RowsView::Dense(MatrixView::new(values, rows.len(), self.input.columns())?);
        Ok(copy.with_origin_of(RowsView::Dense(self.input)).dense())
    }

    fn input_rows(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.chosen.as_ref().map_or(row, |chosen| chosen[row as usize])).collect()
    }

    fn measured<B: Kernels>(self, backend: &B, context: Option<Context<'_>>) -> Result<Self> {
        let mut all: Option<ColumnStats> = None;
        self.for_each_table(backend, context.unwrap_or(self.context()), |first, table| {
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
        self.for_each_table(backend, self.context(), |_, table| {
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
        self.row_count()
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        let mut scores = Vec::with_capacity(self.rows(backend) * basis.columns());
        self.for_each_table(backend, self.context(), |_, table| {
            scores.extend(backend.to_host(backend.project(table, map, basis)?)?.values());
            Ok(())
        })?;
        backend.to_device(Matrix::new(scores, self.rows(backend), basis.columns())?)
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
