//! UMAP's transform: a new row is attracted by its anchors, and repelled by negative samples from the map.

use nearfold_core::backend::{Anchors, UmapForces, UmapPlacing, UmapPlacingKernels};
use nearfold_core::{Matrix, MatrixView, Result};

use super::forces;
use crate::anchors::{Planes, Scratch};
use crate::device::Cpu;
use crate::simd::{Lanes, Vector, with_simd};
use crate::tables::blocks::Table;

impl UmapPlacingKernels for Cpu {
    fn place_umap(
        &self,
        map: &Table<'_>,
        pool: &Table<'_>,
        anchors: &Anchors,
        spec: &UmapPlacing,
    ) -> Result<Matrix> {
        Ok(self.optimize_rows(map.view(), anchors, |row, scratch, position| {
            let pool = (pool.view(), anchors.keys[row]);
            with_simd!(self.simd, |simd| optimize_row(simd, spec, pool, scratch, position));
        }))
    }
}

/// Runs every epoch for one row, whose anchors are in `scratch`. Its `key` picks its negatives from the `pool`.
#[inline(always)]
fn optimize_row<S: Lanes>(
    simd: S,
    spec: &UmapPlacing,
    (pool, key): (MatrixView<'_>, u32),
    Scratch { planes, weights, factors, moments }: &mut Scratch,
    position: &mut [f32],
) {
    let anchors = Planes { values: planes, stride: weights.len() };
    let (count, negative_weight) = forces::negative_samples(&spec.forces, weights.iter().sum());
    let (power, tiny) = (forces::transform_power(&spec.forces), Vector::splat(simd, UmapForces::TINY));
    let (attraction_scale, repulsion_scale) =
        (forces::attraction_scale(&spec.forces), forces::repulsion_scale(&spec.forces));
    moments.fill([0.0; 3]);
    for (epoch, &step) in (0..).zip(&spec.steps) {
        let attractions = &mut factors[..weights.len()];
        anchors.set_factors(
            simd,
            position,
            attractions,
            #[inline(always)]
            |at, square| {
                let [t] = Vector::rough_powers([square + tiny], &power);
                forces::transform_attraction(simd, Vector::load(simd, &weights[at..]), square + tiny, t)
            },
        );
        for (axis, [force, ..]) in moments.iter_mut().enumerate() {
            *force = attraction_scale * anchors.sum(simd, axis, position[axis], attractions, f32::MAX);
        }
        let negatives =
            Planes { values: &pool.values()[UmapPlacing::window(key, epoch)..], stride: pool.columns() };
        let repulsions = &mut factors[..count];
        negatives.set_factors(
            simd,
            position,
            repulsions,
            #[inline(always)]
            |_, square| {
                let [t] = Vector::rough_powers([square + tiny], &power);
                forces::transform_repulsion(simd, repulsion_scale, square, t)
            },
        );
        for (axis, [force, mean, square]) in moments.iter_mut().enumerate() {
            *force +=
                negative_weight * negatives.sum(simd, axis, position[axis], repulsions, UmapForces::CLIP);
            position[axis] += forces::adam_move(step, spec.forces.momentum, *force, mean, square);
        }
    }
}
