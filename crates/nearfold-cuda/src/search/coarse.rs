//! The coarse copy: rows centred, rescaled, rounded to half precision and padded to whole panels.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;
use nearfold_core::random::even_stride;

use super::kernels::{IVF, THREADS};
use crate::device::Dense;
use crate::runtime::{Buffer, Cuda, LaunchConfig};

/// As in `scan_coarse.cu`: rows up to this width are padded to it, and wider ones to whole panels.
pub(super) const NARROW_WIDTH: usize = 64;
const PANEL_WIDTH: usize = 32;
/// A typical row's norm in the copy. Half precision then covers rows thousands of times longer or shorter.
const TYPICAL_LENGTH: f32 = 8.0;

pub(super) fn width_for(columns: usize) -> usize {
    columns.next_multiple_of(PANEL_WIDTH).max(NARROW_WIDTH)
}

/// What is subtracted from a row, and what it is then multiplied by.
pub(super) struct Normalization {
    centre: Buffer<f32>,
    pub scale: f32,
}

impl Normalization {
    pub fn new(cuda: &Cuda, centre: &[f32], radius: f32) -> Result<Self> {
        // A power of two, so that small whole numbers stay exact.
        let scale = (TYPICAL_LENGTH / radius).log2().round().clamp(-126.0, 126.0).exp2();
        Ok(Self { centre: cuda.buffer_of(centre)?, scale })
    }
}

pub(super) struct CoarseCopy {
    pub halves: Buffer<u16>,
    /// `−‖x‖² / 2` of each rounded row.
    pub biases: Buffer<f32>,
    pub width: usize,
}

impl CoarseCopy {
    pub fn bytes(rows: usize, columns: usize) -> f64 {
        array_bytes::<u16>(&[rows, width_for(columns)]) + array_bytes::<f32>(&[rows])
    }

    /// A copy of the rows that `row_ids` lists, in that order, or of all.
    pub fn new(
        cuda: &Cuda,
        table: &Dense,
        normalization: &Normalization,
        row_ids: Option<&Buffer<u32>>,
    ) -> Result<Self> {
        let (rows, width) = (row_ids.map_or(table.rows, Buffer::len), width_for(table.columns));
        let (halves, biases) = (cuda.alloc(rows * width)?, cuda.alloc(rows)?);
        let (config, columns, count) =
            (LaunchConfig::warps(rows, THREADS), table.columns as u64, rows as u32);
        let Normalization { centre, scale } = normalization;
        launch!(
            cuda,
            IVF.quantize_rows,
            config,
            table.values,
            columns,
            centre,
            scale,
            row_ids,
            count,
            width as u32,
            halves,
            biases
        )?;
        Ok(Self { halves, biases, width })
    }

    pub fn rows(&self) -> usize {
        self.biases.len()
    }
}

/// An order of the table's rows.
pub(super) struct Permutation {
    /// The row at each position.
    pub row_ids: Buffer<u32>,
    /// The position of each row.
    pub positions: Buffer<u32>,
}

impl Permutation {
    pub fn new(cuda: &Cuda, row_ids: Buffer<u32>) -> Result<Self> {
        Ok(Self { positions: cuda.invert(&row_ids)?, row_ids })
    }
}

/// The rows in steps of the golden ratio, so that any first part of them is an even sample of a sorted table.
pub(super) fn shuffled_rows(cuda: &Cuda, rows: usize) -> Result<Buffer<u32>> {
    let golden = (rows as f64 / std::f64::consts::GOLDEN_RATIO) as usize;
    cuda.strided_indices(rows, even_stride(golden, rows))
}

pub(super) fn gather(cuda: &Cuda, values: &Buffer<u32>, positions: &Buffer<u32>) -> Result<Buffer<u32>> {
    cuda.gather_rows(values, 1, positions)
}
