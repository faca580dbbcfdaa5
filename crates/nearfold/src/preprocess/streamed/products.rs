//! The products that PCA takes of streamed rows, each in one pass.

use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::{ColumnMap, ColumnStats, Kernels};
use nearfold_core::table::LinearOperator;
use nearfold_core::{Matrix, MatrixView, Result, pages};

use super::state::Streamed;

impl Streamed<'_> {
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
        let all = Mutex::new(pages::zeros(self.row_count() * basis.columns()));
        self.map_blocks(backend, self.context(), |backend, first, block, _| {
            let scores =
                backend.to_host(block.with_table(backend, |table| backend.project(table, map, basis))?)?;
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all[first * basis.columns()..][..scores.values().len()].copy_from_slice(scores.values());
            Ok(())
        })?;
        let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
        backend.to_device(Matrix::new(all, self.row_count(), basis.columns())?)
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
