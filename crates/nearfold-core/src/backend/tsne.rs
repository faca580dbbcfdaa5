//! Kernels of the t-SNE optimiser, in one to three dimensions.
//!
//! With `w_ij = 1 / (1 + ‖y_i − y_j‖² / dof)`, `q_ij = w_ij^dof` and `Z = Σ_{i≠j} q_ij`, one iteration does this
//! for every row at once:
//!
//! ```text
//! g = exaggeration · Σ_j p_ij w_ij (y_i − y_j)  −  Σ_j q_ij w_ij (y_i − y_j) / Z  −  force
//! gain = if sign(g) ≠ sign(v) { gain + 0.2 } else { 0.8 · gain + 0.01 }      per coordinate; sign(0) = 0
//! v = momentum · v − learning_rate · gain · g,  shortened to max_step if longer
//! y = y + v
//! ```
//!
//! `v` and `force` start at 0, and `gain` at 1. A pinned row's gain is 0, and stays so. The graph need not be symmetric.

use super::anchors::Anchors;
use super::graphs::Graphs;
use super::tables::Tables;
use crate::data::Matrix;
use crate::error::Result;

/// A square mesh for the repulsion in two dimensions. Node `(a, b)` lies at `origin + spacing · (a, b)`.
///
/// A point at `u = (y − origin) / spacing`, clamped to `[1, nodes − 2 − 2⁻¹⁰]`, spreads a unit charge over
/// nodes `⌊u⌋ − 1 ..= ⌊u⌋ + 2` of each axis with cubic B-spline weights. The charges are convolved with
/// `q` by an FFT of side `N = 2 · nodes`, whose spectrum is divided on each axis by the square of
/// the spline's, `(2 + cos(2πf / N)) / 3`. Reading the result with the same splines gives `φ`, so that
/// `Z = Σ_i φ(y_i) − n` and `Σ_j q_ij w_ij (y_i − y_j) = −∇φ(y_i) / 2`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grid {
    pub nodes: usize,
    pub spacing: f32,
    pub origin: [f32; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Repulsion {
    /// Summed over all pairs.
    Exact,
    /// From a mesh. Its `nodes` and `spacing` change rarely, so the kernel's spectrum can be kept.
    Grid(Grid),
    /// From a [`Tree`].
    Tree(Tree),
}

/// Barnes-Hut over a tree whose shape follows from the number of points alone, so that it has no races and its
/// depth is `log₄ n`.
///
/// The points are sorted along a Hilbert curve whenever the layout is centred. Node `i` of level `l` holds the
/// points `4ˡ i .. 4ˡ (i + 1)`, and has their mass, centroid and box. Each [`Tree::GROUP`] consecutive points share
/// one walk, which takes a node without any of them as a single mass if `size² < theta² (floor + gap²)`. `size`
/// is the longest side of its box, `gap` runs from its centroid to the group's box, and `floor` is
/// [`Tree::floor`]: the kernel is smooth at short range, where the usual test would open every node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tree {
    pub theta: f32,
}

impl Tree {
    pub const GROUP: usize = 32;
    /// Opens every node.
    pub const EXACT: Self = Self { theta: 0.0 };

    pub fn floor(dof: f32) -> f32 {
        0.25 * dof.min(1.0)
    }

    /// The number of nodes in each level, from the points up to the root, which is above the groups.
    pub fn levels(points: usize) -> impl Iterator<Item = usize> {
        let reach = points.max(2 * Self::GROUP);
        let top = (reach - 1).ilog2() / 2 + 1;
        (0..=top).map(move |level| points.div_ceil(1 << (2 * level)))
    }

    /// The bits of each axis in a point's place on the curve.
    pub fn curve_bits(dims: usize) -> u32 {
        [24, 12, 10][dims - 1]
    }
}

