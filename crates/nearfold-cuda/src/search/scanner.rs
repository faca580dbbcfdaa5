//! Scans rows into shortlists, from the coarse copy or from the table itself.

use std::ops::Range;

use nearfold_core::{Measure, Result};

use super::coarse::{CoarseCopy, NARROW_WIDTH};
use super::kernels::THREADS;
use super::shortlists::{Sampling, Shortlists};
use crate::device::Dense;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module, Pointer};
use crate::tables::TILE_SHARED_BYTES;

static SCAN_COARSE: Module = module!("scan_coarse", sm80);
static SCAN_DIRECT: Module = module!("scan_direct");

/// As in the kernels.
pub(super) const TASK_QUERIES: usize = 128;
const SHARED_BYTES: usize = 61_952;
const MAX_ROWS_PER_BLOCK: usize = 1 << 24;
const MIN_ROWS_PER_BLOCK: usize = 64;
/// With this many blocks for each multiprocessor, little time is lost waiting for the last.
const BLOCKS_PER_MULTIPROCESSOR: usize = 16;

/// What a scan does with the keys that it computes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// Starts the lists with them.
    All,
    WithinLimit,
    /// Lowers the limit to the best. Only for a coarse copy in the table's order.
    Nearest,
}

/// Which queries are compared with which rows.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    /// The slot of each entry, unless they are the same.
    pub slots: Option<&'a Buffer<u32>>,
    pub entries: usize,
    /// Tasks that pair entries with cells. Without them, each entry scans every row.
    pub tasks: Option<Tasks<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Tasks<'a> {
    pub table: &'a Buffer<[u32; 4]>,
    /// The number of the first task, and of the one after the last.
    pub bounds: [Pointer<'a>; 2],
    pub cells: usize,
    /// No cell has more rows.
    pub largest_cell: usize,
}

impl Work<'_> {
    /// Every slot against every row.
    pub fn flat(entries: usize) -> Self {
        Self { slots: None, entries, tasks: None }
    }

    /// Each cell may end in a task that is not full.
    pub fn most_tasks(&self) -> usize {
        self.entries.div_ceil(TASK_QUERIES) + self.tasks.map_or(0, |tasks| tasks.cells.min(self.entries))
    }

    /// The kernels' `Scan`, of the rows at `range` of each cell.
    pub fn argument(&self, rows: usize, range: Range<usize>) -> ByValue<[u64; 8]> {
        struct_arg![
            self.slots,
            self.tasks.map(|tasks| tasks.table),
            self.tasks.map(|tasks| tasks.bounds[0]),
            self.tasks.map(|tasks| tasks.bounds[1]),
            self.entries as u64,
            rows as u64,
            range.start as u64,
            range.end as u64,
        ]
    }
}

pub(super) enum Scanner<'a> {
    Coarse {
        queries: &'a CoarseCopy,
        /// Where each slot's query is stored, unless at its slot.
        positions: Option<&'a Buffer<u32>>,
        rows: &'a CoarseCopy,
        /// The table's row at each position, unless they are the same.
        row_ids: Option<&'a Buffer<u32>>,
        /// Whether rows are compared by inner product instead of by distance.
        by_dot: bool,
    },
    Direct {
        table: &'a Dense,
        measure: Measure,
        /// The table's row for each slot, and for each position in the scan.
        queries: &'a Buffer<u32>,
        row_ids: &'a Buffer<u32>,
    },
}

