//! What each stage allocates, from the `bytes` functions beside the allocations. The engine's `memory` tests check
//! these figures against measured peaks.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape};

use crate::device::Cpu;
use crate::{graph, search, sparse, spectral, tables, tsne, umap};

impl Footprint for Cpu {
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        tables::blocks::product_bytes(self.threads(), rows, columns, width)
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        search::bytes(self, shape)
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        sparse::search_bytes(self.threads(), rows)
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        graph::Directed::bytes(self.threads(), rows, k)
    }

    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64 {
        spectral::Walk::bytes(rows, k, width)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        tsne::bytes(self, rows, k, dims, nodes)
    }

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        umap::bytes(self, rows, k, dims)
    }
}
