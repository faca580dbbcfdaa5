//! Small dense problems on the host, in `f64` and on one thread, so that their bits never vary.

use faer::{Mat, MatRef, Side};

use crate::random::Key;
use crate::{Error, Matrix, Result};

pub(crate) type Small = Mat<f64>;

/// Eigenvalues of a symmetric matrix, largest first, and their eigenvectors as columns.
pub(crate) fn eigen(symmetric: MatRef<'_, f64>) -> Result<(Vec<f64>, Small)> {
    let solved = symmetric
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| Error::Data("an eigenproblem did not converge; are the values within range?".into()))?;
    let values = solved.S().column_vector().iter().rev().copied().collect();
    Ok((values, solved.U().reverse_cols().to_owned()))
}

/// Orthonormal columns whose span holds those of a tall matrix.
pub(crate) fn orthonormal(tall: MatRef<'_, f64>) -> Small {
    tall.qr().compute_thin_Q()
}

pub(crate) fn noise(rows: usize, columns: usize, key: Key) -> Small {
    Mat::from_fn(rows, columns, |row, column| f64::from(key.signed_unit((row * columns + column) as u64)))
}

pub(crate) fn widen(matrix: &Matrix) -> Small {
    Mat::from_fn(matrix.rows(), matrix.columns(), |row, column| f64::from(matrix.row(row)[column]))
}

pub(crate) fn narrow(matrix: MatRef<'_, f64>) -> Matrix {
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)] as f32)
}
