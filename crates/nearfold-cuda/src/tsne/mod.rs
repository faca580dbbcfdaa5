//! The t-SNE optimiser on the GPU.
//!
//! In one iteration the attraction runs beside the tree or the mesh's three transforms, and then one kernel takes the
//! step and spreads the next charges. The host waits for the GPU only when the layout is centred.

mod kernels;
mod mesh;
mod placing;
mod points;
mod repulsion;
mod settings;
mod tree;

use nearfold_core::Result;
use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneProfile, TsneStep, array_bytes};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::runtime::{Buffer, ByValue, Cuda, CudaGraphCache, LaunchConfig, Module, Stream};
use kernels::{CARVEOUT, GRADIENT};
use points::Points;
use repulsion::{Solver, SolverKey, Solvers};
use settings::Settings;

static STEP: Module = module!("tsne_step");

const EXACT_ROWS: usize = 5_000;
/// As in the kernels.
const POINTS_PER_BLOCK: usize = 256;
/// Iterations in one CUDA Graph, at most. Core centres the layout at this interval.
const MAX_CAPTURED_STEPS: usize = 10;

/// Affinities sum to 1 and the logarithm of a float is below 2⁷, so the divergence fits in 63 bits.
const FIXED_POINT: f32 = (1u64 << 55) as f32;
/// Small blocks of few rows balance the multiprocessors' loads. Blocks of 64 rows or more are slower.
const SWEEP_THREADS: usize = 256;
const SWEEP_ROWS: usize = 32;

/// Renumbering keeps neighbours close in memory; without it a fit takes about 1.7 times as long. The order goes stale
/// fastest at first and when the exaggeration ends.
fn renumbers_at(iteration: usize) -> bool {
    matches!(iteration, 0 | 20 | 50 | 100 | 200 | 280 | 350) || iteration.is_multiple_of(500)
}

/// A t-SNE run.
pub struct Tsne {
    buffers: Buffers,
    solvers: Solvers,
    cuda_graphs: CudaGraphCache<(SolverKey, usize, bool)>,
}

/// What an iteration needs, whatever its repulsion.
struct Buffers {
    points: Points,
    /// The affinities, in the points' order.
    adjacency: Adjacency,
    dof: f32,
    attraction: Buffer<f32>,
    /// The caller's, if it has set one.
    force: Option<Buffer<f32>>,
    settings: Buffer<Settings>,
}

impl Buffers {
    fn point_config(&self) -> LaunchConfig {
        LaunchConfig::threads(self.adjacency.rows(), POINTS_PER_BLOCK).carveout(CARVEOUT)
    }

    fn sweep_blocks(&self) -> usize {
        self.adjacency.rows().div_ceil(SWEEP_ROWS)
    }

    fn begin_run(&self, cuda: &Cuda, settings: Settings, solver: &Solver) -> Result<()> {
        let (config, points, charges) = (self.point_config(), &self.points, solver.charges());
        launch!(
            cuda,
            STEP.begin_run,
            config,
            ByValue(settings),
            self.settings,
            points.positions,
            points.count(),
            charges
        )
    }

    /// `left` iterations of the run follow this one. The last leaves the mesh without charges.
    fn iterate(&self, cuda: &Cuda, solver: &Solver, left: usize) -> Result<()> {
        let Self { points, adjacency, dof, attraction, force, settings } = self;
        let is_2d = points.width == 2;
        let launch_attraction = |side: &Stream| {
            let config = LaunchConfig::blocks(self.sweep_blocks(), SWEEP_THREADS).carveout(CARVEOUT);
            side.launch(
                &GRADIENT,
                if is_2d { "attraction_2d" } else { "attraction_3d" },
                config,
                &[&adjacency.view(), &points.positions, dof, &(left as u32 % 2), attraction],
            )
        };
        cuda.fork(launch_attraction, || solver.compute_repulsion(cuda, points))?;
        if let Some(force) = force {
            let (config, Points { order, dims, width, .. }, rows) =
                (self.point_config(), points, points.count());
            launch!(cuda, STEP.add_force, config, settings, force, order, rows, dims, width, attraction)?;
        }
        let (repulsion, normalizer) = solver.results();
        if !is_2d {
            let (config, Points { positions, motions, .. }, rows) =
                (self.point_config(), points, points.count());
            return launch!(
                cuda,
                STEP.step_3d,
                config,
                settings,
                positions,
                motions,
                rows,
                attraction,
                repulsion,
                normalizer
            );
        }
        launch!(
            cuda,
            STEP.step_2d,
            self.point_config(),
            settings,
            points.positions,
            points.motions,
            points.count(),
            attraction,
            repulsion,
            normalizer,
            normalizer.len() as u32,
            solver.charges().filter(|_| left > 0),
        )
    }
}

