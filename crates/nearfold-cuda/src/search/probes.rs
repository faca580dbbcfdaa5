//! The search through an index.
//!
//! Each query probes its own nearest cells. The queries that probe a cell are gathered into full tiles
//! against its rows. Nearer cells come in earlier rounds, so the limits are tight before most rows are seen.
//! Ranking cells by their radius, or probing up to a multiple of the nearest one's distance, saves no work at equal recall.

use nearfold_core::backend::{SearchParams, SearchShape, array_bytes};
use nearfold_core::{Context, Measure, Result};

use super::coarse::{CoarseCopy, gather};
use super::exact::{DIRECT_COST, search_directly};
use super::index::{CellSort, IvfIndex};
use super::kernels::{IVF, THREADS};
use super::results::{QueryCost, Results, Retries, batch_bytes};
use super::scanner::{Keep, Scanner, TASK_QUERIES, Tasks, Work};
use super::shortlists::{Sampling, Shortlists};
use super::taper::Taper;
use crate::runtime::{Buffer, Cuda, LaunchConfig};

/// A query's own cell may be small, or miss its neighbours, so the second round adds few cells.
const FIRST_GROWTH: usize = 3;
/// Later cells hold ever fewer near rows.
const LATER_GROWTH: usize = 4;
/// With codes, a row within the limit costs far more than one beyond it, so the limits are lowered more often.
const CODED_GROWTH: usize = 3;
/// Codes are scanned so many times as fast as halves.
const CODED_SPEED: f64 = 4.0;

/// A query's shortlists of rows and of cells, and its entries in the schedule and in that of a rescan.
fn query_bytes(capacity: usize, probes: usize, cells: usize) -> f64 {
    let sampled = Sampling::of(probes, cells).map(|sampling| sampling.capacity);
    let cell_list = Shortlists::slot_bytes(sampled.unwrap_or(Shortlists::capacity(probes, cells)));
    Shortlists::slot_bytes(capacity) + cell_list + array_bytes::<u32>(&[2, probes])
}

/// One batch, if tuning ends on every cell and on twice as many candidates as neighbours.
pub(super) fn search_bytes(
    cuda: &Cuda,
    SearchShape { rows, queries, k, .. }: SearchShape,
    cells: usize,
) -> f64 {
    batch_bytes(cuda, queries, query_bytes(Shortlists::capacity(2 * k + 1, rows), cells, cells))
}

pub(super) fn search(
    results: &Results<'_>,
    index: &IvfIndex,
    params: SearchParams,
    context: Context<'_>,
) -> Result<()> {
    let Results { cuda, table, reference_rows, measure, .. } = *results;
    let (cells, coarse, row_ids) = (index.cells(), &index.coarse, &index.order.row_ids);
    // The query finds itself too.
    let (probes, keep) = (params.probes.min(cells), params.candidates + 1);
    let capacity = Shortlists::capacity(keep, reference_rows);
    let direct = measure.is_direct();
    let per_row = match index.codes {
        _ if direct => table.columns as f64 * DIRECT_COST,
        Some(_) => coarse.width as f64 / CODED_SPEED,
        None => coarse.width as f64,
    };
    let cost = QueryCost {
        bytes: query_bytes(capacity, probes, cells),
        work: per_row * (reference_rows.div_ceil(cells) * probes) as f64,
    };
    // In the order of the cells, a batch's queries share both their probes and their candidates.
    let listed = results.query_rows.as_ref().map(|_| results.all_outputs()).transpose()?;
    let retries = Retries::new(results)?;
    results.in_batches(listed.as_ref().unwrap_or(row_ids), cost, context, |batch| {
        let others =
            (reference_rows < table.rows).then(|| index.coarsen(cuda, table, &batch.queries)).transpose()?;
        let (queries, positions) = match &others {
            Some(others) => (others, cuda.strided_indices(others.rows(), 1)?),
            None => (coarse, gather(cuda, &index.order.positions, &batch.queries)?),
        };
        let chosen =
            centre_scanner(index, queries, &positions).sampled_shortlists(cuda, positions.len(), probes)?;
        chosen.sort(cuda)?;
        let scanner = if direct {
            Scanner::Direct { table, measure, queries: &batch.queries, row_ids }
        } else {
            let by_dot = measure == Measure::NegativeDot;
            Scanner::Coarse {
                queries,
                positions: Some(&positions),
                rows: coarse,
                row_ids: Some(row_ids),
                by_dot,
            }
        };
        let lists = Shortlists::new(cuda, positions.len(), keep, capacity)?;
        ProbeLists { cuda, index, chosen: &chosen, probes }.fill(&scanner, (queries, &positions), &lists)?;
        results.rerank(batch, &lists)?;
        results.collect_retries(batch, &lists, None, &retries)
    })?;
    search_directly(results, &retries.into_outputs(cuda)?, context.part(1.0, 1.0))
}

