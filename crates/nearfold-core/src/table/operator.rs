//! A table of any storage, as the products that PCA needs.

use super::dense::DenseTable;
use crate::backend::{ColumnMap, ColumnStats, Tables};
use crate::data::{Matrix, MatrixView};
use crate::error::Result;

/// What PCA needs of a table, dense or sparse. The products are those of [`Tables`].
pub trait LinearOperator<B: Tables> {
    fn rows(&self, backend: &B) -> usize;

    fn stats(&self) -> &ColumnStats;

    /// A length in the table, times this, is a length in the input.
    fn unit(&self) -> f64;

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense>;

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix>;

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>>;
}

impl<B: Tables> LinearOperator<B> for DenseTable<'_, B> {
    fn rows(&self, backend: &B) -> usize {
        backend.shape(&self.table).0
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        backend.project(&self.table, map, basis)
    }

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        backend.gram_times(&self.table, map, basis)
    }

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        backend.gram(&self.table, map)
    }
}
