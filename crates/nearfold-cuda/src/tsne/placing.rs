//! Places new rows on a fixed t-SNE map.

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::{Anchors, Device, Tree, TsnePlacing};
use nearfold_core::{Matrix, Result};

use super::points::Points;
use super::tree::BarnesHut;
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

pub(crate) fn repulsion_at(
    cuda: &Cuda,
    map: &Dense,
    targets: &Dense,
    dof: f32,
    tree: Tree,
) -> Result<Matrix> {
    let points = Points::new(cuda, map)?;
    let mut barnes_hut = BarnesHut::new(cuda, &points)?;
    barnes_hut.sort(cuda, &points)?;
    cuda.download(&barnes_hut.repulsion_at(cuda, &points, targets, dof, tree)?)
}

pub(crate) fn place(
    cuda: &Cuda,
    map: &Dense,
    field: &Dense,
    anchors: &Anchors,
    spec: &TsnePlacing,
) -> Result<Matrix> {
    let TsnePlacing { lattice, dof, exaggeration, learning_rate, momentum, iterations } = *spec;
    let scalars = [lattice.spacing, dof, exaggeration, learning_rate, momentum];
    let settings = Settings { nodes: lattice.nodes, origin: lattice.origin, scalars, iterations };
    anchors::place(cuda, (&PLACING, "place_tsne"), map, anchors, &[&field.values, &ByValue(settings)])
}