/// For each target, the most probes with which its query misses it.
pub(super) fn ranks(cuda: &Cuda, index: &IvfIndex, queries: &[u32], targets: &[u32]) -> Result<Vec<u32>> {
    let ranks = cell_ranks(cuda, index, queries, targets)?;
    Ok(depths(cuda, index, targets)?.map(|depths| index.taper.ranks(&ranks, &depths)).unwrap_or(ranks))
}

/// Fits the taper of an index with codes.
pub(super) fn fit(
    cuda: &Cuda,
    index: &mut IvfIndex,
    (queries, neighbors): (&[u32], &[u32]),
    loss: f64,
) -> Result<()> {
    if let Some(depths) = depths(cuda, index, neighbors)? {
        index.taper = Taper::fit(index.cells(), &cell_ranks(cuda, index, queries, neighbors)?, &depths, loss);
    }
    Ok(())
}

fn depths(cuda: &Cuda, index: &IvfIndex, rows: &[u32]) -> Result<Option<Vec<f32>>> {
    let Some(codes) = &index.codes else { return Ok(None) };
    let positions = gather(cuda, &index.order.positions, &cuda.buffer_of(rows)?)?;
    codes.depths(cuda, (&index.argument(), &index.cell_starts), &positions).map(Some)
}

/// For each target, the number of cells that its query probes before the target's.
fn cell_ranks(cuda: &Cuda, index: &IvfIndex, queries: &[u32], targets: &[u32]) -> Result<Vec<u32>> {
    let (cells, count) = (index.cells(), targets.len());
    let positions = gather(cuda, &index.order.positions, &cuda.buffer_of(queries)?)?;
    let lists = Shortlists::new(cuda, queries.len(), cells, cells)?;
    centre_scanner(index, &index.coarse, &positions).scan(
        cuda,
        Work::flat(queries.len()),
        0..cells,
        Keep::All,
        &lists,
    )?;
    let (targets, ranks) = (cuda.buffer_of(targets)?, cuda.alloc(count)?);
    let (config, per_query) = (LaunchConfig::warps(count, THREADS), (count / queries.len().max(1)) as u64);
    launch!(
        cuda,
        IVF.rank_cells,
        config,
        lists.argument(),
        cells as u32,
        targets,
        count as u64,
        per_query,
        index.nearest,
        ranks
    )?;
    ranks.download()
}

fn centre_scanner<'a>(
    index: &'a IvfIndex,
    queries: &'a CoarseCopy,
    positions: &'a Buffer<u32>,
) -> Scanner<'a> {
    let by_dot = index.measure == Measure::NegativeDot;
    Scanner::Coarse { queries, positions: Some(positions), rows: &index.centres, row_ids: None, by_dot }
}

/// A batch's cells to probe, nearest first.
struct ProbeLists<'a> {
    cuda: &'a Cuda,
    index: &'a IvfIndex,
    chosen: &'a Shortlists,
    probes: usize,
}

