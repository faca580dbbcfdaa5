//! The t-SNE optimiser. It finds both forces, and moves each point by their sum.

mod attraction;
mod charges;
mod convolution;
mod divergence;
mod exact;
mod fft;
mod forces;
mod hilbert;
mod mesh;
mod placing;
mod point;
mod spectrum;
mod spline;
mod traversal;
mod tree;

use nearfold_core::backend::{Bounds, Grid, Repulsion, Tree, TsneKernels, TsneProfile, TsneStep, bytes_of};
use nearfold_core::{Graph, Matrix, Result};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::locality::{enclose, order_bytes, ranks, spatial_order};
use crate::parallel::{PerThread, reduce};
use crate::pool::{SpinPool, Team, pieces};
use crate::segments::{GraphSize, block_rows};
use crate::simd::{SimdLevel, with_simd};
use attraction::{Edges, MAX_BLOCK_ROWS, TargetPoints};
use exact::Exact;
use forces::{descend, repulsion_scale};
use mesh::Mesh;
use point::{padded, planar, planar_mut, sum_and_corners};
use traversal::Traversal;
use tree::BarnesHutTree;

const EXACT_ROWS: usize = 2500;
const TREE_ROWS: usize = 9000;
/// Sizes whose doubles have no prime factor above 5, at most an eighth apart.
const GRID_NODES: &[usize] = &[
    48, 64, 80, 96, 108, 128, 144, 160, 192, 216, 240, 256, 288, 320, 360, 384, 432, 480, 512, 576, 640, 720,
    768, 864, 960, 1024, 1152, 1280, 1440, 1536, 1728, 1920, 2048,
];
/// Rows are renumbered when clusters have formed, and again when they have spread out.
const RENUMBER_AT: [usize; 2] = [50, 300];
const SUM_ROWS: usize = 8192;

