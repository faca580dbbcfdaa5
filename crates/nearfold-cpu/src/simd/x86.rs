//! [`Lanes`] in the instructions of AVX2 (`V3`) and AVX-512 (`V4`).

use std::arch::x86_64::{__m256, _CMP_LE_OQ, _mm512_range_ps};

use bytemuck::cast;
use pulp::x86::{V3, V4};

use super::lanes::Lanes;

/// For each byte, the places of its set bits.
static SET_BITS: [[u8; 8]; 256] = {
    let (mut places, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut bits, mut count) = (byte as u8, 0);
        while bits != 0 {
            places[byte][count] = bits.trailing_zeros() as u8;
            (bits, count) = (bits & (bits - 1), count + 1);
        }
        byte += 1;
    }
    places
};

impl Lanes for V3 {
    #[inline(always)]
    fn equal_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        self.avx._mm256_movemask_ps(cast(self.avx2._mm256_cmpeq_epi32(cast(a), cast(b)))) as u32
    }

    #[inline(always)]
    fn compress(self, bits: u32, values: Self::f32s) -> Self::f32s {
        let places = self.avx2._mm256_cvtepu8_epi32(cast([SET_BITS[usize::from(bits as u8)], [0; 8]]));
        cast(self.avx2._mm256_permutevar8x32_ps(cast(values), places))
    }

    #[inline(always)]
    fn add_byte_products(self, unsigned: Self::f32s, signed: Self::f32s, sums: Self::f32s) -> Self::f32s {
        cast(
            self.avx2
                ._mm256_add_epi16(cast(sums), self.avx2._mm256_maddubs_epi16(cast(unsigned), cast(signed))),
        )
    }

    #[inline(always)]
    fn at_most_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        self.avx._mm256_movemask_ps(self.avx._mm256_cmp_ps::<_CMP_LE_OQ>(cast(a), cast(b))) as u32
    }

    #[inline(always)]
    fn interleave(self, a: Self::f32s, b: Self::f32s) -> [Self::f32s; 2] {
        let low = self.avx._mm256_unpacklo_ps(cast(a), cast(b));
        let high = self.avx._mm256_unpackhi_ps(cast(a), cast(b));
        cast([
            self.avx._mm256_permute2f128_ps::<0x20>(low, high),
            self.avx._mm256_permute2f128_ps::<0x31>(low, high),
        ])
    }

    #[inline(always)]
    fn gather_pairs(self, pair: impl Fn(usize) -> [f32; 2]) -> [Self::f32s; 2] {
        // Loaded in this order, one shuffle within each half of the register separates x from y.
        let low: __m256 = cast([cast::<_, f64>(pair(0)), cast(pair(1)), cast(pair(4)), cast(pair(5))]);
        let high: __m256 = cast([cast::<_, f64>(pair(2)), cast(pair(3)), cast(pair(6)), cast(pair(7))]);
        [
            cast(self.avx._mm256_shuffle_ps::<0x88>(low, high)),
            cast(self.avx._mm256_shuffle_ps::<0xdd>(low, high)),
        ]
    }

    #[inline(always)]
    fn gather_quads(self, quad: impl Fn(usize) -> [f32; 4]) -> [Self::f32s; 4] {
        let (avx, mut rows) = (self.avx, [self.avx._mm256_setzero_ps(); 4]);
        for (lane, row) in rows.iter_mut().enumerate() {
            *row = cast([quad(lane), quad(lane + 4)]);
        }
        let low = [avx._mm256_unpacklo_ps(rows[0], rows[1]), avx._mm256_unpacklo_ps(rows[2], rows[3])];
        let high = [avx._mm256_unpackhi_ps(rows[0], rows[1]), avx._mm256_unpackhi_ps(rows[2], rows[3])];
        cast([
            avx._mm256_shuffle_ps::<0x44>(low[0], low[1]),
            avx._mm256_shuffle_ps::<0xee>(low[0], low[1]),
            avx._mm256_shuffle_ps::<0x44>(high[0], high[1]),
            avx._mm256_shuffle_ps::<0xee>(high[0], high[1]),
        ])
    }
}

/// A constant that the compiler cannot see, and so cannot turn into shuffles.
#[inline(always)]
fn hidden(mut value: u32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0:e} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags))
    };
    value
}

