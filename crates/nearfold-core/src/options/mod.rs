//! Options: their defaults, their checks, and the plans that they resolve to for one input.
//!
//! Each option is one entry in an `options!` declaration; `declare.rs` explains the entries.
//! A default that cannot apply to an input is lowered, with a warning. An explicit value is an error.

mod by_name;
mod checks;
mod cluster;
mod compare;
mod curve;
mod declare;
mod density;
mod evaluate;
mod init;
mod knn;
mod landmarks;
mod pca;
mod record;
mod reduce;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod tsne;
mod umap;
mod update;
mod value;

pub use by_name::{OptionInfo, Options};
pub use cluster::{ClusterAlgorithm, ClusterOptions, ClusterPlan, EdgePlan, EdgeWeights};
pub use compare::{CompareOptions, ComparePlan};
pub use declare::DEFAULT_SEED;
pub use density::DensityPlan;
pub use evaluate::{EvaluateOptions, EvaluatePlan};
pub use init::Init;
pub use knn::{KnnOptions, KnnPlan};
pub use landmarks::Landmarks;
pub use pca::{PcaOptions, PcaPlan, PcaSolver};
pub(crate) use record::{TsneRecord, UmapRecord};
pub use reduce::{ReduceOptions, ReducePlan};
pub use search::{SearchMethod, SearchOptions, SearchPlan};
pub use shape::{InputShape, MAX_ROWS};
pub use tsne::{AffinityKind, RepulsionMethod, TsneOptions, TsnePhase, TsnePlan};
pub(crate) use umap::REPULSION_GAIN;
pub use umap::{GraphKind, TargetMetric, TargetPlan, UmapOptions, UmapPlan};
pub use update::{UpdateOptions, UpdatePlan};
pub use value::{OptionKind, OptionValue};
