//! The result of a search as it is filled in: batch by batch, from shortlists reranked by true distance.

use nearfold_core::backend::{Queries, array_bytes};
use nearfold_core::{Context, Measure, Result};

use super::coarse::{CoarseCopy, gather};
use super::kernels::{SHORTLIST, THREADS};
use super::scanner::TASK_QUERIES;
use super::shortlists::Shortlists;
use crate::device::{Dense, NeighborLists};
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig};

/// The multiply-adds in a batch: a fraction of a second on a small GPU, so that cancelling is prompt.
const MAX_BATCH_WORK: f64 = 1e13;
/// A batch may take this much for each query of the whole search, so that it fills its tiles however many cells there are.
const BATCH_BYTES_PER_QUERY: usize = 32;

fn max_batch_queries(cuda: &Cuda, queries: usize, query_bytes: f64) -> usize {
    let budget = cuda.limits().scratch_bytes.max(BATCH_BYTES_PER_QUERY * queries);
    ((budget as f64 / query_bytes) as usize).max(1)
}

/// The largest batch of [`Results::in_batches`]: for each query, its shortlists, output, row and position.
pub(super) fn batch_bytes(cuda: &Cuda, queries: usize, query_bytes: f64) -> f64 {
    max_batch_queries(cuda, queries, query_bytes).min(queries) as f64
        * (query_bytes + array_bytes::<u32>(&[3]))
}

pub(super) struct Results<'a> {
    pub cuda: &'a Cuda,
    pub table: &'a Dense,
    /// Neighbours come from this many first rows of the table. Any further rows are new queries.
    pub reference_rows: usize,
    pub measure: Measure,
    /// The table's row for each row of the result, unless they are the same.
    pub query_rows: Option<Buffer<u32>>,
    pub lists: NeighborLists,
}

/// Some queries: for each slot, its row of the result and its row of the table.
pub(super) struct Batch {
    outputs: Buffer<u32>,
    pub queries: Buffer<u32>,
}

/// What one query needs.
pub(super) struct QueryCost {
    /// Of its shortlists.
    pub bytes: f64,
    /// In multiply-adds on the tensor cores.
    pub work: f64,
}

/// What bounds the rounding error of the coarse copy, to prove shortlists exact.
pub(super) struct ErrorBound<'a> {
    pub coarse: &'a CoarseCopy,
    /// Where each slot's query is stored in it.
    pub positions: &'a Buffer<u32>,
    pub scale: f32,
    /// For each row of the result, the distance beyond which no neighbour is wanted.
    pub radii: Option<&'a Buffer<f32>>,
}

impl ErrorBound<'_> {
    fn argument(&self) -> ByValue<[u64; 5]> {
        let Self { coarse, positions, scale, radii } = *self;
        struct_arg![coarse.biases, positions, radii, coarse.width as u64, f64::from(scale).to_bits()]
    }
}

/// Rows of the result that must be searched again.
pub(super) struct Retries {
    outputs: Buffer<u32>,
    count: Buffer<u32>,
}

impl Retries {
    pub fn new(results: &Results<'_>) -> Result<Self> {
        Ok(Self { outputs: results.cuda.alloc(results.lists.rows)?, count: results.cuda.zeros(1)? })
    }

    pub fn into_outputs(self, cuda: &Cuda) -> Result<Buffer<u32>> {
        let outputs = cuda.alloc(self.count.get(0)? as usize)?;
        outputs.copy_from(0, &self.outputs, 0..outputs.len())?;
        Ok(outputs)
    }
}

impl<'a> Results<'a> {
    /// For each query, beside the lists: its row, its output, and its entry in the retries and in their copy.
    pub fn bytes(queries: usize) -> f64 {
        array_bytes::<u32>(&[4, queries])
    }

