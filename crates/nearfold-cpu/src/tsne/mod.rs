//! The t-SNE optimiser. One pass over the rows adds up both forces and moves each point.

mod attraction;
mod charges;
mod convolution;
mod curve;
mod exact;
mod fft;
mod mesh;
mod spectrum;
mod spline;
mod tree;
mod walk;

use nearfold_core::backend::{Bounds, Repulsion, Tree, TsneKernels, TsneProfile, TsneStep};
use nearfold_core::{Graph, Matrix, Result};
use rayon::prelude::*;

use crate::Cpu;
use crate::locality::{EMPTY_BOX, enclose, ranks, spatial_order};
use crate::parallel::{PerThread, reduce};
use crate::simd::{SimdLevel, with_simd};
use attraction::{Block, Members};
use exact::Exact;
use mesh::Mesh;
use tree::Hierarchy;
pub(crate) use walk::repulsion_at;
use walk::{Walk, padded};

type Point = [f32; 2];

const EXACT_ROWS: usize = 2500;
const TREE_ROWS: usize = 9000;
/// Sizes whose doubles have no prime factor above 5, at most an eighth apart.
const GRID_NODES: &[usize] = &[
    48, 64, 80, 96, 108, 128, 144, 160, 192, 216, 240, 256, 288, 320, 360, 384, 432, 480, 512, 576, 640, 720,
    768, 864, 960, 1024, 1152, 1280, 1440, 1536, 1728, 1920, 2048,
];
/// Rows are renumbered when clusters have formed, and again when they have unfolded.
const RENUMBER_AT: [usize; 2] = [50, 320];
const SUM_ROWS: usize = 8192;

/// Points are padded with zeros, which no force moves.
pub enum Tsne {
    Planar(State<2>),
    Spatial(State<4>),
}

macro_rules! on_state {
    ($tsne:expr, |$state:ident| $body:expr) => {
        match $tsne {
            Tsne::Planar($state) => $body,
            Tsne::Spatial($state) => $body,
        }
    };
}

pub struct State<const N: usize> {
    simd: SimdLevel,
    dims: usize,
    dof: f32,
    affinities: Graph,
    /// The graph's row for each point.
    order: Vec<u32>,
    blocks: Vec<Block>,
    points: Vec<[f32; N]>,
    /// Where an iteration writes the next points, after using it for their repulsion.
    next: Vec<[f32; N]>,
    velocities: Vec<[f32; N]>,
    gains: Vec<[f32; N]>,
    members: PerThread<Members<N>>,
    exact: Option<Exact>,
    mesh: Option<Mesh>,
    tree: Option<Hierarchy>,
    tree_is_sorted: bool,
}

impl<const N: usize> State<N> {
    fn new(simd: SimdLevel, affinities: Graph, start: &Matrix, dof: f32) -> Self {
        let rows = start.rows();
        let mut state = Self {
            simd,
            dims: start.columns(),
            dof,
            affinities,
            order: (0..rows as u32).collect(),
            blocks: Vec::new(),
            points: (0..rows).map(|row| padded(start.row(row))).collect(),
            next: vec![[0.0; N]; rows],
            velocities: vec![[0.0; N]; rows],
            gains: vec![[1.0; N]; rows],
            members: PerThread::new(Members::new),
            exact: None,
            mesh: None,
            tree: None,
            tree_is_sorted: false,
        };
        state.renumber();
        state
    }

    fn renumber(&mut self) {
        let moves = spatial_order(self.points.len(), |point| padded(&self.points[point]));
        for values in [&mut self.points, &mut self.velocities, &mut self.gains] {
            self.next.par_iter_mut().zip(&moves).for_each(|(out, &from)| *out = values[from as usize]);
            std::mem::swap(values, &mut self.next);
        }
        self.order = moves.iter().map(|&from| self.order[from as usize]).collect();
        // Freed first, so that two copies never exist.
        self.blocks.clear();
        self.blocks = attraction::blocks(&self.affinities, &self.order, self.simd.lanes());
    }

    /// Leaves `Σ_j q_ij w_ij (y_i − y_j)` in `next`, and returns `Z`.
    fn repel(&mut self, repulsion: &Repulsion) -> f64 {
        let (simd, rows) = (self.simd, self.points.len());
        let planar =
            (self.points.as_flattened().as_chunks().0, self.next.as_flattened_mut().as_chunks_mut().0);
        let normalizer = match repulsion {
            Repulsion::Exact if N == 2 && self.dof == 1.0 => {
                self.exact.get_or_insert_with(|| Exact::new(rows)).repel(simd, planar.0, planar.1)
            }
            Repulsion::Grid(grid) => {
                self.mesh.take_if(|mesh| !mesh.suits(grid));
                let mesh = self.mesh.get_or_insert_with(|| Mesh::new(simd, grid, rows, self.dof));
                mesh.repel(grid, planar.0, planar.1)
            }
            Repulsion::Exact => self.repel_by_tree(Tree::EXACT),
            Repulsion::Tree(tree) => self.repel_by_tree(*tree),
        };
        normalizer.max(TsneStep::MIN_NORMALIZER)
    }

    fn repel_by_tree(&mut self, Tree { theta }: Tree) -> f64 {
        let tree = self.tree.get_or_insert_with(|| Hierarchy::new(self.points.len(), self.dims));
        let point = |at: usize| padded(&self.points[at]);
        if !std::mem::replace(&mut self.tree_is_sorted, true) {
            tree.sort(self.simd, point);
        }
        tree.refit(point);
        Walk { simd: self.simd, tree, theta, dof: self.dof }.repel(&mut self.next)
    }

