//! Plans a call whose dense input does not fit, on the host or on the GPU: it is read in blocks, and searched in shards.
//!
//! A result depends on one number of the plan, `shard_rows`. All else follows from it, or changes no bit.

use std::sync::Arc;

use nearfold_core::backend::Kernels;
use nearfold_core::index::IndexRequest;
use nearfold_core::index::shards::{check_shard_rows, least_shard_rows, shard_memory};
use nearfold_core::memory::{Estimate, Peak};
use nearfold_core::{Log, Result, Stage};

/// The values in a block of the input. Sums over blocks round by their size, so it does not follow from the memory.
const HOST_BLOCK_VALUES: usize = 1 << 19;
const DEVICE_BLOCK_VALUES: usize = 1 << 21;
/// Products need so many rows to repay the cost of their result, unless that makes over `MOST_BLOCK_VALUES`.
const LEAST_BLOCK_ROWS: usize = 1024;
const MOST_BLOCK_VALUES: usize = 1 << 22;
/// The most values in a block that is searched. A GPU spends a fixed time on each.
const MOST_DEVICE_SEARCH_VALUES: usize = 1 << 24;
/// A block as it is read, and a step's input and output.
const BLOCK_COPIES: f64 = 3.0;
/// On a GPU, its search takes a further one.
const DEVICE_BLOCK_COPIES: f64 = 4.0;
/// The most queues that read blocks. Each mostly waits for its copies and its small kernels.
const MOST_QUEUES: usize = 4;
/// On a device with several queues, one shard is copied while another is searched.
pub const HELD_SHARDS: usize = 2;
/// The most scores for a map's start that a row keeps during the search: enough for three dimensions.
pub const MOST_EARLY_SCORES: usize = 8;
/// A row's number in each of its shards, for as many as text vectors take.
const MEMBER_BYTES: f64 = 32.0;

#[derive(Clone)]
pub struct Blocks {
    /// The most rows in one search.
    pub shard_rows: usize,
    /// The most rows of the input that are read at a time.
    pub block_rows: usize,
    /// The same for the passes of the search, whose results do not depend on it.
    pub searched_rows: usize,
    /// How many of the device's queues read blocks at once. With 1, shards also come one at a time.
    pub queues: usize,
    /// Whether there is room for all preprocessed rows, and for their search in one piece.
    pub holds_all: bool,
    /// Whether the input is a file that the host has no room for.
    pub spills: bool,
    pub on_gpu: bool,
    /// Passes over the input ask it whether to stop.
    pub log: Arc<Log>,
}

/// What a call takes beside its graph and layout, for any size of shard.
pub(super) struct Planner<'a, B> {
    pub backend: &'a B,
    pub estimate: &'a Estimate,
    /// The input's width.
    pub columns: usize,
}

