//! The UMAP optimiser. One worker owns a block of vertices, and reads the others from the last epoch.

mod block;

use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels};
use nearfold_core::{Graph, Matrix, Result};
use rayon::prelude::*;

use crate::Cpu;
use crate::crew::{Crew, Team, pieces};
use crate::locality::{ranks, spatial_order};
use crate::pages;
use crate::parallel::{Disjoint, PerThread};
use crate::simd::{SimdLevel, with_simd};
use crate::tables::select_rows;
use block::{BLOCK_ROWS, Block, Scene, Scratch};

const POOL_TASK: usize = 2048;

pub struct Umap {
    crew: Crew,
    state: State,
}

struct State {
    simd: SimdLevel,
    forces: UmapForces,
    /// The vertex of each of the graph's rows.
    ranks: Vec<u32>,
    blocks: Vec<Block>,
    points: Matrix,
    next: Matrix,
    /// Groups of negatives' coordinates, axis by axis.
    pool: Vec<f32>,
    scratch: PerThread<Scratch>,
}

impl State {
    fn new(simd: SimdLevel, graph: &Graph, start: &Matrix, forces: UmapForces) -> Self {
        let (rows, dims) = (start.rows(), start.columns());
        let order = spatial_order(rows, |row| [start.row(row)[0], start.row(row)[1 % dims]]);
        let ranks = ranks(&order);
        let blocks = order
            .par_chunks(BLOCK_ROWS)
            .map(|rows| Block::new(graph, rows, &ranks, simd.lanes(), dims, &forces));
        let [mut points, next] = [(); 2].map(|()| pages::matrix(rows, dims));
        points.values_mut().copy_from_slice(select_rows(start.view(), &order).values());
        let pool = vec![0.0; dims * (rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES)];
        let scratch = PerThread::new(|| Scratch::new(simd.lanes(), dims));
        Self { simd, forces, blocks: blocks.collect(), ranks, next, points, pool, scratch }
    }

    fn fill_pool(&mut self, team: &mut Team<'_>, epoch: &UmapEpoch) {
        let (rows, dims) = (self.points.rows(), self.points.columns());
        let (length, stride) = (self.pool.len() / dims, epoch.pool_stride as usize % rows);
        let pool = Disjoint::new(&mut self.pool);
        team.for_each(0..length.div_ceil(POOL_TASK), |task, _| {
            let (first, mut vertices) = (task * POOL_TASK, [0; POOL_TASK]);
            let (vertices, mut row) =
                (&mut vertices[..POOL_TASK.min(length - first)], epoch.pool_row(first, rows));
            for vertex in &mut *vertices {
                *vertex = self.ranks[row];
                row = (row + stride).min((row + stride).wrapping_sub(rows));
            }
            for axis in 0..dims {
                // SAFETY: a task has its own stretch of each axis.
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
        let scene = Scene { forces: self.forces, epoch: *epoch, points: &self.points, pool: &self.pool };
        let size = BLOCK_ROWS * dims;
        team.for_each(
            (pieces(&mut self.blocks, 1), pieces(self.next.values_mut(), size)),
            |task, (block, next)| {
                let (block, own) = (&mut block[0], &self.points.values()[task * size..][..next.len()]);
                self.scratch.with(|scratch| {
                    with_simd!(self.simd, |simd| {
                        // With a constant, the loops over axes unroll.
                        match dims {
                            2 => block.write_forces(simd, 2, &scene, own, scratch, next),
                            _ => block.write_forces(simd, dims, &scene, own, scratch, next),
                        }
                        block.descend(epoch.step, own, next);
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
        self.install(|| Ok(Umap { crew: Crew::new(), state: State::new(self.simd, &graph, &start, forces) }))
    }

    fn umap_iterate(&self, Umap { crew, state }: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        self.install(|| crew.work(|team| epochs.iter().for_each(|epoch| state.run_epoch(team, epoch))));
        Ok(())
    }

    fn umap_layout(&self, Umap { state, .. }: &Umap) -> Result<Matrix> {
        self.install(|| Ok(select_rows(state.points.view(), &state.ranks)))
    }
}
