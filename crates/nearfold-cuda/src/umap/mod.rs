//! The UMAP optimiser on the GPU: in each epoch one kernel gathers the pool of negatives, and one moves the rows.

mod forces;
mod numbering;
mod placing;

use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels, array_bytes};
use nearfold_core::{Error, Result};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::runtime::{Buffer, ByValue, Cuda, CudaGraphCache, LaunchConfig, Module};
use forces::Forces;
use numbering::{Numbering, RENUMBERED_EPOCHS};

static UMAP: Module = module!("umap_epoch");
const THREADS: usize = 256;
/// Epochs in one CUDA Graph, at most.
const MAX_CAPTURED_STEPS: usize = 20;

/// One of the epoch's kernels, as `umap_epoch.cu` declares it.
struct Kernel {
    name: &'static str,
    min_rows: usize,
    max_dims: usize,
    /// The coordinates that a lane holds.
    part: usize,
    lanes_per_row: usize,
}

const KERNELS: [Kernel; 5] = [
    Kernel { name: "many_rows_up_to_2", min_rows: 500_000, max_dims: 2, part: 2, lanes_per_row: 4 },
    Kernel { name: "epoch_up_to_2", min_rows: 0, max_dims: 2, part: 2, lanes_per_row: 4 },
    Kernel { name: "epoch_up_to_4", min_rows: 0, max_dims: 4, part: 4, lanes_per_row: 4 },
    Kernel { name: "epoch_up_to_16", min_rows: 0, max_dims: 16, part: 4, lanes_per_row: 8 },
    Kernel { name: "epoch_up_to_128", min_rows: 0, max_dims: 128, part: 4, lanes_per_row: 32 },
];

fn kernel_for(rows: usize, dims: usize) -> Option<&'static Kernel> {
    KERNELS.iter().find(|kernel| rows >= kernel.min_rows && dims <= kernel.max_dims)
}

/// A UMAP run.
pub struct Umap {
    buffers: Buffers,
    dims: usize,
    /// Which of the two layouts is the latest.
    latest: usize,
    /// The epochs so far.
    done: usize,
    cuda_graphs: CudaGraphCache<(usize, usize, bool)>,
}

/// The kernels' `Epoch`.
type EpochWords = [u32; 5];

/// What an epoch works on. Every matrix is padded to whole parts.
struct Buffers {
    kernel: &'static Kernel,
    adjacency: Adjacency,
    /// Unless the rows are in the graph's order.
    numbering: Option<Numbering>,
    forces: Forces,
    /// The epochs of the current run.
    schedule: Buffer<EpochWords>,
    layouts: [Dense; 2],
    pool: Dense,
    /// The caller's, if it has set one.
    force: Option<Buffer<f32>>,
    means: Buffer<f32>,
    squares: Buffer<f32>,
}

impl Buffers {
    /// Runs entry `number` of the schedule on `layouts[from]`.
    fn run_epoch(&self, cuda: &Cuda, number: usize, from: usize) -> Result<()> {
        let Self { kernel, adjacency, numbering, forces, schedule, layouts, pool, force, means, squares } =
            self;
        let (epoch, layout, next) = (schedule.at(number), &layouts[from].values, &layouts[1 - from].values);
        let (rows, pairs, entries) = (adjacency.rows() as u32, pool.columns as u32 / 2, pool.rows as u32);
        let (graph_rows, points) = numbering.as_ref().map(|each| (&each.rows, &each.points)).unzip();
        let config = LaunchConfig::threads(pool.values.len() / 2, THREADS);
        launch!(cuda, UMAP.fill_pool, config, epoch, layout, points, rows, pairs, entries, pool.values)?;
        let parts = (pool.columns / kernel.part) as u32;
        cuda.launch(
            &UMAP,
            kernel.name,
            adjacency.config(kernel.lanes_per_row),
            &[
                &adjacency.view(),
                &ByValue(*forces),
                &epoch,
                &parts,
                &graph_rows,
                layout,
                &pool.values,
                force,
                means,
                squares,
                next,
            ],
        )
    }
}

