//! Places new rows on a fixed map. A task owns a row, and its anchors or negatives fill the vector lanes.

use nearfold_core::backend::{Anchors, Lattice, Placing, Tree, TsnePlacing, UmapForces, UmapPlacing};
use nearfold_core::{Matrix, MatrixView, Neighbors, Result};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::graph::weigh_row;
use crate::simd::{Lanes, MAX_LANES, RoughPower, Vector, with_simd};
use crate::tables::blocks::Table;
use nearfold_core::backend::Weighing;

const TASK_ROWS: usize = 64;
/// A row starts at one of this many nearest anchors.
const START_CANDIDATES: usize = 16;

impl Cpu {
    /// Weighs each new row's neighbours, of which it has at least one, and starts it at their weighted medoid on
    /// the map. Their mean would lie between clusters whenever they disagree.
    pub fn anchors(
        &self,
        lists: Neighbors,
        weighing: Weighing<'_>,
        map: MatrixView<'_>,
        keys: Vec<u32>,
    ) -> Anchors {
        let (k, dims) = (lists.k(), map.columns());
        let mut start = Matrix::from_fn(lists.rows(), dims, |_, _| 0.0);
        let (mut rows, mut weights) = lists.into_parts();
        let parts =
            (rows.par_chunks_mut(k), weights.par_chunks_mut(k), start.values_mut().par_chunks_mut(dims));
        let anchor = |scratch: &mut Vec<f32>,
                      (rows, weights, start): (&mut [u32], &mut [f32], &mut [f32])| {
            let present = weigh_row(weighing, self.simd, rows, weights, scratch);
            rows[present..].fill(0);
            weights[present..].fill(0.0);
            let (candidates, point) =
                (&rows[..present.min(START_CANDIDATES)], |row: u32| map.row(row as usize));
            let cost = |&row: &u32| {
                let gap = |&other| {
                    point(row).iter().zip(point(other)).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
                };
                (
                    candidates.iter().map(gap).zip(&*weights).map(|(gap, weight)| gap * weight).sum::<f32>(),
                    row,
                )
            };
            let medoid = candidates.iter().map(cost).min_by(|a, b| a.0.total_cmp(&b.0));
            start.copy_from_slice(point(medoid.map_or(0, |medoid| medoid.1)));
        };
        self.install(|| parts.into_par_iter().with_min_len(TASK_ROWS).for_each_init(Vec::new, anchor));
        Anchors { rows, weights, k, start, keys }
    }

    /// Moves each row from its start by `settle(row, its anchors, its place)`.
    fn settle_rows(
        &self,
        map: MatrixView<'_>,
        anchors: &Anchors,
        settle: impl Fn(usize, &mut Scratch, &mut [f32]) + Sync,
    ) -> Matrix {
        let (mut places, k, stride) =
            (anchors.start.clone(), anchors.k, anchors.k.next_multiple_of(MAX_LANES));
        let scratch = || Scratch {
            planes: vec![0.0; map.columns() * stride],
            weights: vec![0.0; stride],
            factors: vec![0.0; stride.max(UmapForces::MAX_NEGATIVES)],
            moments: vec![[0.0; 3]; map.columns()],
        };
        let rows = places.values_mut().par_chunks_mut(map.columns()).enumerate().with_min_len(TASK_ROWS);
        self.install(|| {
            rows.for_each_init(scratch, |scratch, (row, place)| {
                scratch.weights[..k].copy_from_slice(&anchors.weights[row * k..][..k]);
                for (at, &anchor) in anchors.rows[row * k..][..k].iter().enumerate() {
                    let column = scratch.planes[at..].iter_mut().step_by(stride);
                    column.zip(map.row(anchor as usize)).for_each(|(out, &along)| *out = along);
                }
                settle(row, scratch, place);
            });
        });
        places
    }
}

struct Scratch {
    /// The anchors' coordinates, axis by axis. Like their weights, they are padded with zeros to whole vectors.
    planes: Vec<f32>,
    weights: Vec<f32>,
    factors: Vec<f32>,
    /// For each axis: the gradient, and its running mean and square.
    moments: Vec<[f32; 3]>,
}

/// Some points of the map: `values[axis · stride + point]`.
#[derive(Clone, Copy)]
struct Planes<'a> {
    values: &'a [f32],
    stride: usize,
}

impl Planes<'_> {
    /// Sets each point's factor from `factor(point, ‖δ‖²)`, a vector at a time.
    #[inline(always)]
    fn weigh<S: Lanes>(
        self,
        simd: S,
        place: &[f32],
        factors: &mut [f32],
        factor: impl Fn(usize, Vector<S>) -> Vector<S>,
    ) {
        for at in (0..factors.len()).step_by(S::F32_LANES) {
            let mut square = Vector::splat(simd, 0.0);
            for (axis, &along) in place.iter().enumerate() {
                let delta =
                    Vector::splat(simd, along) - Vector::load(simd, &self.values[axis * self.stride + at..]);
                square = delta.mul_add(delta, square);
            }
            factor(at, square).store(&mut factors[at..]);
        }
    }

    /// `Σ clamp(factor · δ, ±limit)` along one axis.
    #[inline(always)]
    fn sum<S: Lanes>(self, simd: S, axis: usize, along: f32, factors: &[f32], limit: f32) -> f32 {
        let (mut sum, limit) = (Vector::splat(simd, 0.0), Vector::splat(simd, limit));
        for at in (0..factors.len()).step_by(S::F32_LANES) {
            let delta =
                Vector::splat(simd, along) - Vector::load(simd, &self.values[axis * self.stride + at..]);
            sum = sum + (delta * Vector::load(simd, &factors[at..])).min(limit).max(-limit);
        }
        sum.sum()
    }
}

