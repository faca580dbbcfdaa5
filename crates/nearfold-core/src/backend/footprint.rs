//! What a back end's stages take in its own memory, known from the shape alone.
//!
//! Each figure is an upper bound in bytes, for a graph in which no edge is mutual, and leaves out the stage's
//! arguments. They are `f64`, so that no shape overflows them.

use super::search::SearchProfile;
use crate::error::Result;

/// What a stage takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bytes {
    /// At its height.
    pub peak: f64,
    /// In its result.
    pub kept: f64,
}

/// A search among `rows`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SearchShape {
    pub rows: usize,
    pub columns: usize,
    pub queries: usize,
    pub k: usize,
    /// `None` for an exact search.
    pub index: Option<SearchProfile>,
}

pub trait Footprint {
    /// What the device could still allocate; or `None` if it computes in host memory and borrows the input.
    fn free_device_bytes(&self) -> Result<Option<u64>>;

    /// For any one product of a table with a basis of `width` columns, or with itself; not a projection's result.
    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64;

    /// The index and scratch space; not the lists.
    fn search_bytes(&self, shape: SearchShape) -> f64;

    /// The scratch space of a search among sparse rows.
    fn sparse_search_bytes(&self, rows: usize) -> f64;

    /// From lists of length `k`. Since the stage consumes them, its peak counts them.
    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes;

    /// The walk, and the blocks of `width` columns that are alive together.
    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64;

    /// With a mesh of up to `nodes` a side, which is 0 for any other repulsion.
    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64;

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64;
}
