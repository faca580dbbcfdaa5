//! A fixed power in vector lanes, as `(m · 2ⁿ)ᵉ = mᵉ · 2ⁿᵉ`: a polynomial in the mantissa, times two table entries that
//! the halves of the exponent's byte pick. That takes two thirds of the operations of a logarithm and an exponential.

use std::f64::consts::PI;

use super::lanes::Lanes;
use super::math::{MANTISSA_BITS, RoughPower};
use super::vector::Vector;

/// Enough for exponents up to 4.
const TERMS: usize = 5;
const LARGEST: f32 = (1u64 << 60) as f32;

/// `factor · xᵉ` for `e` up to 4, within `1e-4` unless it is below `2⁻⁶⁰`. It stops rising near `2⁶⁰`.
pub(crate) struct TabledPower {
    /// `mᵉ` on `[1, 2]`, highest power first.
    polynomial: [f32; TERMS],
    /// The factors for the low and the high four bits of `n`, with its bias.
    tables: [[f32; 16]; 2],
    /// For instructions without a quick look-up.
    by_logarithm: RoughPower,
}

impl TabledPower {
    pub fn new(factor: f32, exponent: f32) -> Self {
        let power_of_two = |bits: f64| (bits * f64::from(exponent)).exp2();
        let low = std::array::from_fn(|bits| power_of_two(bits as f64) as f32);
        let high = std::array::from_fn(|bits| {
            ((f64::from(factor) * power_of_two(16.0 * bits as f64 - 127.0)) as f32).max(f32::MIN_POSITIVE)
        });
        Self {
            polynomial: interpolate(|mantissa| mantissa.powf(exponent.into())),
            tables: [low, high],
            by_logarithm: RoughPower::new(factor, exponent),
        }
    }

    /// For positive bases. The vectors advance together, so that none waits for its own last step.
    #[inline(always)]
    pub fn of<S: Lanes, const N: usize>(&self, bases: [Vector<S>; N]) -> [Vector<S>; N] {
        if !S::LOOKS_UP {
            return Vector::rough_powers(bases, &self.by_logarithm);
        }
        let (simd, mut mantissas) = (bases[0].simd, bases);
        for mantissa in &mut mantissas {
            *mantissa = mantissa.mantissa();
        }
        let mut powers = Vector::polynomials(mantissas, &self.polynomial);
        for (power, base) in powers.iter_mut().zip(bases) {
            let bits = simd.transmute_u32s_f32s(base.raw);
            let low = simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(MANTISSA_BITS));
            let high = simd.wrapping_dyn_shr_u32s(bits, simd.splat_u32s(MANTISSA_BITS + 4));
            let whole = base.with(simd.look_up(&self.tables[0], low))
                * base.with(simd.look_up(&self.tables[1], high));
            *power = *power * whole.min(base.constant(LARGEST));
        }
        powers
    }
}

/// The polynomial that equals `function` at the Chebyshev nodes of `[1, 2]`, from Newton's divided differences.
fn interpolate(function: impl Fn(f64) -> f64) -> [f32; TERMS] {
    let nodes: [f64; TERMS] =
        std::array::from_fn(|at| 1.5 + 0.5 * (PI * (at as f64 + 0.5) / TERMS as f64).cos());
    let mut terms = nodes.map(function);
    for order in 1..TERMS {
        for at in (order..TERMS).rev() {
            terms[at] = (terms[at] - terms[at - 1]) / (nodes[at] - nodes[at - order]);
        }
    }
    // Multiplies out the nested form, from the inside.
    for node in (0..TERMS - 1).rev() {
        (node..TERMS - 1).for_each(|at| terms[at] -= nodes[node] * terms[at + 1]);
    }
    std::array::from_fn(|at| terms[TERMS - 1 - at] as f32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{SimdLevel, with_simd};

    fn has_tables<S: Lanes>(_: S) -> bool {
        S::LOOKS_UP
    }

    #[test]
    fn powers_are_within_their_stated_error_and_never_overflow() {
        for (level, hundredths) in
            SimdLevel::available().into_iter().flat_map(|l| (1..=400).map(move |e| (l, e)))
        {
            let exponent = hundredths as f32 / 100.0;
            let power = TabledPower::new(1.5, exponent);
            let allowed =
                if with_simd!(level, |simd| has_tables(simd)) { 1e-4 } else { 1e-4 * (1.0 + exponent) };
            for base in (0..300).map(|step| (0.5371 * step as f32 - 40.0).exp2()) {
                let found = with_simd!(level, |simd| power.of([Vector::splat(simd, base)])[0].least());
                let expected = 1.5 * base.powf(exponent);
                let is_close = (found - expected).abs() <= allowed * expected + LARGEST.recip();
                let is_capped = expected > LARGEST && (0.99 * LARGEST..17.0 * LARGEST).contains(&found);
                assert!(is_close || is_capped, "{level}: {found} for {base} to the power {exponent}");
            }
        }
    }
}
