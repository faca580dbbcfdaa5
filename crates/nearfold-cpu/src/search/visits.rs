//! A search through the index, in tasks of queries that are near each other and so visit the same cells.

use nearfold_core::{Context, MatrixView, Neighbors, Result};
use rayon::prelude::*;

use super::Asked;
use super::cells::{SLACK, Visit};
use super::centres::Scores;
use super::index::Index;
use super::mutual::Hosts;
use super::panels::TILE_QUERIES;
use super::rank::{Shared, rescore_all};
use super::shortlist::Shortlist;
use crate::pages;
use crate::parallel::{Disjoint, PerThread, Tally};
use crate::simd::{Vector, prefetch_all, with_simd};

/// Enough queries to fill tiles in every cell that they probe, and few enough to stay in cache.
const TASK_QUERIES: usize = 576;
/// A task scans each query's nearest cells first, which tightens its limit for the rest.
const FIRST_PROBES: usize = 3;

/// The result, as it is filled in.
pub(super) struct Lists {
    pub indices: Vec<u32>,
    pub distances: Vec<f32>,
    k: usize,
}

pub(super) struct Outputs<'a>(Disjoint<'a, u32>, Disjoint<'a, f32>, usize);

impl Lists {
    pub fn new(rows: usize, k: usize) -> Self {
        Self { indices: pages::zeros(rows * k), distances: pages::zeros(rows * k), k }
    }

    pub fn outputs(&mut self) -> Outputs<'_> {
        Outputs(Disjoint::new(&mut self.indices), Disjoint::new(&mut self.distances), self.k)
    }

    pub fn into_neighbors(self) -> Neighbors {
        let rows = self.indices.len() / self.k;
        Neighbors::from_sorted(self.indices, self.distances, rows, self.k)
    }
}

pub(super) struct Work<'a> {
    index: &'a Index,
    asked: &'a Asked<'a>,
    /// The asked matrix, as the cells would hold it.
    coarse: MatrixView<'a>,
    /// Each query's row and its place in the result, in the order of the cells.
    queries: Vec<(u32, u32)>,
}

pub(super) struct Task<'a> {
    work: &'a Work<'a>,
    queries: &'a [(u32, u32)],
    scratch: &'a mut Scratch,
}

#[derive(Default)]
struct Scratch {
    queries: Vec<f32>,
    centres: Scores,
    encoded: Vec<f32>,
    /// For each cell, the visits that come first; then for each cell, the rest.
    visits: Vec<Vec<Visit>>,
    lists: Vec<Shortlist>,
    shared: Shared,
}

impl<'a> Work<'a> {
    /// `cells` has the nearest cell of each row of the asked matrix.
    pub fn new(index: &'a Index, asked: &'a Asked<'a>, coarse: MatrixView<'a>, cells: &[u32]) -> Self {
        let mut queries: Vec<(u32, u32)> = asked.rows.iter().copied().zip(0..).collect();
        queries.par_sort_by_key(|&(row, _)| cells[row as usize]);
        Self { index, asked, coarse, queries }
    }

    /// Hands `search` each task, with empty shortlists of `keep`.
    pub fn run(
        &self,
        keep: usize,
        context: Context<'_>,
        search: impl Fn(&mut Task<'_>) + Sync,
    ) -> Result<()> {
        let step = TASK_QUERIES.min(self.queries.len().div_ceil(rayon::current_num_threads())).max(1);
        let (tally, scratches) = (Tally::new(context, self.queries.len()), PerThread::new(Scratch::default));
        self.queries.par_chunks(step).with_max_len(1).try_for_each(|queries| {
            scratches.with(|scratch| {
                scratch.queries.clear();
                scratch.queries.reserve_exact(queries.len() * self.coarse.columns() + SLACK);
                let empty = || Shortlist::new(self.index.simd, keep, Neighbors::MISSING);
                scratch.lists.resize_with(scratch.lists.len().max(queries.len()), empty);
                for (&(row, _), list) in queries.iter().zip(&mut scratch.lists) {
                    scratch.queries.extend(self.coarse.row(row as usize));
                    list.reset(keep, self.asked.own(row));
                }
                scratch.queries.extend([0.0; SLACK]);
                search(&mut Task { work: self, queries, scratch });
            });
            tally.add(queries.len())
        })
    }
}

impl Task<'_> {
    /// Each query's row and its shortlist.
    pub fn lists(&mut self) -> impl Iterator<Item = (u32, &mut Shortlist)> {
        self.queries.iter().map(|&(row, _)| row).zip(&mut self.scratch.lists)
    }

