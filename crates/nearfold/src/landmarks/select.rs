//! Chooses a subset of the rows that keeps rare clusters.
//!
//! Rows are split into cells around some probes. The first probes are a uniform sample; each later round adds the
//! farthest row of the widest cells, which is where a rare cluster shows. Most landmarks are then drawn uniformly,
//! so that the map keeps its densities, and the rest equally from each cell.

use std::time::Instant;

use nearfold_core::backend::Backend;
use nearfold_core::options::{DEFAULT_SEED, InputShape, SearchPlan};
use nearfold_core::random::{Key, Purpose};
use nearfold_core::{Context, Measure, Rows, sparse};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use crate::finder::{Finder, Loaded};
use crate::memory;
use crate::opened::on_backend;
use crate::pipeline::Pipeline;
use crate::preprocess::Preprocessor;
use crate::{Engine, Input, Inputs, Landmarks, Result, SearchOptions, Selection, Stage};

const ROUNDS: usize = 3;
const MOST_PROBES_IN_A_ROUND: usize = 128;
/// So that a cell's equal share is at least a few landmarks.
const LANDMARKS_PER_PROBE: usize = 16;
/// The share of the landmarks that is spread equally over the cells.
const EQUAL_SHARE: f64 = 0.25;
/// Enough rows to standardise and reduce by, for choosing landmarks.
const SAMPLE_ROWS: usize = 8192;
const CHUNK_VALUES: usize = 1 << 24;

impl Engine {
    /// Chooses the rows that the `landmarks` option would fit, given the same `search` options and seed. To do the
    /// rest by hand, fit those rows, make a [`model`](Self::model) and [`transform`](Self::transform) the others.
    pub fn select_landmarks<'a>(
        &self,
        data: impl Into<Input<'a>>,
        landmarks: Landmarks,
        search: &SearchOptions,
        seed: impl Into<Option<u64>>,
    ) -> Result<Selection> {
        let data = data.into();
        let plan = search.resolve(Inputs::new(data).given()?)?;
        self.select(data, landmarks.resolve(data.rows())?, &plan, seed.into().unwrap_or(DEFAULT_SEED))
    }

    pub(super) fn select(
        &self,
        data: Input<'_>,
        count: usize,
        plan: &SearchPlan,
        seed: u64,
    ) -> Result<Selection> {
        let (began, cpu, key) = (Instant::now(), self.cpu()?, Key::new(seed, Purpose::Landmarks));
        let used =
            if let Input::Sparse(rows) = data { sparse::used_columns(rows).zip(Some(rows)) } else { None };
        let quantized = used.map(|(used, rows)| sparse::select_columns(rows, &used, false));
        let used = quantized.as_ref().map_or(data, Input::from);
        let host_bytes = memory::admit(Stage::Select, selection_bytes(used, count), self.memory_limit)?;
        data.check_finite("the data")?;
        on_backend!(self.open(count)?, |ref backend, name| {
            let mut pipeline = Pipeline::new(
                self,
                (backend, name),
                "landmarks",
                InputShape::data(data.rows(), data.columns()),
                plan,
            );
            pipeline.report.memory.host_bytes = host_bytes;
            let mut sample = key.child(0).sample(data.rows(), SAMPLE_ROWS.max(plan.pca.unwrap_or(0)));
            sample.extend(cpu.install(|| extreme_rows(used)));
            sample.sort_unstable();
            sample.dedup();
            let preprocessor = pipeline
                .prepare(Rows::select(data, &sample).view().with_origin_of(data), plan, seed)?
                .preprocessor;
            // They describe the sample, and the fit gives its own.
            (pipeline.began, pipeline.report.pca, pipeline.report.warnings) = (began, None, Vec::new());
            pipeline.report.dominant_column = None;
            let measure = Some(Measure::of(plan.metric)).filter(|&measure| measure != Measure::NegativeDot);
            let rows = pipeline.stage(Stage::Select, |backend, context, _| {
                let probes = (count / LANDMARKS_PER_PROBE / ROUNDS).clamp(1, MOST_PROBES_IN_A_ROUND);
                let first = key.child(1).sample(data.rows(), probes);
                let cells = cells(
                    backend,
                    data,
                    (&preprocessor, &cpu),
                    measure.unwrap_or(Measure::Euclidean),
                    first,
                    context,
                )?;
                Ok(draw(&cells, count, key.child(2)))
            })?;
            Ok(Selection { rows, report: pipeline.finish() })
        })
    }
}

