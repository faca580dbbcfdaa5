//! The pairs of cells that are joined as wholes.
//!
//! Where most rows of two cells probe each other's, most of their pairs would be scored twice. It takes less time if
//! all rows of one visit the other, and none go back.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use nearfold_core::backend::bytes_of;
use rayon::prelude::*;

/// Two cells are joined whole if the shares of their rows that visit the other add up to more than this. It is below
/// 1 because a whole join also offers no pair twice.
const MIN_SHARES: f32 = 0.8;

pub(super) struct WholeJoins {
    cells: usize,
    /// For each cell and each other.
    joined: Vec<bool>,
}

impl WholeJoins {
    pub fn new(cells: usize) -> Self {
        Self { cells, joined: vec![false; cells * cells] }
    }

    pub fn bytes(cells: f64) -> f64 {
        bytes_of::<bool>(cells * cells) + bytes_of::<u32>(cells * cells)
    }

    pub fn has(&self, a: u32, b: u32) -> bool {
        self.joined[a as usize * self.cells + b as usize]
    }

    /// Adds the pairs that these `visits`, each from one cell to another, would take longer to join. A cell without a
    /// size takes no part. Returns, for each cell, the others that all its rows are to visit.
    pub fn add(
        &mut self,
        sizes: &[Option<usize>],
        visits: impl ParallelIterator<Item = [u32; 2]>,
    ) -> Vec<Vec<u32>> {
        let cells = self.cells;
        let counts = Vec::from_iter((0..cells * cells).map(|_| AtomicU32::new(0)));
        visits.for_each(|[from, to]| _ = counts[from as usize * cells + to as usize].fetch_add(1, Relaxed));
        let share = |from: usize, to: usize| {
            Some(counts[from * cells + to].load(Relaxed) as f32 / sizes[from]? as f32)
        };
        let hosts = |(cell, joined): (usize, &mut [bool])| {
            let mut hosts = Vec::new();
            for (other, joined) in joined.iter_mut().enumerate().filter(|(_, joined)| !**joined) {
                *joined = share(cell, other)
                    .zip(share(other, cell))
                    .is_some_and(|(out, back)| out + back > MIN_SHARES);
                // The smaller one visits, so the visits hardly grow in number.
                if *joined && (sizes[cell], cell) < (sizes[other], other) {
                    hosts.push(other as u32);
                }
            }
            hosts
        };
        self.joined.par_chunks_mut(cells).enumerate().map(hosts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smaller_of_two_cells_that_mostly_visit_each_other_goes_whole_and_only_once() {
        let (mut joins, sizes) = (WholeJoins::new(4), [Some(10), Some(20), Some(10), None]);
        let counts = [([0, 1], 6), ([1, 0], 9), ([1, 2], 9), ([2, 1], 3), ([0, 3], 10), ([3, 0], 10)];
        let visits = Vec::from_iter(counts.into_iter().flat_map(|(visit, count)| vec![visit; count]));
        assert_eq!(joins.add(&sizes, visits.par_iter().copied()), [vec![1], vec![], vec![], vec![]]);
        assert!(joins.has(0, 1) && joins.has(1, 0) && !joins.has(1, 2) && !joins.has(0, 3));
        assert_eq!(joins.add(&sizes, visits.par_iter().copied()).concat(), []);
    }
}
