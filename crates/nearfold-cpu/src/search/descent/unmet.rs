//! A round among dense rows that scores only the pairs that have not met in a cell.
//!
//! Near rows have mostly probed each other's cells, so this leaves a small share of a group's pairs.

use nearfold_core::backend::bytes_of;
use nearfold_core::{Context, Result};
use rayon::prelude::*;

use super::dense::ByteScorer;
use super::join::{PANEL, Scorer, set_bits};
use super::lists::{Member, Offer, Pending, SharedLists};
use super::round::Round;
use crate::parallel::{PerThread, ProgressCounter};
use crate::simd::{SimdLevel, prefetch, with_simd};

const TASK_ROWS: usize = 256;

/// The cell that a row leads, and the first few whose leaders it has met. It fills a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Probed {
    led: u16,
    met: [u16; 31],
}

impl Probed {
    /// Cells are numbered from 1, which leaves 0 for an empty slot. No row meets the last number.
    pub const NONE: Self = Self { led: u16::MAX, met: [0; _] };

    fn number(cell: u32) -> Option<u16> {
        u16::try_from(cell + 1).ok().filter(|&number| number < u16::MAX)
    }

    /// It is one of its own cell's leaders, and has met the others.
    pub fn lead(&mut self, cell: u32) {
        self.led = Self::number(cell).unwrap_or(u16::MAX);
        self.meet(&[cell]);
    }

    /// As far as there is room. A pair that is not known to have met is only scored again.
    pub fn meet<'a>(&mut self, cells: impl IntoIterator<Item = &'a u32>) {
        let used = self.met.partition_point(|&number| number != 0);
        let numbers = cells.into_iter().filter_map(|&cell| Self::number(cell));
        self.met[used..].iter_mut().zip(numbers).for_each(|(slot, number)| *slot = number);
    }
}

pub(super) struct NewPairJoiner<'a> {
    pub simd: SimdLevel,
    pub scorer: &'a ByteScorer,
    pub lists: SharedLists<'a>,
    /// For each row.
    pub probed: &'a [Probed],
}

/// For each number of a cell, a bit for each member at hand that leads it.
type Leaders = [u64; 1 << u16::BITS];

/// A group's members, and how many of the first lead.
type Group = (Vec<Member>, usize);

