//! Joins the two directions of weighted neighbour lists into a symmetric graph; see `kernels/symmetrize.cu`.
//!
//! This is the peak of a run's memory. So each buffer is freed right after its last use, and the edges that are
//! listed one way only are sorted in batches of the rows that list them.

use std::ops::Range;

use nearfold_core::backend::array_bytes;
use nearfold_core::{Context, Result};

use super::adjacency::{Adjacency, Edge};
use crate::device::NeighborLists;
use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module};
use crate::sort::sort_bytes;

static SYMMETRIZE: Module = module!("symmetrize");
const THREADS: usize = 256;
/// As in `write_own`.
const LANES_PER_ROW: usize = 8;

/// How the weights of an edge's two directions become one.
#[derive(Clone, Copy)]
pub(super) enum Join {
    /// Their sum, times this.
    Sum(f32),
    /// This much of their fuzzy union, and the rest of their product.
    Fuzzy(f32),
}

/// A batch's pairs and their sorted copy fill the scratch space.
fn batch_rows(cuda: &Cuda, rows: usize, k: usize) -> usize {
    let most = (cuda.limits().scratch_bytes / (2 * size_of::<Edge>() * k.max(1))).max(1);
    rows.div_ceil(rows.div_ceil(most).max(1)).max(1)
}

/// The memory of [`symmetrize`] if no edge is mutual, with its arguments and its result.
pub(super) fn peak_bytes(cuda: &Cuda, rows: usize, k: usize) -> f64 {
    let (batch, graph) = (batch_rows(cuda, rows, k), Adjacency::bytes(rows, k));
    // The own edges with their counts, the places written, and a batch with its counts and offsets.
    let held = array_bytes::<Edge>(&[rows + batch, k]) + array_bytes::<u32>(&[3, rows]) + offsets_bytes(rows);
    let sort = sort_bytes(batch.saturating_mul(k));
    held + if batch < rows { graph + sort } else { graph.max(sort) }
}

pub(super) fn symmetrize(
    cuda: &Cuda,
    lists: NeighborLists,
    weights: Buffer<f32>,
    join: Join,
    context: Context<'_>,
) -> Result<Adjacency> {
    let (rows, k, entries) = (lists.rows, lists.k, weights.len());
    let config = LaunchConfig::warps(rows, THREADS);
    let sorted = cuda.alloc::<Edge>(entries)?;
    launch!(cuda, SYMMETRIZE.sort_lists, config, lists.indices, weights, rows as u32, k as u32, sorted)?;
    drop((lists, weights));
    cuda.report(context, (0, 1), entries)?;

    let (fuzzy, factor) = match join {
        Join::Sum(factor) => (0u32, factor),
        Join::Fuzzy(mix) => (1, mix),
    };
    let own = OwnEdges { edges: cuda.alloc(entries)?, counts: cuda.alloc(rows)?, k };
    let lengths = cuda.zeros(rows)?;
    launch!(cuda, SYMMETRIZE.join_directions, config, sorted, fuzzy, factor, own.argument(), lengths)?;
    drop(sorted);

    let step = batch_rows(cuda, rows, k);
    let sort = |first: usize| {
        cuda.report(context, (first, rows), entries)?;
        own.one_way_from(cuda, first..rows.min(first + step))
    };
    // A lone batch is sorted before the graph takes its memory.
    let mut batches = (0..rows).step_by(step).map(sort).peekable();
    batches.peek();
    let (graph, written) = (Adjacency::alloc(cuda, lengths)?, cuda.zeros::<u32>(rows)?);
    for batch in batches {
        let Batch { sources, pairs, offsets } = batch?;
        let batch = struct_arg![pairs, offsets, sources.start as u64, sources.end as u64];
        let each_pair = LaunchConfig::threads(pairs.len(), THREADS);
        launch!(cuda, SYMMETRIZE.write_incoming, each_pair, own.argument(), batch, written, graph.view())?;
        launch!(
            cuda,
            SYMMETRIZE.write_own,
            graph.config(LANES_PER_ROW),
            own.argument(),
            batch,
            written,
            graph.view()
        )?;
    }
    Ok(graph)
}

/// The kernels' `OwnEdges`.
struct OwnEdges {
    edges: Buffer<Edge>,
    counts: Buffer<u32>,
    k: usize,
}

/// The kernels' `Batch`.
struct Batch {
    sources: Range<usize>,
    pairs: Buffer<[u32; 2]>,
    offsets: Buffer<u64>,
}

impl OwnEdges {
    fn argument(&self) -> ByValue<[u64; 4]> {
        struct_arg![self.edges, self.counts, self.counts.len() as u64, self.k as u64]
    }

    fn one_way_from(&self, cuda: &Cuda, sources: Range<usize>) -> Result<Batch> {
        let (pairs, counts) = (cuda.alloc(sources.len() * self.k)?, cuda.zeros(self.counts.len())?);
        let (config, first, count) =
            (LaunchConfig::threads(pairs.len(), THREADS), sources.start as u32, pairs.len() as u32);
        launch!(cuda, SYMMETRIZE.list_one_way, config, self.argument(), first, count, pairs, counts)?;
        let pairs = cuda.sort_pairs(pairs, counts.len() as u32)?;
        Ok(Batch { sources, pairs, offsets: cuda.offsets(&counts)? })
    }
}
