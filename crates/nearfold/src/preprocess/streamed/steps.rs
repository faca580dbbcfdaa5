//! Takes streamed rows through the steps. Each takes a pass, to measure the columns after it.

use nearfold_core::backend::{ColumnStats, Kernels};
use nearfold_core::{Context, Error, MatrixView, Result};

use super::state::Streamed;
use crate::call::Blocks;
use crate::preprocess::preprocessor::Preprocessor;
use crate::preprocess::steps::{AnyStep, UnitRows};

impl<'a> Streamed<'a> {
    /// Checks that the input is finite. If it is known to be normalised `next`, the same pass measures that too.
    pub(in crate::preprocess) fn load<B: Kernels>(
        backend: &B,
        (input, blocks): (MatrixView<'a>, Blocks),
        (preprocessor, next): (Preprocessor, Option<UnitRows>),
        context: Context<'_>,
    ) -> Result<Self> {
        let stats = ColumnStats { mean: Vec::new(), variance: Vec::new(), min: Vec::new(), max: Vec::new() };
        let input = if blocks.spills { input } else { input.resident() };
        Self {
            input,
            chosen: None,
            blocks,
            preprocessor,
            unmarked: None,
            stats,
            normalized_stats: None,
            scores: None,
            unit: 1.0,
        }
        .measured(backend, next, Some(context))
    }

    pub(in crate::preprocess) fn select<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Self> {
        Self { chosen: Some(self.input_rows(rows)), ..self.clone() }.measured(backend, None, None)
    }

    pub(in crate::preprocess) fn then<B: Kernels>(
        mut self,
        backend: &B,
        step: AnyStep,
        unit: f64,
    ) -> Result<Self> {
        self.preprocessor.steps.push(step);
        Self { unit, ..self }.measured(backend, None, None)
    }

    /// Also gives the number of rows that have no direction. They get their mark only if there are any.
    pub(in crate::preprocess) fn normalize<B: Kernels>(
        mut self,
        backend: &B,
        step: &UnitRows,
    ) -> Result<(Self, usize)> {
        self.preprocessor.steps.push(step.clone().into());
        let mut data = match self.normalized_stats.take() {
            Some(stats) => Self { stats: *stats, unit: 1.0, ..self },
            None => Self { unit: 1.0, ..self }.measured(backend, None, None)?,
        };
        let (rows, ColumnStats { mean, variance, min, max }) = (data.row_count(), &mut data.stats);
        let flat = mean.last().map_or(0.0, |share| share * rows as f64).round() as usize;
        if flat == 0 {
            _ = (mean.pop(), variance.pop(), min.pop(), max.pop(), data.preprocessor.steps.pop());
            data.unmarked = Some(step.clone());
        }
        Ok((data, flat))
    }

    fn measured<B: Kernels>(
        self,
        backend: &B,
        next: Option<UnitRows>,
        context: Option<Context<'_>>,
    ) -> Result<Self> {
        let measured =
            self.map_blocks(backend, context.unwrap_or(self.context()), |backend, first, block, _| {
                block.with_table(backend, |table| {
                    let stats = backend.column_stats(table).map_err(|error| match error {
                        Error::NotFinite { input, row, column } => {
                            Error::NotFinite { input, row: first + row, column }
                        }
                        other => other,
                    })?;
                    let after = |step: &UnitRows| {
                        backend
                            .column_stats(&backend.as_table(backend.unit_rows(table, step.centre, true)?.0))
                    };
                    Ok((stats, next.as_ref().map(after).transpose()?))
                })
            })?;
        let (stats, normalized): (Vec<_>, Vec<_>) = measured.into_iter().unzip();
        let (stats, normalized_stats) = (
            self.joined(stats).expect("there is a row"),
            self.joined(normalized.into_iter().flatten()).map(Box::new),
        );
        Ok(Self { stats, normalized_stats, scores: None, ..self })
    }

    /// From the statistics of each block.
    fn joined(&self, blocks: impl IntoIterator<Item = ColumnStats>) -> Option<ColumnStats> {
        let mut blocks = blocks.into_iter().zip(self.first_rows());
        let mut all = blocks.next()?.0;
        for (more, first) in blocks {
            let share = 1.0 - first as f64 / self.row_count().min(first + self.blocks.block_rows) as f64;
            for column in 0..all.mean.len() {
                let gap = more.mean[column] - all.mean[column];
                all.mean[column] += share * gap;
                all.variance[column] = (1.0 - share) * (all.variance[column] + share * gap * gap)
                    + share * more.variance[column];
                all.min[column] = all.min[column].min(more.min[column]);
                all.max[column] = all.max[column].max(more.max[column]);
            }
        }
        Some(all)
    }
}
