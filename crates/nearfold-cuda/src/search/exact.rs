//! The exact search: candidates from the tensor cores where a bound proves them, direct differences elsewhere.

use nearfold_core::backend::{Device, Tables};
use nearfold_core::random::{Key, even_stride};
use nearfold_core::{Context, Measure, Result};

use super::answers::{Answers, Cost, Proof, Unsettled};
use super::coarse::{Coarse, Frame, Order, count_in_strides, gather, width_for};
use super::scanner::Scanner;
use super::shortlists::Shortlists;
use crate::runtime::Buffer;
use crate::{Cuda, Dense};

/// How many multiply-adds the tensor cores do in the time of one direct term.
pub(super) const DIRECT_COST: f64 = 16.0;
/// Up to this many terms, the direct search is over before a coarse copy is ready.
const FEW_TERMS: usize = 1 << 16;
/// Enough for a median that an outlier cannot move. A poor frame costs time, never correctness.
const FRAME_ROWS: usize = 15;
/// The query itself, and two rows that the ranking's order of summation might prefer.
const DIRECT_SPARES: usize = 3;
/// The share of the progress bar before the unproven rows are done again.
const COARSE_SHARE: f64 = 0.8;

/// The work of comparing two rows, in multiply-adds on the tensor cores.
pub(super) fn cost_of_pair(columns: usize, measure: Measure) -> f64 {
    if measure.is_euclidean() { width_for(columns) as f64 } else { columns as f64 * DIRECT_COST }
}

pub(super) fn search(answers: &Answers<'_>, context: Context<'_>) -> Result<()> {
    let Answers { cuda, table, listable, measure, .. } = *answers;
    let outputs = answers.all_outputs()?;
    // The proof needs a gap between the last neighbour and the first row left out.
    let keep = answers.lists.k * 3 / 2 + 16;
    if !measure.is_euclidean() || keep >= listable || listable * table.columns <= FEW_TERMS {
        return search_directly(answers, &outputs, context);
    }
    let (frame, order) = (frame_of(cuda, table, listable)?, Order::new(cuda, scattered(cuda, listable)?)?);
    let coarse = &Coarse::new(cuda, table, &frame, Some(&order.numbers))?;
    let unsettled = Unsettled::new(answers)?;
    let cost = Cost { keys: Shortlists::capacity(keep, listable), work: coarse.halves.len() as f64 };
    answers.in_batches(&outputs, cost, context.part(0.0, COARSE_SHARE), |batch| {
        let others = (listable < table.rows)
            .then(|| Coarse::new(cuda, table, &frame, Some(&batch.queries)))
            .transpose()?;
        let (queries, places) = match &others {
            Some(others) => (others, &count_in_strides(cuda, batch.queries.len(), 1)?),
            None => (coarse, &gather(cuda, &order.places, &batch.queries)?),
        };
        let numbers = Some(&order.numbers);
        let scanner = Scanner::Coarse { queries, places: Some(places), rows: coarse, numbers, by_dot: false };
        let lists = Shortlists::of_all_rows(cuda, &scanner, places.len(), keep)?;
        answers.rank(batch, &lists)?;
        answers.review(batch, &lists, Some(Proof { coarse: queries, places, scale: frame.scale }), &unsettled)
    })?;
    search_directly(answers, &unsettled.into_outputs(cuda)?, context.part(COARSE_SHARE, 1.0))
}

/// Fills the listed rows of the result from direct differences with every row.
pub(super) fn search_directly(
    answers: &Answers<'_>,
    outputs: &Buffer<u32>,
    context: Context<'_>,
) -> Result<()> {
    let Answers { cuda, table, listable, measure, .. } = *answers;
    if !outputs.is_empty() {
        let (numbers, keep) = (&scattered(cuda, listable)?, (answers.lists.k + DIRECT_SPARES).min(listable));
        let cost = Cost {
            keys: Shortlists::capacity(keep, listable),
            work: table.values.len() as f64 * DIRECT_COST,
        };
        answers.in_batches(outputs, cost, context, |batch| {
            let scanner = Scanner::Direct { table, measure, queries: &batch.queries, numbers };
            answers.rank(batch, &Shortlists::of_all_rows(cuda, &scanner, batch.queries.len(), keep)?)
        })?;
    }
    context.report(1, 1)
}

/// The rows in steps of the golden ratio, so that any first part of them is an even sample of a sorted table.
fn scattered(cuda: &Cuda, rows: usize) -> Result<Buffer<u32>> {
    let golden = (rows as f64 / std::f64::consts::GOLDEN_RATIO) as usize;
    count_in_strides(cuda, rows, even_stride(golden, rows))
}

/// Centres on the median of a few rows, and scales by their median distance from it.
fn frame_of(cuda: &Cuda, table: &Dense, rows: usize) -> Result<Frame> {
    let sample = cuda.download(&cuda.select_rows(table, &Key(0).sample(rows, FRAME_ROWS))?)?;
    let rows = || (0..sample.rows()).map(|row| sample.row(row));
    let mut values = Vec::with_capacity(FRAME_ROWS);
    let mut median = |of: &mut dyn Iterator<Item = f32>| {
        values.clear();
        values.extend(of);
        values.sort_unstable_by(f32::total_cmp);
        values.get(values.len() / 2).copied()
    };
    let centre: Vec<f32> =
        (0..table.columns).filter_map(|column| median(&mut rows().map(|row| row[column]))).collect();
    let radius_of = |row: &[f32]| row.iter().zip(&centre).map(|(x, c)| (x - c) * (x - c)).sum::<f32>().sqrt();
    let radius = median(&mut rows().map(radius_of).filter(|&radius| radius > 0.0));
    Frame::new(cuda, &centre, radius.unwrap_or(1.0))
}
