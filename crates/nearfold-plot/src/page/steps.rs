//! A value's place on its colour scale, in one byte.

use crate::scale::Scale;

pub(super) const HIGHEST: u8 = 254;
const MISSING: u8 = 255;

/// Only the scale's low end is step 0, so that a cell with one count of a gene differs from one with none.
pub(super) fn step(scale: &Scale, value: f64) -> u8 {
    match value.is_finite() {
        true => ((scale.fraction(value) * f32::from(HIGHEST) + 0.5) as u8).max((value > scale.low).into()),
        false => MISSING,
    }
}
