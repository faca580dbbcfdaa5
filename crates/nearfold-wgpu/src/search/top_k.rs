//! The scores of one batch of queries, and the selection of each query's smallest.

use std::ops::Range;

use nearfold_core::backend::array_bytes;
use nearfold_core::{Measure, Result};

use crate::device::NeighborLists;
use crate::kernels::{TILE, TOP_K};
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};

/// The scores that are held at a time, unless one query has more. Many queries each have many scores, and need a larger
/// batch to fill the GPU. For a few, it would take longer to allocate than it saves.
const BATCH_WORDS: [usize; 2] = [1 << 25, 1 << 28];
const BATCH_WORDS_PER_QUERY: usize = 256;
/// A small device gives them at most this share of its memory.
const MEMORY_SHARE: u64 = 16;

fn batch_words(gpu: &Wgpu, queries: usize) -> usize {
    let bytes = (gpu.adapter().memory_bytes / MEMORY_SHARE).min(gpu.part_bytes() as u64) as usize;
    queries
        .saturating_mul(BATCH_WORDS_PER_QUERY)
        .clamp(BATCH_WORDS[0], BATCH_WORDS[1])
        .min(bytes / size_of::<u32>())
}

/// One query's keys, its candidates of two words each, and the caller's `extra` words.
fn query_words(stride: usize, wanted: usize, extra: usize) -> usize {
    stride + 2 * wanted + extra
}

pub(crate) struct TopK<'a> {
    gpu: &'a Wgpu,
    queries: usize,
    /// The most queries in a batch.
    pub batch: usize,
    /// Room for `stride` scores of each query, as integers that sort as they do.
    pub keys: Buffer<u32>,
    pub stride: usize,
    /// `wanted` (key, place) for each query.
    pub selected: Buffer<[u32; 2]>,
    pub wanted: usize,
}

impl<'a> TopK<'a> {
    /// The caller keeps `extra` more words for each query of a batch.
    pub fn new(gpu: &'a Wgpu, queries: usize, stride: usize, wanted: usize, extra: usize) -> Result<Self> {
        let fitting = batch_words(gpu, queries) / query_words(stride, wanted, extra);
        let batch = if fitting > TILE { fitting / TILE * TILE } else { fitting }.min(queries).max(1);
        let (keys, selected) = (gpu.alloc(batch * stride)?, gpu.alloc(batch * wanted)?);
        Ok(Self { gpu, queries, batch, keys, stride, selected, wanted })
    }

    /// What [`new`](Self::new) allocates for these arguments or smaller ones, with the caller's `extra` words.
    pub fn bytes(gpu: &Wgpu, queries: usize, stride: usize, wanted: usize, extra: usize) -> f64 {
        let words = query_words(stride, wanted, extra);
        array_bytes::<u32>(&[queries.saturating_mul(words).min(batch_words(gpu, queries)).max(words)])
    }

    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.queries).step_by(self.batch).map(|first| first..self.queries.min(first + self.batch))
    }

    /// Selects among each query's keys: all of them, or as many as its entry in `lengths`.
    pub fn select(&self, batch: &Range<usize>, lengths: Option<&Buffer<u32>>) -> Result<()> {
        let Self { gpu, keys, stride, selected, wanted, .. } = self;
        launch!(gpu, TOP_K => select_smallest, LaunchConfig::groups(batch.len()).with_cost(80 * stride);
            keys, lengths = lengths.unwrap_or(keys), ragged = lengths.is_some(), selected, stride, wanted)
    }

    pub fn to_distances(&self, batch: &Range<usize>, measure: Measure) -> Result<()> {
        let Self { gpu, selected, wanted, .. } = self;
        let factor: f32 = match measure {
            Measure::Euclidean => 1.0,
            Measure::HalfSquared => 0.5,
            _ => return Ok(()),
        };
        launch!(gpu, TOP_K => to_distances, LaunchConfig::threads(batch.len() * wanted);
            selected, wanted, count = batch.len(), factor, root = measure == Measure::Euclidean)
    }

    /// Sorts each query's candidates into its list: the next in turn, or the one that `places` names.
    pub fn write(
        &self,
        batch: &Range<usize>,
        lists: &NeighborLists,
        places: Option<&Buffer<u32>>,
    ) -> Result<()> {
        let (Self { gpu, selected, wanted, .. }, NeighborLists { indices, distances, k, .. }) = (self, lists);
        launch!(gpu, TOP_K => write_lists, LaunchConfig::threads(batch.len() * wanted).with_cost(8 * wanted);
            selected, query_rows = places.unwrap_or(&self.keys), scattered = places.is_some(), indices,
            distances, wanted, k, first = batch.start, count = batch.len())
    }
}
