//! The t-SNE optimiser on the GPU.
//!
//! In one iteration the attraction runs beside the tree or the mesh's three transforms, and then one kernel takes the
//! step and spreads the next charges. The host waits for the GPU only to learn the layout's bounds.

mod attraction;
mod kernels;
mod mesh;
mod placing;
mod points;
mod repulsion;
mod settings;
mod tiles;
mod tree;

use nearfold_core::Result;
use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneProfile, TsneStep, renumbering_bits};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::runtime::{Buffer, ByValue, Cuda, CudaGraphCache, LaunchConfig, Module, Stream};
use attraction::Attraction;
use kernels::GRADIENT;
use points::Points;
use repulsion::{Solver, SolverKey, Solvers};
use settings::Settings;

static STEP: Module = module!("tsne_step");

const EXACT_ROWS: usize = 5_000;
/// Up to here, ten iterations take at most a few milliseconds.
const QUICK_ROWS: usize = 300_000;
/// As in the kernels.
const POINTS_PER_BLOCK: usize = 256;
/// Iterations in one CUDA Graph, at most. Core centres the layout at this interval.
const MAX_CAPTURED_STEPS: usize = 10;

/// Affinities sum to 1 and the logarithm of a float is below 2⁷, so the divergence fits in 63 bits.
const FIXED_POINT: f32 = (1u64 << 55) as f32;
/// In each block that sums the divergence.
const SWEEP_THREADS: usize = 256;
const SWEEP_ROWS: usize = 32;

/// Renumbering keeps neighbours close in memory; without it a fit takes about 1.7 times as long. The order goes stale
/// fastest at first.
fn renumbers_at(iteration: usize) -> bool {
    matches!(iteration, 0 | 10 | 50 | 150) || iteration % 500 == 400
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
    attraction: Attraction,
    dof: f32,
    /// The caller's, if it has set one.
    force: Option<Buffer<f32>>,
    settings: Buffer<Settings>,
}

impl Buffers {
    fn point_config(&self) -> LaunchConfig {
        LaunchConfig::threads(self.points.order.len(), POINTS_PER_BLOCK)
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
        let Self { points, attraction: Attraction { forces: attraction, .. }, dof, force, settings } = self;
        let is_2d = points.width == 2;
        let launch_attraction = |side: &Stream| self.attraction.sum(side, points, *dof, left % 2 == 1);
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
        TsneProfile { exact_rows: EXACT_ROWS, tree_rows: 0, quick_rows: QUICK_ROWS, grid_nodes: mesh::SIZES }
    }

    fn tsne_begin(&self, affinities: Adjacency, start: Dense, dof: f32) -> Result<Tsne> {
        let points = Points::new(self, &start)?;
        let buffers = Buffers {
            dof,
            attraction: Attraction::new(self, affinities, &points)?,
            force: None,
            points,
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

    fn tsne_centre(&self, state: &mut Tsne, iteration: usize) -> Result<()> {
        let Buffers { points, attraction, .. } = &mut state.buffers;
        points.centre(self)?;
        state.solvers.forget_orders();
        if renumbers_at(iteration) {
            let order = points.sorted(self, renumbering_bits(points.dims as usize))?;
            points.renumber(self, &order)?;
            attraction.renumber(self, &order)?;
        }
        Ok(())
    }

    fn tsne_bounds(&self, state: &Tsne) -> Result<Bounds> {
        state.buffers.points.bounds()
    }

    fn tsne_iterate(&self, state: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        let Tsne { buffers, solvers, cuda_graphs, .. } = state;
        buffers.attraction.prepare(self)?;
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
        let affinities = &buffers.attraction.affinities;
        let (partial_sums, overflowed) =
            (self.alloc::<[i64; 2]>(affinities.rows().div_ceil(SWEEP_ROWS))?, self.zeros::<u32>(1)?);
        let (config, graph) = (LaunchConfig::blocks(partial_sums.len(), SWEEP_THREADS), affinities.view());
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
        let buffers = Points::bytes(rows, dims) + Attraction::bytes(self, rows, k, dims);
        let graph = Attraction::renumbering_bytes(self, rows, k);
        buffers + Solvers::bytes(rows, dims, nodes) + Points::renumbering_bytes(rows, dims).max(graph)
    }
}
