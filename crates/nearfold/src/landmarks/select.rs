//! Chooses a subset of the rows that keeps rare clusters.
//!
//! Rows are split into cells around some centres. The first centres are a uniform sample; each later round adds the
//! farthest row of the widest cells, which is where a rare cluster shows. Most landmarks are then drawn uniformly,
//! so that the map keeps its densities, and the rest equally from each cell.

use nearfold_core::backend::Kernels;
use nearfold_core::options::{Landmarks, SearchOptions, SearchPlan};
use nearfold_core::random::{Key, Purpose};
use nearfold_core::table::sparse_rows::{select_columns, used_columns};
use nearfold_core::{Context, Input, Measure, Metric, Result, Rows, RowsView, Stage, index};
use rayon::prelude::*;

use crate::call::{Call, Report, Run, on_backend};
use crate::input::Inputs;
use crate::model::mapped;
use crate::neighbors::Reference;
use crate::preprocess::{self, Preprocessor};

const ROUNDS: usize = 3;
const MOST_CENTRES_IN_A_ROUND: usize = 128;
/// So that a cell's equal share is at least a few landmarks.
const LANDMARKS_PER_CENTRE: usize = 16;
/// The share of the landmarks that is spread equally over the cells.
const EQUAL_SHARE: f64 = 0.25;
/// Enough rows to standardise and reduce by, for choosing landmarks.
const SAMPLE_ROWS: usize = 8192;
const CHUNK_VALUES: usize = 1 << 24;

/// The landmarks of a data set.
#[derive(Debug, Clone, PartialEq)]
pub struct Selection {
    rows: Vec<u32>,
    report: Report,
}