#[inline(always)]
fn settle_tsne<S: Lanes>(
    simd: S,
    spec: &TsnePlacing,
    field: MatrixView<'_>,
    scratch: &mut Scratch,
    place: &mut [f32],
) {
    let Scratch { planes, weights, factors, .. } = scratch;
    let (anchors, factors) =
        (Planes { values: planes, stride: weights.len() }, &mut factors[..weights.len()]);
    let (mut velocity, dof) = ([0.0; 3], Vector::splat(simd, spec.dof));
    for _ in 0..spec.iterations {
        anchors.weigh(
            simd,
            place,
            factors,
            #[inline(always)]
            |at, square| Vector::load(simd, &weights[at..]) * dof / (dof + square),
        );
        let push = read_field(&spec.lattice, field, place);
        for (axis, along) in place.iter_mut().enumerate() {
            let gradient =
                spec.exaggeration * anchors.sum(simd, axis, *along, factors, f32::MAX) - push[axis];
            velocity[axis] = spec.momentum * velocity[axis] - spec.learning_rate * gradient;
            *along += velocity[axis];
        }
    }
}

#[inline(always)]
fn read_field(lattice: &Lattice, field: MatrixView<'_>, place: &[f32]) -> [f32; 3] {
    let (mut first, mut strides, mut fractions, mut stride) = (0, [0; 3], [0.0; 3], 1);
    for (axis, along) in place.iter().enumerate() {
        let last = lattice.nodes[axis] as usize - 1;
        let node = ((along - lattice.origin[axis]) / lattice.spacing).clamp(0.0, last as f32);
        let below = (node as usize).min(last - 1);
        (first, strides[axis], fractions[axis]) = (first + below * stride, stride, node - below as f32);
        stride *= last + 1;
    }
    let mut value = [0.0; 3];
    for corner in 0..1 << place.len() {
        let (mut node, mut share) = (first, 1.0);
        for axis in 0..place.len() {
            let above = corner >> axis & 1;
            node += above * strides[axis];
            share *= if above == 1 { fractions[axis] } else { 1.0 - fractions[axis] };
        }
        value.iter_mut().zip(field.row(node)).for_each(|(value, known)| *value += share * known);
    }
    value
}

#[inline(always)]
fn settle_umap<S: Lanes>(
    simd: S,
    spec: &UmapPlacing,
    (pool, key): (MatrixView<'_>, u32),
    scratch: &mut Scratch,
    place: &mut [f32],
) {
    let (Scratch { planes, weights, factors, moments }, forces) = (scratch, spec.forces);
    let (anchors, degree) = (Planes { values: planes, stride: weights.len() }, weights.iter().sum::<f32>());
    let count = forces.negatives(degree);
    let (one, tiny) = (Vector::splat(simd, 1.0), Vector::splat(simd, UmapForces::TINY));
    let (power, softening) =
        (RoughPower::new(forces.a, forces.b), Vector::splat(simd, UmapForces::SOFTENING));
    moments.fill([0.0; 3]);
    for (epoch, step) in (0..).zip(&spec.steps) {
        let pulls = &mut factors[..weights.len()];
        anchors.weigh(
            simd,
            place,
            pulls,
            #[inline(always)]
            |at, square| {
                let [term] = Vector::rough_powers([square + tiny], &power);
                Vector::load(simd, &weights[at..]) * (term / (one + term)) / (square + tiny)
            },
        );
        for (axis, [gradient, ..]) in moments.iter_mut().enumerate() {
            *gradient = -4.0 * forces.b * anchors.sum(simd, axis, place[axis], pulls, f32::MAX);
        }
        let negatives =
            Planes { values: &pool.values()[UmapPlacing::window(key, epoch)..], stride: pool.columns() };
        let (pushes, strength) =
            (&mut factors[..count], Vector::splat(simd, 2.0 * forces.b * forces.repulsion));
        negatives.weigh(
            simd,
            place,
            pushes,
            #[inline(always)]
            |_, square| {
                strength / ((softening + square) * (one + Vector::rough_powers([square + tiny], &power)[0]))
            },
        );
        for (axis, [gradient, mean, square]) in moments.iter_mut().enumerate() {
            let push = negatives.sum(simd, axis, place[axis], pushes, UmapForces::CLIP);
            *gradient += forces.negative_rate * degree / count as f32 * push;
            *mean = UmapForces::BETA_1 * *mean + (1.0 - UmapForces::BETA_1) * *gradient;
            *square = UmapForces::BETA_2 * *square + (1.0 - UmapForces::BETA_2) * *gradient * *gradient;
            place[axis] += step * *mean / (square.sqrt() + UmapForces::EPSILON);
        }
    }
}

impl Placing for Cpu {
    fn repulsion_at(&self, map: &Table<'_>, targets: &Table<'_>, dof: f32, tree: Tree) -> Result<Matrix> {
        self.install(|| crate::tsne::repulsion_at(self.simd, map.view(), targets.view(), dof, tree.theta))
    }

    fn place_tsne(
        &self,
        map: &Table<'_>,
        field: &Table<'_>,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        Ok(self.settle_rows(map.view(), anchors, |_, scratch, place| {
            with_simd!(self.simd, |simd| settle_tsne(simd, spec, field.view(), scratch, place));
        }))
    }

    fn place_umap(
        &self,
        map: &Table<'_>,
        pool: &Table<'_>,
        anchors: &Anchors,
        spec: &UmapPlacing,
    ) -> Result<Matrix> {
        Ok(self.settle_rows(map.view(), anchors, |row, scratch, place| {
            with_simd!(self.simd, |simd| settle_umap(
                simd,
                spec,
                (pool.view(), anchors.keys[row]),
                scratch,
                place
            ));
        }))
    }
}
