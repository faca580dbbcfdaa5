//! Lanes read as words of four bytes, or of two 16-bit halves.

use super::lanes::{Lanes, MAX_LANES, lanes_of};
use super::vector::Vector;

impl<S: Lanes> Vector<S> {
    #[inline(always)]
    pub fn load_words(simd: S, words: &[u32]) -> Self {
        Self::load(simd, bytemuck::cast_slice(words))
    }

    /// The first `LANES` numbers, as floats.
    #[inline(always)]
    pub fn from_halves(simd: S, halves: &[u16]) -> Self {
        let halves = &halves[..Self::LANES];
        Self::from_fn(
            simd,
            #[inline(always)]
            |lane| f32::from(halves[lane]),
        )
    }

    /// `first` and the numbers after it.
    #[inline(always)]
    pub fn words_from(simd: S, first: u32) -> Self {
        Self::from_fn(
            simd,
            #[inline(always)]
            |lane| f32::from_bits(first.wrapping_add(lane as u32)),
        )
    }

    /// Bit `l` is clear where lane `l` holds `word`.
    #[inline(always)]
    pub fn words_other_than(self, word: u32) -> u32 {
        !self.simd.equal_bits(self.raw, self.constant(f32::from_bits(word)).raw)
    }

    /// For each lane's word, how many of `words` are less.
    #[inline(always)]
    pub fn count_lower_words(self, words: &[u32]) -> [u32; MAX_LANES] {
        let (own, mut counts) = (lanes_of::<u32, _>(&self.raw), [0; MAX_LANES]);
        for &word in words {
            counts.iter_mut().zip(own).for_each(|(count, &own)| *count += u32::from(word < own));
        }
        counts
    }

    /// Each word with its lowest bit set.
    #[inline(always)]
    pub fn made_odd(self) -> Self {
        self.with(self.simd.or_f32s(self.raw, self.constant(f32::from_bits(1)).raw))
    }

    /// The bits that both have.
    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        self.with(self.simd.and_f32s(self.raw, other.raw))
    }

    /// Each unsigned byte less 128.
    #[inline(always)]
    pub fn signed_bytes(self) -> Self {
        self.with(self.simd.xor_f32s(self.raw, self.constant(f32::from_bits(0x8080_8080)).raw))
    }

    /// 2¹⁶ times the sum of all halves, wrapping.
    #[inline(always)]
    pub fn sum_of_halves(self) -> u32 {
        let words = self.high_sums();
        lanes_of::<u32, _>(&words).iter().fold(0, |sum, &word| sum.wrapping_add(word))
    }

    /// Each word with the wrapping sum of its halves in the high half, and 0 in the low one.
    #[inline(always)]
    fn high_sums(self) -> S::u32s {
        let (simd, words) = (self.simd, self.simd.transmute_u32s_f32s(self.raw));
        let sums = simd.add_u32s(words, simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(16)));
        simd.and_u32s(sums, simd.splat_u32s(0xffff_0000))
    }

    /// Words made of the lowest byte of each part, the first part lowest.
    #[inline(always)]
    pub fn join_low_bytes(parts: [Self; 4]) -> Self {
        let simd = parts[0].simd;
        let mut words = simd.transmute_u32s_f32s(parts[3].raw);
        for part in [parts[2], parts[1], parts[0]] {
            let byte = simd.and_u32s(simd.transmute_u32s_f32s(part.raw), simd.splat_u32s(0xff));
            words = simd.or_u32s(simd.wrapping_dyn_shl_u32s(words, simd.splat_u32s(8)), byte);
        }
        parts[0].with(simd.transmute_f32s_u32s(words))
    }

    /// See [`Lanes::add_byte_products`].
    #[inline(always)]
    pub fn add_byte_products(self, signed: Self, sums: Self) -> Self {
        self.with(self.simd.add_byte_products(self.raw, signed.raw, sums.raw))
    }

    /// 2¹⁶ times the signed 16-bit sum of each word's halves.
    #[inline(always)]
    pub fn join_halves(self) -> Self {
        let sums = self.high_sums();
        Self::from_fn(
            self.simd,
            #[inline(always)]
            |lane| lanes_of::<i32, _>(&sums)[lane] as f32,
        )
    }
}
