//! 8-bit scalar quantisation. Products of bytes take a quarter of the instructions of `f32`.
//!
//! A word holds four values, a quarter of the row apart. Products are summed in 16 bits, wrapping: a query is
//! scaled to length 127 and a row so that no product with such a query leaves that range. The error of a product
//! is then typically a 400th of the two lengths' product, at any number of columns. Equal values round alike, and
//! their errors add up to more.

use crate::panels::{TILE_QUERIES, Term, tile_from};
use crate::simd::{Lanes, MAX_LANES, Vector};

const QUERY_LENGTH: f32 = 127.0;
/// Queries are stored unsigned, as x86 wants one operand.
const QUERY_ZERO: i32 = 128;
/// Two products then fit in 16 bits, where x86 would saturate.
const LARGEST_ROW_VALUE: f32 = 63.0;
/// Shorter vectors count as this long, so that no scale overflows.
const SHORTEST: f32 = 1e-15;
/// Adding this rounds to a whole number, and leaves it in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32;

pub(super) fn words(columns: usize) -> usize {
    columns.div_ceil(4)
}

/// What turns a row's wrapped sum into its product.
#[derive(Clone, Copy, Default)]
pub(super) struct RowCode {
    /// The quantisation step, divided by the 2¹⁶ by which [`products`] are too large.
    pub unit: f32,
    /// Subtracts what [`QUERY_ZERO`] added, in the word's high half.
    pub correction: u32,
}

/// Quantises `row`, whose norm is `length`, and writes each word's bits to `out`.
#[inline(always)]
pub(super) fn encode_row<'a>(
    row: &[f32],
    length: f32,
    mut out: impl Iterator<Item = &'a mut f32>,
) -> RowCode {
    let largest = f32::from_bits(row.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())));
    let longest = f32::from(i16::MAX) / (QUERY_LENGTH + 0.45 * (row.len() as f32).sqrt());
    let mut scale = (longest / length.max(SHORTEST)).min(LARGEST_ROW_VALUE / largest.max(SHORTEST));
    let round =
        |value: f32, scale: f32| (value * scale + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let sum = loop {
        let steps = row.iter().map(|&value| round(value, scale));
        let [sum, sizes, squares] =
            steps.fold([0; 3], |[a, b, c], step| [a + step, b + step.abs(), c + step * step]);
        // The query's own rounding adds up to half a step to each value.
        if (QUERY_LENGTH + 0.01) * (squares as f32).sqrt() + 0.5 * sizes as f32 <= f32::from(i16::MAX) {
            break sum;
        }
        scale *= 0.97;
    };
    let words = words(row.len());
    for first in (0..words).step_by(MAX_LANES) {
        let mut packed = [0; MAX_LANES];
        for part in 0..4 {
            let values = row.get(part * words + first..).unwrap_or_default();
            for (word, &value) in packed.iter_mut().zip(values) {
                *word |= u32::from(round(value, scale) as u8) << (8 * part);
            }
        }
        packed.iter().take(words - first).zip(&mut out).for_each(|(&word, out)| *out = f32::from_bits(word));
    }
    RowCode { unit: scale.recip() / 65536.0, correction: ((-QUERY_ZERO * sum) as u32) << 16 }
}

/// What goes with a row that may be on either side of a product.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct PairCode {
    /// The row's squared length.
    pub square: f32,
    /// Both rows' units, times their entry in [`products`], give twice their product.
    pub unit: f32,
    /// As in [`RowCode`].
    pub correction: u32,
}

