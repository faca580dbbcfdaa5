//! PCA's products with the centred table `Z = (X − 1 oᵀ) diag(s)`, from products with the sparse `X`.

use super::operator::LinearOperator;
use super::sparse::SparseTable;
use crate::backend::{ColumnMap, ColumnStats, RankOne, SparseKernels, Tables};
use crate::data::{Matrix, MatrixView, SparseMatrix, SparseView};
use crate::error::Result;

/// The columns of `ZᵀZ` that are found at once, which bounds the scores in between.
const GRAM_BLOCK: usize = 64;

/// A sparse table and its transpose on a back end.
pub struct SparseOperator<'a, B: SparseKernels> {
    data: &'a SparseTable<'a>,
    by_rows: B::Sparse<'a>,
    by_columns: B::Sparse<'a>,
}

impl<'a, B: SparseKernels> SparseOperator<'a, B> {
    pub fn load(backend: &B, data: &'a SparseTable<'a>, transposed: &'a SparseMatrix) -> Result<Self> {
        let by_columns = backend.load_sparse(transposed.view())?;
        Ok(Self { data, by_rows: backend.load_sparse(data.view())?, by_columns })
    }

    fn scores(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        times(backend, &self.by_rows, self.data.view().rows(), map, basis)
    }
}

impl<B: SparseKernels + Tables> LinearOperator<B> for SparseOperator<'_, B> {
    fn rows(&self, _backend: &B) -> usize {
        self.data.view().rows()
    }

    fn stats(&self) -> &ColumnStats {
        &self.data.stats
    }

    fn unit(&self) -> f64 {
        self.data.unit
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        backend.upload(self.scores(backend, map, basis)?.view())
    }

    fn gram_times(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let scores = self.scores(backend, map, basis)?;
        let less = RankOne { left: &map.offset, right: &weighted_sums(scores.view(), |_| 1.0) };
        Ok(scale_rows(backend.sparse_product(&self.by_columns, scores.view(), less)?.view(), &map.scale))
    }

    fn gram(&self, backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        let columns = map.scale.len();
        let mut gram = vec![0.0; columns * columns];
        for first in (0..columns).step_by(GRAM_BLOCK) {
            let width = GRAM_BLOCK.min(columns - first);
            let identity = Matrix::from_fn(columns, width, |row, at| f32::from(row == first + at));
            let block = self.gram_times(backend, map, identity.view())?;
            for (row, out) in gram.chunks_exact_mut(columns).enumerate() {
                out[first..].iter_mut().zip(block.row(row)).for_each(|(out, &value)| *out = f64::from(value));
            }
        }
        Ok(gram)
    }
}

/// `Z · basis`. A row of the result does not depend on the others.
pub fn project_sparse<B: SparseKernels>(
    backend: &B,
    rows: SparseView<'_>,
    map: &ColumnMap,
    basis: MatrixView<'_>,
) -> Result<Matrix> {
    times(backend, &backend.load_sparse(rows)?, rows.rows(), map, basis)
}

fn times<B: SparseKernels>(
    backend: &B,
    table: &B::Sparse<'_>,
    rows: usize,
    map: &ColumnMap,
    basis: MatrixView<'_>,
) -> Result<Matrix> {
    let scaled = scale_rows(basis, &map.scale);
    let shift = weighted_sums(scaled.view(), |row| map.offset[row]);
    backend.sparse_product(table, scaled.view(), RankOne { left: &vec![1.0; rows], right: &shift })
}

fn scale_rows(matrix: MatrixView<'_>, scales: &[f32]) -> Matrix {
    Matrix::from_fn(matrix.rows(), matrix.columns(), |row, column| matrix.row(row)[column] * scales[row])
}

fn weighted_sums(matrix: MatrixView<'_>, weight: impl Fn(usize) -> f32) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.columns()];
    for row in 0..matrix.rows() {
        let weight = f64::from(weight(row));
        sums.iter_mut().zip(matrix.row(row)).for_each(|(sum, &value)| *sum += weight * f64::from(value));
    }
    sums
}
