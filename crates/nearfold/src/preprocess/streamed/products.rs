//! The products that PCA takes of streamed rows, each in one pass.

use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::{ColumnMap, ColumnStats, Kernels};
use nearfold_core::table::LinearOperator;
use nearfold_core::{Context, Matrix, MatrixView, Result, pages};

use super::state::Streamed;

impl Streamed<'_> {
    /// The rows of this `width` that `make` gives for each block, one below the other.
    pub(super) fn stack_blocks<B: Kernels>(
        &self,
        backend: &B,
        width: usize,
        context: Context<'_>,
        make: impl Fn(&B, usize, &B::Table<'_>, Context<'_>) -> Result<B::Dense> + Sync,
    ) -> Result<Matrix> {
        let all = Mutex::new(pages::matrix(self.row_count(), width));
        self.map_blocks(backend, context, |backend, first, block, context| {
            let own =
                backend.to_host(block.with_table(backend, |table| make(backend, first, table, context))?)?;
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.values_mut()[first * width..][..own.values().len()].copy_from_slice(own.values());
            Ok(())
        })?;
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// On one queue, so that the sums have a fixed order.
    fn sum_over_blocks<B: Kernels>(
        &self,
        backend: &B,
        term: impl Fn(&B::Table<'_>) -> Result<Vec<f64>>,
    ) -> Result<Vec<f64>> {
        let (mut sums, mut buffer) = (Vec::new(), Vec::new());
        for first in self.first_rows() {
            self.context().report(0, 1)?;
            let terms =
                self.with_block(backend, first, &mut buffer, |block| block.with_table(backend, &term))?;
            sums.resize(terms.len(), 0.0);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        Ok(sums)
    }
}

impl<B: Kernels> LinearOperator<B> for Streamed<'_> {
    fn rows(&self, _backend: &B) -> usize {
        self.row_count()
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        self.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        let project =
            |backend: &B, _, table: &B::Table<'_>, _: Context<'_>| backend.project(table, map, basis);
        backend.to_device(self.stack_blocks(backend, basis.columns(), self.context(), project)?)
    }

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let term = |table: &B::Table<'_>| {
            Ok(backend.gram_times(table, map, basis)?.values().iter().copied().map(f64::from).collect())
        };
        let sums = self.sum_over_blocks(backend, term)?;
        Matrix::new(sums.into_iter().map(|sum| sum as f32).collect(), basis.rows(), basis.columns())
    }

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        self.sum_over_blocks(backend, |table| backend.gram(table, map))
    }
}
