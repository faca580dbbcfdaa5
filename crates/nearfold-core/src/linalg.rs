//! Small dense problems on the host, in `f64` and on one thread, so that their bits never vary.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatRef, Par, Side};

use crate::data::Matrix;
use crate::error::{Error, Result};
use crate::random::Key;

pub(crate) type SmallMatrix = Mat<f64>;

/// With squared pivots above this share of a Gram matrix's diagonal, rounding leaves errors below those of `f32`.
const LEAST_PIVOT: f64 = 1e-7;

/// Eigenvalues of a symmetric matrix, largest first, and their eigenvectors as columns.
pub(crate) fn eigen(symmetric: MatRef<'_, f64>) -> Result<(Vec<f64>, SmallMatrix)> {
    let solved = symmetric
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| Error::Data("an eigenproblem did not converge; are the values within range?".into()))?;
    let values = solved.S().column_vector().iter().rev().copied().collect();
    Ok((values, solved.U().reverse_cols().to_owned()))
}

/// The lower triangle of `aᵀ b`, which is all that a solver reads of a symmetric matrix.
pub(crate) fn lower_products(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> SmallMatrix {
    let (mut products, whole) = (SmallMatrix::zeros(a.ncols(), b.ncols()), BlockStructure::Rectangular);
    let lower = BlockStructure::TriangularLower;
    triangular::matmul(&mut products, lower, Accum::Replace, a.transpose(), whole, b, whole, 1.0, Par::Seq);
    products
}

/// Orthonormal columns whose span holds those of a tall matrix.
pub(crate) fn orthonormal(tall: MatRef<'_, f64>) -> SmallMatrix {
    let gram = lower_products(tall, tall);
    let largest = gram.diagonal().column_vector().iter().copied().fold(0.0, f64::max);
    let is_sound = |pivot: &f64| pivot * pivot > LEAST_PIVOT * largest;
    // Cholesky's factor takes a quarter of the time of reflections, but squares the condition number.
    match gram.llt(Side::Lower) {
        Ok(factor) if factor.L().diagonal().column_vector().iter().all(is_sound) => {
            let mut inverse = SmallMatrix::identity(gram.nrows(), gram.nrows());
            factor.L().solve_lower_triangular_in_place(&mut inverse);
            let (mut basis, whole) =
                (SmallMatrix::zeros(tall.nrows(), tall.ncols()), BlockStructure::Rectangular);
            let upper = BlockStructure::TriangularUpper;
            triangular::matmul(
                &mut basis,
                whole,
                Accum::Replace,
                tall,
                whole,
                inverse.transpose(),
                upper,
                1.0,
                Par::Seq,
            );
            basis
        }
        _ => tall.qr().compute_thin_Q(),
    }
}

/// Subtracts from `block` its part in the span of an orthonormal `basis`, and returns that part's coordinates.
pub(crate) fn project_out(basis: &SmallMatrix, block: &mut SmallMatrix) -> SmallMatrix {
    let shares = basis.transpose() * &*block;
    matmul(block, Accum::Add, basis, &shares, -1.0, Par::Seq);
    shares
}

pub(crate) fn noise(rows: usize, columns: usize, key: Key) -> SmallMatrix {
    let mut matrix = SmallMatrix::zeros(rows, columns);
    add_noise(&mut matrix, 1.0, key);
    matrix
}

pub(crate) fn add_noise(matrix: &mut SmallMatrix, amplitude: f64, key: Key) {
    let columns = matrix.ncols();
    for column in 0..columns {
        for (value, at) in matrix.col_as_slice_mut(column).iter_mut().zip((column..).step_by(columns)) {
            *value += amplitude * f64::from(key.signed_unit(at as u64));
        }
    }
}

pub(crate) fn widen(matrix: &Matrix) -> SmallMatrix {
    Mat::from_fn(matrix.rows(), matrix.columns(), |row, column| f64::from(matrix.row(row)[column]))
}

pub(crate) fn narrow(matrix: MatRef<'_, f64>) -> Matrix {
    end_wide_vectors();
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)] as f32)
}

/// faer's products leave the upper halves of the vector registers in use. On recent Intel processors each call of `exp`
/// then takes dozens of times as long, in this thread and in those that it starts.
fn end_wide_vectors() {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx") {
        // SAFETY: the processor has the instruction.
        unsafe { std::arch::x86_64::_mm256_zeroupper() }
    }
}

pub(crate) fn column_medians(sample: &Matrix) -> Vec<f32> {
    let of_column = |column| median((0..sample.rows()).map(|row| sample.row(row)[column]).collect());
    (0..sample.columns()).map(of_column).collect()
}

pub(crate) fn median(mut values: Vec<f32>) -> f32 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_become_orthonormal_however_dependent_they_are() {
        for decay in [1.0, 0.7, 0.62, 0.5, 0.1, 0.0] {
            let weights =
                Mat::from_fn(16, 16, |row, column| f64::from(row == column) * f64::powi(decay, row as i32));
            let tall = noise(101, 16, Key(1)) * weights * noise(16, 16, Key(2));
            let basis = orthonormal(tall.as_ref());
            let error = (basis.transpose() * &basis - SmallMatrix::identity(16, 16)).norm_max();
            let left_out = (&basis * (basis.transpose() * &tall) - &tall).norm_max();
            assert!(error < 1e-7 && left_out < 1e-7, "decay {decay}: {error:e} and {left_out:e}");
        }
    }
}
