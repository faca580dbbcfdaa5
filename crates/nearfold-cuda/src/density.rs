//! The density term of densMAP and den-SNE.

use nearfold_core::Result;
use nearfold_core::backend::{Curve, DensityKernels, RadiusWeights, UmapForces};

use crate::device::Dense;
use crate::graph::Adjacency;
use crate::runtime::{ByValue, Cuda, Module};

static DENSITY: Module = module!("density");
/// As in the kernels.
const LANES: usize = 8;

/// The kernels' `Curve`.
fn by_value(Curve { a, b }: Curve) -> ByValue<[f32; 4]> {
    ByValue([a, b, UmapForces::TINY, RadiusWeights::FLOOR])
}

impl DensityKernels for Cuda {
    fn map_radii(&self, graph: &Adjacency, layout: &Dense, targets: &Dense, curve: Curve) -> Result<Dense> {
        let (radii, config) = (Dense::alloc(self, layout.rows, 4)?, graph.config(LANES));
        let dims = layout.columns as u32;
        let (layout, targets, curve) = (&layout.values, &targets.values, by_value(curve));
        launch!(self, DENSITY.map_radii, config, graph.view(), layout, dims, targets, curve, radii.values)?;
        Ok(radii)
    }

    fn density_forces(
        &self,
        graph: &Adjacency,
        layout: &Dense,
        radii: &Dense,
        curve: Curve,
        RadiusWeights { radius, sum, constant }: RadiusWeights,
    ) -> Result<Dense> {
        let forces = Dense::alloc(self, layout.rows, layout.columns)?;
        let (config, dims) = (graph.config(LANES), layout.columns as u32);
        let (layout, radii, curve) = (&layout.values, &radii.values, by_value(curve));
        launch!(
            self,
            DENSITY.density_forces,
            config,
            graph.view(),
            layout,
            dims,
            radii,
            curve,
            radius,
            sum,
            constant,
            forces.values
        )?;
        Ok(forces)
    }
}
