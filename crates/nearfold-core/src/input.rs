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

impl<'a> Input<'a> {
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

    /// What was subtracted from each row.
    #[doc(hidden)]
    pub fn origin(&self) -> Option<&'a [f64]> {
        match self {
            Self::Dense(matrix) => matrix.origin,
            Self::Sparse(matrix) => matrix.origin,
            Self::Device(matrix) => matrix.origin,
        }
    }

    /// For a copy of some rows, the origin of the `whole`.
    #[doc(hidden)]
    #[must_use]
    pub fn with_origin_of(mut self, whole: Self) -> Self {
        *match &mut self {
            Self::Dense(matrix) => &mut matrix.origin,
            Self::Sparse(matrix) => &mut matrix.origin,
            Self::Device(matrix) => &mut matrix.origin,
        } = whole.origin();
        self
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
        match input {
            Input::Dense(matrix) => Self::Dense(matrix.select(rows)),
            Input::Sparse(matrix) => Self::Sparse(matrix.select(rows)),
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
