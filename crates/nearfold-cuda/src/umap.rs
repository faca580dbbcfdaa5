//! The UMAP optimiser on the GPU: in each epoch one kernel gathers the pool of negatives, and one moves the rows.

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels};
use nearfold_core::{Error, Result};

use crate::graph::Adjacency;
use crate::replay::Replays;
use crate::runtime::{Buffer, ByValue, Grid, Module};
use crate::{Cuda, Dense, SparseGraph, launch, module};

static UMAP: Module = module!("umap");
const THREADS: usize = 256;
/// Epochs in one recording, at most.
const LONGEST_RUN: usize = 20;

/// One of the epoch's kernels, as `umap.cu` declares it.
struct Kernel {
    name: &'static str,
    most_dims: usize,
    /// The coordinates that a lane holds.
    part: usize,
    lanes_per_row: usize,
}

const KERNELS: [Kernel; 4] = [
    Kernel { name: "epoch_up_to_2", most_dims: 2, part: 2, lanes_per_row: 4 },
    Kernel { name: "epoch_up_to_4", most_dims: 4, part: 4, lanes_per_row: 4 },
    Kernel { name: "epoch_up_to_16", most_dims: 16, part: 4, lanes_per_row: 8 },
    Kernel { name: "epoch_up_to_128", most_dims: 128, part: 4, lanes_per_row: 32 },
];

/// The kernels' `Forces`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Forces {
    a: f32,
    b: f32,
    repulsion: f32,
    negative_rate: f32,
    tiny: f32,
    softening: f32,
    clip: f32,
    beta_1: f32,
    beta_2: f32,
    epsilon: f32,
    group: u32,
    most_groups: u32,
    windows: u32,
}

impl Forces {
    fn new(UmapForces { a, b, repulsion, negative_rate }: UmapForces, windows: usize) -> Self {
        Self {
            a,
            b,
            repulsion,
            negative_rate,
            tiny: UmapForces::TINY,
            softening: UmapForces::SOFTENING,
            clip: UmapForces::CLIP,
            beta_1: UmapForces::BETA_1,
            beta_2: UmapForces::BETA_2,
            epsilon: UmapForces::EPSILON,
            group: UmapForces::GROUP as u32,
            most_groups: (UmapForces::MAX_NEGATIVES / UmapForces::GROUP) as u32,
            windows: windows as u32,
        }
    }
}

/// A UMAP run.
pub struct Umap {
    buffers: Buffers,
    dims: usize,
    /// Which of the two layouts is the latest.
    latest: usize,
    replays: Replays<(usize, usize)>,
}

/// What an epoch works on. Every matrix is padded to whole parts.
struct Buffers {
    kernel: &'static Kernel,
    adjacency: Adjacency,
    forces: Forces,
    /// The epochs of the current run.
    schedule: Buffer<[u32; 5]>,
    layouts: [Dense; 2],
    pool: Dense,
    means: Buffer<f32>,
    squares: Buffer<f32>,
}

impl Buffers {
    /// Runs entry `number` of the schedule on `layouts[from]`.
    fn run_epoch(&self, cuda: &Cuda, number: usize, from: usize) -> Result<()> {
        let Self { kernel, adjacency, forces, schedule, layouts, pool, means, squares } = self;
        let (epoch, layout, next) = (schedule.at(number), &layouts[from].values, &layouts[1 - from].values);
        let (rows, pairs, entries) = (adjacency.rows() as u32, pool.columns as u32 / 2, pool.rows as u32);
        let grid = Grid::threads(pool.values.len() / 2, THREADS);
        launch!(cuda, UMAP.fill_pool, grid, epoch, layout, rows, pairs, entries, pool.values)?;
        let parts = (pool.columns / kernel.part) as u32;
        cuda.launch(
            &UMAP,
            kernel.name,
            adjacency.grid(kernel.lanes_per_row),
            &[
                &adjacency.view(),
                &ByValue(*forces),
                &epoch,
                &parts,
                layout,
                &pool.values,
                means,
                squares,
                next,
            ],
        )
    }
}

fn change_width(cuda: &Cuda, matrix: &Dense, columns: usize) -> Result<Dense> {
    let result = Dense::alloc(cuda, matrix.rows, columns)?;
    let (grid, rows) = (Grid::threads(result.values.len(), THREADS), matrix.rows as u32);
    launch!(
        cuda,
        UMAP.change_width,
        grid,
        matrix.values,
        rows,
        matrix.columns as u32,
        columns as u32,
        result.values
    )?;
    Ok(result)
}

impl UmapKernels for Cuda {
    type Umap = Umap;

    fn umap_begin(&self, graph: SparseGraph, start: Dense, forces: UmapForces) -> Result<Umap> {
        let (rows, dims) = (start.rows, start.columns);
        let Some(kernel) = KERNELS.iter().find(|kernel| dims <= kernel.most_dims) else {
            return Err(Error::Backend(format!("the CUDA back end cannot run UMAP in {dims} dimensions")));
        };
        let (width, windows) = (dims.next_multiple_of(kernel.part), rows.min(UmapEpoch::MAX_POOL));
        let buffers = Buffers {
            kernel,
            adjacency: Adjacency::new(self, &graph)?,
            forces: Forces::new(forces, windows),
            schedule: self.alloc(LONGEST_RUN)?,
            layouts: [change_width(self, &start, width)?, Dense::alloc(self, rows, width)?],
            pool: Dense::alloc(self, windows + UmapForces::MAX_NEGATIVES, width)?,
            means: self.zeros(rows * width)?,
            squares: self.zeros(rows * width)?,
        };
        Ok(Umap { buffers, dims, latest: 0, replays: Replays::new() })
    }

    fn umap_iterate(&self, state: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        let Umap { buffers, latest, replays, .. } = state;
        for run in epochs.chunks(LONGEST_RUN) {
            let words = |epoch: &UmapEpoch| {
                [
                    epoch.step.to_bits(),
                    epoch.repulsion_share.to_bits(),
                    epoch.key,
                    epoch.pool_first,
                    epoch.pool_stride,
                ]
            };
            buffers.schedule.write(0, &run.iter().map(words).collect::<Vec<_>>())?;
            let work = || {
                (0..run.len()).try_for_each(|number| buffers.run_epoch(self, number, (*latest + number) % 2))
            };
            replays.run(self, (*latest, run.len()), work)?;
            *latest = (*latest + run.len()) % 2;
        }
        Ok(())
    }

    fn umap_layout(&self, state: &Umap) -> Result<Dense> {
        change_width(self, &state.buffers.layouts[state.latest], state.dims)
    }
}