    /// New queries are the last rows of `table`.
    pub fn new(
        cuda: &'a Cuda,
        table: &'a Dense,
        measure: Measure,
        queries: Queries<'_>,
        k: usize,
    ) -> Result<Self> {
        let last = |count: usize| {
            let first = table.rows - count;
            cuda.buffer_of(&Vec::from_iter(first as u32..table.rows as u32)).map(|rows| (first, Some(rows)))
        };
        let (reference_rows, query_rows) = match queries {
            Queries::All => (table.rows, None),
            Queries::Rows(rows) => (table.rows, Some(cuda.buffer_of(rows)?)),
            Queries::Others(others) => last(others.rows())?,
            Queries::OnDevice(others) => last(others.rows())?,
        };
        let rows = query_rows.as_ref().map_or(table.rows, Buffer::len);
        let lists = NeighborLists::alloc(cuda, rows, k)?;
        Ok(Self { cuda, table, reference_rows, measure, query_rows, lists })
    }

    /// Every row of the result, in order.
    pub fn all_outputs(&self) -> Result<Buffer<u32>> {
        self.cuda.strided_indices(self.lists.rows, 1)
    }

    /// Cuts the listed rows of the result into equal batches.
    pub fn in_batches(
        &self,
        outputs: &Buffer<u32>,
        cost: QueryCost,
        context: Context<'_>,
        search: impl Fn(&Batch) -> Result<()>,
    ) -> Result<()> {
        let (cuda, total) = (self.cuda, outputs.len());
        let by_work = ((MAX_BATCH_WORK / cost.work) as usize).max(TASK_QUERIES);
        let most = max_batch_queries(cuda, total, cost.bytes).min(by_work);
        let size = total.div_ceil(total.div_ceil(most).max(1)).max(1);
        for first in (0..total).step_by(size) {
            context.report(first, total)?;
            let own = cuda.alloc(size.min(total - first))?;
            own.copy_from(0, outputs, first..first + own.len())?;
            let queries = match &self.query_rows {
                Some(query_rows) => gather(cuda, query_rows, &own)?,
                None => own.try_clone()?,
            };
            search(&Batch { outputs: own, queries })?;
        }
        Ok(())
    }

    fn argument(&self, batch: &Batch) -> ByValue<[u64; 7]> {
        let NeighborLists { indices, distances, k, .. } = &self.lists;
        struct_arg![
            batch.queries,
            batch.outputs,
            batch.outputs.len() as u64,
            indices,
            distances,
            *k as u64,
            self.measure as u64
        ]
    }

    /// Writes a batch's neighbours.
    pub fn rerank(&self, batch: &Batch, lists: &Shortlists) -> Result<()> {
        let Dense { values, columns, .. } = self.table;
        let kernel = ["rerank_by_fours", "rerank_by_ones", "rerank_by_twos", "rerank_by_ones"][columns % 4];
        let config = LaunchConfig::warps(lists.slots(), THREADS);
        self.cuda.launch(
            &SHORTLIST,
            kernel,
            config,
            &[&lists.argument(), values, &(*columns as u64), &self.argument(batch)],
        )
    }

    /// Lets empty `lists` admit only what may lie within the `bound`'s radii.
    pub fn limit_to_radii(&self, batch: &Batch, lists: &Shortlists, bound: &ErrorBound<'_>) -> Result<()> {
        let config = LaunchConfig::threads(lists.slots(), THREADS);
        launch!(
            self.cuda,
            SHORTLIST.limit_to_radii,
            config,
            lists.argument(),
            self.argument(batch),
            bound.argument()
        )
    }

    /// Adds a reranked query to `retries` if its list is too short, or if `bound` cannot prove it exact.
    pub fn collect_retries(
        &self,
        batch: &Batch,
        lists: &Shortlists,
        bound: Option<&ErrorBound<'_>>,
        retries: &Retries,
    ) -> Result<()> {
        launch!(
            self.cuda,
            SHORTLIST.collect_retries,
            LaunchConfig::threads(lists.slots(), THREADS),
            lists.argument(),
            self.argument(batch),
            bound.map_or(ByValue([0; 5]), ErrorBound::argument),
            retries.outputs,
            retries.count,
        )
    }
}
