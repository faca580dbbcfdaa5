//! Places new rows on a fixed t-SNE map.

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::{Anchors, Device, Tree, TsnePlacing, TsnePlacingKernels};
use nearfold_core::{Matrix, Result};

use super::points::Points;
use super::tree::BarnesHutTree;
use crate::anchors;
use crate::device::Dense;
use crate::runtime::{ByValue, Cuda, Module};

static PLACING: Module = module!("tsne_placing");

/// The kernels' `TsnePlacing`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Settings {
    nodes: [u32; 3],
    origin: [f32; 3],
    scalars: [f32; 5],
    iterations: u32,
}

impl TsnePlacingKernels for Cuda {
    fn repulsion_at(&self, map: &Dense, targets: &Dense, dof: f32, tree: Tree) -> Result<Matrix> {
        let points = Points::new(self, map)?;
        let mut barnes_hut = BarnesHutTree::new(self, &points)?;
        barnes_hut.sort(self, &points)?;
        self.download(&barnes_hut.repulsion_at(self, &points, targets, dof, tree)?)
    }

    fn place_tsne(
        &self,
        map: &Dense,
        field: &Dense,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        let TsnePlacing { lattice, dof, exaggeration, learning_rate, momentum, iterations } = *spec;
        let scalars = [lattice.spacing, dof, exaggeration, learning_rate, momentum];
        let settings = Settings { nodes: lattice.nodes, origin: lattice.origin, scalars, iterations };
        anchors::place(self, (&PLACING, "place_tsne"), map, anchors, &[&field.values, &ByValue(settings)])
    }
}
