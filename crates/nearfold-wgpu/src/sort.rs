//! Prefix sums, sorting and grouping.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use crate::kernels::SORT;
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};

/// As in the kernels.
const RUN: usize = 32;
const DIGIT_BITS: usize = 4;

/// The peak of a sort or a grouping: the pairs, their sorted copy, and the digits' counts with their prefix sums.
pub(crate) fn bytes(count: usize) -> f64 {
    let digit_counts = array_bytes::<u32>(&[count.div_ceil(RUN), 1 << DIGIT_BITS]);
    array_bytes::<[u32; 2]>(&[2, count]) + digit_counts * RUN as f64 / (RUN - 1) as f64
}

/// Items by their keys.
pub(crate) struct Buckets {
    /// Key after key, each key's items in rising order.
    pub members: Buffer<u32>,
    /// Where each key's members start, and the last end.
    pub starts: Buffer<u32>,
}

impl Wgpu {
    /// 0, 1, 2 and so on.
    pub(crate) fn iota(&self, count: usize) -> Result<Buffer<u32>> {
        let values = self.alloc(count)?;
        launch!(self, SORT => iota, LaunchConfig::threads(count); values, count).map(|()| values)
    }

    /// Replaces each value by the entry at that index.
    pub(crate) fn look_up(&self, values: &Buffer<u32>, entries: &Buffer<u32>) -> Result<()> {
        launch!(self, SORT => look_up, LaunchConfig::threads(values.len());
            values, entries, count = values.len())
    }

    /// Replaces each value by the sum of those before it.
    pub(crate) fn prefix_sums(&self, values: &Buffer<u32>) -> Result<()> {
        let (count, totals) = (values.len(), self.alloc(values.len().div_ceil(RUN))?);
        launch!(self, SORT => sum_within_runs, LaunchConfig::threads(totals.len()); values, totals, count)?;
        if count > RUN {
            self.prefix_sums(&totals)?;
            launch!(self, SORT => add_earlier_runs, LaunchConfig::threads(count); values, totals, count)?;
        }
        Ok(())
    }

    /// A stable sort by the first of each pair, which is at most `largest`.
    pub(crate) fn sort_pairs(&self, mut pairs: Buffer<[u32; 2]>, largest: usize) -> Result<Buffer<[u32; 2]>> {
        let (count, runs) = (pairs.len(), pairs.len().div_ceil(RUN));
        let (values, mut sorted) = (self.alloc(runs << DIGIT_BITS)?, self.alloc(count)?);
        let config = LaunchConfig::threads(runs).with_cost(30 * RUN);
        for shift in (0..(usize::BITS - largest.leading_zeros()) as usize).step_by(DIGIT_BITS) {
            launch!(self, SORT => count_digits, config; pairs, values, count, shift)?;
            self.prefix_sums(&values)?;
            launch!(self, SORT => move_by_digit, config; pairs, values, sorted, count, shift)?;
            std::mem::swap(&mut pairs, &mut sorted);
        }
        Ok(pairs)
    }

    /// For each key up to and including `keys`, how many of the sorted pairs have a lower one.
    pub(crate) fn key_starts(&self, pairs: &Buffer<[u32; 2]>, keys: usize) -> Result<Buffer<u32>> {
        let values = self.alloc(keys + 1)?;
        launch!(self, SORT => find_starts, LaunchConfig::threads(keys + 1);
            pairs, values, keys, count = pairs.len())?;
        Ok(values)
    }

    /// The indices of `keys`, none above `largest`, in the order that sorts them.
    pub(crate) fn argsort(&self, keys: &Buffer<u32>, largest: usize) -> Result<Buffer<u32>> {
        self.indices_of(&self.sorted_with_indices(keys, largest)?)
    }

    /// Groups the indices of `keys`, which are below `count`.
    pub(crate) fn group(&self, keys: &Buffer<u32>, count: usize) -> Result<Buckets> {
        let pairs = self.sorted_with_indices(keys, count - 1)?;
        Ok(Buckets { members: self.indices_of(&pairs)?, starts: self.key_starts(&pairs, count)? })
    }

    fn sorted_with_indices(&self, values: &Buffer<u32>, largest: usize) -> Result<Buffer<[u32; 2]>> {
        let (count, sorted) = (values.len(), self.alloc(values.len())?);
        launch!(self, SORT => pair_with_indices, LaunchConfig::threads(count); values, sorted, count)?;
        self.sort_pairs(sorted, largest)
    }

    pub(crate) fn indices_of(&self, pairs: &Buffer<[u32; 2]>) -> Result<Buffer<u32>> {
        let (count, values) = (pairs.len(), self.alloc(pairs.len())?);
        launch!(self, SORT => drop_keys, LaunchConfig::threads(count); pairs, values, count).map(|()| values)
    }
}
