//! One file's share of a streamed matrix: the rows and columns that are kept of it, and how they are read and checked.

use std::ops::Range;
use std::path::PathBuf;

use super::sorting::RowSorter;
use super::sparse::{Sparse, SparseRows, check_indices};
use crate::error::Parsed;

/// The place of a column that is not kept.
const LEFT_OUT: u32 = u32::MAX;

/// The entries of a compressed sparse matrix, as a file has them. Many threads read at once.
pub(crate) trait EntrySource: Send + Sync {
    /// Fills both slices with the entries from `first` on.
    fn read(&self, first: usize, indices: &mut [u32], values: &mut [f32]) -> Parsed<()>;

    /// The position, index and `f64` value of each of these entries that needs a residual.
    fn exact(&self, entries: Range<usize>) -> Parsed<Vec<(usize, u32, f64)>>;
}

/// Rows that are pooled with streamed ones. Their residuals stay with the dataset.
impl EntrySource for (Vec<u32>, Vec<f32>) {
    fn read(&self, first: usize, indices: &mut [u32], values: &mut [f32]) -> Parsed<()> {
        indices.copy_from_slice(&self.0[first..][..indices.len()]);
        values.copy_from_slice(&self.1[first..][..values.len()]);
        Ok(())
    }

    fn exact(&self, _: Range<usize>) -> Parsed<Vec<(usize, u32, f64)>> {
        Ok(Vec::new())
    }
}

/// A buffer for some rows. The entries beyond the last offset are left from earlier use, which saves clearing them.
#[derive(Default)]
pub(super) struct Block {
    offsets: Vec<u64>,
    indices: Vec<u32>,
    values: Vec<f32>,
    sorter: RowSorter,
    /// The row in its file, the column and the value of the first entry that is not finite.
    pub(super) not_finite: Option<(usize, usize, f32)>,
}

impl Block {
    pub(super) fn clear(&mut self) {
        self.offsets.clear();
        self.offsets.push(0);
        self.not_finite = None;
    }

    fn end(&self) -> usize {
        self.offsets[self.offsets.len() - 1] as usize
    }

    pub(super) fn rows(&self) -> SparseRows<'_> {
        let end = self.end();
        SparseRows { offsets: &self.offsets, indices: &self.indices[..end], values: &self.values[..end] }
    }
}

pub(super) struct Part {
    pub(super) path: PathBuf,
    source: Box<dyn EntrySource>,
    offsets: Vec<u64>,
    /// How many columns the file has.
    columns: usize,
    /// The file's rows that are kept, in rising order.
    pub(super) rows: Vec<u32>,
    /// The place of each of the file's columns, unless all have their own.
    places: Option<Vec<u32>>,
}

impl Part {
    /// The offsets must have been checked.
    pub(super) fn new(
        path: PathBuf,
        source: Box<dyn EntrySource>,
        offsets: Vec<u64>,
        columns: usize,
    ) -> Self {
        Self { path, source, rows: (0..offsets.len() as u32 - 1).collect(), offsets, columns, places: None }
    }

    pub(super) fn in_memory(Sparse { offsets, indices, values, columns }: Sparse) -> Self {
        Self::new(PathBuf::new(), Box::new((indices, values)), offsets, columns)
    }

    /// Moves each column to its new place, or leaves it out.
    pub(super) fn move_columns(&mut self, new: &[Option<u32>]) {
        let places = self.places.get_or_insert_with(|| (0..self.columns as u32).collect());
        for place in places.iter_mut().filter(|place| **place != LEFT_OUT) {
            *place = new[*place as usize].unwrap_or(LEFT_OUT);
        }
        self.places.take_if(|places| places.iter().copied().eq(0..self.columns as u32));
    }

    /// The runs of adjacent rows of the file that make up these kept `rows`.
    fn runs(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let runs = self.rows[rows].chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| run[0] as usize..run[0] as usize + run.len())
    }

    fn entries(&self, run: &Range<usize>) -> Range<usize> {
        self.offsets[run.start] as usize..self.offsets[run.end] as usize
    }

    /// Adds these kept `rows` to `block`, sorted, as rows of a matrix with this many `columns`.
    pub(super) fn read(&self, rows: Range<usize>, columns: usize, block: &mut Block) -> Parsed<()> {
        for run in self.runs(rows) {
            let (entries, start) = (self.entries(&run), block.end());
            let end = start + entries.len();
            if block.values.len() < end {
                block.indices.resize(end, 0);
                block.values.resize(end, 0.0);
            }
            self.source.read(entries.start, &mut block.indices[start..end], &mut block.values[start..end])?;
            for row in run {
                let own = self.entries(&(row..row + 1));
                let from = start + own.start - entries.start;
                self.finish_row(row, from..from + own.len(), columns, block)?;
            }
        }
        Ok(())
    }

    /// Makes the `entries` of the block, which are the file's `row`, its next row. All the steps find them in the cache.
    fn finish_row(&self, row: usize, entries: Range<usize>, columns: usize, block: &mut Block) -> Parsed<()> {
        check_indices(&block.indices[entries.clone()], self.columns, [self.offsets.len() - 1, self.columns])?;
        let start = block.end();
        let (indices, values) =
            (&mut block.indices[start..entries.end], &mut block.values[start..entries.end]);
        let (from, mut length) = (entries.start - start, entries.len());
        if let Some(places) = &self.places {
            length = 0;
            for at in from..indices.len() {
                let place = places[indices[at] as usize];
                (indices[length], values[length]) = (place, values[at]);
                length += usize::from(place != LEFT_OUT);
            }
        } else if from > 0 {
            indices.copy_within(from.., 0);
            values.copy_within(from.., 0);
        }
        let length = block.sorter.sort(&mut indices[..length], &mut values[..length], columns);
        let values = &values[..length];
        if !values.iter().fold(true, |all, value| all & value.is_finite()) && block.not_finite.is_none() {
            let at = values.iter().position(|value| !value.is_finite());
            block.not_finite = at.map(|at| (row, indices[at] as usize, values[at]));
        }
        block.offsets.push((start + length) as u64);
        Ok(())
    }

    /// The kept row, the column and the `f64` value of the entries in these `rows` that need a residual.
    pub(super) fn exact(&self, rows: Range<usize>) -> Parsed<Vec<(usize, usize, f64)>> {
        let (mut found, mut first) = (Vec::new(), rows.start);
        for run in self.runs(rows) {
            for (at, index, value) in self.source.exact(self.entries(&run))? {
                let row =
                    first + self.offsets[run.clone()].partition_point(|&offset| offset <= at as u64) - 1;
                let place = self.places.as_ref().map_or(index, |places| places[index as usize]);
                found.extend((place != LEFT_OUT).then_some((row, place as usize, value)));
            }
            first += run.len();
        }
        Ok(found)
    }
}
