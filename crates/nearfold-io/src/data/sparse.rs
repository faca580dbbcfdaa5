//! CSR matrices, built from a file's CSR, CSC or COO arrays, which are checked first.

use std::ops::Range;

use super::sorting::RowSorter;
use crate::error::Parsed;

/// Empty rows and columns take no room in a file, so only this many are accepted, plus a few for each entry. Hashed
/// features have up to 2^24 columns, and raw 10x runs millions of nearly empty rows.
const EMPTY_ROWS_ALLOWED: usize = 1 << 20;
const EMPTY_COLUMNS_ALLOWED: usize = 1 << 24;
const EMPTY_PER_ENTRY: usize = 64;

/// Row `r` has the entries `offsets[r]..offsets[r + 1]`, sorted by column.
#[derive(Debug, PartialEq)]
pub struct Sparse {
    pub offsets: Vec<u64>,
    pub indices: Vec<u32>,
    pub values: Vec<f32>,
    pub columns: usize,
}

/// Some rows of a [`Sparse`]. The offsets need not start at 0.
#[derive(Clone, Copy)]
pub struct SparseRows<'a> {
    pub offsets: &'a [u64],
    pub indices: &'a [u32],
    pub values: &'a [f32],
}

/// The stored values, and the position and `f64` value of those that need a residual.
pub(crate) type Entries = (Vec<f32>, Vec<(usize, f64)>);

/// Refuses a shape that would cost memory out of all proportion to the entries.
pub(crate) fn check_shape([rows, columns]: [usize; 2], entries: usize) -> Parsed<()> {
    let most =
        |free: usize| entries.saturating_mul(EMPTY_PER_ENTRY).saturating_add(free).min(u32::MAX as usize);
    if rows == 0 || columns == 0 {
        return Err(format!("the matrix is empty: {rows} x {columns}"));
    }
    if rows > most(EMPTY_ROWS_ALLOWED) || columns > most(EMPTY_COLUMNS_ALLOWED) {
        return Err(format!("a shape of {rows} x {columns} is implausibly large for {entries} entries"));
    }
    Ok(())
}

/// Refuses offsets that do not cut this many `indices` and `values` into the rows, or columns, of a matrix.
pub(crate) fn check_offsets(
    shape: [usize; 2],
    by_columns: bool,
    offsets: &[u64],
    indices: usize,
    values: usize,
) -> Parsed<()> {
    let [lines, width] = if by_columns { [shape[1], shape[0]] } else { shape };
    check_lengths(shape, by_columns, [offsets.len(), indices, values])?;
    // Each line has an offset in the file, so it counts as an entry.
    check_shape([lines, width], values + lines)?;
    if offsets[0] != 0 || !offsets.is_sorted() || offsets[lines] != values as u64 {
        return Err(format!("the sparse matrix's offsets must increase from 0 to {values}"));
    }
    Ok(())
}

/// Refuses these numbers of offsets, indices and values, if they do not fit the shape or each other.
pub(crate) fn check_lengths(
    [rows, columns]: [usize; 2],
    by_columns: bool,
    [offsets, indices, values]: [usize; 3],
) -> Parsed<()> {
    if offsets.checked_sub(1) != Some(if by_columns { columns } else { rows }) || indices != values {
        return Err(format!(
            "{offsets} offsets, {indices} indices and {values} values do not make a sparse matrix of {rows} x {columns}"
        ));
    }
    Ok(())
}

/// Refuses an index of `width` or more, which is one of the matrix's two sides.
pub(crate) fn check_indices(indices: &[u32], width: usize, [rows, columns]: [usize; 2]) -> Parsed<()> {
    let last = u32::try_from(width - 1).unwrap_or(u32::MAX);
    // A fold has no early exit, so it is vectorised.
    if indices.iter().fold(false, |any, &index| any | (index > last))
        && let Some(index) = indices.iter().find(|&&index| index > last)
    {
        return Err(format!("the index {index} lies outside the sparse matrix of {rows} x {columns}"));
    }
    Ok(())
}

impl SparseRows<'_> {
    fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    pub(super) fn value(&self, row: usize, column: usize) -> f32 {
        let entries = self.entries(row);
        let found = self.indices[entries.clone()].binary_search(&(column as u32));
        found.map_or(0.0, |at| self.values[entries.start + at])
    }

    /// Writes the entries into zeroed dense rows of this many `columns`.
    pub(crate) fn scatter(&self, dense: &mut [f32], columns: usize) {
        for (row, dense) in dense.chunks_exact_mut(columns).enumerate() {
            self.entries(row).for_each(|at| dense[self.indices[at] as usize] = self.values[at]);
        }
    }
}

