//! t-SNE's formulas, for the fit and the transform. With `δ = y_i − y_j`, `w = 1 / (1 + ‖δ‖² / dof)` and `q = w^dof`,
//! the gradient is `exaggeration · Σ p w δ − Σ q w δ / Z`.
//!
//! The attraction has two forms that are equal but for rounding. The fit's takes fewer operations. The transform keeps
//! its own, since a stored model must go on placing a row at the same bits.

use nearfold_core::backend::TsneStep;

use crate::simd::{Lanes, Vector};

/// `sum + ‖δ‖²`, added axis by axis.
#[inline(always)]
pub(super) fn add_squares<S: Lanes>(mut sum: Vector<S>, deltas: &[Vector<S>]) -> Vector<S> {
    for &delta in deltas {
        sum = delta.mul_add(delta, sum);
    }
    sum
}

/// An edge's factor of `δ`, over `dof`: `p w / dof`.
#[inline(always)]
pub(super) fn attraction<S: Lanes>(affinity: Vector<S>, dof: Vector<S>, deltas: &[Vector<S>]) -> Vector<S> {
    affinity / add_squares(dof, deltas)
}

/// `p w`, from `‖δ‖²`.
#[inline(always)]
pub(super) fn transform_attraction<S: Lanes>(
    affinity: Vector<S>,
    dof: Vector<S>,
    square: Vector<S>,
) -> Vector<S> {
    affinity * dof / (dof + square)
}

/// `mass · q` with one degree of freedom, where `q = w`.
#[inline(always)]
pub(super) fn cauchy<S: Lanes>(simd: S, mass: Vector<S>, deltas: &[Vector<S>]) -> Vector<S> {
    mass / add_squares(Vector::splat(simd, 1.0), deltas)
}

/// `w` and `q`, with any degrees of freedom.
#[inline(always)]
pub(super) fn student<S: Lanes>(simd: S, dof: f32, deltas: &[Vector<S>]) -> [Vector<S>; 2] {
    let (square, one) = (add_squares(Vector::splat(simd, 0.0), deltas), Vector::splat(simd, 1.0));
    let base = square.mul_add(Vector::splat(simd, dof.recip()), one);
    let w = one / base;
    [w, if dof == 1.0 { w } else { base.inverse_power(dof) }]
}

/// `q` in `f64`, from `‖δ‖²`, for the mesh's kernel.
#[inline]
pub(super) fn precise_student(dof: f32, square: f64) -> f64 {
    let base = 1.0 + square / f64::from(dof);
    if dof == 1.0 { base.recip() } else { base.powf(-f64::from(dof)) }
}

/// `−1 / Z`.
pub(super) fn repulsion_scale(normalizer: f64) -> f32 {
    -normalizer.max(TsneStep::MIN_NORMALIZER).recip() as f32
}

/// One step of gradient descent with momentum.
#[inline(always)]
pub(super) fn next_velocity(velocity: f32, momentum: f32, rate: f32, gradient: f32) -> f32 {
    momentum * velocity - rate * gradient
}

/// The fit's update, with gains and a limit on each step. Replaces the gradients in `next` by the moved points.
#[inline(always)]
pub(super) fn descend<const N: usize>(
    step: &TsneStep,
    points: &[[f32; N]],
    next: &mut [[f32; N]],
    velocities: &mut [[f32; N]],
    gains: &mut [[f32; N]],
) {
    let sign = |value: f32| i32::from(value > 0.0) - i32::from(value < 0.0);
    let coordinates = velocities.as_flattened_mut().iter_mut().zip(gains.as_flattened_mut());
    for ((velocity, gain), &gradient) in coordinates.zip(next.as_flattened()) {
        let decayed = *gain * TsneStep::GAIN_DECAY + TsneStep::GAIN_FLOOR;
        let is_pinned = *gain == 0.0;
        let changed = if sign(gradient) == sign(*velocity) { decayed } else { *gain + TsneStep::GAIN_RISE };
        *gain = if is_pinned { 0.0 } else { changed };
        *velocity = next_velocity(*velocity, step.momentum, step.learning_rate * *gain, gradient);
    }
    let is_long = |velocity: &[f32; N]| {
        velocity.iter().map(|speed| speed * speed).sum::<f32>() > step.max_step * step.max_step
    };
    // Few steps are too long, so a search for any comes first, in vectors.
    for some in velocities.chunks_mut(64) {
        if some.iter().fold(false, |any, velocity| any | is_long(velocity)) {
            for velocity in some.iter_mut().filter(|velocity| is_long(velocity)) {
                let shrink = step.max_step / velocity.iter().copied().fold(0.0, f32::hypot);
                *velocity = velocity.map(|speed| speed * shrink);
            }
        }
    }
    let moves = points.as_flattened().iter().zip(velocities.as_flattened());
    next.as_flattened_mut().iter_mut().zip(moves).for_each(|(next, (along, speed))| *next = along + speed);
}
