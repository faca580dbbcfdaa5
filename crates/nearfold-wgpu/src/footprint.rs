//! What each stage allocates on the device. Each figure is worked out beside the allocations that it counts.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape};

use crate::runtime::Wgpu;
use crate::{graph, products, search, sparse, spectral, tsne, umap};

impl Footprint for Wgpu {
    /// All of its memory, since wgpu cannot tell what other programs hold.
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(Some(self.adapter().memory_bytes))
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        products::bytes(rows, columns, width)
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        search::bytes(self, shape)
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        sparse::search_bytes(self, rows)
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        graph::bytes(rows, k)
    }

    fn spectral_bytes(&self, rows: usize, _k: usize, width: usize) -> f64 {
        spectral::bytes(rows, width)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        tsne::bytes(rows, k, dims, nodes)
    }

    fn umap_bytes(&self, rows: usize, _k: usize, dims: usize) -> f64 {
        umap::bytes(rows, dims)
    }
}
