//! Reads an array as a dataset, with no copy where its layout allows.

use std::ops::Range;

use rayon::prelude::*;

use super::view::Array;
use crate::columns::lookup::Selection;
use crate::columns::missing;
use crate::columns::selection::{Role, with_role};
use crate::data::{Dataset, Residuals, TextColumn, Values};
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
        Ok(Self { request: request.clone(), array, selection, roles, note })
    }

    pub(super) fn rows(&self, rows: Range<usize>) -> Result<Dataset> {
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
            dataset.residuals = Residuals::of(dataset.values(), embedded.len(), &self.request.options, read);
        }
        let as_text = |&column: &usize| TextColumn {
            name: self.selection.name(column),
            cells: rows.clone().map(|row| array.element.text(array.item(row, column))).collect(),
        };
        dataset.carried = with_role(&self.roles, Role::Carried).iter().map(as_text).collect();
        dataset.labels = with_role(&self.roles, Role::Labels).first().map(as_text);
        dataset.notes.push(self.note.clone());
        if rows.start == 0 {
            dataset.warnings = self.selection.warnings(&self.request.options, &[]);
        }
        if array.shape.len() > 2 && rows.start == 0 {
            let (items, columns) = (array.rows, array.columns);
            let text = format!("each of the array's {items} items is flattened to {columns} columns");
            dataset.warnings.push(self.request.warning(text));
        }
        Ok(dataset)
    }
}
