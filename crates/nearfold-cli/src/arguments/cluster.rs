//! The flags of clustering, as a command and beside a map.

use std::path::PathBuf;

use clap::Args;
use nearfold::{ClusterAlgorithm, ClusterOptions, EdgeWeights};

use super::{InputArgs, RunArgs, SearchArgs, choice};

#[derive(Args)]
pub struct ClusterArgs {
    /// Write each row's cluster; 0 is the largest
    #[arg(short, long, value_name = "LABELS")]
    pub output: PathBuf,
    /// Take the neighbours from this file instead of searching
    #[arg(long, value_name = "FILE.npz", conflicts_with_all = ["search", "recall", "pca", "standardize"])]
    pub knn: Option<PathBuf>,
    /// The input is a square matrix of distances
    #[arg(long, conflicts_with_all = ["knn", "search", "recall", "metric", "pca", "standardize"])]
    pub distances: bool,
    /// The input is a square matrix of edge weights
    #[arg(long, conflicts_with_all = ["distances", "knn", "search", "recall", "metric", "pca", "standardize"])]
    pub from_graph: bool,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    parameters: ClusterParameters,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Clusters")]
struct ClusterParameters {
    /// How communities are found; Leiden's are always connected
    #[arg(long, value_parser = choice!(ClusterAlgorithm))]
    algorithm: Option<ClusterAlgorithm>,
    /// A higher one gives more and smaller clusters
    #[arg(long, value_name = "X")]
    resolution: Option<f64>,
    /// Runs of the algorithm, each from the last one's result [default: until modularity settles]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Neighbours for each row, counting itself
    #[arg(short = 'k', long, value_name = "K", conflicts_with = "from_graph")]
    neighbors: Option<usize>,
    /// Weigh an edge by shared neighbours, as UMAP does, by distance, or not at all
    #[arg(long, value_name = "KIND", value_parser = choice!(EdgeWeights), conflicts_with = "from_graph")]
    weights: Option<EdgeWeights>,
    /// Join two rows only if each lists the other
    #[arg(long, conflicts_with = "from_graph")]
    mutual: bool,
    /// Leave out the edges that weigh less than this
    #[arg(long, value_name = "X")]
    prune: Option<f32>,
}

impl ClusterArgs {
    pub fn options(&self) -> ClusterOptions {
        let given = &self.parameters;
        ClusterOptions::new()
            .algorithm(given.algorithm)
            .resolution(given.resolution)
            .iterations(given.iterations)
            .neighbors(given.neighbors)
            .weights(given.weights)
            .mutual(given.mutual)
            .prune(given.prune)
            .search(self.search.options())
            .seed(self.run.seed)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Clusters")]
pub struct MapClusterArgs {
    /// Also cluster the rows as `nearfold cluster` does, for a column of the table and the picture's colours
    #[arg(long)]
    cluster: bool,
    /// A higher one gives more and smaller clusters [default: 1]
    #[arg(long, value_name = "X", requires = "cluster")]
    resolution: Option<f64>,
}

impl MapClusterArgs {
    pub fn options(&self, search: &SearchArgs, run: &RunArgs) -> Option<ClusterOptions> {
        let options =
            ClusterOptions::new().resolution(self.resolution).search(search.options()).seed(run.seed);
        self.cluster.then_some(options)
    }
}
