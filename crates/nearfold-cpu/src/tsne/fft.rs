//! Fourier transforms of one sequence in each vector lane, so that no butterfly needs a shuffle.
//!
//! The forward transform decimates in frequency and the inverse in time. Both work in place, and the spectrum
//! between them stays in the scrambled order of [`Fft::place`]: a convolution never needs it sorted.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Sub};

use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

/// A complex number in each lane. In memory it is a vector of real parts and then one of imaginary parts.
#[derive(Clone, Copy)]
pub(super) struct Complex<S: Lanes> {
    pub re: Vector<S>,
    pub im: Vector<S>,
}

impl<S: Lanes> Complex<S> {
    pub const SIZE: usize = 2 * S::F32_LANES;

    #[inline(always)]
    pub fn splat(simd: S, [re, im]: [f32; 2]) -> Self {
        Self { re: Vector::splat(simd, re), im: Vector::splat(simd, im) }
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[f32], at: usize) -> Self {
        let values = &values[at * Self::SIZE..][..Self::SIZE];
        Self { re: Vector::load(simd, values), im: Vector::load(simd, &values[S::F32_LANES..]) }
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f32], at: usize) {
        let values = &mut values[at * Self::SIZE..][..Self::SIZE];
        self.re.store(values);
        self.im.store(&mut values[S::F32_LANES..]);
    }

    /// Swapping the parts before and after a forward transform makes it the inverse.
    #[inline(always)]
    fn swapped_if(self, swap: bool) -> Self {
        if swap { Self { re: self.im, im: self.re } } else { self }
    }

    /// `self ∓ i · other`.
    #[inline(always)]
    fn turn(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        ]
    }

    #[inline(always)]
    pub fn scaled(self, factor: Vector<S>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self · factor + term`.
    #[inline(always)]
    fn mul_add(self, factor: Vector<S>, term: Self) -> Self {
        Self { re: self.re.mul_add(factor, term.re), im: self.im.mul_add(factor, term.im) }
    }
}

impl<S: Lanes> Add for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Lanes> Sub for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Lanes> Mul for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re.mul_add(other.re, -(self.im * other.im)),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }
}

/// `exp(−2πi · step / steps)`.
pub(super) fn twiddle(step: usize, steps: usize) -> [f32; 2] {
    let (sin, cos) = (-TAU * step as f64 / steps as f64).sin_cos();
    [cos as f32, sin as f32]
}

pub(super) struct Fft {
    simd: SimdLevel,
    length: usize,
    stages: Vec<Stage>,
}

/// Splits each block of `radix · span` elements into `radix` shorter transforms.
struct Stage {
    radix: usize,
    span: usize,
    /// For each element of a span, the factors of every output but the first.
    twiddles: Vec<[f32; 2]>,
}

impl Fft {
    /// `length` has no prime factor above 5.
    pub fn new(simd: SimdLevel, length: usize) -> Self {
        let (mut stages, mut block) = (Vec::new(), length);
        while block > 1 {
            // A factor of 16 goes as 4 × 4, since a pass for a lone 2 does little work for its loads.
            let fits = |&radix: &usize| block.is_multiple_of(radix) && (radix, block) != (8, 16);
            let radix = [5, 3, 8, 4, 2].into_iter().find(fits).expect("mesh sizes have small factors");
            let span = block / radix;
            let twiddles = (0..span).flat_map(|at| (1..radix).map(move |output| twiddle(at * output, block)));
            stages.push(Stage { radix, span, twiddles: twiddles.collect() });
            block = span;
        }
        Self { simd, length, stages }
    }

    /// The index of a frequency in the spectrum.
    pub fn place(&self, mut frequency: usize) -> usize {
        let mut place = 0;
        for stage in &self.stages {
            place += frequency % stage.radix * stage.span;
            frequency /= stage.radix;
        }
        place
    }

    pub fn forward(&self, values: &mut [f32]) {
        self.stages[0].run::<false>(self.simd, values);
        for block in self.cached_blocks(values) {
            self.stages[1..].iter().for_each(|stage| stage.run::<false>(self.simd, block));
        }
    }

    /// Undoes [`forward`](Self::forward), up to a factor of the length.
    pub fn inverse(&self, values: &mut [f32]) {
        for block in self.cached_blocks(values) {
            self.stages[1..].iter().rev().for_each(|stage| stage.run::<true>(self.simd, block));
        }
        self.stages[0].run::<true>(self.simd, values);
    }

    /// Each of these stays in the first-level cache through all later stages.
    fn cached_blocks<'a>(&self, values: &'a mut [f32]) -> impl Iterator<Item = &'a mut [f32]> {
        assert_eq!(values.len(), self.length * 2 * self.simd.lanes());
        values.chunks_exact_mut(values.len() / self.stages[0].radix)
    }
}

impl Stage {
    fn run<const INVERSE: bool>(&self, level: SimdLevel, values: &mut [f32]) {
        with_simd!(level, |simd| match self.radix {
            2 => self.pass::<_, 2, INVERSE>(simd, values),
            3 => self.pass::<_, 3, INVERSE>(simd, values),
            4 => self.pass::<_, 4, INVERSE>(simd, values),
            5 => self.pass::<_, 5, INVERSE>(simd, values),
            _ => self.pass::<_, 8, INVERSE>(simd, values),
        });
    }

    #[inline(always)]
    fn pass<S: Lanes, const RADIX: usize, const INVERSE: bool>(&self, simd: S, values: &mut [f32]) {
        let span = self.span;
        for block in values.chunks_exact_mut(RADIX * span * Complex::<S>::SIZE) {
            for (at, twiddles) in self.twiddles.chunks_exact(RADIX - 1).enumerate() {
                let mut terms = [Complex::splat(simd, [0.0; 2]); RADIX];
                for (part, term) in terms.iter_mut().enumerate() {
                    *term = Complex::load(simd, block, part * span + at).swapped_if(INVERSE);
                }
                if !INVERSE {
                    butterfly(simd, &mut terms);
                }
                if at > 0 {
                    for part in 1..RADIX {
                        terms[part] = terms[part] * Complex::splat(simd, twiddles[part - 1]);
                    }
                }
                if INVERSE {
                    butterfly(simd, &mut terms);
                }
                for (part, term) in terms.iter().enumerate() {
                    term.swapped_if(INVERSE).store(block, part * span + at);
                }
            }
        }
    }
}

/// The forward transform of a few terms.
#[inline(always)]
fn butterfly<S: Lanes>(simd: S, terms: &mut [Complex<S>]) {
    match *terms {
        [a, b] => terms.copy_from_slice(&[a + b, a - b]),
        [a, b, c] => {
            let middle = (b + c).mul_add(Vector::splat(simd, -0.5), a);
            let [first, second] = middle.turn((b - c).scaled(Vector::splat(simd, 0.866_025_4)));
            terms.copy_from_slice(&[a + (b + c), first, second]);
        }
        [a, b, c, d] => terms.copy_from_slice(&four([a, b, c, d])),
        [a, b, c, d, e] => {
            // Of one and of two fifths of a turn.
            let cos = [Vector::splat(simd, 0.309_017), Vector::splat(simd, -0.809_017)];
            let sin = [Vector::splat(simd, 0.951_056_54), Vector::splat(simd, 0.587_785_24)];
            let (sums, gaps) = ([b + e, c + d], [b - e, c - d]);
            let [first, fourth] = sums[0]
                .mul_add(cos[0], sums[1].mul_add(cos[1], a))
                .turn(gaps[0].mul_add(sin[0], gaps[1].scaled(sin[1])));
            let [second, third] = sums[0]
                .mul_add(cos[1], sums[1].mul_add(cos[0], a))
                .turn(gaps[0].mul_add(sin[1], gaps[1].scaled(-sin[0])));
            terms.copy_from_slice(&[a + (sums[0] + sums[1]), first, second, third, fourth]);
        }
        [a, b, c, d, e, f, g, h] => {
            let (even, odd) = (four([a, c, e, g]), four([b, d, f, h]));
            let root = Vector::splat(simd, std::f32::consts::FRAC_1_SQRT_2);
            // An eighth of a turn is `(1 − i) / √2`.
            let (one, three) = (odd[1].turn(odd[1])[0].scaled(root), odd[3].turn(odd[3])[0].scaled(root));
            let ([second, sixth], [third, seventh]) = (even[2].turn(odd[2]), even[3].turn(three));
            let [zeroth, fourth] = [even[0] + odd[0], even[0] - odd[0]];
            terms.copy_from_slice(&[
                zeroth,
                even[1] + one,
                second,
                third,
                fourth,
                even[1] - one,
                sixth,
                seventh,
            ]);
        }
        _ => unreachable!("no stage has this radix"),
    }
}

#[inline(always)]
fn four<S: Lanes>([a, b, c, d]: [Complex<S>; 4]) -> [Complex<S>; 4] {
    let [first, third] = (a - c).turn(b - d);
    [(a + c) + (b + d), first, (a + c) - (b + d), third]
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn every_radix_agrees_with_the_definition_and_is_undone() {
        for (level, length) in SimdLevel::available().into_iter().flat_map(|l| [48, 90, 320].map(|n| (l, n)))
        {
            let (fft, lanes) = (Fft::new(level, length), level.lanes());
            let input: Vec<f32> =
                (0..2 * lanes * length).map(|at| Key(7).below(at as u64, 19) as f32 - 9.0).collect();
            let last_lane =
                |values: &[f32], at: usize| [1, 2].map(|part| values[(2 * at + part) * lanes - 1]);
            let mut values = input.clone();
            fft.forward(&mut values);
            for frequency in 0..length {
                let expected = (0..length).fold([0.0; 2], |sum, at| {
                    let ([a, b], [c, d]) = (last_lane(&input, at), twiddle(at * frequency, length));
                    [sum[0] + a * c - b * d, sum[1] + a * d + b * c]
                });
                let found = last_lane(&values, fft.place(frequency));
                assert!((found[0] - expected[0]).hypot(found[1] - expected[1]) < 1e-3, "{level} {length}");
            }
            fft.inverse(&mut values);
            assert!(
                values.iter().zip(&input).all(|(value, input)| (value / length as f32 - input).abs() < 1e-5)
            );
        }
    }
}
