//! UMAP's optimiser.

use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels};
use nearfold_core::{Error, Result};

use crate::kernels::{UMAP_2, UMAP_4, UMAP_16, UMAP_100};
use crate::runtime::{Buffer, Grid, Module, launch};
use crate::{Dense, SparseGraph, Wgpu};

/// As in `run_epoch`.
const LANES: usize = 4;

/// How rows of some dimension are stored, and the kernels for that.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub module: &'static Module,
    /// The columns, with padding.
    pub width: usize,
    /// The vectors that hold them.
    pub parts: usize,
}

impl Shape {
    pub fn new(dims: usize) -> Result<Self> {
        let module = match dims {
            ..=2 => &UMAP_2,
            3..=4 => &UMAP_4,
            5..=16 => &UMAP_16,
            17..=100 => &UMAP_100,
            _ => {
                return Err(Error::Backend(format!(
                    "this back end lays out up to 100 dimensions, not {dims}"
                )));
            }
        };
        Ok(Self { module, width: padded_width(dims), parts: dims.div_ceil(4) })
    }

    /// The operations in one force between two rows.
    pub fn pair_work(&self) -> usize {
        40 + 20 * self.parts
    }
}

/// The columns that hold a layout as whole vectors of two or four.
pub(crate) fn padded_width(dims: usize) -> usize {
    if dims <= 2 { 2 } else { dims.next_multiple_of(4) }
}

pub struct Umap {
    graph: SparseGraph,
    forces: UmapForces,
    dims: usize,
    shape: Shape,
    layout: Dense,
    next: Buffer<f32>,
    moments: Buffer<f32>,
    pool: Buffer<f32>,
}

impl UmapKernels for Wgpu {
    type Umap = Umap;

    fn umap_begin(&self, graph: SparseGraph, start: Dense, forces: UmapForces) -> Result<Umap> {
        let shape = Shape::new(start.columns)?;
        let layout = self.with_width(&start, shape.width)?;
        let (next, moments) = (self.alloc(layout.values.len())?, self.alloc(2 * layout.values.len())?);
        let pool =
            self.alloc((start.rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES) * shape.width)?;
        Ok(Umap { graph, forces, dims: start.columns, shape, layout, next, moments, pool })
    }

    fn umap_iterate(&self, state: &mut Umap, epochs: &[UmapEpoch]) -> Result<()> {
        let Umap { graph, forces, shape, layout, next, moments, pool, .. } = state;
        let (Shape { module, parts, width }, rows) = (*shape, layout.rows);
        let windows = rows.min(UmapEpoch::MAX_POOL);
        let sweep = graph.sweep(LANES, 1, shape.pair_work() * (1 + forces.negative_rate.min(64.0) as usize));
        for &UmapEpoch { step, repulsion_share, key, pool_first, pool_stride } in epochs {
            launch!(self, module => fill_pool, Grid::threads(pool.len() / width * parts);
                others = layout.values, next = *pool, rows, parts, windows, pool_first, pool_stride)?;
            launch!(self, module => run_epoch, sweep;
                offsets = graph.offsets, edges = graph.edges, others = layout.values, pool = *pool,
                moments = *moments,
                next = *next, rows, parts, windows, rate = step, repulsion_share, key, log_a = forces.a.log2(),
                b = forces.b,
                repulsion = forces.repulsion, negative_rate = forces.negative_rate)?;
            std::mem::swap(&mut layout.values, next);
        }
        Ok(())
    }

    fn umap_layout(&self, state: &Umap) -> Result<Dense> {
        self.with_width(&state.layout, state.dims)
    }
}
