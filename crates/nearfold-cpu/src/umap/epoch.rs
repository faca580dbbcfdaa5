//! What the attraction and the repulsion share in an epoch.

use nearfold_core::Matrix;
use nearfold_core::backend::{UmapEpoch, UmapForces};

use crate::simd::{Lanes, TabledPower, Vector};

/// A force is a long chain of dependent operations, so this many vectors of pairs are interleaved. Eight are no faster.
pub(super) const UNROLL: usize = 4;

/// What every vertex reads in one epoch.
pub(super) struct EpochInputs<'a> {
    pub forces: UmapForces,
    /// `t` as a function of `s`.
    pub power: &'a TabledPower,
    pub epoch: UmapEpoch,
    pub points: &'a Matrix,
    /// The negative samples' coordinates, axis by axis.
    pub pool: &'a [f32],
}

/// For one axis: the vertices' coordinates, their differences `δ` from the other points, and the forces' sums.
pub(super) type Axis<S> = [[Vector<S>; UNROLL]; 3];

/// Stores each `δ`, and returns the `s` and `t` of [`UmapForces`]. `other(axis, vector)` gives the other points.
#[inline(always)]
pub(super) fn distances_and_powers<S: Lanes>(
    simd: S,
    power: &TabledPower,
    axes: &mut [Axis<S>],
    other: impl Fn(usize, usize) -> Vector<S>,
) -> [[Vector<S>; UNROLL]; 2] {
    let mut squares = [Vector::splat(simd, UmapForces::TINY); UNROLL];
    for (axis, [own, deltas, _]) in axes.iter_mut().enumerate() {
        for at in 0..UNROLL {
            deltas[at] = own[at] - other(axis, at);
            squares[at] = deltas[at].mul_add(deltas[at], squares[at]);
        }
    }
    [squares, power.of(squares)]
}
