//! Exact search: every query against every row.
//!
//! Sums of differences are safe from any offset or outlier, but products take half the arithmetic. So Euclidean
//! rows are first shortlisted by a lower bound made of products. Where that bound cannot prove a query's result
//! exact, the query is searched again with differences.

use nearfold_core::backend::{SearchShape, bytes_of};
use nearfold_core::{Context, MatrixView, Measure, Neighbors, Result};
use rayon::prelude::*;

use super::queries::QuerySet;
use super::rerank::write_nearest;
use super::scan::Scan;
use super::shortlist::Shortlist;
use crate::panels::{TILE_QUERIES, Term};
use crate::parallel::ProgressCounter;
use crate::simd::SimdLevel;

/// Each task packs its rows once, so it needs many queries to repay that.
const TASK_QUERIES: usize = 480;
/// Narrower rows spend their time on the shortlists.
const MIN_PRODUCT_COLUMNS: usize = 24;
/// Enough for a median that outliers cannot move.
const CENTRE_ROWS: usize = 15;

pub(super) fn search(
    simd: SimdLevel,
    data: MatrixView<'_>,
    measure: Measure,
    query_set: &QuerySet<'_>,
    k: usize,
    context: Context<'_>,
) -> Result<Neighbors> {
    let (queries, threads) = (&query_set.rows, rayon::current_num_threads());
    let groups = queries.len().div_ceil(TASK_QUERIES).max(1);
    // With few queries and many rows, the threads divide the rows instead.
    let (groups, parts) = match groups < threads && data.rows() > 4 * queries.len() {
        true => (groups, threads),
        false => (groups.next_multiple_of(threads), 1),
    };
    let step = queries.len().div_ceil(groups).next_multiple_of(TILE_QUERIES).max(1);
    let centre = (measure.is_euclidean() && data.columns() >= MIN_PRODUCT_COLUMNS).then(|| median_row(data));
    let scan = Scan {
        simd,
        data,
        query_set,
        term: Term::of(measure),
        parts,
        counter: ProgressCounter::new(context, queries.len() * data.rows()),
    };

    let (mut indices, mut distances) = (vec![0; queries.len() * k], vec![0.0; queries.len() * k]);
    let outputs = indices.par_chunks_mut(step * k).zip(distances.par_chunks_mut(step * k));
    queries.par_chunks(step).zip(outputs).try_for_each(|(queries, (indices, distances))| {
        let mut pending: Vec<_> =
            queries.iter().copied().zip(indices.chunks_mut(k).zip(distances.chunks_mut(k))).collect();
        if let Some(centre) = &centre {
            let lists = scan.shortlists(queries, shortlist_length(k), Some(centre), 1)?;
            let unproved =
                pending.into_par_iter().zip(lists).filter_map(|((query, (indices, distances)), mut list)| {
                    let bound = list.rejection_bound();
                    write_nearest(
                        simd,
                        data,
                        measure,
                        query_set.source.row(query as usize),
                        &mut list,
                        (indices, distances),
                    );
                    let last = distances[k - 1];
                    let square = if measure == Measure::Euclidean { last * last } else { 2.0 * last };
                    (square >= bound).then_some((query, (indices, distances)))
                });
            pending = unproved.collect();
        }
        if !pending.is_empty() {
            let queries: Vec<u32> = pending.iter().map(|(query, _)| *query).collect();
            let lists = scan.shortlists(&queries, k, None, usize::from(centre.is_none()))?;
            pending.into_par_iter().zip(lists).for_each(|((query, output), mut list)| {
                write_nearest(simd, data, measure, query_set.source.row(query as usize), &mut list, output);
            });
        }
        Ok(())
    })?;
    Ok(Neighbors::from_sorted(indices, distances, queries.len(), k))
}

/// A few spare candidates let the lower bound prove most results.
fn shortlist_length(k: usize) -> usize {
    k + k / 32 + 3
}

/// With so many `queries` in progress at once.
pub(super) fn bytes(threads: usize, SearchShape { rows, columns, k, .. }: SearchShape, queries: f64) -> f64 {
    // Its shortlist, its copy with a bias, and its entry in `pending`.
    let query = Shortlist::bytes(shortlist_length(k))
        + bytes_of::<f32>(columns as f64 + 1.0)
        + size_of::<(u32, &[u32], &[f32])>() as f64;
    bytes_of::<u32>(rows as f64) + queries * query + threads as f64 * Scan::block_bytes(columns)
}

/// The median of a few rows, column by column.
pub(super) fn median_row(data: MatrixView<'_>) -> Vec<f32> {
    let median = |column: usize| {
        let mut values: [f32; CENTRE_ROWS] =
            std::array::from_fn(|at| data.row(at * data.rows() / CENTRE_ROWS)[column]);
        *values.select_nth_unstable_by(CENTRE_ROWS / 2, f32::total_cmp).1
    };
    (0..data.columns()).map(median).collect()
}
