//! Core's two PCA solvers on a back end's products, against an exact SVD.

use nearfold_core::backend::Tables;
use nearfold_core::options::{PcaPlan, PcaSolver};
use nearfold_core::table::pca::{self, Components};
use nearfold_core::{Context, Matrix};

use super::{fetch_rows, prepare};
use crate::check::{self, Fingerprint, assert_close, correlation};
use crate::data;
use crate::reference::{Rows, dot, from_fn, narrow, product, svd, tables, transpose, widen};

/// Tests principal components on a back end's `Tables`.
#[macro_export]
macro_rules! pca {
    ($open:ident) => {
        $crate::stage! { pca, $open:
            both_solvers_match_an_exact_svd,
            a_slowly_falling_spectrum_is_resolved,
            wide_data_matches_an_exact_svd,
            components_beyond_the_rank_have_no_variance,
            scale_and_offset_do_not_matter,
            standardizing_weighs_columns_alike,
            identical_rows_score_zero,
        }
    };
}

const SOLVERS: [PcaSolver; 2] = [PcaSolver::Covariance, PcaSolver::Randomized];
const LEAST_CORRELATION: f64 = 0.99;
/// The Krylov solver stops at a residual of this share of the eigenvalue, which bounds the eigenvalue's error.
const VARIANCE_TOLERANCE: f64 = 1e-3;
/// Sums of a few thousand `f32` products blur every eigenvalue by this share of the first.
const NOISE: f64 = 1e-5;

pub fn both_solvers_match_an_exact_svd<B: Tables>(backend: &B) {
    for (rows, columns, dims) in
        [(2, 3, 1), (3, 1, 1), (50, 3, 3), (101, 17, 5), (1000, 131, 9), (3001, 33, 2)]
    {
        check_components(backend, &data::low_rank(rows, columns, columns, 0.75), dims, false);
    }
}

pub fn a_slowly_falling_spectrum_is_resolved<B: Tables>(backend: &B) {
    // Exactly orthogonal scores keep each variance a known 6% below the one before.
    let directions = |rows, seed| svd::singular(&widen(&data::normal(67, rows, seed))).1;
    let (scores, axes) = (directions(301, 1), directions(67, 2));
    let scaled = from_fn(301, 67, |row, axis| scores[axis][row] * 0.97_f64.powi(axis as i32));
    check_components(backend, &narrow(&product(&scaled, &axes)), 7, false);
}

pub fn wide_data_matches_an_exact_svd<B: Tables>(backend: &B) {
    check_components(backend, &data::low_rank(50, 301, 50, 0.75), 5, false);
    check_components(backend, &data::low_rank(3, 131, 3, 0.5), 2, false);
}

pub fn components_beyond_the_rank_have_no_variance<B: Tables>(backend: &B) {
    check_components(backend, &data::low_rank(101, 67, 3, 0.5), 7, false);
    check_components(backend, &data::copies(50, 33, 2), 3, false);
}

pub fn scale_and_offset_do_not_matter<B: Tables>(backend: &B) {
    let plain = data::low_rank(101, 33, 33, 0.7);
    for (factor, offset) in [(1e-20, 0.0), (1e20, 0.0), (30.0, 1e6)] {
        check_components(backend, &data::changed(&plain, |_, _, x| x * factor + offset), 3, false);
    }
}

pub fn standardizing_weighs_columns_alike<B: Tables>(backend: &B) {
    let plain = data::low_rank(1000, 33, 33, 0.7);
    let uneven = data::changed(&plain, |_, column, x| [x * 1e-20, x, 4.2, x * 1e6, x * 1e20][column % 5]);
    check_components(backend, &uneven, 4, true);
}

pub fn identical_rows_score_zero<B: Tables>(backend: &B) {
    for (rows, solver) in [1, 50].into_iter().flat_map(|rows| SOLVERS.map(|solver| (rows, solver))) {
        let (fitted, scores) = fit(backend, &data::copies(rows, 33, 1), 1, false, solver);
        assert_eq!((fitted.variances, fitted.total_variance), (vec![0.0], 0.0), "{solver}");
        assert_eq!(scores, vec![vec![0.0]; rows], "{solver}");
    }
}

pub fn fingerprint<B: Tables>(backend: &B) -> Fingerprint {
    let matrix = data::low_rank(3001, 33, 33, 0.8);
    let mut bits = Fingerprint::default();
    for solver in SOLVERS {
        bits.numbers(&solver.to_string(), &fit(backend, &matrix, 3, false, solver).1.concat());
    }
    bits
}

/// The components, and the scores in the data's units.
fn fit<B: Tables>(
    backend: &B,
    matrix: &Matrix,
    dims: usize,
    standardize: bool,
    solver: PcaSolver,
) -> (Components, Rows) {
    let prepared = prepare(backend, matrix);
    let plan = PcaPlan { standardize, solver, ..PcaPlan::plain(dims, 3) };
    let fitted = pca::fit(backend, &prepared, &plan, Context::default()).unwrap();
    let scores = fetch_rows(backend, fitted.scores(backend, &prepared, fitted.unit, dims));
    (fitted, scores)
}

fn check_components<B: Tables>(backend: &B, matrix: &Matrix, dims: usize, standardize: bool) {
    let centred = tables::centred(&widen(matrix), standardize);
    let (values, true_axes) = svd::singular(&centred);
    let variances: Vec<f64> = values.iter().map(|value| value * value / (matrix.rows() - 1) as f64).collect();
    let total: f64 = variances.iter().sum();

    for solver in SOLVERS {
        let what = format!("{solver} on {} x {}", matrix.rows(), matrix.columns());
        let (fitted, scores) = fit(backend, matrix, dims, standardize, solver);
        assert!(fitted.converged && fitted.solver == solver, "{what}: did not settle");
        let area = fitted.unit * fitted.unit;
        assert_close!(fitted.total_variance * area, total, NOISE * total, "{what}: total variance");

        let axes = transpose(&widen(&fitted.axes));
        let identity = from_fn(dims, dims, |row, column| f64::from(row == column));
        let overlaps = product(&axes, &transpose(&axes));
        check::entries(&format!("{what}: overlap of axes"), &overlaps, &identity, |_, _| NOISE);
        let projected = product(&centred, &transpose(&axes));
        check::in_norm(&format!("{what}: scores"), &scores, &projected, VARIANCE_TOLERANCE);

        for (number, (axis, scores)) in axes.iter().zip(transpose(&scores)).enumerate() {
            let what = format!("{what}, component {number}");
            let allowed = VARIANCE_TOLERANCE * variances[number] + NOISE * variances[0];
            assert_close!(fitted.variances[number] * area, variances[number], allowed, "{what}: variance");
            let largest = axis.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
            assert!(axis.contains(&largest), "{what}: the largest loading is negative");
            if variances[number] > NOISE * variances[0] {
                let true_scores: Vec<f64> = centred.iter().map(|row| dot(row, &true_axes[number])).collect();
                let agreement = [dot(axis, &true_axes[number]), correlation(&scores, &true_scores)];
                assert!(agreement.iter().all(|r| r.abs() >= LEAST_CORRELATION), "{what}: {agreement:?}");
            }
        }
    }
}
