//! Finds the id and label columns of a data frame, which the command line would leave out.

use nearfold::Input;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::inputs::Rows;

/// Whether each of a data frame's columns holds ids, labels, dates or an earlier map.
#[pyfunction]
pub fn annotations(py: Python<'_>, rows: Rows, names: Vec<String>) -> PyResult<Vec<bool>> {
    let input = rows.input()?;
    let Input::Dense(matrix) = input else { return Ok(vec![false; names.len()]) };
    let value = |row, column: usize| {
        f64::from(matrix.row(row)[column]) + input.origin().map_or(0.0, |origin| origin[column])
    };
    // Rayon's global pool would not survive a fork.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let pool = pool.map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
    Ok(py.detach(|| pool.install(|| nearfold_annotations::find_annotations(&names, matrix.rows(), value))))
}