impl<B: Kernels> Planner<'_, B> {
    /// The `asked` size, or else the largest that leaves room on the `host` and the `device`, or else the least.
    pub fn shard_rows(&self, asked: Option<usize>, (host, device): (f64, f64)) -> Result<usize> {
        let (rows, least) = (self.estimate.rows, least_shard_rows(self.estimate.rows, self.estimate.k));
        if let Some(asked) = asked {
            return check_shard_rows(asked, rows, self.estimate.k);
        }
        if self.search(rows).is_none() {
            return Ok(rows);
        }
        // Sizes of four binary digits, so that small changes in the free memory change nothing.
        let smaller = |&size: &usize| {
            (size > least).then(|| (size - 1) >> ((size - 1).ilog2() - 3) << ((size - 1).ilog2() - 3))
        };
        let fits =
            |&size: &usize| self.host_peak(size).bytes as f64 <= host && self.device_bytes(size) <= device;
        let largest = std::iter::successors(Some(rows), smaller).find(fits);
        Ok(largest.unwrap_or(0).max(least).min(rows))
    }

    pub fn block_rows(&self) -> usize {
        let usual = if self.estimate.on_gpu { DEVICE_BLOCK_VALUES } else { HOST_BLOCK_VALUES };
        let rows = (usual / self.columns).max(LEAST_BLOCK_ROWS).min(MOST_BLOCK_VALUES / self.columns);
        rows.clamp(1, self.estimate.rows)
    }

    /// Those beyond [`HELD_SHARDS`] are added only while all their blocks together are no larger than a shard.
    pub fn queues(&self, shard_rows: usize) -> usize {
        let fitting = shard_rows * self.estimate.columns / (self.block_rows() * self.columns);
        let most = if shard_rows < self.estimate.rows { MOST_QUEUES } else { HELD_SHARDS };
        self.backend.another_queue().map_or(1, |_| fitting.clamp(HELD_SHARDS, most))
    }

    /// Those of all queues have no more values than a shard, unless a usual block has.
    pub fn searched_rows(&self, shard_rows: usize) -> usize {
        let most = if self.estimate.on_gpu { MOST_DEVICE_SEARCH_VALUES } else { MOST_BLOCK_VALUES };
        let values = (shard_rows * self.estimate.columns / self.queues(shard_rows)).min(most);
        (values / self.columns).max(self.block_rows()).min(self.estimate.rows)
    }

    pub fn holds_all(&self, shard_rows: usize) -> bool {
        shard_rows == self.estimate.rows && self.search(shard_rows).is_some()
    }

    /// Such rows stay until the map has its start.
    fn held_bytes(&self, shard_rows: usize) -> f64 {
        self.estimate.dense_bytes(self.estimate.columns) * f64::from(self.holds_all(shard_rows))
    }

    pub fn host_peak(&self, shard_rows: usize) -> Peak {
        let (estimate, on_cpu) = (self.estimate, f64::from(!self.estimate.on_gpu));
        let blocks = BLOCK_COPIES * self.block_bytes(shard_rows);
        let rest =
            estimate.peak(|memory| memory.host + on_cpu * (memory.layout + self.held_bytes(shard_rows)));
        let Some(search) = self.search(shard_rows) else {
            return Peak { bytes: rest.bytes.saturating_add(blocks as u64), ..rest };
        };
        // The start's scores wait from the search on.
        let scores = estimate.dense_bytes(MOST_EARLY_SCORES);
        let rest = Peak {
            bytes: rest.bytes.saturating_add(scores as u64 * u64::from(rest.stage == Stage::Graph)),
            ..rest
        };
        let lists = estimate.list_bytes(estimate.k)
            + self.merged_bytes(&search)
            + scores
            + MEMBER_BYTES * estimate.rows as f64;
        let loading = blocks + self.held_shards() * search.dense_bytes(search.columns);
        let searching = search.peak(|memory| memory.host + on_cpu * (memory.input + memory.layout));
        let bytes = (lists + loading.max(self.held_shards() * searching.bytes as f64)) as u64;
        if bytes > rest.bytes { Peak { bytes, stage: Stage::Neighbors } } else { rest }
    }

    fn device_bytes(&self, shard_rows: usize) -> f64 {
        let searching = self.search(shard_rows).map_or(0.0, |search| {
            let one = search.peak(|memory| memory.input + memory.layout).bytes as f64;
            self.held_shards() * one + self.merged_bytes(&search)
        });
        let later = self.estimate.peak(|memory| memory.layout).bytes as f64 + self.held_bytes(shard_rows);
        // No shard is small enough to shrink the usual blocks, so those do not count against it.
        let has_more =
            self.searched_rows(shard_rows) > self.block_rows() || self.queues(shard_rows) > HELD_SHARDS;
        let blocks = DEVICE_BLOCK_COPIES * self.block_bytes(shard_rows) * f64::from(has_more);
        searching.max(blocks).max(later)
    }

    /// Of all queues.
    fn block_bytes(&self, shard_rows: usize) -> f64 {
        let is_sharded = shard_rows < self.estimate.rows;
        let rows = if is_sharded { self.searched_rows(shard_rows) } else { self.block_rows() };
        (self.queues(shard_rows) * size_of::<f32>() * rows * self.columns) as f64
    }

    fn search(&self, shard_rows: usize) -> Option<Estimate> {
        let Estimate { search, k, columns, on_gpu, .. } = self.estimate;
        let request = IndexRequest { plan: search.as_ref().filter(|_| *k > 0)?, k: *k, seed: 0 };
        Some(shard_memory(self.backend, (shard_rows, *columns), request, *on_gpu))
    }

    /// With several queues, the lists of a further shard are on their way to be merged.
    fn merged_bytes(&self, search: &Estimate) -> f64 {
        (self.held_shards() - 1.0) * search.list_bytes(self.estimate.k)
    }

    fn held_shards(&self) -> f64 {
        if self.backend.another_queue().is_some() { HELD_SHARDS as f64 } else { 1.0 }
    }
}
