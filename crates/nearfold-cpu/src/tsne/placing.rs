//! t-SNE's transform: a new row is attracted by its anchors, and repelled by a field that is computed once for the map.

use nearfold_core::backend::{Anchors, Lattice, Tree, TsnePlacing, TsnePlacingKernels};
use nearfold_core::{Matrix, MatrixView, Result};
use rayon::prelude::*;

use super::forces::{next_velocity, transform_attraction};
use super::point::padded;
use super::traversal::{GROUP, Traversal};
use super::tree::BarnesHutTree;
use crate::anchors::{Planes, Scratch};
use crate::device::Cpu;
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};
use crate::tables::blocks::Table;

impl TsnePlacingKernels for Cpu {
    fn repulsion_at(&self, map: &Table<'_>, targets: &Table<'_>, dof: f32, tree: Tree) -> Result<Matrix> {
        self.install(|| repulsion_at(self.simd, map.view(), targets.view(), dof, tree.theta))
    }

    fn place_tsne(
        &self,
        map: &Table<'_>,
        field: &Table<'_>,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        Ok(self.optimize_rows(map.view(), anchors, |_, scratch, position| {
            let field = field.view();
            with_simd!(self.simd, |simd| optimize_row(simd, spec, field, scratch, position));
        }))
    }
}

fn repulsion_at(
    simd: SimdLevel,
    map: MatrixView<'_>,
    targets: MatrixView<'_>,
    dof: f32,
    theta: f32,
) -> Result<Matrix> {
    let (dims, mut tree) = (map.columns(), BarnesHutTree::new(map.rows(), map.columns()));
    tree.sort(simd, |row| padded(map.row(row)));
    tree.refit(|row| padded(map.row(row)));
    let (traversal, mut forces) =
        (Traversal { simd, tree: &tree, theta, dof }, vec![0.0; targets.values().len()]);
    forces.par_chunks_mut(GROUP * dims).enumerate().for_each(|(group, forces)| {
        let sums = traversal.sums(forces.len() / dims, |at| padded(targets.row(group * GROUP + at)), 0..0);
        for (at, force) in forces.iter_mut().enumerate() {
            *force = sums[at % dims][at / dims] / sums[3][at / dims].max(f32::MIN_POSITIVE);
        }
    });
    Matrix::new(forces, targets.rows(), dims)
}

/// Runs every iteration for one row, whose anchors are in `scratch`.
#[inline(always)]
fn optimize_row<S: Lanes>(
    simd: S,
    spec: &TsnePlacing,
    field: MatrixView<'_>,
    scratch: &mut Scratch,
    position: &mut [f32],
) {
    let Scratch { planes, weights, factors, .. } = scratch;
    let (anchors, factors) =
        (Planes { values: planes, stride: weights.len() }, &mut factors[..weights.len()]);
    let (mut velocity, dof) = ([0.0; 3], Vector::splat(simd, spec.dof));
    for _ in 0..spec.iterations {
        anchors.set_factors(
            simd,
            position,
            factors,
            #[inline(always)]
            |at, square| transform_attraction(Vector::load(simd, &weights[at..]), dof, square),
        );
        let repulsion = read_field(&spec.lattice, field, position);
        for (axis, coordinate) in position.iter_mut().enumerate() {
            let attraction = anchors.sum(simd, axis, *coordinate, factors, f32::MAX);
            let gradient = spec.exaggeration * attraction - repulsion[axis];
            velocity[axis] = next_velocity(velocity[axis], spec.momentum, spec.learning_rate, gradient);
            *coordinate += velocity[axis];
        }
    }
}

/// Multilinear interpolation between the nodes around `position`.
#[inline(always)]
fn read_field(lattice: &Lattice, field: MatrixView<'_>, position: &[f32]) -> [f32; 3] {
    let (mut first, mut strides, mut fractions, mut stride) = (0, [0; 3], [0.0; 3], 1);
    for (axis, coordinate) in position.iter().enumerate() {
        let last = lattice.nodes[axis] as usize - 1;
        let node = ((coordinate - lattice.origin[axis]) / lattice.spacing).clamp(0.0, last as f32);
        let below = (node as usize).min(last - 1);
        (first, strides[axis], fractions[axis]) = (first + below * stride, stride, node - below as f32);
        stride *= last + 1;
    }
    let mut value = [0.0; 3];
    for corner in 0..1 << position.len() {
        let (mut node, mut share) = (first, 1.0);
        for axis in 0..position.len() {
            let above = corner >> axis & 1;
            node += above * strides[axis];
            share *= if above == 1 { fractions[axis] } else { 1.0 - fractions[axis] };
        }
        value.iter_mut().zip(field.row(node)).for_each(|(value, known)| *value += share * known);
    }
    value
}
