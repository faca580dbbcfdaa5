//! A projection by the search's tile kernel, whose sum for one row does not depend on the rows beside it.

use std::ops::Range;

use nearfold_core::backend::ColumnMap;
use nearfold_core::{Matrix, MatrixView};

use super::blocks::{fill_blocks, map_rows};
use crate::panels::{Panels, TILE_QUERIES, Term, tile_from, tile_queries};
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, prefetch_far, with_simd};

/// The mapped rows times `basis`.
pub(crate) fn project_each(
    simd: SimdLevel,
    data: MatrixView<'_>,
    map: &ColumnMap,
    basis: MatrixView<'_>,
) -> Matrix {
    project_and_visit(simd, data, map, basis, |_, _| {})
}

/// The same. `visit` gets each block of mapped rows while it is in cache, and their numbers.
pub(crate) fn project_and_visit(
    simd: SimdLevel,
    data: MatrixView<'_>,
    map: &ColumnMap,
    basis: MatrixView<'_>,
    visit: impl Fn(Range<usize>, &[f32]) + Sync,
) -> Matrix {
    let (columns, width) = (data.columns(), basis.columns());
    let axes = Matrix::from_fn(width, columns, |axis, column| basis.row(column)[axis]);
    let axes = Panels::from_rows(simd, axes.values(), columns);
    fill_blocks(data, width, |rows, out, mapped| {
        mapped.resize(rows.len() * columns, 0.0);
        map_rows(simd, data, rows.clone(), map, mapped);
        let next = data.values()[rows.end * columns..].as_ptr();
        visit(rows, mapped);
        with_simd!(simd, |simd| multiply(simd, mapped, next, &axes, width, out));
    })
}

/// Writes each of the `rows`' products with the first `width` of the `axes`, and fetches the `next` rows meanwhile. A panel
/// serves all rows while it is in cache.
#[inline(always)]
fn multiply<S: Lanes>(simd: S, rows: &[f32], next: *const f32, axes: &Panels, width: usize, out: &mut [f32]) {
    let (columns, mut products) = (axes.columns, [0.0; 2 * MAX_LANES]);
    // In values for each column of a tile, so that the fetches are spread over the whole product.
    let (mut fetched, rate) = (next, TILE_QUERIES.div_ceil(axes.count));
    for (panel, first) in (0..width).step_by(axes.width).enumerate() {
        let count = axes.width.min(width - first);
        for (rows, out) in rows.chunks(TILE_QUERIES * columns).zip(out.chunks_mut(TILE_QUERIES * width)) {
            let group = tile_queries(rows.len() / columns, |at| &rows[at * columns..][..columns]);
            let fetch = || {
                prefetch_far(fetched);
                fetched = fetched.wrapping_add(rate);
            };
            let sums = tile_from(
                [Vector::splat(simd, 0.0); 2],
                simd,
                Term::Product,
                (&group, axes.panel(panel)),
                fetch,
            );
            for (out, [low, high]) in out.chunks_exact_mut(width).zip(sums) {
                low.store(&mut products);
                high.store(&mut products[S::F32_LANES..]);
                out[first..first + count].copy_from_slice(&products[..count]);
            }
        }
    }
}
