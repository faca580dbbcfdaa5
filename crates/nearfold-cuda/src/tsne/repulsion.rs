//! The ways to sum t-SNE's repulsion, each with its buffers.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use nearfold_core::Result;
use nearfold_core::backend::{Repulsion, Tree};

use super::kernels::{BLOCK_SUM_BYTES, GRADIENT, carveout};
use super::mesh::{self, Mesh};
use super::points::Points;
use super::tree::BarnesHutTree;
use crate::runtime::{Buffer, Cuda, LaunchConfig};

/// As in the kernel.
const EXACT_ROWS_PER_WARP: usize = 2;
const EXACT_THREADS: usize = 512;

/// What determines a solver's launches and their arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SolverKey {
    Exact,
    Mesh { nodes: usize },
    Tree { theta_bits: u32 },
}

pub(super) enum Solver {
    Exact { forces: Buffer<f32>, normalizer: Buffer<f64> },
    Mesh(Mesh),
    Tree { barnes_hut: BarnesHutTree, tree: Tree, dof: f32 },
}

/// Every solver that a run has used, since recorded launches hold their addresses.
#[derive(Default)]
pub(super) struct Solvers(HashMap<SolverKey, Solver>);

impl Solvers {
    /// Every mesh up to `nodes` a side; or, if that is 0, the tree, which takes more than the exact sum.
    pub fn bytes(rows: usize, dims: usize, nodes: usize) -> f64 {
        let meshes = mesh::SIZES.iter().filter(|&&size| size <= nodes).map(|&size| Mesh::bytes(size));
        if nodes == 0 { BarnesHutTree::bytes(rows, dims) } else { meshes.sum() }
    }

    /// Finds or makes the one for `repulsion`.
    pub fn prepare(
        &mut self,
        cuda: &Cuda,
        repulsion: &Repulsion,
        points: &Points,
        dof: f32,
    ) -> Result<(SolverKey, &Solver)> {
        let key = match repulsion {
            Repulsion::Exact if points.width == 2 && dof == 1.0 => SolverKey::Exact,
            Repulsion::Exact => SolverKey::Tree { theta_bits: Tree::EXACT.theta.to_bits() },
            Repulsion::Tree(tree) => SolverKey::Tree { theta_bits: tree.theta.to_bits() },
            Repulsion::Grid(grid) => SolverKey::Mesh { nodes: grid.nodes },
        };
        let solver = match self.0.entry(key) {
            Entry::Occupied(found) => found.into_mut(),
            Entry::Vacant(entry) => entry.insert(Solver::new(cuda, key, points, dof)?),
        };
        match (&mut *solver, repulsion) {
            (Solver::Mesh(mesh), Repulsion::Grid(grid)) => mesh.set_spacing(cuda, grid.spacing, dof)?,
            (Solver::Tree { barnes_hut, .. }, _) => barnes_hut.sort(cuda, points)?,
            _ => {}
        }
        Ok((key, solver))
    }

    pub fn forget_orders(&mut self) {
        for solver in self.0.values_mut() {
            if let Solver::Tree { barnes_hut, .. } = solver {
                barnes_hut.forget_order();
            }
        }
    }
}

impl Solver {
    fn new(cuda: &Cuda, key: SolverKey, points: &Points, dof: f32) -> Result<Self> {
        Ok(match key {
            SolverKey::Exact => {
                let blocks = points.order.len().div_ceil(EXACT_ROWS_PER_WARP * EXACT_THREADS / 32);
                Self::Exact { forces: cuda.alloc(points.positions.len())?, normalizer: cuda.alloc(blocks)? }
            }
            SolverKey::Mesh { nodes } => Self::Mesh(Mesh::new(cuda, nodes)?),
            SolverKey::Tree { theta_bits } => {
                let tree = Tree { theta: f32::from_bits(theta_bits) };
                Self::Tree { barnes_hut: BarnesHutTree::new(cuda, points)?, tree, dof }
            }
        })
    }

    pub fn charges(&self) -> Option<&Buffer<u64>> {
        if let Self::Mesh(mesh) = self { Some(&mesh.charges) } else { None }
    }

    /// Where [`Self::compute_repulsion`] leaves the forces or their potential, and the partial sums of `Z`.
    pub fn results(&self) -> (&Buffer<f32>, &Buffer<f64>) {
        match self {
            Self::Exact { forces, normalizer } => (forces, normalizer),
            Self::Mesh(mesh) => (&mesh.potential, &mesh.normalizer),
            Self::Tree { barnes_hut, .. } => (&barnes_hut.forces, &barnes_hut.normalizer),
        }
    }

    pub fn compute_repulsion(&self, cuda: &Cuda, points: &Points) -> Result<()> {
        match self {
            Self::Exact { forces, normalizer } => {
                let config = LaunchConfig::blocks(normalizer.len(), EXACT_THREADS)
                    .carveout(carveout(2 * BLOCK_SUM_BYTES));
                launch!(
                    cuda,
                    GRADIENT.exact_repulsion,
                    config,
                    points.positions,
                    points.count(),
                    forces,
                    normalizer
                )
            }
            Self::Mesh(mesh) => mesh.convolve(cuda, points.count()),
            Self::Tree { barnes_hut, tree, dof } => barnes_hut.compute_repulsion(cuda, points, *dof, *tree),
        }
    }
}
