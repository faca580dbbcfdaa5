//! The way from input rows to the rows that are searched.
//!
//! [`Fit`] chooses the steps, whatever the storage of the [`Data`]. The [`Preprocessor`] that it leaves repeats them
//! on any rows, on the host.

mod data;
mod fit;
mod residual;
mod streamed;

use nearfold_core::step::Step;
use nearfold_core::{Rows, sparse};
use nearfold_cpu::Cpu;

use crate::{Error, Input, Matrix, Result, SparseMatrix};
pub(crate) use data::Data;
pub(crate) use fit::Fit;

/// A fit keeps its own values' spread far below this, and sums of their squares stay within `f32`.
const FARTHEST: f32 = (1u64 << 52) as f32;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Preprocessor {
    /// The input's width.
    pub columns: usize,
    /// Rows of the other kind are converted first, so that equal rows give equal bits.
    pub sparse: bool,
    /// What the fitted rows had subtracted before they were rounded. Other rows are moved to it.
    pub origin: Option<Vec<f64>>,
    pub steps: Vec<FittedStep>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FittedStep {
    pub step: Step,
    /// Where the step discards part of a row, the fitted rows' root mean square length, to measure that part by.
    pub radius: Option<f32>,
}

impl From<Step> for FittedStep {
    fn from(step: Step) -> Self {
        Self { step, radius: None }
    }
}

/// Rows after the steps: the input itself, if there were none.
pub(crate) enum Preprocessed<'a> {
    Same(Input<'a>),
    Changed(Rows),
}

impl Preprocessed<'_> {
    pub fn view(&self) -> Input<'_> {
        match self {
            Self::Same(input) => *input,
            Self::Changed(rows) => rows.view(),
        }
    }

    pub fn into_rows(self) -> Rows {
        match self {
            Self::Same(input) => Rows::copy(input),
            Self::Changed(rows) => rows,
        }
    }
}

impl Preprocessor {
    /// Leaves dense rows of this width as they are.
    pub fn identity(columns: usize) -> Self {
        Self { columns, sparse: false, origin: None, steps: Vec::new() }
    }

    /// Refuses rows to which it does not apply.
    pub fn check(&self, rows: Input<'_>) -> Result<()> {
        let (columns, wanted) = (rows.columns(), self.columns);
        if columns != wanted {
            return Err(Error::Data(format!(
                "the new rows have {columns} columns, but the reference has {wanted}"
            )));
        }
        rows.check_finite("the data")
    }

    pub fn apply<'a>(&self, cpu: &Cpu, input: Input<'a>) -> Result<Preprocessed<'a>> {
        self.apply_and_visit(cpu, input, |_, _, _| {})
    }

    /// Also gives the largest part that any step discarded of each row, as a share of the fitted rows' length.
    pub fn apply_with_residuals<'a>(
        &self,
        cpu: &Cpu,
        input: Input<'a>,
    ) -> Result<(Preprocessed<'a>, Vec<f32>)> {
        let mut residuals = vec![0.0; input.rows()];
        let measure = |step: &FittedStep, before: Input<'_>, after: Input<'_>| {
            cpu.install(|| residual::raise(&mut residuals, step, before, after));
        };
        self.apply_and_visit(cpu, input, measure).map(|rows| (rows, residuals))
    }

    fn apply_and_visit<'a>(
        &self,
        cpu: &Cpu,
        input: Input<'a>,
        mut visit: impl FnMut(&FittedStep, Input<'_>, Input<'_>),
    ) -> Result<Preprocessed<'a>> {
        let mut rows = self.at_origin(input);
        match rows.view() {
            Input::Dense(matrix) if self.sparse => {
                rows = Preprocessed::Changed(Rows::Sparse(SparseMatrix::from_dense(matrix)));
            }
            Input::Sparse(matrix) if !self.sparse => {
                rows = Preprocessed::Changed(Rows::Dense(matrix.to_dense()))
            }
            _ => {}
        }
        for fitted in &self.steps {
            let after = cpu.apply_step(&fitted.step, rows.view())?;
            visit(fitted, rows.view(), after.view());
            rows = Preprocessed::Changed(after);
        }
        Ok(rows)
    }

    /// Rows in host memory, moved from their own origin to this one.
    fn at_origin<'a>(&self, input: Input<'a>) -> Preprocessed<'a> {
        let (from, to) = (input.origin(), self.origin.as_deref());
        if from == to {
            return Preprocessed::Same(input);
        }
        let at = |origin: Option<&[f64]>, column: usize| origin.map_or(0.0, |origin| origin[column]);
        let shift = |column| at(from, column) - at(to, column);
        let moved = |column, value: f32| (f64::from(value) + shift(column)) as f32;
        Preprocessed::Changed(match input {
            Input::Dense(rows) => Rows::Dense(Matrix::from_fn(rows.rows(), self.columns, |row, column| {
                moved(column, rows.row(row)[column])
            })),
            Input::Sparse(rows) => {
                let shifted = (0..self.columns).filter(|&column| shift(column) != 0.0);
                Rows::Sparse(sparse::map_entries(rows, shifted, moved))
            }
            _ => unreachable!("rows in host memory are dense or sparse"),
        })
    }

    /// The input's columns that are kept, unless all are. They follow one that stands for the others.
    pub fn selected_columns(&self) -> Option<&[u32]> {
        self.steps.iter().find_map(|fitted| match &fitted.step {
            Step::SelectColumns { kept, .. } => Some(&kept[..]),
            _ => None,
        })
    }
}

/// The first preprocessed row whose distances from `known`, one of the reference, would overflow.
pub(crate) fn first_too_far(rows: Input<'_>, known: Input<'_>) -> Option<usize> {
    let near = |value: f32| value.abs() <= FARTHEST;
    (0..rows.rows()).find(|&row| match (rows, known) {
        (Input::Dense(rows), Input::Dense(known)) => !rows
            .row(row)
            .iter()
            .zip(known.row(0))
            .fold(true, |all, (value, known)| all & near(value - known)),
        (Input::Sparse(rows), _) => !rows.row(row).1.iter().all(|&value| near(value)),
        _ => unreachable!("rows from one preprocessor are of one kind"),
    })
}
