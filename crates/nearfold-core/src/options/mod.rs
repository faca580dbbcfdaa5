//! Options: their defaults, their checks, and the plans that they resolve to for one input.
//!
//! A default that cannot apply to an input is lowered, with a warning. An explicit value is an error.

mod cluster;
mod curve;
mod declare;
mod landmarks;
mod pca;
mod search;
mod shape;
mod tsne;
mod umap;

pub use cluster::{ClusterAlgorithm, ClusterOptions, ClusterPlan, EdgePlan, EdgeWeights};
pub use landmarks::Landmarks;
pub use pca::{PcaOptions, PcaPlan, PcaSolver};
pub use search::{KnnOptions, KnnPlan, SearchMethod, SearchOptions, SearchPlan};
pub use shape::InputShape;
pub use tsne::{AffinityKind, RepulsionMethod, TsneOptions, TsnePhase, TsnePlan};
pub use umap::{GraphKind, UmapOptions, UmapPlan};

use crate::choice::named_choice;
use crate::error::{Result, require};

/// The seed of a run that names none.
pub const DEFAULT_SEED: u64 = 0;

/// Row indices are `u32`, and the largest marks a missing neighbour.
pub const MAX_ROWS: usize = u32::MAX as usize - 1;
/// A row of this many takes 64 MiB, and a count of columns is still exact in `f32`.
const MAX_DENSE_COLUMNS: usize = 1 << 24;

named_choice! {
    /// Where the optimiser starts.
    Init("init") {
        /// The leading principal components.
        #[default]
        Pca = "pca",
        /// The graph's smoothest eigenvectors.
        Spectral = "spectral",
        /// Uniform noise.
        Random = "random",
    }
}

fn positive(name: &'static str, value: f32) -> Result<f32> {
    require(value > 0.0 && value.is_finite(), name, value, "it must be a positive number").map(|()| value)
}

fn not_negative(name: &'static str, value: f32) -> Result<f32> {
    require(value >= 0.0 && value.is_finite(), name, value, "it must be a number from 0 up").map(|()| value)
}

fn within<T: PartialOrd + Copy + std::fmt::Display>(
    name: &'static str,
    value: T,
    low: T,
    high: T,
) -> Result<T> {
    require(low <= value && value <= high, name, value, format!("it must be from {low} to {high}"))
        .map(|()| value)
}
