//! Powers in vector lanes, from minimax polynomials and the bits of the exponent.

use std::f32::consts::LOG2_E;

use bytemuck::cast;

use super::lanes::{Lanes, lanes_of};
use super::vector::Vector;

/// `2ˣ` on `[−½, ½]`, highest power first, within 8e-8.
const EXP2: [f32; 6] = [0.001_327_647_1, 0.009_675_542, 0.055_507_13, 0.240_221_2, 0.693_146_94, 1.0];
/// The same, within 8e-5.
const ROUGH_EXP2: [f32; 4] = [0.055_171_67, 0.242_611_14, 0.693_260_97, 0.999_928_06];
/// `log₂ m − (m − 1)` on `[1, 2]`, within 9e-5, less the exponent's bias.
const LOG2_BEND: [f32; 5] = [-0.081_615_76, 0.645_142_14, -2.120_674_8, 3.070_090_5, -1.512_854_6 - 127.0];
/// `atanh(s) / s`, as a series in `s²`.
const ATANH: [f32; 6] = [1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0];

pub(super) const MANTISSA_BITS: u32 = 23;
/// Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
const ROUNDER: f32 = (3 << 22) as f32 + 127.0;

/// `factor · xᵉ`, within about `1e-4 · (1 + e)`, and kept between `2⁻¹⁰⁰` and `2⁶⁰`.
pub(crate) struct RoughPower {
    bend: [f32; 4],
    slope: f32,
    offset: f32,
}

impl RoughPower {
    pub fn new(factor: f32, exponent: f32) -> Self {
        let [bend @ .., offset] = LOG2_BEND.map(|coefficient| coefficient * exponent);
        Self { bend, slope: exponent / (1 << MANTISSA_BITS) as f32, offset: offset + factor.log2() }
    }
}

impl<S: Lanes> Vector<S> {
    /// `2ˣ` for `x ≤ 0`. It is exactly 0 below `2⁻¹²⁶`.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        Self::exp2_with([self.max(self.constant(-127.0))], &EXP2)[0]
    }

    /// `x⁻ᵉ` for `x ≥ 1` and a positive `e`.
    #[inline(always)]
    pub fn inverse_power(self, exponent: f32) -> Self {
        (self.log2() * self.constant(-exponent)).exp2()
    }

    /// For positive, normal numbers. The mantissa's part is within 2e-7.
    #[inline(always)]
    pub fn log2(self) -> Self {
        let (simd, one) = (self.simd, self.constant(1.0));
        let biased =
            simd.wrapping_dyn_shr_u32s(simd.transmute_u32s_f32s(self.raw), simd.splat_u32s(MANTISSA_BITS));
        let ratio = (self.mantissa() - one) / (self.mantissa() + one);
        let [series] = Self::polynomials([ratio * ratio], &ATANH);
        let whole = Self::from_integers(simd, biased) - self.constant(127.0);
        (ratio * series).mul_add(self.constant(2.0 * LOG2_E), whole)
    }

    /// From 1 to 2.
    #[inline(always)]
    pub(super) fn mantissa(self) -> Self {
        let simd = self.simd;
        let fraction =
            simd.and_u32s(simd.transmute_u32s_f32s(self.raw), simd.splat_u32s((1 << MANTISSA_BITS) - 1));
        self.with(simd.transmute_f32s_u32s(simd.or_u32s(fraction, simd.splat_u32s(cast(1f32)))))
    }

    /// For positive bases. The vectors advance together, so that none waits for its own last step.
    #[inline(always)]
    pub fn rough_powers<const N: usize>(bases: [Self; N], power: &RoughPower) -> [Self; N] {
        let (simd, mut mantissas) = (bases[0].simd, bases);
        for mantissa in &mut mantissas {
            *mantissa = mantissa.mantissa();
        }
        let mut logs = Self::polynomials(mantissas, &power.bend);
        for ((log, base), mantissa) in logs.iter_mut().zip(bases).zip(mantissas) {
            // Read as an integer, a float is its own logarithm, interpolated linearly between powers of two.
            let bits = Self::from_integers(simd, simd.transmute_u32s_f32s(base.raw));
            let straight = bits.mul_add(base.constant(power.slope), base.constant(power.offset));
            *log = log.mul_add(mantissa, straight).max(base.constant(-100.0)).min(base.constant(60.0));
        }
        Self::exp2_with(logs, &ROUGH_EXP2)
    }

    /// For values below `2³¹`.
    #[inline(always)]
    fn from_integers(simd: S, integers: S::u32s) -> Self {
        Self::from_fn(
            simd,
            #[inline(always)]
            |lane| lanes_of::<i32, _>(&integers)[lane] as f32,
        )
    }

    #[inline(always)]
    fn exp2_with<const N: usize>(exponents: [Self; N], coefficients: &[f32]) -> [Self; N] {
        let (simd, rounder) = (exponents[0].simd, exponents[0].constant(ROUNDER));
        let (mut wholes, mut fractions) = (exponents, exponents);
        for (whole, fraction) in wholes.iter_mut().zip(&mut fractions) {
            *whole = *whole + rounder;
            *fraction = *fraction - (*whole - rounder);
        }
        let mut powers = Self::polynomials(fractions, coefficients);
        for (power, whole) in powers.iter_mut().zip(wholes) {
            let bits = simd
                .wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(whole.raw), simd.splat_u32s(MANTISSA_BITS));
            *power = *power * whole.with(simd.transmute_f32s_u32s(bits));
        }
        powers
    }

    #[inline(always)]
    pub(super) fn polynomials<const N: usize>(points: [Self; N], coefficients: &[f32]) -> [Self; N] {
        let mut sums = [points[0].constant(coefficients[0]); N];
        for &coefficient in &coefficients[1..] {
            for (sum, point) in sums.iter_mut().zip(points) {
                *sum = sum.mul_add(point, point.constant(coefficient));
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use crate::simd::{RoughPower, SimdLevel, Vector, with_simd};

    #[test]
    fn powers_are_within_their_stated_errors() {
        for level in SimdLevel::available() {
            let lanes = level.lanes() as f32;
            for step in 0..2000 {
                let x = -0.0371 * step as f32;
                let exp = with_simd!(level, |simd| Vector::splat(simd, x).exp2().sum()) / lanes;
                assert!((f64::from(exp) / f64::from(x).exp2() - 1.0).abs() < 4e-7, "{level} {x}");
                let (base, exponent) = ((x / 2.0 + 15.0).exp2(), 0.1 + (step % 19) as f32 / 10.0);
                let rough = RoughPower::new(1.5, exponent);
                let power =
                    with_simd!(level, |simd| Vector::rough_powers([Vector::splat(simd, base)], &rough)[0]
                        .sum())
                        / lanes;
                assert!(
                    (power / (1.5 * base.powf(exponent)) - 1.0).abs() < 1e-4 * (1.0 + exponent),
                    "{level} {base}"
                );
            }
            assert_eq!(with_simd!(level, |simd| Vector::splat(simd, -1e30).exp2().sum()), 0.0);
        }
    }
}
