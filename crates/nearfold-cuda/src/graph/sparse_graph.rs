//! A weighted graph in device memory.

use crate::runtime::Buffer;

/// A column, and the bits of a weight.
pub(super) type Edge = [u32; 2];

/// A graph in the normal form of [`Graph`].
pub struct SparseGraph {
    pub(super) offsets: Buffer<u64>,
    pub(super) edges: Buffer<Edge>,
}

impl SparseGraph {
    pub(crate) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }
}
