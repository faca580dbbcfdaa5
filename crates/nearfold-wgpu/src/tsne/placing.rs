//! Places new rows on a fixed t-SNE map.

use nearfold_core::backend::{Anchors, Device, Lattice, Tree, TsnePlacing, TsnePlacingKernels};
use nearfold_core::{Matrix, Result};

use super::points::Points;
use super::tree::BarnesHutTree;
use crate::device::{Dense, padded_width};
use crate::kernels::{PLACE_2, PLACE_4};
use crate::runtime::{LaunchConfig, Wgpu, launch};

impl TsnePlacingKernels for Wgpu {
    fn repulsion_at(&self, map: &Dense, targets: &Dense, dof: f32, tree: Tree) -> Result<Matrix> {
        let points = Points::new(self, map)?;
        let order = points.tree_order(self)?;
        let targets = self.with_width(targets, points.positions.columns)?;
        let repulsive_forces =
            BarnesHutTree::new(self, order)?.repel_targets(self, &points, &targets, dof, tree)?;
        self.download(&self.with_width(&repulsive_forces, map.columns)?)
    }

    fn place_tsne(
        &self,
        map: &Dense,
        field: &Dense,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        let TsnePlacing { lattice, dof, exaggeration, learning_rate, momentum, iterations } = *spec;
        let Lattice { nodes: [nodes_x, nodes_y, nodes_z], origin: [origin_x, origin_y, origin_z], spacing } =
            lattice;
        let (dims, k, rows) = (map.columns, anchors.k, anchors.start.rows());
        let padded = |matrix: &Dense| self.with_width(matrix, padded_width(dims));
        let (map, field, positions) =
            (padded(map)?, padded(field)?, padded(&self.upload(anchors.start.view())?)?);
        let (weights, anchors) = (self.buffer_of(&anchors.weights)?, self.buffer_of(&anchors.rows)?);
        let module = if dims <= 2 { &PLACE_2 } else { &PLACE_4 };
        launch!(self, module => place_rows,
            LaunchConfig::threads(rows).with_cost(iterations as usize * 40 * (k + 8));
            map = map.values, field = field.values, anchors, weights, positions = positions.values, rows, k,
            nodes_x, nodes_y, nodes_z, origin_x, origin_y, origin_z, spacing,
            dof, exaggeration, learning_rate, momentum, iterations)?;
        self.download(&self.with_width(&positions, dims)?)
    }
}
