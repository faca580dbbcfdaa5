//! Places new rows on a fixed t-SNE map.

use nearfold_core::backend::{Anchors, Device, Lattice, Tree, TsnePlacing};
use nearfold_core::{Matrix, Result};

use super::points::Points;
use super::tree::BarnesHutTree;
use crate::device::{Dense, padded_width};
use crate::kernels::{PLACE_2, PLACE_4};
use crate::runtime::{LaunchDims, Wgpu, launch};

pub(crate) fn repulsion_at(gpu: &Wgpu, map: &Dense, targets: &Dense, dof: f32, tree: Tree) -> Result<Matrix> {
    let points = Points::new(gpu, map)?;
    let order = points.curve_order(gpu, &points.find_corners(gpu, false)?)?;
    let targets = gpu.with_width(targets, points.positions.columns)?;
    let repulsive_forces =
        BarnesHutTree::new(gpu, order)?.repel_targets(gpu, &points, &targets, dof, tree)?;
    gpu.download(&gpu.with_width(&repulsive_forces, map.columns)?)
}

pub(crate) fn place(
    gpu: &Wgpu,
    map: &Dense,
    field: &Dense,
    anchors: &Anchors,
    spec: &TsnePlacing,
) -> Result<Matrix> {
    let TsnePlacing { lattice, dof, exaggeration, learning_rate, momentum, iterations } = *spec;
    let Lattice { nodes: [nodes_x, nodes_y, nodes_z], origin: [origin_x, origin_y, origin_z], spacing } =
        lattice;
    let (dims, k, rows) = (map.columns, anchors.k, anchors.start.rows());
    let padded = |matrix: &Dense| gpu.with_width(matrix, padded_width(dims));
    let (map, field, positions) = (padded(map)?, padded(field)?, padded(&gpu.upload(anchors.start.view())?)?);
    let (weights, anchors) = (gpu.buffer_of(&anchors.weights)?, gpu.buffer_of(&anchors.rows)?);
    let module = if dims <= 2 { &PLACE_2 } else { &PLACE_4 };
    launch!(gpu, module => place_rows,
        LaunchDims::threads(rows).with_cost(iterations as usize * 40 * (k + 8));
        map = map.values, field = field.values, anchors, weights, positions = positions.values, rows, k,
        nodes_x, nodes_y, nodes_z, origin_x, origin_y, origin_z, spacing,
        dof, exaggeration, learning_rate, momentum, iterations)?;
    gpu.download(&gpu.with_width(&positions, dims)?)
}
