//! Seeds for dense rows: each cell of an inverted file is joined with the rows that probe it.
//!
//! Rounds find nearly all neighbours of most rows from very few probes. On sentence vectors, four fifths of what they
//! miss belongs to the third of the rows whose neighbours are farthest. So such hard rows get more of the probes.

use std::ops::Range;

use nearfold_core::backend::bytes_of;
use nearfold_core::{Context, Matrix, MatrixView, Neighbors, Result};
use rayon::prelude::*;

use super::join::{Joiner, PANEL, Scorer, Tile};
use super::lists::{CandidateLists, Member, SharedLists};
use super::unmet::Probed;
use super::whole_joins::WholeJoins;
use crate::buckets::Buckets;
use crate::panels::TILE_QUERIES;
use crate::parallel::{Disjoint, PerThread, ProgressCounter};
use crate::search::centres::{Centres, Scores};
use crate::search::ivf::IvfIndex;
use crate::search::select::entry;
use crate::search::shortlist::Shortlist;
use crate::simd::{SimdLevel, with_simd};

/// The mean number of probes grows by about this many at once, which bounds their memory.
const MAX_GROWTH: usize = 32;
/// A cell this many times the mean size may be full of duplicates, so no more of its rows lead.
const CROWDING: usize = 8;
/// Parts of the rows differ in their probes, so each thread takes several.
const PARTS_PER_THREAD: usize = 16;
/// So many rows' scores against their cell are held at once.
const START_ROWS: usize = 32 * TILE_QUERIES;
/// A row's probes are in proportion to `1 / (u + softening)`, where `u` is the share of the rows that are harder.
const FIRST_SOFTENING: f64 = 0.3;
/// After a round, the easy rows have next to nothing left to find.
const LATER_SOFTENING: f64 = 0.05;

/// What is kept of an inverted file.
pub(super) struct Cells<'a> {
    simd: SimdLevel,
    data: MatrixView<'a>,
    projected: Option<Matrix>,
    centres: Centres,
    cells_of_rows: Vec<u32>,
    members: Buckets<u32>,
    /// How many of its nearest cells each row has probed.
    depths: Vec<u32>,
    whole_joins: WholeJoins,
    pub probed: Vec<Probed>,
}

impl<'a> Cells<'a> {
    pub fn new(
        data: MatrixView<'a>,
        IvfIndex { simd, projected, centres, cells_of_rows, .. }: IvfIndex,
    ) -> Self {
        let members = Buckets::new(centres.count, cells_of_rows.iter().map(|&cell| cell as usize).zip(0..));
        let (depths, whole_joins, probed) =
            (vec![0; data.rows()], WholeJoins::new(centres.count), Vec::new());
        let mut cells =
            Self { simd, data, projected, centres, cells_of_rows, members, depths, whole_joins, probed };
        let mut probed = vec![Probed::NONE; data.rows()];
        for cell in 0..cells.centres.count {
            cells.leaders(cell).iter().for_each(|&row| probed[row as usize].lead(cell as u32));
        }
        cells.probed = probed;
        cells
    }

    pub fn bytes(rows: f64, projected_columns: usize) -> f64 {
        bytes_of::<u32>(rows * (projected_columns + 3) as f64) + bytes_of::<Probed>(rows)
    }

    /// The order of hardness, and the visits. Each thread copies one part of those at a time, as it groups them by cell.
    pub fn probing_bytes(rows: f64) -> f64 {
        let visits = rows * (MAX_GROWTH + 1) as f64;
        bytes_of::<u32>(3.0 * rows) + bytes_of::<[u32; 2]>(visits * (1.0 + 3.0 / PARTS_PER_THREAD as f64))
    }

    /// The rows, cell by cell.
    pub fn order(&self) -> Vec<u32> {
        self.members.values.clone()
    }

