//! The result of a search as it is filled in: batch by batch, from shortlists ranked by true distance.

use nearfold_core::backend::Queries;
use nearfold_core::{Context, Measure, Result};

use super::coarse::{Coarse, count_in_strides, gather};
use super::scanner::TASK_QUERIES;
use super::shortlists::Shortlists;
use super::{SHORTLIST, THREADS};
use crate::runtime::{Buffer, ByValue, Grid};
use crate::{Cuda, Dense, NeighborLists, launch, record};

/// A batch's shortlists take at most this share of the GPU's memory, and at most this many bytes.
const MEMORY_SHARE: u64 = 16;
const MOST_BATCH_BYTES: u64 = 1 << 30;
/// The multiply-adds in a batch: a fraction of a second on a small GPU, so that cancelling is prompt.
const MOST_BATCH_WORK: f64 = 1e13;

pub(super) struct Answers<'a> {
    pub cuda: &'a Cuda,
    pub table: &'a Dense,
    /// How many of its first rows may be listed. Any others are queries from elsewhere.
    pub listable: usize,
    pub measure: Measure,
    /// The table's row for each row of the result, unless they are the same.
    pub subjects: Option<Buffer<u32>>,
    pub lists: NeighborLists,
}

/// Some queries: for each slot, its row of the result and its row of the table.
pub(super) struct Batch {
    outputs: Buffer<u32>,
    pub queries: Buffer<u32>,
}

/// What one query needs.
pub(super) struct Cost {
    pub keys: usize,
    /// In multiply-adds on the tensor cores.
    pub work: f64,
}

/// The coarse copy from which shortlists came, where they must be proven exact.
pub(super) struct Proof<'a> {
    pub coarse: &'a Coarse,
    /// Where each slot's query is stored in it.
    pub places: &'a Buffer<u32>,
    pub scale: f32,
}

/// Rows of the result that must be done again.
pub(super) struct Unsettled {
    outputs: Buffer<u32>,
    count: Buffer<u32>,
}

impl Unsettled {
    pub fn new(answers: &Answers<'_>) -> Result<Self> {
        Ok(Self { outputs: answers.cuda.alloc(answers.lists.rows)?, count: answers.cuda.zeros(1)? })
    }

    pub fn into_outputs(self, cuda: &Cuda) -> Result<Buffer<u32>> {
        let outputs = cuda.alloc(self.count.get(0)? as usize)?;
        outputs.copy_from(0, &self.outputs, 0..outputs.len())?;
        Ok(outputs)
    }
}

impl<'a> Answers<'a> {
    /// Queries from elsewhere are the last rows of `table`.
    pub fn new(
        cuda: &'a Cuda,
        table: &'a Dense,
        measure: Measure,
        queries: Queries<'_>,
        k: usize,
    ) -> Result<Self> {
        let listable = table.rows - if let Queries::Others(others) = queries { others.rows() } else { 0 };
        let subjects = match queries {
            Queries::All => None,
            Queries::Rows(rows) => Some(cuda.buffer_of(rows)?),
            Queries::Others(_) => Some(cuda.buffer_of(&Vec::from_iter(listable as u32..table.rows as u32))?),
        };
        let rows = subjects.as_ref().map_or(table.rows, Buffer::len);
        let lists =
            NeighborLists { indices: cuda.alloc(rows * k)?, distances: cuda.alloc(rows * k)?, rows, k };
        Ok(Self { cuda, table, listable, measure, subjects, lists })
    }

    /// Every row of the result, in order.
    pub fn all_outputs(&self) -> Result<Buffer<u32>> {
        count_in_strides(self.cuda, self.lists.rows, 1)
    }

    /// Cuts the listed rows of the result into equal batches.
    pub fn in_batches(
        &self,
        outputs: &Buffer<u32>,
        cost: Cost,
        context: Context<'_>,
        search: impl Fn(&Batch) -> Result<()>,
    ) -> Result<()> {
        let (cuda, total) = (self.cuda, outputs.len());
        let bytes = (cuda.info().memory_bytes / MEMORY_SHARE).min(MOST_BATCH_BYTES) as usize;
        let by_work = ((MOST_BATCH_WORK / cost.work) as usize).max(TASK_QUERIES);
        let most = (bytes / (cost.keys * size_of::<u64>())).clamp(1, by_work);
        let size = total.div_ceil(total.div_ceil(most).max(1)).max(1);
        for first in (0..total).step_by(size) {
            context.report(first, total)?;
            let own = cuda.alloc(size.min(total - first))?;
            own.copy_from(0, outputs, first..first + own.len())?;
            let queries = match &self.subjects {
                Some(subjects) => gather(cuda, subjects, &own)?,
                None => own.duplicate()?,
            };
            search(&Batch { outputs: own, queries })?;
        }
        Ok(())
    }

    fn argument(&self, batch: &Batch) -> ByValue<[u64; 7]> {
        let NeighborLists { indices, distances, k, .. } = &self.lists;
        record![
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
    pub fn rank(&self, batch: &Batch, lists: &Shortlists) -> Result<()> {
        let Dense { values, columns, .. } = self.table;
        let kernel = ["rank_by_fours", "rank_by_ones", "rank_by_twos", "rank_by_ones"][columns % 4];
        let grid = Grid::warps(lists.slots(), THREADS);
        self.cuda.launch(
            &SHORTLIST,
            kernel,
            grid,
            &[&lists.argument(), values, &(*columns as u64), &self.argument(batch)],
        )
    }

    /// Adds the ranked batch's short lists to `unsettled`, and those that `proof` cannot show to be exact.
    pub fn review(
        &self,
        batch: &Batch,
        lists: &Shortlists,
        proof: Option<Proof<'_>>,
        unsettled: &Unsettled,
    ) -> Result<()> {
        let proof = proof.as_ref();
        launch!(
            self.cuda,
            SHORTLIST.collect_unsettled,
            Grid::threads(lists.slots(), THREADS),
            lists.argument(),
            self.argument(batch),
            proof.map(|proof| &proof.coarse.biases),
            proof.map(|proof| proof.places),
            proof.map_or(0.0, |proof| proof.scale),
            proof.map_or(0, |proof| proof.coarse.width as u32),
            unsettled.outputs,
            unsettled.count,
        )
    }
}
