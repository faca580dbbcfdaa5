//! Cuts a graph's rows into blocks, and their edges into segments. An optimiser has one segment in each vector lane.
//!
//! A row's segments, and the order in which they are added, depend on that row alone. While the points are finite,
//! padding adds 0. So a block may have any size.

use std::cmp::Reverse;

use nearfold_core::Graph;

const MIN_BLOCK_ROWS: usize = 128;
/// With fewer, threads would wait long for the last one.
const BLOCKS_PER_THREAD: usize = 8;

/// Consecutive edges of one of a block's points.
pub(crate) struct Segment<'a> {
    pub point: u16,
    pub columns: &'a [u32],
    pub weights: &'a [f32],
}

pub(crate) fn block_rows(rows: usize, threads: usize, most: usize) -> usize {
    (rows / (BLOCKS_PER_THREAD * threads)).clamp(MIN_BLOCK_ROWS, most)
}

/// Upper bounds for a graph that joins `k` neighbours for each row with their reverses.
pub(crate) struct GraphSize {
    pub rows: f64,
    pub edges: f64,
    pub blocks: f64,
}

impl GraphSize {
    pub fn new(rows: usize, k: usize, block_rows: usize) -> Self {
        let blocks = rows.div_ceil(block_rows) as f64;
        Self { rows: rows as f64, edges: 2.0 * rows as f64 * k as f64, blocks }
    }

    pub fn segments(&self, longest: usize) -> f64 {
        self.rows + self.edges / longest as f64
    }
}

/// A block's segments, longest first. Rows with more than `longest` edges are split, since the lanes beside a hub would
/// be mostly padding. Taken `width` at a time, the segments are padded by less than `width · longest` in all.
pub(crate) fn segments<'a>(graph: &'a Graph, rows: &[u32], longest: usize) -> Vec<Segment<'a>> {
    let mut segments = Vec::with_capacity(rows.len());
    for (&row, point) in rows.iter().zip(0..) {
        let (columns, weights) = graph.row(row as usize);
        let length = columns.len().div_ceil(columns.len().div_ceil(longest).max(1)).max(1);
        let parts = columns.chunks(length).zip(weights.chunks(length));
        segments.extend(parts.map(|(columns, weights)| Segment { point, columns, weights }));
    }
    segments.sort_by_key(|segment| Reverse(segment.columns.len()));
    segments
}
