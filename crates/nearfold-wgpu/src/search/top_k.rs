//! The scores of one batch of queries, and each query's least.

use std::ops::Range;

use nearfold_core::{Measure, Result};

use crate::kernels::{SELECT, TILE};
use crate::runtime::{Buffer, Grid, launch};
use crate::{NeighborLists, Wgpu};

/// The scores that are held at a time, unless one query has more.
const MOST_KEYS: usize = 1 << 26;
/// A small device gives them at most this share of its memory.
const MEMORY_SHARE: u64 = 16;

impl Wgpu {
    pub(crate) fn batch_words(&self) -> usize {
        MOST_KEYS.min((self.adapter().memory_bytes / MEMORY_SHARE).min(self.part_bytes() as u64) as usize / 4)
    }
}

pub(crate) struct Picks<'a> {
    gpu: &'a Wgpu,
    queries: usize,
    /// The most queries in a batch.
    pub batch: usize,
    /// Room for `stride` scores of each query, as integers that order as they do.
    pub keys: Buffer<u32>,
    pub stride: usize,
    /// `wanted` (key, place) for each query.
    pub picks: Buffer<[u32; 2]>,
    pub wanted: usize,
}

impl<'a> Picks<'a> {
    /// The caller keeps `extra` more words for each query of a batch.
    pub fn new(gpu: &'a Wgpu, queries: usize, stride: usize, wanted: usize, extra: usize) -> Result<Self> {
        let fitting = gpu.batch_words() / (stride + 2 * wanted + extra);
        let batch = if fitting > TILE { fitting / TILE * TILE } else { fitting }.min(queries).max(1);
        let (keys, picks) = (gpu.alloc(batch * stride)?, gpu.alloc(batch * wanted)?);
        Ok(Self { gpu, queries, batch, keys, stride, picks, wanted })
    }

    pub fn batches(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.queries).step_by(self.batch).map(|first| first..self.queries.min(first + self.batch))
    }

    /// Picks from each query's keys: all of them, or the first of so many `lengths`.
    pub fn pick(&self, batch: &Range<usize>, lengths: Option<&Buffer<u32>>) -> Result<()> {
        let Self { gpu, keys, stride, picks, wanted, .. } = self;
        launch!(gpu, SELECT => pick_least, Grid::groups(batch.len()).costing(80 * stride);
            keys, lengths = lengths.unwrap_or(keys), ragged = lengths.is_some(), picks, stride, wanted)
    }

    pub fn turn_into_distances(&self, batch: &Range<usize>, measure: Measure) -> Result<()> {
        let Self { gpu, picks, wanted, .. } = self;
        let factor: f32 = match measure {
            Measure::Euclidean => 1.0,
            Measure::HalfSquared => 0.5,
            Measure::Manhattan | Measure::NegativeDot => return Ok(()),
        };
        launch!(gpu, SELECT => turn_into_distances, Grid::threads(batch.len() * wanted);
            picks, wanted, count = batch.len(), factor, root = measure == Measure::Euclidean)
    }

    /// Sorts each query's picks into its list: the next in turn, or the one that `places` names.
    pub fn write(
        &self,
        batch: &Range<usize>,
        lists: &NeighborLists,
        places: Option<&Buffer<u32>>,
    ) -> Result<()> {
        let (Self { gpu, picks, wanted, .. }, NeighborLists { indices, distances, k, .. }) = (self, lists);
        launch!(gpu, SELECT => write_lists, Grid::threads(batch.len() * wanted).costing(8 * wanted);
            picks, asked = places.unwrap_or(&self.keys), scattered = places.is_some(), indices, distances,
            wanted, k, first = batch.start, count = batch.len())
    }
}
