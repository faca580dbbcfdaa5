//! A dense table on a back end, with the statistics that later stages need.

use crate::backend::{ColumnStats, Tables};
use crate::data::MatrixView;
use crate::error::Result;

pub struct DenseTable<'a, B: Tables> {
    pub table: B::Table<'a>,
    pub stats: ColumnStats,
    /// A length in the table, times this, is a length in the input.
    pub unit: f64,
}

impl<'a, B: Tables> DenseTable<'a, B> {
    /// Loads the input and checks that it is finite.
    pub fn load(backend: &B, input: MatrixView<'a>) -> Result<Self> {
        let table = backend.load(input)?;
        Ok(Self { stats: backend.column_stats(&table)?, table, unit: 1.0 })
    }

    /// A computed matrix, in which a length times `unit` is a length in the input.
    pub fn new(backend: &B, matrix: B::Dense, unit: f64) -> Result<Self> {
        let table = backend.as_table(matrix);
        Ok(Self { stats: backend.column_stats(&table)?, table, unit })
    }

    /// A copy of the listed rows.
    pub fn select<'any>(&self, backend: &B, rows: &[u32]) -> Result<DenseTable<'any, B>> {
        DenseTable::new(backend, backend.select_rows(&self.table, rows)?, self.unit)
    }
}
