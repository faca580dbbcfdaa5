//! The attraction of a large planar layout, in tiles where there is room for them; see `kernels/tsne_tiles.cu`.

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
/// In a sweep by rows of a large layout.
pub(super) const LARGE_BLOCK_ROWS: usize = 384;

/// The buffers stay where they are, since recorded launches hold their addresses.
pub(super) struct FixedPointSweep {
    /// Each row's weight.
    totals: Buffer<f32>,
    reaches: Buffer<f32>,
    tiles: Option<Tiles>,
}

struct Tiles {
    starts: Buffer<u64>,
    edges: Buffer<[u32; 2]>,
}

fn has_room(cuda: &Cuda, edges: usize) -> bool {
    array_bytes::<[u32; 2]>(&[edges]) <= cuda.limits().spare_bytes as f64
}

impl FixedPointSweep {
    pub fn suits(cuda: &Cuda, rows: usize, dims: usize) -> bool {
        dims <= 2 && rows > cuda.limits().untiled_rows
    }

    /// For a graph made from lists of `k`, and so with `k` to `2k` edges a row.
    pub fn bytes(cuda: &Cuda, rows: usize, k: usize) -> f64 {
        let edges = Adjacency::edge_bytes(rows, k).min(cuda.limits().spare_bytes as f64);
        let tiles =
            f64::from(has_room(cuda, rows.saturating_mul(k))) * (edges + array_bytes::<u64>(&[rows + 1]));
        tiles + array_bytes::<f32>(&[rows + REACH_BLOCKS])
    }

    /// Room for the `graph`.
    pub fn new(cuda: &Cuda, graph: &Adjacency) -> Result<Self> {
        let tiles = match has_room(cuda, graph.edges()) {
            true => Some(Tiles { starts: cuda.alloc(graph.rows() + 1)?, edges: cuda.alloc(graph.edges())? }),
            false => None,
        };
        Ok(Self { totals: cuda.alloc(graph.rows())?, reaches: cuda.alloc(REACH_BLOCKS)?, tiles })
    }

    pub fn fill(&self, cuda: &Cuda, graph: &Adjacency) -> Result<()> {
        launch!(cuda, TILES.weigh_rows, self.config(LARGE_BLOCK_ROWS), graph.view(), self.totals)?;
        let Some(Tiles { starts, edges }) = &self.tiles else { return Ok(()) };
        starts.copy_from(0, &graph.starts_in_order(cuda)?, 0..starts.len())?;
        launch!(cuda, TILES.sort_tiles, self.config(TILE_ROWS), graph.view(), starts, edges, self.totals)
    }

    pub fn sum(
        &self,
        stream: &Stream,
        graph: &Adjacency,
        positions: &Buffer<f32>,
        dof: f32,
        forces: &Buffer<f32>,
    ) -> Result<()> {
        let (Self { totals, reaches, tiles }, rows) = (self, self.totals.len() as u32);
        let each_row = LaunchConfig::blocks(REACH_BLOCKS, THREADS);
        stream.launch(&TILES, "begin_sums", each_row, &[positions, &rows, reaches, forces])?;
        if let Some(Tiles { starts, edges }) = tiles {
            let config = self.config(TILE_ROWS / BLOCKS_PER_TILE);
            stream.launch(
                &TILES,
                "attraction_tiled",
                config,
                &[starts, edges, &rows, positions, reaches, &dof, forces],
            )?;
        } else {
            let config = self.config(LARGE_BLOCK_ROWS).carveout(0);
            stream.launch(
                &TILES,
                "attraction_by_rows",
                config,
                &[&graph.view(), totals, positions, reaches, &dof, forces],
            )?;
        }
        stream.launch(&TILES, "finish_sums", each_row, &[totals, &rows, reaches, &dof, forces])
    }

    fn config(&self, block_rows: usize) -> LaunchConfig {
        LaunchConfig::blocks(self.totals.len().div_ceil(block_rows), THREADS)
    }
}