pub struct Tsne {
    threads: SpinPool,
    state: AnyState,
    /// At the last centring.
    bounds: Bounds,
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
    /// Where an iteration writes the next points, after using it for their forces.
    next: Vec<[f32; N]>,
    velocities: Vec<[f32; N]>,
    gains: Vec<[f32; N]>,
    /// The caller's, in the graph's order.
    force: Option<Matrix>,
    targets: PerThread<TargetPoints<N>>,
    exact: Option<Exact>,
    mesh: Option<Mesh>,
    tree: Option<BarnesHutTree>,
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
            force: None,
            targets: PerThread::new(TargetPoints::new),
            exact: None,
            mesh: None,
            tree: None,
            tree_is_sorted: false,
        };
        state.renumber();
        state
    }

    /// All but the edges and the repulsion.
    fn bytes(threads: usize, rows: f64) -> f64 {
        // `points`, `next`, `velocities`, `gains`, and a copy in the graph's order.
        let points = 5.0 * bytes_of::<[f32; N]>(rows);
        // `order` and its successor, and the layout that is returned.
        let others = 2.0 * bytes_of::<u32>(rows) + bytes_of::<[f32; N]>(rows);
        points + others + order_bytes(rows) + threads as f64 * TargetPoints::<N>::BYTES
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

    fn iterate(&mut self, threads: &mut SpinPool, step: &TsneStep, count: usize) {
        match self.prepare_repulsion(&step.repulsion) {
            Repulsion::Grid(grid) => {
                threads.scope(|team| (0..count).for_each(|_| self.iterate_on_mesh(team, step, &grid)));
            }
            Repulsion::Exact => threads.scope(|team| {
                for _ in 0..count {
                    let normalizer = self.repel_exactly(team);
                    self.finish_iteration(team, step, normalizer);
                }
            }),
            Repulsion::Tree(tree) => {
                for _ in 0..count {
                    let normalizer = self.repel_by_tree(tree);
                    threads.scope(|team| self.finish_iteration(team, step, normalizer));
                }
            }
        }
    }

    /// Chooses how to compute this repulsion, and allocates a mesh if it needs one.
    fn prepare_repulsion(&mut self, repulsion: &Repulsion) -> Repulsion {
        match repulsion {
            Repulsion::Exact if N != 2 || self.dof != 1.0 => return Repulsion::Tree(Tree::EXACT),
            Repulsion::Grid(grid) => {
                self.mesh.take_if(|mesh| !mesh.fits(grid));
                self.mesh.get_or_insert_with(|| Mesh::new(self.simd, grid, self.points.len(), self.dof));
            }
            _ => {}
        }
        *repulsion
    }

    /// The mesh's steps have few tasks each, so the attraction fills their gaps.
    fn iterate_on_mesh(&mut self, team: &mut Team<'_>, step: &TsneStep, grid: &Grid) {
        let (mut mesh, mut forces) =
            (self.mesh.take().expect("the mesh was prepared"), std::mem::take(&mut self.next));
        let attract = |block: usize, forces: &mut [[f32; N]]| {
            forces.fill([0.0; N]);
            self.add_attraction(step, block, forces);
        };
        let solve = |team: &mut Team<'_>| mesh.solve(team, grid, planar(&self.points));
        let scale = repulsion_scale(team.for_each_in_background(
            pieces(&mut forces, self.edges.block_rows),
            attract,
            solve,
        ));
        self.next = forces;
        self.advance(team, step, |state, block, forces| {
            let points = &state.points[block * state.edges.block_rows..][..forces.len()];
            mesh.add_repulsion(scale, planar(points), planar_mut(forces));
        });
        self.mesh = Some(mesh);
    }

    /// This and the tree leave `Σ_j q_ij w_ij (y_i − y_j)` in `next`, and return `Z`.
    fn repel_exactly(&mut self, team: &mut Team<'_>) -> f64 {
        let exact = self.exact.get_or_insert_with(|| Exact::new(self.points.len()));
        exact.repel(team, self.simd, planar(&self.points), planar_mut(&mut self.next))
    }

    fn repel_by_tree(&mut self, Tree { theta }: Tree) -> f64 {
        let tree = self.tree.get_or_insert_with(|| BarnesHutTree::new(self.points.len(), self.dims));
        let point = |at: usize| padded(&self.points[at]);
        if !std::mem::replace(&mut self.tree_is_sorted, true) {
            tree.sort(self.simd, point);
        }
        tree.refit(point);
        Traversal { simd: self.simd, tree, theta, dof: self.dof }.repel(&mut self.next)
    }

    /// Adds the attraction to the repulsion in `next`, and moves the points.
    fn finish_iteration(&mut self, team: &mut Team<'_>, step: &TsneStep, normalizer: f64) {
        let scale = repulsion_scale(normalizer);
        self.advance(team, step, |state, block, forces| {
            forces.as_flattened_mut().iter_mut().for_each(|force| *force *= scale);
            state.add_attraction(step, block, forces);
        });
    }

    fn add_attraction(&self, step: &TsneStep, block: usize, forces: &mut [[f32; N]]) {
        let strength = (step.exaggeration, self.dof);
        self.targets.with(|targets| {
            with_simd!(self.simd, |simd| {
                self.edges.add_attraction(simd, block, &self.points, strength, targets, forces);
            });
        });
    }

    /// Moves each block's points, once `complete` has turned that block of `next` into their gradients.
    fn advance(
        &mut self,
        team: &mut Team<'_>,
        step: &TsneStep,
        complete: impl Fn(&Self, usize, &mut [[f32; N]]) + Sync,
    ) {
        let size = self.edges.block_rows;
        let [mut next, mut velocities, mut gains] =
            [&mut self.next, &mut self.velocities, &mut self.gains].map(std::mem::take);
        let motion = (pieces(&mut velocities, size), pieces(&mut gains, size));
        team.for_each((pieces(&mut next, size), motion), |block, (next, (velocities, gains))| {
            complete(self, block, next);
            if let Some(force) = &self.force {
                for (gradient, &row) in next.iter_mut().zip(&self.order[block * size..]) {
                    gradient
                        .iter_mut()
                        .zip(force.row(row as usize))
                        .for_each(|(along, force)| *along -= force);
                }
            }
            with_simd!(self.simd, |_simd| descend(
                step,
                &self.points[block * size..],
                next,
                velocities,
                gains
            ));
        });
        (self.next, self.velocities, self.gains) =
            (std::mem::replace(&mut self.points, next), velocities, gains);
    }

    fn pin(&mut self, pinned: &[bool]) {
        let points = self.gains.iter_mut().zip(&self.order);
        points.filter(|point| pinned[*point.1 as usize]).for_each(|(gains, _)| *gains = [0.0; N]);
    }

    fn centre(&mut self, iteration: usize) -> Bounds {
        if RENUMBER_AT.contains(&iteration) {
            self.renumber();
        }
        self.tree_is_sorted = false;
        let add = |a: [f64; N], b: [f64; N]| std::array::from_fn(|axis| a[axis] + b[axis]);
        let leaf =
            |rows: std::ops::Range<usize>| with_simd!(self.simd, |_simd| sum_and_corners(&self.points[rows]));
        let join = |a: ([f64; N], _), b: ([f64; N], _)| (add(a.0, b.0), enclose(a.1, b.1));
        let (sum, corners) = reduce(0..self.points.len(), SUM_ROWS, &leaf, &join);
        let mean = sum.map(|sum| (sum / self.points.len() as f64) as f32);
        let centre =
            |point: &mut [f32; N]| point.iter_mut().zip(mean).for_each(|(along, mean)| *along -= mean);
        self.points.par_iter_mut().with_min_len(SUM_ROWS).for_each(centre);
        // `min` and `max` ignore a NaN, but the mean does not.
        let nan_if_diverged = if mean.iter().all(|mean| mean.is_finite()) { 0.0 } else { f32::NAN };
        let [min, max] = corners.map(|corner| [0, 1].map(|axis| corner[axis] - mean[axis] + nan_if_diverged));
        Bounds { min, max }
    }

    fn divergence(&mut self, threads: &mut SpinPool, repulsion: &Repulsion) -> f64 {
        let normalizer = match self.prepare_repulsion(repulsion) {
            Repulsion::Grid(grid) => {
                let mesh = self.mesh.as_mut().expect("the mesh was prepared");
                threads.scope(|team| mesh.solve(team, &grid, planar(&self.points)))
            }
            Repulsion::Exact => threads.scope(|team| self.repel_exactly(team)),
            Repulsion::Tree(tree) => self.repel_by_tree(tree),
        };
        divergence::divergence(
            self.simd,
            &self.affinities,
            &self.points_in_graph_order(),
            normalizer.max(TsneStep::MIN_NORMALIZER),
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

impl TsneKernels for Cpu {
    type Tsne = Tsne;

    fn tsne_profile(&self) -> TsneProfile {
        TsneProfile { exact_rows: EXACT_ROWS, tree_rows: TREE_ROWS, quick_rows: 0, grid_nodes: GRID_NODES }
    }

    fn tsne_begin(&self, affinities: Graph, start: Matrix, dof: f32) -> Result<Tsne> {
        self.install(|| {
            let state = match start.columns() {
                3 => AnyState::Spatial(State::new(self.simd, affinities, &start, dof)),
                _ => AnyState::Planar(State::new(self.simd, affinities, &start, dof)),
            };
            let bounds = Bounds { min: [f32::NAN; 2], max: [f32::NAN; 2] };
            Ok(Tsne { threads: self.spin_pool(start.rows()), state, bounds })
        })
    }

    fn tsne_pin(&self, tsne: &mut Tsne, pinned: &[bool]) -> Result<()> {
        on_state!(&mut tsne.state, |state| state.pin(pinned));
        Ok(())
    }

    fn tsne_set_force(&self, tsne: &mut Tsne, force: Matrix) -> Result<()> {
        on_state!(&mut tsne.state, |state| state.force = Some(force));
        Ok(())
    }

    fn tsne_centre(&self, tsne: &mut Tsne, iteration: usize) -> Result<()> {
        tsne.bounds = self.install(|| on_state!(&mut tsne.state, |state| state.centre(iteration)));
        Ok(())
    }

    fn tsne_bounds(&self, tsne: &Tsne) -> Result<Bounds> {
        Ok(tsne.bounds)
    }

    fn tsne_iterate(
        &self,
        Tsne { threads, state, .. }: &mut Tsne,
        step: &TsneStep,
        count: usize,
    ) -> Result<()> {
        self.install(|| on_state!(state, |state| state.iterate(threads, step, count)));
        Ok(())
    }

    fn tsne_divergence(&self, Tsne { threads, state, .. }: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        self.install(|| Ok(on_state!(state, |state| state.divergence(threads, repulsion))))
    }

    fn tsne_layout(&self, tsne: &Tsne) -> Result<Matrix> {
        Ok(on_state!(&tsne.state, |state| state.layout()))
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        let threads = self.threads();
        let graph = GraphSize::new(rows, k, block_rows(rows, threads, MAX_BLOCK_ROWS));
        let state = if dims == 3 { State::<4>::bytes } else { State::<2>::bytes };
        let repulsion = match nodes {
            0 => BarnesHutTree::bytes(graph.rows) + Exact::bytes(graph.rows),
            _ => Mesh::bytes(threads, nodes, rows),
        };
        state(threads, graph.rows) + Edges::bytes(&graph, threads, self.simd.lanes()) + repulsion
    }
}
