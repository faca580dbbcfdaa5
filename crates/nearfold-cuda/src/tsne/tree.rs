//! The Barnes-Hut tree on the GPU; see `kernels/tsne_tree.cu`.

use nearfold_core::Result;
use nearfold_core::backend::{Tree, array_bytes};

use super::kernels::carveout;
use super::points::Points;
use crate::device::Dense;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module};

static TREE: Module = module!("tsne_tree");
/// As in the kernels.
const THREADS: usize = 128;
/// A block's stacks and lists of nodes, in shared memory.
const TRAVERSAL_BYTES: usize = 12 << 10;

pub(super) struct BarnesHutTree {
    /// Where each level starts among the nodes, and the last ends.
    starts: Vec<usize>,
    masses: Buffer<[f32; 4]>,
    links: Buffer<[u32; 4]>,
    boxes: Buffer<[f32; 6]>,
    sorted: Buffer<[u32; 2]>,
    is_sorted: bool,
    partial_sums: Buffer<f64>,
    pub forces: Buffer<f32>,
    /// `Z`.
    pub normalizer: Buffer<f64>,
}

fn level_starts(points: usize) -> Vec<usize> {
    let mut starts = vec![0];
    Tree::levels(points).for_each(|nodes| starts.push(starts[starts.len() - 1] + nodes.next_multiple_of(4)));
    starts
}

impl BarnesHutTree {
    pub fn bytes(rows: usize, dims: usize) -> f64 {
        let starts = level_starts(rows);
        let (leaves, nodes) = (starts[1], starts[starts.len() - 1]);
        let tree = array_bytes::<[f32; 4]>(&[nodes]) + array_bytes::<([u32; 4], [f32; 6])>(&[nodes - leaves]);
        let sums = Points::force_bytes(rows, dims) + array_bytes::<f64>(&[rows.div_ceil(Tree::GROUP) + 1]);
        tree + array_bytes::<[u32; 2]>(&[rows]) + sums
    }

    pub fn new(cuda: &Cuda, points: &Points) -> Result<Self> {
        let (count, starts) = (points.count() as usize, level_starts(points.count() as usize));
        let nodes = starts[starts.len() - 1];
        Ok(Self {
            masses: cuda.alloc(nodes)?,
            links: cuda.alloc(nodes - starts[1])?,
            boxes: cuda.alloc(nodes - starts[1])?,
            starts,
            sorted: cuda.alloc(count)?,
            is_sorted: false,
            partial_sums: cuda.alloc(count.div_ceil(Tree::GROUP))?,
            forces: cuda.alloc(points.positions.len())?,
            normalizer: cuda.alloc(1)?,
        })
    }

    pub fn forget_order(&mut self) {
        self.is_sorted = false;
    }

    /// Sorts the points, unless they are sorted already.
    pub fn sort(&mut self, cuda: &Cuda, points: &Points) -> Result<()> {
        if !std::mem::replace(&mut self.is_sorted, true) {
            let bits = Tree::curve_bits(points.dims as usize);
            self.sorted.copy_from(0, &points.sorted(cuda, bits)?, 0..self.sorted.len())?;
        }
        Ok(())
    }

    pub fn compute_repulsion(&self, cuda: &Cuda, points: &Points, dof: f32, tree: Tree) -> Result<()> {
        let Self { partial_sums, forces, normalizer, .. } = self;
        self.build(cuda, points)?;
        let config = config(self.sorted.len());
        launch!(
            cuda,
            TREE.tree_repulsion,
            config,
            self.argument(),
            params(dof, tree),
            points.width,
            forces,
            partial_sums
        )?;
        let config = LaunchConfig::blocks(1, 1024);
        launch!(cuda, TREE.add_partial_sums, config, partial_sums, partial_sums.len() as u32, normalizer)
    }

    /// The repulsion at points that are not in the tree, each divided by its own sum of `q`.
    pub fn repulsion_at(
        &self,
        cuda: &Cuda,
        points: &Points,
        targets: &Dense,
        dof: f32,
        tree: Tree,
    ) -> Result<Dense> {
        self.build(cuda, points)?;
        let Dense { values, rows, columns } = targets;
        let (forces, config) = (Dense::alloc(cuda, *rows, *columns)?, config(*rows));
        let (nodes, params, count) = (self.argument(), params(dof, tree), *rows as u64);
        launch!(
            cuda,
            TREE.target_repulsion,
            config,
            nodes,
            params,
            values,
            count,
            points.dims,
            forces.values
        )?;
        Ok(forces)
    }

    fn build(&self, cuda: &Cuda, points: &Points) -> Result<()> {
        launch!(
            cuda,
            TREE.build_leaves,
            config(self.starts[1]),
            self.argument(),
            points.positions,
            points.width
        )?;
        self.starts.array_windows().zip(1u32..).try_for_each(|(&[below, first, end], level)| {
            launch!(
                cuda,
                TREE.build_level,
                config(end - first),
                self.argument(),
                level,
                below as u32,
                first as u32,
                end as u32
            )
        })
    }

    fn argument(&self) -> ByValue<[u64; 7]> {
        let [points, leaves, root] =
            [self.sorted.len(), self.starts[1], self.starts[self.starts.len() - 2]].map(|count| count as u64);
        struct_arg![self.masses, self.links, self.boxes, self.sorted, points, leaves, root]
    }
}

fn config(threads: usize) -> LaunchConfig {
    LaunchConfig::threads(threads, THREADS).carveout(carveout(TRAVERSAL_BYTES))
}

/// The kernels' `TreeParams`.
fn params(dof: f32, Tree { theta }: Tree) -> ByValue<[f32; 3]> {
    ByValue([theta * theta, Tree::floor(dof), dof])
}
