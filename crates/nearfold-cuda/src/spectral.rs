//! Spectral initialisation on the GPU: components, the random walk, and products of blocks.

use nearfold_core::backend::{Recurrence, Spectral, USUAL_COMPONENTS, array_bytes};
use nearfold_core::{Context, Result};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, Cuda, LaunchConfig, Module};
use crate::sort::sort_bytes;

static COMPONENTS: Module = module!("components");
static SPECTRAL: Module = module!("spectral");
/// As in the kernels.
const THREADS: usize = 256;
const SLAB: usize = 8;
const LANES_PER_ROW: usize = 4;
const LANES_PER_TOTAL: usize = 8;
/// Moments are summed over pieces of components: enough of them to fill a GPU, and none needlessly short.
const PIECES: usize = 1024;
const MIN_PIECE_ROWS: usize = 128;

/// A random walk, in the graph's order of rows.
pub struct Walk {
    adjacency: Adjacency,
    degrees: Buffer<f32>,
    /// Each row's component.
    components: Buffer<u32>,
    sizes: Vec<usize>,
    /// (component, row), sorted.
    members: Buffer<[u32; 2]>,
    /// Where each piece starts in `members`, and the last ends.
    piece_starts: Buffer<u32>,
    /// Each component's first piece, and then the number of pieces.
    first_pieces: Buffer<u32>,
}

/// Columns of values for a walk's rows, in slabs of eight columns.
pub struct Block {
    values: Buffer<f32>,
    slabs: usize,
}

impl Walk {
    fn rows(&self) -> usize {
        self.adjacency.rows()
    }

    /// A thread for each entry of `slabs` slabs.
    fn entry_config(&self, slabs: usize) -> LaunchConfig {
        LaunchConfig::threads(self.rows() * SLAB, THREADS).blocks_y(slabs)
    }

    fn row_config(&self, slabs: usize) -> LaunchConfig {
        self.adjacency.config(LANES_PER_ROW).blocks_y(slabs)
    }
}

impl Spectral for Cuda {
    type Walk = Walk;
    type Block = Block;

    fn walk(&self, graph: &Adjacency) -> Result<Walk> {
        let (rows, adjacency) = (graph.rows(), graph.clone());
        let (view, count) = (adjacency.view(), rows as u32);
        let (each_row, sweep) = (LaunchConfig::threads(rows, THREADS), adjacency.config(LANES_PER_ROW));
        let degrees = self.alloc(rows)?;
        launch!(self, SPECTRAL.sum_degrees, sweep, view, degrees)?;

        let (parents, is_root) = (self.alloc::<u32>(rows)?, self.alloc(rows)?);
        let (components, members) = (self.alloc(rows)?, self.alloc(rows)?);
        launch!(self, COMPONENTS.init_parents, each_row, view, parents)?;
        launch!(self, COMPONENTS.union_edges, sweep, view, parents)?;
        launch!(self, COMPONENTS.mark_roots, each_row, parents, count, components, is_root)?;
        let roots_before = self.offsets(&is_root)?;
        launch!(self, COMPONENTS.number_components, each_row, roots_before, count, components, members)?;
        let ends = self.alloc::<u32>(roots_before.get(rows)? as usize)?;
        let members = self.sort_pairs(members, ends.len() as u32 - 1)?;
        launch!(self, COMPONENTS.find_ends, each_row, members, count, ends)?;

        let (mut sizes, mut piece_starts, mut first_pieces, mut start) = (Vec::new(), Vec::new(), vec![0], 0);
        for end in ends.download()? {
            sizes.push((end - start) as usize);
            piece_starts.extend((start..end).step_by(rows.div_ceil(PIECES).max(MIN_PIECE_ROWS)));
            first_pieces.push(piece_starts.len() as u32);
            start = end;
        }
        piece_starts.push(count);
        let (piece_starts, first_pieces) = (self.buffer_of(&piece_starts)?, self.buffer_of(&first_pieces)?);
        Ok(Walk { adjacency, degrees, components, sizes, members, piece_starts, first_pieces })
    }

    fn component_sizes(&self, walk: &Walk) -> Vec<usize> {
        walk.sizes.clone()
    }

    fn pack_block(&self, walk: &Walk, matrix: &Dense) -> Result<Block> {
        let slabs = (matrix.columns + 1).div_ceil(SLAB);
        let mut block = Block { values: self.alloc(matrix.rows * slabs * SLAB)?, slabs };
        self.refill_block(walk, &mut block, 1, matrix).map(|()| block)
    }

