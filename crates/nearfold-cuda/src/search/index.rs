//! The inverted file: the coarse copy, stored cell by cell, and the cells' centres from k-means.

use nearfold_core::backend::{ColumnMap, IvfPlan, SearchShape, Tables, array_bytes};
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix, Measure, Result};

use super::coarse::{CoarseCopy, Normalization, Permutation, gather, shuffled_rows};
use super::codes::{CellsArgument, Codes};
use super::kernels::{IVF, THREADS};
use super::scanner::{Keep, Scanner, Work};
use super::shortlists::{Sampling, Shortlists};
use super::taper::Taper;
use crate::device::Dense;
use crate::runtime::{Buffer, Cuda, LaunchConfig};

/// Later rounds hardly change which cells hold a row's neighbours.
const KMEANS_ROUNDS: usize = 6;
/// An index with codes gets twice as many rounds more, on so many rows for each cell. They make the cells about equally
/// large, which saves more scanning than they cost.
const REFINING_ROWS_PER_CELL: usize = 256;

pub struct IvfIndex {
    pub(super) measure: Measure,
    pub(super) coarse: CoarseCopy,
    /// What makes the coarse copy: any projection, with the map that centres a row for it, and then the normalisation.
    projection: Option<(ColumnMap, Matrix)>,
    pub(super) normalization: Normalization,
    pub(super) order: Permutation,
    pub(super) centres: CoarseCopy,
    /// The position of each cell's first row, then the number of rows.
    pub(super) cell_starts: Buffer<u64>,
    /// For each row of the table, a key that names its cell.
    pub(super) nearest: Buffer<u64>,
    /// No cell has more rows.
    pub(super) largest_cell: usize,
    pub(super) codes: Option<Codes>,
    pub(super) taper: Taper,
}

impl IvfIndex {
    /// The finished index. The scratch space of building it is less than that of the exact search.
    pub(super) fn bytes(SearchShape { rows, columns, .. }: SearchShape, cells: usize) -> f64 {
        let codes = if Codes::suit(rows, columns, cells) { Codes::bytes(rows, cells) } else { 0.0 };
        codes
            + CoarseCopy::bytes(rows + cells, columns)
            + array_bytes::<u32>(&[2, rows])
            + array_bytes::<u64>(&[rows + cells + 1])
    }

    pub(super) fn build(cuda: &Cuda, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Self> {
        context.report(0, 1)?;
        let centring = ColumnMap::centred_on(&plan.centre);
        let projected =
            plan.projection.as_ref().map(|axes| cuda.project(table, &centring, axes.view())).transpose()?;
        let (source, normalization) = match &projected {
            Some(scores) => (scores, Normalization::new(cuda, &vec![0.0; scores.columns], plan.radius)?),
            None => (table, Normalization::new(cuda, &plan.centre, plan.radius)?),
        };

        let (cells, training) = (plan.cells, &plan.training_rows);
        let seeds: Vec<u32> = (0..cells).map(|cell| training[cell * training.len() / cells]).collect();
        let mut seeds = cuda.buffer_of(&seeds)?;
        if cells >= Sampling::MIN_POPULATION {
            // The first centres serve as a sample of all.
            seeds = gather(cuda, &seeds, &shuffled_rows(cuda, cells)?)?;
        }
        let (rows, values) = (table.rows, source.values.len());
        let coded = plan.measure.is_euclidean() && Codes::suit(rows, source.columns, cells);
        let centres = CoarseCopy::new(cuda, source, &normalization, Some(&seeds))?;
        let nearest = {
            let unsorted = CoarseCopy::new(cuda, source, &normalization, None)?;
            run_kmeans(cuda, &unsorted, &cuda.buffer_of(training)?, &centres, context.part(0.0, 0.5))?;
            if coded {
                let more = cuda.buffer_of(&Key(0).sample(rows, cells * REFINING_ROWS_PER_CELL))?;
                (0..2)
                    .try_for_each(|_| run_kmeans(cuda, &unsorted, &more, &centres, context.part(0.5, 0.5)))?;
            }
            cuda.report(context, (3, 5), values)?;
            nearest_centres(cuda, &unsorted, None, &centres)?
        };
        cuda.report(context, (4, 5), values)?;
        let all_rows = CellSort {
            keys: &nearest,
            capacity: 1,
            slots: None,
            entries: rows,
            probes: 1,
            rounds: None,
            cells,
        };
        let (cell_starts, mut row_ids) = all_rows.run(cuda, cells)?;
        let mut largest_cell = rows;
        if coded {
            // The counting sort's order varies, and with it which lists overflow. Those are scanned again without the
            // filter and the taper, and so may find more. In shuffled order, a cell's first rows give a fair limit.
            let (pairs, config) = (cuda.alloc(rows)?, LaunchConfig::threads(rows, THREADS));
            launch!(
                cuda,
                IVF.pair_with_cells,
                config,
                nearest,
                shuffled_rows(cuda, rows)?,
                rows as u32,
                pairs
            )?;
            row_ids = cuda.drop_keys(&cuda.sort_pairs(pairs, cells as u32 - 1)?)?;
            let starts = cell_starts.download()?;
            largest_cell = starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize).fold(0, usize::max);
        }
        let mut index = Self {
            measure: plan.measure,
            coarse: CoarseCopy::new(cuda, source, &normalization, Some(&row_ids))?,
            projection: plan.projection.clone().map(|axes| (centring, axes)),
            normalization,
            order: Permutation::new(cuda, row_ids)?,
            centres,
            cell_starts,
            nearest,
            largest_cell,
            codes: None,
            taper: Taper::none(cells),
        };
        index.codes =
            coded.then(|| Codes::new(cuda, &index.argument(), &index.cell_starts, rows)).transpose()?;
        cuda.report(context, (1, 1), values).map(|()| index)
    }

