//! Sparse rows with their statistics, as a [`DenseTable`](super::DenseTable) has.

use crate::backend::ColumnStats;
use crate::data::{SparseMatrix, SparseView};

pub struct SparseTable<'a> {
    rows: Storage<'a>,
    pub stats: ColumnStats,
    /// A length in the rows, times this, is a length in the input.
    pub unit: f64,
}

enum Storage<'a> {
    Borrowed(SparseView<'a>),
    Owned(SparseMatrix),
}

impl<'a> SparseTable<'a> {
    /// The values must be finite.
    pub fn load(input: SparseView<'a>) -> Self {
        Self { rows: Storage::Borrowed(input), stats: column_stats(input), unit: 1.0 }
    }

    pub fn new(rows: SparseMatrix, unit: f64) -> Self {
        Self { stats: column_stats(rows.view()), rows: Storage::Owned(rows), unit }
    }

    pub fn view(&self) -> SparseView<'_> {
        match &self.rows {
            Storage::Borrowed(view) => *view,
            Storage::Owned(matrix) => matrix.view(),
        }
    }
}

pub(crate) fn column_stats(matrix: SparseView<'_>) -> ColumnStats {
    let (rows, columns) = (matrix.rows(), matrix.columns());
    let entries = || matrix.indices().iter().map(|&column| column as usize).zip(matrix.values());
    let (mut counts, mut mean, mut variance) = (vec![0; columns], vec![0.0; columns], vec![0.0; columns]);
    let (mut min, mut max) = (vec![f32::INFINITY; columns], vec![f32::NEG_INFINITY; columns]);
    for (column, &value) in entries() {
        counts[column] += 1;
        mean[column] += f64::from(value);
        (min[column], max[column]) = (min[column].min(value), max[column].max(value));
    }
    mean.iter_mut().for_each(|sum| *sum /= rows as f64);
    entries().for_each(|(column, &value)| variance[column] += (f64::from(value) - mean[column]).powi(2));
    for column in 0..columns {
        if counts[column] < rows {
            (min[column], max[column]) = (min[column].min(0.0), max[column].max(0.0));
        }
        let squares = variance[column] + (rows - counts[column]) as f64 * mean[column].powi(2);
        variance[column] = if min[column] == max[column] { 0.0 } else { squares / rows as f64 };
    }
    ColumnStats { mean, variance, min, max }
}
