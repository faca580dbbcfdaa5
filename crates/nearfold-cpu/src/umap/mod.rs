//! The UMAP optimiser. One worker owns a block of vertices, and reads the others from the last epoch.
//!
//! It is bound by arithmetic. Renumbering the vertices as they move gains nothing, even at a million rows.

mod attraction;
mod epoch;
mod forces;
mod placing;
mod repulsion;

use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels, bytes_of};
use nearfold_core::{Graph, Matrix, Result, pages};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::locality::{order_bytes, ranks, spatial_order};
use crate::parallel::{Disjoint, PerThread};
use crate::pool::{SpinPool, Team, pieces};
use crate::segments::{GraphSize, block_rows};
use crate::simd::{Aligned, Lanes, MAX_LANES, SimdLevel, TabledPower, Vector, with_simd};
use crate::tables::blocks::select_rows;
use attraction::Attraction;
use epoch::{Axis, EpochInputs, UNROLL};
use repulsion::Repulsion;

/// A larger block drives the pool out of the cache.
const MAX_BLOCK_ROWS: usize = 1024;
const POOL_TASK_ENTRIES: usize = 2048;
/// The vectors in an [`Axis`].
const AXIS_VECTORS: usize = 3 * UNROLL;

pub struct Umap {
    threads: SpinPool,
    state: State,
}

struct State {
    simd: SimdLevel,
    forces: UmapForces,
    power: TabledPower,
    /// The vertex of each of the graph's rows.
    ranks: Vec<u32>,
    block_rows: usize,
    blocks: Vec<Block>,
    points: Matrix,
    next: Matrix,
    /// The negatives' coordinates, axis by axis.
    pool: Vec<f32>,
    /// An [`Axis`] for each dimension.
    scratch: PerThread<Aligned>,
}

struct Block {
    attraction: Attraction,
    repulsion: Repulsion,
    /// Adam's running mean and mean square of each coordinate's force.
    means: Vec<f32>,
    squares: Vec<f32>,
    /// The caller's force on each coordinate, if it has set one.
    force: Vec<f32>,
}

impl Block {
    /// Writes to `next` where the vertices at `own` go.
    #[inline(always)]
    fn advance<S: Lanes>(
        &mut self,
        simd: S,
        inputs: &EpochInputs<'_>,
        own: &[f32],
        axes: &mut [Axis<S>],
        next: &mut [f32],
    ) {
        self.repulsion.write(simd, inputs, own, axes, next);
        self.attraction.add(simd, inputs, own, axes, next);
        next.iter_mut().zip(&self.force).for_each(|(sum, force)| *sum += force);
        for (((next, own), mean), square) in
            next.iter_mut().zip(own).zip(&mut self.means).zip(&mut self.squares)
        {
            *next = own + forces::adam_move(inputs.epoch.step, inputs.forces.momentum, *next, mean, square);
        }
    }
}

impl State {
    fn new(simd: SimdLevel, graph: &Graph, start: &Matrix, forces: UmapForces) -> Self {
        let (rows, dims) = (start.rows(), start.columns());
        let order = spatial_order(rows, |row| [start.row(row)[0], start.row(row)[1 % dims]]);
        let ranks = ranks(&order);
        let block_rows = block_rows(rows, rayon::current_num_threads(), MAX_BLOCK_ROWS);
        let blocks = order.par_chunks(block_rows).map(|rows| Block {
            attraction: Attraction::new(graph, rows, &ranks, simd.lanes()),
            repulsion: Repulsion::new(graph, rows, &forces),
            means: vec![0.0; rows.len() * dims],
            squares: vec![0.0; rows.len() * dims],
            force: Vec::new(),
        });
        let [mut points, next] = [(); 2].map(|()| pages::matrix(rows, dims));
        points.values_mut().copy_from_slice(select_rows(start.view(), &order).values());
        let pool = vec![0.0; dims * UmapEpoch::pool_length(rows)];
        let scratch = PerThread::new(|| Aligned::zeroed(dims * AXIS_VECTORS * simd.lanes()));
        let power = forces::power(&forces);
        Self { simd, forces, power, block_rows, blocks: blocks.collect(), ranks, next, points, pool, scratch }
    }

