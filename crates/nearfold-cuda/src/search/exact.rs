//! The exact search: candidates come from the tensor cores, in half precision, and an error bound proves that they
//! hold the true neighbours. Where it cannot, the direct search compares the table's own values in `f32`.

use nearfold_core::backend::{Device, SearchShape, Tables, array_bytes};
use nearfold_core::random::Key;
use nearfold_core::{Context, Measure, Result};

use super::coarse::{CoarseCopy, Normalization, Permutation, gather, shuffled_rows, width_for};
use super::results::{ErrorBound, QueryCost, Results, Retries, batch_bytes};
use super::scanner::{Keep, Scanner};
use super::shortlists::Shortlists;
use crate::device::Dense;
use crate::runtime::{Buffer, Cuda};

/// How many multiply-adds the tensor cores do in the time of one direct term.
pub(super) const DIRECT_COST: f64 = 16.0;
/// Up to this many terms, the direct search is over before a coarse copy is ready.
const FEW_TERMS: usize = 1 << 16;
/// Enough for a median that an outlier cannot move. A poor normalisation costs time, never correctness.
const SAMPLE_ROWS: usize = 15;
/// The query itself, and two rows that the reranking's order of summation might prefer.
const DIRECT_SPARES: usize = 3;
/// The share of the progress bar before the unproven rows are searched again.
const COARSE_SHARE: f64 = 0.8;

/// The work of comparing two rows, in multiply-adds on the tensor cores.
pub(super) fn cost_of_pair(columns: usize, measure: Measure) -> f64 {
    if measure.is_euclidean() { width_for(columns) as f64 } else { columns as f64 * DIRECT_COST }
}

/// The proof needs a gap between the last neighbour and the first row left out.
fn candidates_for(k: usize) -> usize {
    k * 3 / 2 + 16
}

fn query_bytes(keep: usize, rows: usize) -> f64 {
    Shortlists::slot_bytes(Shortlists::capacity(keep, rows))
}

/// The coarse copy with its centre and permutation, the direct search's order of rows, and one batch.
pub(super) fn search_bytes(cuda: &Cuda, shape: SearchShape) -> f64 {
    let SearchShape { rows, columns, queries, others, k, .. } = shape;
    let coarse =
        CoarseCopy::bytes(rows, columns) + array_bytes::<f32>(&[columns]) + array_bytes::<u32>(&[3, rows]);
    // Queries from elsewhere follow a copy of the table, and get a coarse copy of their own.
    let concatenated = if others > 0 { array_bytes::<f32>(&[rows + others, columns]) } else { 0.0 };
    let copies = coarse + concatenated + CoarseCopy::bytes(others, columns);
    copies + batch_bytes(cuda, queries, query_bytes(candidates_for(k), rows))
}

/// With `radii`, a list is sure to have only the neighbours within its row's radius.
pub(super) fn search(results: &Results<'_>, radii: Option<&Buffer<f32>>, context: Context<'_>) -> Result<()> {
    let Results { cuda, table, reference_rows, measure, .. } = *results;
    let outputs = results.all_outputs()?;
    let keep = candidates_for(results.lists.k);
    if !measure.is_euclidean() || keep >= reference_rows || reference_rows * table.columns <= FEW_TERMS {
        return search_directly(results, &outputs, context);
    }
    let normalization = fit_normalization(cuda, table, reference_rows)?;
    let order = Permutation::new(cuda, shuffled_rows(cuda, reference_rows)?)?;
    let coarse = &CoarseCopy::new(cuda, table, &normalization, Some(&order.row_ids))?;
    let retries = Retries::new(results)?;
    let cost = QueryCost { bytes: query_bytes(keep, reference_rows), work: coarse.halves.len() as f64 };
    results.in_batches(&outputs, cost, context.part(0.0, COARSE_SHARE), |batch| {
        let others = (reference_rows < table.rows)
            .then(|| CoarseCopy::new(cuda, table, &normalization, Some(&batch.queries)))
            .transpose()?;
        let (queries, positions) = match &others {
            Some(others) => (others, &cuda.strided_indices(batch.queries.len(), 1)?),
            None => (coarse, &gather(cuda, &order.positions, &batch.queries)?),
        };
        let row_ids = Some(&order.row_ids);
        let scanner =
            Scanner::Coarse { queries, positions: Some(positions), rows: coarse, row_ids, by_dot: false };
        let bound = ErrorBound { coarse: queries, positions, scale: normalization.scale, radii };
        let lists = scanner.empty_lists(cuda, positions.len(), keep)?;
        let first = match radii {
            Some(_) => results.limit_to_radii(batch, &lists, &bound).map(|()| Keep::WithinLimit)?,
            None => Keep::All,
        };
        let lists = scanner.fill(cuda, lists, first)?;
        results.rerank(batch, &lists)?;
        results.collect_retries(batch, &lists, Some(&bound), &retries)
    })?;
    search_directly(results, &retries.into_outputs(cuda)?, context.part(COARSE_SHARE, 1.0))
}

/// Fills the listed rows of the result from direct differences with every row.
pub(super) fn search_directly(
    results: &Results<'_>,
    outputs: &Buffer<u32>,
    context: Context<'_>,
) -> Result<()> {
    let Results { cuda, table, reference_rows, measure, .. } = *results;
    if !outputs.is_empty() {
        let (row_ids, keep) =
            (&shuffled_rows(cuda, reference_rows)?, (results.lists.k + DIRECT_SPARES).min(reference_rows));
        let cost = QueryCost {
            bytes: query_bytes(keep, reference_rows),
            work: table.values.len() as f64 * DIRECT_COST,
        };
        results.in_batches(outputs, cost, context, |batch| {
            let scanner = Scanner::Direct { table, measure, queries: &batch.queries, row_ids };
            results.rerank(batch, &scanner.shortlists(cuda, batch.queries.len(), keep)?)
        })?;
    }
    context.report(1, 1)
}

/// Centres on the median of a few rows, and scales by their median distance from it.
fn fit_normalization(cuda: &Cuda, table: &Dense, rows: usize) -> Result<Normalization> {
    let sample = cuda.download(&cuda.select_rows(table, &Key(0).sample(rows, SAMPLE_ROWS))?)?;
    let rows = || (0..sample.rows()).map(|row| sample.row(row));
    let mut values = Vec::with_capacity(SAMPLE_ROWS);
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
    Normalization::new(cuda, &centre, radius.unwrap_or(1.0))
}