impl Selection {
    /// Their rows, in rising order.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The same, without a copy.
    pub fn into_rows(self) -> Vec<u32> {
        self.rows
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

pub fn select(
    call: &Call,
    data: Input<'_>,
    landmarks: Landmarks,
    search: &SearchOptions,
    seed: u64,
) -> Result<Selection> {
    let shape = Inputs::new(data).shape_for(search)?;
    let (plan, count) = (search.resolve(shape)?, landmarks.resolve(shape.rows)?);
    call.describe(shape, &plan);
    Ok(Selection {
        rows: choose(call, data.on_host("the data")?, count, &plan, seed)?,
        report: call.report(),
    })
}

/// `count` rows, in rising order.
pub(super) fn choose(
    call: &Call,
    data: RowsView<'_>,
    count: usize,
    plan: &SearchPlan,
    seed: u64,
) -> Result<Vec<u32>> {
    let compact = match data {
        RowsView::Sparse(rows) => {
            used_columns(rows).map(|used| Rows::Sparse(select_columns(rows, &used, Measure::Euclidean)))
        }
        RowsView::Dense(_) => None,
    };
    let (used, key) = (compact.as_ref().map_or(data, Rows::view), Key::new(seed, Purpose::Landmarks));
    call.check_memory(Stage::Select, selection_bytes(used, count))?;
    mapped::each_block(data, |_, block| block.check_finite("the data"))?;
    if plan.metric == Metric::Hellinger {
        mapped::each_block(data, |_, block| preprocess::check_non_negative(block))?;
    }
    // Large inner products mark long rows, not near ones.
    let measure = Some(Measure::of(plan.metric)).filter(|&measure| measure != Measure::NegativeDot);
    on_backend!(call.open(count, None)?, |backend| Run::new(call, &*backend)?.stage(
        Stage::Select,
        |context| {
            let mut sample = key.child(0).sample(data.rows(), SAMPLE_ROWS.max(plan.pca.unwrap_or(0)));
            sample.extend(call.cpu()?.install(|| extreme_rows(used)));
            sample.sort_unstable();
            sample.dedup();
            let (aside, sample) = (call.unreported(), mapped::select(data, &sample));
            let preprocessor = preprocess::fit(
                &Run::new(&aside, &*backend)?,
                sample.view().with_origin_of(data).into(),
                plan,
                seed,
            )?
            .preprocessor;
            drop(sample);
            let first = key.child(1).sample(
                data.rows(),
                (count / LANDMARKS_PER_CENTRE / ROUNDS).clamp(1, MOST_CENTRES_IN_A_ROUND),
            );
            let cells =
                cells(&*backend, data, &preprocessor, measure.unwrap_or(Measure::Euclidean), first, context)?;
            Ok(draw(&cells, count, key.child(2)))
        }
    ))
}

/// Each row's cell and priority, each column's extremes, and a copy of the sample or of the `count` chosen rows.
fn selection_bytes(data: RowsView<'_>, count: usize) -> f64 {
    let (rows, columns) = (data.rows() as f64, data.columns() as f64);
    let row =
        if let RowsView::Sparse(data) = data { 8.0 * data.entries() as f64 / rows } else { 4.0 * columns };
    24.0 * rows + 512.0 * columns + row * (count.max(SAMPLE_ROWS + 2 * data.columns()) as f64).min(rows)
}

/// The rows with each column's lowest and highest value. A sample without them may take a rare marker's column for
/// constant, or miss the data's range.
fn extreme_rows(data: RowsView<'_>) -> Vec<u32> {
    const STRETCHES: usize = 16;
    let file = mapped::mapped(data);
    let size = file.map_or(data.rows().div_ceil(STRETCHES), |rows| mapped::block_rows(rows.columns()));
    let search = |first: usize| {
        let mut lowest = vec![[(f32::INFINITY, 0u32); 2]; data.columns()];
        for row in first..data.rows().min(first + size) {
            let meet = |[low, high]: &mut [(f32, u32); 2], value: f32| {
                for (best, value) in [(low, value), (high, -value)] {
                    if value < best.0 {
                        *best = (value, row as u32);
                    }
                }
            };
            match data {
                RowsView::Sparse(data) => {
                    data.entries_of(row).for_each(|(column, value)| meet(&mut lowest[column as usize], value))
                }
                RowsView::Dense(data) => {
                    lowest.iter_mut().zip(data.row(row)).for_each(|(best, &value)| meet(best, value))
                }
            }
        }
        file.iter().for_each(|rows| rows.slice(first..rows.rows().min(first + size)).release());
        lowest.into_flattened()
    };
    let lower = |a: Vec<(f32, u32)>, b: Vec<(f32, u32)>| {
        a.into_iter().zip(b).map(|(a, b)| if b.0 < a.0 { b } else { a }).collect()
    };
    let all = (0..data.rows()).into_par_iter().step_by(size).map(search).reduce_with(lower);
    all.into_iter().flatten().map(|best| best.1).collect()
}

/// Each row's nearest centre, counted over all rounds.
fn cells<B: Kernels>(
    backend: &B,
    data: RowsView<'_>,
    preprocessor: &Preprocessor,
    measure: Measure,
    mut centres: Vec<u32>,
    context: Context<'_>,
) -> Result<Vec<u32>> {
    let (rows, each) = (data.rows(), centres.len());
    let width = if let RowsView::Sparse(data) = data { 2 * data.entries() / rows } else { data.columns() };
    let file = mapped::mapped(data);
    let chunk_rows = file.map_or(CHUNK_VALUES.div_ceil(width.max(1)), |_| mapped::block_rows(width));
    let (mut cells, mut distances) = (vec![0; rows], vec![f32::INFINITY; rows]);
    for round in 0..ROUNDS {
        let fixed = preprocessor
            .apply(backend, mapped::select(data, &centres).view().with_origin_of(data))?
            .into_rows();
        let reference = Reference::load(backend, fixed.view(), None)?;
        let index = index::exact(reference.table(), measure);
        for first in (0..rows).step_by(chunk_rows) {
            context.report(round * rows + first, ROUNDS * rows)?;
            let chunk = preprocessor.apply(backend, data.slice(first..rows.min(first + chunk_rows)))?;
            let nearest =
                reference.nearest(backend, &*index, (chunk.view(), first), 1, Context::default())?;
            file.iter().for_each(|file| file.slice(first..rows.min(first + chunk_rows)).release());
            for (row, (&centre, &distance)) in
                (first..).zip(nearest.all_indices().iter().zip(nearest.all_distances()))
            {
                if distance < distances[row] {
                    (cells[row], distances[row]) = ((round * each) as u32 + centre, distance);
                }
            }
        }
        let mut farthest = vec![(0.0, 0); (round + 1) * each];
        for (row, (&cell, &distance)) in (0..).zip(cells.iter().zip(&distances)) {
            if distance > farthest[cell as usize].0 {
                farthest[cell as usize] = (distance, row);
            }
        }
        farthest.sort_by(|a, b| b.0.total_cmp(&a.0));
        centres = farthest[..each].iter().map(|&(_, row)| row).collect();
    }
    Ok(cells)
}

/// `count` rows in rising order, by priority sampling.
fn draw(cells: &[u32], count: usize, key: Key) -> Vec<u32> {
    let mut sizes = vec![0usize; ROUNDS * MOST_CENTRES_IN_A_ROUND];
    cells.iter().for_each(|&cell| sizes[cell as usize] += 1);
    let filled = sizes.iter().filter(|&&size| size > 0).count();
    let chance = |cell: u32| {
        (1.0 - EQUAL_SHARE) / cells.len() as f64 + EQUAL_SHARE / (filled * sizes[cell as usize]) as f64
    };
    let priority =
        |(&cell, row): (&u32, u32)| ((key.bits(u64::from(row)) as f64 / chance(cell)).to_bits(), row);
    let mut rows: Vec<_> = cells.iter().zip(0..).map(priority).collect();
    rows.select_nth_unstable(count - 1);
    let mut chosen: Vec<u32> = rows[..count].iter().map(|entry| entry.1).collect();
    chosen.sort_unstable();
    chosen
}
