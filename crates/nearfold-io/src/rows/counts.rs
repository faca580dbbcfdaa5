//! Decides whether a matrix holds raw counts, and then drops its empty cells and droplets.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::droplets::{self, Barcodes, MIN_BARCODES};
use crate::data::{Assay, Dataset, SparseRows};
use crate::error::{Error, Result, counted, shortened};
use crate::options::{Columns, Counts, ReadOptions};
use crate::request::{Droplets, Request};

const BLOCK_ROWS: usize = 1024;
const LANES: usize = 8;

/// Every `f32` from here on is a whole number, so adding it rounds a smaller one.
const WHOLE_FROM: f32 = 8_388_608.0;

/// A value that is no count, with its row and column.
type Entry = (usize, usize, f32);

fn may_be_counts(dataset: &Dataset, options: &ReadOptions) -> bool {
    options.counts != Counts::Never && dataset.has_genes(options)
}

/// Sets `is_counts`, and returns the number of rows that were dropped for having none. The file has `rows_before`
/// rows above these.
pub(crate) fn apply(request: &Request, dataset: &mut Dataset, rows_before: usize) -> Result<usize> {
    let options = &request.options;
    if may_be_counts(dataset, options) {
        match totals(dataset)? {
            Ok(mut totals) => {
                if !dataset.is_counts {
                    drop_droplets(request, dataset, &mut totals)?;
                }
                dataset.is_counts = true;
                return drop_zeros(dataset, &totals);
            }
            Err(entry) if options.counts == Counts::Always => {
                return Err(refusal(request, dataset, rows_before, entry));
            }
            Err(_) => dataset.is_counts = false,
        }
    }
    dataset.load().map(|()| 0)
}

/// Drops the droplets while the matrix has all its genes, since a real cell may have no counts of a few chosen ones.
/// It is then marked as counts, so that [`apply`] does not look for droplets again.
pub(crate) fn before_choosing_genes(request: &Request, dataset: &mut Dataset) -> Result<()> {
    if may_be_counts(dataset, &request.options)
        && may_have_droplets(dataset)
        && !dataset.is_counts
        // A bad value may be in a gene that is about to go. If not, the next pass names it.
        && let Ok(Ok(mut totals)) = totals(dataset)
    {
        drop_droplets(request, dataset, &mut totals)?;
        dataset.is_counts = true;
    }
    Ok(())
}

/// Drops the cells that have no counts left now that genes are gone, and returns their number.
pub(crate) fn drop_empty(dataset: &mut Dataset) -> Result<usize> {
    totals(dataset)?.map_or(Ok(0), |totals| drop_zeros(dataset, &totals))
}

/// Whether all values are counts, and small enough to have lost nothing as `f32`.
pub(super) fn has_small_counts(dataset: &Dataset) -> Result<bool> {
    Ok(totals(dataset)?.is_ok_and(|totals| totals.iter().all(|&total| total < WHOLE_FROM)))
}

fn drop_zeros(dataset: &mut Dataset, totals: &[f32]) -> Result<usize> {
    dataset.keep_rows(|row| totals[row] > 0.0)
}

/// A table or an array may come in chunks, each of which would get its own cut.
fn may_have_droplets(dataset: &Dataset) -> bool {
    dataset.rows >= MIN_BARCODES && (dataset.assay == Assay::Genes || dataset.is_sparse())
}

fn drop_droplets(request: &Request, dataset: &mut Dataset, totals: &mut Vec<f32>) -> Result<()> {
    if !may_have_droplets(dataset) {
        return Ok(());
    }
    match droplets::judge(totals) {
        Barcodes::Filtered => {}
        Barcodes::CellsFrom(least) => {
            let dropped = dataset.keep_rows(|row| totals[row] >= least)?;
            totals.retain(|&total| total >= least);
            let found = Droplets { sample: request.sample.clone(), dropped, cells: dataset.rows, least };
            request.pool.droplets().push(found);
        }
        Barcodes::Unclear => dataset.warnings.push(request.warning(
            "most barcodes have only 1 or 2 counts, but no gap parts them from the cells, so all are kept; if they \
             are empty droplets, give the filtered matrix",
        )),
    }
    Ok(())
}

