//! Options of clustering.

use super::declare::builder;
use super::search::{SearchOptions, SearchPlan};
use super::shape::InputShape;
use super::{DEFAULT_SEED, not_negative, within};
use crate::choice::named_choice;
use crate::context::Context;
use crate::error::{Result, require};

named_choice! {
    /// How communities are found.
    ClusterAlgorithm("algorithm") {
        /// Louvain with a refinement, which keeps every cluster connected.
        #[default]
        Leiden = "leiden",
        /// Moves vertices, merges each community into one, and repeats.
        Louvain = "louvain",
    }
}

named_choice! {
    /// How the edge between two neighbours is weighed for clustering.
    EdgeWeights("weights") {
        /// By the share of their neighbours that they have in common.
        #[default]
        Jaccard = "jaccard",
        /// As in UMAP's graph.
        Fuzzy = "fuzzy",
        /// `1 / (1 + distance / mean distance)`.
        Distance = "distance",
        /// All alike.
        Binary = "binary",
    }
}

builder! {
    /// Options of clustering: a graph of neighbours, and then its communities.
    ClusterOptions {
        /// Default: Leiden.
        algorithm: ClusterAlgorithm,
        /// A higher one gives more and smaller clusters. Default: 1.
        resolution: f64,
        /// Runs of the algorithm, each from the last one's result. Default: until modularity settles.
        iterations: usize,
        /// Neighbours for each row, counting the row itself. Default: 15.
        neighbors: usize,
        /// Default: Jaccard.
        weights: EdgeWeights,
        /// Join two rows only if each lists the other. Default: if either does.
        mutual: bool,
        /// Leave out the edges that weigh less than this. Default: 0.
        prune: f32,
        /// How rows are prepared and compared.
        search: SearchOptions,
        /// Default: 0.
        seed: u64,
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct ClusterPlan {
    pub algorithm: ClusterAlgorithm,
    pub resolution: f64,
    pub iterations: Option<usize>,
    /// `None` when the graph is supplied.
    #[serde(flatten)]
    pub edges: Option<EdgePlan>,
    pub prune: f32,
    #[serde(flatten)]
    pub search: SearchPlan,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct EdgePlan {
    /// Counts the row itself.
    pub neighbors: usize,
    pub weights: EdgeWeights,
    pub mutual: bool,
}

const NEIGHBORS: usize = 15;
const MAX_ITERATIONS: usize = 1_000_000;
const MAX_RESOLUTION: f64 = 1e12;

impl ClusterOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<ClusterPlan> {
        let search = self.search.clone().unwrap_or_default().resolve(shape)?;
        shape.refuse_with_graph(&[
            ("neighbors", self.neighbors.is_some()),
            ("weights", self.weights.is_some()),
            ("mutual", self.mutual == Some(true)),
        ])?;
        let resolution = self.resolution.unwrap_or(1.0);
        let in_range = (0.0..=MAX_RESOLUTION).contains(&resolution);
        require(in_range, "resolution", resolution, format!("it must be from 0 to {MAX_RESOLUTION:e}"))?;
        let edges = shape.edges.is_none().then(|| self.edges(shape, context)).transpose()?;
        let prune = not_negative("prune", self.prune.unwrap_or(0.0))?;
        require(prune <= 1.0 || edges.is_none(), "prune", prune, "no edge weighs more than 1")?;
        Ok(ClusterPlan {
            algorithm: self.algorithm.unwrap_or_default(),
            resolution,
            iterations: self
                .iterations
                .map(|count| within("iterations", count, 1, MAX_ITERATIONS))
                .transpose()?,
            edges,
            prune,
            search,
            seed: self.seed.unwrap_or(DEFAULT_SEED),
        })
    }

    fn edges(&self, shape: InputShape, context: Context<'_>) -> Result<EdgePlan> {
        Ok(EdgePlan {
            neighbors: shape.neighborhood_size(self.neighbors, NEIGHBORS, context)?,
            weights: self.weights.unwrap_or_default(),
            mutual: self.mutual.unwrap_or(false),
        })
    }
}