    /// Raises the mean number of `probes` from the start of that range to its end.
    pub fn probe<T: Scorer>(
        &mut self,
        (scorer, lists): (&T, &mut CandidateLists),
        probes: Range<usize>,
        context: Context<'_>,
    ) -> Result<()> {
        let (rows, cells) = (self.data.rows(), self.centres.count);
        let softening = if probes.start == 0 { FIRST_SOFTENING } else { LATER_SOFTENING };
        let depth = |harder: usize| {
            let share = 1.0 / ((harder as f64 / rows as f64 + softening) * (1.0 + 1.0 / softening).ln());
            ((probes.end as f64 * share).round() as u32).clamp(1, cells as u32)
        };
        if probes.start == 0 {
            // A row's own cell comes first. That tightens the limits, and shows which rows are hard.
            self.start_lists(scorer, &lists.share(), context.part(0.0, 0.0))?;
        }
        let mut wanted = vec![0; rows];
        for (harder, row) in hardest_first(lists).into_iter().enumerate() {
            wanted[row as usize] = depth(harder).max(self.depths[row as usize]);
        }
        let visits: usize = wanted.iter().zip(&self.depths).map(|(new, old)| (new - old) as usize).sum();
        let passes = visits.div_ceil(MAX_GROWTH * rows);
        for pass in 0..passes {
            let next = |(new, old): (&u32, &u32)| old + (new - old).div_ceil((passes - pass) as u32);
            let [from, to] = [pass, pass + 1].map(|pass| pass as f64 / passes as f64);
            self.deepen(
                (scorer, lists),
                wanted.iter().zip(&self.depths).map(next).collect(),
                context.part(from, to),
            )?;
        }
        self.fill_short_lists((scorer, lists), context.part(1.0, 1.0))
    }

    fn leaders(&self, cell: usize) -> &[u32] {
        let members = self.members.of(cell);
        &members[..members.len().min(CROWDING * self.data.rows() / self.centres.count)]
    }

    /// Gives each row the best of its own cell's leaders. Selecting among all of them at once is several times as fast
    /// as inserting them.
    fn start_lists<T: Scorer>(
        &self,
        scorer: &T,
        lists: &SharedLists<'_>,
        context: Context<'_>,
    ) -> Result<()> {
        let counter = ProgressCounter::new(context, self.data.rows());
        let scratch = PerThread::new(|| {
            (scorer.empty_panel(), Vec::new(), Shortlist::new(self.simd, 0, Neighbors::MISSING))
        });
        let blocks = |cell: usize| {
            self.members.of(cell).chunks(START_ROWS).map(move |rows| (self.leaders(cell), rows))
        };
        let blocks = Vec::from_iter((0..self.centres.count).flat_map(blocks));
        blocks.into_par_iter().with_max_len(1).try_for_each(|(leaders, rows)| {
            scratch.with(|(panel, scores, best)| {
                let (stride, mut tile) = (leaders.len().next_multiple_of(PANEL), Tile::default());
                scores.resize(rows.len() * stride, 0.0);
                with_simd!(self.simd, |simd| {
                    leaders.iter().for_each(|&row| scorer.prefetch(row));
                    for (first, leaders) in (0..).step_by(PANEL).zip(leaders.chunks(PANEL)) {
                        scorer.pack(simd, leaders, panel);
                        for (queries, scores) in
                            rows.chunks(TILE_QUERIES).zip(scores.chunks_mut(TILE_QUERIES * stride))
                        {
                            scorer.score(simd, panel, queries, leaders.len(), &mut tile);
                            for (scores, found) in scores.chunks_mut(stride).zip(&tile) {
                                scores[first..first + PANEL].copy_from_slice(found);
                            }
                        }
                    }
                });
                let (mut places, mut sorted) = (Vec::new(), Vec::new());
                for (&row, scores) in rows.iter().zip(scores.chunks_mut(stride)) {
                    let own = leaders.binary_search(&row).map(|at| scores[at] = f32::NAN);
                    places.resize(lists.length.min(leaders.len() - usize::from(own.is_ok())), 0);
                    sorted.resize(places.len(), 0.0);
                    if !places.is_empty() {
                        best.take_smallest(&scores[..leaders.len()], places.len());
                        best.write_sorted((&mut places, &mut sorted));
                        // SAFETY: each row is in one block of one cell.
                        unsafe { lists.start(row, &sorted, places.iter().map(|&at| leaders[at as usize])) };
                    }
                }
            });
            counter.add(rows.len())
        })
    }

