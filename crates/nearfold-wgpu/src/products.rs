//! Products with the mapped table `Z`, which is never stored.

use nearfold_core::Result;

use crate::device::Dense;
use crate::kernels::{CROSS, PROJECT, TILE};
use crate::runtime::{Buffer, LaunchDims, Wgpu, array_bytes, launch};

/// A sum over rows is cut into chunks: for enough workgroups, and to keep each `f32` sum short.
const MIN_CHUNK_ROWS: usize = 512;
/// The chunks' results together have at most about this many entries.
const MAX_PARTIAL_ENTRIES: usize = 1 << 24;

/// For `Zᵀ · Z · basis`, or for `Zᵀ · Z` if `width` is `columns`.
pub(crate) fn bytes(rows: usize, columns: usize, width: usize) -> f64 {
    let (map, result) = (array_bytes::<[f32; 2]>(&[columns]), array_bytes::<f32>(&[columns, width]));
    let partial = (rows.div_ceil(MIN_CHUNK_ROWS) as f64 * result)
        .min(array_bytes::<f32>(&[MAX_PARTIAL_ENTRIES]) + result);
    let basis_and_scores = if width < columns { result + array_bytes::<f32>(&[rows, width]) } else { 0.0 };
    map + basis_and_scores + partial + result
}

impl Wgpu {
    /// `Z · basis`. Each entry is one sum over all columns in order, so a row gets the same bits in any batch, as
    /// `Tables::project_rows` demands.
    pub(crate) fn times(&self, table: &Dense, map: &Buffer<[f32; 2]>, basis: &Dense) -> Result<Dense> {
        let (height, width, columns) = (table.rows, basis.columns, table.columns);
        let result = self.dense(height, width)?;
        launch!(self, PROJECT => multiply, tiles(height, width, 1, columns);
            table = table.values, map, other = basis.values, result = result.values,
            columns, height, width, inner = columns, chunk = columns)?;
        Ok(result)
    }

    /// `Zᵀ · scores`, or else `Zᵀ · Z`.
    pub(crate) fn transposed_times(
        &self,
        table: &Dense,
        map: &Buffer<[f32; 2]>,
        scores: Option<&Dense>,
    ) -> Result<Dense> {
        let (height, width, inner) = (table.columns, scores.unwrap_or(table).columns, table.rows);
        let chunk = inner.div_ceil(MAX_PARTIAL_ENTRIES.div_ceil(height * width)).max(MIN_CHUNK_ROWS);
        let parts = inner.div_ceil(chunk);
        let (partial, result) = (self.alloc::<f32>(parts * height * width)?, self.dense(height, width)?);
        launch!(self, CROSS => multiply, tiles(height, width, parts, chunk);
            table = table.values, map, other = scores.map_or(&self.alloc(0)?, |scores| &scores.values),
            result = partial, columns = height, height, width, inner, chunk,
            with_itself = scores.is_none())?;
        launch!(self, CROSS => add_chunks, LaunchDims::threads(height * width).with_cost(10 * parts);
            other = partial, result = result.values, height, width, inner, chunk)?;
        Ok(result)
    }
}

/// A workgroup for each tile of `copies` matrices, whose entries are sums of `terms`.
pub(crate) fn tiles(height: usize, width: usize, copies: usize, terms: usize) -> LaunchDims {
    LaunchDims::groups(height.div_ceil(TILE) * width.div_ceil(TILE) * copies).with_cost(tile_work(terms))
}

pub(crate) fn tile_work(terms: usize) -> usize {
    TILE * TILE * (2 * terms + 30)
}