impl NewPairJoiner<'_> {
    /// A group's pairs are all held at once. So the group of a row that is in more lists than this is joined in tiles.
    pub const MAX_LISTED_BY: usize = 128;

    /// The order of the rows, and each thread's pairs, scores and offers, in vectors that double.
    pub fn bytes(rows: f64, length: usize, threads: f64) -> f64 {
        let pairs = threads * (PANEL * (length + Self::MAX_LISTED_BY)) as f64;
        bytes_of::<u32>(2.0 * rows)
            + bytes_of::<Leaders>(threads)
            + 2.0 * bytes_of::<([u32; 5], [Offer; 2])>(pairs)
    }

    /// Joins the groups of the rows in this `order`.
    pub fn join(&self, round: &Round, order: &[u32], context: Context<'_>) -> Result<()> {
        let counter = ProgressCounter::new(context, order.len());
        let scratch = PerThread::new(bytemuck::zeroed_box::<Leaders>);
        order.par_chunks(TASK_ROWS).with_max_len(1).try_for_each(|rows| {
            // A pipeline hides the fetches: a group is listed, planned, scored and delivered in four successive turns.
            let [mut listed, mut planned] = <[Group; 2]>::default();
            let (mut pairs, mut scored) = (Vec::new(), Vec::new());
            let (mut scores, mut pending) = (Vec::new(), Pending::default());
            for at in 0..rows.len() + 3 {
                listed.0.clear();
                listed.1 =
                    if at < rows.len() { round.members(self.simd, &rows[at..], &mut listed.0) } else { 0 };
                listed.0.iter().for_each(|member| prefetch(self.probed_by(member)));
                scratch.with(|leaders| {
                    with_simd!(self.simd, |simd| {
                        pairs.clear();
                        self.plan(planned.0.split_at(planned.1), leaders, &mut pairs);
                        pending.deliver(&self.lists);
                        scores.clear();
                        self.scorer.score_pairs(simd, &scored, &mut scores);
                        self.offer(&scored, &scores, &mut pending);
                    })
                });
                std::mem::swap(&mut listed, &mut planned);
                std::mem::swap(&mut pairs, &mut scored);
            }
            counter.add(rows.len())
        })
    }

    #[inline(always)]
    fn probed_by(&self, member: &Member) -> &Probed {
        &self.probed[member.row() as usize]
    }

    /// Lists the pairs with a leader in which one is fresh, and neither has probed the other's cell.
    #[inline(always)]
    fn plan(
        &self,
        (leaders, others): (&[Member], &[Member]),
        scratch: &mut Leaders,
        pairs: &mut Vec<[u32; 2]>,
    ) {
        let (mut members, fresh_leaders, mut fetched) = ([Member::NONE; 2 * PANEL], fresh_bits(leaders), 0);
        members[..leaders.len()].copy_from_slice(leaders);
        for first in (0..others.len().max(1)).step_by(PANEL) {
            let others = &others[first..others.len().min(first + PANEL)];
            if fresh_leaders | fresh_bits(others) == 0 {
                continue;
            }
            let count = leaders.len() + others.len();
            members[leaders.len()..count].copy_from_slice(others);
            let (met, mut paired) = (self.met(&members[..count], scratch), 0);
            for at in (if first == 0 { 0 } else { leaders.len() })..count {
                let (member, mut visitors) = (members[at], 0);
                for (leader, met) in met[..PANEL].iter().enumerate() {
                    visitors |= (met >> at & 1) << leader;
                }
                let before = (1u64 << at.min(leaders.len())) - 1;
                let new = if member.is_fresh() { u32::MAX } else { fresh_leaders };
                let unmet = (before & !(met[at] | visitors)) as u32 & new;
                if unmet != 0 {
                    self.prefetch(member.row());
                    pairs.extend(set_bits(unmet).map(|leader| [member.row(), members[leader].row()]));
                    (paired, fetched) = (paired | unmet, fetched | ((1u64 << at) as u32));
                }
            }
            set_bits(paired & !fetched).for_each(|leader| self.prefetch(members[leader].row()));
            fetched |= paired;
        }
    }

    /// For each member, a bit for each one that leads a cell which it has probed.
    #[inline(always)]
    fn met(&self, members: &[Member], leaders: &mut Leaders) -> [u64; 2 * PANEL] {
        let mut met = [0; _];
        for (at, member) in members.iter().enumerate() {
            leaders[usize::from(self.probed_by(member).led)] |= 1 << at;
        }
        for (met, member) in met.iter_mut().zip(members) {
            for &cell in &self.probed_by(member).met {
                *met |= leaders[usize::from(cell)];
            }
        }
        for member in members {
            leaders[usize::from(self.probed_by(member).led)] = 0;
        }
        met
    }

    #[inline(always)]
    fn prefetch(&self, row: u32) {
        self.scorer.prefetch(row);
        self.lists.prefetch_limit(row);
    }

    #[inline(always)]
    fn offer(&self, pairs: &[[u32; 2]], scores: &[f32], pending: &mut Pending) {
        for (&[a, b], &score) in pairs.iter().zip(scores) {
            for [row, other] in [[a, b], [b, a]] {
                if score <= self.lists.limit(row) {
                    self.lists.prefetch(row);
                    pending.0.push(Offer { row, score, other });
                }
            }
        }
    }
}

#[inline(always)]
fn fresh_bits(members: &[Member]) -> u32 {
    (0..).zip(members).fold(0, |bits, (at, member)| bits | u32::from(member.is_fresh()) << at)
}
