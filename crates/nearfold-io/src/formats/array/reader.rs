//! Reads an array as a dataset, with no copy where its layout allows.

use std::ops::Range;

use rayon::prelude::*;

use super::view::Array;
use crate::columns::lookup::Selection;
use crate::columns::missing;
use crate::columns::selection::{Role, with_role};
use crate::data::{Dataset, Residuals, TextColumn, Values, row_blocks, sampled_rows};
use crate::error::{Parsed, Result};
use crate::request::{Parts, Request};

pub(crate) fn read(request: &Request, array: Parsed<Array>, format: &str) -> Result<Parts> {
    let matrix = Matrix::new(request, array.map_err(|cause| request.error(cause))?, format)?;
    let Array { rows, columns, .. } = matrix.array;
    let chunk_rows = request.options.chunk_bytes().div_ceil(size_of::<f32>() * columns);
    let step = if request.chunked { chunk_rows } else { rows };
    Ok(Box::new((0..rows).step_by(step).map(move |start| {
        matrix.array.data.release();
        matrix.rows(start..rows.min(start + step))
    })))
}

/// An array of numbers, and the role of each column.
pub(super) struct Matrix {
    request: Request,
    array: Array,
    selection: Selection,
    roles: Vec<Role>,
    embedded: Vec<usize>,
    note: String,
}

impl Matrix {
    pub(super) fn new(request: &Request, array: Array, format: &str) -> Result<Self> {
        let shape = array.shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
        if array.element.is_text() {
            return Err(request.error("the array holds text, not numbers"));
        } else if array.shape.is_empty() {
            return Err(request.error("the array is a single number, not a matrix"));
        } else if array.rows == 0 {
            return Err(request.error(format!("the array is empty: {shape}")));
        }
        let selection = Selection::new(request, None, array.columns);
        let roles = selection.roles(&request.options, |_| true)?;
        let note = format!("{format}: {shape} {}", array.element.name());
        let embedded = with_role(&roles, Role::Embedded);
        Ok(Self { request: request.clone(), array, selection, roles, embedded, note })
    }

    pub(super) fn rows(&self, rows: Range<usize>) -> Result<Dataset> {
        let (array, options) = (&self.array, &self.request.options);
        let is_in_place = array.floats(&rows).is_some() && self.embedded.len() == array.columns;
        let widest = array.element.size.div_ceil(size_of::<f32>());
        if is_in_place || options.budget.holds(rows.len() * array.columns * widest) {
            return self.convert((array, rows.clone()), rows.start, None);
        }
        let block = |rows| array.block(rows).map_err(|cause| self.request.error(cause));
        let sample =
            sampled_rows(rows.len()).into_iter().map(|row| block(rows.start + row..rows.start + row + 1));
        let chosen = self.rounded_columns(&sample.collect::<Result<Vec<_>>>()?);
        let values = Values::with_capacity(rows.len() * self.embedded.len(), &options.budget)?;
        let mut whole = Dataset::new(values, 0, self.embedded.len());
        whole.budget = options.budget.clone();
        whole.labels = self.texts(Role::Labels, array, 0..0).pop();
        for own in row_blocks(rows.clone(), array.columns * widest) {
            options.progress.report(own.start, array.rows)?;
            whole.append(self.convert((&block(own.clone())?, 0..own.len()), own.start, Some(&chosen))?)?;
        }
        Ok(whole)
    }

    /// The embedded columns that need residuals, judged by a `sample` of single rows.
    fn rounded_columns(&self, sample: &[Array]) -> Vec<usize> {
        let numbers = |row: &Array| Vec::from_iter(self.embedded.iter().map(|&column| row.number(0, column)));
        let exact = Vec::from_iter(sample.iter().map(numbers));
        Residuals::columns_of_sample(&exact)
    }

    /// Some `rows` of `array`, of which the first is row `first` of the file.
    fn convert(
        &self,
        (array, rows): (&Array, Range<usize>),
        first: usize,
        rounded_columns: Option<&[usize]>,
    ) -> Result<Dataset> {
        let (embedded, options) = (&self.embedded, &self.request.options);
        let values = match array.floats(&rows).filter(|_| embedded.len() == array.columns) {
            Some(floats) => Values::InFile(floats, None),
            None => {
                let mut floats = vec![0.0; rows.len() * embedded.len()];
                floats.par_chunks_mut(embedded.len()).zip(rows.clone()).for_each(|(floats, row)| {
                    for (float, &column) in floats.iter_mut().zip(embedded) {
                        *float = array.number(row, column) as f32;
                    }
                });
                Values::Owned(floats)
            }
        };
        let mut dataset = Dataset::new(values, rows.len(), embedded.len());
        dataset.budget = options.budget.clone();
        if let Some((row, column, _)) = missing::first_refused(&dataset, options)? {
            let (name, value) = (
                self.selection.reference(embedded[column]),
                array.number(rows.start + row, embedded[column]),
            );
            return Err(missing::refusal(&self.request.path, first + row, &name, value));
        }
        if !array.element.fits_f32() {
            let read = |row: usize, columns: &[usize]| {
                columns.iter().map(|&column| array.number(rows.start + row, embedded[column])).collect()
            };
            dataset.residuals =
                Residuals::of_block(dataset.values(), embedded.len(), options, rounded_columns, read);
        }
        dataset.carried = self.texts(Role::Carried, array, rows.clone());
        dataset.labels = self.texts(Role::Labels, array, rows).pop();
        dataset.notes.push(self.note.clone());
        if first == 0 {
            dataset.warnings = self.selection.warnings(options, &[]);
        }
        if array.shape.len() > 2 && first == 0 {
            let (items, columns) = (self.array.rows, array.columns);
            let text = format!("each of the array's {items} items is flattened to {columns} columns");
            dataset.warnings.push(self.request.warning(text));
        }
        Ok(dataset)
    }

    fn texts(&self, role: Role, array: &Array, rows: Range<usize>) -> Vec<TextColumn> {
        let as_text = |column: usize| TextColumn {
            name: self.selection.name(column),
            cells: rows.clone().map(|row| array.element.text(array.item(row, column))).collect(),
        };
        with_role(&self.roles, role).into_iter().map(as_text).collect()
    }
}
