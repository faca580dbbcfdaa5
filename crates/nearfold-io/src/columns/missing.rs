//! Values that are not finite. Readers refuse them, or pass on NaN for a missing one to be dropped or filled.

use std::ops::ControlFlow;
use std::path::Path;

use rayon::prelude::*;

use crate::data::{Dataset, Residuals, residual};
use crate::error::{Error, Result, counted};
use crate::options::{Missing, ReadOptions};

pub(crate) const HELP: &str = "drop such rows with --missing drop, or fill them in with --missing mean";

/// Values that one task checks.
const CHECKED_VALUES: usize = 1 << 14;

/// The row, column and value of the first entry that the options refuse.
pub(crate) fn first_refused(dataset: &Dataset, options: &ReadOptions) -> Result<Option<(usize, usize, f32)>> {
    let first_in = |values: &[f32]| {
        // A fold has no early exit, so it is vectorised.
        let is_bad = |run: &[f32]| run.iter().fold(false, |bad, &value| bad | options.refuses(value));
        let start = values.par_chunks(CHECKED_VALUES).position_first(is_bad)? * CHECKED_VALUES;
        Some(start + values[start..].iter().position(|&value| options.refuses(value))?)
    };
    let found = if dataset.is_large() {
        let check =
            |first, block: &[f32]| match (options.progress.report(first, dataset.rows), first_in(block)) {
                (Err(stopped), _) => ControlFlow::Break(Err(stopped)),
                (_, Some(at)) => ControlFlow::Break(Ok(first * dataset.columns + at)),
                _ => ControlFlow::Continue(()),
            };
        dataset.visit_blocks(0..dataset.rows, check).transpose()?
    } else {
        // A streamed matrix is checked as it is read.
        first_in(if dataset.is_streamed() { &[] } else { dataset.values() })
    };
    Ok(found.map(|at| {
        let (row, column) =
            dataset.sparse().map_or((at / dataset.columns, at % dataset.columns), |sparse| sparse.place(at));
        (row, column, dataset.values()[at])
    }))
}

/// `row` counts from 0, and `value` is as the file has it.
pub(crate) fn refusal(path: &Path, row: usize, column: &str, value: f64) -> Error {
    let error = match value {
        _ if value.is_nan() => Error::new(path, "NaN or null is not a finite number").with_help(HELP),
        _ if value.is_finite() => Error::new(path, format!("{value:e} is beyond the range of 32-bit floats")),
        _ => Error::new(path, "the value is infinite, or beyond the range of 32-bit floats"),
    };
    error.at(format!("row {}, column {column} (counting from 1)", row + 1))
}

/// Returns the number of rows that were dropped.
pub(crate) fn handle(path: &Path, dataset: &mut Dataset, options: &ReadOptions) -> Result<usize> {
    match options.missing {
        Missing::Error => {}
        Missing::Keep => restore_square(dataset)?,
        Missing::Mean => fill_with_means(path, dataset)?,
        Missing::Drop => return drop_incomplete(dataset),
    }
    Ok(0)
}

/// Makes a triangle of distances square again: its one blank line was skipped, and a trailing delimiter added a
/// column.
fn restore_square(dataset: &mut Dataset) -> Result<()> {
    let (rows, columns) = (dataset.rows, dataset.columns);
    if columns <= rows || dataset.is_sparse() {
        return Ok(());
    }
    let is_blank = |column| (0..rows).all(|row| dataset.value(row, column).is_nan());
    // Without its first row, a lower triangle has distances where the diagonal would be.
    let lacks_first_row = 2 * (0..rows).filter(|&row| dataset.value(row, row) > 0.0).count() > rows
        && (0..rows).all(|row| dataset.value(row, row + 1).is_nan());
    let skipped = lacks_first_row.then_some(0).or((is_blank(0) && !is_blank(rows)).then_some(rows));
    let skipped = skipped.filter(|_| dataset.text().is_empty());
    let side = rows + usize::from(skipped.is_some());
    if !(side..columns).all(is_blank) {
        return Ok(());
    }
    dataset.keep_columns(&Vec::from_iter(0..side))?;
    if let Some(row) = skipped {
        if dataset.is_large() {
            dataset.values = dataset.rewritten(side * side, |first, block, made| {
                made.extend_from_slice(block);
                // The blank row is the first or the last.
                if row == first || row == first + block.len() / side {
                    made.splice((row - first) * side..(row - first) * side, vec![f32::NAN; side]);
                }
            })?;
        } else {
            dataset.values_mut().splice(row * side..row * side, vec![f32::NAN; side]);
        }
        (dataset.rows, dataset.residuals) = (side, Residuals::default());
    }
    Ok(())
}

