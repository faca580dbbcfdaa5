//! Each row's best candidates, sorted, to which any thread may offer more.
//!
//! A pair has the same score wherever it is compared, so a candidate that is listed already is known by its key.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use nearfold_core::backend::{Groups, bytes_of};
use nearfold_core::pages;
use rayon::prelude::*;

use crate::parallel::Disjoint;
use crate::search::select::{entry, score_of};
use crate::simd::{Lanes, Vector, prefetch, prefetch_range};

/// The limit of a list that is not full.
const OPEN: f32 = f32::MAX;
/// The limit of a list that a thread is changing. Another that reads it lets every score pass, and then waits.
const LOCKED: u32 = f32::INFINITY.to_bits();

/// A row, and whether it is fresh: new in its group since the last round.
#[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Member(u32);

impl Member {
    /// Fills a list that is not full.
    pub const NONE: Self = Self(u32::MAX - 1);

    #[inline(always)]
    pub fn fresh(row: u32) -> Self {
        Self(row << 1 | 1)
    }

    /// Another row, as fresh as this one.
    #[inline(always)]
    pub fn with_row(self, row: u32) -> Self {
        Self(row << 1 | self.0 & 1)
    }

    #[inline(always)]
    pub fn row(self) -> u32 {
        self.0 >> 1
    }

    /// Whether a row is one of a whole list's `members`.
    #[inline(always)]
    pub fn is_among<S: Lanes>(simd: S, row: u32, members: &[Self]) -> bool {
        let (words, lanes): (&[u32], _) = (bytemuck::cast_slice(members), S::F32_LANES);
        let mut differ = u32::MAX;
        // Most lists are one panel long, which needs no loop. The vectors beyond may overlap.
        for at in (0..Groups::PANEL).step_by(lanes) {
            differ &= Vector::load_words(simd, &words[..Groups::PANEL][at..])
                .made_odd()
                .words_other_than(Self::fresh(row).0);
        }
        let mut end = words.len();
        while end > Groups::PANEL {
            end -= lanes;
            differ &= Vector::load_words(simd, &words[end..]).made_odd().words_other_than(Self::fresh(row).0);
        }
        differ != u32::MAX
    }

    #[inline(always)]
    pub fn is_fresh(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A candidate for a row.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub row: u32,
    pub score: f32,
    pub other: u32,
}

/// Offers that wait while their lists are fetched.
#[derive(Default)]
pub(super) struct Pending(pub Vec<Offer>);

impl Pending {
    #[inline(always)]
    pub fn deliver(&mut self, lists: &SharedLists<'_>) {
        for offers in self.0.chunk_by(|a, b| a.row == b.row) {
            lists.offer(offers);
        }
        self.0.clear();
    }
}

pub(super) struct CandidateLists {
    /// For each row, `length` entries of a score and a [`Member`].
    entries: Vec<i64>,
    /// The bits of the highest score that each row's list admits. They are its list's lock too.
    limits: Vec<AtomicU32>,
    pub length: usize,
}

/// The lists while threads offer them candidates.
pub(super) struct SharedLists<'a> {
    entries: Disjoint<'a, i64>,
    limits: &'a [AtomicU32],
    pub length: usize,
}

impl CandidateLists {
    pub fn new(rows: usize, length: usize) -> Self {
        let mut entries = pages::zeros(rows * length);
        entries.par_chunks_mut(length).for_each(|list| list.fill(key(OPEN, Member::NONE)));
        Self { entries, limits: (0..rows).map(|_| AtomicU32::new(OPEN.to_bits())).collect(), length }
    }

    pub fn bytes(rows: f64, length: usize) -> f64 {
        bytes_of::<u64>(rows * length as f64) + bytes_of::<u32>(rows)
    }

    pub fn rows(&self) -> usize {
        self.limits.len()
    }

