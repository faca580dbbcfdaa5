//! The spectral initialisation's kernels: components, the random walk, and products of blocks.

use nearfold_core::backend::{Recurrence, Spectral, USUAL_COMPONENTS, array_bytes};
use nearfold_core::{Context, Result};

use crate::device::Dense;
use crate::graph::SparseGraph;
use crate::kernels::{COMPONENTS, SPECTRAL};
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};
use crate::sort::{self, Buckets};

/// As in `take_step`.
const LANES: usize = 4;
/// Moments are summed over about this many chunks of components, which the host adds up.
const CHUNKS: usize = 512;
const MIN_CHUNK_ROWS: usize = 64;

fn chunk_rows(rows: usize) -> usize {
    rows.div_ceil(CHUNKS).max(MIN_CHUNK_ROWS)
}

/// A random walk, in the graph's order of rows.
pub struct Walk {
    graph: SparseGraph,
    degrees: Buffer<f32>,
    /// Each row's component.
    components: Buffer<u32>,
    sizes: Vec<usize>,
    /// The rows, component after component.
    members: Buffer<u32>,
    /// Where each chunk starts in `members`, and the last ends.
    chunk_starts: Buffer<u32>,
    chunk_components: Vec<usize>,
}

impl Wgpu {
    /// Each row's component, and the number of them.
    fn components(&self, graph: &SparseGraph) -> Result<(Buffer<u32>, usize)> {
        let (SparseGraph { offsets, edges }, rows) = (graph, graph.rows());
        let (roots, parents, roots_before) = (self.iota(rows)?, self.iota(rows)?, self.alloc(rows + 1)?);
        loop {
            let changed = self.alloc::<u32>(1)?;
            launch!(self, COMPONENTS => hook_trees, graph.edge_config(1, 1, 30);
                offsets, edges, roots, parents, changed, rows)?;
            launch!(self, COMPONENTS => compress_paths, LaunchConfig::threads(rows);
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
        launch!(self, SPECTRAL => sum_degrees, graph.edge_config(1, 1, 10); offsets, edges, degrees, rows)?;
        let (components, count) = self.components(graph)?;
        let Buckets { members, starts } = self.group(&components, count)?;
        let (mut sizes, mut chunk_starts, mut chunk_components) = (Vec::new(), Vec::new(), Vec::new());
        for ends in self.read(&starts)?.windows(2) {
            chunk_starts.extend((ends[0]..ends[1]).step_by(chunk_rows(rows)));
            chunk_components.resize(chunk_starts.len(), sizes.len());
            sizes.push((ends[1] - ends[0]) as usize);
        }
        chunk_starts.push(rows as u32);
        let chunk_starts = self.buffer_of(&chunk_starts)?;
        Ok(Walk { graph: graph.clone(), degrees, components, sizes, members, chunk_starts, chunk_components })
    }

    fn component_sizes(&self, walk: &Walk) -> Vec<usize> {
        walk.sizes.clone()
    }

    fn pack_block(&self, walk: &Walk, matrix: &Dense) -> Result<Dense> {
        let mut block = self.dense(matrix.rows, (matrix.columns + 1).next_multiple_of(8))?;
        self.refill_block(walk, &mut block, 1, matrix).map(|()| block)
    }

    fn refill_block(&self, _walk: &Walk, block: &mut Dense, first: usize, matrix: &Dense) -> Result<()> {
        let Dense { ref values, rows, columns } = *matrix;
        launch!(self, SPECTRAL => fill_block, LaunchConfig::threads(block.values.len());
            block = values, result = block.values, rows, columns, width = block.columns, first_column = first)
    }

    fn unpack_block(&self, _walk: &Walk, block: &Dense, columns: usize) -> Result<Dense> {
        self.with_width(block, columns)
    }

    fn filter(
        &self,
        walk: &Walk,
        block: &mut Dense,
        steps: &[Recurrence],
        context: Context<'_>,
    ) -> Result<()> {
        let Walk { graph, degrees, components, .. } = walk;
        let steps: Vec<_> = steps.iter().map(|step| [step.walk, step.current, step.previous, 0.0]).collect();
        let (steps, mut next) = (self.buffer_of(&steps)?, self.alloc(block.values.len())?);
        for first_step in (0..steps.len()).step_by(walk.sizes.len()) {
            context.report(first_step, steps.len())?;
            launch!(self, SPECTRAL => take_step, graph.edge_config(LANES, block.columns / 4, 40);
                offsets = graph.offsets, edges = graph.edges, degrees, components, steps,
                current = block.values, next,
                rows = block.rows, width = block.columns, first_step)?;
            std::mem::swap(&mut block.values, &mut next);
        }
        Ok(())
    }

    fn moments(&self, walk: &Walk, block: &Dense) -> Result<(Vec<f64>, Vec<f64>)> {
        let Walk { degrees, sizes, members, chunk_starts, chunk_components, .. } = walk;
        // A single step leaves the values that it starts from as they are.
        let mut walked = block.clone();
        self.filter(
            walk,
            &mut walked,
            &vec![Recurrence { walk: 1.0, current: 0.0, previous: 0.0 }; sizes.len()],
            Context::default(),
        )?;
        let (chunks, entries) = (chunk_components.len(), block.columns.pow(2));
        let partial_sums = self.alloc::<[f32; 4]>(chunks * entries)?;
        launch!(self, SPECTRAL => sum_moments,
            LaunchConfig::threads(partial_sums.len()).with_cost(200 * block.rows / chunks);
            block = block.values, walked = walked.values, degrees, members, chunk_starts, partial_sums,
            chunks, width = block.columns)?;
        let (mut gram, mut form) = (vec![0.0; sizes.len() * entries], vec![0.0; sizes.len() * entries]);
        for (partial_sums, component) in self.read(&partial_sums)?.chunks_exact(entries).zip(chunk_components)
        {
            for (at, partial_sum) in (component * entries..).zip(partial_sums) {
                let partial_sum = partial_sum.map(f64::from);
                gram[at] += partial_sum[0] + partial_sum[1];
                form[at] += partial_sum[2] + partial_sum[3];
            }
        }
        Ok((gram, form))
    }

    fn rotate(&self, walk: &Walk, block: &mut Dense, rotations: &[f32]) -> Result<()> {
        let (rotations, result) = (self.buffer_of(rotations)?, self.alloc(block.values.len())?);
        launch!(self, SPECTRAL => rotate, LaunchConfig::threads(result.len()).with_cost(10 * block.columns);
            block = block.values, components = walk.components, rotations, result,
            rows = block.rows, width = block.columns)?;
        block.values = result;
        Ok(())
    }

    /// The walk's degrees, components and members, with the larger of what building it and using it take.
    fn spectral_bytes(&self, rows: usize, _k: usize, width: usize) -> f64 {
        let (walk, blocks) = (array_bytes::<(f32, u32, u32)>(&[rows]), array_bytes::<f32>(&[2, rows, width]));
        // Each component may add a chunk.
        let chunks = rows.div_ceil(chunk_rows(rows)) + USUAL_COMPONENTS;
        let partial_sums = array_bytes::<[f32; 4]>(&[chunks, width, width]);
        walk + sort::bytes(rows).max(blocks + partial_sums)
    }
}
