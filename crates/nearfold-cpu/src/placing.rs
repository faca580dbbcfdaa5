//! Places new rows on a fixed map, by each method's own transform.

use nearfold_core::backend::{Anchors, Placing, Tree, TsnePlacing, UmapPlacing};
use nearfold_core::{Matrix, Result};

use crate::device::Cpu;
use crate::simd::with_simd;
use crate::tables::blocks::Table;
use crate::{tsne, umap};

impl Placing for Cpu {
    fn repulsion_at(&self, map: &Table<'_>, targets: &Table<'_>, dof: f32, tree: Tree) -> Result<Matrix> {
        self.install(|| tsne::placing::repulsion_at(self.simd, map.view(), targets.view(), dof, tree.theta))
    }

    fn place_tsne(
        &self,
        map: &Table<'_>,
        field: &Table<'_>,
        anchors: &Anchors,
        spec: &TsnePlacing,
    ) -> Result<Matrix> {
        Ok(self.optimize_rows(map.view(), anchors, |_, scratch, position| {
            let field = field.view();
            with_simd!(self.simd, |simd| tsne::placing::optimize_row(simd, spec, field, scratch, position));
        }))
    }

    fn place_umap(
        &self,
        map: &Table<'_>,
        pool: &Table<'_>,
        anchors: &Anchors,
        spec: &UmapPlacing,
    ) -> Result<Matrix> {
        Ok(self.optimize_rows(map.view(), anchors, |row, scratch, position| {
            let pool = (pool.view(), anchors.keys[row]);
            with_simd!(self.simd, |simd| umap::placing::optimize_row(simd, spec, pool, scratch, position));
        }))
    }
}
