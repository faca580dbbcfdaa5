//! Kernels of the spectral start, which solves all of a graph's components side by side.
//!
//! `D` holds the sums of the rows of the weights `W`, and `P = D⁻¹W` is the random walk. A vertex without
//! edges counts as having a loop of weight 1. Components are numbered in the order of their lowest rows.

use super::graphs::Graphs;
use crate::context::Context;
use crate::error::Result;

/// Only the graph shows how many components it has. Most have a few, so estimates of memory allow for this many.
pub const USUAL_COMPONENTS: usize = 32;

/// One step for one component: `next = walk · P·current + current · current + previous · previous`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Recurrence {
    pub walk: f32,
    pub current: f32,
    pub previous: f32,
}

pub trait Spectral: Graphs {
    /// The walk and its components, with vertices in whatever order suits the device.
    type Walk;
    /// A value for each vertex in each of some columns, in the walk's order. Its width is a multiple of 8.
    type Block;

    fn walk(&self, graph: &Self::Graph) -> Result<Self::Walk>;

    /// The number of vertices in each component.
    fn component_sizes(&self, walk: &Self::Walk) -> Vec<usize>;

    /// A column of ones, then the columns of `matrix`.
    fn pack_block(&self, walk: &Self::Walk, matrix: &Self::Dense) -> Result<Self::Block>;

    /// Writes ones to column 0, and fills the columns from `first` on with the leading ones of `matrix`, which must have
    /// enough.
    fn refill_block(
        &self,
        walk: &Self::Walk,
        block: &mut Self::Block,
        first: usize,
        matrix: &Self::Dense,
    ) -> Result<()>;

    /// The block's first `columns` columns, in the graph's order of rows.
    fn unpack_block(&self, walk: &Self::Walk, block: &Self::Block, columns: usize) -> Result<Self::Dense>;

    /// Runs the recurrence from `current = block`, `previous = 0`, and leaves the last `next` in `block`.
    /// `steps` holds an entry for each component, step after step.
    fn filter(
        &self,
        walk: &Self::Walk,
        block: &mut Self::Block,
        steps: &[Recurrence],
        context: Context<'_>,
    ) -> Result<()>;

    /// `XᵀDX` and `XᵀDPX` over each component's rows of the block `X`: square, row-major, one component after
    /// another. Long sums are carried in `f64`, or are as accurate.
    fn moments(&self, walk: &Self::Walk, block: &Self::Block) -> Result<(Vec<f64>, Vec<f64>)>;

    /// Multiplies each component's rows on the right by its own square matrix, laid out as in `moments`.
    fn rotate(&self, walk: &Self::Walk, block: &mut Self::Block, rotations: &[f32]) -> Result<()>;

    /// The walk, and the blocks of `width` columns that are alive together.
    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64;
}
