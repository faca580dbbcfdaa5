//! The vector arithmetic on a tile of rows: matrix products, normalising and the softmax.
//!
//! Every row is padded to a multiple of [`PAD`] values, so no loop has a remainder. All of this must be inlined into
//! pulp's dispatch, or it loses the wide instructions.

use std::f32::consts::LN_2;

use pulp::Simd;

/// The lanes of the widest vector.
pub const PAD: usize = 16;
/// Rows of a product that are summed at once. With AVX2 they fill half of the registers.
pub const UNROLL: usize = 4;
/// Lesser powers of two are raised to this, since subnormal numbers are slow.
const LEAST_EXPONENT: f32 = -80.0;

/// A matrix's values, row after row, and its padded width.
type Block<'a> = (&'a [f32], usize);

pub fn padded(width: usize) -> usize {
    width.next_multiple_of(PAD)
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f32]) -> &[S::f32s] {
    S::as_simd_f32s(values).0
}

#[inline(always)]
fn vectors_mut<S: Simd>(values: &mut [f32]) -> &mut [S::f32s] {
    S::as_mut_simd_f32s(values).0
}

/// `out += left × right`. `out` is as wide as `right`, and has a multiple of [`UNROLL`] rows.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, out: &mut [f32], left: Block<'_>, right: Block<'_>) {
    let ((left, stride), (right, width)) = (left, right);
    let depth = right.len() / width;
    for (out, left) in out.chunks_exact_mut(UNROLL * width).zip(left.chunks_exact(UNROLL * stride)) {
        let rows: [_; UNROLL] = std::array::from_fn(|row| &left[row * stride..][..depth]);
        add_outer_products(simd, out, depth, |row, at| rows[row][at], right, width);
    }
}

/// `out += leftᵀ × right`, with `out` as in [`add_product`].
#[inline(always)]
pub fn add_transposed_product<S: Simd>(simd: S, out: &mut [f32], left: Block<'_>, right: Block<'_>) {
    let ((left, stride), (right, width)) = (left, right);
    let (depth, blocks) = (left.len() / stride, left.as_chunks::<UNROLL>().0);
    for (block, out) in out.chunks_exact_mut(UNROLL * width).enumerate() {
        add_outer_products(
            simd,
            out,
            depth,
            |row, at| blocks[at * (stride / UNROLL) + block][row],
            right,
            width,
        );
    }
}

#[inline(always)]
fn add_outer_products<S: Simd>(
    simd: S,
    out: &mut [f32],
    depth: usize,
    left: impl Fn(usize, usize) -> f32,
    right: &[f32],
    width: usize,
) {
    let (out, right, chunks) = (out.as_chunks_mut::<PAD>().0, right.as_chunks::<PAD>().0, width / PAD);
    for chunk in 0..chunks {
        let mut sums: [[f32; PAD]; UNROLL] = std::array::from_fn(|row| out[row * chunks + chunk]);
        // Zipped iterators would take twice as long here.
        for at in 0..depth {
            let values = right[at * chunks + chunk];
            for (row, sum) in sums.iter_mut().enumerate() {
                add_scaled(simd, sum, left(row, at), &values);
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            out[row * chunks + chunk] = sum;
        }
    }
}

/// `sums += factor × values`
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, sums: &mut [f32], factor: f32, values: &[f32]) {
    let factor = simd.splat_f32s(factor);
    for (sum, &value) in vectors_mut::<S>(sums).iter_mut().zip(vectors::<S>(values)) {
        *sum = simd.mul_add_e_f32s(factor, value, *sum);
    }
}

#[inline(always)]
pub fn scale<S: Simd>(simd: S, values: &mut [f32], factor: f32) {
    for value in vectors_mut::<S>(values) {
        *value = simd.mul_f32s(*value, simd.splat_f32s(factor));
    }
}

/// Turns each infinity into the largest finite number of its sign.
#[inline(always)]
pub fn saturate<S: Simd>(simd: S, values: &mut [f32]) {
    for value in vectors_mut::<S>(values) {
        *value = simd.min_f32s(simd.max_f32s(*value, simd.splat_f32s(f32::MIN)), simd.splat_f32s(f32::MAX));
    }
}

#[inline(always)]
pub fn squared_length<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut sum = simd.splat_f32s(0.0);
    for &value in vectors::<S>(values) {
        sum = simd.mul_add_e_f32s(value, value, sum);
    }
    simd.reduce_sum_f32s(sum)
}

/// Scales a row to length 1. A row of zeros stays so.
#[inline(always)]
pub fn normalize<S: Simd>(simd: S, row: &mut [f32]) {
    scale(simd, row, 1.0 / squared_length(simd, row).max(f32::MIN_POSITIVE).sqrt());
}

/// Replaces each `x` by `2ˣ / Σ 2ˣ`. None may be much above 0, and the largest must be well above [`LEAST_EXPONENT`].
#[inline(always)]
pub fn softmax<S: Simd>(simd: S, row: &mut [f32]) {
    let mut sum = simd.splat_f32s(0.0);
    for value in vectors_mut::<S>(row) {
        *value = exp2(simd, *value);
        sum = simd.add_f32s(sum, *value);
    }
    scale(simd, row, 1.0 / simd.reduce_sum_f32s(sum));
}

/// `2ˣ`, to four parts in a million.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    /// Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    const TAYLOR: [f32; 6] = {
        let (mut terms, mut power) = ([1.0; 6], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f32;
            power += 1;
        }
        terms
    };
    let x = simd.max_f32s(x, simd.splat_f32s(LEAST_EXPONENT));
    let whole = simd.add_f32s(x, simd.splat_f32s(ROUNDER));
    let fraction = simd.sub_f32s(x, simd.sub_f32s(whole, simd.splat_f32s(ROUNDER)));
    let mut power = simd.splat_f32s(TAYLOR[5]);
    for &term in TAYLOR[..5].iter().rev() {
        power = simd.mul_add_e_f32s(power, fraction, simd.splat_f32s(term));
    }
    let mantissa_bits = simd.splat_u32s(f32::MANTISSA_DIGITS - 1);
    let exponent = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(whole), mantissa_bits);
    simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(power), exponent))
}