impl Scanner<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Coarse { rows, .. } => rows.rows(),
            Self::Direct { row_ids, .. } => row_ids.len(),
        }
    }

    /// Each slot's `keep` best among all rows, which should be in no meaningful order.
    pub fn shortlists(&self, cuda: &Cuda, slots: usize, keep: usize) -> Result<Shortlists> {
        self.fill(cuda, self.empty_lists(cuda, slots, keep)?, Keep::All)
    }

    pub fn empty_lists(&self, cuda: &Cuda, slots: usize, keep: usize) -> Result<Shortlists> {
        Shortlists::new(cuda, slots, keep, Shortlists::capacity(keep, self.rows()))
    }

    /// Fills empty `lists` from all rows. Where they have no limits yet, it is faster for the `first` round to keep all.
    pub fn fill(&self, cuda: &Cuda, lists: Shortlists, first: Keep) -> Result<Shortlists> {
        self.scan_first_cell(cuda, (Work::flat(lists.slots()), first), self.rows(), &lists)?;
        self.rescan_overflowed(cuda, lists)
    }

    /// Shortlists from two scans, of which the first only estimates the limit. Very few end up short.
    pub fn sampled_shortlists(&self, cuda: &Cuda, slots: usize, keep: usize) -> Result<Shortlists> {
        let rows = self.rows();
        let Some(Sampling { rank, capacity }) = Sampling::of(keep, rows) else {
            return self.shortlists(cuda, slots, keep);
        };
        let mut lists = Shortlists::new(cuda, slots, rank, capacity)?;
        self.scan(cuda, Work::flat(slots), 0..Sampling::ROWS, Keep::All, &lists)?;
        lists.trim(cuda, None, slots)?;
        lists.keep = keep;
        self.scan(cuda, Work::flat(slots), Sampling::ROWS..rows, Keep::WithinLimit, &lists)?;
        lists.trim(cuda, None, slots)?;
        self.rescan_overflowed(cuda, lists)
    }

    fn rescan_overflowed(&self, cuda: &Cuda, lists: Shortlists) -> Result<Shortlists> {
        let rows = self.rows();
        lists.repeat_overflowed(cuda, rows, |rescans, entries| {
            let work = Work { slots: Some(rescans), entries, tasks: None };
            self.scan(cuda, work, 0..rows, Keep::WithinLimit, &lists)
        })?;
        Ok(lists)
    }

    /// Fills empty lists from one cell each, of about `typical` rows.
    pub fn scan_first_cell(
        &self,
        cuda: &Cuda,
        (work, first): (Work<'_>, Keep),
        typical: usize,
        lists: &Shortlists,
    ) -> Result<()> {
        let mut seen = lists.capacity;
        self.scan(cuda, work, 0..seen, first, lists)?;
        lists.trim(cuda, None, lists.slots())?;
        while seen < self.rows() {
            let end = if seen * lists.growth() >= typical { self.rows() } else { seen * lists.growth() };
            self.scan(cuda, work, seen..end, Keep::WithinLimit, lists)?;
            lists.trim(cuda, None, lists.slots())?;
            seen = end;
        }
        Ok(())
    }

    /// Scans the rows at `range` of each cell.
    pub fn scan(
        &self,
        cuda: &Cuda,
        work: Work<'_>,
        range: Range<usize>,
        keep: Keep,
        lists: &Shortlists,
    ) -> Result<()> {
        let (tasks, rows) = (work.tasks, self.rows());
        let (scan, blocks) = (work.argument(rows, range.clone()), work.most_tasks());
        let typical =
            (rows / tasks.map_or(1, |tasks| tasks.cells)).min(range.end).saturating_sub(range.start);
        let wanted = (BLOCKS_PER_MULTIPROCESSOR * cuda.info().multiprocessors).div_ceil(blocks.max(1));
        let most = tasks.map_or(rows, |tasks| tasks.largest_cell).min(range.len()).max(1);
        let splits = wanted.min(typical.div_ceil(MIN_ROWS_PER_BLOCK)).max(most.div_ceil(MAX_ROWS_PER_BLOCK));
        let config = LaunchConfig::blocks(blocks, THREADS).blocks_y(splits);
        match *self {
            Self::Coarse { queries, positions, rows, row_ids, by_dot } => {
                let [narrow, wide] = match keep {
                    Keep::All => ["all_narrow", "all_wide"],
                    Keep::WithinLimit => ["within_limit_narrow", "within_limit_wide"],
                    Keep::Nearest => ["nearest_narrow", "nearest_wide"],
                };
                let kernel = if rows.width == NARROW_WIDTH { narrow } else { wide };
                let biases = (!by_dot).then_some(&rows.biases);
                let operands =
                    struct_arg![queries.halves, positions, rows.halves, biases, row_ids, rows.width as u64];
                cuda.launch(
                    &SCAN_COARSE,
                    kernel,
                    config.shared(SHARED_BYTES),
                    &[&scan, &operands, &lists.argument()],
                )
            }
            Self::Direct { table, measure, queries, row_ids } => {
                let kernel = match measure {
                    Measure::Euclidean | Measure::HalfSquared => "squares",
                    Measure::Manhattan => "manhattan",
                    Measure::NegativeDot => "negative_dot",
                    Measure::Hamming => "hamming",
                    Measure::Chebyshev => "chebyshev",
                    Measure::Jaccard | Measure::Dice => unreachable!("sets are sparse rows"),
                };
                let operands = struct_arg![
                    table.values,
                    table.columns as u64,
                    queries,
                    row_ids,
                    u64::from(keep == Keep::All)
                ];
                cuda.launch(
                    &SCAN_DIRECT,
                    kernel,
                    config.shared(TILE_SHARED_BYTES),
                    &[&scan, &operands, &lists.argument()],
                )
            }
        }
    }
}