/// Each row's cell and priority, each column's extremes, and a copy of the sample or of the `count` chosen rows.
fn selection_bytes(data: Input<'_>, count: usize) -> f64 {
    let (rows, columns) = (data.rows() as f64, data.columns() as f64);
    let row = if let Input::Sparse(data) = data { 8.0 * data.entries() as f64 / rows } else { 4.0 * columns };
    24.0 * rows + 512.0 * columns + row * (count.max(SAMPLE_ROWS + 2 * data.columns()) as f64).min(rows)
}

/// The rows with each column's lowest and highest value. A sample without them may take a rare marker's column for
/// constant, or miss the data's range.
fn extreme_rows(data: Input<'_>) -> Vec<u32> {
    const STRETCHES: usize = 16;
    let size = data.rows().div_ceil(STRETCHES);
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
                Input::Sparse(data) => {
                    data.entries_of(row).for_each(|(column, value)| meet(&mut lowest[column as usize], value))
                }
                Input::Dense(data) => {
                    lowest.iter_mut().zip(data.row(row)).for_each(|(best, &value)| meet(best, value))
                }
                _ => unreachable!("rows in host memory are dense or sparse"),
            }
        }
        lowest.into_flattened()
    };
    let lower = |a: Vec<(f32, u32)>, b: Vec<(f32, u32)>| {
        a.into_iter().zip(b).map(|(a, b)| if b.0 < a.0 { b } else { a }).collect()
    };
    let all = (0..data.rows()).into_par_iter().step_by(size).map(search).reduce_with(lower);
    all.into_iter().flatten().map(|best| best.1).collect()
}

/// Each row's nearest probe, counted over all rounds.
fn cells<B: Backend>(
    backend: &B,
    data: Input<'_>,
    (preprocessor, cpu): (&Preprocessor, &Cpu),
    measure: Measure,
    mut probes: Vec<u32>,
    context: Context<'_>,
) -> Result<Vec<u32>> {
    let (rows, each) = (data.rows(), probes.len());
    let width = if let Input::Sparse(data) = data { 2 * data.entries() / rows } else { data.columns() };
    let chunk_rows = CHUNK_VALUES.div_ceil(width.max(1));
    let (mut cells, mut distances) = (vec![0; rows], vec![f32::INFINITY; rows]);
    for round in 0..ROUNDS {
        let fixed =
            preprocessor.apply(cpu, Rows::select(data, &probes).view().with_origin_of(data))?.into_rows();
        let (finder, loaded) = (Finder::exact(fixed.view(), measure), Loaded::new(backend, fixed.view())?);
        for first in (0..rows).step_by(chunk_rows) {
            context.report(round * rows + first, ROUNDS * rows)?;
            let chunk = preprocessor.apply(cpu, data.slice(first..rows.min(first + chunk_rows)))?;
            let nearest = loaded.nearest(backend, &finder, (chunk.view(), first), 1, Context::default())?;
            for (row, (&probe, &distance)) in
                (first..).zip(nearest.all_indices().iter().zip(nearest.all_distances()))
            {
                if distance < distances[row] {
                    (cells[row], distances[row]) = ((round * each) as u32 + probe, distance);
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
        probes = farthest[..each].iter().map(|&(_, row)| row).collect();
    }
    Ok(cells)
}

/// `count` rows in rising order, by priority sampling.
fn draw(cells: &[u32], count: usize, key: Key) -> Vec<u32> {
    let mut sizes = vec![0usize; ROUNDS * MOST_PROBES_IN_A_ROUND];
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
