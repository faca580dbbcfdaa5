//! A force is a long chain of dependent steps, so several vectors of pairs take each step together.

use nearfold_core::backend::UmapForces;

use crate::simd::{Lanes, RoughPower, Vector};

pub(super) const ABREAST: usize = 4;

/// For one axis: the vertices' coordinates, their gaps `δ` from the other points, and the forces' sums.
pub(super) type Axis<S> = [[Vector<S>; ABREAST]; 3];

/// Stores each `δ`, and returns the `s` and `t` of [`UmapForces`]. `other(axis, vector)` gives the other points.
#[inline(always)]
pub(super) fn measure<S: Lanes>(
    simd: S,
    power: &RoughPower,
    axes: &mut [Axis<S>],
    other: impl Fn(usize, usize) -> Vector<S>,
) -> [[Vector<S>; ABREAST]; 2] {
    let mut squares = [Vector::splat(simd, UmapForces::TINY); ABREAST];
    for (axis, [own, gaps, _]) in axes.iter_mut().enumerate() {
        for at in 0..ABREAST {
            gaps[at] = own[at] - other(axis, at);
            squares[at] = gaps[at].mul_add(gaps[at], squares[at]);
        }
    }
    [squares, Vector::rough_powers(squares, power)]
}
