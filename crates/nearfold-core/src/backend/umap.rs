//! Kernels of the UMAP optimiser, in any number of dimensions.
//!
//! Each vertex owns its update and reads the others from the last epoch's layout, so nothing races. With
//! `δ = y_i − y_j`, `s = ‖δ‖² + TINY` and `t = a sᵇ`, one epoch does this for every row at once:
//!
//! ```text
//! attraction = Σ_edges w_ij · 2b t / (s (1 + t)) · δ
//! repulsion = Σ_negatives clamp(2b · strength / ((SOFTENING + s) (1 + t)) · δ, ±CLIP)      per coordinate
//! g = repulsion_share · negative_rate · d_i / m_i · repulsion − 2 · attraction + force
//! mean = β₁ · mean + (1 − β₁) · g;   square = β₂ · square + (1 − β₂) · g²               per coordinate
//! y = y + step · mean / (√square + EPSILON)
//! ```
//!
//! `d_i = Σ_j w_ij`, and `force`, `mean` and `square` start at 0. The forces are the expectation of umap-learn's
//! sampled ones, where an edge moves both of its ends. `sᵇ` may be off by one part in a thousand. The graph need not
//! be symmetric: a row without edges of its own stays still, and others may hold on to it.
//!
//! Row `i` has `m_i` = [`UmapForces::negatives`] of them. They are the entries of the epoch's pool from
//! [`UmapEpoch::window`] on, and entry `p` of the pool is row [`UmapEpoch::pool_row`].

use super::anchors::Anchors;
use super::graphs::Graphs;
use super::tables::Tables;
use crate::data::Matrix;
use crate::error::Result;
use crate::random::hash32;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UmapForces {
    pub a: f32,
    pub b: f32,
    pub repulsion: f32,
    pub negative_rate: f32,
    /// Adam's `β₁`.
    pub momentum: f32,
}

impl UmapForces {
    /// Keeps the attraction between coincident points finite.
    pub const TINY: f32 = 1e-12;
    /// As in umap-learn.
    pub const SOFTENING: f32 = 1e-3;
    /// As in umap-learn.
    pub const CLIP: f32 = 4.0;
    /// For new rows, and for a run too short for a higher one to settle. Stored models depend on it.
    pub const LOW_MOMENTUM: f32 = 0.5;
    pub const BETA_2: f32 = 0.9;
    pub const EPSILON: f32 = 1e-7;
    /// Negatives come in whole groups, which fill vector lanes.
    pub const GROUP: usize = 16;
    /// Bounds a hub's work. Each of its negatives then weighs more.
    pub const MAX_NEGATIVES: usize = 1024;

    /// The number of negatives for a vertex of weighted degree `degree`.
    #[inline]
    pub fn negatives(&self, degree: f32) -> usize {
        let groups = (self.negative_rate * degree / Self::GROUP as f32).ceil() as usize;
        groups.clamp(1, Self::MAX_NEGATIVES / Self::GROUP) * Self::GROUP
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C)]
pub struct UmapEpoch {
    /// The learning rate, with Adam's corrections for bias folded in.
    pub step: f32,
    /// Multiplies the repulsion in this epoch.
    pub repulsion_share: f32,
    pub key: u32,
    pub pool_first: u32,
    /// Coprime to the number of rows, so that the pool visits them evenly.
    pub pool_stride: u32,
}

impl UmapEpoch {
    /// Few enough entries to stay in cache.
    pub const MAX_POOL: usize = 65_536;
    /// Up to so many rows, the pool has an entry for each.
    const MIN_POOL: usize = 8192;
    /// Between those two sizes it has one for so many rows, since copying every row takes a tenth of an epoch.
    const POOL_PERIOD: usize = 8;

    /// Windows start in this many first entries of the pool.
    #[inline]
    pub fn windows(rows: usize) -> usize {
        (rows / Self::POOL_PERIOD).clamp(Self::MIN_POOL, Self::MAX_POOL).min(rows)
    }

    pub fn pool_length(rows: usize) -> usize {
        Self::windows(rows) + UmapForces::MAX_NEGATIVES
    }

    #[inline]
    pub fn pool_row(&self, entry: usize, rows: usize) -> usize {
        ((u64::from(self.pool_first) + entry as u64 * u64::from(self.pool_stride)) % rows as u64) as usize
    }

    /// Where the negatives of `row`, in the graph's numbering, start in the pool.
    #[inline]
    pub fn window(&self, row: u32, rows: usize) -> usize {
        // With two 32-bit factors, the product vectorises.
        ((u64::from(hash32(row ^ self.key)) * u64::from(Self::windows(rows) as u32)) >> 32) as usize
    }
}

pub trait UmapKernels: Graphs {
    type Umap;

    fn umap_begin(&self, graph: Self::Graph, start: Self::Dense, forces: UmapForces) -> Result<Self::Umap>;

    /// Runs these epochs. How they are split among calls does not change a bit.
    fn umap_iterate(&self, state: &mut Self::Umap, epochs: &[UmapEpoch]) -> Result<()>;

    /// Sets each row's `force` for the epochs that follow.
    fn umap_set_force(&self, state: &mut Self::Umap, force: Self::Dense) -> Result<()>;

    /// The layout as it stands, in the graph's order of rows.
    fn umap_layout(&self, state: &Self::Umap) -> Result<Self::Dense>;

    fn umap_bytes(&self, rows: usize, k: usize, dims: usize) -> f64;
}

/// Each epoch is the optimiser's (see [`UmapKernels`]), with the anchors for edges, a
/// `repulsion_share` of 1, and negatives that are the pool's columns from [`UmapPlacing::window`] on.
#[derive(Debug, Clone, PartialEq)]
pub struct UmapPlacing {
    pub forces: UmapForces,
    /// Each epoch's step.
    pub steps: Vec<f32>,
}

impl UmapPlacing {
    /// A pool has this many columns, and [`UmapForces::MAX_NEGATIVES`] more.
    pub const WINDOWS: usize = 1 << 15;

    #[inline]
    pub fn window(key: u32, epoch: u32) -> usize {
        hash32(key ^ hash32(epoch)) as usize % Self::WINDOWS
    }
}

/// Places new rows on a fixed UMAP map.
pub trait UmapPlacingKernels: Tables {
    /// `pool` has a row for each axis, and a point of the map in each column.
    fn place_umap(
        &self,
        map: &Self::Table<'_>,
        pool: &Self::Table<'_>,
        anchors: &Anchors,
        spec: &UmapPlacing,
    ) -> Result<Matrix>;
}
