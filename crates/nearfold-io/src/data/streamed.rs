//! A sparse matrix that stays in its files, and is read a block of rows at a time.
//!
//! Choosing rows and columns, and stacking files, only change what a later read gives.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;

use super::part::{Block, EntrySource, Part};
use super::residuals::MIN_RESIDUAL_ENTRY;
use super::sparse::{Sparse, SparseRows};
use crate::error::{Error, Result};

/// The rows that one task of a pass reads.
const BLOCK_ROWS: usize = 1024;

/// Makes the error for a value that is not finite, from its file, row, column and itself.
pub(crate) type Refusal = fn(&Path, usize, &str, f64) -> Error;

/// Names a column for a refusal. Without one, values that are not finite pass.
pub(super) type Reference<'a> = Option<&'a (dyn Fn(usize) -> String + Sync)>;

/// The row, column and `f64` value of the entries that need a residual.
pub(super) type Exact = Vec<(usize, usize, f64)>;

pub(crate) struct Streamed {
    parts: Vec<Part>,
    columns: usize,
    refusal: Refusal,
    /// Buffers that no thread is using.
    spare: Mutex<Vec<Block>>,
    /// The first damage that was met. Every later read reports it, since not every caller can.
    damage: OnceLock<(PathBuf, String)>,
}

impl Streamed {
    /// The offsets must have been checked.
    pub(crate) fn new(
        path: &Path,
        source: impl EntrySource + 'static,
        (offsets, columns): (Vec<u64>, usize),
        refusal: Refusal,
    ) -> Self {
        let parts = vec![Part::new(path.to_owned(), Box::new(source), offsets, columns)];
        let (spare, damage) = Default::default();
        Self { parts, columns, refusal, spare, damage }
    }

    fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows.len()).sum()
    }

    /// Puts the rows of `other` below these.
    pub(super) fn append(&mut self, other: Self) {
        self.parts.extend(other.parts);
        if let Some(damage) = other.damage.into_inner() {
            self.damage.get_or_init(|| damage);
        }
    }

    pub(super) fn put_below(&mut self, rows: Sparse) {
        self.parts.push(Part::in_memory(rows));
    }

    pub(super) fn put_above(&mut self, rows: Sparse) {
        self.parts.insert(0, Part::in_memory(rows));
    }

    /// Moves each column to its place among this many `columns`, or leaves it out.
    pub(super) fn move_columns(&mut self, places: &[Option<u32>], columns: usize) {
        self.parts.iter_mut().for_each(|part| part.move_columns(places));
        self.columns = columns;
    }

    /// `dropped` is sorted.
    pub(super) fn drop_rows(&mut self, dropped: &[usize]) {
        let (mut dropped, mut rows) = (dropped.iter().copied().peekable(), 0..);
        for part in &mut self.parts {
            part.rows.retain(|_| rows.next().is_some_and(|row| dropped.next_if_eq(&row).is_none()));
        }
    }

    /// Each part that has some of these `rows`, the number of its first row, and which of its own they are.
    fn shares(&self, rows: Range<usize>) -> impl Iterator<Item = (&Part, usize, Range<usize>)> {
        let mut end = 0;
        self.parts.iter().filter_map(move |part| {
            let first = end;
            end += part.rows.len();
            let own = rows.start.clamp(first, end) - first..rows.end.clamp(first, end) - first;
            (!own.is_empty()).then_some((part, first, own))
        })
    }

    fn damaged(&self, part: &Part, cause: String) -> Error {
        let (path, cause) = self.damage.get_or_init(|| (part.path.clone(), cause));
        Error::new(path, cause)
    }

    pub(super) fn with_rows<T>(
        &self,
        rows: Range<usize>,
        reference: Reference<'_>,
        visit: impl FnOnce(SparseRows<'_>) -> T,
    ) -> Result<T> {
        assert!(rows.end <= self.rows(), "the rows {rows:?} lie outside the matrix");
        if let Some((path, cause)) = self.damage.get() {
            return Err(Error::new(path, cause));
        }
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let mut block = spare().pop().unwrap_or_default();
        block.clear();
        for (part, _, own) in self.shares(rows) {
            part.read(own, self.columns, &mut block).map_err(|cause| self.damaged(part, cause))?;
            if let (Some((row, column, value)), Some(reference)) = (block.not_finite, reference) {
                return Err((self.refusal)(&part.path, row, &reference(column), value.into()));
            }
        }
        let result = visit(block.rows());
        spare().push(block);
        Ok(result)
    }

    fn blocks(&self) -> Vec<Range<usize>> {
        let rows = self.rows();
        (0..rows).step_by(BLOCK_ROWS).map(|start| start..rows.min(start + BLOCK_ROWS)).collect()
    }

    /// A column's values in these rows. Damage gives NaN here, and an error from every later read.
    pub(super) fn column_in(&self, rows: Range<usize>, column: usize) -> Vec<f32> {
        let pick = |block: SparseRows<'_>| (0..rows.len()).map(|row| block.value(row, column)).collect();
        self.with_rows(rows.clone(), None, pick).unwrap_or_else(|_| vec![f32::NAN; rows.len()])
    }

    pub(super) fn column(&self, column: usize) -> Vec<f32> {
        self.blocks().into_par_iter().flat_map_iter(|rows| self.column_in(rows, column)).collect()
    }

    /// The whole matrix, read by many threads.
    pub(super) fn load(&self, reference: Reference<'_>) -> Result<(Sparse, Exact)> {
        let (mut matrix, mut exact) = (Sparse::empty(self.columns), Vec::new());
        for batch in self.blocks().chunks(rayon::current_num_threads()) {
            let blocks: Vec<_> =
                batch.par_iter().map(|rows| self.load_block(rows.clone(), reference)).collect();
            for block in blocks {
                let (rows, own) = block?;
                matrix.append(rows.view());
                exact.extend(own);
            }
        }
        Ok((matrix, exact))
    }

    fn load_block(&self, rows: Range<usize>, reference: Reference<'_>) -> Result<(Sparse, Exact)> {
        let (mut matrix, mut exact) = (Sparse::empty(self.columns), Vec::new());
        self.with_rows(rows.clone(), reference, |block| matrix.append(block))?;
        if matrix.values.iter().fold(false, |any, value| any | (value.abs() >= MIN_RESIDUAL_ENTRY)) {
            for (part, first, own) in self.shares(rows) {
                let found = part.exact(own).map_err(|cause| self.damaged(part, cause))?;
                exact.extend(found.into_iter().map(|(row, column, value)| (first + row, column, value)));
            }
        }
        Ok((matrix, exact))
    }
}
