//! The affinities, in the points' order, and the sweep over them that sums t-SNE's attraction.

use std::ops::RangeInclusive;

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use super::kernels::{BLOCK_SUM_BYTES, GRADIENT, carveout};
use super::points::Points;
use super::tiles::{FixedPointSweep, LARGE_BLOCK_ROWS};
use crate::graph::{Adjacency, PackedEdges};
use crate::runtime::{Buffer, Cuda, LaunchConfig, Stream};

/// These graphs are swept in a packed copy, unless a [`FixedPointSweep`] suits them.
/// A smaller one gains nothing, and a larger one needs the memory.
const PACKED_ROWS: RangeInclusive<usize> = 1000..=1 << 23;
/// Small blocks of few rows balance the multiprocessors' loads, and leave room for the mesh's kernels beside them.
const BLOCK_ROWS: usize = 64;
const THREADS: usize = 512;
/// With fewer rows, blocks take half as many, so that every multiprocessor has some.
const FEW_ROWS: usize = 20_000;
/// From here on, it matters more that a multiprocessor's rows share their neighbours, and that all of L1 holds those.
const MANY_ROWS: usize = 300_000;
const LARGE_THREADS: usize = 1024;

pub(super) struct Attraction {
    pub affinities: Adjacency,
    swept: Swept,
    /// Whether any copy has the present order.
    is_filled: bool,
    pub forces: Buffer<f32>,
}

/// The form in which the affinities are read.
enum Swept {
    AsTheyAre,
    Packed(PackedEdges),
    FixedPoint(FixedPointSweep),
}

impl Attraction {
    /// Beside the affinities.
    pub fn bytes(cuda: &Cuda, rows: usize, k: usize, dims: usize) -> f64 {
        // More rows may be few enough once their duplicates are merged.
        let packed = PackedEdges::bytes(rows.min(*PACKED_ROWS.end()), k);
        packed
            .max(f64::from(FixedPointSweep::suits(cuda, rows, dims)) * FixedPointSweep::bytes(cuda, rows, k))
            + Points::force_bytes(rows, dims)
    }

    /// With the order.
    pub fn renumbering_bytes(cuda: &Cuda, rows: usize, k: usize) -> f64 {
        let graph = match PACKED_ROWS.contains(&rows) {
            true => Adjacency::in_place_renumbering_bytes(rows),
            false => Adjacency::renumbering_bytes(cuda, rows, k),
        };
        array_bytes::<[u32; 2]>(&[rows]) + graph
    }

    pub fn new(cuda: &Cuda, affinities: Adjacency, points: &Points) -> Result<Self> {
        let rows = affinities.rows();
        let swept = if FixedPointSweep::suits(cuda, rows, points.dims as usize) {
            Swept::FixedPoint(FixedPointSweep::new(cuda, &affinities)?)
        } else if PACKED_ROWS.contains(&rows) {
            Swept::Packed(PackedEdges::new(cuda, &affinities)?)
        } else {
            Swept::AsTheyAre
        };
        Ok(Self { affinities, swept, is_filled: false, forces: cuda.alloc(points.positions.len())? })
    }

    pub fn renumber(&mut self, cuda: &Cuda, order: &Buffer<[u32; 2]>) -> Result<()> {
        self.is_filled = false;
        match self.swept {
            Swept::AsTheyAre => self.affinities.renumber(cuda, order),
            _ => self.affinities.renumber_in_place(cuda, order),
        }
    }

    /// Comes before [`sum`](Self::sum), which may be recorded and so cannot allocate.
    pub fn prepare(&mut self, cuda: &Cuda) -> Result<()> {
        match (std::mem::replace(&mut self.is_filled, true), &self.swept) {
            (false, Swept::Packed(copy)) => copy.fill(cuda, &self.affinities),
            (false, Swept::FixedPoint(copy)) => copy.fill(cuda, &self.affinities),
            _ => Ok(()),
        }
    }

    /// Fills `forces`.
    pub fn sum(&self, stream: &Stream, points: &Points, dof: f32, backwards: bool) -> Result<()> {
        let (graph, [planar, spatial]) = match &self.swept {
            Swept::AsTheyAre => (self.affinities.view(), ["attraction_2d", "attraction_3d"]),
            Swept::Packed(copy) => (copy.view(), ["attraction_2d_packed", "attraction_3d_packed"]),
            Swept::FixedPoint(copy) => {
                return copy.sum(stream, &self.affinities, &points.positions, dof, &self.forces);
            }
        };
        let rows = self.affinities.rows();
        let shared = carveout(BLOCK_SUM_BYTES);
        let (block_rows, threads, shared) = match rows {
            ..FEW_ROWS => (BLOCK_ROWS / 2, THREADS, shared),
            FEW_ROWS..MANY_ROWS => (BLOCK_ROWS, THREADS, shared),
            _ => (LARGE_BLOCK_ROWS, LARGE_THREADS, 0),
        };
        let config = LaunchConfig::blocks(rows.div_ceil(block_rows), threads).carveout(shared);
        stream.launch(
            &GRADIENT,
            if points.width == 2 { planar } else { spatial },
            config,
            &[&graph, &points.positions, &dof, &u32::from(backwards), &self.forces],
        )
    }
}
