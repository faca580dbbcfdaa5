//! A register of `f32` lanes with ordinary operators.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::lanes::{Lanes, MAX_LANES, lanes_of, lanes_of_mut};

#[derive(Clone, Copy)]
pub(crate) struct Vector<S: Lanes> {
    pub(super) simd: S,
    pub(super) raw: S::f32s,
}

impl<S: Lanes> Vector<S> {
    pub const LANES: usize = S::F32_LANES;

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self { simd, raw: simd.splat_f32s(value) }
    }

    /// The first `LANES` values.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32]) -> Self {
        Self { simd, raw: bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::LANES])) }
    }

    /// Fewer than `LANES` values, then zeros.
    #[inline(always)]
    pub fn load_short(simd: S, values: &[f32]) -> Self {
        Self { simd, raw: simd.partial_load_f32s(values) }
    }

    #[inline(always)]
    pub fn from_fn(simd: S, value: impl Fn(usize) -> f32) -> Self {
        let mut raw = simd.splat_f32s(0.0);
        for lane in 0..Self::LANES {
            lanes_of_mut(&mut raw)[lane] = value(lane);
        }
        Self { simd, raw }
    }

    #[inline(always)]
    pub fn gather_pairs(simd: S, pair: impl Fn(usize) -> [f32; 2]) -> [Self; 2] {
        let [first, second] = simd.gather_pairs(pair);
        [Self { simd, raw: first }, Self { simd, raw: second }]
    }

    #[inline(always)]
    pub fn gather_quads(simd: S, quad: impl Fn(usize) -> [f32; 4]) -> [Self; 4] {
        let [a, b, c, d] = simd.gather_quads(quad);
        [Self { simd, raw: a }, Self { simd, raw: b }, Self { simd, raw: c }, Self { simd, raw: d }]
    }

    /// Writes each lane of the four vectors as one quad.
    #[inline(always)]
    pub fn store_quads([a, b, c, d]: [Self; 4], quads: &mut [[f32; 4]]) {
        let (even, odd) = (a.simd.interleave(a.raw, c.raw), a.simd.interleave(b.raw, d.raw));
        let all = [a.simd.interleave(even[0], odd[0]), a.simd.interleave(even[1], odd[1])];
        quads[..Self::LANES].copy_from_slice(lanes_of(&all));
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f32]) {
        values[..Self::LANES].copy_from_slice(lanes_of(&self.raw));
    }

    /// Adds `terms` to `sums`, as far as both go.
    #[inline(always)]
    pub fn add_to(simd: S, sums: &mut [f32], terms: &[f32]) {
        let whole = sums.len().min(terms.len()) / Self::LANES * Self::LANES;
        for at in (0..whole).step_by(Self::LANES) {
            (Self::load(simd, &sums[at..]) + Self::load(simd, &terms[at..])).store(&mut sums[at..]);
        }
        sums[whole..].iter_mut().zip(&terms[whole..]).for_each(|(sum, term)| *sum += term);
    }

    #[inline(always)]
    pub fn dot(simd: S, a: &[f32], b: &[f32]) -> f32 {
        let whole = a.len() / Self::LANES * Self::LANES;
        let mut sums = Self::load_short(simd, &a[whole..]) * Self::load_short(simd, &b[whole..]);
        for (a, b) in a.chunks_exact(Self::LANES).zip(b.chunks_exact(Self::LANES)) {
            sums = Self::load(simd, a).mul_add(Self::load(simd, b), sums);
        }
        sums.sum()
    }

    #[inline(always)]
    pub fn squared_distance(simd: S, a: &[f32], b: &[f32]) -> f32 {
        let (a, b) = (a.chunks_exact(Self::LANES), b.chunks_exact(Self::LANES));
        let rest: f32 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| (a - b) * (a - b)).sum();
        let mut sums = Self::splat(simd, 0.0);
        for (a, b) in a.zip(b) {
            let gaps = Self::load(simd, a) - Self::load(simd, b);
            sums = gaps.mul_add(gaps, sums);
        }
        sums.sum() + rest
    }

    /// Transposes the first `LANES` vectors.
    #[inline(always)]
    pub fn transpose(mut rows: [Self; MAX_LANES]) -> [Self; MAX_LANES] {
        for _ in 0..Self::LANES.ilog2() {
            let before = rows;
            for at in 0..Self::LANES / 2 {
                let [low, high] =
                    before[at].simd.interleave(before[at].raw, before[at + Self::LANES / 2].raw);
                (rows[2 * at].raw, rows[2 * at + 1].raw) = (low, high);
            }
        }
        rows
    }

    #[inline(always)]
    pub(super) fn with(self, raw: S::f32s) -> Self {
        Self { simd: self.simd, raw }
    }

    #[inline(always)]
    pub(super) fn constant(self, value: f32) -> Self {
        Self::splat(self.simd, value)
    }

    /// `self · factor + term`.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        self.with(self.simd.multiply_add(self.raw, factor.raw, term.raw))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        // pulp's own is not always inlined, and then loses its vector instructions.
        self.and(Self::splat(self.simd, f32::from_bits(u32::MAX >> 1)))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.with(self.simd.min_f32s(self.raw, other.raw))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.with(self.simd.max_f32s(self.raw, other.raw))
    }

    /// Divides, to within one part in 10,000.
    #[inline(always)]
    pub fn rough_div(self, divisor: Self) -> Self {
        self.with(self.simd.rough_quotient(self.raw, divisor.raw))
    }

    /// Kept within `±limit`.
    #[inline(always)]
    pub fn clip(self, limit: f32) -> Self {
        self.with(self.simd.clip(self.raw, limit))
    }

    /// Adds 1 in the lanes where `a ≠ b`.
    #[inline(always)]
    pub fn increment_where_unequal(self, a: Self, b: Self) -> Self {
        let (simd, more) = (self.simd, self + self.constant(1.0));
        self.with(simd.select_f32s(simd.equal_f32s(a.raw, b.raw), self.raw, more.raw))
    }

    /// Bit `l` is set where `self ≤ limit` in lane `l`.
    #[inline(always)]
    pub fn at_most(self, limit: Self) -> u32 {
        self.simd.at_most_bits(self.raw, limit.raw)
    }

    /// The lanes whose `bits` are set come first, in their order. The others hold anything.
    #[inline(always)]
    pub fn compress(self, bits: u32) -> Self {
        self.with(self.simd.compress(bits, self.raw))
    }

    /// For each lane, how many of `values` are less.
    #[inline(always)]
    pub fn count_less(self, values: &[f32]) -> [u32; MAX_LANES] {
        let simd = self.simd;
        let (mut counts, mut lanes) = (simd.splat_u32s(0), [0; MAX_LANES]);
        for &value in values {
            let less = simd.less_than_f32s(simd.splat_f32s(value), self.raw);
            counts = simd.select_u32s(less, simd.add_u32s(counts, simd.splat_u32s(1)), counts);
        }
        lanes[..Self::LANES].copy_from_slice(lanes_of(&counts));
        lanes
    }

    #[inline(always)]
    pub fn least(self) -> f32 {
        self.simd.reduce_min_f32s(self.raw)
    }

    #[inline(always)]
    pub fn greatest(self) -> f32 {
        self.simd.reduce_max_f32s(self.raw)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.simd.reduce_sum_f32s(self.raw)
    }

    /// Each vector's sum, in half the operations of summing them one by one.
    #[inline(always)]
    pub fn sums([a, b, c, d]: [Self; 4]) -> [f32; 4] {
        let mut sums = a.folded_with(c).folded_with(b.folded_with(d));
        let (first, rest) = lanes_of_mut::<[f32; 4], _>(&mut sums.raw).split_at_mut(1);
        for terms in rest {
            first[0] = std::array::from_fn(|at| first[0][at] + terms[at]);
        }
        first[0]
    }

    /// Each vector's two halves added, and the results interleaved.
    #[inline(always)]
    fn folded_with(self, other: Self) -> Self {
        let [low, high] = self.simd.interleave(self.raw, other.raw);
        self.with(low) + self.with(high)
    }
}

impl<S: Lanes> Neg for Vector<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.with(self.simd.neg_f32s(self.raw))
    }
}

macro_rules! operator {
    ($($name:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Lanes> $name for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(self.simd.$instruction(self.raw, other.raw))
            }
        }
    )*};
}
operator!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);
