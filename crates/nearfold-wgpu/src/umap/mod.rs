//! UMAP's optimiser.

mod placing;
mod shape;

use nearfold_core::Result;
use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels, array_bytes};
use shape::PaddedShape;

use crate::device::{Dense, padded_width};
use crate::graph::SparseGraph;
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};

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
    /// The caller's, if it has set one.
    force: Option<Buffer<f32>>,
}

impl UmapKernels for Wgpu {
    type Umap = Umap;

    fn umap_begin(&self, graph: SparseGraph, start: Dense, forces: UmapForces) -> Result<Umap> {
        let shape = PaddedShape::new(start.columns)?;
        let layout = self.with_width(&start, shape.width)?;
        let (next, moments) = (self.alloc(layout.values.len())?, self.alloc(2 * layout.values.len())?);
        let pool = self.alloc(UmapEpoch::pool_length(start.rows) * shape.width)?;
        Ok(Umap { graph, forces, dims: start.columns, shape, layout, next, moments, pool, force: None })
    }

    fn umap_iterate(&self, state: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        let Umap { graph, forces, shape, layout, next, moments, pool, force, .. } = state;
        let (PaddedShape { module, parts, width }, rows) = (*shape, layout.rows);
        let windows = UmapEpoch::windows(rows);
        let config =
            graph.edge_config(LANES, 1, shape.pair_work() * (1 + forces.negative_rate.min(64.0) as usize));
        for &UmapEpoch { step, repulsion_share, key, pool_first, pool_stride } in epochs {
            launch!(self, module => fill_pool, LaunchConfig::threads(pool.len() / width * parts);
                positions = layout.values, next = *pool, rows, parts, windows, pool_first, pool_stride)?;
            launch!(self, module => run_epoch, config;
                offsets = graph.offsets, edges = graph.edges, positions = layout.values, pool = *pool,
                moments = *moments, next = *next, rows, parts, windows, rate = step, repulsion_share, key,
                log_a = forces.a.log2(), b = forces.b, repulsion = forces.repulsion,
                negative_rate = forces.negative_rate, momentum = forces.momentum,
                has_force = force.is_some(), added_force = force.as_ref().unwrap_or(pool))?;
            std::mem::swap(&mut layout.values, next);
        }
        Ok(())
    }

    fn umap_set_force(&self, state: &mut Umap, force: Dense) -> Result<()> {
        self.with_width(&force, state.shape.width).map(|padded| state.force = Some(padded.values))
    }

    fn umap_layout(&self, state: &Umap) -> Result<Dense> {
        self.with_width(&state.layout, state.dims)
    }

    /// The layout, the next one, Adam's two moments, and the pool of negative samples.
    fn umap_bytes(&self, rows: usize, _k: usize, dims: usize) -> f64 {
        let width = padded_width(dims);
        array_bytes::<f32>(&[4, rows, width]) + array_bytes::<f32>(&[UmapEpoch::pool_length(rows), width])
    }
}
