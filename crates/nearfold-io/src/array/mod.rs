//! Binary arrays (NPY, NPZ and IDX) as matrices, with no copy where their layout allows.

mod element;
mod npy;
mod npz;
mod npz_writer;

use std::ops::Range;

use rayon::prelude::*;

use crate::dataset::{Dataset, TextColumn, Values};
use crate::error::{Parsed, Result};
use crate::missing;
use crate::options::{Parts, Request};
use crate::remainders::Remainders;
use crate::selection::{Role, Selection, with_role};
use crate::source::Source;

pub(crate) use element::{Element, Kind, index};
pub(crate) use npy::{MAGIC as NPY_MAGIC, write_header};
pub(crate) use npz::{Archive, read_npz};
pub(crate) use npz_writer::NpzWriter;
pub use npz_writer::{write_sparse, write_sparse_dataset};

/// Each row holds all that has one first index, in C's order: an image becomes its pixels.
pub(crate) struct Array {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) element: Element,
    shape: Vec<usize>,
    column_major: bool,
    data: Source,
}

impl Array {
    /// Checks the shape against the bytes from `start` on, so that no later step trusts a false size.
    fn new(
        element: Element,
        shape: &[u64],
        column_major: bool,
        source: &Source,
        start: usize,
    ) -> Parsed<Self> {
        let length = source.len() - start;
        let size =
            shape.iter().try_fold(element.size as u64, |size, &length| size.checked_mul(length.max(1)));
        let size = size.map(|size| if shape.contains(&0) { 0 } else { size });
        let data = source.part(start, length).filter(|_| size == Some(length as u64)).ok_or_else(|| {
            let shape = shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ");
            format!(
                "the header promises {shape} values of {} bytes, but {length} bytes follow it",
                element.size
            )
        })?;
        let shape: Vec<_> = shape.iter().map(|&length| length as usize).collect();
        let (rows, columns) = (shape.first().copied().unwrap_or(1), shape.iter().skip(1).product());
        let column_major = column_major && shape.iter().filter(|&&length| length > 1).count() > 1;
        // An empty array's other lengths are not vouched for.
        let (rows, columns) = if length == 0 { (0, 0) } else { (rows, columns) };
        Ok(Self { rows, columns, element, shape, column_major, data })
    }

    #[inline]
    fn item(&self, row: usize, column: usize) -> &[u8] {
        let index = if self.column_major {
            let (mut rest, mut turned) = (column, 0);
            for &length in self.shape[2..].iter().rev() {
                (turned, rest) = (turned * length + rest % length, rest / length);
            }
            (turned * self.shape[1] + rest) * self.rows + row
        } else {
            row * self.columns + column
        };
        &self.data[index * self.element.size..][..self.element.size]
    }

    #[inline]
    fn number(&self, row: usize, column: usize) -> f64 {
        self.element.number(self.item(row, column))
    }

    /// The first column, as text.
    pub(crate) fn texts(&self) -> Vec<String> {
        (0..self.rows).map(|row| self.element.text(self.item(row, 0))).collect()
    }

    /// These rows as they lie in the file, if that is already a row-major `f32` matrix.
    fn floats(&self, rows: &Range<usize>) -> Option<Source> {
        let row_bytes = self.columns * self.element.size;
        let part = self.data.part(rows.start * row_bytes, rows.len() * row_bytes)?;
        let is_aligned = bytemuck::try_cast_slice::<u8, f32>(&part).is_ok();
        (self.element.is_native_f32() && !self.column_major && is_aligned).then_some(part)
    }
}

pub(crate) fn read_npy(request: &Request, source: &Source) -> Result<Parts> {
    Ok(Matrix::new(request, Array::of_npy(source).map_err(|cause| request.error(cause))?, "NPY")?.parts())
}

pub(crate) fn read_idx(request: &Request, source: &Source) -> Result<Parts> {
    Ok(Matrix::new(request, Array::of_idx(source).map_err(|cause| request.error(cause))?, "IDX")?.parts())
}

/// An array of numbers, and what becomes of each of its columns.
struct Matrix {
    request: Request,
    array: Array,
    selection: Selection,
    roles: Vec<Role>,
    note: String,
}

impl Matrix {
    fn new(request: &Request, array: Array, format: &str) -> Result<Self> {
        let shape = array.shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
        if array.element.is_text() {
            return Err(request.error("the array holds text, not numbers"));
        } else if array.shape.is_empty() {
            return Err(request.error("the array is a single number"));
        } else if array.rows == 0 {
            return Err(request.error(format!("the array is empty: {shape}")));
        }
        let selection = Selection::new(request, None, array.columns);
        let roles = selection.roles(&request.options, |_| true)?;
        let note = format!("{format}: {shape} {}", array.element.name());
        Ok(Self { request: request.clone(), array, selection, roles, note })
    }

    fn parts(self) -> Parts {
        let rows = self.array.rows;
        let chunk_rows = self.request.options.chunk_bytes().div_ceil(size_of::<f32>() * self.array.columns);
        let step = if self.request.chunked { chunk_rows } else { rows };
        Box::new((0..rows).step_by(step).map(move |start| {
            self.array.data.release();
            self.rows(start..rows.min(start + step))
        }))
    }

    fn rows(&self, rows: Range<usize>) -> Result<Dataset> {
        let (array, embedded) = (&self.array, with_role(&self.roles, Role::Embedded));
        let values = match array.floats(&rows).filter(|_| embedded.len() == array.columns) {
            Some(floats) => Values::InFile(floats),
            None => {
                let mut floats = vec![0.0; rows.len() * embedded.len()];
                floats.par_chunks_mut(embedded.len()).zip(rows.clone()).for_each(|(floats, row)| {
                    for (float, &column) in floats.iter_mut().zip(&embedded) {
                        *float = array.number(row, column) as f32;
                    }
                });
                Values::Owned(floats)
            }
        };
        let mut dataset = Dataset::new(values, rows.len(), embedded.len());
        if let Some((row, column, _)) = missing::first_refused(&dataset, &self.request.options) {
            let (row, column) = (rows.start + row, embedded[column]);
            let name = self.selection.reference(column);
            return Err(missing::refusal(&self.request.path, row, &name, array.number(row, column)));
        }
        if !array.element.fits_f32() {
            let read = |row: usize, columns: &[usize]| {
                columns.iter().map(|&column| array.number(rows.start + row, embedded[column])).collect()
            };
            dataset.remainders =
                Remainders::of(dataset.values(), embedded.len(), &self.request.options, read);
        }
        let as_text = |&column: &usize| TextColumn {
            name: self.selection.name(column),
            cells: rows.clone().map(|row| array.element.text(array.item(row, column))).collect(),
        };
        dataset.carried = with_role(&self.roles, Role::Carried).iter().map(as_text).collect();
        dataset.labels = with_role(&self.roles, Role::Labels).first().map(as_text);
        dataset.notes.push(self.note.clone());
        if array.shape.len() > 2 && rows.start == 0 {
            let (path, columns) = (self.request.path.display(), array.columns);
            dataset
                .warnings
                .push(format!("{path}: each of its {} items is flattened to {columns} columns", array.rows));
        }
        Ok(dataset)
    }
}
