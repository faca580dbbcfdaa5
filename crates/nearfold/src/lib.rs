//! t-SNE and UMAP on the CPU or a GPU.
//!
//! An [`Engine`] says where to compute, and options say what. Every result carries a [`Report`].
//!
//! ```
//! use nearfold::{Engine, Matrix, TsneOptions};
//!
//! let data = Matrix::from_fn(300, 8, |row, column| ((row % 3) * 10) as f32 + ((row * column) as f32).sin());
//! let map = Engine::new().threads(2).tsne(&data, &TsneOptions::new().perplexity(20.0).seed(1))?;
//! assert_eq!((map.layout().rows(), map.layout().columns()), (300, 2));
//! println!("{}", map.report().to_json());
//! # Ok::<(), nearfold::Error>(())
//! ```
//!
//! The features `cuda` and `wgpu` (Metal and Vulkan) are on by default. Hidden items, and the `nearfold-*` crates,
//! are internal.

#![warn(missing_docs)]

// In the order that data passes through them. Each imports only from those above it.
mod call;

mod input;

mod preprocess;

mod reduce;

mod neighbors;

mod graph;

mod cluster;

mod layout;

mod model;

mod transform;

mod update;

mod landmarks;

mod evaluate;

mod engine;

#[cfg(target_os = "linux")]
#[doc(hidden)]
pub use call::memory::adapt_to_ulimit;
pub use call::{
    Backend, BatchReport, ClusterReport, CountsReport, DeviceInfo, LandmarkReport, MemoryReport, PcaReport,
    Report, Snapshot, UpdateReport, devices,
};
pub use cluster::Clustering;
pub use engine::Engine;
pub use evaluate::{Comparison, Evaluation, NeighborhoodScores, RowScores};
pub use graph::{LocalRadii, NeighborGraph};
pub use input::{Inputs, Labels, RawData};
pub use landmarks::Selection;
pub use layout::Embedding;
pub use model::Model;
pub use nearfold_cells::blocks::RowBlocks;
pub use nearfold_core::index::SearchReport;
pub use nearfold_core::method::umap::SetOperation;
pub use nearfold_core::method::{MapOptions, TsneReport};
pub use nearfold_core::options::{
    AffinityKind, ClusterAlgorithm, ClusterOptions, CompareOptions, EdgeWeights, EvaluateOptions, GraphKind,
    Init, KnnOptions, Landmarks, OptionInfo, OptionKind, OptionValue, Options, PcaOptions, PcaSolver,
    ReduceOptions, RepulsionMethod, SearchMethod, SearchOptions, TargetMetric, TsneOptions, UmapOptions,
    UpdateOptions,
};
#[doc(hidden)]
pub use nearfold_core::table::scaling::arcsinh;
pub use nearfold_core::{
    DeviceMatrix, DeviceView, Error, Graph, Input, Mapping, Matrix, MatrixView, Metric, Neighbors, Observer,
    Progress, Result, SparseMatrix, SparseView, Stage, StageTime, Warning, choose_origin,
};
pub use neighbors::Knn;
pub use preprocess::Pca;
pub use reduce::Reduction;
pub use transform::{Connections, Placement, Placer, Prediction, Reconstruction};
pub use update::Update;

/// For a front end that searches shards on many machines.
#[doc(hidden)]
pub mod shards {
    pub use nearfold_core::Threads;
    pub use nearfold_core::index::recall;
    pub use nearfold_core::index::shards::{
        ATTEMPTS, Cells, Router, least_shard_rows, merge_lists, stretches,
    };

    pub use crate::neighbors::distributed::ShardedSearch;
}