impl Lanes for V4 {
    const LOOKS_UP: bool = true;

    #[inline(always)]
    fn rough_quotient(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        cast(self.avx512f._mm512_mul_ps(cast(a), self.avx512f._mm512_rcp14_ps(cast(b))))
    }

    #[inline(always)]
    fn clip(self, values: Self::f32s, limit: f32) -> Self::f32s {
        const SMALLER_SIZE_WITH_FIRST_SIGN: i32 = 0b0010;
        // SAFETY: `self` proves that the processor has AVX-512DQ.
        cast(unsafe { _mm512_range_ps::<SMALLER_SIZE_WITH_FIRST_SIGN>(cast(values), cast([limit; 16])) })
    }

    #[inline(always)]
    fn look_up(self, table: &[f32; 16], places: Self::u32s) -> Self::f32s {
        cast(self.avx512f._mm512_permutexvar_ps(cast(places), cast(*table)))
    }

    #[inline(always)]
    fn equal_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        self.avx512f._mm512_cmpeq_epi32_mask(cast(a), cast(b)).into()
    }

    #[inline(always)]
    fn compress(self, bits: u32, values: Self::f32s) -> Self::f32s {
        cast(self.avx512f._mm512_mask_compress_ps(cast(values), bits as u16, cast(values)))
    }

    #[inline(always)]
    fn add_byte_products(self, unsigned: Self::f32s, signed: Self::f32s, sums: Self::f32s) -> Self::f32s {
        let products = self.avx512bw._mm512_maddubs_epi16(cast(unsigned), cast(signed));
        cast(self.avx512bw._mm512_add_epi16(cast(sums), products))
    }

    #[inline(always)]
    fn at_most_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        self.avx512f._mm512_cmp_ps_mask::<_CMP_LE_OQ>(cast(a), cast(b)).into()
    }

    #[inline(always)]
    fn interleave(self, a: Self::f32s, b: Self::f32s) -> [Self::f32s; 2] {
        const LOW: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
        const HIGH: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
        cast([
            self.avx512f._mm512_permutex2var_ps(cast(a), cast(LOW), cast(b)),
            self.avx512f._mm512_permutex2var_ps(cast(a), cast(HIGH), cast(b)),
        ])
    }

    #[inline(always)]
    fn gather_pairs(self, pair: impl Fn(usize) -> [f32; 2]) -> [Self::f32s; 2] {
        // Masked broadcasts run on either vector port, where inserts queue for one.
        let mut halves = [self.avx512f._mm512_setzero_pd(); 2];
        for (half, pairs) in halves.iter_mut().enumerate() {
            for slot in 0..8 {
                let next = self.avx512f._mm512_set1_pd(cast(pair(slot / 2 * 4 + 2 * half + slot % 2)));
                let mask = if slot == 0 { !0 } else { hidden(1 << slot) as u8 };
                *pairs = self.avx512f._mm512_mask_mov_pd(*pairs, mask, next);
            }
        }
        [
            cast(self.avx512f._mm512_shuffle_ps::<0x88>(cast(halves[0]), cast(halves[1]))),
            cast(self.avx512f._mm512_shuffle_ps::<0xdd>(cast(halves[0]), cast(halves[1]))),
        ]
    }

    #[inline(always)]
    fn gather_quads(self, quad: impl Fn(usize) -> [f32; 4]) -> [Self::f32s; 4] {
        let (avx, mut rows) = (self.avx512f, [self.avx512f._mm512_setzero_ps(); 4]);
        for (lane, row) in rows.iter_mut().enumerate() {
            *row = cast([quad(lane), quad(lane + 4), quad(lane + 8), quad(lane + 12)]);
        }
        let low = [avx._mm512_unpacklo_ps(rows[0], rows[1]), avx._mm512_unpacklo_ps(rows[2], rows[3])];
        let high = [avx._mm512_unpackhi_ps(rows[0], rows[1]), avx._mm512_unpackhi_ps(rows[2], rows[3])];
        cast([
            avx._mm512_shuffle_ps::<0x44>(low[0], low[1]),
            avx._mm512_shuffle_ps::<0xee>(low[0], low[1]),
            avx._mm512_shuffle_ps::<0x44>(high[0], high[1]),
            avx._mm512_shuffle_ps::<0xee>(high[0], high[1]),
        ])
    }
}
