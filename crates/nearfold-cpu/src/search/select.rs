//! Selects and sorts by counting. Comparisons fill whole vectors, and few branches depend on the scores.

use crate::simd::{Lanes, Vector};

/// Scores that take more rounds are tied, or spread so unevenly that a plain selection is faster.
const MAX_ROUNDS: usize = 14;

/// Packs a score into the high half and a row into the low half, so that integers sort by (score, row).
#[inline(always)]
pub(super) fn entry(score: f32, row: u32) -> u64 {
    // Adding zero turns −0 into 0.
    let bits = (score + 0.0).to_bits();
    u64::from(bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) << 32 | u64::from(row)
}

#[inline(always)]
pub(super) fn score_of(entry: u64) -> f32 {
    let bits = (entry >> 32) as u32;
    f32::from_bits(bits ^ ((!bits as i32 >> 31) as u32 | 1 << 31))
}

/// A threshold that between `least` and `most` of the first `count` scores pass, if a few rounds find one. NaN fills
/// the rest of the last vector.
#[inline(always)]
pub(super) fn limit_for<S: Lanes>(
    simd: S,
    scores: &[f32],
    count: usize,
    [least, most]: [usize; 2],
) -> Option<f32> {
    let vectors = scores.chunks_exact(S::F32_LANES);
    let [mut minima, mut maxima] = [Vector::splat(simd, scores[0]); 2];
    for scores in scores[..count].chunks_exact(S::F32_LANES) {
        (minima, maxima) = (minima.min(Vector::load(simd, scores)), maxima.max(Vector::load(simd, scores)));
    }
    let (mut low, mut high) = (minima.least(), -(-maxima).least());
    for &score in &scores[count / S::F32_LANES * S::F32_LANES..count] {
        (low, high) = (low.min(score), high.max(score));
    }
    // The Illinois variant of regula falsi.
    let aim = (least + most) as f32 / 2.0;
    let (mut short, mut over, mut was_short) = (aim, count as f32 - aim, None);
    for _ in 0..MAX_ROUNDS {
        let limit = low + (high - low) * (short / (short + over));
        if !(low < limit && limit < high) {
            break;
        }
        let mut within = 0;
        for scores in vectors.clone() {
            within += Vector::load(simd, scores).at_most(Vector::splat(simd, limit)).count_ones() as usize;
        }
        if (least..=most).contains(&within) {
            return Some(limit);
        }
        let is_short = within < least;
        let weight = if was_short.replace(is_short) == Some(is_short) { 0.5 } else { 1.0 };
        (low, short, high, over) = match is_short {
            true => (limit, aim - within as f32, high, over * weight),
            false => (low, short * weight, limit, within as f32 - aim),
        };
    }
    None
}

/// Writes the first `count` scores and their rows in rising order, unless two are equal. `scores` fills whole vectors.
#[inline(always)]
pub(super) fn sort_distinct<S: Lanes>(
    simd: S,
    (scores, rows): (&[f32], &[u32]),
    (indices, distances): (&mut [u32], &mut [f32]),
) -> bool {
    let (lanes, count, mut total) = (S::F32_LANES, rows.len(), 0);
    for first in (0..count).step_by(lanes) {
        let places = Vector::load(simd, &scores[first..]).count_less(&scores[..count]);
        for ((&score, &row), place) in scores[first..count].iter().zip(&rows[first..]).zip(&places[..lanes]) {
            let place = *place as usize;
            (indices[place], distances[place]) = (row, score + 0.0);
            total += place;
        }
    }
    total == count * count.saturating_sub(1) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_sort_by_score_and_then_row() {
        let sorted =
            [(f32::NEG_INFINITY, 9), (-2.5, 1), (-1e-40, 0), (0.0, 3), (-0.0, 4), (1e-40, 0), (7.0, 2)];
        assert!(sorted.map(|(score, row)| entry(score, row)).is_sorted_by(|a, b| a < b));
        assert!(sorted.iter().all(|&(score, row)| score_of(entry(score, row)) == score));
    }
}
