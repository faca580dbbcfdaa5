//! t-SNE's optimiser. An iteration finds the repulsion, and then one kernel adds the attraction and steps.

mod mesh;
mod placing;
mod points;
mod tree;

use mesh::Mesh;
use nearfold_core::Result;
use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneProfile, TsneStep, array_bytes};
use points::MovingPoints;
use tree::BarnesHutTree;

use crate::device::{Dense, padded_width};
use crate::graph::SparseGraph;
use crate::kernels::{STEP_2, STEP_4, THREADS};
use crate::runtime::{Buffer, LaunchConfig, Module, Wgpu, launch};

/// As in the kernels.
const LANES: usize = 16;
/// Up to here, all pairs take no longer than the mesh's launches.
const EXACT_ROWS: usize = 5000;
/// Lower than on CUDA, since these GPUs may be weak, and a cancelled run waits for the iterations that it started.
const QUICK_ROWS: usize = 100_000;

pub struct Tsne {
    moving: MovingPoints,
    dof: f32,
    /// Each point's repulsion, times `Z`.
    repulsive_forces: Buffer<f32>,
    /// A sum or two from each workgroup.
    partial_sums: Buffer<[f32; 2]>,
    /// `Z`.
    normalizer: Buffer<f32>,
    next: Buffer<f32>,
    /// The caller's, if it has set one.
    force: Option<Buffer<f32>>,
    mesh: Option<Mesh>,
    /// Dropped whenever the layout is centred.
    tree: Option<BarnesHutTree>,
}

impl Tsne {
    fn module(&self) -> &'static Module {
        if self.moving.points.dims <= 2 { &STEP_2 } else { &STEP_4 }
    }

    /// Fills `repulsive_forces` and `normalizer`.
    fn repel(&mut self, gpu: &Wgpu, repulsion: &Repulsion) -> Result<()> {
        let (module, dof, points) = (self.module(), self.dof, &self.moving.points);
        let (repulsive_forces, partial_sums, normalizer) =
            (&self.repulsive_forces, &self.partial_sums, &self.normalizer);
        let count = match *repulsion {
            Repulsion::Grid(grid) => {
                let reusable = self.mesh.take().filter(|mesh| mesh.nodes == grid.nodes);
                let mesh = self.mesh.insert(reusable.map_or_else(|| Mesh::new(gpu, grid.nodes), Ok)?);
                return mesh.repel(gpu, &points.positions, grid, dof, repulsive_forces, normalizer);
            }
            Repulsion::Tree(tree) => {
                let sorted = || BarnesHutTree::new(gpu, points.tree_order(gpu)?);
                let built = self.tree.take().map_or_else(sorted, Ok)?;
                let built = self.tree.insert(built);
                built.repel_points(gpu, points, dof, tree, repulsive_forces, partial_sums)?
            }
            Repulsion::Exact => {
                let rows = points.positions.rows;
                launch!(gpu, module => repel_exactly,
                    LaunchConfig::threads(rows * LANES).with_cost(20 * rows / LANES);
                    positions = points.positions.values, repulsive_forces, partial_sums, rows, dof)?;
                partial_sums.len()
            }
        };
        launch!(gpu, module => add_partial_sums, LaunchConfig::groups(1); partial_sums, normalizer, count)
    }
}

impl TsneKernels for Wgpu {
    type Tsne = Tsne;

    fn tsne_profile(&self) -> TsneProfile {
        TsneProfile {
            exact_rows: EXACT_ROWS,
            tree_rows: 0,
            quick_rows: QUICK_ROWS,
            grid_nodes: mesh::sizes(self),
        }
    }

    fn tsne_begin(&self, affinities: SparseGraph, start: Dense, dof: f32) -> Result<Tsne> {
        let moving = MovingPoints::new(self, affinities, &start)?;
        let values = moving.points.positions.values.len();
        let (repulsive_forces, next, normalizer) = (self.alloc(values)?, self.alloc(values)?, self.alloc(1)?);
        let partial_sums = self.alloc((start.rows * LANES).div_ceil(THREADS))?;
        Ok(Tsne {
            moving,
            dof,
            repulsive_forces,
            partial_sums,
            normalizer,
            next,
            force: None,
            mesh: None,
            tree: None,
        })
    }