/// Returns the number of rows that were dropped.
pub(crate) fn drop_incomplete(dataset: &mut Dataset) -> Result<usize> {
    let mut complete = Vec::new();
    match dataset.sparse() {
        Some(sparse) => complete.par_extend(
            (0..dataset.rows).into_par_iter().map(|row| !sparse.row(row).any(|(_, value)| value.is_nan())),
        ),
        None => dataset.each_run(|_, run| {
            complete.par_extend(
                run.par_chunks(dataset.columns).map(|row| !row.iter().any(|value| value.is_nan())),
            );
        }),
    }
    dataset.keep_rows(|row| complete[row])
}

pub(crate) fn report_dropped(
    path: &Path,
    dropped: usize,
    kept: usize,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if kept == 0 && dropped > 0 {
        return Err(Error::new(path, "every row has a missing value")
            .with_help("leave out the columns that have many with --exclude, or pass --missing mean"));
    }
    if dropped > 0 {
        warnings.push(format!("dropped {dropped} of {} for missing values", counted(dropped + kept, "row")));
    }
    Ok(())
}

fn fill_with_means(path: &Path, dataset: &mut Dataset) -> Result<()> {
    if dataset.all_values(0..dataset.rows, |value| !value.is_nan()) {
        return Ok(());
    }
    let (rows, columns) = (dataset.rows, dataset.columns);
    let indices = dataset.sparse().map(|sparse| sparse.indices.clone());
    let column_of = |at: usize| indices.as_ref().map_or(at % columns, |indices| indices[at] as usize);
    let (mut sums, mut gaps) = (vec![0.0; columns], vec![0; columns]);
    dataset.each_run(|first, run| {
        for (at, &value) in (first..).zip(run) {
            if value.is_nan() { gaps[column_of(at)] += 1 } else { sums[column_of(at)] += f64::from(value) }
        }
    });
    if let Some(column) = gaps.iter().position(|&gaps| gaps == rows) {
        let name = dataset.reference(column);
        return Err(Error::new(path, format!("column {name} has no values to take the mean of"))
            .with_help(format!("leave it out with --exclude {name}")));
    }
    let mean = |column: usize| (sums[column] / (rows - gaps[column]) as f64) as f32;
    let mut residuals = Residuals::default();
    for column in dataset.residuals.columns() {
        let exact = || (0..rows).map(|row| dataset.exact(row, column));
        let sum: f64 = exact().filter(|value| !value.is_nan()).sum();
        let of_mean = residual(mean(column), sum / (rows - gaps[column]) as f64);
        for (row, value) in exact().enumerate() {
            let own = if value.is_nan() { of_mean } else { dataset.residuals.get(row, column) };
            residuals.push(row, column, own);
        }
    }
    dataset.residuals = residuals;
    dataset.edit_runs(|first, run| {
        (first..)
            .zip(run)
            .filter(|(_, value)| value.is_nan())
            .for_each(|(at, value)| *value = mean(column_of(at)));
    })?;
    let filled = counted(gaps.iter().sum(), "missing value");
    dataset.warnings.push(format!("filled in {filled} with the column's mean"));
    Ok(())
}