    pub fn share(&mut self) -> SharedLists<'_> {
        SharedLists { entries: Disjoint::new(&mut self.entries), limits: &self.limits, length: self.length }
    }

    /// Between rounds, the row's last score.
    pub fn limit(&self, row: u32) -> f32 {
        f32::from_bits(self.limits[row as usize].load(Relaxed))
    }

    pub fn is_short(&self, row: u32) -> bool {
        self.limit(row) == OPEN
    }

    /// The row's candidates, best first.
    pub fn entries(&self, row: u32) -> impl Iterator<Item = (f32, u32)> + Clone {
        let list = self.entries[row as usize * self.length..][..self.length].iter();
        let listed = list.take_while(|&&entry| Member(entry as u32) != Member::NONE);
        listed.map(|&entry| (score_of_key(entry), Member(entry as u32).row()))
    }

    /// Sets each list's limit to the last score among its `first` candidates.
    pub fn limit_to(&mut self, first: usize) {
        let lists = self.limits.par_iter_mut().zip(self.entries.par_chunks(self.length));
        lists.for_each(|(limit, list)| *limit.get_mut() = score_of_key(list[first - 1]).to_bits());
    }

    /// Writes every list's members, after which none is fresh.
    pub fn take_members(&mut self, members: &mut [Member]) {
        let lists = members.par_chunks_mut(self.length).zip(self.entries.par_chunks_mut(self.length));
        lists.for_each(|(members, entries)| {
            for (member, entry) in members.iter_mut().zip(entries) {
                (*member, *entry) = (Member(*entry as u32), *entry & !1);
            }
        });
    }
}

impl SharedLists<'_> {
    /// No higher score can enter the row's list.
    #[inline(always)]
    pub fn limit(&self, row: u32) -> f32 {
        f32::from_bits(self.limits[row as usize].load(Relaxed))
    }

    #[inline(always)]
    pub fn prefetch_limit(&self, row: u32) {
        prefetch(&self.limits[row as usize]);
    }

    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        prefetch_range(self.entries.address(row as usize * self.length), self.length);
    }

    /// The `offers` are all for one row.
    #[inline(always)]
    pub fn offer(&self, offers: &[Offer]) {
        let (row, lock) = (offers[0].row, &self.limits[offers[0].row as usize]);
        let limit = loop {
            match lock.swap(LOCKED, Acquire) {
                LOCKED => std::thread::yield_now(),
                limit => break f32::from_bits(limit),
            }
        };
        // SAFETY: this thread holds the list's lock.
        let list = unsafe { self.entries.slice(row as usize * self.length, self.length) };
        // An offer that was made while the list was locked has met no limit yet.
        for &Offer { score, other, .. } in offers.iter().filter(|offer| offer.score <= limit) {
            insert(list, key(score, Member::fresh(other)));
        }
        lock.store(score_of_key(list[self.length - 1]).min(limit).to_bits(), Release);
    }

    /// Starts a row's empty list with sorted candidates.
    ///
    /// # Safety
    /// No other thread may use that list.
    pub unsafe fn start(&self, row: u32, scores: &[f32], others: impl Iterator<Item = u32>) {
        // SAFETY: the caller has the list to itself.
        let list = unsafe { self.entries.slice(row as usize * self.length, self.length) };
        for ((entry, &score), other) in list.iter_mut().zip(scores).zip(others) {
            // An infinite limit would be a lock that nobody opens.
            *entry = key(score.min(OPEN), Member::fresh(other));
        }
        self.limits[row as usize].store(score_of_key(list[self.length - 1]).to_bits(), Release);
    }
}

/// An integer that sorts by score, and then by row. It is signed, as AVX2 compares.
#[inline(always)]
fn key(score: f32, member: Member) -> i64 {
    entry(score, member.0) as i64 ^ i64::MIN
}

#[inline(always)]
fn score_of_key(key: i64) -> f32 {
    score_of((key ^ i64::MIN) as u64)
}

/// Does nothing if the key is listed, or too high.
#[inline(always)]
fn insert(list: &mut [i64], key: i64) {
    // Counting takes a few vectors, and no load waits for another.
    let at = list.iter().map(|&entry| usize::from(entry < key - 1)).sum();
    if list.get(at).is_some_and(|&entry: &i64| entry | 1 != key) {
        list.copy_within(at..list.len() - 1, at + 1);
        list[at] = key;
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn racing_offers_leave_the_least_scores_and_then_the_lowest_rows() {
        let (mut lists, score) =
            (CandidateLists::new(1, 32), |row: u32| Key(1).below(row.into(), 200) as f32);
        let shared = &lists.share();
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let order = (0..5000).map(move |at| (at * (6 * thread + 3) + thread) % 4099);
                scope.spawn(move || {
                    order.for_each(|other| shared.offer(&[Offer { row: 0, score: score(other), other }]))
                });
            }
        });
        let mut all = Vec::from_iter((0..4099).map(|row| (score(row), row)));
        all.sort_by(|a, b| a.partial_cmp(b).unwrap());
        assert_eq!(Vec::from_iter(lists.entries(0)), all[..32]);
    }
}