impl ProbeLists<'_> {
    fn fill(
        &self,
        scanner: &Scanner<'_>,
        queries: (&CoarseCopy, &Buffer<u32>),
        lists: &Shortlists,
    ) -> Result<()> {
        let (cuda, rows, slots) = (self.cuda, scanner.rows(), lists.slots());
        let IvfIndex { codes, taper, .. } = self.index;
        let later = if codes.is_some() { CODED_GROWTH } else { lists.growth().max(LATER_GROWTH) };
        let mut ends = vec![1];
        while let Some(&end) = ends.last().filter(|&&end| end < self.probes) {
            ends.push(
                (end * if end == 1 { FIRST_GROWTH } else { later }).min(taper.round_end(end, self.probes)),
            );
        }
        let schedule = self.schedule(None, slots, &ends)?;
        scanner.scan_first_cell(
            cuda,
            (schedule.round(0), Keep::All),
            2 * rows / self.index.cells(),
            lists,
        )?;
        for round in 1..ends.len() {
            let (work, depth) =
                (schedule.round(round), taper.depth(ends[round - 1]..ends[round], self.probes));
            match codes {
                Some(codes) => {
                    codes.scan(cuda, &self.index.argument(), queries, (work, depth as f32), lists)?
                }
                None => scanner.scan(cuda, work, 0..rows, Keep::WithinLimit, lists)?,
            }
            lists.trim(cuda, None, slots)?;
        }
        lists.repeat_overflowed(cuda, rows, |rescans, entries| {
            let ends = [self.probes];
            scanner.scan(
                cuda,
                self.schedule(Some(rescans), entries, &ends)?.round(0),
                0..rows,
                Keep::WithinLimit,
                lists,
            )
        })
    }

    /// Groups the probes of the first `entries` of `slots` by round and cell. Each round ends at a rank in `ends`.
    fn schedule<'a>(
        &self,
        slots: Option<&Buffer<u32>>,
        entries: usize,
        ends: &'a [usize],
    ) -> Result<Schedule<'a>> {
        let Self { cuda, index, chosen, probes } = *self;
        let (cells, bins) = (index.cells(), index.cells() * ends.len());
        let rounds: Vec<u32> =
            (0..probes).map(|rank| ends.partition_point(|&end| end <= rank) as u32).collect();
        let (keys, capacity, rounds) = (&chosen.keys, chosen.capacity, cuda.buffer_of(&rounds)?);
        let sort = CellSort { keys, capacity, slots, entries, probes, rounds: Some(&rounds), cells };
        let (bin_starts, binned) = sort.run(cuda, bins)?;

        let (counts, config) = (cuda.alloc(bins)?, LaunchConfig::threads(bins, THREADS));
        launch!(cuda, IVF.count_tasks, config, bin_starts, bins as u32, counts)?;
        let (task_starts, tasks) = (cuda.offsets(&counts)?, cuda.alloc(binned.len() / TASK_QUERIES + bins)?);
        launch!(
            cuda,
            IVF.write_tasks,
            config,
            bin_starts,
            task_starts,
            bins as u32,
            index.cell_starts,
            cells as u32,
            tasks
        )?;
        Ok(Schedule { binned, tasks, task_starts, cells, largest_cell: index.largest_cell, entries, ends })
    }
}

struct Schedule<'a> {
    binned: Buffer<u32>,
    tasks: Buffer<[u32; 4]>,
    task_starts: Buffer<u64>,
    cells: usize,
    largest_cell: usize,
    entries: usize,
    ends: &'a [usize],
}

impl Schedule<'_> {
    fn round(&self, round: usize) -> Work<'_> {
        let ranks = self.ends[round] - round.checked_sub(1).map_or(0, |last| self.ends[last]);
        let bounds = [round, round + 1].map(|edge| self.task_starts.at(edge * self.cells));
        let tasks =
            Some(Tasks { table: &self.tasks, bounds, cells: self.cells, largest_cell: self.largest_cell });
        Work { slots: Some(&self.binned), entries: self.entries * ranks, tasks }
    }
}