impl TsneKernels for Cuda {
    type Tsne = Tsne;

    fn tsne_profile(&self) -> TsneProfile {
        TsneProfile { exact_rows: EXACT_ROWS, tree_rows: 0, grid_nodes: mesh::SIZES }
    }

    fn tsne_begin(&self, affinities: Adjacency, start: Dense, dof: f32) -> Result<Tsne> {
        let points = Points::new(self, &start)?;
        let buffers = Buffers {
            dof,
            attraction: self.alloc(points.positions.len())?,
            force: None,
            points,
            adjacency: affinities,
            settings: self.alloc(1)?,
        };
        Ok(Tsne { buffers, solvers: Solvers::default(), cuda_graphs: CudaGraphCache::new() })
    }

    fn tsne_pin(&self, state: &mut Tsne, pinned: &[bool]) -> Result<()> {
        let Points { motions, width, .. } = &state.buffers.points;
        motions.write(0, &TsneStep::first_motions(pinned, *width as usize))
    }

    fn tsne_set_force(&self, state: &mut Tsne, force: Dense) -> Result<()> {
        force.values.move_into(&mut state.buffers.force)
    }

    fn tsne_centre(&self, state: &mut Tsne, iteration: usize) -> Result<Bounds> {
        let Buffers { points, adjacency, .. } = &state.buffers;
        let bounds = points.centre(self)?;
        state.solvers.forget_orders();
        if renumbers_at(iteration) {
            let order = points.sorted(self)?;
            points.renumber(self, &order)?;
            adjacency.renumber(self, &order)?;
        }
        Ok(bounds)
    }

    fn tsne_iterate(&self, state: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        let Tsne { buffers, solvers, cuda_graphs, .. } = state;
        let (key, solver) = solvers.prepare(self, &step.repulsion, &buffers.points, buffers.dof)?;
        for done in (0..count).step_by(MAX_CAPTURED_STEPS) {
            let length = MAX_CAPTURED_STEPS.min(count - done);
            buffers.begin_run(self, Settings::for_step(step), solver)?;
            let run = || (0..length).rev().try_for_each(|left| buffers.iterate(self, solver, left));
            cuda_graphs.run(self, (key, length, buffers.force.is_some()), run)?;
        }
        Ok(())
    }

    fn tsne_divergence(&self, state: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        let Tsne { buffers, solvers, .. } = state;
        let (_, solver) = solvers.prepare(self, repulsion, &buffers.points, buffers.dof)?;
        buffers.begin_run(self, Settings::for_repulsion(repulsion), solver)?;
        solver.compute_repulsion(self, &buffers.points)?;
        let (partial_sums, overflowed) =
            (self.alloc::<[i64; 2]>(buffers.sweep_blocks())?, self.zeros::<u32>(1)?);
        let (config, graph) =
            (LaunchConfig::blocks(partial_sums.len(), SWEEP_THREADS), buffers.adjacency.view());
        launch!(
            self,
            GRADIENT.sum_divergence,
            config,
            graph,
            buffers.points.positions,
            buffers.points.width,
            buffers.dof,
            FIXED_POINT,
            partial_sums,
            overflowed
        )?;
        let normalizer = solver.results().1.download()?.iter().sum::<f64>().max(TsneStep::MIN_NORMALIZER);
        let partial_sums = partial_sums.download()?;
        let [divergence, mass] = [0, 1].map(|part| {
            partial_sums.iter().map(|sums| i128::from(sums[part])).sum::<i128>() as f64
                / f64::from(FIXED_POINT)
        });
        Ok(if overflowed.get(0)? == 0 { divergence + mass * normalizer.ln() } else { f64::INFINITY })
    }

    fn tsne_layout(&self, state: &Tsne) -> Result<Dense> {
        state.buffers.points.layout(self)
    }

    /// The [`Buffers`] beside the graph, the solvers and the scratch space of renumbering. `nodes` is 0 without a mesh.
    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        let buffers = Points::bytes(rows, dims) + Points::force_bytes(rows, dims);
        let graph = array_bytes::<[u32; 2]>(&[rows]) + Adjacency::renumbering_bytes(self, rows, k);
        buffers + Solvers::bytes(rows, dims, nodes) + Points::renumbering_bytes(rows, dims).max(graph)
    }
}
