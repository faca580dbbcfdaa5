//! What each stage allocates on the device.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape, UmapEpoch, UmapForces};

use crate::Wgpu;
use crate::products::MOST_PARTIAL_ENTRIES;
use crate::umap::padded_width;

impl Wgpu {
    /// For queries that each hold `words`.
    fn batch_bytes(&self, queries: usize, words: f64) -> f64 {
        4.0 * (queries as f64 * words).min(self.batch_words() as f64).max(words)
    }
}

impl Footprint for Wgpu {
    /// All of its memory, since wgpu cannot tell what other programs hold.
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(Some(self.adapter().memory_bytes))
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        let [rows, columns, width] = [rows, columns, width].map(|count| count as f64);
        let partial =
            ((rows / 512.0).ceil() * columns * width).min(MOST_PARTIAL_ENTRIES as f64 + columns * width);
        4.0 * (partial + 2.0 * columns * width + if width < columns { rows * width } else { 0.0 })
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        let (rows, k) = (shape.rows as f64, shape.k as f64);
        let index = shape.index.map_or(0.0, |index| 4.0 * index.widest_projection as f64 + 32.0);
        rows * (4.0 + index)
            + self.batch_bytes(
                shape.queries,
                rows + 12.0 * k + 8.0 * shape.index.map_or(0, |index| index.cells) as f64 + 256.0,
            )
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        16.0 * rows as f64 + self.batch_bytes(rows, 5.0 * rows as f64)
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        let (rows, entries) = (rows as f64, rows as f64 * k as f64);
        let kept = 16.0 * entries + 4.0 * rows;
        // The sorted lists, their weights, their counts and their guests wait beside the result.
        Bytes { peak: kept + 24.0 * entries + 8.0 * rows, kept }
    }

    fn spectral_bytes(&self, rows: usize, _k: usize, width: usize) -> f64 {
        rows as f64 * (40.0 + 8.0 * width as f64) + 16.0 * 513.0 * (width as f64).powi(2)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        let tree = if nodes == 0 { 72.0 } else { 0.0 };
        // Renumbering copies the graph and the points.
        let row = 16.0 * k as f64 + 32.0 * padded_width(dims) as f64 + 48.0 + tree;
        rows as f64 * row + 24.0 * (nodes as f64 + 1.0).powi(2)
    }

    fn umap_bytes(&self, rows: usize, _k: usize, dims: usize) -> f64 {
        let pool = (rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES) as f64;
        padded_width(dims) as f64 * (16.0 * rows as f64 + 4.0 * pool)
    }
}
