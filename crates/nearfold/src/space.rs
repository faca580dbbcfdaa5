//! The way from input rows to the rows that are searched, as a fit found it, repeated on the host.

use nearfold_core::Rows;
use nearfold_core::prepare::Step;
use nearfold_cpu::Cpu;

use crate::{Error, Input, Result, SparseMatrix};

/// A fit keeps its own values' spread far below this, and sums of their squares stay within `f32`.
const FARTHEST: f32 = (1u64 << 52) as f32;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Space {
    /// The input's width.
    pub columns: usize,
    /// Rows of the other kind are converted first, so that equal rows give equal bits.
    pub sparse: bool,
    pub steps: Vec<Step>,
}

/// Rows after the steps: the input itself, if there were none.
pub(crate) enum Entered<'a> {
    Same(Input<'a>),
    Changed(Rows),
}

impl Entered<'_> {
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

impl Space {
    /// Refuses rows that cannot enter.
    pub fn check(&self, rows: Input<'_>) -> Result<()> {
        let (columns, wanted) = (rows.columns(), self.columns);
        if columns != wanted {
            return Err(Error::Data(format!(
                "the new rows have {columns} columns, but the reference has {wanted}"
            )));
        }
        rows.check_finite("the data")
    }

    pub fn enter<'a>(&self, cpu: &Cpu, input: Input<'a>) -> Result<Entered<'a>> {
        let mut rows = match input {
            Input::Dense(matrix) if self.sparse => {
                Entered::Changed(Rows::Sparse(SparseMatrix::from_dense(matrix)))
            }
            Input::Sparse(matrix) if !self.sparse => Entered::Changed(Rows::Dense(matrix.to_dense())),
            _ => Entered::Same(input),
        };
        for step in &self.steps {
            rows = Entered::Changed(cpu.apply_step(step, rows.view())?);
        }
        Ok(rows)
    }
}

/// The first entered row whose distances from `known`, an entered row of the reference, would overflow.
pub(crate) fn first_too_far(rows: Input<'_>, known: Input<'_>) -> Option<usize> {
    let near = |value: f32| value.abs() <= FARTHEST;
    (0..rows.rows()).find(|&row| match (rows, known) {
        (Input::Dense(rows), Input::Dense(known)) => !rows
            .row(row)
            .iter()
            .zip(known.row(0))
            .fold(true, |all, (value, known)| all & near(value - known)),
        (Input::Sparse(rows), _) => !rows.row(row).1.iter().all(|&value| near(value)),
        _ => unreachable!("rows that entered one space are of one kind"),
    })
}
