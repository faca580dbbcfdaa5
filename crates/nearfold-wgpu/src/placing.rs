//! Placing new rows on a fixed map. Each method's folder has its own.

use nearfold_core::backend::{Anchors, Placing, Tree, TsnePlacing, UmapPlacing};
use nearfold_core::{Matrix, Result};

use crate::device::Dense;
use crate::runtime::Wgpu;
use crate::{tsne, umap};

impl Placing for Wgpu {
    fn repulsion_at(&self, map: &Dense, targets: &Dense, dof: f32, tree: Tree) -> Result<Matrix> {
        tsne::repulsion_at(self, map, targets, dof, tree)
    }

    fn place_tsne(
        &self,
        map: &Dense,
        field: &Dense,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        tsne::place(self, map, field, anchors, spec)
    }

    fn place_umap(&self, map: &Dense, pool: &Dense, anchors: &Anchors, spec: &UmapPlacing) -> Result<Matrix> {
        umap::place(self, map, pool, anchors, spec)
    }
}
