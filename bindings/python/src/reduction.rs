//! The result of reducing counts or correcting batches, which the package keeps for a later report and model.

use pyo3::prelude::*;

use crate::arrays::{self, Array};

#[pyclass(frozen, module = "nearfold._native")]
pub struct Reduction {
    pub found: nearfold::Reduction,
    /// As JSON.
    pub report: String,
}

#[pymethods]
impl Reduction {
    fn scores<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        arrays::matrix(py, self.found.scores().clone())
    }

    fn loadings<'py>(&self, py: Python<'py>) -> PyResult<Option<Array<'py>>> {
        self.found.loadings().map(|loadings| arrays::matrix(py, loadings)).transpose()
    }

    fn variable_genes(&self) -> Option<Vec<u32>> {
        self.found.variable_genes().map(<[u32]>::to_vec)
    }

    fn report(&self) -> &str {
        &self.report
    }
}
