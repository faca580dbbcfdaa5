//! The search through an index.
//!
//! Each query probes its own nearest cells. The queries that probe a cell are gathered into full tiles
//! against its rows. Nearer cells come in earlier rounds, so the limits are tight before most rows are seen.

use nearfold_core::backend::SearchParams;
use nearfold_core::{Context, Measure, Result};

use super::answers::{Answers, Cost, Unsettled};
use super::coarse::gather;
use super::exact::{DIRECT_COST, search_directly};
use super::index::{Binning, Index};
use super::scanner::{Keep, Scanner, TASK_QUERIES, Tasks, Work};
use super::shortlists::Shortlists;
use super::{CELLS, THREADS};
use crate::runtime::{Buffer, Grid};
use crate::{Cuda, launch};

/// A query's own cell may be small, or lie beside its neighbours, so the first step is a cautious one.
const FIRST_GROWTH: usize = 3;
/// Later cells hold ever fewer near rows.
const LATER_GROWTH: usize = 4;

pub(super) fn search(
    answers: &Answers<'_>,
    index: &Index,
    params: SearchParams,
    context: Context<'_>,
) -> Result<()> {
    let Answers { cuda, table, measure, .. } = *answers;
    let (cells, coarse, numbers) = (index.cells(), &index.coarse, &index.order.numbers);
    // The query finds itself too.
    let (probes, keep) = (params.probes.min(cells), params.candidates + 1);
    let capacity = Shortlists::capacity(keep, table.rows);
    let direct = measure == Measure::Manhattan;
    let per_row = if direct { table.columns as f64 * DIRECT_COST } else { coarse.width as f64 };
    let cost = Cost {
        keys: capacity + Shortlists::capacity(probes, cells) + probes,
        work: per_row * (table.rows.div_ceil(cells) * probes) as f64,
    };
    // In the order of the cells, a batch's queries share both their probes and their candidates.
    let listed = answers.subjects.as_ref().map(|_| answers.all_outputs()).transpose()?;
    let unsettled = Unsettled::new(answers)?;
    answers.in_batches(listed.as_ref().unwrap_or(numbers), cost, context, |batch| {
        let places = gather(cuda, &index.order.places, &batch.queries)?;
        let chosen = Shortlists::of_all_rows(cuda, &centre_scanner(index, &places), places.len(), probes)?;
        chosen.sort(cuda)?;
        let scanner = if direct {
            Scanner::Direct { table, measure, queries: &batch.queries, numbers }
        } else {
            let by_dot = measure == Measure::NegativeDot;
            Scanner::Coarse {
                queries: coarse,
                places: Some(&places),
                rows: coarse,
                numbers: Some(numbers),
                by_dot,
            }
        };
        let lists = Shortlists::new(cuda, places.len(), keep, capacity)?;
        Probing { cuda, index, chosen: &chosen, probes }.fill(&scanner, &lists)?;
        answers.rank(batch, &lists)?;
        answers.review(batch, &lists, None, &unsettled)
    })?;
    search_directly(answers, &unsettled.into_outputs(cuda)?, context.part(1.0, 1.0))
}

/// For each target, the number of cells that its query probes before the target's.
pub(super) fn ranks(cuda: &Cuda, index: &Index, queries: &[u32], targets: &[u32]) -> Result<Vec<u32>> {
    let (cells, count) = (index.cells(), targets.len());
    let places = gather(cuda, &index.order.places, &cuda.buffer_of(queries)?)?;
    let lists = Shortlists::new(cuda, queries.len(), cells, cells)?;
    centre_scanner(index, &places).scan(cuda, Work::flat(queries.len()), 0..cells, Keep::All, &lists)?;
    let (targets, ranks) = (cuda.buffer_of(targets)?, cuda.alloc(count)?);
    let (grid, per_query) = (Grid::warps(count, THREADS), (count / queries.len().max(1)) as u64);
    launch!(
        cuda,
        CELLS.rank_cells,
        grid,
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

fn centre_scanner<'a>(index: &'a Index, places: &'a Buffer<u32>) -> Scanner<'a> {
    let by_dot = index.measure == Measure::NegativeDot;
    Scanner::Coarse {
        queries: &index.coarse,
        places: Some(places),
        rows: &index.centres,
        numbers: None,
        by_dot,
    }
}

/// A batch's cells to probe, nearest first.
struct Probing<'a> {
    cuda: &'a Cuda,
    index: &'a Index,
    chosen: &'a Shortlists,
    probes: usize,
}

impl Probing<'_> {
    fn fill(&self, scanner: &Scanner<'_>, lists: &Shortlists) -> Result<()> {
        let (cuda, rows, slots) = (self.cuda, scanner.rows(), lists.slots());
        let mut ends = vec![1];
        while let Some(&end) = ends.last().filter(|&&end| end < self.probes) {
            ends.push(
                (end * if end == 1 { FIRST_GROWTH } else { lists.growth().max(LATER_GROWTH) })
                    .min(self.probes),
            );
        }
        let schedule = self.schedule(None, slots, &ends)?;
        lists.begin(cuda, scanner, schedule.round(0), 2 * rows / self.index.cells())?;
        for round in 1..ends.len() {
            scanner.scan(cuda, schedule.round(round), 0..rows, Keep::WithinLimit, lists)?;
            lists.trim(cuda, None, slots)?;
        }
        lists.repeat_overflowed(cuda, rows, |again, entries| {
            let ends = [self.probes];
            scanner.scan(
                cuda,
                self.schedule(Some(again), entries, &ends)?.round(0),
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
        let binning = Binning { keys, capacity, slots, entries, probes, rounds: Some(&rounds), cells };
        let (bin_starts, binned) = binning.run(cuda, bins)?;

        let (counts, grid) = (cuda.alloc(bins)?, Grid::threads(bins, THREADS));
        launch!(cuda, CELLS.count_tasks, grid, bin_starts, bins as u32, counts)?;
        let (task_starts, tasks) = (cuda.offsets(&counts)?, cuda.alloc(binned.len() / TASK_QUERIES + bins)?);
        launch!(
            cuda,
            CELLS.write_tasks,
            grid,
            bin_starts,
            task_starts,
            bins as u32,
            index.cell_starts,
            cells as u32,
            tasks
        )?;
        Ok(Schedule { binned, tasks, task_starts, cells, entries, ends })
    }
}

struct Schedule<'a> {
    binned: Buffer<u32>,
    tasks: Buffer<[u32; 4]>,
    task_starts: Buffer<u64>,
    cells: usize,
    entries: usize,
    ends: &'a [usize],
}

impl Schedule<'_> {
    fn round(&self, round: usize) -> Work<'_> {
        let ranks = self.ends[round] - round.checked_sub(1).map_or(0, |last| self.ends[last]);
        let bounds = [round, round + 1].map(|edge| self.task_starts.at(edge * self.cells));
        let tasks = Some(Tasks { table: &self.tasks, bounds, cells: self.cells });
        Work { slots: Some(&self.binned), entries: self.entries * ranks, tasks }
    }
}
