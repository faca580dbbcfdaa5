//! The log fold change of a group's mean `a` over the rest's mean `b`, in base 2. It is always finite.
//!
//! | Scale | Formula |
//! | --- | --- |
//! | `Log1p` | `log2((expm1(a) + 1e-9) / (expm1(b) + 1e-9))`, as in scanpy |
//! | `Arcsinh` | `(a − b) / ln 2`: for bright signals, the log ratio of their geometric means |
//! | `Linear` | `(asinh(a / s) − asinh(b / s)) / ln 2`, which is `log2(a / b)` once both are well above `s` |
//!
//! `s` is the mean size of the feature's negative values, which shows how much of it is noise about zero. Without any,
//! it is a billionth of the feature's mean.

use std::f64::consts::LN_2;

use super::radix::Entry;

/// Keeps the ratio finite where a mean is 0.
const FLOOR: f64 = 1e-9;
/// `log1p` of 400 million. Genes with larger values have not had their logarithm taken.
const LARGEST_LOGARITHM: f32 = 20.0;

/// What has been done to a feature's measurements.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// The values must not be negative.
    Log1p,
    Arcsinh,
    Linear,
}

impl Scale {
    /// Of genes that are not taken as counts. Scaled values, TPM and whole numbers are linear.
    pub fn of_genes(values: &[f32]) -> Self {
        let are_logarithms = values.iter().all(|value| (0.0..=LARGEST_LOGARITHM).contains(value))
            && values.iter().any(|value| value.fract() != 0.0);
        if are_logarithms { Self::Log1p } else { Self::Linear }
    }
}

/// One feature's formula.
pub(super) struct FoldChange {
    scale: Scale,
    /// `s`.
    noise: f64,
}

impl FoldChange {
    /// For a feature with this `mean`, and these values beside its zeros.
    pub(super) fn new(scale: Scale, sorted: &[Entry], mean: f64) -> Self {
        let negative = sorted.iter().map(|entry| f64::from(entry.value())).take_while(|&value| value < 0.0);
        let (count, sum) = negative.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum - value));
        let noise = if count > 0.0 { sum / count } else { 0.0 };
        Self { scale, noise: noise.max(FLOOR * mean.abs()).max(f64::MIN_POSITIVE) }
    }

    pub(super) fn between(&self, group: f64, rest: f64) -> f64 {
        let logarithm = |mean: f64| match self.scale {
            Scale::Log1p => (mean.exp_m1() + FLOOR).ln(),
            Scale::Arcsinh => mean,
            Scale::Linear => (mean / self.noise).asinh(),
        };
        (logarithm(group) - logarithm(rest)) / LN_2
    }
}
