//! A [`Dataset`]'s values, whether its matrix is dense, sparse or streamed.
//!
//! Whatever needs all of a streamed matrix must call [`Dataset::load`] first, which reports a damaged file.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::blocks::row_blocks;
use super::dataset::{Dataset, thread_pool, try_allocate};
use super::residuals::{residual, with_residual};
use super::sparse::{Sparse, SparseRows};
use super::values::Values;
use crate::error::{Loaded, Result};

const NOT_LOADED: &str = "a streamed matrix must be loaded before it is used whole";

impl Dataset {
    /// The matrix, row after row, or the stored entries of a sparse one. Every value is finite. A pass over these
    /// leaves a [large](Self::is_large) matrix in memory, which [`each_run`](Self::each_run) does not.
    ///
    /// # Panics
    /// If it is streamed.
    pub fn values(&self) -> &[f32] {
        match &self.values {
            Values::Owned(values) | Values::Sparse(Sparse { values, .. }) => values,
            Values::InFile(source, _) if source.is_empty() => &[],
            Values::InFile(source, _) => bytemuck::cast_slice(source),
            Values::Streamed(_) => panic!("{NOT_LOADED}"),
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut Vec<f32> {
        if let Values::InFile(..) | Values::Streamed(_) = self.values {
            self.values = Values::Owned(self.values().to_vec());
        }
        match &mut self.values {
            Values::Owned(values) | Values::Sparse(Sparse { values, .. }) => values,
            Values::InFile(..) | Values::Streamed(_) => unreachable!("it was just copied"),
        }
    }

    /// The whole matrix, if the file stores it sparse and the options allow that.
    ///
    /// # Panics
    /// If it is streamed.
    pub fn sparse(&self) -> Option<&Sparse> {
        match &self.values {
            Values::Sparse(sparse) => Some(sparse),
            Values::Streamed(_) => panic!("{NOT_LOADED}"),
            _ => None,
        }
    }

    /// The matrix alone, without its text or residuals.
    pub fn into_matrix(self) -> Self {
        Self { budget: self.budget, ..Self::new(self.values, self.rows, self.columns) }
    }

    /// The matrix if it is [`sparse`](Self::sparse), or else all that it was.
    pub fn into_sparse(self) -> std::result::Result<Sparse, Box<Self>> {
        match self.values {
            Values::Sparse(matrix) => Ok(matrix),
            _ => Err(Box::new(self)),
        }
    }

    /// Some rows of any matrix, with their zeros.
    pub fn dense_rows(&self, rows: Range<usize>) -> Cow<'_, [f32]> {
        if !self.is_sparse() {
            let values = &self.values()[rows.start * self.columns..rows.end * self.columns];
            if !self.is_large() {
                return values.into();
            }
            let copy = values.to_vec();
            self.release(values);
            return copy.into();
        }
        let mut values = vec![0.0; rows.len() * self.columns];
        let read = self.with_sparse_rows(rows, |rows| rows.scatter(&mut values, self.columns));
        read.unwrap_or_else(|error| panic!("{error}"));
        values.into()
    }

    /// Calls `visit` with some rows of any matrix, without their zeros. Those of a streamed one are read and checked.
    pub fn with_sparse_rows<T>(
        &self,
        rows: Range<usize>,
        visit: impl FnOnce(SparseRows<'_>) -> T,
    ) -> Result<T> {
        match &self.values {
            Values::Streamed(matrix) => matrix.with_rows(rows, Some(&|column| self.reference(column)), visit),
            Values::Sparse(matrix) => {
                Ok(visit(SparseRows { offsets: &matrix.offsets[rows.start..=rows.end], ..matrix.view() }))
            }
            _ => Ok(visit(self.without_zeros(rows).view())),
        }
    }

    /// Brings a matrix that was left in its file into memory, and checks its values.
    pub fn load(&mut self) -> Result<()> {
        let Values::Streamed(matrix) = &self.values else { return Ok(()) };
        let (matrix, mut exact) = matrix.load(Some(&|column| self.reference(column)))?;
        // These are of the rows that were in memory all along.
        for (row, column, residual) in std::mem::take(&mut self.residuals).into_cells() {
            exact.push((row, column, with_residual(matrix.view().value(row, column), residual)));
        }
        self.values = Values::Sparse(matrix);
        self.set_exact(exact);
        Ok(())
    }

    /// Records the `f64` values of some entries, given as `(row, column, value)` in any order.
    pub(crate) fn set_exact(&mut self, mut entries: Vec<(usize, usize, f64)>) {
        entries.sort_by_key(|&(row, column, _)| (row, column));
        entries.dedup_by_key(|&mut (row, column, _)| (row, column));
        for (row, column, exact) in entries {
            // Duplicate entries were summed, so the given value no longer applies to them.
            if self.value(row, column) == exact as f32 {
                self.residuals.push(row, column, residual(exact as f32, exact));
            }
        }
    }

    pub(crate) fn make_dense(&mut self) -> Loaded<()> {
        let Some(sparse) = self.sparse() else { return Ok(()) };
        let count = self.rows.saturating_mul(self.columns);
        self.values = if self.budget.holds(count) {
            let mut values = try_allocate(self.rows, self.columns)?;
            values.resize(count, 0.0);
            sparse.view().scatter(&mut values, self.columns);
            Values::Owned(values)
        } else {
            let mut values = Values::with_capacity(count, &self.budget)?;
            for rows in row_blocks(0..self.rows, self.columns) {
                values.push(&self.dense_rows(rows), &self.budget)?;
            }
            values
        };
        Ok(())
    }

    pub(crate) fn value(&self, row: usize, column: usize) -> f32 {
        match &self.values {
            Values::Sparse(matrix) => matrix.view().value(row, column),
            Values::Streamed(matrix) => matrix.column_in(row..row + 1, column)[0],
            Values::InFile(source, _) if self.is_large() => {
                source.visit((row * self.columns + column) * size_of::<f32>());
                self.values()[row * self.columns + column]
            }
            _ => self.values()[row * self.columns + column],
        }
    }

    /// Takes a pass over a streamed matrix.
    pub(crate) fn column(&self, column: usize) -> Vec<f32> {
        match &self.values {
            Values::Streamed(matrix) => matrix.column(column),
            _ => (0..self.rows).map(|row| self.value(row, column)).collect(),
        }
    }

    /// Replaces each value by a `function` of its column and itself, which must keep 0 at 0 and all finite.
    pub fn map_values(
        &mut self,
        threads: Option<usize>,
        function: impl Fn(usize, f32) -> f32 + Sync,
    ) -> Result<()> {
        let (columns, pool) = (self.columns, thread_pool("the input".as_ref(), threads)?);
        pool.install(|| self.load())?;
        for column in self.residuals.columns() {
            if (0..self.rows).map(|row| self.value(row, column)).any(|value| function(column, value) != value)
            {
                self.residuals.forget(column);
            }
        }
        let change = |(column, value): (usize, &mut f32)| *value = function(column, *value);
        pool.install(|| match &mut self.values {
            Values::Sparse(Sparse { indices, values, .. }) => {
                indices.par_iter().map(|&column| column as usize).zip(values).for_each(change);
                Ok(())
            }
            _ => self.edit_runs(|_, run| {
                run.par_chunks_mut(columns).for_each(|row| row.iter_mut().enumerate().for_each(change));
            }),
        })
    }
}
