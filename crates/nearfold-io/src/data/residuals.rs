//! The residuals of rounding to `f32`, kept for the columns where the lost digits may matter.
//!
//! Such a column lies far from 0 for its spread, as timestamps do, so its values are tightly spaced. A reader
//! converts a block to `f32`, samples each column, and reads only the tightly spaced ones again in `f64`.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::options::ReadOptions;

/// How many values of a column are sampled in each block.
const SAMPLED: usize = 16;

/// Neighbours in a sample are close if they differ by less than this share of their size.
pub(crate) const CLOSE: f64 = 1.0 / 256.0;

/// From here on, `f32` lacks even some whole numbers.
pub(crate) const F32_INTEGER_LIMIT: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// Smaller entries of sparse matrices, such as weights and normalised counts, are too many to keep residuals for.
pub(crate) const MIN_RESIDUAL_ENTRY: f32 = 4096.0;

/// Values that are read again at a time.
const BATCH_VALUES: usize = 1 << 18;

/// How many steps of `f64` lead from `rounded` to `exact`; 0 if they are not the same number.
pub(crate) fn residual(rounded: f32, exact: f64) -> i32 {
    let steps = exact.to_bits().wrapping_sub(f64::from(rounded).to_bits()) as i64;
    if rounded.is_normal() { i32::try_from(steps).unwrap_or(0) } else { 0 }
}

pub(crate) fn with_residual(rounded: f32, residual: i32) -> f64 {
    f64::from_bits(f64::from(rounded).to_bits().wrapping_add_signed(residual.into()))
}

/// A column's residuals, run-length encoded, so that one that is constant costs nothing.
#[derive(Default)]
struct Runs {
    /// The first row of each run, and its residual.
    starts: Vec<(u32, i32)>,
    end: u32,
}

impl Runs {
    /// Rows must come in ascending order.
    fn push(&mut self, row: usize, residual: i32) {
        let Some(end) = u32::try_from(row + 1).ok().filter(|_| residual != 0) else { return };
        if end - 1 > self.end {
            self.starts.push((self.end, 0));
        }
        if self.starts.last().is_none_or(|last| last.1 != residual) {
            self.starts.push((end - 1, residual));
        }
        self.end = end;
    }

    fn get(&self, row: usize) -> i32 {
        if row >= self.end as usize {
            return 0;
        }
        self.starts[self.starts.partition_point(|run| run.0 as usize <= row) - 1].1
    }

    /// Each row that has a residual, and the residual.
    fn cells(&self) -> impl Iterator<Item = (usize, i32)> {
        let ends = self.starts.iter().skip(1).map(|run| run.0).chain([self.end]);
        let runs = self.starts.iter().zip(ends).filter(|(run, _)| run.1 != 0);
        runs.flat_map(|(&(start, residual), end)| (start..end).map(move |row| (row as usize, residual)))
    }
}

/// By column.
#[derive(Default)]
pub(crate) struct Residuals(BTreeMap<usize, Runs>);

impl Residuals {
    /// The residuals of a block of `values` with `width` columns. `read(row, columns)` gives the file's `f64` values,
    /// and is called with sorted columns.
    pub(crate) fn of(
        values: &[f32],
        width: usize,
        options: &ReadOptions,
        read: impl Fn(usize, &[usize]) -> Vec<f64> + Sync,
    ) -> Self {
        Self::of_block(values, width, options, None, read)
    }

    /// The columns that [`of`](Self::of) would choose in a matrix, given the `f64` values of its [`sample`] of rows.
    pub(crate) fn columns_of_sample(exact: &[Vec<f64>]) -> Vec<usize> {
        let values = Vec::from_iter(exact.iter().flatten().map(|&value| value as f32));
        let read = |row: usize, columns: &[usize]| columns.iter().map(|&column| exact[row][column]).collect();
        exact.first().map(|row| tightly_spaced_columns(&values, row.len(), &read)).unwrap_or_default()
    }

    /// As [`of`](Self::of), for a block of a matrix whose columns may have been `chosen` from all its rows.
    pub(crate) fn of_block(
        values: &[f32],
        width: usize,
        options: &ReadOptions,
        chosen: Option<&[usize]>,
        read: impl Fn(usize, &[usize]) -> Vec<f64> + Sync,
    ) -> Self {
        let (all_rows, all_columns) = (0..values.len() / width, 0..width);
        let (rows, columns): (Vec<_>, Vec<_>) = if options.exact {
            (all_rows.collect(), all_columns.collect())
        } else if options.transpose {
            let sample = sample(width);
            let is_wanted = |&row: &usize| {
                may_be_tightly_spaced(sample.iter().map(|&column| values[row * width + column]))
                    && is_tightly_spaced(read(row, &sample), CLOSE)
            };
            (all_rows.into_par_iter().filter(is_wanted).collect(), all_columns.collect())
        } else {
            let columns =
                chosen.map_or_else(|| tightly_spaced_columns(values, width, &read), <[usize]>::to_vec);
            (if columns.is_empty() { Vec::new() } else { all_rows.collect() }, columns)
        };
        let mut runs: Vec<_> = columns.iter().map(|_| Runs::default()).collect();
        for rows in rows.chunks(BATCH_VALUES.div_ceil(columns.len().max(1))) {
            let exact: Vec<_> = rows.par_iter().map(|&row| read(row, &columns)).collect();
            for (&row, exact) in rows.iter().zip(exact) {
                for ((runs, &column), exact) in runs.iter_mut().zip(&columns).zip(exact) {
                    runs.push(row, residual(values[row * width + column], exact));
                }
            }
        }
        Self(columns.into_iter().zip(runs).filter(|(_, runs)| runs.end > 0).collect())
    }

