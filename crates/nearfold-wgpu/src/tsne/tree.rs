//! Barnes-Hut repulsion.

use nearfold_core::Result;
use nearfold_core::backend::Tree;

use super::points::Points;
use crate::device::Dense;
use crate::kernels::{TREE_2, TREE_4};
use crate::runtime::{Buffer, LaunchDims, Module, Wgpu, array_bytes, launch};

/// The operations in one step of a traversal.
const STEP_WORK: f32 = 60.0;

/// A tree over points in one order. Its nodes are fitted to their positions before each traversal.
pub(super) struct BarnesHutTree {
    sorted: Buffer<u32>,
    nodes: Buffer<[f32; 4]>,
    boxes: Buffer<[f32; 4]>,
}

impl BarnesHutTree {
    /// The order, and each node with the two corners of its box. Sorting takes less.
    pub fn bytes(points: usize) -> f64 {
        array_bytes::<u32>(&[points]) + array_bytes::<[f32; 4]>(&[3, Tree::levels(points).sum()])
    }

    pub fn new(gpu: &Wgpu, sorted: Buffer<u32>) -> Result<Self> {
        let count: usize = Tree::levels(sorted.len()).sum();
        Ok(Self { sorted, nodes: gpu.alloc(count)?, boxes: gpu.alloc(2 * count)? })
    }

    /// Fits every level below the root, which is always opened. Returns the root's level and place.
    fn fit(&self, gpu: &Wgpu, module: &'static Module, positions: &Dense) -> Result<(usize, usize)> {
        let (Self { sorted, nodes, boxes }, points) = (self, self.sorted.len());
        let (root, mut level_start) = (Tree::levels(points).count() - 1, 0);
        for (level, size) in Tree::levels(points).enumerate().take(root) {
            launch!(gpu, module => fit_level, LaunchDims::threads(size);
                positions = positions.values, sorted, nodes, boxes, points, level, level_start)?;
            level_start += size;
        }
        Ok((root, level_start))
    }

    fn traversal_launch(&self, targets: usize, dims: usize, tree: Tree) -> LaunchDims {
        let steps = (300.0 / tree.theta.powi(dims as i32)).min(1.4 * self.sorted.len() as f32);
        LaunchDims::threads(targets).with_cost((STEP_WORK * steps) as usize)
    }

    /// Fills `repulsive_forces`, and returns how many `partial_sums` add up to `Z`.
    pub fn repel_points(
        &self,
        gpu: &Wgpu,
        points: &Points,
        dof: f32,
        tree: Tree,
        repulsive_forces: &Buffer<f32>,
        partial_sums: &Buffer<[f32; 2]>,
    ) -> Result<usize> {
        let (module, count) = (module(points), self.sorted.len());
        let (level, level_start) = self.fit(gpu, module, &points.positions)?;
        launch!(gpu, module => repel_points, self.traversal_launch(count, points.dims, tree);
            sorted = self.sorted, nodes = self.nodes, repulsive_forces, partial_sums, points = count, level,
            level_start, dof, theta_squared = tree.theta.powi(2), gap_floor = Tree::floor(dof))?;
        Ok(count.div_ceil(module.threads))
    }

    /// The force on each of the padded `targets`, divided by its own sum of `q`.
    pub fn repel_targets(
        &self,
        gpu: &Wgpu,
        points: &Points,
        targets: &Dense,
        dof: f32,
        tree: Tree,
    ) -> Result<Dense> {
        let (module, repulsive_forces) = (module(points), gpu.dense(targets.rows, targets.columns)?);
        let (level, level_start) = self.fit(gpu, module, &points.positions)?;
        launch!(gpu, module => repel_targets, self.traversal_launch(targets.rows, points.dims, tree);
            positions = targets.values, nodes = self.nodes, repulsive_forces = repulsive_forces.values,
            points = self.sorted.len(), targets = targets.rows, level, level_start, dof,
            theta_squared = tree.theta.powi(2), gap_floor = Tree::floor(dof))?;
        Ok(repulsive_forces)
    }
}

fn module(points: &Points) -> &'static Module {
    if points.dims <= 2 { &TREE_2 } else { &TREE_4 }
}
