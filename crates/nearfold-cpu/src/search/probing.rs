//! Searches the inverted file. A task holds queries that are near each other, and so probe the same cells.
//!
//! Every query probes the same number of cells, by distance to their centres. Ranking cells by radius, or probing up to
//! a multiple of the nearest distance, saves no work at equal recall. A count of candidates for each query saves 7% at
//! most.

use nearfold_core::backend::{SearchParams, SearchShape, bytes_of};
use nearfold_core::{Context, Matrix, MatrixView, Neighbors, Result, pages};
use rayon::prelude::*;

use super::centres::Scores;
use super::inverted_lists::{Probe, SLACK};
use super::ivf::IvfIndex;
use super::kmeans;
use super::queries::QuerySet;
use super::rerank::{RerankScratch, rescore_all};
use super::shortlist::Shortlist;
use crate::device::Cpu;
use crate::panels::TILE_QUERIES;
use crate::parallel::{Disjoint, PerThread, ProgressCounter};
use crate::simd::{Vector, prefetch_all, with_simd};
use crate::tables::projection::project_each;

/// Enough queries to fill tiles in every cell that they probe, and few enough to stay in cache.
pub(super) const TASK_QUERIES: usize = 576;
/// A task scans each query's nearest cells first, which tightens its limit for the rest.
const FIRST_PROBES: usize = 3;

/// The result, as it is filled in.
pub(super) struct Results {
    pub indices: Vec<u32>,
    pub distances: Vec<f32>,
    k: usize,
}

pub(super) struct Outputs<'a>(Disjoint<'a, u32>, Disjoint<'a, f32>, usize);

impl<'a> Outputs<'a> {
    /// # Safety
    /// No other thread may use the list at this place.
    pub unsafe fn list(&self, place: usize) -> (&'a mut [u32], &'a mut [f32]) {
        let Self(indices, distances, k) = self;
        // SAFETY: lists do not overlap, and the caller has this one to itself.
        unsafe { (indices.slice(place * k, *k), distances.slice(place * k, *k)) }
    }
}

impl Results {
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

pub(super) struct IvfSearch<'a> {
    index: &'a IvfIndex,
    query_set: &'a QuerySet<'a>,
    /// The matrix that the queries come from, projected if the index is.
    coarse: MatrixView<'a>,
    /// Each query's row and its place in the result, in the order of the cells.
    queries: Vec<(u32, u32)>,
}

struct Task<'a> {
    search: &'a IvfSearch<'a>,
    queries: &'a [(u32, u32)],
    scratch: &'a mut Scratch,
}

#[derive(Default)]
struct Scratch {
    queries: Vec<f32>,
    centres: Scores,
    encoded: Vec<f32>,
    /// For each cell, the probes that come first; then for each cell, the rest.
    probes: Vec<Vec<Probe>>,
    lists: Vec<Shortlist>,
    rerank: RerankScratch,
}

impl IvfIndex {
    pub(super) fn search(
        &self,
        data: MatrixView<'_>,
        query_set: &QuerySet<'_>,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let projection = self.projection.as_ref().filter(|_| !query_set.from_table);
        let others =
            projection.map(|(map, axes)| project_each(self.simd, query_set.source, map, axes.view()));
        let coarse = others.as_ref().map_or(self.coarse(query_set.source), Matrix::view);
        let cells = match query_set.from_table {
            true => &self.cells_of_rows,
            false => &kmeans::assign(&self.centres, coarse, context.part(0.0, 0.0))?,
        };
        let mut lists = Results::new(query_set.rows.len(), k);
        let outputs = lists.outputs();
        IvfSearch::new(self, query_set, coarse, cells).run(params.candidates, context, |task| {
            task.select_cells(params.probes, k);
            task.scan_cells();
            task.rerank(data, &outputs);
        })?;
        Ok(lists.into_neighbors())
    }
}

impl<'a> IvfSearch<'a> {
    /// `cells` has the nearest cell of each row of `coarse`.
    fn new(index: &'a IvfIndex, query_set: &'a QuerySet<'a>, coarse: MatrixView<'a>, cells: &[u32]) -> Self {
        let mut queries: Vec<(u32, u32)> = query_set.rows.iter().copied().zip(0..).collect();
        queries.par_sort_by_key(|&(row, _)| cells[row as usize]);
        Self { index, query_set, coarse, queries }
    }

    /// With so many `queries` in progress at once.
    pub fn bytes(
        cpu: &Cpu,
        SearchShape { rows, columns, k, .. }: SearchShape,
        cells: f64,
        queries: f64,
    ) -> f64 {
        /// On hard data a query probes this share of the cells.
        const MAX_PROBED_SHARE: f64 = 2.0 / 3.0;
        /// With fewer columns, fewer cells are near a query.
        const HARD_COLUMNS: f64 = 24.0;
        let threads = cpu.threads() as f64;
        // Tuning seldom asks for more.
        let candidates = 2 * k + 16;
        let probed = cells * MAX_PROBED_SHARE * (columns as f64 / HARD_COLUMNS).min(1.0);
        let thread = bytes_of::<Probe>(TASK_QUERIES as f64 * probed)
            + RerankScratch::bytes(cpu.simd, [rows, columns], queries / threads, candidates as f64);
        // A query's copy is in a vector that may double.
        let query = Shortlist::bytes(candidates) + 2.0 * bytes_of::<f32>(columns as f64);
        // Each row's cell, and the queries in their order.
        bytes_of::<(u32, (u32, u32))>(rows as f64) + queries * query + threads * thread
    }

