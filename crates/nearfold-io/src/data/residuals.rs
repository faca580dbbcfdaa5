//! What narrowing to `f32` took from the values, kept for the columns where it may matter.
//!
//! Such a column lies far from 0 for its spread, as timestamps do, so that its values crowd together. A reader
//! narrows a block of rows as ever, a few of them are looked at, and only the crowded columns are read again.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::options::ReadOptions;

/// The values of a column that are looked at, in each block.
const SAMPLED: usize = 16;

/// Neighbours in a sample are close if they differ by less than this share of their size.
pub(crate) const CLOSE: f64 = 1.0 / 256.0;

/// From here on, `f32` lacks even some whole numbers.
pub(crate) const LARGE: f64 = (1 << f32::MANTISSA_DIGITS) as f64;

/// Smaller entries of sparse matrices, such as weights and normalised counts, are too many to remember.
pub(crate) const SMALLEST_KEPT_ENTRY: f32 = 4096.0;

/// Values that are read again at a time.
const BATCH_VALUES: usize = 1 << 18;

/// How many steps of `f64` lead from `narrow` to `exact`; 0 if they are not the same number.
pub(crate) fn remainder(narrow: f32, exact: f64) -> i32 {
    let steps = exact.to_bits().wrapping_sub(f64::from(narrow).to_bits()) as i64;
    if narrow.is_normal() { i32::try_from(steps).unwrap_or(0) } else { 0 }
}

pub(crate) fn restored(narrow: f32, remainder: i32) -> f64 {
    f64::from_bits(f64::from(narrow).to_bits().wrapping_add_signed(remainder.into()))
}

/// A column's remainders, run-length encoded, so that one that is constant costs nothing.
#[derive(Default)]
struct Runs {
    /// The first row of each run, and its remainder.
    starts: Vec<(u32, i32)>,
    end: u32,
}

impl Runs {
    /// Rows must come in rising order.
    fn push(&mut self, row: usize, remainder: i32) {
        let Some(end) = u32::try_from(row + 1).ok().filter(|_| remainder != 0) else { return };
        if end - 1 > self.end {
            self.starts.push((self.end, 0));
        }
        if self.starts.last().is_none_or(|last| last.1 != remainder) {
            self.starts.push((end - 1, remainder));
        }
        self.end = end;
    }

    fn get(&self, row: usize) -> i32 {
        if row >= self.end as usize {
            return 0;
        }
        self.starts[self.starts.partition_point(|run| run.0 as usize <= row) - 1].1
    }

    /// The rows that have a remainder, with it.
    fn cells(&self) -> impl Iterator<Item = (usize, i32)> {
        let ends = self.starts.iter().skip(1).map(|run| run.0).chain([self.end]);
        let runs = self.starts.iter().zip(ends).filter(|(run, _)| run.1 != 0);
        runs.flat_map(|(&(start, remainder), end)| (start..end).map(move |row| (row as usize, remainder)))
    }
}

/// By column.
#[derive(Default)]
pub(crate) struct Remainders(BTreeMap<usize, Runs>);

impl Remainders {
    /// Of a block of `values`, `width` to a row. `read` gives a row's values in some columns, which rise,
    /// as the file has them.
    pub(crate) fn of(
        values: &[f32],
        width: usize,
        options: &ReadOptions,
        read: impl Fn(usize, &[usize]) -> Vec<f64> + Sync,
    ) -> Self {
        let (all_rows, all_columns) = (0..values.len() / width, 0..width);
        let (rows, columns): (Vec<_>, Vec<_>) = if options.exact {
            (all_rows.collect(), all_columns.collect())
        } else if options.transpose {
            let sample = sample(width);
            let is_wanted = |&row: &usize| {
                may_be_crowded(sample.iter().map(|&column| values[row * width + column]))
                    && is_crowded(read(row, &sample), CLOSE)
            };
            (all_rows.into_par_iter().filter(is_wanted).collect(), all_columns.collect())
        } else {
            let columns = crowded_columns(values, width, &read);
            (if columns.is_empty() { Vec::new() } else { all_rows.collect() }, columns)
        };
        let mut runs: Vec<_> = columns.iter().map(|_| Runs::default()).collect();
        for rows in rows.chunks(BATCH_VALUES.div_ceil(columns.len().max(1))) {
            let exact: Vec<_> = rows.par_iter().map(|&row| read(row, &columns)).collect();
            for (&row, exact) in rows.iter().zip(exact) {
                for ((runs, &column), exact) in runs.iter_mut().zip(&columns).zip(exact) {
                    runs.push(row, remainder(values[row * width + column], exact));
                }
            }
        }
        Self(columns.into_iter().zip(runs).filter(|(_, runs)| runs.end > 0).collect())
    }

