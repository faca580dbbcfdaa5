//! Offsets and scales for a table's columns, fitted to their statistics.

use crate::backend::{ColumnMap, ColumnStats};

/// Columns spread over `1 / SAFE_RANGE ..= SAFE_RANGE` have squares and sums of squares that `f32` holds.
const SAFE_RANGE: f64 = (1u64 << 40) as f64;
/// Below this spread, the squares of the small differences between neighbours approach underflow.
const SAFE_SPREAD: f64 = 1.0 / (1u64 << 30) as f64;

/// `asinh(value / cofactor)`, or the value itself if the cofactor is 0.
#[inline]
pub fn arcsinh(value: f32, cofactor: f32) -> f32 {
    if cofactor == 0.0 { value } else { (f64::from(value) / f64::from(cofactor)).asinh() as f32 }
}

/// Brings a table within the safe range by a power of two, which loses nothing; `None` if it is there.
pub fn rescaling_map(stats: &ColumnStats, may_shift: bool) -> Option<ColumnMap> {
    let columns = || stats.min.iter().zip(&stats.max).map(|(&min, &max)| (f64::from(min), f64::from(max)));
    let extent = |(min, max): (f64, f64)| if may_shift { max - min } else { max.abs().max(min.abs()) };
    let widest = columns().map(extent).fold(0.0, f64::max);
    if widest == 0.0 || (SAFE_SPREAD..=SAFE_RANGE).contains(&widest) {
        return None;
    }
    // Aim high in the safe range: a far outlier may be what sets the width.
    let scale = power_of_two(if widest > 1.0 { SAFE_RANGE / 2.0 / widest } else { 1.0 / widest });
    // A constant column adds nothing to a distance, and might overflow when scaled up.
    let offset = columns().map(|(min, max)| if may_shift && min == max { min as f32 } else { 0.0 }).collect();
    Some(ColumnMap { offset, scale: vec![scale; stats.min.len()] })
}

/// Halves a table with a column so wide that centring it in `f32` would overflow; `None` for any other.
pub fn halving_map(stats: &ColumnStats) -> Option<ColumnMap> {
    let (columns, too_wide) =
        (stats.min.len(), stats.max.iter().zip(&stats.min).any(|(max, min)| (max - min).is_infinite()));
    too_wide.then(|| ColumnMap { offset: vec![0.0; columns], scale: vec![0.5; columns] })
}

/// Centres, and scales to unit variance. A constant column becomes zero.
pub fn standardizing_map(stats: &ColumnStats) -> ColumnMap {
    let scale =
        |&variance: &f64| if variance > 0.0 { (variance.sqrt().recip() as f32).min(f32::MAX) } else { 0.0 };
    ColumnMap { offset: means(stats), scale: stats.variance.iter().map(scale).collect() }
}

/// Centres, and scales all columns by one power of two so that the widest has a variance near 1.
pub(crate) fn centring_map(stats: &ColumnStats) -> ColumnMap {
    let widest = stats.variance.iter().copied().fold(0.0, f64::max).sqrt();
    let scale = if widest > 0.0 { power_of_two(widest.recip()) } else { 1.0 };
    ColumnMap { offset: means(stats), scale: vec![scale; stats.mean.len()] }
}

pub fn means(stats: &ColumnStats) -> Vec<f32> {
    stats.mean.iter().map(|&mean| mean as f32).collect()
}

/// The power of two nearest to `value` among those that `f32` holds at full precision.
fn power_of_two(value: f64) -> f32 {
    value.log2().round().clamp(-126.0, 126.0).exp2() as f32
}
