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
//! What is documented here stays compatible. Hidden items, and the `nearfold-*` crates, are internal.

#![warn(missing_docs)]

mod calls;
mod cluster;
mod compare;
mod copies;
mod devices;
mod distances;
mod engine;
mod evaluate;
mod finder;
mod inputs;
mod landmarks;
mod memory;
mod model;
mod opened;
mod pipeline;
mod placer;
mod preprocess;
mod report;
mod results;

pub use cluster::{ClusterReport, Clustering};
pub use compare::{CompareOptions, Comparison};
pub use devices::{Backend, Device, devices};
pub use engine::Engine;
pub use evaluate::{EvaluateOptions, Evaluation, NeighborhoodScores, RowScores};
pub use inputs::Inputs;
pub use model::Model;
pub use nearfold_core::options::{
    AffinityKind, ClusterAlgorithm, ClusterOptions, EdgeWeights, GraphKind, Init, KnnOptions, Landmarks,
    PcaOptions, PcaSolver, RepulsionMethod, SearchMethod, SearchOptions, TsneOptions, UmapOptions,
};
pub use nearfold_core::search::SearchReport;
pub use nearfold_core::{
    DeviceMatrix, DeviceView, Error, Graph, Input, Matrix, MatrixView, Metric, Neighbors, Observer, Progress,
    Result, SparseMatrix, SparseView, Stage, choose_origin,
};
pub use pipeline::Snapshot;
pub use placer::Placer;
pub use report::{LandmarkReport, MemoryReport, PcaReport, Report, StageTime, TsneReport};
pub use results::{Embedding, Knn, NeighborGraph, Pca, Placement, Selection};