/// The line that tells the user of the droplets of all inputs, if there were any.
pub(crate) fn describe_droplets(found: &[Droplets], is_pooled: bool) -> Option<String> {
    let dropped = counted(found.iter().map(|each| each.dropped).sum(), "empty droplet");
    let cells = counted(found.iter().map(|each| each.cells).sum(), "cell");
    let cut = |Droplets { sample, least, .. }: &Droplets| match is_pooled {
        true => format!("{least} counts in {sample}"),
        false => format!("{least} counts"),
    };
    let cuts = shortened(found.iter().map(cut).collect());
    (!found.is_empty())
        .then(|| format!("dropped {dropped}, which leaves {cells}; a droplet has under {cuts}"))
}

/// Each row's total, or else the first value that is negative or not whole.
fn totals(dataset: &Dataset) -> Result<std::result::Result<Vec<f32>, Entry>> {
    let (mut totals, first_bad) = (vec![0.0; dataset.rows], AtomicUsize::new(usize::MAX));
    let scan = |(block, totals): (usize, &mut [f32])| {
        let start = block * BLOCK_ROWS;
        if first_bad.load(Relaxed) < start {
            return Ok(None);
        }
        let found = dataset.with_sparse_rows(start..start + totals.len(), |rows| sum_rows(rows, totals));
        if !matches!(found, Ok(None)) {
            first_bad.fetch_min(start, Relaxed);
        }
        Ok(found?.map(|(row, column, value)| (start + row, column, value)))
    };
    let found: Vec<Result<_>> = totals.par_chunks_mut(BLOCK_ROWS).enumerate().map(scan).collect();
    Ok(found.into_iter().find_map(Result::transpose).transpose()?.map_or(Ok(totals), Err))
}

fn sum_rows(SparseRows { offsets, indices, values }: SparseRows<'_>, totals: &mut [f32]) -> Option<Entry> {
    for (row, (ends, total)) in offsets.windows(2).zip(totals).enumerate() {
        let (start, own) = (ends[0] as usize, &values[ends[0] as usize..ends[1] as usize]);
        // A fold has no early exit, so it is vectorised.
        if !own.iter().fold(true, |all, &value| all & is_count(value)) {
            let at = start + own.iter().position(|&value| !is_count(value))?;
            return Some((row, indices[at] as usize, values[at]));
        }
        let ((runs, rest), mut sums) = (own.as_chunks::<LANES>(), [0.0; LANES]);
        for run in runs {
            sums.iter_mut().zip(run).for_each(|(sum, value)| *sum += value);
        }
        *total = sums.iter().chain(rest).sum();
    }
    None
}

/// `f32::trunc` would be a call for each value on the oldest x86-64.
#[inline]
fn is_count(value: f32) -> bool {
    let is_whole = (value >= WHOLE_FROM) | ((value + WHOLE_FROM) - WHOLE_FROM == value);
    is_whole & (value >= 0.0) & value.is_finite()
}

fn refusal(request: &Request, dataset: &Dataset, rows_before: usize, (row, column, value): Entry) -> Error {
    let (row, column) = (rows_before + dataset.input_row(row) + 1, dataset.reference(column));
    let (options, others) = (&request.options, request.options.other_counts());
    let help = match matches!(options.columns, Columns::Named(_)) || options.expected_columns.is_some() {
        true => format!("the model takes raw counts; if the file has them too, read them with {others}"),
        false => {
            format!("pass --no-counts to embed the values as they are, or read the raw counts with {others}")
        }
    };
    request
        .error(format!("{value} is not a count, which is a whole number from 0 up"))
        .at(format!("row {row}, column {column} (counting from 1)"))
        .with_help(help)
}
