//! Points as arrays of a fixed length.

use crate::locality::{Corners, EMPTY_BOX, enclose};
use crate::simd::MAX_LANES;

pub(super) type Point = [f32; 2];

/// The first `N` values, with zeros for any that are missing.
#[inline(always)]
pub(super) fn padded<const N: usize>(values: &[f32]) -> [f32; N] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0.0))
}

/// The mesh and the exact repulsion are used only where `N` is 2.
pub(super) fn planar<const N: usize>(points: &[[f32; N]]) -> &[Point] {
    points.as_flattened().as_chunks().0
}

pub(super) fn planar_mut<const N: usize>(points: &mut [[f32; N]]) -> &mut [Point] {
    points.as_flattened_mut().as_chunks_mut().0
}

/// The points' sum, and the box around their first two axes. It ignores a NaN, but the sum does not.
#[inline(always)]
pub(super) fn sum_and_corners<const N: usize>(points: &[[f32; N]]) -> ([f64; N], Corners) {
    // Running results for several points at once, which the compiler keeps in vectors.
    let (mut sums, mut lows, mut highs) =
        ([0.0; MAX_LANES], [f32::INFINITY; MAX_LANES], [f32::NEG_INFINITY; MAX_LANES]);
    let mut add = |values: &[f32]| {
        for (at, &value) in values.iter().enumerate() {
            sums[at] += f64::from(value);
            (lows[at], highs[at]) = (lows[at].min(value), highs[at].max(value));
        }
    };
    let (whole, rest) = points.as_flattened().as_chunks::<MAX_LANES>();
    whole.iter().for_each(|values| add(values));
    add(rest);
    let boxes = lows.chunks(N).zip(highs.chunks(N)).map(|(low, high)| [padded(low), padded(high)]);
    (std::array::from_fn(|axis| sums[axis..].iter().step_by(N).sum()), boxes.fold(EMPTY_BOX, enclose))
}
