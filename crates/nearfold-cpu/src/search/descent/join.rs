//! Joins groups of rows. A panel of leaders is packed, and the group's later members are scored against it in tiles.

use std::ops::Range;

use nearfold_core::backend::Groups;
use nearfold_core::{Context, Result};
use rayon::prelude::*;

use super::lists::{CandidateLists, Member, Offer, Pending, SharedLists};
use crate::panels::TILE_QUERIES;
use crate::parallel::{PerThread, ProgressCounter};
use crate::simd::{Lanes, SimdLevel, Vector, prefetch_range, with_simd};

pub(super) const PANEL: usize = Groups::PANEL;
/// So many members stay in the second-level cache while the panels pass over them.
const BLOCK_ROWS: usize = 12 * PANEL;
/// A larger group is shared out among threads.
const TASK_ROWS: usize = 16 * BLOCK_ROWS;
/// About so many tasks are made of all groups: enough to balance, and few enough to keep near groups together.
const TASKS: usize = 1024;

/// Each query's score against each row of a panel.
pub(super) type Tile = [[f32; PANEL]; TILE_QUERIES];

/// Scores pairs of rows. Lower is nearer, and a pair has the same bits whichever of its rows is in the panel.
pub(super) trait Scorer: Sync {
    type Panel: Send;

    fn empty_panel(&self) -> Self::Panel;

    /// Fetches what [`prefetch`](Self::prefetch) needs in order to find the row.
    #[inline(always)]
    fn locate(&self, _row: u32) {}

    fn prefetch(&self, row: u32);

    fn pack<S: Lanes>(&self, simd: S, rows: &[u32], panel: &mut Self::Panel);

    /// Only the scores of the panel's first `width` rows are wanted.
    fn score<S: Lanes>(&self, simd: S, panel: &Self::Panel, queries: &[u32], width: usize, tile: &mut Tile);
}

pub(super) struct Joiner<'a, T: Scorer> {
    pub simd: SimdLevel,
    pub scorer: &'a T,
    pub lists: SharedLists<'a>,
    /// In a round, each list's members when it began. Most pairs within a limit are among those, and need no offer.
    pub listed: Option<&'a [Member]>,
}

struct Scratch<P> {
    panel: P,
    /// The panel's rows, the fresh ones first.
    leaders: Vec<u32>,
    /// The members that are scored, and how many of the first leaders each one meets.
    queries: Vec<u32>,
    reaches: Vec<usize>,
}

impl<'a, T: Scorer> Joiner<'a, T> {
    pub fn new(simd: SimdLevel, scorer: &'a T, lists: &'a mut CandidateLists) -> Self {
        Self { simd, scorer, lists: lists.share(), listed: None }
    }

    /// Joins so many `groups`. `members` appends one group's, and returns how many of the first lead. The leaders
    /// meet each other only `among_leaders`.
    pub fn join(
        &self,
        groups: usize,
        members: impl Fn(usize, &mut Vec<Member>) -> usize + Sync,
        among_leaders: bool,
        context: Context<'_>,
    ) -> Result<()> {
        let scratches = PerThread::new(|| Scratch {
            panel: self.scorer.empty_panel(),
            leaders: Vec::new(),
            queries: Vec::new(),
            reaches: Vec::new(),
        });
        let (counter, step) = (ProgressCounter::new(context, groups), groups.div_ceil(TASKS).max(1));
        (0..groups).into_par_iter().step_by(step).with_max_len(1).try_for_each(|first| {
            let (mut group, mut pending, end) = (Vec::new(), Pending::default(), groups.min(first + step));
            for number in first..end {
                group.clear();
                let leaders = (members(number, &mut group).min(group.len()), among_leaders);
                let join_part = |from: usize, pending: &mut Pending| {
                    let part = from..group.len().min(from + TASK_ROWS);
                    scratches.with(|scratch| self.join_part(&group, leaders, part, (scratch, pending)))
                };
                if group.len() <= TASK_ROWS {
                    join_part(0, &mut pending);
                    continue;
                }
                (0..group.len()).into_par_iter().step_by(TASK_ROWS).try_for_each(|from| {
                    let mut pending = Pending::default();
                    join_part(from, &mut pending);
                    pending.deliver(&self.lists);
                    counter.add(0)
                })?;
            }
            pending.deliver(&self.lists);
            counter.add(end - first)
        })
    }

    /// Scores the members at `part` against the leaders before them.
    fn join_part(
        &self,
        group: &[Member],
        (leaders, among_leaders): (usize, bool),
        part: Range<usize>,
        (scratch, pending): (&mut Scratch<T::Panel>, &mut Pending),
    ) {
        for block in part.clone().step_by(BLOCK_ROWS) {
            let end = part.end.min(block + BLOCK_ROWS);
            for first in (0..leaders.min(end)).step_by(PANEL) {
                let panel = &group[first..leaders.min(first + PANEL)];
                let others = &group
                    [block.max(if among_leaders { first + panel.len() } else { leaders }).min(end)..end];
                with_simd!(self.simd, |simd| {
                    scratch.plan(panel, among_leaders && first >= block, others);
                    self.join_panel(simd, scratch, pending, first == 0);
                });
            }
        }
    }