/// Quantises `row`, whose squared length is `square`, as a query. [`make_signed`] turns that into a panel's row, so a
/// product is the same both ways. Both sides are then equally long: as long as 16 bits allow.
#[inline(always)]
pub(super) fn encode_for_pairs(row: &[f32], square: f32, out: &mut [f32]) -> PairCode {
    let largest = f32::from_bits(row.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())));
    let longest = 0.99 * f32::from(i16::MAX).sqrt();
    let mut scale = (longest / square.sqrt().max(SHORTEST)).min(LARGEST_ROW_VALUE / largest.max(SHORTEST));
    let (bytes, padding) = bytemuck::cast_slice_mut::<f32, u8>(out).split_at_mut(row.len());
    padding.fill(QUERY_ZERO as u8);
    loop {
        let (mut sum, mut squares) = (0, 0);
        for (byte, value) in bytes.iter_mut().zip(row) {
            let step = (value * scale + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
            (*byte, sum, squares) = ((step + QUERY_ZERO) as u8, sum + step, squares + step * step);
        }
        if squares <= i16::MAX.into() {
            // The step that gives the row its true length, so that near rows are at nearly 0.
            let step = (square / squares.max(1) as f32).sqrt();
            let unit = step * (2.0f32 / 65536.0).sqrt();
            return PairCode { square, unit, correction: ((-QUERY_ZERO * sum) as u32) << 16 };
        }
        scale *= 0.97;
    }
}

/// What [`products`] gives for each pair of rows from [`encode_for_pairs`], which are at least a vector long. The
/// `corrections` are those of the second rows.
#[inline(always)]
pub(super) fn pair_products<S: Lanes, const N: usize>(
    simd: S,
    pairs: [[&[f32]; 2]; N],
    corrections: [u32; N],
) -> [f32; N] {
    const NEW: [[u32; MAX_LANES]; 2] = [[0; _], [u32::MAX; _]];
    let (lanes, words, mut sums) = (S::F32_LANES, pairs[0][0].len(), [Vector::splat(simd, 0.0); N]);
    assert!(words >= lanes && pairs.as_flattened().iter().all(|row| row.len() == words));
    // The last vector may overlap the one before.
    let (mut at, last) = (0, words - lanes);
    let new =
        Vector::load_words(simd, &NEW.as_flattened()[MAX_LANES + last - last.next_multiple_of(lanes)..]);
    while at < last {
        for (sum, [a, b]) in sums.iter_mut().zip(pairs) {
            // SAFETY: all rows have that many words.
            let (a, b) = unsafe { (a.get_unchecked(at..at + lanes), b.get_unchecked(at..at + lanes)) };
            *sum = Vector::load(simd, a).add_byte_products(Vector::load(simd, b).signed_bytes(), *sum);
        }
        at += lanes;
    }
    let mut products = [0.0; N];
    for (((product, sum), [a, b]), correction) in products.iter_mut().zip(sums).zip(pairs).zip(corrections) {
        let (a, b) = (Vector::load(simd, &a[last..]).and(new), Vector::load(simd, &b[last..]));
        *product =
            a.add_byte_products(b.signed_bytes(), sum).sum_of_halves().wrapping_add(correction) as i32 as f32;
    }
    products
}

/// Subtracts [`QUERY_ZERO`] from each byte.
#[inline(always)]
pub(super) fn make_signed(words: &mut [f32]) {
    bytemuck::cast_slice_mut::<f32, u8>(words).iter_mut().for_each(|byte| *byte ^= QUERY_ZERO as u8);
}

/// Each query's product with each row of a panel, whose `corrections` these are.
#[inline(always)]
pub(super) fn products<S: Lanes>(
    simd: S,
    queries: &[&[f32]; TILE_QUERIES],
    panel: &[f32],
    corrections: &[u32],
) -> [[Vector<S>; 2]; TILE_QUERIES] {
    #[cfg(target_arch = "x86_64")]
    if S::F32_LANES == 16 && is_x86_feature_detected!("avx512vnni") {
        // SAFETY: the extension was just detected, and it implies AVX-512F.
        return unsafe { vnni::products(simd, queries, panel, corrections) };
    }
    products_by_halves(simd, queries, panel, corrections)
}

#[inline(always)]
fn products_by_halves<S: Lanes>(
    simd: S,
    queries: &[&[f32]; TILE_QUERIES],
    panel: &[f32],
    corrections: &[u32],
) -> [[Vector<S>; 2]; TILE_QUERIES] {
    let first =
        [Vector::load_words(simd, corrections), Vector::load_words(simd, &corrections[S::F32_LANES..])];
    let mut sums = tile_from(first, simd, Term::ByteProducts, (queries, panel), || {});
    for sums in &mut sums {
        *sums = [sums[0].join_halves(), sums[1].join_halves()];
    }
    sums
}

