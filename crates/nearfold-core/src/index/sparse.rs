//! The inverted index through which sparse rows are searched exactly.
//!
//! It finds `‖x − y‖²` as `‖x‖² + ‖y‖² − 2 x·y`, in which a column of huge values would cancel all the others away.
//! Such columns are kept out of the index, and compared by their differences.

use super::traits::{Index, Table};
use crate::backend::{SparseKernels, SparseSearch, Tables};
use crate::context::Context;
use crate::data::{Input, Matrix, Neighbors, SparseMatrix, SparseView};
use crate::error::Result;
use crate::metric::Measure;
use crate::table::column_stats;
use crate::table::sparse_rows::merge_rows;
use crate::threads::Threads;

/// A column is huge at this many times the range of a usual one. Its squares then take 32 of a sum's 46 to 53 bits.
const HUGE: f32 = 65_536.0;
/// Every pair of rows pays for a huge column, so only this many that are mostly zero are set apart.
const MOST_THIN_COLUMNS: usize = 16;

/// Prepared rows, listed under each column; see [`SparseSearch::postings`].
pub struct SparseIndex {
    columns: SparseMatrix,
    norms: Vec<f64>,
    huge_columns: Vec<u32>,
    huge_values: Matrix,
    measure: Measure,
}

impl SparseIndex {
    pub fn new(rows: SparseView<'_>, measure: Measure) -> Self {
        Self::new_on(rows, measure, Threads::one())
    }

    pub fn new_on(rows: SparseView<'_>, measure: Measure, threads: &Threads) -> Self {
        let huge_columns = huge_columns(rows, measure);
        let (usual, huge_values) = split(rows, &huge_columns);
        let rows = usual.as_ref().map_or(rows, SparseMatrix::view);
        let mut columns =
            if measure == Measure::Chebyshev { rows.to_matrix() } else { rows.transposed_on(threads) };
        if let Some(column) = imaginary_column(rows, measure) {
            let count = columns.view().row(column as usize).0.len();
            columns.values_mut().iter_mut().rev().take(count).for_each(|value| *value = -*value);
        }
        let norms = threads.map(rows.split(threads), |part| norms(rows.slice(part), measure)).concat();
        Self { columns, norms, huge_columns, huge_values, measure }
    }

    /// The `k` nearest rows to each query. With `among_themselves`, the queries are the rows from the first on.
    pub fn search<B: SparseKernels>(
        &self,
        backend: &B,
        queries: SparseView<'_>,
        among_themselves: bool,
        k: usize,
        context: Context<'_>,
    ) -> Result<B::Neighbors> {
        self.with_search(queries, among_themselves, k, |search| backend.search_sparse(search, context))
    }

    /// The `k` nearest others of some of the indexed `rows`.
    pub fn search_rows<B: SparseKernels>(
        &self,
        backend: &B,
        rows: SparseView<'_>,
        queries: &[u32],
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let found = self.search(backend, rows.select(queries).view(), false, k + 1, context)?;
        let found = backend.download_neighbors(found)?;
        let others = |(at, &query): (usize, &u32)| {
            let entries = found.indices(at).iter().copied().zip(found.distances(at).iter().copied());
            entries.filter(move |entry| entry.0 != query).take(k)
        };
        let (indices, distances) = queries.iter().enumerate().flat_map(others).unzip();
        Ok(Neighbors::from_sorted(indices, distances, queries.len(), k))
    }

    /// The pairs of entries that share a column, which a search of all rows visits.
    pub(super) fn shared_entries(&self) -> f64 {
        let columns = self.columns.view();
        (0..columns.rows()).map(|column| (columns.row(column).0.len() as f64).powi(2)).sum()
    }

    /// The norms of the indexed `rows`, and their imaginary column. `None` if a huge column would swamp their sums.
    pub(super) fn plain_norms(&self, rows: SparseView<'_>) -> Option<(&[f64], Option<u32>)> {
        self.huge_columns.is_empty().then(|| (&self.norms[..], imaginary_column(rows, self.measure)))
    }

