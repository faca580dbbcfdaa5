//! Kernels that place new rows on a fixed map. Each row descends alone, so no other row affects its place.

use super::tables::Tables;
use super::tsne::Tree;
use super::umap::UmapForces;
use crate::data::Matrix;
use crate::error::Result;
use crate::random::hash32;

/// What ties each new row to the map.
#[derive(Debug, Clone, PartialEq)]
pub struct Anchors {
    /// `k` rows of the map for each new row.
    pub rows: Vec<u32>,
    /// Their weights, of which some may be 0.
    pub weights: Vec<f32>,
    pub k: usize,
    pub start: Matrix,
    /// For each new row, a hash of its content.
    pub keys: Vec<u32>,
}

/// Where a field is known. Node `(a, b, c)` lies at `origin + spacing · (a, b, c)`, and is row
/// `a + nodes[0] · (b + nodes[1] · c)` of the field. An axis has at least 2 nodes, or 1 if the map lacks it.
///
/// The field is linear along each axis between nodes, and beyond the outer ones it keeps their values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lattice {
    pub nodes: [u32; 3],
    pub origin: [f32; 3],
    pub spacing: f32,
}

/// With `δ = y − y_j` and `v` from 0, each iteration does:
///
/// ```text
/// g = exaggeration · Σ_anchors weight · δ / (1 + ‖δ‖² / dof)  −  field(y)
/// v = momentum · v − learning_rate · g;   y = y + v
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TsnePlacing {
    pub lattice: Lattice,
    pub dof: f32,
    pub exaggeration: f32,
    pub learning_rate: f32,
    pub momentum: f32,
    pub iterations: u32,
}

/// Each epoch is the optimiser's (see [`UmapKernels`](super::UmapKernels)), with the anchors for edges, a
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

pub trait Placing: Tables {
    /// `Σ_j q_j w_j (y − y_j) / Σ_j q_j` over the map's rows, for each row `y` of `targets`, in the terms of
    /// [`TsneKernels`](super::TsneKernels); or 0 where every `q_j` underflows. The targets come in whole groups.
    fn repulsion_at(
        &self,
        map: &Self::Table<'_>,
        targets: &Self::Table<'_>,
        dof: f32,
        tree: Tree,
    ) -> Result<Matrix>;

    fn place_tsne(
        &self,
        map: &Self::Table<'_>,
        field: &Self::Table<'_>,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix>;

    /// `pool` has a row for each axis, and a point of the map in each column.
    fn place_umap(
        &self,
        map: &Self::Table<'_>,
        pool: &Self::Table<'_>,
        anchors: &Anchors,
        spec: &UmapPlacing,
    ) -> Result<Matrix>;
}
