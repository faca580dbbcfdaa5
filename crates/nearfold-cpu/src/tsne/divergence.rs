//! `KL(P‖Q) = Σ p_ij (ln(p_ij Z) + dof · ln(1 + ‖y_i − y_j‖² / dof))`, from the affinities at full precision.

use std::f64::consts::LN_2;
use std::ops::Range;

use nearfold_core::Graph;

use crate::parallel::reduce;
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

const TASK_ROWS: usize = 1024;
/// Edges whose distances are measured before their logarithms are taken.
const BATCH: usize = 8 * MAX_LANES;

/// `points` are in the graph's order. The result is not finite if a squared distance is not.
pub(super) fn divergence<const N: usize>(
    simd: SimdLevel,
    affinities: &Graph,
    points: &[[f32; N]],
    normalizer: f64,
    dof: f32,
) -> f64 {
    let leaf = |rows: Range<usize>| {
        with_simd!(simd, |simd| {
            let (mut sum, mut squares) = (0.0, [0.0; BATCH]);
            for row in rows {
                let (columns, affinities) = affinities.row(row);
                for (columns, affinities) in columns.chunks(BATCH).zip(affinities.chunks(BATCH)) {
                    for (square, &column) in squares.iter_mut().zip(columns) {
                        let pairs = points[row].iter().zip(points[column as usize]);
                        *square = pairs.map(|(own, other)| (own - other) * (own - other)).sum();
                    }
                    sum += f64::from(divergence_in_bits(simd, affinities, &squares, normalizer as f32, dof));
                }
            }
            sum
        })
    };
    LN_2 * reduce(0..points.len(), TASK_ROWS, &leaf, &|a, b| a + b)
}

/// These edges' terms, with logarithms to base 2.
#[inline(always)]
fn divergence_in_bits<S: Lanes>(
    simd: S,
    affinities: &[f32],
    squares: &[f32],
    normalizer: f32,
    dof: f32,
) -> f32 {
    let [zero, one, least] = [0.0, 1.0, f32::MIN_POSITIVE].map(|value| Vector::splat(simd, value));
    let (normalizer, dof, mut sums) = (Vector::splat(simd, normalizer), Vector::splat(simd, dof), zero);
    for (affinities, squares) in affinities.chunks(S::F32_LANES).zip(squares.chunks_exact(S::F32_LANES)) {
        let (affinity, spread) =
            (Vector::load_short(simd, affinities), one + Vector::load(simd, squares) / dof);
        let ratio = dof.mul_add(spread.log2(), (affinity * normalizer).max(least).log2());
        // The logarithm of infinity comes out finite, but its product with zero does not.
        sums = affinity.mul_add(ratio, spread.mul_add(zero, sums));
    }
    sums.sum()
}