    fn refill_block(&self, walk: &Walk, block: &mut Block, first: usize, matrix: &Dense) -> Result<()> {
        let (config, rows, columns) =
            (walk.entry_config(block.slabs), matrix.rows as u32, matrix.columns as u32);
        launch!(self, SPECTRAL.fill_block, config, matrix.values, rows, columns, first as u32, block.values)
    }

    fn unpack_block(&self, walk: &Walk, block: &Block, columns: usize) -> Result<Dense> {
        let (matrix, config) =
            (Dense::alloc(self, walk.rows(), columns)?, walk.entry_config(columns.div_ceil(SLAB)));
        launch!(
            self,
            SPECTRAL.unpack_block,
            config,
            block.values,
            matrix.rows as u32,
            columns as u32,
            matrix.values
        )?;
        Ok(matrix)
    }

    fn filter(
        &self,
        walk: &Walk,
        block: &mut Block,
        steps: &[Recurrence],
        context: Context<'_>,
    ) -> Result<()> {
        let Walk { adjacency, degrees, components, sizes, .. } = walk;
        let steps: Vec<_> = steps.iter().map(|step| [step.walk, step.current, step.previous]).collect();
        let (steps, mut next) = (self.buffer_of(&steps)?, self.alloc(block.values.len())?);
        let (view, config) = (adjacency.view(), walk.row_config(block.slabs));
        for first in (0..steps.len()).step_by(sizes.len()) {
            self.report(context, (first, steps.len()), adjacency.edges())?;
            let (step, previous) = (steps.at(first), (first > 0).then_some(&next));
            launch!(
                self,
                SPECTRAL.walk_block,
                config,
                view,
                degrees,
                components,
                step,
                block.values,
                previous,
                next
            )?;
            std::mem::swap(&mut block.values, &mut next);
        }
        Ok(())
    }

    fn moments(&self, walk: &Walk, block: &Block) -> Result<(Vec<f64>, Vec<f64>)> {
        let (Walk { adjacency, degrees, members, piece_starts, first_pieces, .. }, Block { values, slabs }) =
            (walk, block);
        let (walked, null) = (self.alloc::<f32>(values.len())?, None::<&Buffer<f32>>);
        let config = walk.row_config(*slabs);
        launch!(
            self,
            SPECTRAL.walk_block,
            config,
            adjacency.view(),
            degrees,
            null,
            null,
            values,
            null,
            walked
        )?;

        let (pieces, entries) = (piece_starts.len() - 1, (slabs * SLAB).pow(2));
        let (rows, width) = (walk.rows() as u32, (slabs * SLAB) as u32);
        let partial_sums = self.alloc::<[f64; 2]>(pieces * entries)?;
        let config = LaunchConfig::blocks(pieces, THREADS).blocks_y(slabs * slabs);
        launch!(
            self,
            SPECTRAL.sum_moments,
            config,
            values,
            walked,
            degrees,
            rows,
            width,
            members,
            piece_starts,
            partial_sums
        )?;
        let totals = self.alloc::<[f64; 2]>(walk.sizes.len() * entries)?;
        let config = LaunchConfig::threads(totals.len() * LANES_PER_TOTAL, THREADS);
        launch!(self, SPECTRAL.total_moments, config, partial_sums, first_pieces, entries as u32, totals)?;
        Ok(totals.download()?.into_iter().map(<(f64, f64)>::from).unzip())
    }

    fn rotate(&self, walk: &Walk, block: &mut Block, rotations: &[f32]) -> Result<()> {
        let (rotations, rotated) = (self.buffer_of(rotations)?, self.alloc(block.values.len())?);
        let (config, rows) = (walk.entry_config(block.slabs), walk.rows() as u32);
        launch!(
            self,
            SPECTRAL.rotate_block,
            config,
            block.values,
            rows,
            walk.components,
            rotations,
            rotated
        )?;
        block.values = rotated;
        Ok(())
    }

    /// The walk, and the larger of two scratch spaces: that of finding its components, and that of [`Spectral::moments`].
    fn spectral_bytes(&self, rows: usize, _k: usize, width: usize) -> f64 {
        let components = USUAL_COMPONENTS.min(rows);
        let pieces = PIECES.min(rows / MIN_PIECE_ROWS) + components;
        // For each row: its degree, its component, and a pair in `members`.
        let walk = array_bytes::<u32>(&[4, rows]) + array_bytes::<u32>(&[2, pieces + 1]);
        let union_find = array_bytes::<u32>(&[3, rows]) + offsets_bytes(rows) + sort_bytes(rows);
        let moments = array_bytes::<f32>(&[2, rows, width])
            + array_bytes::<[f64; 2]>(&[pieces + components, width, width]);
        walk + union_find.max(moments)
    }
}
