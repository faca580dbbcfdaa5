//! The order in which a large UMAP keeps its rows: along a Hilbert curve through the layout.
//!
//! A row then finds its neighbours' places in the cache. Sums keep their order and random draws go by the graph's
//! rows, so no bit of the result changes.

use nearfold_core::Result;
use nearfold_core::backend::{array_bytes, renumbering_bits};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::hilbert::HilbertOrder;
use crate::runtime::{Buffer, Cuda};
use crate::sort::sort_bytes;

/// A computed start has its groups in place, and any other start soon has.
pub(super) const RENUMBERED_EPOCHS: [usize; 4] = [0, 10, 30, 100];

pub(super) struct Numbering {
    /// The graph's row for each point.
    pub rows: Buffer<u32>,
    /// The point of each of the graph's rows.
    pub points: Buffer<u32>,
}

impl Numbering {
    /// Whether a layout with so many floats is too large for the cache.
    pub fn is_needed(cuda: &Cuda, rows: usize, width: usize) -> bool {
        array_bytes::<f32>(&[rows, width]) > cuda.limits().cache_bytes as f64
    }

    /// With the scratch space of renumbering: the order in two forms, and then the sort's, the graph's or a matrix's.
    pub fn bytes(cuda: &Cuda, rows: usize, k: usize, width: usize) -> f64 {
        let scratch = sort_bytes(rows)
            .max(array_bytes::<f32>(&[rows, width]))
            .max(Adjacency::renumbering_bytes(cuda, rows, k));
        array_bytes::<u32>(&[5, rows]) + HilbertOrder::bytes() + scratch
    }

    /// The graph's own.
    pub fn new(cuda: &Cuda, rows: usize) -> Result<Self> {
        Ok(Self { rows: cuda.strided_indices(rows, 1)?, points: cuda.strided_indices(rows, 1)? })
    }

    /// Puts the graph and each of the `matrices` in the order of the `layout`. All stay where they are, since recorded
    /// launches hold their addresses.
    pub fn renumber<'a>(
        &self,
        cuda: &Cuda,
        (graph, layout): (&Adjacency, &'a Dense),
        matrices: impl Iterator<Item = &'a Buffer<f32>>,
    ) -> Result<()> {
        let curve = HilbertOrder::new(cuda, layout.rows, layout.columns)?;
        curve.measure(cuda, &layout.values, false)?;
        let pairs = curve.sorted(cuda, &layout.values, 2, renumbering_bits(2))?;
        graph.renumber(cuda, &pairs)?;
        let order = cuda.drop_keys(&pairs)?;
        for values in matrices.chain([&layout.values]) {
            values.copy_from(0, &cuda.gather_rows(values, layout.columns, &order)?, 0..values.len())?;
        }
        self.rows.copy_from(0, &cuda.gather_rows(&self.rows, 1, &order)?, 0..layout.rows)?;
        self.points.copy_from(0, &cuda.invert(&self.rows)?, 0..layout.rows)
    }
}
