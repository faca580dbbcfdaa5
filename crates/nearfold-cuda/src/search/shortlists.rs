//! Each query's best candidates so far, as keys that sort by cost and then by row.
//!
//! A round that multiplies the rows seen by `g` adds about `g − 1` times the kept number to a list. Rounds
//! grow slowly enough that few lists overflow; those that do are scanned again under their lowered limit.

use nearfold_core::Result;
use nearfold_core::backend::array_bytes;

use super::kernels::{SHORTLIST, THREADS};
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig};

/// Enough capacity for rounds to grow threefold or more.
const CAPACITY_PER_KEY: usize = 8;
const MIN_CAPACITY: usize = 512;
/// Beyond this, the keys added cost more than another round.
const MAX_GROWTH: usize = 8;

/// How a long list gets its limit from a sample of the rows, instead of from rounds.
pub(super) struct Sampling {
    /// The limit is the sample's key of this rank.
    pub rank: usize,
    pub capacity: usize,
}

impl Sampling {
    /// The sample is so many first rows.
    pub const ROWS: usize = MIN_CAPACITY;
    /// With fewer rows in all, rounds cost little more.
    pub const MIN_POPULATION: usize = 4 * Self::ROWS;
    /// A list comes out short, or overflows, if its sample is off by this many standard deviations.
    const DEVIATIONS: f64 = 4.5;

    /// For lists that keep `keep` of `rows` rows, if it saves time.
    pub fn of(keep: usize, rows: usize) -> Option<Self> {
        let (step, most) =
            (rows as f64 / Self::ROWS as f64, |mean: f64| mean + Self::DEVIATIONS * mean.sqrt() + 2.0);
        let rank = most(keep as f64 / step);
        let capacity = ((most(rank) * step) as usize).max(Self::ROWS).next_multiple_of(THREADS);
        (rows >= Self::MIN_POPULATION && capacity < Shortlists::capacity(keep, rows))
            .then_some(Self { rank: rank as usize, capacity })
    }
}

pub(super) struct Shortlists {
    pub keys: Buffer<u64>,
    counts: Buffer<u32>,
    pub limits: Buffer<u64>,
    /// A mark for each slot, then a count of the marks.
    overflowed: Buffer<u32>,
    pub capacity: usize,
    pub keep: usize,
}

impl Shortlists {
    /// The capacity of a list that keeps `keep` of `rows` rows.
    pub fn capacity(keep: usize, rows: usize) -> usize {
        (CAPACITY_PER_KEY * keep).max(MIN_CAPACITY).next_multiple_of(THREADS).min(rows)
    }

    /// For each slot: its keys, limit, count, overflow mark and entry among the rescans.
    pub fn slot_bytes(capacity: usize) -> f64 {
        array_bytes::<u64>(&[capacity + 1]) + array_bytes::<u32>(&[3])
    }

    /// Empty lists without limits.
    pub fn new(cuda: &Cuda, slots: usize, keep: usize, capacity: usize) -> Result<Self> {
        let limits = cuda.alloc(slots)?;
        limits.fill_bytes(u8::MAX)?;
        let (counts, overflowed) = (cuda.zeros(slots)?, cuda.zeros(slots + 1)?);
        Ok(Self { keys: cuda.alloc(slots * capacity)?, counts, limits, overflowed, capacity, keep })
    }

    pub fn slots(&self) -> usize {
        self.counts.len()
    }

    pub fn argument(&self) -> ByValue<[u64; 4]> {
        struct_arg![self.keys, self.counts, self.limits, self.capacity as u64]
    }

    /// The factor by which a round may multiply the rows seen. It aims to fill half the capacity; short lists
    /// vary more, so they count as a little longer.
    pub fn growth(&self) -> usize {
        (self.capacity / (2 * self.keep + 16)).clamp(2, MAX_GROWTH)
    }

    /// Cuts the lists of the first `entries` of `slots` to their best, and lowers their limits.
    pub fn trim(&self, cuda: &Cuda, slots: Option<&Buffer<u32>>, entries: usize) -> Result<()> {
        let (config, keep) = (LaunchConfig::warps(entries, THREADS), self.keep as u32);
        launch!(
            cuda,
            SHORTLIST.keep_best,
            config,
            self.argument(),
            slots,
            entries as u32,
            keep,
            self.overflowed
        )
    }

    /// Calls `rescan` with the slots whose lists overflowed, until none does. A scan sees at most `rows` rows.
    /// Each overflow lowers the list's limit, so this ends.
    pub fn repeat_overflowed(
        &self,
        cuda: &Cuda,
        rows: usize,
        rescan: impl Fn(&Buffer<u32>, usize) -> Result<()>,
    ) -> Result<()> {
        if rows <= self.capacity {
            return Ok(());
        }
        let (slots, marks) = (self.slots(), &self.overflowed);
        let rescans = cuda.alloc(slots)?;
        loop {
            let config = LaunchConfig::threads(slots, THREADS);
            launch!(
                cuda,
                SHORTLIST.collect_overflowed,
                config,
                self.argument(),
                slots as u32,
                marks,
                rescans,
                marks.at(slots)
            )?;
            let entries = marks.get(slots)? as usize;
            if entries == 0 {
                return Ok(());
            }
            marks.fill_bytes(0)?;
            rescan(&rescans, entries)?;
            self.trim(cuda, Some(&rescans), entries)?;
        }
    }

    pub fn sort(&self, cuda: &Cuda) -> Result<()> {
        let config = LaunchConfig::warps(self.slots(), THREADS);
        launch!(cuda, SHORTLIST.sort_lists, config, self.argument(), self.slots() as u32, self.keep as u32)
    }
}
