//! Reverse candidates for the mutual search: for each indexed row, the near queries that scanned it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nearfold_core::backend::bytes_of;

use super::shortlist::Shortlist;
use crate::simd::{Lanes, MAX_LANES, Vector};

/// Rows are numbered by their slots in the inverted lists.
pub(super) struct ReverseLists {
    /// For each cell and each panel, the lanes whose rows probe that cell.
    pub probing: Vec<AtomicU32>,
    pub panels: usize,
    /// For each slot, the highest score that it accepts.
    pub limits: Vec<f32>,
    pub lists: Vec<Mutex<Shortlist>>,
}

impl ReverseLists {
    /// Each row has a bit for each cell, a limit, and a list of `2k` candidates.
    pub fn bytes(rows: f64, cells: f64, k: usize) -> f64 {
        let fixed = size_of::<f32>() + size_of::<Mutex<Shortlist>>();
        rows * (cells / f64::from(u8::BITS) + fixed as f64 + bytes_of::<(f32, u32)>(2.0 * k as f64))
    }

    /// Offers a query, given by its row and cell, to the rows of a panel that do not probe that cell themselves.
    #[inline(always)]
    pub fn offer<S: Lanes>(&self, simd: S, (row, cell): (u32, u32), panel: usize, scores: [Vector<S>; 2]) {
        let (lanes, first) = (S::F32_LANES, panel * 2 * S::F32_LANES);
        let limits = &self.limits[first..][..2 * lanes];
        let near = scores[0].at_most(Vector::load(simd, limits))
            | scores[1].at_most(Vector::load(simd, &limits[lanes..])) << lanes;
        let mut passed = near & !self.probing[cell as usize * self.panels + panel].load(Ordering::Relaxed);
        if passed == 0 {
            return;
        }
        let mut values = [0.0; 2 * MAX_LANES];
        scores[0].store(&mut values);
        scores[1].store(&mut values[lanes..]);
        while passed != 0 {
            let lane = passed.trailing_zeros() as usize;
            passed &= passed - 1;
            self.list(first + lane).offer_one(values[lane], row);
        }
    }

    pub fn list(&self, slot: usize) -> MutexGuard<'_, Shortlist> {
        self.lists[slot].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
