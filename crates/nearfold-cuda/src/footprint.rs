//! What each stage allocates on the GPU.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape, TsneKernels, UmapEpoch, UmapForces};

use crate::Cuda;

impl Footprint for Cuda {
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        self.available_memory().map(Some)
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        let [rows, columns, width] = [rows, columns, width].map(|count| count as f64);
        let parts = ((rows / 256.0).ceil() * columns * width).min(f64::from(1 << 25).max(columns * width));
        // A table's product with itself has no scores in between.
        let scores = if width < columns { rows * width } else { 0.0 };
        4.0 * (scores + parts) + 12.0 * columns * width
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        let rows = shape.rows as f64;
        // A copy in half precision, and the shortlists of one batch of queries.
        let coarse = rows * (2.0 * shape.columns.next_multiple_of(64) as f64 + 40.0);
        let batch = (self.info().memory_bytes / 16).min(1 << 30) as f64;
        coarse + batch.min(shape.queries as f64 * 8.0 * (16.0 * shape.k as f64).max(1024.0))
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        16.0 * rows as f64 * (self.sparse_search_blocks(rows).min(rows) + 1) as f64
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        let (rows, entries) = (rows as f64, rows as f64 * k as f64);
        let kept = 16.0 * entries + 8.0 * rows;
        // Both directions of every edge wait beside the result.
        Bytes { peak: kept + 16.0 * entries + 24.0 * rows, kept }
    }

    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64 {
        adjacency_bytes(rows, k) + rows as f64 * (48.0 + 8.0 * width as f64)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        // A mesh is kept once it has been used, since recorded launches hold its addresses.
        let sizes = self.tsne_profile().grid_nodes.iter().filter(|&&size| size <= nodes);
        let meshes: f64 = sizes.map(|&size| 28.0 * (size as f64 + 1.0).powi(2)).sum();
        let tree = if nodes == 0 { 60.0 } else { 0.0 };
        adjacency_bytes(rows, k) + (32.0 + 56.0 * dims.div_ceil(2) as f64 + tree) * rows as f64 + meshes
    }

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        let pool = (rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES) as f64;
        let width = if dims <= 2 { 2 } else { dims.next_multiple_of(4) } as f64;
        adjacency_bytes(rows, k) + width * (16.0 * rows as f64 + 4.0 * pool)
    }
}

fn adjacency_bytes(rows: usize, k: usize) -> f64 {
    rows as f64 * (16.0 * k as f64 + 24.0)
}
