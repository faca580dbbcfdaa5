//! UMAP's optimiser.

mod placing;
mod shape;

use nearfold_core::Result;
use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels};
pub(crate) use placing::place;
use shape::PaddedShape;

use crate::device::{Dense, padded_width};
use crate::graph::SparseGraph;
use crate::runtime::{Buffer, LaunchDims, Wgpu, array_bytes, launch};

/// As in `run_epoch`.
const LANES: usize = 4;

pub struct Umap {
    graph: SparseGraph,
    forces: UmapForces,
    dims: usize,
    shape: PaddedShape,
    layout: Dense,
    next: Buffer<f32>,
    moments: Buffer<f32>,
    pool: Buffer<f32>,
}

fn pool_rows(rows: usize) -> usize {
    rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES
}

/// The layout, the next one, Adam's two moments, and the pool of negative samples.
pub(crate) fn bytes(rows: usize, dims: usize) -> f64 {
    let width = padded_width(dims);
    array_bytes::<f32>(&[4, rows, width]) + array_bytes::<f32>(&[pool_rows(rows), width])
}

impl UmapKernels for Wgpu {
    type Umap = Umap;

    fn umap_begin(&self, graph: SparseGraph, start: Dense, forces: UmapForces) -> Result<Umap> {
        let shape = PaddedShape::new(start.columns)?;
        let layout = self.with_width(&start, shape.width)?;
        let (next, moments) = (self.alloc(layout.values.len())?, self.alloc(2 * layout.values.len())?);
        let pool = self.alloc(pool_rows(start.rows) * shape.width)?;
        Ok(Umap { graph, forces, dims: start.columns, shape, layout, next, moments, pool })
    }

    fn umap_iterate(&self, state: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        let Umap { graph, forces, shape, layout, next, moments, pool, .. } = state;
        let (PaddedShape { module, parts, width }, rows) = (*shape, layout.rows);
        let windows = rows.min(UmapEpoch::MAX_POOL);
        let launch_dims =
            graph.edge_launch(LANES, 1, shape.pair_work() * (1 + forces.negative_rate.min(64.0) as usize));
        for &UmapEpoch { step, repulsion_share, key, pool_first, pool_stride } in epochs {
            launch!(self, module => fill_pool, LaunchDims::threads(pool.len() / width * parts);
                positions = layout.values, next = *pool, rows, parts, windows, pool_first, pool_stride)?;
            launch!(self, module => run_epoch, launch_dims;
                offsets = graph.offsets, edges = graph.edges, positions = layout.values, pool = *pool,
                moments = *moments, next = *next, rows, parts, windows, rate = step, repulsion_share, key,
                log_a = forces.a.log2(), b = forces.b, repulsion = forces.repulsion,
                negative_rate = forces.negative_rate)?;
            std::mem::swap(&mut layout.values, next);
        }
        Ok(())
    }

    fn umap_layout(&self, state: &Umap) -> Result<Dense> {
        self.with_width(&state.layout, state.dims)
    }
}
