//! Weighted graphs on the GPU: neighbour lists are weighed, then made symmetric.

mod adjacency;

pub(crate) use adjacency::Adjacency;

use nearfold_core::backend::{Fuzzy, Graphs, Perplexity};
use nearfold_core::{Context, Graph, Result};

use crate::runtime::{Buffer, Grid, Module};
use crate::{Cuda, NeighborLists, launch, module};

static WEIGH: Module = module!("weigh");
static SYMMETRIZE: Module = module!("symmetrize");
const THREADS: usize = 256;
/// As in `weigh.cu`.
const LANES_PER_LIST: usize = 8;

/// A column, and the bits of a weight.
type Edge = [u32; 2];

/// A graph in the normal form of [`Graph`].
pub struct SparseGraph {
    offsets: Buffer<u64>,
    edges: Buffer<Edge>,
}

impl SparseGraph {
    pub(crate) fn rows(&self) -> usize {
        self.offsets.len() - 1
    }
}

/// How the weights of an edge's two directions become one.
#[derive(Clone, Copy)]
enum Join {
    /// Their sum, times this.
    Sum(f32),
    /// This much of their fuzzy union, and the rest of their product.
    Fuzzy(f32),
}

impl Graphs for Cuda {
    type Graph = SparseGraph;

    fn affinities(&self, lists: NeighborLists, spec: Perplexity<'_>, _: Context<'_>) -> Result<SparseGraph> {
        let NeighborLists { indices, distances, rows, k } = &lists;
        let (grid, count) = (Grid::threads(rows * LANES_PER_LIST, THREADS), indices.len());
        let (rows, k, square) = (*rows as u32, *k as u32, u32::from(spec.square));
        let weigh = |perplexity: f32, weights: &Buffer<f32>| {
            launch!(
                self,
                WEIGH.weigh_by_perplexity,
                grid,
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
            weigh(perplexity, &sums)?;
        } else {
            let (weights, share) = (self.zeros(count)?, (spec.perplexities.len() as f32).recip());
            for &perplexity in spec.perplexities {
                weigh(perplexity, &weights)?;
                launch!(
                    self,
                    WEIGH.add_share,
                    Grid::threads(count, THREADS),
                    weights,
                    count as u64,
                    share,
                    sums
                )?;
            }
        }
        symmetrize(self, lists, sums, Join::Sum(0.5 / rows as f32))
    }

    fn fuzzy_graph(&self, lists: NeighborLists, spec: Fuzzy, _: Context<'_>) -> Result<SparseGraph> {
        let weights = self.alloc(lists.indices.len())?;
        launch!(
            self,
            WEIGH.weigh_by_membership,
            Grid::threads(lists.rows * LANES_PER_LIST, THREADS),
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
        symmetrize(self, lists, weights, Join::Fuzzy(spec.mix))
    }

    fn upload_graph(&self, graph: &Graph) -> Result<SparseGraph> {
        let pairs = graph.columns().iter().zip(graph.weights());
        let edges: Vec<Edge> = pairs.map(|(&column, weight)| [column, weight.to_bits()]).collect();
        Ok(SparseGraph { offsets: self.buffer_of(graph.offsets())?, edges: self.buffer_of(&edges)? })
    }

    fn download_graph(&self, graph: SparseGraph) -> Result<Graph> {
        let edges = graph.edges.download()?.into_iter();
        let (columns, weights) = edges.map(|[column, bits]| (column, f32::from_bits(bits))).unzip();
        Ok(Graph::from_sorted(graph.offsets.download()?, columns, weights))
    }
}

/// Each buffer is freed as soon as it has served, since this is the peak of a run's memory.
fn symmetrize(cuda: &Cuda, lists: NeighborLists, weights: Buffer<f32>, join: Join) -> Result<SparseGraph> {
    let (vertices, entries) = (lists.rows, weights.len());
    let (rows, k, grid) = (vertices as u32, lists.k as u32, Grid::warps(vertices + 1, THREADS));
    let sorted = cuda.alloc::<Edge>(entries)?;
    launch!(cuda, SYMMETRIZE.sort_lists, grid, lists.indices, weights, rows, k, sorted)?;
    drop((lists, weights));

    let (fuzzy, factor) = match join {
        Join::Sum(factor) => (0u32, factor),
        Join::Fuzzy(mix) => (1, mix),
    };
    let (own, own_counts) = (cuda.alloc::<Edge>(entries)?, cuda.alloc(vertices)?);
    let (one_way, incoming_counts) = (cuda.alloc(entries)?, cuda.zeros(vertices)?);
    launch!(
        cuda,
        SYMMETRIZE.join_directions,
        grid,
        sorted,
        rows,
        k,
        fuzzy,
        factor,
        own,
        own_counts,
        one_way,
        incoming_counts
    )?;
    drop(sorted);

    let incoming = cuda.sort_pairs(one_way, rows)?;
    let (own_offsets, incoming_offsets) = (cuda.offsets(&own_counts)?, cuda.offsets(&incoming_counts)?);
    let incoming_total = incoming_offsets.get(vertices)?;
    let edges = cuda.alloc((own_offsets.get(vertices)? + incoming_total) as usize)?;
    let offsets = cuda.alloc(vertices + 1)?;
    launch!(
        cuda,
        SYMMETRIZE.place_own,
        grid,
        own,
        own_offsets,
        incoming,
        incoming_offsets,
        rows,
        k,
        offsets,
        edges
    )?;
    let grid = Grid::threads(incoming_total as usize, THREADS);
    launch!(cuda, SYMMETRIZE.place_incoming, grid, own, own_offsets, incoming, incoming_total, k, edges)?;
    Ok(SparseGraph { offsets, edges })
}
