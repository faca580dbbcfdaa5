//! Whether zeros stand apart, as "not detected", and whether high values are raised over low ones.
//!
//! They are for a gene or marker, and for a column that is mostly low. In any other, such as a score, the low values
//! may be the ones that matter.

use crate::palette::{Color, Palette};
use crate::scale::Scale;

/// The part of a scale whose values count as near zero, and as low.
const NEAR_ZERO: f32 = 0.1;
const LOW: f32 = 0.25;

/// A feature's zeros stand apart if they are this many times as common as the values near them.
const ZEROS_TO_NEAR: usize = 10;

#[derive(Default)]
pub(crate) struct Emphasis {
    /// The colour of zeros, if they lie behind the other values.
    pub zero: Option<Color>,
    pub raises_high: bool,
}

impl Emphasis {
    /// Of these `values`, and so many more `zeros`.
    pub(crate) fn of(
        values: impl Iterator<Item = f64>,
        mut zeros: usize,
        scale: &Scale,
        is_feature: bool,
        palette: &Palette,
    ) -> Self {
        if palette.is_diverging() && scale.low < 0.0 {
            return Self::default();
        }
        let (mut present, mut near, mut low) = (zeros, 0, zeros);
        for value in values.filter(|value| value.is_finite()) {
            let fraction = scale.fraction(value);
            present += 1;
            zeros += usize::from(value == 0.0);
            near += usize::from(value != 0.0 && fraction < NEAR_ZERO);
            low += usize::from(fraction < LOW);
        }
        // In cytometry, zero is only the end of a continuum of noise.
        let are_apart = if is_feature { zeros > ZEROS_TO_NEAR * near } else { 2 * zeros > present };
        let zero = (scale.low == 0.0 && are_apart).then(|| palette.zero().unwrap_or(palette.scale(0.0)));
        Self { zero, raises_high: is_feature || 2 * low > present }
    }
}
