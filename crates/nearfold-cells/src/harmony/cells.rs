//! The rows before and after correction, in the order of their groups, and the frame in which they are worked on.

use nearfold_core::{Matrix, MatrixView};
use pulp::Simd;
use rayon::prelude::*;

use super::groups::{Groups, PIECE_ROWS};
use super::kernels::{add_scaled, padded, scale};

/// Takes rows from their centre, and scales them so that no value is much above 1. Then no square overflows.
pub struct Frame {
    /// Minus half the centre, padded. Halves can be subtracted without overflow.
    offset: Vec<f32>,
    /// The length, in the input, of a half in the frame. It is a power of two, so scaling rounds nothing.
    pub half_unit: f32,
}

impl Frame {
    /// A frame that holds the rows of all these matrices.
    pub fn new(centre: &[f32], matrices: &[MatrixView<'_>]) -> Self {
        let mut offset = Vec::from_iter(centre.iter().map(|centre| -0.5 * centre));
        let of_piece = |piece: &[f32]| {
            let mut largest = vec![0.0f32; centre.len()];
            for row in piece.chunks_exact(centre.len()) {
                for ((largest, value), offset) in largest.iter_mut().zip(row).zip(&offset) {
                    *largest = largest.max((0.5 * value + offset).abs());
                }
            }
            largest.into_iter().fold(0.0, f32::max)
        };
        let pieces = matrices.par_iter().flat_map(|rows| rows.values().par_chunks(PIECE_ROWS * centre.len()));
        let largest = pieces.map(of_piece).reduce(|| 0.0, f32::max);
        offset.resize(padded(centre.len()), 0.0);
        Self { offset, half_unit: 2f32.powi(largest.log2().clamp(-120.0, 120.0) as i32) }
    }

    /// The padded length of a row.
    pub fn width(&self) -> usize {
        self.offset.len()
    }

    /// Writes a row into `framed`, whose padding must be zero and stays so.
    #[inline(always)]
    pub fn enter<S: Simd>(&self, simd: S, row: &[f32], framed: &mut [f32]) {
        framed[..row.len()].copy_from_slice(row);
        self.enter_in_place(simd, framed);
    }

    #[inline(always)]
    pub fn enter_in_place<S: Simd>(&self, simd: S, row: &mut [f32]) {
        scale(simd, row, 0.5);
        add_scaled(simd, row, 1.0, &self.offset);
        scale(simd, row, 1.0 / self.half_unit);
    }

    /// The input's value for one in the frame.
    pub fn leave(&self, column: usize, value: f64) -> f32 {
        let input = 2.0 * (value * f64::from(self.half_unit) - f64::from(self.offset[column]));
        (input as f32).clamp(f32::MIN, f32::MAX)
    }
}

pub struct Cells<'a> {
    pub original: MatrixView<'a>,
    /// The rows of the result, in the groups' order, so that tasks can each take a stretch of them.
    pub corrected: Vec<&'a mut [f32]>,
    pub groups: &'a Groups,
    pub frame: &'a Frame,
}

impl<'a> Cells<'a> {
    /// `result` starts as a copy of `original`.
    pub fn new(
        original: MatrixView<'a>,
        result: &'a mut Matrix,
        groups: &'a Groups,
        frame: &'a Frame,
    ) -> Self {
        let mut places = vec![0; original.rows()];
        for (&row, place) in groups.order.iter().zip(0u32..) {
            places[row as usize] = place;
        }
        let mut corrected = Vec::from_iter(places.iter().map(|_| <&mut [f32]>::default()));
        for (row, place) in result.values_mut().chunks_exact_mut(original.columns()).zip(places) {
            corrected[place as usize] = row;
        }
        Self { original, corrected, groups, frame }
    }

    /// Lengthens each row's correction by this share.
    pub fn extend_corrections(&mut self, share: f32) {
        self.corrected.par_iter_mut().zip(&self.groups.order).for_each(|(corrected, &row)| {
            for (value, original) in corrected.iter_mut().zip(self.original.row(row as usize)) {
                *value = (*value + share * (*value - original)).clamp(f32::MIN, f32::MAX);
            }
        });
    }
}

/// The mean of the rows. Zeros if there are none.
pub fn mean(rows: MatrixView<'_>) -> Vec<f32> {
    let columns = rows.columns();
    let of_piece = |piece: &[f32]| {
        let mut sums = vec![0.0; columns];
        for row in piece.chunks_exact(columns) {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        sums
    };
    let sums: Vec<Vec<f64>> = rows.values().par_chunks(PIECE_ROWS * columns.max(1)).map(of_piece).collect();
    let total = |column: usize| sums.iter().map(|sums| sums[column]).sum::<f64>();
    (0..columns).map(|column| (total(column) / rows.rows().max(1) as f64) as f32).collect()
}
