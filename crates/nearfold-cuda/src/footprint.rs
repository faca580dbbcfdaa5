//! Each stage's memory on the GPU. The figures are computed beside the allocations.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape};

use crate::runtime::Cuda;
use crate::{graph, search, sparse, spectral, tables, tsne, umap};

impl Footprint for Cuda {
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        self.available_memory().map(Some)
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        tables::product_bytes(rows, columns, width)
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        search::search_bytes(self, shape)
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        sparse::search_bytes(self, rows)
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        graph::build_bytes(rows, k)
    }

    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64 {
        spectral::spectral_bytes(rows, k, width)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        tsne::optimizer_bytes(rows, k, dims, nodes)
    }

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        umap::optimizer_bytes(rows, k, dims)
    }
}