/// One instruction multiplies and adds a word's four bytes, where other processors take two. The bits are the same.
#[cfg(target_arch = "x86_64")]
mod vnni {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use crate::panels::TILE_QUERIES;
    use crate::simd::{Lanes, Vector};

    /// In assembly, since the intrinsic could not be inlined into code for plain AVX-512, and the sums would then pass
    /// through memory.
    #[target_feature(enable = "avx512f")]
    #[inline]
    unsafe fn add_products(mut sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
        // SAFETY: the caller has detected the instruction.
        unsafe {
            std::arch::asm!(
                "vpdpbusd {}, {}, {}",
                inout(zmm_reg) sums,
                in(zmm_reg) unsigned,
                in(zmm_reg) signed,
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        sums
    }

    /// # Safety
    /// The processor has AVX-512 VNNI.
    #[inline(always)]
    pub unsafe fn products<S: Lanes>(
        simd: S,
        queries: &[&[f32]; TILE_QUERIES],
        panel: &[f32],
        corrections: &[u32],
    ) -> [[Vector<S>; 2]; TILE_QUERIES] {
        let words = panel.as_chunks::<32>().0;
        assert!(queries.iter().all(|query| query.len() == words.len()));
        let [low, high]: [__m512i; 2] = pod_read_unaligned(cast_slice(&corrections[..32]));
        let mut products = [[Vector::splat(simd, 0.0); 2]; TILE_QUERIES];
        // SAFETY: the instructions exist, and there are as many words as each query has.
        unsafe {
            let mut sums = [[_mm512_srli_epi32::<16>(low), _mm512_srli_epi32::<16>(high)]; TILE_QUERIES];
            for (word, &rows) in words.iter().enumerate() {
                let rows: [__m512i; 2] = cast(rows);
                for (sums, query) in sums.iter_mut().zip(queries) {
                    let bytes = _mm512_set1_epi32(query.get_unchecked(word).to_bits() as i32);
                    *sums = [add_products(sums[0], bytes, rows[0]), add_products(sums[1], bytes, rows[1])];
                }
            }
            for (product, &sum) in products.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                let lanes: [f32; 16] = cast(_mm512_cvtepi32_ps(_mm512_slli_epi32::<16>(sum)));
                *product = Vector::load(simd, &lanes);
            }
        }
        products
    }
}

/// Writes `query − centre` as `words` floats, or in bytes if its `length` is given. Returns the quantisation step.
/// The slices must be as for [`encode_query`].
#[inline(always)]
pub(super) fn encode_offset<S: Lanes>(
    simd: S,
    [query, centre]: [&[f32]; 2],
    length: Option<f32>,
    words: usize,
    out: &mut [f32],
) -> f32 {
    if let Some(length) = length {
        return encode_query(simd, [query, centre], length, words, out);
    }
    for at in (0..words).step_by(S::F32_LANES) {
        (Vector::load(simd, &query[at..]) - Vector::load(simd, &centre[at..])).store(&mut out[at..]);
    }
    1.0
}

/// Quantises `query − centre`, whose norm is `length`, into `words` words, and returns the quantisation step.
/// All three slices must go on for a vector beyond their end; whatever lies there has no effect.
#[inline(always)]
fn encode_query<S: Lanes>(
    simd: S,
    [query, centre]: [&[f32]; 2],
    length: f32,
    words: usize,
    out: &mut [f32],
) -> f32 {
    let unit = length.max(SHORTEST) / QUERY_LENGTH;
    let (scale, rounder) =
        (Vector::splat(simd, unit.recip()), Vector::splat(simd, ROUNDER + QUERY_ZERO as f32));
    let (lanes, padded) = (S::F32_LANES, words.next_multiple_of(S::F32_LANES));
    assert!(query.len().min(centre.len()) >= 3 * words + padded);
    for (word, out) in (0..).step_by(lanes).zip(out[..padded].chunks_exact_mut(lanes)) {
        let mut parts = [rounder; 4];
        for (part, rounded) in parts.iter_mut().enumerate() {
            let at = part * words + word;
            // SAFETY: the last vector of the last part ends at `3 * words + padded`.
            let (query, centre) =
                unsafe { (query.get_unchecked(at..at + lanes), centre.get_unchecked(at..at + lanes)) };
            *rounded = (Vector::load(simd, query) - Vector::load(simd, centre)).mul_add(scale, rounder);
        }
        Vector::join_low_bytes(parts).store(out);
    }
    if length > 0.0 { unit } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;
    use crate::simd::{MAX_LANES, SimdLevel, with_simd};

    #[test]
    fn the_processor_s_best_instructions_give_the_bits_of_the_plain_ones() {
        const WORDS: usize = 13;
        let noise = |key: u64, count: usize, mask: u32| {
            Vec::from_iter((0..count as u64).map(|at| Key(key).below(at, u32::MAX as _) as u32 & mask))
        };
        let (queries, corrections) =
            (noise(1, TILE_QUERIES * WORDS, !0), noise(2, 2 * MAX_LANES, 0xffff_0000));
        let queries = std::array::from_fn(|at| bytemuck::cast_slice(&queries[at * WORDS..][..WORDS]));
        for level in SimdLevel::available() {
            let bytes = noise(3, 8 * level.lanes() * WORDS, 0x7f)
                .into_iter()
                .map(|byte| (byte as i8 - 64).max(-63) as u8);
            let panel = bytemuck::pod_collect_to_vec(&Vec::from_iter(bytes));
            with_simd!(level, |simd| {
                let best = products(simd, &queries, &panel, &corrections);
                let plain = products_by_halves(simd, &queries, &panel, &corrections);
                for (&best, &plain) in best.as_flattened().iter().zip(plain.as_flattened()) {
                    assert!((best - plain).abs().sum() == 0.0 && best.abs().sum() > 0.0, "{level}");
                }
            });
        }
    }

    #[test]
    fn products_are_close_even_between_parallel_rows() {
        let length = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>().sqrt();
        let noise =
            |key: u64, columns: u64| (0..columns).map(|at| Key(key).signed_unit(at)).collect::<Vec<_>>();
        let spike = |size: f32| (0..37).map(|at| if at == 36 { size } else { 0.0 }).collect::<Vec<_>>();
        let pairs = [
            (noise(1, 17), noise(2, 17)),
            (noise(1, 385), noise(1, 385)),
            (vec![1.0; 1000], vec![-3.0; 1000]),
            (spike(1e9), spike(-1e-6)),
            (spike(0.0), noise(3, 37)),
        ];
        for (level, (query, row)) in
            SimdLevel::available().into_iter().flat_map(|l| pairs.iter().map(move |p| (l, p)))
        {
            let (words, expected) =
                (words(row.len()), query.iter().zip(row).map(|(a, b)| a * b).sum::<f32>());
            let (mut packed_row, mut packed_query) = (vec![0.0; words], vec![0.0; words + MAX_LANES]);
            let code = encode_row(row, length(row), packed_row.iter_mut());
            let padded = [&query[..], &[f32::NAN; MAX_LANES + 3]].concat();
            let found = with_simd!(level, |simd| {
                let unit = encode_query(
                    simd,
                    [&padded, &vec![0.0; padded.len()]],
                    length(query),
                    words,
                    &mut packed_query,
                );
                let mut sum = Vector::splat(simd, f32::from_bits(code.correction));
                for (&a, &b) in packed_query.iter().zip(&packed_row) {
                    sum = Vector::splat(simd, a).add_byte_products(Vector::splat(simd, b), sum);
                }
                sum.join_halves().sum() * unit * code.unit / level.lanes() as f32
            });
            // Half a step in every value, all in one direction.
            let sizes = |values: &[f32]| values.iter().map(|value| value.abs()).sum::<f32>();
            let worst =
                0.5 * (length(query) / QUERY_LENGTH * sizes(row) + 65536.0 * code.unit * sizes(query));
            let bound = if row[0] == row[1] { worst } else { 0.01 * length(query) * length(row) };
            assert!((found - expected).abs() <= bound, "{level}: {found} for {expected}");
        }
    }
}
