//! The index: the coarse copy, stored cell by cell, and the cells' centres from k-means.

use nearfold_core::backend::{ColumnMap, IvfPlan, Tables};
use nearfold_core::{Context, Measure, Result};

use super::coarse::{Coarse, Frame, Order};
use super::scanner::{Keep, Scanner, Work};
use super::shortlists::Shortlists;
use super::{CELLS, THREADS};
use crate::runtime::{Buffer, Grid};
use crate::{Cuda, Dense, launch, record};

/// Later rounds hardly change which cells hold a row's neighbours.
const KMEANS_ROUNDS: usize = 6;

pub struct Index {
    pub(super) measure: Measure,
    pub(super) coarse: Coarse,
    pub(super) order: Order,
    pub(super) centres: Coarse,
    /// The place of each cell's first row, then the number of rows.
    pub(super) cell_starts: Buffer<u64>,
    /// For each row of the table, a key that names its cell.
    pub(super) nearest: Buffer<u64>,
}

impl Index {
    pub(super) fn build(cuda: &Cuda, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Self> {
        context.report(0, KMEANS_ROUNDS + 1)?;
        let centring = || ColumnMap { offset: plan.centre.clone(), scale: vec![1.0; table.columns] };
        let projected =
            plan.projection.as_ref().map(|axes| cuda.project(table, &centring(), axes.view())).transpose()?;
        let (source, frame) = match &projected {
            Some(scores) => (scores, Frame::new(cuda, &vec![0.0; scores.columns], plan.radius)?),
            None => (table, Frame::new(cuda, &plan.centre, plan.radius)?),
        };

        let (cells, training) = (plan.cells, &plan.training_rows);
        let seeds: Vec<u32> = (0..cells).map(|cell| training[cell * training.len() / cells]).collect();
        let centres = Coarse::new(cuda, source, &frame, Some(&cuda.buffer_of(&seeds)?))?;
        let nearest = {
            let unsorted = Coarse::new(cuda, source, &frame, None)?;
            improve_centres(cuda, &unsorted, &cuda.buffer_of(training)?, &centres, context)?;
            nearest_centres(cuda, &unsorted, None, &centres)?
        };
        let everyone = Binning {
            keys: &nearest,
            capacity: 1,
            slots: None,
            entries: table.rows,
            probes: 1,
            rounds: None,
            cells,
        };
        let (cell_starts, numbers) = everyone.run(cuda, cells)?;
        let coarse = Coarse::new(cuda, source, &frame, Some(&numbers))?;
        context.report(1, 1)?;
        Ok(Self {
            measure: plan.measure,
            coarse,
            order: Order::new(cuda, numbers)?,
            centres,
            cell_starts,
            nearest,
        })
    }

    pub(super) fn cells(&self) -> usize {
        self.centres.rows()
    }
}

/// Lloyd's algorithm on the rows at `training`.
fn improve_centres(
    cuda: &Cuda,
    rows: &Coarse,
    training: &Buffer<u32>,
    centres: &Coarse,
    context: Context<'_>,
) -> Result<()> {
    let (sums, sizes) = (cuda.zeros::<i64>(centres.halves.len())?, cuda.zeros::<u32>(centres.rows())?);
    let (width, count, cells) = (rows.width as u32, training.len() as u32, centres.rows() as u32);
    for round in 0..KMEANS_ROUNDS {
        context.report(round, KMEANS_ROUNDS + 1)?;
        let nearest = nearest_centres(cuda, rows, Some(training), centres)?;
        let grid = Grid::warps(training.len(), THREADS);
        launch!(cuda, CELLS.add_to_centres, grid, rows.halves, width, training, nearest, count, sums, sizes)?;
        let grid = Grid::warps(centres.rows(), THREADS);
        launch!(cuda, CELLS.move_centres, grid, sums, sizes, cells, width, centres.halves, centres.biases)?;
    }
    Ok(())
}

/// The key of the nearest centre, for the rows at `places` or for all.
fn nearest_centres(
    cuda: &Cuda,
    rows: &Coarse,
    places: Option<&Buffer<u32>>,
    centres: &Coarse,
) -> Result<Buffer<u64>> {
    let count = places.map_or(rows.rows(), Buffer::len);
    let lists = Shortlists::new(cuda, count, 0, 0)?;
    let scanner = Scanner::Coarse { queries: rows, places, rows: centres, numbers: None, by_dot: false };
    scanner.scan(cuda, Work::flat(count), 0..centres.rows(), Keep::Nearest, &lists)?;
    Ok(lists.limits)
}

/// A counting sort of slots by the cells that their keys name; `Probes` in `cells.cu` describes the fields.
pub(super) struct Binning<'a> {
    pub keys: &'a Buffer<u64>,
    pub capacity: usize,
    pub slots: Option<&'a Buffer<u32>>,
    pub entries: usize,
    pub probes: usize,
    pub rounds: Option<&'a Buffer<u32>>,
    pub cells: usize,
}

impl Binning<'_> {
    /// Where each of the `bins` bins starts, and the slots in them.
    pub fn run(&self, cuda: &Cuda, bins: usize) -> Result<(Buffer<u64>, Buffer<u32>)> {
        let Self { keys, capacity, slots, entries, probes, rounds, cells } = *self;
        let argument =
            record![keys, capacity as u64, slots, entries as u64, probes as u64, rounds, cells as u64];
        let (sizes, binned) = (cuda.zeros(bins)?, cuda.alloc(entries * probes)?);
        let grid = Grid::threads(binned.len(), THREADS);
        launch!(cuda, CELLS.count_bins, grid, argument, sizes)?;
        let starts = cuda.offsets(&sizes)?;
        launch!(cuda, CELLS.fill_bins, grid, argument, starts, sizes, binned)?;
        Ok((starts, binned))
    }
}
