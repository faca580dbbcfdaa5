//! What each stage allocates. The engine's `memory` tests hold these figures against measured peaks.

use nearfold_core::Result;
use nearfold_core::backend::{Bytes, Footprint, SearchShape, UmapEpoch, UmapForces};

use crate::device::Cpu;
use crate::search::{may_be_mutual, shared_bytes};
use crate::segments::block_rows;
use crate::{tsne, umap};

/// The most queries in a task of either search.
const TASK_QUERIES: f64 = 576.0;
/// The buffer into which faer packs the operands of a product.
const PACKING_BYTES: f64 = 2e6;

impl Footprint for Cpu {
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn product_bytes(&self, rows: usize, columns: usize, width: usize) -> f64 {
        let [rows, columns, width] = [rows, columns, width].map(|count| count as f64);
        let block = (65536.0 / columns).clamp(48.0, 1024.0);
        let leaves = (2.0 * rows / (rows / 16.0).clamp(block, 1024.0)).max(1.0);
        // A leaf's sum in both precisions, and one that waits at each level of the tree above it.
        let sums = columns * width * (12.0 + 8.0 * leaves.log2().floor());
        let operands = 4.0 * block * (columns + width);
        // Narrow operands, padded to whole panels, touch only a part of the buffer.
        let packed = (2.0 * (operands + 4.0 * (columns * width + 64.0 * block))).min(PACKING_BYTES);
        self.threads_for(leaves) * (operands + sums + packed)
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        let [rows, columns, k] = [shape.rows, shape.columns, shape.k].map(|count| count as f64);
        let threads = self.threads() as f64;
        let queries = (shape.queries as f64).min(threads * TASK_QUERIES);
        let shortlists = |keep: f64| queries * (16.0 * keep + 560.0);
        let exact = 4.0 * rows
            + shortlists(1.05 * k + 8.0)
            + queries * 4.0 * columns
            + threads * 8.0 * (32768.0 + 32.0 * columns);
        let Some(profile) = shape.index else { return exact };

        // Only the data shows whether a projection or bytes serve, so the index is taken to hold whole rows.
        let cells = profile.cells as f64;
        let index = (rows + 36.0 * cells) * (4.0 * columns + 8.0 + 256.0 / self.simd.lanes() as f64);
        // A mutual search keeps a bit for each row and cell, and each row's guests. Its index is of bytes, and smaller.
        let mutual = 0.625 * index + rows * (cells / 8.0 + 112.0 + 16.0 * k);
        let index = if may_be_mutual(profile.cells, shape.columns) { index.max(mutual) } else { index };
        let training = 36.0 * cells * 4.0 * columns + 4.0 * cells * cells;
        // A visit is 12 bytes, and hard data probes over half of the cells. In few dimensions, few cells are near.
        let visits = threads * cells * 8.0 * TASK_QUERIES * (columns / 24.0).min(1.0);
        let scan = 12.0 * rows + shortlists(2.0 * k + 16.0) + queries * 8.0 * columns + visits;
        let ranking = shared_bytes(self.simd, [shape.rows, shape.columns], queries / threads, 2.0 * k + 16.0);
        exact.max(index + training + scan + threads * ranking)
    }

    fn sparse_search_bytes(&self, rows: usize) -> f64 {
        8.0 * rows as f64 * self.threads() as f64
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        let (rows, entries) = (rows as f64, rows as f64 * k as f64);
        let kept = 16.0 * (entries + rows);
        // A large transpose is built a few stretches at a time, and hubs make these uneven.
        let stretches = (entries / 4.2e6).floor().clamp(1.0, 8.0);
        let transpose = (8.0 * entries + 16.0 * rows) * (1.5 * self.threads() as f64 / stretches).min(1.0);
        Bytes { peak: 8.0 * entries + transpose + kept, kept }
    }

    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64 {
        rows as f64 * (16.0 * k as f64 + 44.0 + 8.0 * width as f64)
    }

    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64 {
        let (count, nodes, threads) = (rows as f64, nodes as f64, self.threads() as f64);
        let (edges, blocks) = (self.padded_edges(rows, k, tsne::most_padding), self.blocks(rows));
        let tiles = tsne::tile_bytes(rows, 2.0 * count * k as f64, blocks, self.simd.lanes());
        let pairs = dims.div_ceil(2) as f64;
        let tree = if nodes == 0.0 { 40.0 * count } else { 0.0 };
        let points = (40.0 + 40.0 * pairs) * count + tree + threads * (524_288.0 * pairs + 2.0 * count);
        let mesh = nodes * (24.0 * nodes + 20.0 * (count / 2048.0).ceil().min(256.0) + 256.0 * threads);
        4.0 * edges + tiles + points + mesh
    }

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64 {
        let pool = (rows.min(UmapEpoch::MAX_POOL) + UmapForces::MAX_NEGATIVES) as f64;
        8.0 * self.padded_edges(rows, k, umap::most_padding)
            + 48.0 * rows as f64
            + dims as f64 * (16.0 * rows as f64 + 4.0 * pool + 768.0 * self.threads() as f64)
    }
}

impl Cpu {
    fn threads_for(&self, tasks: f64) -> f64 {
        tasks.min(self.threads() as f64)
    }

    fn blocks(&self, rows: usize) -> f64 {
        rows.div_ceil(block_rows(rows, self.threads())) as f64
    }

    fn padded_edges(&self, rows: usize, k: usize, most_padding: fn(usize) -> usize) -> f64 {
        2.0 * rows as f64 * k as f64 + self.blocks(rows) * most_padding(self.simd.lanes()) as f64
    }
}
