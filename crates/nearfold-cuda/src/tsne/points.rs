//! t-SNE's points, numbered along a Hilbert curve through the layout so that neighbours lie close in memory.

use nearfold_core::Result;
use nearfold_core::backend::{Bounds, Tree};

use crate::device::Dense;
use crate::runtime::{Buffer, Cuda, LaunchConfig, Module, bytes};
use crate::sort::sort_bytes;

static POINTS: Module = module!("tsne_points");
/// As in the kernels.
const THREADS: usize = 256;

/// The kernels' `Summary`.
type Summary = [f64; 6];

fn width_for(dims: usize) -> usize {
    dims.next_multiple_of(2)
}

/// The buffers stay where they are, since recorded launches hold their addresses.
pub(super) struct Points {
    pub dims: u32,
    /// The floats in a position: 2, or 4 in three dimensions. The spare ones are 0, and no force moves them.
    pub width: u32,
    pub positions: Buffer<f32>,
    /// Velocity, then gains.
    pub motions: Buffer<f32>,
    /// The graph's row for each point.
    pub order: Buffer<u32>,
    /// One for each block of `summarize_points`.
    summaries: Buffer<Summary>,
    bounds: Buffer<[[f32; 3]; 2]>,
}

impl Points {
    /// A vector for each point.
    pub fn force_bytes(rows: usize, dims: usize) -> f64 {
        bytes::<f32>(&[rows, width_for(dims)])
    }

    /// Positions, velocities and gains; the order; and the summaries with the bounds.
    pub fn bytes(rows: usize, dims: usize) -> f64 {
        3.0 * Self::force_bytes(rows, dims) + bytes::<u32>(&[rows]) + bytes::<Summary>(&[THREADS + 1])
    }

    /// The sorted pairs, beside the sort's scratch space and then beside a copy of the points.
    pub fn renumber_bytes(rows: usize, dims: usize) -> f64 {
        bytes::<[u32; 2]>(&[rows]) + sort_bytes(rows).max(Self::bytes(rows, dims))
    }

    pub fn new(cuda: &Cuda, start: &Dense) -> Result<Self> {
        let (rows, width) = (start.rows, width_for(start.columns));
        let points = Self {
            dims: start.columns as u32,
            width: width as u32,
            positions: cuda.alloc(rows * width)?,
            motions: cuda.alloc(2 * rows * width)?,
            order: cuda.alloc(rows)?,
            summaries: cuda.alloc(rows.div_ceil(THREADS).min(THREADS))?,
            bounds: cuda.alloc(1)?,
        };
        let Self { dims, width, positions, motions, order, .. } = &points;
        launch!(
            cuda,
            POINTS.reset_points,
            points.config(),
            start.values,
            rows as u32,
            dims,
            width,
            positions,
            motions,
            order
        )?;
        points.measure(cuda, false).map(|()| points)
    }

    pub fn count(&self) -> u32 {
        self.order.len() as u32
    }

    pub fn centre(&self, cuda: &Cuda) -> Result<Bounds> {
        self.measure(cuda, true)?;
        let corners = self.bounds.get(0)?;
        // `Bounds` has two axes, but must not be finite if the third is not.
        let poison = if corners.iter().all(|corner| corner[2].is_finite()) { 0.0 } else { f32::NAN };
        let [min, max] = corners.map(|[x, y, _]| [x + poison, y]);
        Ok(Bounds { min, max })
    }

    /// Finds the bounds, perhaps after moving the mean to the origin.
    fn measure(&self, cuda: &Cuda, moves: bool) -> Result<()> {
        let Self { width, positions, summaries, bounds, .. } = self;
        let (config, rows) = (LaunchConfig::blocks(summaries.len(), THREADS), self.count());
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

    /// Each point's index on the Hilbert curve through the last bounds, and its number, sorted.
    pub fn sorted(&self, cuda: &Cuda) -> Result<Buffer<[u32; 2]>> {
        let Self { dims, width, positions, bounds, .. } = self;
        let (bits, pairs) = (Tree::curve_bits(*dims as usize), cuda.alloc(self.order.len())?);
        launch!(
            cuda,
            POINTS.hilbert_indices,
            self.config(),
            positions,
            self.count(),
            width,
            dims,
            bits,
            bounds,
            pairs
        )?;
        cuda.sort_pairs(pairs, (1 << (dims * bits)) - 1)
    }

    pub fn renumber(&self, cuda: &Cuda) -> Result<()> {
        let Self { width, positions, motions, order, .. } = self;
        let (pairs, rows) = (self.sorted(cuda)?, self.count());
        let old = (positions.try_clone()?, motions.try_clone()?, order.try_clone()?);
        launch!(
            cuda,
            POINTS.gather_points,
            self.config(),
            pairs,
            rows,
            width,
            old.0,
            old.1,
            old.2,
            positions,
            motions,
            order
        )
    }

    pub fn layout(&self, cuda: &Cuda) -> Result<Dense> {
        let Self { dims, width, positions, order, .. } = self;
        let layout = Dense::alloc(cuda, order.len(), *dims as usize)?;
        launch!(
            cuda,
            POINTS.restore_order,
            self.config(),
            positions,
            order,
            self.count(),
            width,
            dims,
            layout.values
        )?;
        Ok(layout)
    }

    fn config(&self) -> LaunchConfig {
        LaunchConfig::threads(self.order.len(), THREADS)
    }
}
