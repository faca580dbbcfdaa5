//! A dataset's values in `f64`, and the subtraction of an origin before they are rounded to `f32`.

use rayon::prelude::*;

use super::dataset::Dataset;
use super::residuals::{self, CLOSE, F32_INTEGER_LIMIT, with_residual};
use super::sparse::{Entries, Sparse};
use super::values::Values;
use crate::error::{Parsed, Result};

/// Between sampled values this close, for their size, `f32` has only about a thousand steps.
const COARSE: f64 = 1.0 / 8192.0;

impl Dataset {
    /// The file's value in a column that lies far from 0 for its spread; elsewhere it may be only the `f32`.
    /// Once an origin is subtracted, it is the origin plus what is left.
    pub fn exact(&self, row: usize, column: usize) -> f64 {
        self.unrounded(self.value(row, column), row, column)
    }

    /// As [`exact`](Self::exact), given the matrix's `value` there.
    pub(crate) fn unrounded(&self, value: f32, row: usize, column: usize) -> f64 {
        let value = with_residual(value, self.residuals.get(row, column));
        self.origin().map_or(value, |origin| origin[column] + value)
    }

    /// As [`Sparse::compressed`], keeping the file's `f64` values where they are given.
    pub(crate) fn of_compressed(
        shape: [usize; 2],
        by_columns: bool,
        (offsets, indices): (Vec<u64>, Vec<u32>),
        (values, exact): Entries,
    ) -> Parsed<Self> {
        let place = |(at, value): (usize, f64)| {
            let line = offsets.partition_point(|&offset| offset <= at as u64).checked_sub(1)?;
            let index = *indices.get(at)? as usize;
            Some(if by_columns { (index, line, value) } else { (line, index, value) })
        };
        let exact = exact.into_iter().filter_map(place).collect();
        let mut dataset = Self::of_sparse(Sparse::compressed(shape, by_columns, offsets, indices, values)?);
        dataset.set_exact(exact);
        Ok(dataset)
    }

    /// The columns in which [`Self::exact`] may differ from the `f32`.
    pub fn rounded_columns(&self) -> Vec<usize> {
        self.residuals.columns()
    }

    /// What has been subtracted from each column.
    pub fn origin(&self) -> Option<&[f64]> {
        self.origin.as_deref()
    }

    /// Centres the columns that lie far from 0, such as timestamps, before they are rounded to `f32`. A column with a
    /// cofactor stays, since arcsinh depends on the offset. `choose` gets the rows, the columns and their values.
    pub fn centre(
        &mut self,
        cofactors: Option<&[f32]>,
        choose: impl FnOnce(usize, usize, &dyn Fn(usize, usize) -> f64) -> Option<Vec<f64>>,
    ) -> Result<()> {
        // Only a column that rounding changed can gain, which matters among millions of sparse columns.
        let mut rounded = self.rounded_columns();
        rounded.retain(|&column| cofactors.is_none_or(|cofactors| cofactors[column] == 0.0));
        let Some(found) = choose(self.rows, rounded.len(), &|row, at| self.exact(row, rounded[at])) else {
            return Ok(());
        };
        let mut origin = vec![0.0; self.columns];
        rounded.into_iter().zip(found).for_each(|(column, centre)| origin[column] = centre);
        self.subtract_origin(&origin)
    }

    /// Sets each value in a column whose origin is not 0 to `(exact - origin) as f32`. A sparse matrix then
    /// stores every row of such a column.
    ///
    /// # Panics
    /// Unless there is an origin for each column.
    pub fn subtract_origin(&mut self, origin: &[f64]) -> Result<()> {
        assert_eq!(origin.len(), self.columns, "there must be an origin for each column");
        let columns: Vec<_> = (0..self.columns).filter(|&column| origin[column] != 0.0).collect();
        if columns.is_empty() {
            return Ok(());
        }
        let shifted = |exact: f64, column: usize| ((exact - origin[column]) as f32).clamp(f32::MIN, f32::MAX);
        if let Some(sparse) = self.sparse() {
            self.values = Values::Sparse(
                sparse.with_full_columns(&columns, |row, at| shifted(self.exact(row, at), at)),
            );
        } else {
            let (residuals, before, width) =
                (std::mem::take(&mut self.residuals), self.origin.clone(), self.columns);
            self.edit_runs(|first, run| {
                for (row, values) in (first / width..).zip(run.chunks_exact_mut(width)) {
                    for &column in &columns {
                        let left = with_residual(values[column], residuals.get(row, column));
                        let exact = before.as_ref().map_or(left, |before| before[column] + left);
                        values[column] = shifted(exact, column);
                    }
                }
            })?;
            self.residuals = residuals;
        }
        let whole = self.origin.get_or_insert_with(|| vec![0.0; origin.len()]);
        for column in columns {
            whole[column] = origin[column];
            self.residuals.forget(column);
        }
        Ok(())
    }

    /// The columns that `f32` would visibly coarsen, so that a copy of the data needs [`Self::exact`].
    pub(crate) fn precise_columns(&self) -> Vec<usize> {
        let rows = residuals::sample(self.rows);
        let is_precise = |&column: &usize| {
            let sample: Vec<_> = rows.iter().map(|&row| self.exact(row, column)).collect();
            let is_large = sample.iter().any(|value| value.abs() >= F32_INTEGER_LIMIT);
            let mut changed = sample.iter().filter(|&&value| f64::from(value as f32) != value);
            let varies = changed.next().is_some_and(|first| changed.any(|value| value != first));
            (is_large || varies)
                && residuals::is_tightly_spaced(sample, if is_large { CLOSE } else { COARSE })
        };
        self.residuals.columns().into_par_iter().filter(is_precise).collect()
    }
}
