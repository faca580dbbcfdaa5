//! Prefix sums, sorting and grouping.

use nearfold_core::Result;

use crate::Wgpu;
use crate::kernels::ORDER;
use crate::runtime::{Buffer, Grid, launch};

/// As in the kernels.
const RUN: usize = 32;
const DIGIT_BITS: usize = 4;

/// Items by their keys.
pub(crate) struct Groups {
    /// Key after key, each key's items in rising order.
    pub members: Buffer<u32>,
    /// Where each key's members start, and the last end.
    pub starts: Buffer<u32>,
}

impl Wgpu {
    /// 0, 1, 2 and so on.
    pub(crate) fn counting(&self, count: usize) -> Result<Buffer<u32>> {
        let values = self.alloc(count)?;
        launch!(self, ORDER => count_up, Grid::threads(count); values, count).map(|()| values)
    }

    /// Replaces each value by the entry at that place.
    pub(crate) fn look_up(&self, values: &Buffer<u32>, entries: &Buffer<u32>) -> Result<()> {
        launch!(self, ORDER => look_up, Grid::threads(values.len()); values, entries, count = values.len())
    }

    /// Replaces each value by the sum of those before it.
    pub(crate) fn prefix_sums(&self, values: &Buffer<u32>) -> Result<()> {
        let (count, totals) = (values.len(), self.alloc(values.len().div_ceil(RUN))?);
        launch!(self, ORDER => sum_within_runs, Grid::threads(totals.len()); values, totals, count)?;
        if count > RUN {
            self.prefix_sums(&totals)?;
            launch!(self, ORDER => add_earlier_runs, Grid::threads(count); values, totals, count)?;
        }
        Ok(())
    }

    /// A stable sort by the first of each pair, which is at most `largest`.
    pub(crate) fn sort_pairs(&self, mut pairs: Buffer<[u32; 2]>, largest: usize) -> Result<Buffer<[u32; 2]>> {
        let (count, runs) = (pairs.len(), pairs.len().div_ceil(RUN));
        let (values, mut sorted) = (self.alloc(runs << DIGIT_BITS)?, self.alloc(count)?);
        let grid = Grid::threads(runs).costing(30 * RUN);
        for shift in (0..(usize::BITS - largest.leading_zeros()) as usize).step_by(DIGIT_BITS) {
            launch!(self, ORDER => count_digits, grid; pairs, values, count, shift)?;
            self.prefix_sums(&values)?;
            launch!(self, ORDER => move_by_digit, grid; pairs, values, sorted, count, shift)?;
            std::mem::swap(&mut pairs, &mut sorted);
        }
        Ok(pairs)
    }

    /// For each key up to and including `keys`, how many of the sorted pairs have a lower one.
    pub(crate) fn key_starts(&self, pairs: &Buffer<[u32; 2]>, keys: usize) -> Result<Buffer<u32>> {
        let values = self.alloc(keys + 1)?;
        launch!(self, ORDER => find_starts, Grid::threads(keys + 1);
            pairs, values, keys, count = pairs.len())?;
        Ok(values)
    }

    /// The places of `keys`, none above `largest`, in the order that sorts them.
    pub(crate) fn sorting_order(&self, keys: &Buffer<u32>, largest: usize) -> Result<Buffer<u32>> {
        self.places_of(&self.sorted_with_places(keys, largest)?)
    }

    /// Groups the places of `keys`, which are below `count`.
    pub(crate) fn group(&self, keys: &Buffer<u32>, count: usize) -> Result<Groups> {
        let pairs = self.sorted_with_places(keys, count - 1)?;
        Ok(Groups { members: self.places_of(&pairs)?, starts: self.key_starts(&pairs, count)? })
    }

    fn sorted_with_places(&self, values: &Buffer<u32>, largest: usize) -> Result<Buffer<[u32; 2]>> {
        let (count, sorted) = (values.len(), self.alloc(values.len())?);
        launch!(self, ORDER => pair_with_places, Grid::threads(count); values, sorted, count)?;
        self.sort_pairs(sorted, largest)
    }

    fn places_of(&self, pairs: &Buffer<[u32; 2]>) -> Result<Buffer<u32>> {
        let (count, values) = (pairs.len(), self.alloc(pairs.len())?);
        launch!(self, ORDER => drop_keys, Grid::threads(count); pairs, values, count).map(|()| values)
    }
}
