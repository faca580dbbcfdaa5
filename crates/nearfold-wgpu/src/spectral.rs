//! The spectral start's kernels: components, the random walk, and products of blocks.

use nearfold_core::Result;
use nearfold_core::backend::{Recurrence, Spectral};

use crate::kernels::{COMPONENTS, SPECTRAL};
use crate::order::Groups;
use crate::runtime::{Buffer, Grid, launch};
use crate::{Dense, SparseGraph, Wgpu};

/// As in `take_step`.
const LANES: usize = 4;
/// Moments are summed over about this many pieces of components, which the host adds up.
const PIECES: usize = 512;
const SHORTEST_PIECE: usize = 64;

/// A random walk, in the graph's order of rows.
pub struct Walk {
    graph: SparseGraph,
    degrees: Buffer<f32>,
    /// Each row's component.
    components: Buffer<u32>,
    sizes: Vec<usize>,
    /// The rows, component after component.
    members: Buffer<u32>,
    /// Where each piece starts in `members`, and the last ends.
    piece_starts: Buffer<u32>,
    piece_components: Vec<usize>,
}

impl Wgpu {
    /// Each row's component, and the number of them.
    fn components(&self, graph: &SparseGraph) -> Result<(Buffer<u32>, usize)> {
        let (SparseGraph { offsets, edges }, rows) = (graph, graph.rows());
        let (roots, parents, roots_before) =
            (self.counting(rows)?, self.counting(rows)?, self.alloc(rows + 1)?);
        loop {
            let changed = self.alloc::<u32>(1)?;
            launch!(self, COMPONENTS => hang_trees, graph.sweep(1, 1, 30);
                offsets, edges, roots, parents, changed, rows)?;
            launch!(self, COMPONENTS => flatten_trees, Grid::threads(rows);
                roots, parents, roots_before, rows)?;
            if self.read_one(&changed, 0)? == 0 {
                break;
            }
        }
        self.prefix_sums(&roots_before)?;
        self.look_up(&roots, &roots_before)?;
        Ok((roots, self.read_one(&roots_before, rows)? as usize))
    }
}

impl Spectral for Wgpu {
    type Walk = Walk;
    type Block = Dense;

    fn walk(&self, graph: &SparseGraph) -> Result<Walk> {
        let (SparseGraph { offsets, edges }, rows) = (graph, graph.rows());
        let degrees = self.alloc(rows)?;
        launch!(self, SPECTRAL => sum_degrees, graph.sweep(1, 1, 10); offsets, edges, degrees, rows)?;
        let (components, count) = self.components(graph)?;
        let Groups { members, starts } = self.group(&components, count)?;
        let (mut sizes, mut piece_starts, mut piece_components) = (Vec::new(), Vec::new(), Vec::new());
        for ends in self.read(&starts)?.windows(2) {
            piece_starts.extend((ends[0]..ends[1]).step_by(rows.div_ceil(PIECES).max(SHORTEST_PIECE)));
            piece_components.resize(piece_starts.len(), sizes.len());
            sizes.push((ends[1] - ends[0]) as usize);
        }
        piece_starts.push(rows as u32);
        let piece_starts = self.buffer_of(&piece_starts)?;
        Ok(Walk { graph: graph.clone(), degrees, components, sizes, members, piece_starts, piece_components })
    }

    fn component_sizes(&self, walk: &Walk) -> Vec<usize> {
        walk.sizes.clone()
    }

    fn pack_block(&self, _walk: &Walk, matrix: &Dense) -> Result<Dense> {
        let Dense { values: ref block, rows, columns } = *matrix;
        let result = self.dense(rows, (columns + 1).next_multiple_of(8))?;
        launch!(self, SPECTRAL => prepend_ones, Grid::threads(result.values.len());
            block, result = result.values, rows, columns, width = result.columns)?;
        Ok(result)
    }

    fn unpack_block(&self, _walk: &Walk, block: &Dense, columns: usize) -> Result<Dense> {
        self.with_width(block, columns)
    }

    fn filter(&self, walk: &Walk, block: &mut Dense, steps: &[Recurrence]) -> Result<()> {
        let Walk { graph, degrees, components, .. } = walk;
        let steps: Vec<_> = steps.iter().map(|step| [step.walk, step.current, step.previous, 0.0]).collect();
        let (steps, mut next) = (self.buffer_of(&steps)?, self.alloc(block.values.len())?);
        for first_step in (0..steps.len()).step_by(walk.sizes.len()) {
            launch!(self, SPECTRAL => take_step, graph.sweep(LANES, block.columns / 4, 40);
                offsets = graph.offsets, edges = graph.edges, degrees, components, steps,
                current = block.values, next,
                rows = block.rows, width = block.columns, first_step)?;
            std::mem::swap(&mut block.values, &mut next);
        }
        Ok(())
    }

    fn moments(&self, walk: &Walk, block: &Dense) -> Result<(Vec<f64>, Vec<f64>)> {
        let Walk { degrees, sizes, members, piece_starts, piece_components, .. } = walk;
        // A single step leaves the values that it starts from as they are.
        let mut walked = block.clone();
        self.filter(
            walk,
            &mut walked,
            &vec![Recurrence { walk: 1.0, current: 0.0, previous: 0.0 }; sizes.len()],
        )?;
        let (pieces, entries) = (piece_components.len(), block.columns.pow(2));
        let shares = self.alloc::<[f32; 4]>(pieces * entries)?;
        launch!(self, SPECTRAL => sum_moments, Grid::threads(shares.len()).costing(200 * block.rows / pieces);
            block = block.values, walked = walked.values, degrees, members, piece_starts, shares,
            pieces, width = block.columns)?;
        let (mut gram, mut form) = (vec![0.0; sizes.len() * entries], vec![0.0; sizes.len() * entries]);
        for (shares, component) in self.read(&shares)?.chunks_exact(entries).zip(piece_components) {
            for (at, share) in (component * entries..).zip(shares) {
                let share = share.map(f64::from);
                gram[at] += share[0] + share[1];
                form[at] += share[2] + share[3];
            }
        }
        Ok((gram, form))
    }

    fn rotate(&self, walk: &Walk, block: &mut Dense, rotations: &[f32]) -> Result<()> {
        let (rotations, result) = (self.buffer_of(rotations)?, self.alloc(block.values.len())?);
        launch!(self, SPECTRAL => rotate, Grid::threads(result.len()).costing(10 * block.columns);
            block = block.values, components = walk.components, rotations, result,
            rows = block.rows, width = block.columns)?;
        block.values = result;
        Ok(())
    }
}
