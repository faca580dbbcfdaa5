//! A fitted reduction, and how new rows pass through it.

use nearfold_cells::harmony;
use nearfold_core::{Context, Matrix, Result, RowsView, SparseView};
use nearfold_cpu::Cpu;

use super::batches;
use crate::input::{Labels, RawData};
use crate::preprocess::Preprocessor;
use crate::preprocess::steps::{AnyStep, Counts};

/// Rows that are not counts pass through the steps in chunks of about this many values.
const CHUNK_VALUES: usize = 1 << 22;

/// Its steps end in dense rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Reducer {
    pub preprocessor: Preprocessor,
    pub correction: Option<Correction>,
    /// As they were resolved. Only a record.
    pub options: serde_json::Value,
}

/// It follows the steps, and is not one of them, since a row's correction depends on the others in its batch.
#[derive(Debug, Clone, PartialEq)]
pub struct Correction {
    /// The names of the fit's columns of batches.
    pub columns: Vec<String>,
    pub reference: harmony::Reference,
}

impl Reducer {
    pub fn counts(&self) -> Option<&Counts> {
        if let AnyStep::Counts(step) = self.preprocessor.steps.first()? { Some(step) } else { None }
    }

    /// The corrected scores of new rows, and their residuals. Counts have none: most of a cell's length is noise.
    pub fn apply(&self, cpu: &Cpu, data: RawData<'_>, context: Context<'_>) -> Result<(Matrix, Vec<f32>)> {
        let ((rows, columns), steps) = (data.shape(), context.part(0.0, 0.7));
        self.preprocessor.check_width(columns)?;
        let (scores, residuals) = match self.counts() {
            Some(step) => (self.of_counts(cpu, step, data, steps)?, Vec::new()),
            None => self.of_rows(cpu, self.preprocessor.check(data.whole()?)?, steps)?,
        };
        let Some(Correction { reference, .. }) = self.correction.as_ref().filter(|_| rows > 0) else {
            return Ok((scores, residuals));
        };
        scores.view().check_finite("the reduced data")?;
        let one_batch = [Labels { name: String::new(), classes: vec![String::new()], codes: vec![0; rows] }];
        let covariates = batches::to_place(
            if data.batches.is_empty() { &one_batch } else { data.batches },
            rows,
            context,
        )?;
        Ok((
            cpu.install(|| reference.correct(scores.view(), &covariates, context.part(0.7, 1.0)))?,
            residuals,
        ))
    }

    /// The most memory that [`apply`](Self::apply) takes for so many rows.
    pub fn bytes(&self, rows: usize) -> f64 {
        let copies = if self.correction.is_some() { 2.0 } else { 1.0 };
        4.0 * rows as f64 * (copies * self.preprocessor.output().columns as f64 + 2.0)
    }

    fn of_counts(&self, cpu: &Cpu, step: &Counts, data: RawData<'_>, context: Context<'_>) -> Result<Matrix> {
        let (input, steps) =
            (self.preprocessor.steps[0].output(self.preprocessor.input), &self.preprocessor.steps[1..]);
        let rest = Preprocessor { input, origin: None, steps: steps.to_vec() };
        let project =
            |block: SparseView<'_>| Ok(rest.apply(cpu, RowsView::Sparse(block))?.view().dense().to_matrix());
        data.with_blocks(|counts| {
            cpu.install(|| step.genes.reduce(counts, rest.output().columns, context, project))
        })
    }

    fn of_rows(&self, cpu: &Cpu, rows: RowsView<'_>, context: Context<'_>) -> Result<(Matrix, Vec<f32>)> {
        let (count, dims) = (rows.rows(), self.preprocessor.output().columns);
        let chunk = (4.0 * CHUNK_VALUES as f64 / self.preprocessor.row_bytes(rows)).ceil() as usize;
        let (mut values, mut residuals) = (Vec::with_capacity(count * dims), Vec::with_capacity(count));
        for first in (0..count).step_by(chunk) {
            context.report(first, count)?;
            let (scores, own) = self.preprocessor.apply_with_residuals(
                cpu,
                cpu,
                rows.slice(first..count.min(first + chunk)),
            )?;
            values.extend(scores.view().dense().values());
            residuals.extend(own);
        }
        Ok((Matrix::new(values, count, dims)?, residuals))
    }
}
