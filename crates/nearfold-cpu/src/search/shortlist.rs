//! The best few of a stream of scored rows. The result does not depend on the stream's order.

use nearfold_core::Neighbors;

use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// A score above a row index, so that integer order is the order of (score, index).
#[inline(always)]
pub(super) fn entry(score: f32, row: u32) -> u64 {
    // Adding zero turns −0 into 0.
    let bits = (score + 0.0).to_bits();
    u64::from(bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)) << 32 | u64::from(row)
}

#[inline(always)]
pub(crate) fn score_of(entry: u64) -> f32 {
    let bits = (entry >> 32) as u32;
    f32::from_bits(bits ^ ((!bits as i32 >> 31) as u32 | 1 << 31))
}

/// The entries of the `count` least scores, in no particular order, with their places for rows.
pub(super) fn least(level: SimdLevel, scores: &[f32], count: usize, order: &mut Vec<u64>) {
    const MOST_GROUPS: usize = 512;
    let lanes = level.lanes();
    order.clear();
    let groups = (3 * count / 2).next_multiple_of(MAX_LANES);
    if groups > MOST_GROUPS || 2 * groups > scores.len() {
        order.extend(scores.iter().zip(0..).map(|(&score, place)| entry(score, place)));
    } else {
        // The least scores of `count` groups bound the answer, and few others pass that bound.
        let minima = &mut [0.0; MOST_GROUPS][..groups];
        with_simd!(level, |simd| {
            minima.copy_from_slice(&scores[..groups]);
            for scores in scores[groups..].chunks(groups) {
                minima.iter_mut().zip(scores).for_each(|(min, &score)| *min = min.min(score));
            }
            let limit = Vector::splat(simd, *minima.select_nth_unstable_by(count - 1, f32::total_cmp).1);
            for (first, scores) in (0..).step_by(lanes).zip(scores.chunks(lanes)) {
                let mut passed = if scores.len() == lanes {
                    Vector::load(simd, scores).at_most(limit)
                } else {
                    (1 << scores.len()) - 1
                };
                while passed != 0 {
                    order.push(entry(
                        scores[passed.trailing_zeros() as usize],
                        first + passed.trailing_zeros(),
                    ));
                    passed &= passed - 1;
                }
            }
        });
    }
    if count < order.len() {
        order.select_nth_unstable(count);
        order.truncate(count);
    }
}

/// Appends whatever passes a limit, and now and then keeps the best and tightens the limit.
/// That costs far less for each row than a heap.
#[derive(Default)]
pub(crate) struct Shortlist {
    entries: Vec<u64>,
    keep: usize,
    /// The query's own row, which is never listed.
    own: u32,
    limit: f32,
}

impl Shortlist {
    /// It takes no memory until a row passes.
    pub fn new(keep: usize, own: u32) -> Self {
        Self { entries: Vec::new(), keep, own, limit: f32::INFINITY }
    }

    /// The best rows that are within the limit as it now stands.
    pub fn into_entries(mut self) -> Vec<u64> {
        self.trim();
        self.entries.retain(|&entry| score_of(entry) <= self.limit);
        self.entries
    }

    pub fn reset(&mut self, keep: usize, own: u32) {
        self.entries.clear();
        self.entries.reserve(2 * keep + 4 * MAX_LANES);
        (self.keep, self.own, self.limit) = (keep, own, f32::INFINITY);
    }

    pub fn keep(&self) -> usize {
        self.keep
    }

    pub fn limit(&self) -> f32 {
        self.limit
    }

    /// Lets no higher score in from now on.
    pub fn tighten(&mut self, limit: f32) {
        self.limit = self.limit.min(limit);
    }

    /// Offers a panel's scores. `row(lane)` names each; a NaN score never passes.
    #[inline(always)]
    pub fn offer<S: Lanes>(&mut self, simd: S, scores: [Vector<S>; 2], row: impl Fn(usize) -> u32) {
        let limit = Vector::splat(simd, self.limit);
        let mut passed = scores[0].at_most(limit) | scores[1].at_most(limit) << Vector::<S>::LANES;
        if passed == 0 {
            return;
        }
        let mut lanes = [0.0; 2 * MAX_LANES];
        scores[0].store(&mut lanes);
        scores[1].store(&mut lanes[Vector::<S>::LANES..]);
        while passed != 0 {
            let lane = passed.trailing_zeros() as usize;
            passed &= passed - 1;
            if row(lane) != self.own && row(lane) != Neighbors::MISSING {
                self.entries.push(entry(lanes[lane], row(lane)));
            }
        }
        self.trim_if_full();
    }

    pub fn offer_one(&mut self, score: f32, row: u32) {
        if score <= self.limit {
            self.entries.push(entry(score, row));
            self.trim_if_full();
        }
    }

    #[inline(always)]
    fn trim_if_full(&mut self) {
        if self.entries.len() >= 2 * self.keep + 8 {
            self.trim();
        }
    }

    /// Empties the list of its best.
    pub fn take(&mut self) -> impl Iterator<Item = u64> {
        self.trim();
        self.entries.drain(..)
    }

    /// Puts back an entry that was taken.
    pub fn push(&mut self, entry: u64) {
        self.entries.push(entry);
    }

    /// Takes in a list of other rows for the same query.
    pub fn absorb(&mut self, mut other: Self) {
        self.trim();
        self.entries.extend_from_slice(other.trim());
        self.limit = self.limit.min(other.limit);
    }

    /// No row that was offered and is not kept has a lower score.
    pub fn least_left_out(&mut self) -> f32 {
        let keep = self.keep;
        let entries = self.trim();
        if entries.len() < keep {
            f32::INFINITY
        } else {
            entries.iter().copied().max().map_or(f32::INFINITY, score_of)
        }
    }

    /// Keeps only the best, in no particular order.
    pub fn trim(&mut self) -> &mut [u64] {
        if self.entries.len() > self.keep {
            self.limit = self.limit.min(score_of(*self.entries.select_nth_unstable(self.keep - 1).1));
            self.entries.truncate(self.keep);
        }
        &mut self.entries
    }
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
