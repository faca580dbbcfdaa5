//! The density term of densMAP and den-SNE. One worker owns a row, and its edges fill the vector lanes.

use nearfold_core::backend::{Curve, DensityKernels, RadiusWeights, UmapForces};
use nearfold_core::{Graph, Matrix, Result};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::simd::{Lanes, MAX_LANES, RoughPower, Vector, prefetch, with_simd};
use crate::tables::blocks::Table;

const TASK_ROWS: usize = 256;
/// How many rows ahead the edges' ends are fetched, since the rows are in the input's order.
const LOOK_AHEAD: usize = 2;
/// A window on this marks the lanes that hold an edge.
const LANE_MASKS: [[f32; MAX_LANES]; 2] = [[1.0; MAX_LANES], [0.0; MAX_LANES]];

/// Some of a row's edges, one in each lane. Spare lanes lead to the row itself, and have `q = 0`.
struct Edges<S: Lanes> {
    ends: [u32; MAX_LANES],
    /// `δ` along the first two axes.
    planar: [Vector<S>; 2],
    s: Vector<S>,
    t: Vector<S>,
    q: Vector<S>,
}

impl<S: Lanes> Edges<S> {
    #[inline(always)]
    fn measure(simd: S, layout: &Matrix, power: &RoughPower, row: usize, columns: &[u32]) -> Self {
        let (mut ends, dims, points) = ([row as u32; MAX_LANES], layout.columns(), layout.values());
        if columns.len() == S::F32_LANES {
            // A copy of known length is a single move.
            ends[..S::F32_LANES].copy_from_slice(columns);
        } else {
            ends[..columns.len()].copy_from_slice(columns);
        }
        let pair = |row: usize| [points[row * dims], if dims > 1 { points[row * dims + 1] } else { 0.0 }];
        let [x, y] = Vector::gather_pairs(
            simd,
            #[inline(always)]
            |lane| {
                if dims == 2 { points.as_chunks().0[ends[lane] as usize] } else { pair(ends[lane] as usize) }
            },
        );
        let planar = [Vector::splat(simd, pair(row)[0]) - x, Vector::splat(simd, pair(row)[1]) - y];
        let s = Vector::splat(simd, UmapForces::TINY);
        let mut edges = Self { ends, planar, s, t: s, q: s };
        for axis in 0..dims {
            let delta = edges.delta(simd, layout, row, axis);
            edges.s = delta.mul_add(delta, edges.s);
        }
        [edges.t] = Vector::rough_powers([edges.s], power);
        let present = Vector::load(simd, &LANE_MASKS.as_flattened()[MAX_LANES - columns.len()..]);
        edges.q = present / (Vector::splat(simd, 1.0) + edges.t);
        edges
    }

    #[inline(always)]
    fn delta(&self, simd: S, layout: &Matrix, row: usize, axis: usize) -> Vector<S> {
        if axis < 2 {
            return self.planar[axis];
        }
        let others = Vector::from_fn(
            simd,
            #[inline(always)]
            |lane| layout.row(self.ends[lane] as usize)[axis],
        );
        Vector::splat(simd, layout.row(row)[axis]) - others
    }
}

/// What a pass over the edges reads.
struct Sweep<'a> {
    graph: &'a Graph,
    layout: &'a Matrix,
    power: RoughPower,
    b: f32,
}

impl<'a> Sweep<'a> {
    fn new(graph: &'a Graph, layout: &'a Matrix, Curve { a, b }: Curve) -> Self {
        Self { graph, layout, power: RoughPower::new(a, b), b }
    }

    #[inline(always)]
    fn prefetch_ends(&self, row: usize, values: &[f32], width: usize) {
        let ends = self.graph.row((row + LOOK_AHEAD).min(self.graph.rows() - 1)).0;
        ends.iter().for_each(|&end| prefetch(values.as_ptr().wrapping_add(end as usize * width)));
    }

