//! Rows before their reduction, with what is known about them.

use nearfold_cells::blocks::RowBlocks;
use nearfold_core::{Error, Input, Result};

use super::labels::Labels;

#[derive(Clone, Copy)]
pub enum RawRows<'a> {
    Whole(Input<'a>),
    Streamed(&'a dyn RowBlocks),
}

/// Rows to [`reduce`](crate::Engine::reduce) or [`transform`](crate::Engine::transform), and perhaps their batches.
///
/// A matrix converts to this by itself.
#[derive(Clone, Copy)]
pub struct RawData<'a> {
    pub(crate) rows: RawRows<'a>,
    pub(crate) batches: &'a [Labels],
    pub(crate) variable_genes: &'a [bool],
    pub(crate) absent_genes: &'a [usize],
}

impl<'a> RawData<'a> {
    /// Data, one row for each point.
    pub fn new(data: impl Into<Input<'a>>) -> Self {
        Self::of(RawRows::Whole(data.into()))
    }

    /// Counts that are read a block at a time, and never held whole.
    pub fn streamed(counts: &'a dyn RowBlocks) -> Self {
        Self::of(RawRows::Streamed(counts))
    }

    fn of(rows: RawRows<'a>) -> Self {
        Self { rows, batches: &[], variable_genes: &[], absent_genes: &[] }
    }

    /// Corrects the differences between these batches. Without any, new rows are all of one batch.
    #[must_use]
    pub fn batches(self, batches: &'a [Labels]) -> Self {
        Self { batches, ..self }
    }

    /// For each column of counts, whether it is a variable gene. These are used unless the option `genes` is set.
    #[must_use]
    pub fn variable_genes(self, variable_genes: &'a [bool]) -> Self {
        Self { variable_genes, ..self }
    }

    /// The columns of new rows that were not measured, and hold zeros. A few give a warning, and most an error.
    #[must_use]
    pub fn absent_genes(self, absent_genes: &'a [usize]) -> Self {
        Self { absent_genes, ..self }
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        match self.rows {
            RawRows::Whole(data) => (data.rows(), data.columns()),
            RawRows::Streamed(counts) => (counts.rows(), counts.columns()),
        }
    }

    /// The rows, for anything but counts.
    pub(crate) fn whole(&self) -> Result<Input<'a>> {
        match self.rows {
            RawRows::Whole(data) => Ok(data),
            RawRows::Streamed(_) => Err(Error::Data("only raw counts can be streamed".into())),
        }
    }

    /// Calls `work` with the rows, as counts.
    pub(crate) fn with_blocks<T>(&self, work: impl FnOnce(&dyn RowBlocks) -> Result<T>) -> Result<T> {
        match self.rows {
            RawRows::Whole(data) if data.origin().is_some() => {
                Err(Error::Data("counts cannot have an origin".into()))
            }
            RawRows::Whole(data) => work(&data.on_host("the data")?),
            RawRows::Streamed(counts) => work(counts),
        }
    }
}

impl<'a, T: Into<Input<'a>>> From<T> for RawData<'a> {
    fn from(data: T) -> Self {
        Self::new(data)
    }
}
