//! The t-SNE optimiser. One pass over the rows adds up both forces and moves each point.

mod attraction;
mod charges;
mod convolution;
mod curve;
mod divergence;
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
use crate::crew::{Crew, Team, pieces};
use crate::locality::{EMPTY_BOX, enclose, ranks, spatial_order};
use crate::parallel::{PerThread, reduce};
use crate::simd::{SimdLevel, with_simd};
use attraction::{Edges, Members};
pub(crate) use attraction::{most_padding, tile_bytes};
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

pub struct Tsne {
    crew: Crew,
    state: AnyState,
}

/// Points are padded with zeros, which no force moves.
enum AnyState {
    Planar(State<2>),
    Spatial(State<4>),
}

macro_rules! on_state {
    ($any:expr, |$state:ident| $body:expr) => {
        match $any {
            AnyState::Planar($state) => $body,
            AnyState::Spatial($state) => $body,
        }
    };
}

struct State<const N: usize> {
    simd: SimdLevel,
    dims: usize,
    dof: f32,
    affinities: Graph,
    /// The graph's row for each point.
    order: Vec<u32>,
    edges: Edges,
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
            edges: Edges::new(&affinities, simd.lanes()),
            affinities,
            order: (0..rows as u32).collect(),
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
        self.edges.arrange(&self.affinities, &self.order);
    }

    /// Finds the repulsion `count` times. `then` gets each `Z`, with `Σ_j q_ij w_ij (y_i − y_j)` in `next`.
    fn repel(
        &mut self,
        crew: &mut Crew,
        repulsion: &Repulsion,
        count: usize,
        mut then: impl FnMut(&mut Self, &mut Team<'_>, f64) + Send,
    ) {
        let (simd, rows) = (self.simd, self.points.len());
        let mut then = |state: &mut Self, team: &mut Team<'_>, normalizer: f64| {
            then(state, team, normalizer.max(TsneStep::MIN_NORMALIZER));
        };
        let tree = match repulsion {
            Repulsion::Exact if N == 2 && self.dof == 1.0 => None,
            Repulsion::Exact => Some(Tree::EXACT),
            Repulsion::Tree(tree) => Some(*tree),
            Repulsion::Grid(grid) => {
                self.mesh.take_if(|mesh| !mesh.suits(grid));
                self.mesh.get_or_insert_with(|| Mesh::new(simd, grid, rows, self.dof));
                None
            }
        };
        if let Some(tree) = tree {
            for _ in 0..count {
                let normalizer = self.repel_by_tree(tree);
                crew.work(|team| then(self, team, normalizer));
            }
            return;
        }
        crew.work(|team| {
            for _ in 0..count {
                let (points, forces) = (
                    self.points.as_flattened().as_chunks().0,
                    self.next.as_flattened_mut().as_chunks_mut().0,
                );
                let normalizer = match (repulsion, &mut self.mesh) {
                    (Repulsion::Grid(grid), Some(mesh)) => mesh.repel(team, grid, points, forces),
                    _ => self.exact.get_or_insert_with(|| Exact::new(rows)).repel(team, simd, points, forces),
                };
                then(self, team, normalizer);
            }
        });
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

    /// Adds the attraction to the repulsion in `next`, and moves the points.
    fn finish_iteration(&mut self, team: &mut Team<'_>, step: &TsneStep, normalizer: f64) {
        let (push, size) = (normalizer.recip() as f32, self.edges.block_rows);
        let motion = (pieces(&mut self.velocities, size), pieces(&mut self.gains, size));
        team.for_each((pieces(&mut self.next, size), motion), |block, (next, (velocities, gains))| {
            let strength = (step.exaggeration, self.dof);
            self.members.with(|members| {
                with_simd!(self.simd, |simd| {
                    next.as_flattened_mut().iter_mut().for_each(|force| *force *= -push);
                    self.edges.add_attraction(simd, block, &self.points, strength, members, next);
                    descend(step, &self.points[block * size..], next, velocities, gains);
                });
            });
        });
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

    fn divergence(&mut self, crew: &mut Crew, repulsion: &Repulsion) -> f64 {
        let mut normalizer = 0.0;
        self.repel(crew, repulsion, 1, |_, _, found| normalizer = found);
        divergence::divergence(
            self.simd,
            &self.affinities,
            &self.points_in_graph_order(),
            normalizer,
            self.dof,
        )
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
        self.install(|| {
            let state = match start.columns() {
                3 => AnyState::Spatial(State::new(self.simd, affinities, &start, dof)),
                _ => AnyState::Planar(State::new(self.simd, affinities, &start, dof)),
            };
            Ok(Tsne { crew: self.crew(start.rows()), state })
        })
    }

    fn tsne_centre(&self, tsne: &mut Tsne, iteration: usize) -> Result<Bounds> {
        self.install(|| Ok(on_state!(&mut tsne.state, |state| state.centre(iteration))))
    }

    fn tsne_iterate(&self, Tsne { crew, state }: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        self.install(|| {
            on_state!(state, |state| state.repel(crew, &step.repulsion, count, |state, team, normalizer| {
                state.finish_iteration(team, step, normalizer)
            }));
        });
        Ok(())
    }

    fn tsne_divergence(&self, Tsne { crew, state }: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        self.install(|| Ok(on_state!(state, |state| state.divergence(crew, repulsion))))
    }

    fn tsne_layout(&self, tsne: &Tsne) -> Result<Matrix> {
        Ok(on_state!(&tsne.state, |state| state.layout()))
    }
}