    #[inline(always)]
    fn radii<S: Lanes>(&self, simd: S, row: usize, target: f32) -> [f32; 4] {
        self.prefetch_ends(row, self.layout.values(), self.layout.columns());
        let columns = self.graph.row(row).0;
        if columns.is_empty() {
            return [0.0; 4];
        }
        let [mut total, mut squares] = [Vector::splat(simd, 0.0); 2];
        for columns in columns.chunks(S::F32_LANES) {
            let Edges { s, q, .. } = Edges::measure(simd, self.layout, &self.power, row, columns);
            (total, squares) = (total + q, q.mul_add(s, squares));
        }
        let (total, radius) = (total.sum(), squares.sum() / total.sum());
        let floored = radius + RadiusWeights::FLOOR;
        let (r, u) = (floored.ln(), (total * floored).recip());
        [r, r + target, u, u * radius]
    }

    /// `terms` has each row's `c u` and `c v`.
    #[inline(always)]
    fn add_force<S: Lanes>(&self, simd: S, row: usize, terms: &[[f32; 2]], force: &mut [f32]) {
        self.prefetch_ends(row, self.layout.values(), self.layout.columns());
        self.prefetch_ends(row, terms.as_flattened(), 2);
        let (one, b) = (Vector::splat(simd, 1.0), Vector::splat(simd, self.b));
        let (own_u, own_v) = (Vector::splat(simd, terms[row][0]), Vector::splat(simd, terms[row][1]));
        let mut planar = [Vector::splat(simd, 0.0); 2];
        for columns in self.graph.row(row).0.chunks(S::F32_LANES) {
            let edges = Edges::measure(simd, self.layout, &self.power, row, columns);
            let [u, v] = Vector::gather_pairs(
                simd,
                #[inline(always)]
                |lane| terms[edges.ends[lane] as usize],
            );
            let fall = b * edges.t * edges.q;
            let factor = edges.q * ((own_u + u) * (one - fall) + (own_v + v) * fall / edges.s);
            for (sum, delta) in planar.iter_mut().zip(edges.planar) {
                *sum = factor.mul_add(delta, *sum);
            }
            for (axis, force) in force.iter_mut().enumerate().skip(2) {
                *force += 2.0 * (factor * edges.delta(simd, self.layout, row, axis)).sum();
            }
        }
        for (force, sum) in force.iter_mut().zip(planar) {
            *force = 2.0 * sum.sum();
        }
    }
}

impl DensityKernels for Cpu {
    fn map_radii(&self, graph: &Graph, layout: &Matrix, targets: &Matrix, curve: Curve) -> Result<Matrix> {
        let (sweep, mut radii) = (Sweep::new(graph, layout, curve), vec![[0.0; 4]; layout.rows()]);
        self.install(|| {
            radii.par_chunks_mut(TASK_ROWS).enumerate().for_each(|(task, radii)| {
                with_simd!(self.simd, |simd| for (row, radii) in (task * TASK_ROWS..).zip(&mut *radii) {
                    *radii = sweep.radii(simd, row, targets.values()[row]);
                });
            });
        });
        Matrix::new(radii.into_flattened(), layout.rows(), 4)
    }

    fn density_forces(
        &self,
        graph: &Graph,
        layout: &Matrix,
        radii: &Table<'_>,
        curve: Curve,
        weights: RadiusWeights,
    ) -> Result<Matrix> {
        let weigh = |&[r, sum, u, v]: &[f32; 4]| {
            let c = weights.radius * r + weights.sum * sum + weights.constant;
            [c * u, c * v]
        };
        let radii = radii.view().values().as_chunks().0.par_iter().with_min_len(TASK_ROWS);
        let terms: Vec<_> = self.install(|| radii.map(weigh).collect());
        let (sweep, dims) = (Sweep::new(graph, layout, curve), layout.columns());
        let mut forces = vec![0.0; layout.values().len()];
        self.install(|| {
            forces.par_chunks_mut(TASK_ROWS * dims).enumerate().for_each(|(task, forces)| {
                with_simd!(self.simd, |simd| {
                    for (row, force) in (task * TASK_ROWS..).zip(forces.chunks_exact_mut(dims)) {
                        sweep.add_force(simd, row, &terms, force);
                    }
                });
            });
        });
        Matrix::new(forces, layout.rows(), dims)
    }
}
