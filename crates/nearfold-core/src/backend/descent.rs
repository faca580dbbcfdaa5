//! Kernels of NN-descent (Dong, Charikar and Li 2011): a neighbour of a neighbour is likely to be a neighbour.
//!
//! Each row keeps a list of its best candidates. A *join* compares a group's first members, its leaders, with each
//! other and with all later members, and offers each pair to both rows' lists. A list keeps the least scores and then
//! the lowest rows, so the order of the offers changes nothing. Metal and Vulkan may lose some of a flood of offers for
//! one row, but always the same ones.

use std::ops::Range;

use super::device::Device;
use super::search::{IvfPlan, Queries, Search};
use super::sparse::SparseKernels;
use crate::context::Context;
use crate::data::SparseView;
use crate::error::Result;
use crate::metric::Measure;
use crate::random::{Key, hash32};

/// Groups of distinct rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Groups {
    /// Where each group starts, and where the last one ends.
    pub starts: Vec<u64>,
    pub members: Vec<u32>,
}

impl Groups {
    /// The leaders that a kernel takes at once. It is also the shortest list.
    pub const PANEL: usize = 32;
    /// A member leaves a bit for a kernel's flag.
    pub const MAX_ROWS: usize = (1 << 31) - 2;
}

/// MinHash (Broder 1997): the more columns two rows share, the likelier it is that their least hashes agree.
///
/// A table sorts the rows by several least hashes, and then by number, and cuts that order into groups.
#[derive(Debug, Clone, Copy)]
pub struct MinHash(pub Key);

impl MinHash {
    pub const HASHES: usize = 4;
    /// The low bits of each least hash that go into a row's key, the first hash highest.
    pub const BITS: u32 = u64::BITS / Self::HASHES as u32;
    pub const GROUP_ROWS: usize = 2 * Groups::PANEL;

    pub fn salts(self, table: usize) -> [u32; Self::HASHES] {
        std::array::from_fn(|hash| self.0.bits((table * Self::HASHES + hash) as u64) as u32)
    }

    /// Where each group of a table starts, and where the last one ends.
    pub fn starts(rows: usize) -> impl Iterator<Item = usize> {
        (0..rows).step_by(Self::GROUP_ROWS).chain([rows])
    }

    /// The salts of a key's low half and then of its high half, for a stable sort that takes one at a time.
    pub fn half_salts(self, table: usize) -> [[u32; 2]; 2] {
        let [first, second, third, fourth] = self.salts(table);
        [[third, fourth], [first, second]]
    }

    /// The key of a row that stores these columns.
    #[inline(always)]
    pub fn key(salts: [u32; Self::HASHES], columns: &[u32]) -> u64 {
        let mut key = 0;
        for salt in salts {
            let least = columns.iter().fold(u32::MAX, |least, &column| least.min(hash32(column ^ salt)));
            key = key << Self::BITS | u64::from(least % (1 << Self::BITS));
        }
        key
    }
}

/// Sparse rows, with what is needed to compare them. The measure is not Chebyshev distance, and no column is huge.
#[derive(Debug, Clone, Copy)]
pub struct SparseRows<'a> {
    pub rows: SparseView<'a>,
    pub measure: Measure,
    /// See [`Measure::sparse_distance`].
    pub norms: &'a [f64],
    /// The column, if any, whose terms are subtracted; see [`unit_rows`](crate::table::sparse_rows::unit_rows).
    pub imaginary: Option<u32>,
    /// Whether every stored value is 1.
    pub binary: bool,
    pub min_hash: MinHash,
}

/// What a descent among dense rows costs on a back end, in the time that an index takes to scan one value of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DescentCost {
    /// For each value that the first probes scan. They scan all columns, whatever the index projects to.
    pub per_probed_value: f64,
    /// The rounds, for each row and each column.
    pub per_value: f64,
    /// The rounds, for each row whatever its width.
    pub per_row: f64,
    /// Whether probing a cell also offers the row to that cell's rows. Other back ends repeat their earlier probes
    /// whenever they add more.
    pub probes_mutually: bool,
}

impl DescentCost {
    /// For a back end whose seeds come from the index's own search.
    pub const fn seeded_by_index(per_value: f64, per_row: f64) -> Self {
        Self { per_probed_value: 1.0, per_value, per_row, probes_mutually: false }
    }
}

/// A descent among `rows`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DescentShape {
    pub rows: usize,
    pub columns: usize,
    /// The stored entries, if the rows are sparse.
    pub entries: Option<usize>,
    /// Of each list.
    pub length: usize,
}

impl DescentShape {
    /// A GPU merges a list in its shared memory.
    pub const MAX_LENGTH: usize = 640;
    /// A list fills whole vectors.
    pub const LENGTH_STEP: usize = 8;

    pub fn is_supported(&self) -> bool {
        self.rows <= Groups::MAX_ROWS && self.length <= Self::MAX_LENGTH
    }
}

/// Each row's best candidates so far. They start empty.
pub trait Candidates<B: Device> {
    /// Dense rows probe their cells of these ranks, on average if the back end is [`DescentCost::probes_mutually`].
    /// Their lists are then full. Sparse rows join the groups of these [`MinHash`] tables. Calls go on where the last
    /// one ended.
    fn seed(&mut self, steps: Range<usize>, context: Context<'_>) -> Result<()>;

    /// Joins each group. Its members at these places lead, and earlier ones take no part.
    fn join(&mut self, groups: &Groups, leaders: Range<usize>, context: Context<'_>) -> Result<()>;

    /// A round: for each row, joins its candidates and the rows that list it. At least half a [`Groups::PANEL`] of
    /// its first candidates lead. Pairs that have met before may be left out, and so may
    /// candidates that are farther than a list's first `wanted`.
    fn join_neighbors(&mut self, wanted: usize, context: Context<'_>) -> Result<()>;

    /// As [`Search::search_exact`], among so many of each row's first candidates. The queries are the table's own rows,
    /// and each has at least `k` candidates.
    fn nearest(
        &self,
        queries: Queries<'_>,
        k: usize,
        candidates: usize,
        context: Context<'_>,
    ) -> Result<B::Neighbors>;
}

/// A list's `length` is a multiple of [`DescentShape::LENGTH_STEP`], from [`Groups::PANEL`] to
/// [`DescentShape::MAX_LENGTH`].
pub trait Descent: Search + SparseKernels {
    /// For lists of [`Groups::PANEL`] candidates, beside an index with this plan. The descent may be `quantized` only if
    /// that is. `None` if the back end has no descent for the measure.
    fn descent_cost(&self, plan: &IvfPlan, quantized: bool) -> Option<DescentCost>;

    /// The index was built by the `plan`, whose quantisation may have been turned off since.
    fn dense_candidates<'a>(
        &'a self,
        table: &'a Self::Table<'_>,
        index: Self::Index,
        plan: &IvfPlan,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>>
    where
        Self: Sized;

    fn sparse_candidates<'a>(
        &'a self,
        rows: SparseRows<'a>,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>>
    where
        Self: Sized;

    /// All that a descent takes beside the table and the result, and for dense rows the index.
    fn descent_bytes(&self, shape: DescentShape) -> f64;
}
