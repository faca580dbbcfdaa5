//! An inverted file: k-means cells over the rows, or over their projection.

use nearfold_core::backend::{ColumnMap, Device, IvfPlan, SearchProfile, SearchShape, Tables, array_bytes};
use nearfold_core::{Context, Measure, Result};

use super::exact;
use super::queries::QuerySet;
use crate::device::{Dense, NeighborLists};
use crate::kernels::{IVF, TILE};
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};
use crate::sort::{self, Buckets};

/// Later rounds of k-means hardly lower the probes needed.
const KMEANS_ROUNDS: usize = 6;

pub struct IvfIndex {
    pub(super) measure: Measure,
    /// The map that centres a row, and the axes.
    pub(super) projection: Option<(Buffer<[f32; 2]>, Dense)>,
    /// The projected rows, or else the table itself.
    pub(super) coarse: Dense,
    pub(super) centres: Dense,
    pub(super) cell_of: Buffer<u32>,
    pub(super) cells: Buckets,
    /// The cells' sizes, in rising order.
    pub(super) sizes: Vec<usize>,
    /// Each tile's cell, and its first member.
    pub(super) tiles: Buffer<[u32; 2]>,
}

/// What an index holds. It may do without a projection, so its centres are counted in all columns.
pub(super) fn bytes(SearchShape { rows, columns, .. }: SearchShape, profile: SearchProfile) -> f64 {
    let SearchProfile { cells, widest_projection: width, .. } = profile;
    let projection = array_bytes::<[f32; 2]>(&[columns]) + array_bytes::<f32>(&[columns, width]);
    let (coarse, centres) = (array_bytes::<f32>(&[rows, width]), array_bytes::<f32>(&[cells, columns]));
    let (cell_of_and_members, starts) = (array_bytes::<u32>(&[2, rows]), array_bytes::<u32>(&[cells + 1]));
    let tiles = array_bytes::<[u32; 2]>(&[rows / TILE + cells]);
    projection + coarse + centres + cell_of_and_members + starts + tiles
}

/// What building takes besides: the training rows of k-means, and assigning rows to cells or grouping them.
pub(super) fn building_bytes(
    gpu: &Wgpu,
    SearchShape { rows, columns, .. }: SearchShape,
    profile: SearchProfile,
) -> f64 {
    let training = array_bytes::<f32>(&[rows.min(profile.cells * IvfPlan::TRAINING_ROWS_PER_CELL), columns]);
    let assigning = NeighborLists::bytes(rows, 1) + exact::bytes(gpu, rows, profile.cells, 1);
    training + assigning.max(sort::bytes(rows))
}

impl IvfIndex {
    pub(super) fn build(gpu: &Wgpu, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Self> {
        let (projection, coarse) = match &plan.projection {
            Some(axes) => {
                let centring = ColumnMap::centred_on(&plan.centre);
                let (map, axes) = (gpu.buffer_of(&centring.pairs())?, gpu.upload(axes.view())?);
                let coarse = gpu.times(table, &map, &axes)?;
                (Some((map, axes)), coarse)
            }
            None => (None, table.clone()),
        };
        let centres = learn_centres(gpu, &coarse, plan, context)?;
        let cell_of = nearest_centres(gpu, &coarse, &centres, plan.measure)?;
        let cells = gpu.group(&cell_of, centres.rows)?;
        let (mut sizes, mut tiles) = (Vec::new(), Vec::new());
        for (cell, ends) in (0..).zip(gpu.read(&cells.starts)?.windows(2)) {
            sizes.push((ends[1] - ends[0]) as usize);
            tiles.extend((ends[0]..ends[1]).step_by(TILE).map(|first| [cell, first]));
        }
        sizes.sort_unstable();
        let tiles = gpu.buffer_of(&tiles)?;
        Ok(Self { measure: plan.measure, projection, coarse, centres, cell_of, cells, sizes, tiles })
    }

    /// The queries, projected as the rows were.
    pub(super) fn coarsen(&self, gpu: &Wgpu, query_set: &QuerySet) -> Result<QuerySet> {
        let source = match &self.projection {
            Some(_) if query_set.among_themselves => self.coarse.clone(),
            Some((map, axes)) => gpu.times(&query_set.source, map, axes)?,
            None => query_set.source.clone(),
        };
        Ok(QuerySet { source, ..query_set.clone() })
    }
}

fn learn_centres(gpu: &Wgpu, coarse: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Dense> {
    let (training, cells) = (gpu.select_rows(coarse, &plan.training_rows)?, plan.cells);
    let seeds: Vec<u32> = (0..cells).map(|cell| (cell * training.rows / cells) as u32).collect();
    let centres = gpu.select_rows(&training, &seeds)?;
    for round in 0..KMEANS_ROUNDS {
        context.report(round, KMEANS_ROUNDS)?;
        let Buckets { members, starts } =
            gpu.group(&nearest_centres(gpu, &training, &centres, plan.measure)?, cells)?;
        launch!(gpu, IVF => move_centres,
            LaunchConfig::threads(centres.values.len()).with_cost(20 * training.rows / cells);
            table = training.values, members, cell_starts = starts, centres = centres.values,
            cells, columns = centres.columns)?;
    }
    Ok(centres)
}

fn nearest_centres(gpu: &Wgpu, rows: &Dense, centres: &Dense, measure: Measure) -> Result<Buffer<u32>> {
    // By inner products, the longest centres would take all the rows.
    let measure = if measure == Measure::Manhattan { measure } else { Measure::HalfSquared };
    Ok(exact::search(gpu, &QuerySet::others(gpu, rows.clone())?, centres, measure, 1, Context::default())?
        .indices)
}
