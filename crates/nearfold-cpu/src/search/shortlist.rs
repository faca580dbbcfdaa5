//! The best few of a stream of scored rows. The result does not depend on the stream's order.

use nearfold_core::Neighbors;
use nearfold_core::backend::bytes_of;

use super::select::{entry, limit_for, score_of, sort_distinct};
use crate::simd::{
    Lanes, MAX_COUNTED_VECTORS, MAX_LANES, SimdLevel, Vector, lane_count, prefetch_all, with_simd,
};

/// Room for the two vectors that one offer writes.
const SPARE: usize = 2 * MAX_LANES;

/// Appends whatever passes a limit, and now and then keeps the best and tightens the limit.
/// That costs far less for each row than a heap. Ties go to the lower row.
pub(crate) struct Shortlist {
    simd: SimdLevel,
    /// Both are equally long, and only the first `count` matter.
    scores: Vec<f32>,
    rows: Vec<u32>,
    count: usize,
    keep: usize,
    /// The query's own row, which is never listed.
    own: u32,
    limit: f32,
}

impl Shortlist {
    /// It takes no memory until a row passes.
    pub fn new(simd: SimdLevel, keep: usize, own: u32) -> Self {
        Self { simd, scores: Vec::new(), rows: Vec::new(), count: 0, keep, own, limit: f32::INFINITY }
    }

    /// A list holds up to one and a half times `keep`. The rest allows for the buffers that it outgrows.
    pub fn bytes(keep: usize) -> f64 {
        size_of::<Self>() as f64 + bytes_of::<(f32, u32)>(2.0 * (keep + SPARE) as f64)
    }