    /// A column's rows must come in ascending order.
    pub(crate) fn push(&mut self, row: usize, column: usize, residual: i32) {
        if residual != 0 {
            self.0.entry(column).or_default().push(row, residual);
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> i32 {
        self.0.get(&column).map_or(0, |runs| runs.get(row))
    }

    pub(crate) fn columns(&self) -> Vec<usize> {
        self.0.keys().copied().collect()
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.values().map(|runs| size_of_val(&runs.starts[..])).sum()
    }

    pub(crate) fn forget(&mut self, column: usize) {
        self.0.remove(&column);
    }

    /// Each row, column and residual, column after column.
    pub(super) fn into_cells(self) -> impl Iterator<Item = (usize, usize, i32)> {
        self.0.into_iter().flat_map(|(column, runs)| {
            runs.cells().map(|(row, residual)| (row, column, residual)).collect::<Vec<_>>()
        })
    }

    /// Puts `other` below the first `rows` rows.
    pub(crate) fn append(&mut self, rows: usize, other: Self) {
        other.into_cells().for_each(|(row, column, residual)| self.push(rows + row, column, residual));
    }

    /// Puts `other` to the right of the first `columns` columns.
    pub(crate) fn put_beside(&mut self, columns: usize, other: Self) {
        self.0.extend(other.0.into_iter().map(|(column, runs)| (columns + column, runs)));
    }

    /// Keeps these distinct columns, in this order.
    pub(crate) fn keep_columns(&mut self, kept: &[usize]) {
        let places = kept.iter().enumerate();
        self.0 = places.filter_map(|(place, column)| Some((place, self.0.remove(column)?))).collect();
    }

    /// `dropped` is sorted.
    pub(crate) fn drop_rows(&mut self, dropped: &[usize]) {
        for (row, column, residual) in std::mem::take(self).into_cells() {
            if let Err(above) = dropped.binary_search(&row) {
                self.push(row - above, column, residual);
            }
        }
    }

    pub(crate) fn transpose(&mut self) {
        std::mem::take(self)
            .into_cells()
            .for_each(|(row, column, residual)| self.push(column, row, residual));
    }
}

/// Indices spread evenly over `length`.
pub(crate) fn sample(length: usize) -> Vec<usize> {
    let count = length.min(SAMPLED);
    (0..count).map(|at| (2 * at + 1) * length / (2 * count)).collect()
}

fn tightly_spaced_columns(
    values: &[f32],
    width: usize,
    read: &(impl Fn(usize, &[usize]) -> Vec<f64> + Sync),
) -> Vec<usize> {
    let rows = sample(values.len() / width);
    let is_candidate =
        |&column: &usize| may_be_tightly_spaced(rows.iter().map(|&row| values[row * width + column]));
    let candidates: Vec<_> = (0..width).into_par_iter().filter(is_candidate).collect();
    if candidates.is_empty() {
        return candidates;
    }
    let exact: Vec<_> = rows.par_iter().map(|&row| read(row, &candidates)).collect();
    let is_wanted = |&at: &usize| is_tightly_spaced(exact.iter().map(|row| row[at]).collect(), CLOSE);
    (0..candidates.len()).into_par_iter().filter(is_wanted).map(|at| candidates[at]).collect()
}

/// A quick test on `f32` values, which cannot tell duplicates from values that rounding merged.
fn may_be_tightly_spaced(sample: impl ExactSizeIterator<Item = f32>) -> bool {
    let (sampled, mut values, mut count) = (sample.len(), [0.0; SAMPLED], 0);
    for value in sample.filter(|value| value.is_normal()) {
        values[count] = f64::from(value);
        count += 1;
    }
    let values = &mut values[..count];
    values.sort_unstable_by(f64::total_cmp);
    values.iter().any(|value| value.abs() >= F32_INTEGER_LIMIT)
        || (4 * count >= sampled && are_close(values, CLOSE))
}

/// Whether the sampled values that rounding changes lie `close` together, in one group or a few. Sentinels such as 0
/// and -1 are exact in `f32`, so they do not count.
pub(crate) fn is_tightly_spaced(mut sample: Vec<f64>, close: f64) -> bool {
    let sampled = sample.len();
    sample.retain(|&value| value.abs() >= F32_INTEGER_LIMIT || residual(value as f32, value) != 0);
    let are_many = 4 * sample.len() >= sampled || sample.iter().any(|value| value.abs() >= F32_INTEGER_LIMIT);
    sample.sort_unstable_by(f64::total_cmp);
    // Duplicates are not harmed by rounding. One value alone may be close to those of other blocks.
    sample.dedup();
    are_many && are_close(&sample, close)
}

/// Whether a third of the gaps between these sorted values are small.
fn are_close(values: &[f64], close: f64) -> bool {
    let small = values.windows(2).filter(|pair| pair[1] - pair[0] < close * pair[0].abs()).count();
    !values.is_empty() && 3 * small >= values.len() - 1
}

/// Whether a sparse matrix's entry keeps its residual. It is judged alone, since entries come in any order.
pub(crate) fn needs_residual(exact: f64) -> bool {
    exact.abs() >= MIN_RESIDUAL_ENTRY.into() && residual(exact as f32, exact) != 0
}
