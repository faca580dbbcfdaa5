//! Matrices in compressed sparse rows, owned and borrowed.

use std::ops::Range;

use super::matrix::{Matrix, MatrixView, first_not_finite};
use crate::error::{Error, Result};
use crate::threads::Threads;

/// A matrix in compressed sparse rows that owns its entries. Each row's columns rise.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseMatrix {
    offsets: Vec<u64>,
    indices: Vec<u32>,
    values: Vec<f32>,
    columns: usize,
}

impl SparseMatrix {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`, in any order. Repeated entries are added up.
    pub fn new(offsets: Vec<u64>, indices: Vec<u32>, values: Vec<f32>, columns: usize) -> Result<Self> {
        let raw = SparseView { offsets: &offsets, indices: &indices, values: &values, columns, origin: None };
        raw.check_bounds()?;
        if offsets[0] == 0 && raw.entries() == values.len() && raw.first_unsorted_row().is_none() {
            return Ok(Self { offsets, indices, values, columns });
        }
        let (mut sorted, mut entries) = (Self::empty(columns), Vec::new());
        for row in 0..raw.rows() {
            entries.clear();
            entries.extend(raw.entries_of(row));
            entries.sort_by_key(|entry| entry.0);
            let repeats = entries.chunk_by(|a, b| a.0 == b.0);
            sorted.push_row(repeats.map(|same| (same[0].0, same.iter().map(|entry| entry.1).sum())));
        }
        Ok(sorted)
    }

    /// A matrix without rows.
    #[doc(hidden)]
    pub fn empty(columns: usize) -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new(), columns }
    }

    /// The same, with room for as many rows and entries as `like` has.
    #[doc(hidden)]
    pub fn with_capacity(columns: usize, like: SparseView<'_>) -> Self {
        let mut matrix = Self::empty(columns);
        matrix.reserve(like.rows(), like.entries());
        matrix
    }

    /// Makes room for just so many more rows and entries.
    #[doc(hidden)]
    pub fn reserve(&mut self, rows: usize, entries: usize) {
        self.offsets.reserve_exact(rows);
        self.indices.reserve_exact(entries);
        self.values.reserve_exact(entries);
    }

    /// The columns must rise and lie within the matrix.
    #[doc(hidden)]
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f32)>) {
        for (column, value) in entries {
            debug_assert!((column as usize) < self.columns);
            self.indices.push(column);
            self.values.push(value);
        }
        self.offsets.push(self.values.len() as u64);
    }

    /// The rows of all `parts`, which have so many columns.
    #[doc(hidden)]
    pub fn stacked(parts: Vec<Self>, columns: usize) -> Self {
        let mut whole = Self::empty(columns);
        let total = |count: fn(&SparseView<'_>) -> usize| parts.iter().map(|part| count(&part.view())).sum();
        whole.reserve(total(|part| part.rows()), total(|part| part.entries()));
        for Self { offsets, indices, values, .. } in parts {
            whole.offsets.extend(offsets[1..].iter().map(|offset| offset + whole.values.len() as u64));
            whole.indices.extend(indices);
            whole.values.extend(values);
        }
        whole
    }

    /// The entries of `matrix` that are not 0.
    pub fn from_dense(matrix: MatrixView<'_>) -> Self {
        let mut sparse = Self::empty(matrix.columns());
        for row in 0..matrix.rows() {
            sparse.push_row((0..).zip(matrix.row(row).iter().copied()).filter(|entry| entry.1 != 0.0));
        }
        sparse
    }

    /// Borrows the matrix.
    pub fn view(&self) -> SparseView<'_> {
        let Self { offsets, indices, values, columns } = self;
        SparseView { offsets, indices, values, columns: *columns, origin: None }
    }

    /// The stored values, row after row, to change.
    #[doc(hidden)]
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Gives up the offsets, the column indices and the values.
    pub fn into_parts(self) -> (Vec<u64>, Vec<u32>, Vec<f32>) {
        (self.offsets, self.indices, self.values)
    }
}

/// A borrowed matrix in compressed sparse rows. Each row's columns rise.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SparseView<'a> {
    offsets: &'a [u64],
    indices: &'a [u32],
    values: &'a [f32],
    columns: usize,
    pub(crate) origin: Option<&'a [f64]>,
}

impl<'a> SparseView<'a> {
    /// Row `r` has the entries `offsets[r]..offsets[r + 1]`. [`SparseMatrix::new`] takes unsorted rows too.
    pub fn new(offsets: &'a [u64], indices: &'a [u32], values: &'a [f32], columns: usize) -> Result<Self> {
        let view = Self { offsets, indices, values, columns, origin: None };
        view.check_bounds()?;
        match view.first_unsorted_row() {
            Some(row) => Err(Error::Data(format!("the columns of sparse row {row} do not rise"))),
            None => Ok(view),
        }
    }

    /// Says that `origin` was subtracted from each row before it was rounded; see [`choose_origin`](crate::choose_origin).
    /// In a column with an origin, a row without an entry lies at that origin.
    pub fn with_origin(self, origin: &'a [f64]) -> Result<Self> {
        Ok(Self { origin: super::origin::checked(origin, self.columns)?, ..self })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.span(0..self.rows()).len()
    }

    /// One row's columns and values. Panics if there is no such row.
    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [f32]) {
        let span = self.span(row..row + 1);
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The same, in pairs.
    #[inline]
    #[doc(hidden)]
    pub fn entries_of(&self, row: usize) -> impl Iterator<Item = (u32, f32)> + Clone + use<'a> {
        let (columns, values) = self.row(row);
        columns.iter().copied().zip(values.iter().copied())
    }

    /// Where [`row`](Self::row) first reads, for a prefetch.
    #[doc(hidden)]
    #[inline]
    pub fn offset_address(&self, row: usize) -> *const u64 {
        &self.offsets[row]
    }

    /// Where each row starts among the stored entries, and the last ends.
    pub fn offsets(&self) -> impl ExactSizeIterator<Item = u64> + use<'a> {
        let first = self.offsets[0];
        self.offsets.iter().map(move |offset| offset - first)
    }

    /// The column of every stored entry, row after row.
    pub fn indices(&self) -> &'a [u32] {
        &self.indices[self.span(0..self.rows())]
    }

    /// The value of every stored entry, row after row.
    pub fn values(&self) -> &'a [f32] {
        &self.values[self.span(0..self.rows())]
    }

    /// Some consecutive rows. Panics if there are no such rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { offsets: &self.offsets[rows.start..=rows.end], ..*self }
    }

    /// Copies the matrix.
    pub fn to_matrix(&self) -> SparseMatrix {
        let (indices, values) = (self.indices().to_vec(), self.values().to_vec());
        SparseMatrix { offsets: self.offsets().collect(), indices, values, columns: self.columns }
    }

    /// A copy of the listed rows.
    #[doc(hidden)]
    pub fn select(&self, rows: &[u32]) -> SparseMatrix {
        let mut chosen = SparseMatrix::empty(self.columns);
        rows.iter().for_each(|&row| chosen.push_row(self.entries_of(row as usize)));
        chosen
    }

    /// Copies the matrix with its zeros written out.
    #[doc(hidden)]
    pub fn to_dense(&self) -> Matrix {
        let mut dense = Matrix::from_fn(self.rows(), self.columns, |_, _| 0.0);
        for (row, out) in dense.values_mut().chunks_exact_mut(self.columns.max(1)).enumerate() {
            self.entries_of(row).for_each(|(column, value)| out[column as usize] = value);
        }
        dense
    }

    /// Whether every stored value is 1.
    #[doc(hidden)]
    pub fn is_binary(&self) -> bool {
        // Without an early exit within a block, so that it is done in vectors.
        self.values().chunks(1024).all(|block| block.iter().fold(true, |all, &value| all & (value == 1.0)))
    }

    /// The rows, in parts with about as many entries each.
    #[doc(hidden)]
    pub fn split(&self, threads: &Threads) -> Vec<Range<usize>> {
        threads.split(self.rows(), |row| self.offsets[row] - self.offsets[0])
    }

    /// A copy with a row for each column. Panics if a `u32` cannot count the rows.
    #[doc(hidden)]
    pub fn transposed(&self) -> SparseMatrix {
        self.transposed_on(Threads::one())
    }

    /// The same. Each thread reads all rows, and fills its own columns.
    #[doc(hidden)]
    pub fn transposed_on(&self, threads: &Threads) -> SparseMatrix {
        let rows = u32::try_from(self.rows()).expect("rows are counted in 32 bits");
        let mut offsets = vec![0u64; self.columns + 1];
        self.indices().iter().for_each(|&column| offsets[column as usize + 1] += 1);
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let (mut indices, mut values) = (vec![0; self.entries()], vec![0.0; self.entries()]);
        let mut rest = (&mut indices[..], &mut values[..]);
        let part = |columns: Range<usize>| {
            let own = ..(offsets[columns.end] - offsets[columns.start]) as usize;
            (columns, rest.0.split_off_mut(own).zip(rest.1.split_off_mut(own)).expect("it has all entries"))
        };
        let parts = threads.split(self.columns, |column| offsets[column]).into_iter().map(part).collect();
        threads.map(parts, |(columns, (indices, values))| {
            let mut places =
                Vec::from_iter(offsets[columns.clone()].iter().map(|at| at - offsets[columns.start]));
            for row in 0..rows {
                let (all, stored) = self.row(row as usize);
                let first = all.partition_point(|&column| (column as usize) < columns.start);
                for (&column, &value) in all[first..].iter().zip(&stored[first..]) {
                    let Some(place) = places.get_mut(column as usize - columns.start) else { break };
                    (indices[*place as usize], values[*place as usize]) = (row, value);
                    *place += 1;
                }
            }
        });
        SparseMatrix { offsets, indices, values, columns: self.rows() }
    }

    /// Names the first NaN or infinity, calling the matrix `input`.
    #[doc(hidden)]
    pub fn check_finite(&self, input: &'static str) -> Result<()> {
        let Some(at) = first_not_finite(self.values()) else { return Ok(()) };
        let row = self.offsets.partition_point(|&offset| offset <= self.offsets[0] + at as u64) - 1;
        Err(Error::NotFinite { input, row, column: self.indices()[at] as usize })
    }

    #[inline]
    fn span(&self, rows: Range<usize>) -> Range<usize> {
        self.offsets[rows.start] as usize..self.offsets[rows.end] as usize
    }

    fn first_unsorted_row(&self) -> Option<usize> {
        (0..self.rows()).find(|&row| !self.row(row).0.is_sorted_by(|a, b| a < b))
    }

    fn check_bounds(&self) -> Result<()> {
        let (indices, values, columns) = (self.indices.len(), self.values.len(), self.columns);
        let problem = if indices != values {
            format!("{indices} column indices but {values} values")
        } else if columns > MAX_COLUMNS {
            format!("{columns} columns; the limit is {MAX_COLUMNS}")
        } else if !self.offsets.is_sorted() || self.offsets.last().is_none_or(|&end| end > values as u64) {
            format!("row offsets that do not rise within its {values} entries")
        } else if let Some(column) = self.indices().iter().find(|&&column| column as usize >= columns) {
            format!("an entry in column {column} (counted from 0), but only {columns} columns")
        } else {
            return Ok(());
        };
        Err(Error::Data(format!("the sparse matrix has {problem}")))
    }
}

/// Unit rows take two more columns, which a `u32` must still count.
const MAX_COLUMNS: usize = u32::MAX as usize - 2;

impl<'a> From<&'a SparseMatrix> for SparseView<'a> {
    fn from(matrix: &'a SparseMatrix) -> Self {
        matrix.view()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsorted_and_repeated_entries_are_merged_and_survive_two_transposes() {
        let matrix =
            SparseMatrix::new(vec![0, 3, 3, 4], vec![2, 0, 2, 1], vec![1.0, 2.0, 4.0, 8.0], 3).unwrap();
        assert_eq!(matrix.view().to_dense().values(), [2.0, 0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 8.0, 0.0]);
        assert_eq!(matrix.view().transposed().view().transposed(), matrix);
        assert_eq!(matrix.view().slice(1..3).to_matrix().into_parts(), (vec![0, 0, 1], vec![1], vec![8.0]));
    }

    #[test]
    fn threads_change_neither_a_transpose_nor_a_stack_of_parts() {
        let stored = |row: usize, column: usize| (row * 31 + column * column) % 7 < 3 + column % 2;
        let dense =
            Matrix::from_fn(2100, 900, |row, at| if stored(row, at) { (row + at + 1) as f32 } else { 0.0 });
        let (whole, threads) = (SparseMatrix::from_dense(dense.view()), &Threads::new(3));
        let rows = whole.view().slice(5..2100);
        let expected = Matrix::from_fn(900, 2095, |column, row| dense.row(row + 5)[column]);
        assert_eq!(rows.transposed_on(threads), SparseMatrix::from_dense(expected.view()));
        let parts = Vec::from_iter(rows.split(threads).into_iter().map(|part| rows.slice(part).to_matrix()));
        assert_eq!((parts.len(), SparseMatrix::stacked(parts, 900)), (3, rows.to_matrix()));
    }

    #[test]
    fn broken_arrays_are_refused() {
        for (offsets, indices, cause) in [
            (vec![], vec![0], "offsets"),
            (vec![0, 2], vec![0], "offsets"),
            (vec![1, 0], vec![0], "offsets"),
            (vec![0, 1], vec![3], "column 3"),
            (vec![0, 1], vec![0, 1], "2 column indices"),
        ] {
            let error = SparseMatrix::new(offsets, indices, vec![1.0], 3).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
