//! Passes over a dense matrix that keep little of it in memory, if it is beyond its budget.

use std::ops::{ControlFlow, Range};

use super::dataset::Dataset;
use super::sparse::Sparse;
use super::values::Values;
use crate::error::Result;

/// The values that a pass holds at a time: 8 MiB.
pub(crate) const BLOCK_VALUES: usize = 1 << 21;

/// Cuts `rows` of this `width` into blocks.
pub(crate) fn row_blocks(rows: Range<usize>, width: usize) -> impl Iterator<Item = Range<usize>> {
    let step = BLOCK_VALUES.div_ceil(width.max(1));
    rows.clone().step_by(step).map(move |first| first..rows.end.min(first + step))
}

impl Dataset {
    /// Whether the matrix lies in a mapped file, and is too large to keep in memory.
    pub fn is_large(&self) -> bool {
        self.is_mapped() && !self.budget.holds(self.rows * self.columns)
    }

    /// Lets the system take back the pages of these `values`, if they lie in the matrix's mapped file.
    pub fn release(&self, values: &[f32]) {
        if let Values::InFile(source, _) = &self.values {
            source.release_part(bytemuck::cast_slice(values));
        }
    }

    /// Calls `visit` with each block of these dense `rows`, and its first row, until it breaks.
    pub fn visit_blocks<T>(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, &[f32]) -> ControlFlow<T>,
    ) -> Option<T> {
        let visit = |rows: Range<usize>| {
            let block = &self.values()[rows.start * self.columns..rows.end * self.columns];
            let flow = visit(rows.start, block);
            if self.is_large() {
                self.release(block);
            }
            flow
        };
        row_blocks(rows, self.columns).try_for_each(visit).break_value()
    }

    /// As [`visit_blocks`](Self::visit_blocks), for all rows.
    pub(crate) fn try_each_block(&self, mut visit: impl FnMut(usize, &[f32]) -> Result<()>) -> Result<()> {
        let visit =
            |first, block: &[f32]| visit(first, block).map_or_else(ControlFlow::Break, ControlFlow::Continue);
        self.visit_blocks(0..self.rows, visit).map_or(Ok(()), Err)
    }

    /// Calls `visit` with all [`values`](Self::values) in order, in runs, and with the place of each run's first.
    pub fn each_run(&self, mut visit: impl FnMut(usize, &[f32])) {
        if !self.is_large() {
            return visit(0, self.values());
        }
        self.visit_blocks(0..self.rows, |first, block| {
            visit(first * self.columns, block);
            ControlFlow::<()>::Continue(())
        });
    }

    /// Whether all the values that these `rows` store pass the `test`.
    pub fn all_values(&self, rows: Range<usize>, test: impl Fn(f32) -> bool) -> bool {
        let passes = |values: &[f32]| values.iter().all(|&value| test(value));
        if let Some(Sparse { offsets, values, .. }) = self.sparse() {
            return passes(&values[offsets[rows.start] as usize..offsets[rows.end] as usize]);
        }
        let visit =
            |_, block: &[f32]| if passes(block) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        self.visit_blocks(rows, visit).is_none()
    }

    /// These dense `rows`, without their zeros.
    pub(super) fn without_zeros(&self, rows: Range<usize>) -> Sparse {
        if !self.is_large() {
            return Sparse::of_dense(&self.dense_rows(rows), self.columns);
        }
        let mut matrix = Sparse::empty(self.columns);
        self.visit_blocks(rows, |_, block| {
            matrix.append(Sparse::of_dense(block, self.columns).view());
            ControlFlow::<()>::Continue(())
        });
        matrix
    }

    /// A new matrix of this `count` of values. `make` gets each block with its first row, and adds what it becomes.
    pub(crate) fn rewritten(
        &self,
        count: usize,
        mut make: impl FnMut(usize, &[f32], &mut Vec<f32>),
    ) -> Result<Values> {
        let (mut values, mut made) = (Values::with_capacity(count, &self.budget)?, Vec::new());
        self.try_each_block(|first, block| {
            made.clear();
            make(first, block, &mut made);
            values.push(&made, &self.budget)
        })?;
        Ok(values)
    }

    /// Lets `edit` change all [`values`](Self::values), in runs of whole rows. It gets the place of each run's first.
    pub(crate) fn edit_runs(&mut self, mut edit: impl FnMut(usize, &mut [f32])) -> Result<()> {
        if !self.is_large() {
            edit(0, self.values_mut());
            return Ok(());
        }
        self.values = self.rewritten(self.rows * self.columns, |first, block, made| {
            made.extend_from_slice(block);
            edit(first * self.columns, made);
        })?;
        Ok(())
    }

    /// Moves a dense matrix that came in one piece to a temporary file, if it is beyond its budget.
    pub(crate) fn spill_if_large(&mut self) -> Result<()> {
        let count = self.rows * self.columns;
        if !(self.is_sparse() || self.is_mapped() || self.budget.holds(count)) {
            self.values = self.rewritten(count, |_, block, made| made.extend_from_slice(block))?;
        }
        Ok(())
    }

    /// Puts the dense rows of `other` below these, but does not count them.
    pub(super) fn push_rows(&mut self, other: &Self) -> Result<()> {
        if !self.values.can_grow() {
            let count = (self.rows + other.rows) * self.columns;
            self.values = self.rewritten(count, |_, block, made| made.extend_from_slice(block))?;
        }
        other.try_each_block(|_, block| self.values.push(block, &self.budget))
    }
}
