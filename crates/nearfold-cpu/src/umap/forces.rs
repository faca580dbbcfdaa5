//! UMAP's formulas, for the fit and the transform. [`UmapForces`] defines them, with `s = ‖δ‖² + TINY` and `t = a sᵇ`.
//!
//! Each force has two forms that are equal but for rounding. The fit's takes fewer operations. The transform keeps its
//! own, since a stored model must go on placing a row at the same bits.

use nearfold_core::backend::UmapForces;

use crate::simd::{Lanes, RoughPower, TabledPower, Vector};

/// `t` as a function of `s`.
pub(super) fn power(forces: &UmapForces) -> TabledPower {
    TabledPower::new(forces.a, forces.b)
}

pub(super) fn transform_power(forces: &UmapForces) -> RoughPower {
    RoughPower::new(forces.a, forces.b)
}

/// An edge's factor of `δ`, in units of [`attraction_scale`]: `w t / (s (1 + t))`.
#[inline(always)]
pub(super) fn attraction<S: Lanes>(weight: Vector<S>, s: Vector<S>, t: Vector<S>) -> Vector<S> {
    (weight * t).rough_div(t.mul_add(s, s))
}

#[inline(always)]
pub(super) fn transform_attraction<S: Lanes>(
    simd: S,
    weight: Vector<S>,
    s: Vector<S>,
    t: Vector<S>,
) -> Vector<S> {
    weight * (t / (Vector::splat(simd, 1.0) + t)) / s
}

/// It counts each edge twice, since an edge moves both of its ends.
#[inline(always)]
pub(super) fn attraction_scale(forces: &UmapForces) -> f32 {
    -4.0 * forces.b
}

/// A negative sample's factor of `δ`, in units of [`repulsion_scale`]: `1 / ((SOFTENING + s) (1 + t))`.
#[inline(always)]
pub(super) fn repulsion<S: Lanes>(simd: S, s: Vector<S>, t: Vector<S>) -> Vector<S> {
    let softened = s + Vector::splat(simd, UmapForces::SOFTENING);
    Vector::splat(simd, 1.0).rough_div(t.mul_add(softened, softened))
}

/// This form includes the `scale`, and takes `‖δ‖²` for `s`.
#[inline(always)]
pub(super) fn transform_repulsion<S: Lanes>(
    simd: S,
    scale: f32,
    square: Vector<S>,
    t: Vector<S>,
) -> Vector<S> {
    let softened = Vector::splat(simd, UmapForces::SOFTENING) + square;
    Vector::splat(simd, scale) / (softened * (Vector::splat(simd, 1.0) + t))
}

#[inline(always)]
pub(super) fn repulsion_scale(forces: &UmapForces) -> f32 {
    2.0 * forces.b * forces.repulsion
}

/// How many negative samples a vertex of this weighted degree has, and the weight of each.
#[inline(always)]
pub(super) fn negative_samples(forces: &UmapForces, degree: f32) -> (usize, f32) {
    let count = forces.negatives(degree);
    (count, forces.negative_rate * degree / count as f32)
}

/// Updates Adam's running `mean` and mean `square` of one coordinate's force, and returns the coordinate's move.
#[inline(always)]
pub(super) fn adam_move(step: f32, momentum: f32, force: f32, mean: &mut f32, square: &mut f32) -> f32 {
    *mean = momentum * *mean + (1.0 - momentum) * force;
    *square = UmapForces::BETA_2 * *square + (1.0 - UmapForces::BETA_2) * force * force;
    step * *mean / (square.sqrt() + UmapForces::EPSILON)
}
