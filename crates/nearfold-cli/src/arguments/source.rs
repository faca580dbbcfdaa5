//! The flags that give neighbours, distances or a graph in place of a search.

use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct SourceArgs {
    /// Take the neighbours from this file, as `nearfold knn` writes it, instead of searching
    #[arg(long, value_name = "FILE.npz", conflicts_with_all = ["search", "recall", "batch"])]
    pub knn: Option<PathBuf>,
    /// The input is a square matrix of the distances between rows
    #[arg(long, conflicts_with_all = ["knn", "search", "recall", "metric", "pca", "standardize", "counts", "batch", "target_sum", "genes", "clip", "diversity"])]
    pub distances: bool,
    /// The input is a graph, as a square matrix of edge weights, and is used as it is
    #[arg(long, conflicts_with_all = ["distances", "knn", "search", "recall", "metric", "pca", "standardize", "counts", "batch", "target_sum", "genes", "clip", "diversity"])]
    pub from_graph: bool,
}

impl SourceArgs {
    /// The flag that makes the input a square matrix, if one does.
    pub fn square_flag(&self) -> Option<&'static str> {
        self.distances.then_some("--distances").or(self.from_graph.then_some("--from-graph"))
    }
}