    fn iterate(&mut self, step: &TsneStep) {
        let push = self.repel(&step.repulsion).recip() as f32;
        let size = attraction::BLOCK_ROWS;
        let rows = (
            self.next.par_chunks_mut(size),
            self.velocities.par_chunks_mut(size),
            self.gains.par_chunks_mut(size),
        );
        (&self.blocks, self.points.par_chunks(size), rows).into_par_iter().with_max_len(1).for_each(
            |(block, own, (next, velocities, gains))| {
                self.members.with(|members| {
                    with_simd!(self.simd, |simd| {
                        next.as_flattened_mut().iter_mut().for_each(|force| *force *= -push);
                        block.add_attraction(
                            simd,
                            &self.points,
                            own,
                            (step.exaggeration, self.dof),
                            members,
                            next,
                        );
                        descend(step, own, next, velocities, gains);
                    });
                });
            },
        );
        std::mem::swap(&mut self.points, &mut self.next);
    }

    fn centre(&mut self, iteration: usize) -> Bounds {
        if RENUMBER_AT.contains(&iteration) {
            self.renumber();
        }
        self.tree_is_sorted = false;
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|axis| a[axis] + b[axis]);
        let leaf = |rows: std::ops::Range<usize>| {
            self.points[rows].iter().fold(([0.0; N], EMPTY_BOX), |(sum, corners), point| {
                (add(sum, point.map(f64::from)), enclose(corners, [padded(point); 2]))
            })
        };
        let join = |a: ([f64; N], _), b: ([f64; N], _)| (add(a.0, b.0), enclose(a.1, b.1));
        let (sum, corners) = reduce(0..self.points.len(), SUM_ROWS, &leaf, &join);
        let mean = sum.map(|sum| (sum / self.points.len() as f64) as f32);
        let centre =
            |point: &mut [f32; N]| point.iter_mut().zip(mean).for_each(|(along, mean)| *along -= mean);
        self.points.par_iter_mut().with_min_len(SUM_ROWS).for_each(centre);
        // A NaN passes by the corners, but reaches the mean.
        let spoiled = if mean.iter().all(|mean| mean.is_finite()) { 0.0 } else { f32::NAN };
        let [min, max] = corners.map(|corner| [0, 1].map(|axis| corner[axis] - mean[axis] + spoiled));
        Bounds { min, max }
    }

    fn divergence(&mut self, repulsion: &Repulsion) -> f64 {
        let normalizer = self.repel(repulsion);
        let points = self.points_in_graph_order();
        let leaf = |rows: std::ops::Range<usize>| {
            let mut sum = 0.0;
            for row in rows {
                let (columns, affinities) = self.affinities.row(row);
                for (&column, &affinity) in columns.iter().zip(affinities) {
                    let pairs = points[row].iter().zip(points[column as usize]);
                    let square: f32 = pairs.map(|(own, other)| (own - other) * (own - other)).sum();
                    let (ratio, spread) = (f64::from(affinity) * normalizer, 1.0 + square / self.dof);
                    let log = |value: f64| (value as f32).max(f32::MIN_POSITIVE).ln();
                    let log_ratio = if self.dof == 1.0 {
                        log(ratio * f64::from(spread))
                    } else {
                        log(ratio) + self.dof * spread.ln()
                    };
                    sum += f64::from(affinity * log_ratio);
                }
            }
            sum
        };
        reduce(0..points.len(), SUM_ROWS / 8, &leaf, &|a, b| a + b)
    }

    fn points_in_graph_order(&self) -> Vec<[f32; N]> {
        ranks(&self.order).into_iter().map(|point| self.points[point as usize]).collect()
    }

    fn layout(&self) -> Matrix {
        let points = self.points_in_graph_order();
        Matrix::from_fn(points.len(), self.dims, |row, axis| points[row][axis])
    }
}

/// Replaces the gradients in `next` by the moved points.
#[inline(always)]
fn descend<const N: usize>(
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
        *gain = if sign(gradient) == sign(*velocity) { decayed } else { *gain + TsneStep::GAIN_RISE };
        *velocity = step.momentum * *velocity - step.learning_rate * *gain * gradient;
    }
    for ((next, point), velocity) in next.iter_mut().zip(points).zip(velocities) {
        if velocity.iter().map(|speed| speed * speed).sum::<f32>() > step.max_step * step.max_step {
            let shrink = step.max_step / velocity.iter().copied().fold(0.0, f32::hypot);
            *velocity = velocity.map(|speed| speed * shrink);
        }
        *next = std::array::from_fn(|axis| point[axis] + velocity[axis]);
    }
}

impl TsneKernels for Cpu {
    type Tsne = Tsne;

    fn tsne_profile(&self) -> TsneProfile {
        TsneProfile { exact_rows: EXACT_ROWS, tree_rows: TREE_ROWS, grid_nodes: GRID_NODES }
    }

    fn tsne_begin(&self, affinities: Graph, start: Matrix, dof: f32) -> Result<Tsne> {
        self.install(|| match start.columns() {
            3 => Ok(Tsne::Spatial(State::new(self.simd, affinities, &start, dof))),
            _ => Ok(Tsne::Planar(State::new(self.simd, affinities, &start, dof))),
        })
    }

    fn tsne_centre(&self, state: &mut Tsne, iteration: usize) -> Result<Bounds> {
        self.install(|| Ok(on_state!(state, |state| state.centre(iteration))))
    }

    fn tsne_iterate(&self, state: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        self.install(|| on_state!(state, |state| (0..count).for_each(|_| state.iterate(step))));
        Ok(())
    }

    fn tsne_divergence(&self, state: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        self.install(|| Ok(on_state!(state, |state| state.divergence(repulsion))))
    }

    fn tsne_layout(&self, state: &Tsne) -> Result<Matrix> {
        Ok(on_state!(state, |state| state.layout()))
    }
}
