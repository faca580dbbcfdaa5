//! The t-SNE optimiser on the GPU.
//!
//! In one iteration the attraction runs beside the tree or the mesh's three transforms, and then one kernel takes the
//! step and spreads the next charges. The host hears from the GPU only when the layout is centred.

mod mesh;
mod points;
mod repeller;
mod settings;
mod tree;

use nearfold_core::Result;
use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneProfile, TsneStep};

use crate::graph::Adjacency;
use crate::replay::Replays;
use crate::runtime::{Buffer, ByValue, Grid, Module, Stream};
use crate::{Cuda, Dense, SparseGraph, launch, module};
use points::Points;
use repeller::{Kind, Repeller, Repellers};
use settings::Settings;
pub(crate) use tree::repulsion_at;

static FORCES: Module = module!("tsne_forces");
static STEP: Module = module!("tsne_step");

const EXACT_ROWS: usize = 5_000;
/// As in the kernels.
const POINTS_PER_BLOCK: usize = 256;
/// Iterations in one recording, at most. It is core's interval between looks at the layout.
const LONGEST_RUN: usize = 10;

/// Affinities sum to 1 and the logarithm of a float is below 2⁷, so the divergence fits in 63 bits.
const FIXED_POINT: f32 = (1u64 << 55) as f32;
/// Small blocks with short stretches of rows even out the multiprocessors' loads.
const SWEEP_THREADS: usize = 256;
const SWEEP_ROWS: usize = 32;
/// The percentage of L1 kept as shared memory. Kernels that run side by side must agree on it, and the
/// attraction wants the rest for positions.
const CARVEOUT: i32 = 28;

/// Points mingle quickly at first and after the exaggeration ends, and slowly later.
fn renumbers_at(iteration: usize) -> bool {
    matches!(iteration, 0 | 20 | 50 | 100 | 200 | 280 | 350) || iteration.is_multiple_of(500)
}

/// A t-SNE run.
pub struct Tsne {
    affinities: SparseGraph,
    common: Common,
    repulsions: Repellers,
    replays: Replays<(Kind, usize)>,
}

/// What an iteration needs, whatever its repulsion.
struct Common {
    points: Points,
    /// The affinities, in the points' order.
    adjacency: Adjacency,
    dof: f32,
    attraction: Buffer<f32>,
    settings: Buffer<Settings>,
}

impl Common {
    fn point_grid(&self) -> Grid {
        Grid::threads(self.adjacency.rows(), POINTS_PER_BLOCK).carveout(CARVEOUT)
    }

    fn sweep_blocks(&self) -> usize {
        self.adjacency.rows().div_ceil(SWEEP_ROWS)
    }

    fn begin_run(&self, cuda: &Cuda, settings: Settings, repeller: &Repeller) -> Result<()> {
        let (grid, points, charges) = (self.point_grid(), &self.points, repeller.charges());
        launch!(
            cuda,
            STEP.begin_run,
            grid,
            ByValue(settings),
            self.settings,
            points.positions,
            points.count(),
            charges
        )
    }

    /// `left` iterations of the run follow this one. The last leaves the mesh without charges.
    fn iterate(&self, cuda: &Cuda, repeller: &Repeller, left: usize) -> Result<()> {
        let Self { points, adjacency, dof, attraction, settings } = self;
        let planar = points.width == 2;
        let attract = |side: &Stream| {
            let grid = Grid::blocks(self.sweep_blocks(), SWEEP_THREADS).carveout(CARVEOUT);
            side.launch(
                &FORCES,
                if planar { "attract_in_plane" } else { "attract_in_space" },
                grid,
                &[&adjacency.view(), &points.positions, dof, &(left as u32 % 2), attraction],
            )
        };
        cuda.fork(attract, || repeller.repel(cuda, points))?;
        let (repulsion, normalizer) = repeller.results();
        if !planar {
            let (grid, Points { positions, motions, .. }, rows) = (self.point_grid(), points, points.count());
            return launch!(
                cuda,
                STEP.take_step_in_space,
                grid,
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
            STEP.take_step,
            self.point_grid(),
            settings,
            points.positions,
            points.motions,
            points.count(),
            attraction,
            repulsion,
            normalizer,
            normalizer.len() as u32,
            repeller.charges().filter(|_| left > 0),
        )
    }
}

impl TsneKernels for Cuda {
    type Tsne = Tsne;

    fn tsne_profile(&self) -> TsneProfile {
        TsneProfile { exact_rows: EXACT_ROWS, tree_rows: 0, grid_nodes: mesh::SIZES }
    }

    fn tsne_begin(&self, affinities: SparseGraph, start: Dense, dof: f32) -> Result<Tsne> {
        let points = Points::new(self, &start)?;
        let common = Common {
            dof,
            attraction: self.alloc(points.positions.len())?,
            points,
            adjacency: Adjacency::new(self, &affinities)?,
            settings: self.alloc(1)?,
        };
        Ok(Tsne { affinities, common, repulsions: Repellers::default(), replays: Replays::new() })
    }

    fn tsne_centre(&self, state: &mut Tsne, iteration: usize) -> Result<Bounds> {
        let Common { points, adjacency, .. } = &state.common;
        let bounds = points.centre(self)?;
        state.repulsions.forget_orders();
        if renumbers_at(iteration) {
            points.renumber(self)?;
            adjacency.renumber(self, &state.affinities, &points.order)?;
        }
        Ok(bounds)
    }

    fn tsne_iterate(&self, state: &mut Tsne, step: &TsneStep, count: usize) -> Result<()> {
        let Tsne { common, repulsions, replays, .. } = state;
        let (kind, repeller) = repulsions.ready(self, &step.repulsion, &common.points, common.dof)?;
        for done in (0..count).step_by(LONGEST_RUN) {
            let length = LONGEST_RUN.min(count - done);
            common.begin_run(self, Settings::for_step(step), repeller)?;
            let run = || (0..length).rev().try_for_each(|left| common.iterate(self, repeller, left));
            replays.run(self, (kind, length), run)?;
        }
        Ok(())
    }

    fn tsne_divergence(&self, state: &mut Tsne, repulsion: &Repulsion) -> Result<f64> {
        let Tsne { common, repulsions, .. } = state;
        let (_, repeller) = repulsions.ready(self, repulsion, &common.points, common.dof)?;
        common.begin_run(self, Settings::for_repulsion(repulsion), repeller)?;
        repeller.repel(self, &common.points)?;
        let (shares, overflowed) = (self.alloc::<[i64; 2]>(common.sweep_blocks())?, self.zeros::<u32>(1)?);
        let (grid, graph) = (Grid::blocks(shares.len(), SWEEP_THREADS), common.adjacency.view());
        launch!(
            self,
            FORCES.sum_divergence,
            grid,
            graph,
            common.points.positions,
            common.points.width,
            common.dof,
            FIXED_POINT,
            shares,
            overflowed
        )?;
        let normalizer = repeller.results().1.download()?.iter().sum::<f64>().max(TsneStep::MIN_NORMALIZER);
        let shares = shares.download()?;
        let [divergence, mass] = [0, 1].map(|part| {
            shares.iter().map(|share| i128::from(share[part])).sum::<i128>() as f64 / f64::from(FIXED_POINT)
        });
        Ok(if overflowed.get(0)? == 0 { divergence + mass * normalizer.ln() } else { f64::INFINITY })
    }

    fn tsne_layout(&self, state: &Tsne) -> Result<Dense> {
        state.common.points.layout(self)
    }
}