/// As [`Tree::curve_bits`], for a GPU that renumbers its rows. Under exaggeration, whole clusters would share one cell of
/// the tree's curve.
pub fn renumbering_bits(dims: usize) -> u32 {
    [24, 16, 10][dims - 1]
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TsneStep {
    pub exaggeration: f32,
    pub learning_rate: f32,
    pub momentum: f32,
    /// May be infinite.
    pub max_step: f32,
    pub repulsion: Repulsion,
}

impl TsneStep {
    pub const GAIN_RISE: f32 = 0.2;
    pub const GAIN_DECAY: f32 = 0.8;
    pub const GAIN_FLOOR: f32 = 0.01;
    /// `Z` is kept above this, since a mesh can round a tiny one to nothing.
    pub const MIN_NORMALIZER: f64 = 1e-6;

    /// Each row's first velocity and then its first gains, `width` values each, as a GPU stores them.
    pub fn first_motions(pinned: &[bool], width: usize) -> Vec<f32> {
        let parts = pinned.iter().flat_map(|&pinned| [0.0, f32::from(!pinned)]);
        parts.flat_map(|value| std::iter::repeat_n(value, width)).collect()
    }
}

/// The box around a layout's first two axes. Not finite if any coordinate is not.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bounds {
    pub min: [f32; 2],
    pub max: [f32; 2],
}

/// What suits a back end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TsneProfile {
    /// Up to this many rows, exact repulsion is about as fast as the mesh.
    pub exact_rows: usize,
    /// Up to this many rows, the tree is faster than the mesh in two dimensions.
    pub tree_rows: usize,
    /// Up to this many rows, iterations are so short that it pays to ask for the bounds less often.
    pub quick_rows: usize,
    /// The values of [`Grid::nodes`] that it can transform, in rising order.
    pub grid_nodes: &'static [usize],
}

pub trait TsneKernels: Graphs {
    type Tsne;

    fn tsne_profile(&self) -> TsneProfile;

    fn tsne_begin(&self, affinities: Self::Graph, start: Self::Dense, dof: f32) -> Result<Self::Tsne>;

    /// Pins the marked rows, which then move only when the layout is centred. It comes before any other use of the state.
    fn tsne_pin(&self, state: &mut Self::Tsne, pinned: &[bool]) -> Result<()>;

    /// Sets each row's `force` for the iterations that follow.
    fn tsne_set_force(&self, state: &mut Self::Tsne, force: Self::Dense) -> Result<()>;

    /// Moves the layout's mean to the origin. Core calls this at fixed iterations, the 0th and every 10th among them,
    /// and once at the end. `iteration` lets a back end pick some of these to renumber its rows for locality.
    fn tsne_centre(&self, state: &mut Self::Tsne, iteration: usize) -> Result<()>;

    /// The layout's bounds, straight after it was centred. A GPU has to finish its work first, and then idles.
    fn tsne_bounds(&self, state: &Self::Tsne) -> Result<Bounds>;

    /// Runs `count` iterations. Running `a` and then `b` gives the same bits as running `a + b`.
    fn tsne_iterate(&self, state: &mut Self::Tsne, step: &TsneStep, count: usize) -> Result<()>;

    /// `Σ p_ij ln(p_ij Z / q_ij)`. It does not affect later iterations.
    fn tsne_divergence(&self, state: &mut Self::Tsne, repulsion: &Repulsion) -> Result<f64>;

    /// The layout as it stands, in the graph's order of rows.
    fn tsne_layout(&self, state: &Self::Tsne) -> Result<Self::Dense>;

    /// With a mesh of up to `nodes` a side, which is 0 for any other repulsion.
    fn tsne_bytes(&self, rows: usize, k: usize, dims: usize, nodes: usize) -> f64;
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

/// Places new rows on a fixed t-SNE map.
pub trait TsnePlacingKernels: Tables {
    /// `Σ_j q_j w_j (y − y_j) / Σ_j q_j` over the map's rows, for each row `y` of `targets`, in the terms of
    /// [`TsneKernels`]; or 0 where every `q_j` underflows. The targets come in whole groups.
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
}
