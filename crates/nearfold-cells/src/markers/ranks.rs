//! One feature's sums, ranks and medians in each group, from one walk over its sorted values.
//!
//! `AUC = (R − n (n + 1) / 2) / (n m)`, where `R` sums the ranks of a group's `n` rows among all `n + m`, and tied
//! rows share their mean rank. The zeros are one such tie, so they are counted and never sorted.

use super::radix::Entry;

/// What one group holds of one feature.
#[derive(Clone, Default)]
pub(super) struct Tally {
    size: usize,
    zeros: usize,
    /// The rows that the walk has passed.
    passed: usize,
    /// Twice the sum of their ranks, which is a whole number.
    doubled_ranks: u64,
    /// The two middle values, which are the same row's if the size is odd.
    middle: [f32; 2],
    positives: usize,
    pub(super) sum: f64,
}

impl Tally {
    pub(super) fn mean(&self) -> f64 {
        self.sum / self.size as f64
    }

    pub(super) fn median(&self) -> f32 {
        self.middle[0].midpoint(self.middle[1])
    }

    pub(super) fn share(&self) -> f64 {
        self.positives as f64 / self.size as f64
    }

    /// Against so many rows of the `rest`.
    pub(super) fn auc(&self, rest: usize) -> f64 {
        let size = self.size as u64;
        (self.doubled_ranks - size * (size + 1)) as f64 / (2 * size * rest as u64) as f64
    }
}

/// A tally for each group of these `sizes`, given all their values but the zeros.
pub(super) fn tallies(sorted: &[Entry], sizes: &[usize]) -> Vec<Tally> {
    let mut tallies: Vec<_> =
        sizes.iter().map(|&size| Tally { size, zeros: size, ..Tally::default() }).collect();
    sorted.iter().for_each(|entry| tallies[entry.group()].zeros -= 1);
    let zeros: usize = tallies.iter().map(|tally| tally.zeros).sum();
    let (negative, positive) = sorted.split_at(sorted.partition_point(|entry| entry.value() < 0.0));

    walk(negative, 0, &mut tallies);
    for tally in &mut tallies {
        tally.doubled_ranks += tally.zeros as u64 * doubled_rank(negative.len(), zeros);
        tally.passed += tally.zeros;
        tally.positives = tally.size - tally.passed;
    }
    walk(positive, negative.len() + zeros, &mut tallies);
    tallies
}

/// Of each of so many `tied` rows, with so many `below` them.
fn doubled_rank(below: usize, tied: usize) -> u64 {
    2 * below as u64 + tied as u64 + 1
}

fn walk(sorted: &[Entry], mut below: usize, tallies: &mut [Tally]) {
    for tied in sorted.chunk_by(|a, b| a.key() == b.key()) {
        let (value, rank) = (tied[0].value(), doubled_rank(below, tied.len()));
        for entry in tied {
            let tally = &mut tallies[entry.group()];
            if tally.passed == (tally.size - 1) / 2 {
                tally.middle[0] = value;
            }
            if tally.passed == tally.size / 2 {
                tally.middle[1] = value;
            }
            tally.passed += 1;
            tally.doubled_ranks += rank;
            tally.sum += f64::from(value);
        }
        below += tied.len();
    }
}
