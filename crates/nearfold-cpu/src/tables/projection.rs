//! A projection by the search's tile kernel, whose sum for one row does not depend on the rows beside it.

use nearfold_core::backend::ColumnMap;
use nearfold_core::{Matrix, MatrixView};
use rayon::prelude::*;

use super::blocks::map_rows;
use crate::panels::{Panels, TILE_QUERIES, Term, score_all};
use crate::simd::{SimdLevel, with_simd};

/// The mapped rows times `basis`.
pub(crate) fn project_each(
    simd: SimdLevel,
    data: MatrixView<'_>,
    map: &ColumnMap,
    basis: MatrixView<'_>,
) -> Matrix {
    let (columns, width) = (data.columns(), basis.columns());
    let axes = Matrix::from_fn(width, columns, |axis, column| Term::Product.sign() * basis.row(column)[axis]);
    let axes = Panels::from_rows(simd, axes.values(), columns);
    let (slots, mut values) = (axes.count * axes.width, vec![0.0; data.rows() * width]);
    let scratch = || (vec![0.0; TILE_QUERIES * columns], vec![0.0; TILE_QUERIES * slots]);
    values.par_chunks_mut(TILE_QUERIES * width).enumerate().for_each_init(
        scratch,
        |(mapped, scores), (tile, out)| {
            let (first, count) = (tile * TILE_QUERIES, out.len() / width);
            map_rows(simd, data, first..first + count, map, mapped);
            with_simd!(simd, |simd| score_all(
                simd,
                Term::Product,
                &mapped[..count * columns],
                &axes,
                scores
            ));
            out.chunks_exact_mut(width)
                .zip(scores.chunks(slots))
                .for_each(|(out, scores)| out.copy_from_slice(&scores[..width]));
        },
    );
    Matrix::new(values, data.rows(), width).expect("the shape matches")
}