    /// Joins each cell's rows with the other cells' rows that probe it on their way to these `depths`.
    fn deepen<T: Scorer>(
        &mut self,
        (scorer, lists): (&T, &mut CandidateLists),
        depths: Vec<u32>,
        context: Context<'_>,
    ) -> Result<()> {
        // Cell by cell, so that successive visitors are near each other, and in cache together.
        let part_rows = self.data.rows().div_ceil(PARTS_PER_THREAD * rayon::current_num_threads());
        let parts = self.members.values.par_chunks(part_rows).with_max_len(1);
        let probes: Vec<_> = parts.clone().map(|rows| self.visits(rows, &depths)).collect();
        let home = |row: u32| self.cells_of_rows[row as usize];
        let size =
            |cell: usize| Some(self.leaders(cell).len()).filter(|&all| all == self.members.of(cell).len());
        let sizes = Vec::from_iter((0..self.centres.count).map(size));
        let hosts = self
            .whole_joins
            .add(&sizes, probes.par_iter().flatten_iter().map(|&[row, cell]| [home(row), cell]));
        let probed = Disjoint::new(&mut self.probed);
        let visitors_of = |(rows, probes): (&[u32], Vec<[u32; 2]>)| {
            let (mut visits, mut probes) = (Vec::with_capacity(probes.len()), probes.into_iter().peekable());
            for &row in rows {
                let (first, own) =
                    (visits.len(), std::iter::from_fn(|| probes.next_if(|visit| visit[0] == row)));
                visits.extend(hosts[home(row) as usize].iter().map(|&cell| [row, cell]));
                visits.extend(own.filter(|&[_, cell]| !self.whole_joins.has(home(row), cell)));
                // SAFETY: each row is in one part.
                let probed = unsafe { probed.slice(row as usize, 1) };
                probed[0].meet(visits[first..].iter().map(|[_, cell]| cell));
            }
            Buckets::new(sizes.len(), visits.iter().map(|&[row, cell]| (cell as usize, row)))
        };
        let visitors: Vec<_> = parts.zip(probes).map(visitors_of).collect();
        self.depths = depths;
        let members = |cell: usize, group: &mut Vec<Member>| {
            group.extend(self.leaders(cell).iter().copied().map(Member::fresh));
            visitors.iter().for_each(|part| group.extend(part.of(cell).iter().copied().map(Member::fresh)));
            self.leaders(cell).len()
        };
        Joiner::new(self.simd, scorer, lists).join(self.centres.count, members, false, context)
    }

    /// Each of these rows, with each cell other than its own that it has yet to probe.
    fn visits(&self, rows: &[u32], depths: &[u32]) -> Vec<[u32; 2]> {
        let coarse = self.projected.as_ref().map_or(self.data, Matrix::view);
        let ranks = |row: u32| self.depths[row as usize] as usize..depths[row as usize] as usize;
        let rows = Vec::from_iter(rows.iter().copied().filter(|&row| !ranks(row).is_empty()));
        let mut visits = Vec::with_capacity(rows.iter().map(|&row| ranks(row).len()).sum());
        let (mut space, mut nearest) = (Scores::default(), Shortlist::new(self.simd, 0, Neighbors::MISSING));
        let (mut values, mut order, mut sorted) = (Vec::new(), Vec::new(), Vec::new());
        for rows in rows.chunks(TILE_QUERIES) {
            values.clear();
            rows.iter().for_each(|&row| values.extend_from_slice(coarse.row(row as usize)));
            for (&row, scores) in rows.iter().zip(self.centres.score(&values, &mut space)) {
                order.resize(ranks(row).end, 0);
                sorted.resize(order.len(), 0.0);
                nearest.take_smallest(scores, order.len());
                nearest.write_sorted((&mut order, &mut sorted));
                visits.extend(
                    order[ranks(row)]
                        .iter()
                        .filter(|&&other| other != self.cells_of_rows[row as usize])
                        .map(|&other| [row, other]),
                );
            }
        }
        visits
    }

    /// Small cells may leave a list short, so such rows also meet the table's first ones.
    fn fill_short_lists<T: Scorer>(
        &self,
        (scorer, lists): (&T, &mut CandidateLists),
        context: Context<'_>,
    ) -> Result<()> {
        let (rows, leaders) = (lists.rows() as u32, lists.length + 1);
        if !(0..rows).any(|row| lists.is_short(row)) {
            return Ok(());
        }
        let joined = Vec::from_iter((0..rows).filter(|&row| (row as usize) < leaders || lists.is_short(row)));
        let members = |_, group: &mut Vec<Member>| {
            group.extend(joined.iter().copied().map(Member::fresh));
            leaders
        };
        Joiner::new(self.simd, scorer, lists).join(1, members, true, context)
    }
}

/// The rows, by falling limits.
fn hardest_first(lists: &CandidateLists) -> Vec<u32> {
    let key = |row: u32| entry(-lists.limit(row), row);
    let mut keys: Vec<u64> = (0..lists.rows() as u32).into_par_iter().map(key).collect();
    keys.par_sort_unstable();
    keys.iter().map(|&key| key as u32).collect()
}
