//! A copy of the affinities for a large layout; see `kernels/tsne_tiles.cu`.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use crate::graph::Adjacency;
use crate::runtime::{Buffer, Cuda, LaunchConfig, Module, Stream};

static TILES: Module = module!("tsne_tiles");
/// As in the kernels.
const TILE_ROWS: usize = 3072;
const THREADS: usize = 1024;
const REACH_BLOCKS: usize = 256;
/// More would shorten the last wave of blocks, but load each tile more often.
const BLOCKS_PER_TILE: usize = 2;

/// The buffers stay where they are, since recorded launches hold their addresses.
pub(super) struct TiledEdges {
    starts: Buffer<u64>,
    edges: Buffer<[u32; 2]>,
    /// Each row's weight.
    totals: Buffer<f32>,
    reaches: Buffer<f32>,
}

impl TiledEdges {
    /// Whether so many `rows` gain from a copy, and there is room for one of so many `edges`.
    pub fn suits(cuda: &Cuda, rows: usize, dims: usize, edges: usize) -> bool {
        let limits = cuda.limits();
        dims <= 2
            && rows > limits.untiled_rows
            && array_bytes::<[u32; 2]>(&[edges]) <= limits.spare_bytes as f64
    }

    /// For a graph made from lists of `k`, and so with `k` to `2k` edges a row.
    pub fn bytes(cuda: &Cuda, rows: usize, k: usize, dims: usize) -> f64 {
        let edges = Adjacency::edge_bytes(rows, k).min(cuda.limits().spare_bytes as f64);
        let others = array_bytes::<u64>(&[rows + 1]) + array_bytes::<f32>(&[rows + REACH_BLOCKS]);
        if Self::suits(cuda, rows, dims, rows.saturating_mul(k)) { edges + others } else { 0.0 }
    }

    /// Room for the `graph`.
    pub fn new(cuda: &Cuda, graph: &Adjacency) -> Result<Self> {
        Ok(Self {
            starts: cuda.alloc(graph.rows() + 1)?,
            edges: cuda.alloc(graph.edges())?,
            totals: cuda.alloc(graph.rows())?,
            reaches: cuda.alloc(REACH_BLOCKS)?,
        })
    }

    pub fn fill(&self, cuda: &Cuda, graph: &Adjacency) -> Result<()> {
        self.starts.copy_from(0, &graph.starts_in_order(cuda)?, 0..self.starts.len())?;
        let config = LaunchConfig::blocks(self.tiles(), THREADS);
        launch!(cuda, TILES.sort_tiles, config, graph.view(), self.starts, self.edges, self.totals)
    }

    pub fn sum(
        &self,
        stream: &Stream,
        positions: &Buffer<f32>,
        dof: f32,
        forces: &Buffer<f32>,
    ) -> Result<()> {
        let (Self { starts, edges, totals, reaches }, rows) = (self, self.totals.len() as u32);
        let [by_rows, by_edges] = [REACH_BLOCKS, BLOCKS_PER_TILE * self.tiles()]
            .map(|blocks| LaunchConfig::blocks(blocks, THREADS));
        stream.launch(&TILES, "begin_sums", by_rows, &[positions, &rows, reaches, forces])?;
        stream.launch(
            &TILES,
            "attraction_tiled",
            by_edges,
            &[starts, edges, &rows, positions, reaches, &dof, forces],
        )?;
        stream.launch(&TILES, "finish_sums", by_rows, &[totals, &rows, reaches, &dof, forces])
    }

    fn tiles(&self) -> usize {
        self.totals.len().div_ceil(TILE_ROWS)
    }
}