fn change_width(cuda: &Cuda, matrix: &Dense, columns: usize) -> Result<Dense> {
    let result = Dense::alloc(cuda, matrix.rows, columns)?;
    let (config, rows) = (LaunchConfig::threads(result.values.len(), THREADS), matrix.rows as u32);
    launch!(
        cuda,
        UMAP.change_width,
        config,
        matrix.values,
        rows,
        matrix.columns as u32,
        columns as u32,
        result.values
    )?;
    Ok(result)
}

fn reordered(cuda: &Cuda, matrix: Dense, order: Option<&Buffer<u32>>) -> Result<Dense> {
    let Some(order) = order else { return Ok(matrix) };
    Ok(Dense { values: cuda.gather_rows(&matrix.values, matrix.columns, order)?, ..matrix })
}

impl UmapKernels for Cuda {
    type Umap = Umap;

    fn umap_begin(&self, adjacency: Adjacency, start: Dense, forces: UmapForces) -> Result<Umap> {
        let (rows, dims) = (start.rows, start.columns);
        let kernel = kernel_for(rows, dims).ok_or_else(|| {
            Error::Backend(format!("the CUDA back end cannot run UMAP in {dims} dimensions"))
        })?;
        let width = dims.next_multiple_of(kernel.part);
        let buffers = Buffers {
            kernel,
            adjacency,
            numbering: Numbering::is_needed(self, rows, width)
                .then(|| Numbering::new(self, rows))
                .transpose()?,
            forces: Forces::new(forces, UmapEpoch::windows(rows)),
            schedule: self.alloc(MAX_CAPTURED_STEPS)?,
            layouts: [change_width(self, &start, width)?, Dense::alloc(self, rows, width)?],
            pool: Dense::alloc(self, UmapEpoch::pool_length(rows), width)?,
            force: None,
            means: self.zeros(rows * width)?,
            squares: self.zeros(rows * width)?,
        };
        Ok(Umap { buffers, dims, latest: 0, done: 0, cuda_graphs: CudaGraphCache::new() })
    }

    fn umap_iterate(&self, state: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        let Umap { buffers, latest, done, cuda_graphs, .. } = state;
        for run in epochs.chunks(MAX_CAPTURED_STEPS) {
            let numbers = *done..*done + run.len();
            *done = numbers.end;
            if let Some(numbering) = &buffers.numbering
                && RENUMBERED_EPOCHS.iter().any(|epoch| numbers.contains(epoch))
            {
                let matrices = [&buffers.means, &buffers.squares].into_iter().chain(&buffers.force);
                numbering.renumber(self, (&buffers.adjacency, &buffers.layouts[*latest]), matrices)?;
            }
            let words = |&UmapEpoch { step, repulsion_share, key, pool_first, pool_stride }| {
                [step.to_bits(), repulsion_share.to_bits(), key, pool_first, pool_stride]
            };
            buffers.schedule.write(0, &run.iter().map(words).collect::<Vec<_>>())?;
            let work = || {
                (0..run.len()).try_for_each(|number| buffers.run_epoch(self, number, (*latest + number) % 2))
            };
            cuda_graphs.run(self, (*latest, run.len(), buffers.force.is_some()), work)?;
            *latest = (*latest + run.len()) % 2;
        }
        Ok(())
    }

    fn umap_set_force(&self, state: &mut Umap, force: Dense) -> Result<()> {
        let padded = change_width(self, &force, state.buffers.pool.columns)?;
        let padded = reordered(self, padded, state.buffers.numbering.as_ref().map(|each| &each.rows))?;
        padded.values.move_into(&mut state.buffers.force)
    }

    fn umap_layout(&self, state: &Umap) -> Result<Dense> {
        let layout = change_width(self, &state.buffers.layouts[state.latest], state.dims)?;
        reordered(self, layout, state.buffers.numbering.as_ref().map(|each| &each.points))
    }

    /// The [`Buffers`]: two layouts, Adam's two moments, the pool and any numbering.
    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        let width = kernel_for(rows, dims).map_or(dims, |kernel| dims.next_multiple_of(kernel.part));
        let pool = array_bytes::<f32>(&[UmapEpoch::pool_length(rows), width]);
        let numbering = if Numbering::is_needed(self, rows, width) {
            Numbering::bytes(self, rows, k, width)
        } else {
            0.0
        };
        numbering
            + array_bytes::<f32>(&[4, rows, width])
            + pool
            + array_bytes::<EpochWords>(&[MAX_CAPTURED_STEPS])
    }
}