    /// Calls `work` with that search as a kernel takes it.
    pub fn with_search<T>(
        &self,
        queries: SparseView<'_>,
        among_themselves: bool,
        k: usize,
        work: impl FnOnce(&SparseSearch<'_>) -> T,
    ) -> T {
        let (usual, huge_values) = split(queries, &self.huge_columns);
        let queries = usual.as_ref().map_or(queries, SparseMatrix::view);
        let search = SparseSearch {
            queries,
            query_norms: &norms(queries, self.measure),
            dense_queries: huge_values.view(),
            postings: self.columns.view(),
            row_norms: &self.norms,
            dense_columns: self.huge_values.view(),
            measure: self.measure,
            among_themselves,
            k,
        };
        work(&search)
    }

    /// The distance between two prepared `rows`, from their differences and without an index.
    pub fn distance(rows: SparseView<'_>, measure: Measure, [a, b]: [usize; 2]) -> f32 {
        let (imaginary, mut shared, mut apart) = (imaginary_column(rows, measure), 0.0, 0.0);
        merge_rows(rows.row(a), rows.row(b), |column, v, w| {
            let (v, w) = (f64::from(v), f64::from(w));
            shared = match measure {
                Measure::Chebyshev => (v - w).abs().max(shared),
                _ => shared + measure.shared_term(v, w),
            };
            let term = measure.shared_term((v - w).abs(), (v - w).abs());
            apart += if Some(column) == imaginary { -term } else { term };
        });
        measure.sparse_distance(shared, shared, shared, apart.max(0.0) as f32)
    }
}

impl<B: SparseKernels + Tables> Index<B> for SparseIndex {
    fn query(
        &self,
        backend: &B,
        _table: Table<'_, '_, B>,
        queries: Input<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let Input::Sparse(queries) = queries else { panic!("the queries must be sparse") };
        backend.download_neighbors(self.search(backend, queries, false, k, context)?)
    }
}

/// In rising order.
fn huge_columns(rows: SparseView<'_>, measure: Measure) -> Vec<u32> {
    if !(measure.is_euclidean() || measure == Measure::Manhattan) {
        return Vec::new();
    }
    let stats = column_stats(rows);
    let mut ranges: Vec<f32> =
        stats.max.iter().zip(&stats.min).map(|(max, min)| max - min).filter(|&range| range > 0.0).collect();
    if ranges.is_empty() {
        return Vec::new();
    }
    let quartile = ranges.len() / 4;
    let limit = HUGE * *ranges.select_nth_unstable_by(quartile, f32::total_cmp).1;
    let size = |column: u32| stats.max[column as usize].max(-stats.min[column as usize]);
    let real = 0..imaginary_column(rows, measure).unwrap_or(rows.columns() as u32);
    // Unit rows are all of one size, so there it shows only beside the row's other values.
    let mut swamps_a_row = vec![false; rows.columns()];
    if measure == Measure::HalfSquared {
        (0..rows.rows()).filter_map(|row| swamping_column(rows, row)).for_each(|at| swamps_a_row[at] = true);
    }
    let mut huge: Vec<u32> =
        real.filter(|&column| size(column) > limit || swamps_a_row[column as usize]).collect();
    huge.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    // Of values of one size, this holds where at least half of them are stored.
    let is_full = |column: u32| stats.mean[column as usize].powi(2) >= stats.variance[column as usize];
    let mut thin = 0;
    huge.retain(|&column| {
        thin += usize::from(!is_full(column));
        is_full(column) || thin <= MOST_THIN_COLUMNS
    });
    huge.sort_unstable();
    huge
}

fn swamping_column(rows: SparseView<'_>, row: usize) -> Option<usize> {
    let (column, largest) = rows.entries_of(row).max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
    let next =
        rows.entries_of(row).filter(|entry| entry.0 != column).map(|entry| entry.1.abs()).fold(0.0, f32::max);
    (next > 0.0 && largest.abs() > HUGE * next).then_some(column as usize)
}

/// The rows without the `huge` columns, if there are any, and a row of values for each of those.
fn split(rows: SparseView<'_>, huge: &[u32]) -> (Option<SparseMatrix>, Matrix) {
    let mut values = Matrix::from_fn(huge.len(), rows.rows(), |_, _| 0.0);
    if huge.is_empty() {
        return (None, values);
    }
    let mut usual = SparseMatrix::with_capacity(rows.columns(), rows);
    for row in 0..rows.rows() {
        usual.push_row(rows.entries_of(row).filter(|&(column, value)| {
            huge.binary_search(&column).map(|at| values.values_mut()[at * rows.rows() + row] = value).is_err()
        }));
    }
    (Some(usual), values)
}

/// See [`crate::table::sparse_rows::unit_rows`].
fn imaginary_column(rows: SparseView<'_>, measure: Measure) -> Option<u32> {
    (measure == Measure::HalfSquared).then(|| rows.columns() as u32 - 1)
}

/// What the search adds up for a row and its copy, in the same order, so that their distance is exactly 0.
fn norms(rows: SparseView<'_>, measure: Measure) -> Vec<f64> {
    if measure == Measure::Chebyshev {
        let largest = |row| rows.row(row).1.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        return (0..rows.rows()).map(|row| largest(row).into()).collect();
    }
    let imaginary = imaginary_column(rows, measure);
    let term = |(column, value): (u32, f32)| match f64::from(value) {
        // It counts the row's entries in the columns that were left out.
        value if measure == Measure::Hamming && column == 0 => value,
        value if Some(column) == imaginary => -value * value,
        value => measure.shared_term(value, value),
    };
    (0..rows.rows()).map(|row| rows.entries_of(row).map(term).sum()).collect()
}