    /// Hands `work` each task, with empty shortlists that keep `keep` candidates.
    fn run(&self, keep: usize, context: Context<'_>, work: impl Fn(&mut Task<'_>) + Sync) -> Result<()> {
        let step = TASK_QUERIES.min(self.queries.len().div_ceil(rayon::current_num_threads())).max(1);
        let (counter, scratches) =
            (ProgressCounter::new(context, self.queries.len()), PerThread::new(Scratch::default));
        self.queries.par_chunks(step).with_max_len(1).try_for_each(|queries| {
            scratches.with(|scratch| {
                scratch.queries.clear();
                scratch.queries.reserve_exact(queries.len() * self.coarse.columns() + SLACK);
                let empty = || Shortlist::new(self.index.simd, keep, Neighbors::MISSING);
                scratch.lists.resize_with(scratch.lists.len().max(queries.len()), empty);
                for (&(row, _), list) in queries.iter().zip(&mut scratch.lists) {
                    scratch.queries.extend(self.coarse.row(row as usize));
                    list.reset(keep, self.query_set.own(row));
                }
                scratch.queries.extend([0.0; SLACK]);
                work(&mut Task { search: self, queries, scratch });
            });
            counter.add(queries.len())
        })
    }
}

impl Task<'_> {
    /// Picks each query's nearest `nprobe` cells, or more if these hold no more than `min_rows` rows.
    fn select_cells(&mut self, nprobe: usize, min_rows: usize) {
        let IvfSearch { index: IvfIndex { simd, centres, cells, .. }, .. } = self.search;
        let Scratch { queries, centres: space, probes, .. } = &mut *self.scratch;
        let (sizes, columns) = (&cells.sizes, centres.columns());
        probes.resize_with(2 * sizes.len(), Vec::new);
        probes.iter_mut().for_each(Vec::clear);

        let (mut nearest, mut query) = (Shortlist::new(*simd, nprobe, Neighbors::MISSING), 0);
        let (mut order, mut rough) = (Vec::new(), Vec::new());
        for group in queries[..self.queries.len() * columns].chunks(TILE_QUERIES * columns) {
            for (scores, values) in centres.score(group, space).zip(group.chunks(columns)) {
                let mut nprobe = nprobe.clamp(1, sizes.len());
                loop {
                    order.resize(nprobe, 0);
                    rough.resize(nprobe, 0.0);
                    nearest.take_smallest(scores, nprobe);
                    nearest.write_sorted((&mut order, &mut rough));
                    // The query itself may be among the rows.
                    if nprobe == sizes.len()
                        || order.iter().map(|&cell| sizes[cell as usize]).sum::<usize>() > min_rows
                    {
                        break;
                    }
                    nprobe = sizes.len().min(2 * nprobe);
                }
                with_simd!(*simd, |simd| {
                    let length = Vector::dot(simd, values, values).sqrt();
                    for (rank, (&cell, &score)) in order.iter().zip(&rough).enumerate() {
                        let round = if rank < FIRST_PROBES { 0 } else { sizes.len() };
                        let probe =
                            cells.probe(query, length, centres.close_score(simd, values, cell, score));
                        probes[round + cell as usize].push(probe);
                    }
                });
                query += 1;
            }
        }
    }

    /// Offers the rows of the selected cells to the queries that probe them.
    fn scan_cells(&mut self) {
        let (IvfIndex { simd, cells, .. }, Scratch { queries, encoded, probes, lists, .. }) =
            (self.search.index, &mut *self.scratch);
        let selected = (0..cells.sizes.len()).cycle().zip(&*probes).filter(|(_, probes)| !probes.is_empty());
        let nexts = selected.clone().skip(1).map(|(cell, _)| cell).chain([0]);
        for ((cell, probes), next) in selected.zip(nexts) {
            with_simd!(*simd, |simd| cells.scan(simd, ([cell, next], probes), queries, encoded, lists));
        }
    }

    /// Writes each query's nearest rows, by true distance.
    fn rerank(&mut self, data: MatrixView<'_>, outputs: &Outputs<'_>) {
        let (IvfSearch { index, query_set, .. }, Scratch { lists, rerank, .. }) =
            (self.search, &mut *self.scratch);
        let rows: Vec<_> = self.queries.iter().map(|&(row, _)| query_set.source.row(row as usize)).collect();
        rescore_all(index.simd, data, index.measure, &rows, &mut lists[..rows.len()], rerank);
        for (&(_, place), list) in self.queries.iter().zip(lists) {
            // SAFETY: each query has its own place in the result.
            let output = unsafe { outputs.list(place as usize) };
            prefetch_all(output.0);
            prefetch_all(output.1);
            list.write_sorted(output);
        }
    }
}