    /// Picks each query's nearest `probes` cells, or more if these hold no more than `enough` rows. `review` gets
    /// the query's row and those cells, nearest first, and returns how many of them it visits.
    pub fn plan_visits(&mut self, probes: usize, enough: usize, review: impl Fn(u32, &[u32]) -> usize) {
        let Work { index: Index { simd, centres, cells, biases, .. }, asked, .. } = self.work;
        let Scratch { queries, centres: space, visits, .. } = &mut *self.scratch;
        let (sizes, columns) = (&cells.sizes, centres.columns());
        visits.resize_with(2 * sizes.len(), Vec::new);
        visits.iter_mut().for_each(Vec::clear);

        let (mut nearest, mut query) = (Shortlist::new(*simd, probes, Neighbors::MISSING), 0);
        let (mut order, mut rough) = (Vec::new(), Vec::new());
        for group in queries[..self.queries.len() * columns].chunks(TILE_QUERIES * columns) {
            for (scores, values) in centres.score(group, space).zip(group.chunks(columns)) {
                let mut probes = probes.clamp(1, sizes.len());
                loop {
                    order.resize(probes, 0);
                    rough.resize(probes, 0.0);
                    nearest.take_least(scores, probes);
                    nearest.write_least((&mut order, &mut rough));
                    // The query itself may be among the rows.
                    if probes == sizes.len()
                        || order.iter().map(|&cell| sizes[cell as usize]).sum::<usize>() > enough
                    {
                        break;
                    }
                    probes = sizes.len().min(2 * probes);
                }
                let row = self.queries[query as usize].0;
                let visited = review(row, &order);
                // It changes no order, but gives a pair one score from either side.
                let bias = biases.get(row as usize).filter(|_| asked.from_table).map_or(0.0, |&bias| bias);
                with_simd!(*simd, |simd| {
                    let length = Vector::dot(simd, values, values).sqrt();
                    for (rank, (&cell, &score)) in order[..visited].iter().zip(&rough).enumerate() {
                        let round = if rank < FIRST_PROBES { 0 } else { sizes.len() };
                        let visit = cells.visit(
                            query,
                            [length, bias],
                            centres.close_score(simd, values, cell, score),
                        );
                        visits[round + cell as usize].push(visit);
                    }
                });
                query += 1;
            }
        }
    }

    /// Offers the rows of the planned cells to their visitors.
    pub fn pay_visits(&mut self) {
        self.pay_visits_to(None);
    }

    /// The same, and offers the visitors to their `hosts`.
    pub fn pay_visits_to(&mut self, hosts: Option<&Hosts>) {
        let (Index { simd, cells, cells_of_rows, .. }, Scratch { queries, encoded, visits, lists, .. }) =
            (self.work.index, &mut *self.scratch);
        let visitor = |&(row, _): &(u32, u32)| (row, cells_of_rows[row as usize]);
        let visitors: Vec<_> = self.queries.iter().filter(|_| hosts.is_some()).map(visitor).collect();
        let planned = (0..cells.sizes.len()).cycle().zip(&*visits).filter(|(_, visits)| !visits.is_empty());
        let nexts = planned.clone().skip(1).map(|(cell, _)| cell).chain([0]);
        for ((cell, visits), next) in planned.zip(nexts) {
            with_simd!(*simd, |simd| {
                let visitors = &visitors;
                let also = hosts.map(|hosts| {
                    #[inline(always)]
                    move |query: usize, panel, scores| hosts.offer(simd, visitors[query], panel, scores)
                });
                cells.scan(simd, ([cell, next], visits), queries, encoded, lists, also);
            });
        }
    }

    /// Writes each query's nearest rows, by true distance.
    pub fn rank(&mut self, data: MatrixView<'_>, Outputs(indices, distances, k): &Outputs<'_>) {
        let (Work { index, asked, .. }, Scratch { lists, shared, .. }) = (self.work, &mut *self.scratch);
        let rows: Vec<_> = self.queries.iter().map(|&(row, _)| asked.source.row(row as usize)).collect();
        rescore_all(index.simd, data, index.measure, &rows, &mut lists[..rows.len()], shared);
        for (&(_, place), list) in self.queries.iter().zip(lists) {
            let from = place as usize * k;
            // SAFETY: each place occurs once in the work.
            let output = unsafe { (indices.slice(from, *k), distances.slice(from, *k)) };
            prefetch_all(output.0);
            prefetch_all(output.1);
            list.write_least(output);
        }
    }
}