    /// Unless it `is_first` in its block, the queries are in cache.
    #[inline(always)]
    fn join_panel<S: Lanes>(
        &self,
        simd: S,
        scratch: &mut Scratch<T::Panel>,
        pending: &mut Pending,
        is_first: bool,
    ) {
        let (Self { scorer, lists, .. }, Scratch { panel, leaders, queries, reaches }) = (self, scratch);
        let Some(&widest) = reaches.iter().max() else { return };
        let (leaders, mut ahead) =
            (&leaders[..widest], queries[..if is_first { queries.len() } else { 0 }].iter());
        for &row in leaders.iter().chain(ahead.clone()) {
            scorer.locate(row);
            lists.prefetch_limit(row);
        }
        for &row in leaders.iter().chain(ahead.by_ref().take(TILE_QUERIES)) {
            self.prefetch(row);
        }
        scorer.pack(simd, leaders, panel);
        let (mut limits, mut tile) = ([f32::NAN; PANEL], [[0.0; PANEL]; TILE_QUERIES]);
        limits.iter_mut().zip(leaders).for_each(|(limit, &row)| *limit = lists.limit(row));
        let mut offered = 0;
        for (queries, reaches) in queries.chunks(TILE_QUERIES).zip(reaches.chunks(TILE_QUERIES)) {
            for &row in ahead.by_ref().take(TILE_QUERIES) {
                self.prefetch(row);
            }
            // Other threads' offers keep taking these lines out of the cache.
            queries.iter().for_each(|&row| lists.prefetch_limit(row));
            scorer.score(simd, panel, queries, reaches.iter().fold(0, |a, &b| a.max(b)), &mut tile);
            pending.deliver(lists);
            for at in set_bits(std::mem::take(&mut offered)) {
                limits[at] = lists.limit(leaders[at]);
            }
            for ((&query, &reach), scores) in queries.iter().zip(reaches).zip(&tile) {
                let (limit, mut own, mut theirs) = (Vector::splat(simd, lists.limit(query)), 0, 0);
                for at in (0..PANEL).step_by(S::F32_LANES) {
                    let scores = Vector::load(simd, &scores[at..]);
                    own |= scores.at_most(limit) << at;
                    theirs |= scores.at_most(Vector::load(simd, &limits[at..])) << at;
                }
                let met = u32::MAX >> (PANEL - reach);
                let (mut own, mut theirs) = (own & met, theirs & met);
                if own | theirs == 0 {
                    continue;
                }
                if let Some(listed) = self.listed {
                    let of = |row: u32| &listed[row as usize * lists.length..][..lists.length];
                    for at in set_bits(own) {
                        own ^= u32::from(Member::is_among(simd, leaders[at], of(query))) << at;
                    }
                    for at in set_bits(theirs) {
                        theirs ^= u32::from(Member::is_among(simd, query, of(leaders[at]))) << at;
                    }
                }
                if own != 0 {
                    lists.prefetch(query);
                }
                for at in set_bits(own) {
                    pending.0.push(Offer { row: query, score: scores[at], other: leaders[at] });
                }
                for at in set_bits(theirs) {
                    lists.prefetch(leaders[at]);
                    pending.0.push(Offer { row: leaders[at], score: scores[at], other: query });
                }
                offered |= theirs;
            }
        }
    }

    #[inline(always)]
    fn prefetch(&self, row: u32) {
        self.scorer.prefetch(row);
        if let Some(listed) = self.listed {
            prefetch_range(&listed[row as usize * self.lists.length], self.lists.length);
        }
    }
}

impl<P> Scratch<P> {
    /// Lists the pairs in which at least one member is fresh: those `among` the panel's, and those with the `others`.
    #[inline(always)]
    fn plan(&mut self, panel: &[Member], among: bool, others: &[Member]) {
        let Self { leaders, queries, reaches, .. } = self;
        leaders.clear();
        queries.clear();
        reaches.clear();
        append_rows(leaders, panel, true);
        let fresh = leaders.len();
        append_rows(leaders, panel, false);
        if fresh > 0 {
            if among {
                queries.extend(&leaders[1..]);
                reaches.extend((1..leaders.len()).map(|before| before.min(fresh)));
            }
            append_rows(queries, others, false);
            reaches.resize(queries.len(), fresh);
        }
        append_rows(queries, others, true);
        reaches.resize(queries.len(), leaders.len());
    }
}

/// Appends the rows of the members that are `fresh`, or else of the others, without a branch.
#[inline(always)]
fn append_rows(rows: &mut Vec<u32>, members: &[Member], fresh: bool) {
    let mut end = rows.len();
    rows.resize(end + members.len(), 0);
    for member in members {
        rows[end] = member.row();
        end += usize::from(member.is_fresh() == fresh);
    }
    rows.truncate(end);
}

#[inline(always)]
pub(super) fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize % PANEL);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