impl Sparse {
    /// A matrix without rows.
    pub(crate) fn empty(columns: usize) -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new(), columns }
    }

    /// From each row's columns and values.
    fn of_rows(columns: usize, rows: impl Iterator<Item = impl Iterator<Item = (usize, f32)>>) -> Self {
        let mut matrix = Self::empty(columns);
        rows.for_each(|row| matrix.push_row(row));
        matrix
    }

    /// From compressed rows, or compressed columns if `by_columns`, in any order. Duplicates are summed.
    pub(crate) fn compressed(
        shape: [usize; 2],
        by_columns: bool,
        offsets: Vec<u64>,
        indices: Vec<u32>,
        values: Vec<f32>,
    ) -> Parsed<Self> {
        let columns = shape[usize::from(!by_columns)];
        check_offsets(shape, by_columns, &offsets, indices.len(), values.len())?;
        check_indices(&indices, columns, shape)?;
        let matrix = Self { offsets, indices, values, columns };
        Ok(if by_columns { matrix.transposed()? } else { matrix }.sorted())
    }

    /// From each entry's row, column and value, in any order. Duplicates are summed.
    pub(crate) fn of_entries(
        [rows, columns]: [usize; 2],
        entries: impl Iterator<Item = (u32, u32, f32)> + Clone,
    ) -> Parsed<Self> {
        let count = entries.clone().count();
        check_shape([rows, columns], count)?;
        let mut offsets = vec![0_u64; rows + 1];
        for (row, column, _) in entries.clone() {
            if row as usize >= rows || column as usize >= columns {
                return Err(format!("an entry lies outside the sparse matrix of {rows} x {columns}"));
            }
            offsets[row as usize + 1] += 1;
        }
        (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
        let (mut next, mut indices, mut values) = (offsets.clone(), vec![0; count], vec![0.0; count]);
        for (row, column, value) in entries {
            let at = next[row as usize] as usize;
            (indices[at], values[at]) = (column, value);
            next[row as usize] += 1;
        }
        Ok(Self { offsets, indices, values, columns }.sorted())
    }

    pub(crate) fn of_dense(values: &[f32], columns: usize) -> Self {
        let rows = values.chunks_exact(columns);
        Self::of_rows(columns, rows.map(|row| row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0)))
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Each entry's column and value.
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> + Clone {
        let range = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        self.indices[range.clone()]
            .iter()
            .map(|&index| index as usize)
            .zip(self.values[range].iter().copied())
    }

    pub(crate) fn view(&self) -> SparseRows<'_> {
        SparseRows { offsets: &self.offsets, indices: &self.indices, values: &self.values }
    }

    /// The row and column of an entry.
    pub(crate) fn place(&self, entry: usize) -> (usize, usize) {
        (self.offsets.partition_point(|&offset| offset <= entry as u64) - 1, self.indices[entry] as usize)
    }

    fn push_row(&mut self, entries: impl Iterator<Item = (usize, f32)>) {
        for (column, value) in entries {
            self.indices.push(column as u32);
            self.values.push(value);
        }
        self.offsets.push(self.values.len() as u64);
    }

    /// Sorts each row and sums its duplicates, in place.
    fn sorted(mut self) -> Self {
        let (mut sorter, mut from, mut end) = (RowSorter::default(), 0, 0);
        for offset in &mut self.offsets[1..] {
            let row = from..*offset as usize;
            let length = sorter.sort(&mut self.indices[row.clone()], &mut self.values[row], self.columns);
            if end < from {
                self.indices.copy_within(from..from + length, end);
                self.values.copy_within(from..from + length, end);
            }
            (from, end) = (*offset as usize, end + length);
            *offset = end as u64;
        }
        self.indices.truncate(end);
        self.values.truncate(end);
        self
    }

    pub(crate) fn transposed(&self) -> Parsed<Self> {
        let transposed = |row| self.row(row).map(move |(column, value)| (column as u32, row as u32, value));
        Self::of_entries([self.columns, self.rows()], (0..self.rows()).flat_map(transposed))
    }

    pub(crate) fn append(&mut self, rows: SparseRows<'_>) {
        let (first, last, before) =
            (rows.offsets[0], rows.offsets[rows.offsets.len() - 1], self.values.len());
        self.offsets.extend(rows.offsets[1..].iter().map(|offset| offset - first + before as u64));
        self.indices.extend_from_slice(&rows.indices[first as usize..last as usize]);
        self.values.extend_from_slice(&rows.values[first as usize..last as usize]);
    }

    /// The matrix with each column moved to its place among this many `columns`, or left out.
    pub(crate) fn with_columns_moved(&self, places: &[Option<u32>], columns: usize) -> Self {
        let row = |row| self.row(row).filter_map(|(column, value)| Some((places[column]? as usize, value)));
        Self::of_rows(columns, (0..self.rows()).map(row)).sorted()
    }

    /// The matrix with a `value` stored in every row of these sorted columns.
    pub(crate) fn with_full_columns(&self, full: &[usize], value: impl Fn(usize, usize) -> f32) -> Self {
        let row = |row| {
            let (others, value) =
                (self.row(row).filter(|entry| full.binary_search(&entry.0).is_err()), &value);
            others.chain(full.iter().map(move |&column| (column, value(row, column))))
        };
        Self::of_rows(self.columns, (0..self.rows()).map(row)).sorted()
    }

    /// `dropped` is sorted.
    pub(crate) fn without_rows(&self, dropped: &[usize]) -> Self {
        let kept = (0..self.rows()).filter(|row| dropped.binary_search(row).is_err());
        Self::of_rows(self.columns, kept.map(|row| self.row(row)))
    }
}