    /// A column's rows must come in rising order.
    pub(crate) fn push(&mut self, row: usize, column: usize, remainder: i32) {
        if remainder != 0 {
            self.0.entry(column).or_default().push(row, remainder);
        }
    }

    pub(crate) fn get(&self, row: usize, column: usize) -> i32 {
        self.0.get(&column).map_or(0, |runs| runs.get(row))
    }

    pub(crate) fn columns(&self) -> Vec<usize> {
        self.0.keys().copied().collect()
    }

    pub(crate) fn forget(&mut self, column: usize) {
        self.0.remove(&column);
    }

    /// Each row, column and remainder, column after column.
    fn into_cells(self) -> impl Iterator<Item = (usize, usize, i32)> {
        self.0.into_iter().flat_map(|(column, runs)| {
            runs.cells().map(|(row, remainder)| (row, column, remainder)).collect::<Vec<_>>()
        })
    }

    /// Puts `other` below the first `rows` rows.
    pub(crate) fn append(&mut self, rows: usize, other: Self) {
        other.into_cells().for_each(|(row, column, remainder)| self.push(rows + row, column, remainder));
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

    /// `dropped` rises.
    pub(crate) fn drop_rows(&mut self, dropped: &[usize]) {
        for (row, column, remainder) in std::mem::take(self).into_cells() {
            if let Err(above) = dropped.binary_search(&row) {
                self.push(row - above, column, remainder);
            }
        }
    }

    pub(crate) fn transpose(&mut self) {
        std::mem::take(self)
            .into_cells()
            .for_each(|(row, column, remainder)| self.push(column, row, remainder));
    }
}

/// Places spread evenly over `length`.
pub(crate) fn sample(length: usize) -> Vec<usize> {
    let count = length.min(SAMPLED);
    (0..count).map(|at| (2 * at + 1) * length / (2 * count)).collect()
}

fn crowded_columns(
    values: &[f32],
    width: usize,
    read: &(impl Fn(usize, &[usize]) -> Vec<f64> + Sync),
) -> Vec<usize> {
    let rows = sample(values.len() / width);
    let is_candidate = |&column: &usize| may_be_crowded(rows.iter().map(|&row| values[row * width + column]));
    let candidates: Vec<_> = (0..width).into_par_iter().filter(is_candidate).collect();
    if candidates.is_empty() {
        return candidates;
    }
    let exact: Vec<_> = rows.par_iter().map(|&row| read(row, &candidates)).collect();
    let is_wanted = |&at: &usize| is_crowded(exact.iter().map(|row| row[at]).collect(), CLOSE);
    (0..candidates.len()).into_par_iter().filter(is_wanted).map(|at| candidates[at]).collect()
}

/// The quick test, on a sample of narrowed values. These cannot tell repeats from values that were merged.
fn may_be_crowded(sample: impl ExactSizeIterator<Item = f32>) -> bool {
    let (sampled, mut values, mut count) = (sample.len(), [0.0; SAMPLED], 0);
    for value in sample.filter(|value| value.is_normal()) {
        values[count] = f64::from(value);
        count += 1;
    }
    let values = &mut values[..count];
    values.sort_unstable_by(f64::total_cmp);
    values.iter().any(|value| value.abs() >= LARGE) || (4 * count >= sampled && are_close(values, CLOSE))
}

/// Whether the values of a sample that narrowing changes lie `close` together, in one group or a few. Marks
/// such as 0 and -1 do not count, since it leaves them as they are.
pub(crate) fn is_crowded(mut sample: Vec<f64>, close: f64) -> bool {
    let sampled = sample.len();
    sample.retain(|&value| value.abs() >= LARGE || remainder(value as f32, value) != 0);
    let are_many = 4 * sample.len() >= sampled || sample.iter().any(|value| value.abs() >= LARGE);
    sample.sort_unstable_by(f64::total_cmp);
    // Repeats lose nothing among themselves. One value alone may be close to those of other blocks.
    sample.dedup();
    are_many && are_close(&sample, close)
}

/// Whether a third of the gaps between these rising values are small.
fn are_close(values: &[f64], close: f64) -> bool {
    let small = values.windows(2).filter(|pair| pair[1] - pair[0] < close * pair[0].abs()).count();
    !values.is_empty() && 3 * small >= values.len() - 1
}

/// Whether a sparse matrix's entry is remembered. It is judged alone, since entries come in any order.
pub(crate) fn is_kept_entry(exact: f64) -> bool {
    exact.abs() >= SMALLEST_KEPT_ENTRY.into() && remainder(exact as f32, exact) != 0
}