    fn fill_pool(&mut self, team: &mut Team<'_>, epoch: &UmapEpoch) {
        let (rows, dims) = (self.points.rows(), self.points.columns());
        let (length, stride) = (self.pool.len() / dims, epoch.pool_stride as usize % rows);
        let pool = Disjoint::new(&mut self.pool);
        team.for_each(0..length.div_ceil(POOL_TASK_ENTRIES), |task, _| {
            let (first, mut vertices) = (task * POOL_TASK_ENTRIES, [0; POOL_TASK_ENTRIES]);
            let (vertices, mut row) =
                (&mut vertices[..POOL_TASK_ENTRIES.min(length - first)], epoch.pool_row(first, rows));
            for vertex in &mut *vertices {
                *vertex = self.ranks[row];
                row = (row + stride).min((row + stride).wrapping_sub(rows));
            }
            for axis in 0..dims {
                // SAFETY: a task has its own range of each axis.
                let entries = unsafe { pool.slice(axis * length + first, vertices.len()) };
                let values = &self.points.values()[axis..];
                entries
                    .iter_mut()
                    .zip(&*vertices)
                    .for_each(|(entry, &vertex)| *entry = values[vertex as usize * dims]);
            }
        });
    }

    fn run_epoch(&mut self, team: &mut Team<'_>, epoch: &UmapEpoch) {
        self.fill_pool(team, epoch);
        let dims = self.points.columns();
        let inputs = EpochInputs {
            forces: self.forces,
            power: &self.power,
            epoch: *epoch,
            points: &self.points,
            pool: &self.pool,
        };
        let size = self.block_rows * dims;
        team.for_each(
            (pieces(&mut self.blocks, 1), pieces(self.next.values_mut(), size)),
            |task, (block, next)| {
                let (block, own) = (&mut block[0], &self.points.values()[task * size..][..next.len()]);
                self.scratch.with(|scratch| {
                    with_simd!(self.simd, |simd| if dims == 2 {
                        // An array of known length stays in registers.
                        block.advance(simd, &inputs, own, &mut [[[Vector::splat(simd, 0.0); _]; _]; 2], next);
                    } else {
                        let axes = scratch.vectors(simd).as_chunks_mut().0.as_chunks_mut().0;
                        block.advance(simd, &inputs, own, axes, next);
                    });
                });
            },
        );
        std::mem::swap(&mut self.points, &mut self.next);
    }
}

impl UmapKernels for Cpu {
    type Umap = Umap;

    fn umap_begin(&self, graph: Graph, start: Matrix, forces: UmapForces) -> Result<Umap> {
        self.install(|| {
            Ok(Umap {
                threads: self.spin_pool(start.rows()),
                state: State::new(self.simd, &graph, &start, forces),
            })
        })
    }

    fn umap_iterate(&self, Umap { threads, state }: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        self.install(|| threads.scope(|team| epochs.iter().for_each(|epoch| state.run_epoch(team, epoch))));
        Ok(())
    }

    fn umap_set_force(&self, Umap { state, .. }: &mut Umap, force: Matrix) -> Result<()> {
        let (dims, size) = (force.columns(), state.block_rows);
        state.blocks.iter_mut().for_each(|block| block.force.resize(block.means.len(), 0.0));
        for (force, &vertex) in force.values().chunks_exact(dims).zip(&state.ranks) {
            let (block, at) = (vertex as usize / size, vertex as usize % size);
            state.blocks[block].force[at * dims..][..dims].copy_from_slice(force);
        }
        Ok(())
    }

    fn umap_layout(&self, Umap { state, .. }: &Umap) -> Result<Matrix> {
        self.install(|| Ok(select_rows(state.points.view(), &state.ranks)))
    }

    /// What a [`State`] takes.
    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        let graph = GraphSize::new(rows, k, block_rows(rows, self.threads(), MAX_BLOCK_ROWS));
        let forces = Attraction::bytes(&graph, self.simd.lanes()) + Repulsion::bytes(graph.rows);
        // `points`, `next`, `means` and `squares`; the pool; and the scratch space.
        let axis = 4.0 * graph.rows
            + (UmapEpoch::pool_length(rows) + self.threads() * AXIS_VECTORS * MAX_LANES) as f64;
        forces + order_bytes(graph.rows) + bytes_of::<f32>(dims as f64 * axis)
    }
}
