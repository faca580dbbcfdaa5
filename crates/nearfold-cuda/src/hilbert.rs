//! The bounds of a layout, and the order of its points along a Hilbert curve through them.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use crate::runtime::{Buffer, Cuda, LaunchConfig, Module};

pub(crate) static POINTS: Module = module!("points");
/// As in the kernels.
pub(crate) const THREADS: usize = 256;

/// The kernels' `Summary`.
type Summary = [f64; 6];

/// For `rows` points that are stored `width` floats apart. Only their first three axes count.
pub(crate) struct HilbertOrder {
    rows: usize,
    width: u32,
    /// One for each block of `summarize_points`.
    summaries: Buffer<Summary>,
    pub bounds: Buffer<[[f32; 3]; 2]>,
}

impl HilbertOrder {
    pub fn bytes() -> f64 {
        array_bytes::<Summary>(&[THREADS + 1])
    }

    pub fn new(cuda: &Cuda, rows: usize, width: usize) -> Result<Self> {
        let summaries = cuda.alloc(rows.div_ceil(THREADS).min(THREADS))?;
        Ok(Self { rows, width: width as u32, summaries, bounds: cuda.alloc(1)? })
    }

    /// Finds the bounds, perhaps after moving the mean to the origin.
    pub fn measure(&self, cuda: &Cuda, positions: &Buffer<f32>, moves: bool) -> Result<()> {
        let Self { width, summaries, bounds, .. } = self;
        let (config, rows) = (LaunchConfig::blocks(summaries.len(), THREADS), self.rows as u32);
        launch!(cuda, POINTS.summarize_points, config, positions, rows, width, summaries)?;
        launch!(
            cuda,
            POINTS.centre_points,
            config,
            positions,
            rows,
            width,
            summaries,
            u32::from(moves),
            bounds
        )
    }

    /// Each point's index on the curve through `dims` axes of the last bounds, in `bits` each, and its number, sorted.
    pub fn sorted(
        &self,
        cuda: &Cuda,
        positions: &Buffer<f32>,
        dims: u32,
        bits: u32,
    ) -> Result<Buffer<[u32; 2]>> {
        let pairs = cuda.alloc(self.rows)?;
        let (config, rows) = (LaunchConfig::threads(self.rows, THREADS), self.rows as u32);
        launch!(
            cuda,
            POINTS.hilbert_indices,
            config,
            positions,
            rows,
            self.width,
            dims,
            bits,
            self.bounds,
            pairs
        )?;
        cuda.sort_pairs(pairs, u32::MAX >> (u32::BITS - dims * bits))
    }
}