    pub(super) fn argument(&self) -> CellsArgument {
        struct_arg![
            self.coarse.halves,
            self.centres.halves,
            self.coarse.biases,
            self.order.row_ids,
            self.nearest
        ]
    }

    /// A coarse copy of the listed rows of another table.
    pub(super) fn coarsen(&self, cuda: &Cuda, table: &Dense, rows: &Buffer<u32>) -> Result<CoarseCopy> {
        let Some((centring, axes)) = &self.projection else {
            return CoarseCopy::new(cuda, table, &self.normalization, Some(rows));
        };
        let values = cuda.gather_rows(&table.values, table.columns, rows)?;
        let listed = Dense { values, rows: rows.len(), columns: table.columns };
        CoarseCopy::new(cuda, &cuda.project_rows(&listed, centring, axes.view())?, &self.normalization, None)
    }

    pub(super) fn cells(&self) -> usize {
        self.centres.rows()
    }
}

/// Lloyd's algorithm on the rows at `training`.
fn run_kmeans(
    cuda: &Cuda,
    rows: &CoarseCopy,
    training: &Buffer<u32>,
    centres: &CoarseCopy,
    context: Context<'_>,
) -> Result<()> {
    let (sums, sizes) = (cuda.zeros::<i64>(centres.halves.len())?, cuda.zeros::<u32>(centres.rows())?);
    let (width, count, cells) = (rows.width as u32, training.len() as u32, centres.rows() as u32);
    for round in 0..KMEANS_ROUNDS {
        context.report(round, KMEANS_ROUNDS)?;
        let nearest = nearest_centres(cuda, rows, Some(training), centres)?;
        let config = LaunchConfig::warps(training.len(), THREADS);
        launch!(cuda, IVF.add_to_centres, config, rows.halves, width, training, nearest, count, sums, sizes)?;
        let config = LaunchConfig::warps(centres.rows(), THREADS);
        launch!(cuda, IVF.move_centres, config, sums, sizes, cells, width, centres.halves, centres.biases)?;
    }
    Ok(())
}

/// The key of the nearest centre, for the rows at `positions` or for all.
fn nearest_centres(
    cuda: &Cuda,
    rows: &CoarseCopy,
    positions: Option<&Buffer<u32>>,
    centres: &CoarseCopy,
) -> Result<Buffer<u64>> {
    let count = positions.map_or(rows.rows(), Buffer::len);
    let lists = Shortlists::new(cuda, count, 0, 0)?;
    let scanner = Scanner::Coarse { queries: rows, positions, rows: centres, row_ids: None, by_dot: false };
    scanner.scan(cuda, Work::flat(count), 0..centres.rows(), Keep::Nearest, &lists)?;
    Ok(lists.limits)
}

/// A counting sort of slots by the cells that their keys name; `Probes` in `ivf.cu` describes the fields.
pub(super) struct CellSort<'a> {
    pub keys: &'a Buffer<u64>,
    pub capacity: usize,
    pub slots: Option<&'a Buffer<u32>>,
    pub entries: usize,
    pub probes: usize,
    pub rounds: Option<&'a Buffer<u32>>,
    pub cells: usize,
}

impl CellSort<'_> {
    /// Where each of the `bins` bins starts, and the slots in them.
    pub fn run(&self, cuda: &Cuda, bins: usize) -> Result<(Buffer<u64>, Buffer<u32>)> {
        let Self { keys, capacity, slots, entries, probes, rounds, cells } = *self;
        let argument =
            struct_arg![keys, capacity as u64, slots, entries as u64, probes as u64, rounds, cells as u64];
        let (sizes, binned) = (cuda.zeros(bins)?, cuda.alloc(entries * probes)?);
        let config = LaunchConfig::threads(binned.len(), THREADS);
        launch!(cuda, IVF.count_bins, config, argument, sizes)?;
        let starts = cuda.offsets(&sizes)?;
        launch!(cuda, IVF.fill_bins, config, argument, starts, sizes, binned)?;
        Ok((starts, binned))
    }
}
