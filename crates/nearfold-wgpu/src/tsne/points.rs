//! t-SNE's points: their bounding box, their order along a Hilbert curve, and renumbering them in that order.

use nearfold_core::Result;
use nearfold_core::backend::{Tree, array_bytes, renumbering_bits};

use crate::device::{Dense, padded_width};
use crate::graph::SparseGraph;
use crate::kernels::{POINTS_2, POINTS_4, THREADS};
use crate::runtime::{Buffer, LaunchConfig, Module, Wgpu, launch};
use crate::sort;

/// As in `gather_edges`.
const LANES: usize = 16;

pub(super) struct Points {
    /// Padded.
    pub positions: Dense,
    pub dims: usize,
    /// The minimum and maximum that were last found. The latter's last coordinate is 0 only if all points are finite.
    pub corners: Buffer<[f32; 4]>,
    /// Three for each workgroup that finds them.
    summaries: Buffer<[f32; 4]>,
}

impl Points {
    pub fn new(gpu: &Wgpu, layout: &Dense) -> Result<Self> {
        let (positions, dims) = (gpu.with_width(layout, padded_width(layout.columns))?, layout.columns);
        let summaries = gpu.alloc(3 * layout.rows.div_ceil(THREADS).min(THREADS))?;
        Ok(Self { positions, dims, corners: gpu.alloc(2)?, summaries })
    }

    fn module(&self) -> &'static Module {
        if self.dims <= 2 { &POINTS_2 } else { &POINTS_4 }
    }

    /// With `recentre`, first moves the points' mean to the origin.
    pub fn find_corners(&self, gpu: &Wgpu, recentre: bool) -> Result<()> {
        let Self { positions: Dense { values: positions, rows, .. }, corners, summaries, .. } = self;
        let groups = summaries.len() / 3;
        launch!(gpu, self.module() => summarize, LaunchConfig::groups(groups);
            positions, summaries, rows, groups)?;
        launch!(gpu, self.module() => centre, LaunchConfig::groups(groups);
            positions, summaries, corners, rows, groups, recentre)
    }

    /// The order of a Barnes-Hut tree.
    pub fn tree_order(&self, gpu: &Wgpu) -> Result<Buffer<u32>> {
        self.find_corners(gpu, false)?;
        self.curve_order(gpu, Tree::curve_bits(self.dims))
    }

    /// The points' numbers along a Hilbert curve through the last corners, with so many `bits` for each axis.
    fn curve_order(&self, gpu: &Wgpu, bits: u32) -> Result<Buffer<u32>> {
        let (Dense { values: positions, rows, .. }, dims) = (&self.positions, self.dims);
        let places = gpu.alloc(*rows)?;
        launch!(gpu, self.module() => hilbert_index, LaunchConfig::threads(*rows).with_cost(500);
            positions, corners = self.corners, places, rows, dims, bits)?;
        gpu.argsort(&places, (1 << (bits as usize * dims)) - 1)
    }
}

/// The points that are being optimised, with their graph, in the order of the last renumbering.
pub(super) struct MovingPoints {
    pub graph: SparseGraph,
    pub points: Points,
    /// Each point's velocity, and then its gains.
    pub motions: Buffer<f32>,
    /// The caller's row for each point.
    pub order: Buffer<u32>,
}

impl MovingPoints {
    /// Positions, velocities and gains, and the order.
    pub fn bytes(rows: usize, dims: usize) -> f64 {
        array_bytes::<f32>(&[3, rows, padded_width(dims)]) + array_bytes::<u32>(&[rows])
    }

    /// The curve's order and its inverse, and then either the sort or a copy of the points and the graph.
    pub fn renumbering_bytes(rows: usize, k: usize, dims: usize) -> f64 {
        let copies = Self::bytes(rows, dims) + SparseGraph::bytes(rows, k);
        array_bytes::<u32>(&[2, rows]) + copies.max(sort::bytes(rows))
    }

    pub fn new(gpu: &Wgpu, graph: SparseGraph, start: &Dense) -> Result<Self> {
        let (points, rows) = (Points::new(gpu, start)?, start.rows);
        let motions = gpu.alloc(2 * points.positions.values.len())?;
        launch!(gpu, points.module() => reset_gains, LaunchConfig::threads(rows); motions, rows)?;
        Ok(Self { graph, points, motions, order: gpu.iota(rows)? })
    }

    /// Numbers the points along the curve, so that the attraction finds a point's neighbours in the caches.
    pub fn renumber(&mut self, gpu: &Wgpu) -> Result<()> {
        let (module, rows, old_offsets) = (self.points.module(), self.graph.rows(), &self.graph.offsets);
        let sorted = self.points.curve_order(gpu, renumbering_bits(self.points.dims))?;
        let places = gpu.alloc::<u32>(rows)?;
        let (positions, motions) = (gpu.alloc(self.motions.len() / 2)?, gpu.alloc(self.motions.len())?);
        let (order, offsets, edges) =
            (gpu.alloc(rows)?, gpu.alloc(rows + 1)?, gpu.alloc(self.graph.edges.len())?);
        launch!(gpu, module => gather_points, LaunchConfig::threads(rows);
            sorted, old_positions = self.points.positions.values, old_motions = self.motions,
            old_order = self.order, old_offsets, positions, motions, order, places, offsets, rows)?;
        gpu.prefix_sums(&offsets)?;
        launch!(gpu, module => gather_edges, self.graph.edge_config(LANES, 1, 40);
            sorted, places, old_offsets, old_edges = self.graph.edges, offsets, edges, rows)?;
        (self.points.positions.values, self.motions, self.order) = (positions, motions, order);
        self.graph = SparseGraph { offsets, edges };
        Ok(())
    }

    /// In the caller's order.
    pub fn layout(&self, gpu: &Wgpu) -> Result<Dense> {
        let Dense { values: ref old_positions, rows, columns } = self.points.positions;
        let padded = gpu.dense(rows, columns)?;
        launch!(gpu, self.points.module() => restore_order, LaunchConfig::threads(rows);
            old_positions, old_order = self.order, positions = padded.values, rows)?;
        gpu.with_width(&padded, self.points.dims)
    }
}
