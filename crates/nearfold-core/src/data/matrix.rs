//! Row-major `f32` matrices, owned and borrowed.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::threads::Threads;

/// A thread that gathers rows lets the pages of a mapped file go after each stretch of so many values.
const RESIDENT_VALUES: usize = 1 << 20;

/// A row-major matrix that owns its values.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    values: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    /// Wraps `rows * columns` values.
    pub fn new(values: Vec<f32>, rows: usize, columns: usize) -> Result<Self> {
        MatrixView::new(&values, rows, columns)?;
        Ok(Self { values, rows, columns })
    }

    /// Builds a matrix from `value(row, column)`, called in row-major order.
    pub fn from_fn(rows: usize, columns: usize, mut value: impl FnMut(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend((0..columns).map(|column| value(row, column)));
        }
        Self { values, rows, columns }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics if there is no such row.
    pub fn row(&self, row: usize) -> &[f32] {
        self.view().row(row)
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// All values, row after row, to change.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Gives up the values, row after row.
    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// Borrows the matrix.
    pub fn view(&self) -> MatrixView<'_> {
        MatrixView {
            values: &self.values,
            rows: self.rows,
            columns: self.columns,
            origin: None,
            mapping: None,
        }
    }
}

/// A file that is mapped into memory.
pub trait Mapping: std::fmt::Debug + Sync + std::panic::RefUnwindSafe {
    /// Lets the system take back the pages of these `values`, which lie in the map. They must read the same afterwards.
    fn release(&self, values: &[f32]);
}

/// A borrowed row-major matrix.
#[derive(Debug, Clone, Copy)]
pub struct MatrixView<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    pub(crate) origin: Option<&'a [f64]>,
    mapping: Option<&'a dyn Mapping>,
}

impl PartialEq for MatrixView<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.rows, self.columns, self.origin, self.values)
            == (other.rows, other.columns, other.origin, other.values)
    }
}

impl<'a> MatrixView<'a> {
    /// Wraps `rows * columns` values.
    pub fn new(values: &'a [f32], rows: usize, columns: usize) -> Result<Self> {
        if rows.checked_mul(columns) != Some(values.len()) {
            let count = values.len();
            return Err(Error::Data(format!("{count} values do not make {rows} rows of {columns} columns")));
        }
        Ok(Self { values, rows, columns, origin: None, mapping: None })
    }

    /// Says that `origin` was subtracted from each row before it was rounded; see [`choose_origin`](crate::choose_origin).
    pub fn with_origin(self, origin: &'a [f64]) -> Result<Self> {
        Ok(Self { origin: super::origin::checked(origin, self.columns)?, ..self })
    }

    /// Says that the values lie in a mapped file. They then count towards the memory limit, and are read in blocks if
    /// they do not fit.
    #[must_use]
    pub fn mapped(self, mapping: &'a dyn Mapping) -> Self {
        Self { mapping: Some(mapping), ..self }
    }

    /// The same values, whose pages stay in memory.
    #[doc(hidden)]
    #[must_use]
    pub fn resident(self) -> Self {
        Self { mapping: None, ..self }
    }

    /// Whether the values lie in a [mapped](Self::mapped) file.
    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    /// Lets the pages of a mapped file go, until they are next read.
    #[doc(hidden)]
    pub fn release(&self) {
        self.mapping.iter().for_each(|mapping| mapping.release(self.values));
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics if there is no such row.
    #[inline]
    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    /// All values, row after row.
    pub fn values(&self) -> &'a [f32] {
        self.values
    }

    /// Some consecutive rows. Panics if there are no such rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let values = &self.values[rows.start * self.columns..rows.end * self.columns];
        Self { values, rows: rows.len(), ..*self }
    }

    /// Copies the matrix.
    pub fn to_matrix(&self) -> Matrix {
        Matrix { values: self.values.to_vec(), rows: self.rows, columns: self.columns }
    }

    /// A copy of the listed rows.
    #[doc(hidden)]
    pub fn select(&self, rows: &[u32]) -> Matrix {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        rows.iter().for_each(|&row| values.extend_from_slice(self.row(row as usize)));
        Matrix { values, rows: rows.len(), columns: self.columns }
    }

    /// The same into `copy`, by several threads. It leaves no pages of a mapped file in memory.
    #[doc(hidden)]
    pub fn gather(&self, rows: &[u32], copy: &mut [f32], threads: &Threads) {
        let mut rest = &mut copy[..rows.len() * self.columns];
        let parts = threads.split(rows.len(), |at| (at * self.columns) as u64).into_iter().map(|part| {
            let own = rest.split_off_mut(..part.len() * self.columns).expect("the parts cover the copy");
            (&rows[part], own)
        });
        let stretch = RESIDENT_VALUES.div_ceil(self.columns);
        threads.map(parts.collect(), |(rows, copy)| {
            let mut places = copy.chunks_exact_mut(self.columns);
            for near in rows.chunk_by(|&a, &b| a as usize / stretch == b as usize / stretch) {
                near.iter()
                    .zip(&mut places)
                    .for_each(|(&row, place)| place.copy_from_slice(self.row(row as usize)));
                // The system maps more than is read, on either side.
                let first = near[0] as usize / stretch * stretch;
                self.slice(first.saturating_sub(stretch / 2)..self.rows.min(first + stretch + stretch / 2))
                    .release();
            }
        });
    }

    /// Names the first NaN or infinity, calling the matrix `input`.
    #[doc(hidden)]
    pub fn check_finite(&self, input: &'static str) -> Result<()> {
        match first_not_finite(self.values) {
            Some(at) => Err(Error::NotFinite { input, row: at / self.columns, column: at % self.columns }),
            None => Ok(()),
        }
    }
}

pub(super) fn first_not_finite(values: &[f32]) -> Option<usize> {
    /// A block has no early exit, so that it is checked in vectors.
    const BLOCK: usize = 1024;
    let is_bad = |block: &[f32]| block.iter().fold(false, |any, value| any | !value.is_finite());
    let first = BLOCK * values.chunks(BLOCK).position(is_bad)?;
    values[first..].iter().position(|value| !value.is_finite()).map(|at| first + at)
}

impl<'a> From<&'a Matrix> for MatrixView<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        matrix.view()
    }
}
