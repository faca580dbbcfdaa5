//! Rows of any kind: dense, sparse or on a device.

use std::ops::Range;

use crate::resident::needs_host;
use crate::{DeviceView, Matrix, MatrixView, Result, SparseMatrix, SparseView};

/// The rows to embed, borrowed for the length of a call.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A dense matrix in host memory.
    Dense(MatrixView<'a>),
    /// A sparse matrix in host memory. It is never made dense.
    Sparse(SparseView<'a>),
    /// A dense matrix in a GPU's memory, for the calls that run wholly there: a fit without landmarks, a graph, a
    /// search without queries, and principal components. A layout or scores made from it stay on that GPU.
    Device(DeviceView<'a>),
}

impl Input<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.rows(),
            Self::Sparse(matrix) => matrix.rows(),
            Self::Device(matrix) => matrix.rows(),
        }
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.columns(),
            Self::Sparse(matrix) => matrix.columns(),
            Self::Device(matrix) => matrix.columns(),
        }
    }

    /// Some consecutive rows. Panics if there are no such rows.
    #[doc(hidden)]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Dense(matrix) => Self::Dense(matrix.slice(rows)),
            Self::Sparse(matrix) => Self::Sparse(matrix.slice(rows)),
            Self::Device(matrix) => Self::Device(matrix.slice(rows)),
        }
    }

    /// Names the first NaN or infinity, calling the matrix `input`.
    #[doc(hidden)]
    pub fn check_finite(&self, input: &'static str) -> Result<()> {
        match self {
            Self::Dense(matrix) => matrix.check_finite(input),
            Self::Sparse(matrix) => matrix.check_finite(input),
            // Every call that reads rows on the host checks them first, and so refuses these.
            Self::Device(_) => Err(needs_host(input)),
        }
    }
}

/// Rows that own their values.
#[derive(Debug, Clone, PartialEq)]
pub enum Rows {
    Dense(Matrix),
    Sparse(SparseMatrix),
}

impl Rows {
    pub fn view(&self) -> Input<'_> {
        match self {
            Self::Dense(matrix) => matrix.into(),
            Self::Sparse(matrix) => matrix.into(),
        }
    }

    /// A copy of all rows.
    pub fn copy(input: Input<'_>) -> Self {
        match input {
            Input::Dense(matrix) => Self::Dense(matrix.to_matrix()),
            Input::Sparse(matrix) => Self::Sparse(matrix.to_matrix()),
            Input::Device(_) => unreachable!("only checked rows are copied"),
        }
    }

    /// A copy of the listed rows.
    pub fn select(input: Input<'_>, rows: &[u32]) -> Self {
        let rows = rows.iter().map(|&row| row as usize);
        match input {
            Input::Dense(matrix) => {
                let (count, columns) = (rows.len(), matrix.columns());
                let mut values = Vec::with_capacity(count * columns);
                rows.for_each(|row| values.extend_from_slice(matrix.row(row)));
                Self::Dense(Matrix::new(values, count, columns).expect("the shape matches"))
            }
            Input::Sparse(matrix) => {
                let mut chosen = SparseMatrix::empty(matrix.columns());
                rows.for_each(|row| chosen.push_row(matrix.entries_of(row)));
                Self::Sparse(chosen)
            }
            Input::Device(_) => unreachable!("only checked rows are copied"),
        }
    }
}

impl<'a> From<MatrixView<'a>> for Input<'a> {
    fn from(matrix: MatrixView<'a>) -> Self {
        Self::Dense(matrix)
    }
}

impl<'a> From<&'a Matrix> for Input<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        Self::Dense(matrix.view())
    }
}

impl<'a> From<SparseView<'a>> for Input<'a> {
    fn from(matrix: SparseView<'a>) -> Self {
        Self::Sparse(matrix)
    }
}

impl<'a> From<&'a SparseMatrix> for Input<'a> {
    fn from(matrix: &'a SparseMatrix) -> Self {
        Self::Sparse(matrix.view())
    }
}
