//! t-SNE's points, numbered along a Hilbert curve through the layout so that neighbours lie close in memory.

use nearfold_core::Result;
use nearfold_core::backend::{Bounds, array_bytes};

use crate::device::Dense;
use crate::hilbert::{HilbertOrder, POINTS, THREADS};
use crate::runtime::{Buffer, Cuda, LaunchConfig};
use crate::sort::sort_bytes;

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
    curve: HilbertOrder,
}

impl Points {
    /// A vector for each point.
    pub fn force_bytes(rows: usize, dims: usize) -> f64 {
        array_bytes::<f32>(&[rows, width_for(dims)])
    }

    /// Positions, velocities and gains; the order; and the curve.
    pub fn bytes(rows: usize, dims: usize) -> f64 {
        3.0 * Self::force_bytes(rows, dims) + array_bytes::<u32>(&[rows]) + HilbertOrder::bytes()
    }

    /// The sorted pairs, beside the sort's scratch space and then beside a copy of the points.
    pub fn renumbering_bytes(rows: usize, dims: usize) -> f64 {
        array_bytes::<[u32; 2]>(&[rows]) + sort_bytes(rows).max(Self::bytes(rows, dims))
    }

    pub fn new(cuda: &Cuda, start: &Dense) -> Result<Self> {
        let (rows, width) = (start.rows, width_for(start.columns));
        let points = Self {
            dims: start.columns as u32,
            width: width as u32,
            positions: cuda.alloc(rows * width)?,
            motions: cuda.alloc(2 * rows * width)?,
            order: cuda.alloc(rows)?,
            curve: HilbertOrder::new(cuda, rows, width)?,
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
        points.curve.measure(cuda, positions, false).map(|()| points)
    }

    pub fn count(&self) -> u32 {
        self.order.len() as u32
    }

    pub fn centre(&self, cuda: &Cuda) -> Result<()> {
        self.curve.measure(cuda, &self.positions, true)
    }

    /// At the last centring.
    pub fn bounds(&self) -> Result<Bounds> {
        let corners = self.curve.bounds.get(0)?;
        // `Bounds` has two axes, but must not be finite if the third is not.
        let poison = if corners.iter().all(|corner| corner[2].is_finite()) { 0.0 } else { f32::NAN };
        let [min, max] = corners.map(|[x, y, _]| [x + poison, y]);
        Ok(Bounds { min, max })
    }

    /// Each point's index on the Hilbert curve through the last bounds, and its number, sorted.
    pub fn sorted(&self, cuda: &Cuda, bits: u32) -> Result<Buffer<[u32; 2]>> {
        self.curve.sorted(cuda, &self.positions, self.dims, bits)
    }

    /// Into the order of the [`sorted`](Self::sorted) `pairs`.
    pub fn renumber(&self, cuda: &Cuda, pairs: &Buffer<[u32; 2]>) -> Result<()> {
        let Self { width, positions, motions, order, .. } = self;
        let rows = self.count();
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