    fn tsne_pin(&self, state: &mut Tsne, pinned: &[bool]) -> Result<()> {
        // A new buffer, since a write could overtake the launch that fills the old one.
        let motions = TsneStep::first_motions(pinned, state.moving.points.positions.columns);
        self.buffer_of(&motions).map(|motions| state.moving.motions = motions)
    }

    fn tsne_set_force(&self, state: &mut Tsne, force: Dense) -> Result<()> {
        self.with_width(&force, padded_width(force.columns)).map(|padded| state.force = Some(padded.values))
    }

    fn tsne_centre(&self, state: &mut Tsne, iteration: usize) -> Result<()> {
        state.tree = None;
        state.moving.points.find_corners(self, true)?;
        // The layout changes fastest at first.
        if matches!(iteration, 0 | 50 | 150) || iteration % 500 == 400 {
            state.moving.renumber(self)?;
        }
        Ok(())
    }

    fn tsne_bounds(&self, state: &Tsne) -> Result<Bounds> {
        let corners = self.read(&state.moving.points.corners)?;
        let not_finite = corners[1][3] != 0.0;
        let [min, max] =
            [0, 1].map(|side| [0, 1].map(|axis| if not_finite { f32::NAN } else { corners[side][axis] }));
        Ok(Bounds { min, max })
    }

    fn tsne_iterate(&self, state: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        let TsneStep { exaggeration, learning_rate, momentum, max_step, .. } = *step;
        let was_idle = self.is_idle();
        for done in 0..count {
            // The GPU can work while the rest is recorded.
            if was_idle && matches!(done, 1 | 4) {
                self.flush()?;
            }
            state.repel(self, &step.repulsion)?;
            let Tsne { moving, dof, repulsive_forces, normalizer, next, force, .. } = &*state;
            let MovingPoints { graph, points, motions, order } = moving;
            if let Some(added_force) = force {
                launch!(self, state.module() => add_force, LaunchConfig::threads(graph.rows());
                    added_force, order, repulsive_forces, normalizer, rows = graph.rows())?;
            }
            launch!(self, state.module() => take_step, graph.edge_config(LANES, 1, 40);
                offsets = graph.offsets, edges = graph.edges, positions = points.positions.values,
                repulsive_forces, normalizer, motions, next, rows = graph.rows(), dof, exaggeration,
                learning_rate, momentum, max_step = max_step.min(f32::MAX), backwards = done % 2 == 1)?;
            std::mem::swap(&mut state.moving.points.positions.values, &mut state.next);
        }
        // The next reading may be skipped, so start the GPU now.
        if count > 1 { self.flush() } else { Ok(()) }
    }

    fn tsne_divergence(&self, state: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        // A tree sorted here must not outlive this call.
        let had_tree = state.tree.is_some();
        state.repel(self, repulsion)?;
        state.tree = state.tree.take().filter(|_| had_tree);
        let Tsne { moving: MovingPoints { graph, points, .. }, dof, partial_sums, normalizer, .. } = &*state;
        launch!(self, state.module() => sum_divergence, graph.edge_config(LANES, 1, 60);
            offsets = graph.offsets, edges = graph.edges, positions = points.positions.values, partial_sums,
            rows = graph.rows(), dof)?;
        let normalizer = f64::from(self.read_one(normalizer, 0)?).max(TsneStep::MIN_NORMALIZER);
        let term = |&[sum, mass]: &[f32; 2]| {
            if mass < 0.0 { f64::INFINITY } else { f64::from(sum) + f64::from(mass) * normalizer.ln() }
        };
        Ok(self.read(partial_sums)?.iter().map(term).sum())
    }

    fn tsne_layout(&self, state: &Tsne) -> Result<Dense> {
        state.moving.layout(self)
    }

    /// The state, its mesh, and the larger of renumbering and the tree, which is dropped before that.
    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        let forces_and_next = array_bytes::<f32>(&[2, rows, padded_width(dims)]);
        let partial_sums = array_bytes::<[f32; 2]>(&[rows.div_ceil(THREADS / LANES)]);
        let (mesh, tree) =
            if nodes == 0 { (0.0, BarnesHutTree::bytes(rows)) } else { (Mesh::bytes(nodes), 0.0) };
        let state = MovingPoints::bytes(rows, dims) + forces_and_next + partial_sums;
        state + mesh + tree.max(MovingPoints::renumbering_bytes(rows, k, dims))
    }
}
