//! The 8-bit codes that filter the scans of an index with large cells; see `kernels/scan_bytes.cu`.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use super::coarse::{CoarseCopy, NARROW_WIDTH, width_for};
use super::kernels::THREADS;
use super::scanner::Work;
use super::shortlists::Shortlists;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module};

static SCAN_BYTES: Module = module!("scan_bytes", sm80);

/// In smaller cells, coding each query for each cell takes much of what the codes save.
const MIN_CELL_ROWS: usize = 2000;
/// As in the kernels.
const GROUP: usize = 32;
const LANES_PER_ROW: usize = 4;
const SCAN_THREADS: usize = 128;
const WARPS_PER_TASK: usize = 2;

/// The kernels' `Cells`.
pub(super) type CellsArgument = ByValue<[u64; 5]>;

pub(super) struct Codes {
    rows: Buffer<[u8; NARROW_WIDTH]>,
    groups: Buffer<[f32; 2]>,
    positions: Buffer<u32>,
}

impl Codes {
    /// Whether an index of this shape has codes, if its measure is Euclidean.
    pub fn suit(rows: usize, columns: usize, cells: usize) -> bool {
        width_for(columns) == NARROW_WIDTH && rows / cells >= MIN_CELL_ROWS
    }

    pub fn bytes(rows: usize, cells: usize) -> f64 {
        array_bytes::<[u8; NARROW_WIDTH]>(&[rows + GROUP * 2])
            + array_bytes::<[f32; 2]>(&[rows / GROUP + cells + 2])
            + array_bytes::<u32>(&[rows])
    }

    pub fn new(cuda: &Cuda, index: &CellsArgument, cell_starts: &Buffer<u64>, rows: usize) -> Result<Self> {
        let (cells, pairs) = (cell_starts.len() - 1, cuda.alloc(rows)?);
        let config = LaunchConfig::threads(rows * LANES_PER_ROW, THREADS);
        launch!(cuda, SCAN_BYTES.measure_residuals, config, index, rows as u32, pairs)?;
        let pairs = cuda.sort_pairs(pairs, u32::MAX)?;
        launch!(
            cuda,
            SCAN_BYTES.key_by_cell,
            LaunchConfig::threads(rows, THREADS),
            index,
            rows as u32,
            pairs
        )?;
        let positions = cuda.drop_keys(&cuda.sort_pairs(pairs, cells as u32 - 1)?)?;
        // A scan reads ahead of the last group.
        let (padded, groups) = (cuda.zeros(rows + 2 * GROUP)?, cuda.zeros(rows / GROUP + cells + 2)?);
        let codes = Self { rows: padded, groups, positions };
        let config = LaunchConfig::blocks(cells, THREADS);
        launch!(cuda, SCAN_BYTES.encode_cells, config, index, cell_starts, codes.argument()).map(|()| codes)
    }

    fn argument(&self) -> ByValue<[u64; 3]> {
        struct_arg![self.rows, self.groups, self.positions]
    }

    /// For the rows at these `positions` of the coarse copy: the share of their cell that is nearer to its centre.
    pub fn depths(
        &self,
        cuda: &Cuda,
        (index, cell_starts): (&CellsArgument, &Buffer<u64>),
        positions: &Buffer<u32>,
    ) -> Result<Vec<f32>> {
        let (depths, count) = (cuda.alloc(positions.len())?, positions.len());
        let config = LaunchConfig::warps(count, THREADS);
        launch!(
            cuda,
            SCAN_BYTES.find_depths,
            config,
            index,
            cell_starts,
            self.argument(),
            positions,
            count as u64,
            depths
        )?;
        depths.download()
    }

    /// Appends the rows within each limit, from the inner `share` of each cell. A slot's query is stored at its
    /// entry of `positions`.
    pub fn scan(
        &self,
        cuda: &Cuda,
        index: &CellsArgument,
        (queries, positions): (&CoarseCopy, &Buffer<u32>),
        (work, share): (Work<'_>, f32),
        lists: &Shortlists,
    ) -> Result<()> {
        launch!(
            cuda,
            SCAN_BYTES.filter_within_limit,
            LaunchConfig::warps(work.most_tasks() * WARPS_PER_TASK, SCAN_THREADS),
            work.argument(self.positions.len(), 0..self.positions.len()),
            share,
            struct_arg![queries.halves, positions, queries.biases],
            index,
            self.argument(),
            lists.argument()
        )
    }
}
