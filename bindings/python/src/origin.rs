//! The engine's choice of an origin, for a matrix that only Python can read.

use std::cell::RefCell;

use pyo3::prelude::*;

use crate::arrays::Buffer;

/// Which rows of a matrix of this height [`choose_origin`] needs.
#[pyfunction]
pub fn origin_sample(rows: usize) -> Vec<usize> {
    let read = RefCell::new(Vec::new());
    nearfold::choose_origin(rows, 1, |row, _| {
        read.borrow_mut().push(row);
        0.0
    });
    read.into_inner()
}

/// The origin of the matrix that has this sample.
#[pyfunction]
pub fn choose_origin(sample: Buffer<f64>) -> PyResult<Option<Vec<f64>>> {
    let ((rows, columns), values) = (sample.shape()?, sample.values());
    Ok(nearfold::choose_origin(rows, columns, |row, column| values[row * columns + column]))
}