    pub fn reset(&mut self, keep: usize, own: u32) {
        (self.count, self.keep, self.own, self.limit) = (0, keep, own, f32::INFINITY);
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

    /// Offers a panel's scores and its rows. A NaN score never passes.
    #[inline(always)]
    pub fn offer<S: Lanes>(&mut self, simd: S, scores: [Vector<S>; 2], rows: [Vector<S>; 2]) {
        if self.scores.len() < self.count + SPARE {
            self.grow(self.most().min(2 * self.count + SPARE) + SPARE);
        }
        for (scores, rows) in scores.into_iter().zip(rows) {
            let passed = scores.at_most(Vector::splat(simd, self.limit)) & rows.words_other_than(self.own);
            self.count += self.write_at(self.count, passed, [scores, rows]);
        }
        self.prune_if_full();
    }

    /// The same for the rows from `first` on, where few pass.
    #[inline(always)]
    pub fn offer_from<S: Lanes>(&mut self, simd: S, scores: [Vector<S>; 2], first: usize) {
        let limit = Vector::splat(simd, self.limit);
        if scores[0].at_most(limit) | scores[1].at_most(limit) != 0 {
            let rows = [
                Vector::words_from(simd, first as u32),
                Vector::words_from(simd, (first + S::F32_LANES) as u32),
            ];
            self.offer(simd, scores, rows);
        }
    }

    pub fn offer_one(&mut self, score: f32, row: u32) {
        if score <= self.limit && row != self.own {
            self.push(score, row);
            self.prune_if_full();
        }
    }

    /// Adds a row whatever its score.
    pub fn push(&mut self, score: f32, row: u32) {
        if self.count == self.scores.len() {
            self.grow(self.count + self.count / 2 + 4);
        }
        (self.scores[self.count], self.rows[self.count]) = (score, row);
        self.count += 1;
    }

    /// Takes in a list of other rows for the same query.
    pub fn absorb(&mut self, mut other: Self) {
        self.trim();
        let (scores, rows) = other.best();
        scores.iter().zip(rows).for_each(|(&score, &row)| self.push(score, row));
        self.limit = self.limit.min(other.limit);
        self.trim();
    }

    /// Starts afresh with the `keep` least of `scores`, whose places are their rows.
    pub fn take_smallest(&mut self, scores: &[f32], keep: usize) {
        const MAX_GROUPS: usize = 512;
        self.reset(keep, Neighbors::MISSING);
        let groups = (3 * keep / 2).next_multiple_of(MAX_LANES);
        with_simd!(self.simd, |simd| {
            let lanes = lane_count(simd);
            if groups <= MAX_GROUPS && 2 * groups <= scores.len() {
                // The least scores of `keep` groups bound the answer, and few others pass that bound.
                let minima = &mut [0.0; MAX_GROUPS][..groups];
                for (first, out) in (0..).step_by(lanes).zip(minima.chunks_exact_mut(lanes)) {
                    let mut least = Vector::load(simd, &scores[first..]);
                    for at in (first..=scores.len() - lanes).step_by(groups) {
                        least = least.min(Vector::load(simd, &scores[at..]));
                    }
                    least.store(out);
                }
                self.limit =
                    limit_for(simd, minima, groups, [keep, keep + keep / 8 + 1]).unwrap_or(self.limit);
            }
            let (panels, mut last) = (scores.chunks_exact(2 * lanes), [f32::NAN; 2 * MAX_LANES]);
            last[..panels.remainder().len()].copy_from_slice(panels.remainder());
            for (first, scores) in (0..).step_by(2 * lanes).zip(panels.chain([&last[..]])) {
                let rows = [Vector::words_from(simd, first), Vector::words_from(simd, first + lanes as u32)];
                self.offer(simd, [Vector::load(simd, scores), Vector::load(simd, &scores[lanes..])], rows);
            }
        });
    }

    /// The best rows and their scores, in no particular order.
    pub fn best(&mut self) -> (&mut [f32], &[u32]) {
        self.trim();
        (&mut self.scores[..self.count], &self.rows[..self.count])
    }

    /// No row that was offered and is not kept has a lower score.
    pub fn rejection_bound(&mut self) -> f32 {
        let keep = self.keep;
        let (scores, _) = self.best();
        if scores.len() < keep {
            f32::INFINITY
        } else {
            scores.iter().copied().fold(f32::NEG_INFINITY, f32::max)
        }
    }

    /// Writes the best in order, as many as `indices` holds, and keeps no others.
    pub fn write_sorted(&mut self, (indices, distances): (&mut [u32], &mut [f32])) {
        self.cut_to([indices.len(); 2]);
        let (count, padded) = (self.count, self.pad());
        let listed = (&self.scores[..padded], &self.rows[..count]);
        if padded > MAX_COUNTED_VECTORS * self.simd.lanes()
            || !with_simd!(self.simd, |simd| sort_distinct(simd, listed, (indices, distances)))
        {
            let mut entries = self.entries();
            entries.sort_unstable();
            write_entries(&entries, indices, distances);
        }
    }

    /// How many rows may be held before the worst are dropped.
    fn most(&self) -> usize {
        3 * self.keep / 2 + 2 * MAX_LANES
    }

    #[inline(always)]
    fn prune_if_full(&mut self) {
        if self.count >= self.most() {
            self.cut_to([self.keep, self.keep + self.keep / 8 + 2]);
        }
    }

    fn trim(&mut self) {
        self.cut_to([self.keep; 2]);
    }

    /// Keeps the best rows, from `least` to `most` of them.
    fn cut_to(&mut self, [least, most]: [usize; 2]) {
        if self.count <= most {
            return;
        }
        // The rows have often left the cache, and are not read until the limit is found.
        prefetch_all(&self.rows[..self.count]);
        let padded = self.pad();
        let limit = with_simd!(self.simd, |simd| {
            let limit = limit_for(simd, &self.scores[..padded], self.count, [least, most])?;
            self.keep_within(simd, limit, padded);
            Some(limit)
        });
        let limit = limit.unwrap_or_else(|| {
            let mut entries = self.entries();
            let last = *entries.select_nth_unstable(least - 1).1;
            self.count = least;
            write_entries(&entries[..least], &mut self.rows, &mut self.scores);
            score_of(last)
        });
        self.tighten(limit);
    }

    #[inline(always)]
    fn keep_within<S: Lanes>(&mut self, simd: S, limit: f32, padded: usize) {
        let mut count = 0;
        for at in (0..padded).step_by(S::F32_LANES) {
            let (scores, rows) =
                (Vector::load(simd, &self.scores[at..]), Vector::load_words(simd, &self.rows[at..]));
            count += self.write_at(count, scores.at_most(Vector::splat(simd, limit)), [scores, rows]);
        }
        self.count = count;
    }

    /// Writes the lanes that `passed` from `at` on, and returns their number. It overwrites a whole vector.
    #[inline(always)]
    fn write_at<S: Lanes>(&mut self, at: usize, passed: u32, [scores, rows]: [Vector<S>; 2]) -> usize {
        scores.compress(passed).store(&mut self.scores[at..]);
        rows.compress(passed).store(bytemuck::cast_slice_mut(&mut self.rows[at..]));
        passed.count_ones() as usize
    }

    /// Fills the last vector with NaN, and returns where it ends.
    fn pad(&mut self) -> usize {
        if self.scores.len() < self.count + MAX_LANES {
            self.grow(self.count + MAX_LANES);
        }
        self.scores[self.count..][..MAX_LANES].fill(f32::NAN);
        self.count.next_multiple_of(MAX_LANES)
    }

    #[cold]
    fn grow(&mut self, length: usize) {
        self.scores.reserve_exact(length - self.scores.len());
        self.rows.reserve_exact(length - self.rows.len());
        self.scores.resize(length, 0.0);
        self.rows.resize(length, 0);
    }

    fn entries(&self) -> Vec<u64> {
        self.scores.iter().zip(&self.rows[..self.count]).map(|(&score, &row)| entry(score, row)).collect()
    }
}

fn write_entries(entries: &[u64], rows: &mut [u32], scores: &mut [f32]) {
    for ((row, score), &entry) in rows.iter_mut().zip(scores).zip(entries) {
        (*row, *score) = (entry as u32, score_of(entry));
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    /// Even scores, ties, a range too wide to search by counting, infinities, and both zeros.
    const SHAPES: [fn(f32) -> f32; 6] = [
        |unit| unit,
        |unit| (8.0 * unit).round(),
        |unit| (80.0 * unit).exp(),
        |unit| if unit.abs() > 0.9 { unit * f32::INFINITY } else { unit },
        |unit| 0.0 * unit,
        |unit| 1.0 + 1e-6 * unit,
    ];

    #[test]
    fn every_way_in_gives_the_least_scores_and_then_the_lowest_rows() {
        let cases = [(1, 1), (5, 5), (33, 1), (200, 15), (1000, 90), (3000, 400), (70, 69)];
        for (level, shape) in SimdLevel::available().into_iter().flat_map(|l| SHAPES.map(|shape| (l, shape)))
        {
            for (count, keep) in cases {
                let scores = Vec::from_iter((0..count).map(|at| shape(Key(keep as u64).signed_unit(at))));
                let mut sorted =
                    Vec::from_iter(scores.iter().zip(0..).map(|(&score, row)| entry(score, row)));
                sorted.sort_unstable();
                let [mut whole, mut backwards, mut half] =
                    [(); 3].map(|()| Shortlist::new(level, keep, Neighbors::MISSING));
                whole.take_smallest(&scores, keep);
                for (row, &score) in scores.iter().enumerate().rev() {
                    if row % 2 == 0 { &mut backwards } else { &mut half }.offer_one(score, row as u32);
                }
                backwards.absorb(half);
                for mut list in [whole, backwards] {
                    assert_eq!(list.rejection_bound(), score_of(sorted[keep - 1]));
                    let (mut rows, mut found) = (vec![0; keep], vec![0.0; keep]);
                    list.write_sorted((&mut rows, &mut found));
                    let found =
                        Vec::from_iter(found.into_iter().zip(rows).map(|(score, row)| entry(score, row)));
                    assert_eq!(found, sorted[..keep], "{level}: {keep} of {count}");
                }
            }
        }
    }
}
