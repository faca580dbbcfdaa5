//! Weighted graphs on the GPU: neighbour lists get weights, and are then made symmetric.

mod adjacency;
mod symmetrize;

pub(crate) use adjacency::{Adjacency, PackedEdges};

use nearfold_core::backend::{Bytes, Fuzzy, Graphs, Perplexity};
use nearfold_core::{Context, Graph, Result};

use crate::device::NeighborLists;
use crate::runtime::{Buffer, Cuda, LaunchConfig, Module};
use symmetrize::{Join, symmetrize};

static WEIGHTS: Module = module!("weights");
const THREADS: usize = 256;
/// As in `weights.cu`.
const LANES_PER_LIST: usize = 8;

impl Graphs for Cuda {
    type Graph = Adjacency;

    fn affinities(
        &self,
        lists: NeighborLists,
        spec: Perplexity<'_>,
        context: Context<'_>,
    ) -> Result<Adjacency> {
        let NeighborLists { indices, distances, rows, k } = &lists;
        let (config, count) = (LaunchConfig::threads(rows * LANES_PER_LIST, THREADS), indices.len());
        let (rows, k, square) = (*rows as u32, *k as u32, u32::from(spec.square));
        let find_weights = |perplexity: f32, weights: &Buffer<f32>| {
            launch!(
                self,
                WEIGHTS.perplexity_weights,
                config,
                indices,
                distances,
                rows,
                k,
                perplexity,
                square,
                weights
            )
        };
        let sums = self.zeros(count)?;
        if let &[perplexity] = spec.perplexities {
            find_weights(perplexity, &sums)?;
        } else {
            let (weights, share) = (self.zeros(count)?, (spec.perplexities.len() as f32).recip());
            for &perplexity in spec.perplexities {
                find_weights(perplexity, &weights)?;
                let config = LaunchConfig::threads(count, THREADS);
                launch!(self, WEIGHTS.add_scaled, config, weights, count as u64, share, sums)?;
            }
        }
        symmetrize(self, lists, sums, Join::Sum(0.5 / rows as f32), context)
    }

    fn fuzzy_graph(&self, lists: NeighborLists, spec: Fuzzy, context: Context<'_>) -> Result<Adjacency> {
        let weights = self.alloc(lists.indices.len())?;
        let config = LaunchConfig::threads(lists.rows * LANES_PER_LIST, THREADS);
        launch!(
            self,
            WEIGHTS.membership_weights,
            config,
            lists.indices,
            lists.distances,
            lists.rows as u32,
            lists.k as u32,
            spec.local_connectivity,
            Fuzzy::SIGMA_FLOOR,
            u32::from(spec.binary),
            u32::from(spec.signed),
            weights,
        )?;
        symmetrize(self, lists, weights, Join::Fuzzy(spec.mix), context)
    }

    fn upload_graph(&self, graph: &Graph) -> Result<Adjacency> {
        Adjacency::upload(self, graph)
    }

    fn download_graph(&self, graph: Adjacency) -> Result<Graph> {
        graph.download(self)
    }

    fn edges_from(&self, graph: &Adjacency, marked: &[bool]) -> Result<Adjacency> {
        graph.edges_from(self, marked)
    }

    /// Finding the weights takes less than making them symmetric.
    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        Bytes { peak: symmetrize::peak_bytes(self, rows, k), kept: Adjacency::bytes(rows, k) }
    }
}
