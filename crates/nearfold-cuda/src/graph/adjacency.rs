//! A graph laid out for the kernels that sweep over its rows; see `kernels/adjacency.cuh`.

use bytemuck::{Pod, Zeroable};
use nearfold_core::Result;

use super::sparse_graph::{Edge, SparseGraph};
use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module, bytes};

static ADJACENCY: Module = module!("adjacency");
const THREADS: usize = 256;
/// Rows are padded to a multiple of this many edges, as in `count_pairs`.
const SECTOR_EDGES: usize = 4;
/// As in `copy_rows`.
const COPY_LANES: usize = 8;

pub(crate) struct Adjacency {
    offsets: Buffer<u64>,
    pairs: Buffer<[Edge; 2]>,
    hubs: Buffer<u32>,
    hub_count: u32,
}

/// The kernels' `Adjacency`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct View {
    offsets: u64,
    pairs: u64,
    hubs: u64,
    rows: u32,
    hub_count: u32,
}

impl Adjacency {
    /// For a graph made from lists of `k`, and so with up to `2k` edges a row on average.
    pub fn bytes(rows: usize, k: usize) -> f64 {
        bytes::<Edge>(&[rows, 2 * k + SECTOR_EDGES - 1]) + offsets_bytes(rows) + bytes::<u32>(&[rows])
    }

    /// In the graph's own order.
    pub fn new(cuda: &Cuda, graph: &SparseGraph) -> Result<Self> {
        let hubs = cuda.alloc(graph.rows())?;
        let (offsets, hub_count) = row_offsets(cuda, graph, None, None, &hubs)?;
        let pairs = cuda.alloc(offsets.get(graph.rows())? as usize)?;
        let adjacency = Self { offsets, pairs, hubs, hub_count: hub_count.get(0)? };
        adjacency.copy(cuda, graph, None, None).map(|()| adjacency)
    }

    /// Lays the same graph out again, with its row `order[i]` as row `i`. The [`view`](Self::view) stays
    /// the same, so recorded launches remain valid.
    pub fn renumber(&self, cuda: &Cuda, graph: &SparseGraph, order: &Buffer<u32>) -> Result<()> {
        let positions = cuda.alloc(self.rows())?;
        let (offsets, _) = row_offsets(cuda, graph, Some(order), Some(&positions), &self.hubs)?;
        self.offsets.copy_from(0, &offsets, 0..offsets.len())?;
        self.copy(cuda, graph, Some(order), Some(&positions))
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn view(&self) -> ByValue<View> {
        ByValue(View {
            offsets: self.offsets.address(),
            pairs: self.pairs.address(),
            hubs: self.hubs.address(),
            rows: self.rows() as u32,
            hub_count: self.hub_count,
        })
    }

    /// A launch in which each team of `lanes` lanes owns one row.
    pub fn config(&self, lanes: usize) -> LaunchConfig {
        LaunchConfig::threads(self.rows() * lanes, THREADS)
    }

    fn copy(
        &self,
        cuda: &Cuda,
        graph: &SparseGraph,
        order: Permutation,
        positions: Permutation,
    ) -> Result<()> {
        let config = self.config(COPY_LANES);
        launch!(cuda, ADJACENCY.copy_rows, config, self.view(), graph.offsets, graph.edges, order, positions)
    }
}

type Permutation<'a> = Option<&'a Buffer<u32>>;

/// Fills `positions` and `hubs`, and returns the rows' offsets and the number of hubs.
fn row_offsets(
    cuda: &Cuda,
    graph: &SparseGraph,
    order: Permutation,
    positions: Permutation,
    hubs: &Buffer<u32>,
) -> Result<(Buffer<u64>, Buffer<u32>)> {
    let (rows, counts, hub_count) = (graph.rows(), cuda.alloc(graph.rows())?, cuda.zeros(1)?);
    let config = LaunchConfig::threads(rows, THREADS);
    launch!(
        cuda,
        ADJACENCY.count_pairs,
        config,
        graph.offsets,
        rows as u32,
        order,
        positions,
        counts,
        hubs,
        hub_count
    )?;
    Ok((cuda.offsets(&counts)?, hub_count))
}
