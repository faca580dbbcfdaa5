//! Places new rows on a fixed UMAP map.

use nearfold_core::backend::{Anchors, Device, UmapForces, UmapPlacing, UmapPlacingKernels};
use nearfold_core::{Matrix, Result};

use super::shape::PaddedShape;
use crate::device::Dense;
use crate::kernels::TABLES;
use crate::runtime::{LaunchConfig, Wgpu, launch};

impl UmapPlacingKernels for Wgpu {
    fn place_umap(&self, map: &Dense, pool: &Dense, anchors: &Anchors, spec: &UmapPlacing) -> Result<Matrix> {
        let UmapForces { a, b, repulsion, negative_rate, momentum } = spec.forces;
        let (shape, k, rows) = (PaddedShape::new(map.columns)?, anchors.k, anchors.start.rows());
        let positions = self.with_width(map, shape.width)?.values;
        let new_rows = self.with_width(&self.upload(anchors.start.view())?, shape.width)?;
        let by_points = self.alloc::<f32>(pool.columns * shape.width)?;
        launch!(self, TABLES => transpose_padded, LaunchConfig::threads(pool.values.len());
            table = pool.values, result = by_points, count = pool.values.len(), columns = pool.columns,
            new_columns = shape.width)?;
        let (keys, weights) = (self.buffer_of(&anchors.keys)?, self.buffer_of(&anchors.weights)?);
        let (anchors, moments) =
            (self.buffer_of(&anchors.rows)?, self.alloc::<f32>(2 * new_rows.values.len())?);
        let pairs = k + spec.forces.negatives(k as f32);
        for (epoch, rate) in spec.steps.iter().enumerate() {
            launch!(self, shape.module => run_placing_epoch,
                LaunchConfig::threads(rows).with_cost(pairs * shape.pair_work());
                positions, pool = by_points, anchors, weights, keys, moments, next = new_rows.values,
                rows, parts = shape.parts, k, epoch, rate, log_a = a.log2(), b, repulsion, negative_rate,
                momentum)?;
        }
        self.download(&self.with_width(&new_rows, map.columns)?)
    }
}
