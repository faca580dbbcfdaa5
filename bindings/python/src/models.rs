//! Models: they place new rows, grow, and give rows back.

use std::path::PathBuf;

use nearfold::{RawData, UpdateOptions};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{self, Array, Buffer};
use crate::errors::to_exception;
use crate::inputs::Rows;
use crate::labels::{Column, Predicted, labels, predicted};
use crate::options::Keywords;
use crate::run::Run;

type Placed<'py> = (Array<'py>, Array<'py>, Vec<Predicted<'py>>, Vec<u32>, String);

/// New rows, their batches, and the genes that they lack.
#[derive(FromPyObject)]
pub struct NewRows(Rows, Vec<Column>, Vec<usize>);

impl NewRows {
    fn call<T: Send>(
        &self,
        py: Python<'_>,
        run: &Run,
        work: impl FnOnce(&nearfold::Engine, RawData<'_>) -> nearfold::Result<T> + Send,
    ) -> PyResult<T> {
        let (rows, Self(_, batches, absent_genes)) = (self.0.input()?, self);
        run.call(py, |engine| {
            work(engine, RawData::new(rows).batches(&labels(batches)).absent_genes(absent_genes))
        })
    }
}

#[pyclass(frozen, module = "nearfold._native")]
pub struct Model(pub nearfold::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| nearfold::Model::from_bytes(bytes)).map(Self).map_err(to_exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(py, &py.detach(|| self.0.to_bytes())),)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(|error| PyOSError::new_err(error.to_string()))
    }

    fn disconnected(&self) -> Vec<u32> {
        self.0.disconnected().to_vec()
    }

    /// The layout, the novelty, the predictions, the disconnected rows and the report.
    fn transform<'py>(&self, py: Python<'py>, new: NewRows, run: Run) -> PyResult<Placed<'py>> {
        let placed = new.call(py, &run, |engine, rows| engine.transform(&self.0, rows))?;
        let predictions =
            placed.predictions().iter().map(|each| predicted(py, each)).collect::<PyResult<_>>()?;
        let (novelty, report) = (arrays::vector(py, placed.novelty().to_vec())?, placed.report().to_json());
        let disconnected = placed.disconnected().to_vec();
        Ok((arrays::matrix(py, placed.into_layout())?, novelty, predictions, disconnected, report))
    }

    /// Weights, columns and offsets.
    fn transform_graph<'py>(
        &self,
        py: Python<'py>,
        new: NewRows,
        run: Run,
    ) -> PyResult<([Array<'py>; 3], String)> {
        let found = new.call(py, &run, |engine, rows| engine.transform_graph(&self.0, rows))?;
        let (report, (offsets, columns, weights)) =
            (found.report().to_json(), found.into_weights().into_parts());
        Ok((
            [arrays::vector(py, weights)?, arrays::vector(py, columns)?, arrays::vector(py, offsets)?],
            report,
        ))
    }

    /// The rows are less the origin.
    fn inverse_transform<'py>(
        &self,
        py: Python<'py>,
        points: Buffer<f32>,
        run: Run,
    ) -> PyResult<(Array<'py>, String)> {
        let points = points.matrix()?;
        let found = run.call(py, |engine| engine.inverse_transform(&self.0, points))?;
        let report = found.report().to_json();
        Ok((arrays::matrix(py, found.into_rows())?, report))
    }

    /// The grown model and the report.
    fn update(
        &self,
        py: Python<'_>,
        new: NewRows,
        pinned: Buffer<u32>,
        options: Keywords<'_>,
        run: Run,
    ) -> PyResult<(Self, String)> {
        let options = options.parse::<UpdateOptions<'_>>()?.pinned(pinned.values());
        let grown = new.call(py, &run, |engine, rows| engine.update(&self.0, rows, &options))?;
        let report = grown.report().to_json();
        Ok((Self(grown.into_model()), report))
    }

    fn graph<'py>(&self, py: Python<'py>, run: Run) -> PyResult<([Array<'py>; 3], String)> {
        let made = run.call(py, |engine| engine.model_graph(&self.0))?;
        Ok((arrays::graph(py, made.graph())?, made.report().to_json()))
    }

    /// These give copies, since another thread may be placing rows on this one.
    fn with_labels(&self, columns: Vec<Column>) -> PyResult<Self> {
        labels(&columns)
            .into_iter()
            .try_fold(self.0.clone(), nearfold::Model::with_labels)
            .map(Self)
            .map_err(to_exception)
    }

    fn with_last_labels(&self, columns: Vec<Column>) -> PyResult<Self> {
        labels(&columns)
            .iter()
            .try_fold(self.0.clone(), nearfold::Model::with_last_labels)
            .map(Self)
            .map_err(to_exception)
    }

    fn with_layout(&self, layout: Buffer<f32>) -> PyResult<Self> {
        self.0.clone().with_layout(layout.matrix()?.to_matrix()).map(Self).map_err(to_exception)
    }

    fn has_labels(&self) -> bool {
        !self.0.labels().is_empty()
    }

    fn corrects_batches(&self) -> bool {
        self.0.batch_columns().is_some()
    }

    fn layout<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        arrays::matrix(py, self.0.layout().clone())
    }

    fn method(&self) -> &'static str {
        self.0.method()
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn column_names(&self) -> Option<Vec<String>> {
        self.0.column_names().map(<[String]>::to_vec)
    }

    fn origin(&self) -> Option<Vec<f64>> {
        self.0.origin().map(<[f64]>::to_vec)
    }

    fn arcsinh(&self) -> Option<Vec<f32>> {
        self.0.arcsinh().map(<[f32]>::to_vec)
    }

    fn takes_device_rows(&self) -> bool {
        self.0.takes_device_rows()
    }

    fn takes_distances(&self) -> bool {
        self.0.takes_distances()
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        self.0.metadata(key)
    }

    fn options(&self) -> String {
        self.0.options_json()
    }
}
