//! Maps, and the models that place new rows on them.

use std::path::PathBuf;

use nearfold::{DeviceMatrix, Embedding, RawData};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{self, Array};
use crate::dlpack::GpuArray;
use crate::errors::to_exception;
use crate::inputs::{PyInputs, Rows};
use crate::labels::{Column, Predicted, labels, predicted};
use crate::options::Keywords;
use crate::run::Run;

/// A layout or scores that stayed on the GPU.
#[pyclass(frozen, module = "nearfold._native")]
pub struct DeviceResult(pub DeviceMatrix);

#[pymethods]
impl DeviceResult {
    fn copy_to(&self, py: Python<'_>, target: GpuArray) -> PyResult<()> {
        let target = target.view();
        py.detach(|| self.0.copy_to(target)).map_err(to_exception)
    }
}

/// The layout stays on the GPU if the data is there.
#[pyfunction]
pub fn embed(
    py: Python<'_>,
    method: &str,
    inputs: PyInputs,
    options: Keywords<'_>,
    run: Run,
) -> PyResult<Map> {
    let (is_on_gpu, inputs, options) = (inputs.is_on_gpu(), inputs.inputs()?, options.parse_map(method)?);
    let (report, embedding) = if is_on_gpu {
        let map = run.call(py, |engine| engine.embed_on_device(inputs, &options))?;
        (run.report(map.report()), Located::Device(map))
    } else {
        let map = run.call(py, |engine| engine.embed(inputs, &options))?;
        (run.report(map.report()), Located::Host(map))
    };
    Ok(Map { embedding, report })
}

enum Located {
    Host(Embedding),
    Device(Embedding<DeviceMatrix>),
}

#[pyclass(frozen, module = "nearfold._native")]
pub struct Map {
    embedding: Located,
    /// As JSON.
    report: String,
}

#[pymethods]
impl Map {
    fn layout<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match &self.embedding {
            Located::Host(map) => arrays::matrix(py, map.layout().clone()),
            Located::Device(map) => DeviceResult(map.layout().clone()).into_bound_py_any(py),
        }
    }

    fn landmarks<'py>(&self, py: Python<'py>) -> PyResult<Option<Array<'py>>> {
        // Landmarks need the data on the host.
        let Located::Host(map) = &self.embedding else { return Ok(None) };
        map.landmarks().map(|rows| arrays::vector(py, rows.to_vec())).transpose()
    }

    fn report(&self) -> &str {
        &self.report
    }

    fn model(
        &self,
        py: Python<'_>,
        inputs: PyInputs,
        names: Option<Vec<String>>,
        run: Run,
    ) -> PyResult<Model> {
        let inputs = inputs.inputs()?;
        let model = run.call(py, |engine| match &self.embedding {
            Located::Host(map) => engine.model(inputs, map),
            Located::Device(map) => engine.model(inputs, &map.download()?),
        })?;
        let model = run
            .reduction()
            .into_iter()
            .try_fold(model, nearfold::Model::with_reduction)
            .map_err(to_exception)?;
        match names {
            Some(names) => model.with_column_names(names).map(Model).map_err(to_exception),
            None => Ok(Model(model)),
        }
    }
}

#[pyclass(frozen, module = "nearfold._native")]
pub struct Model(nearfold::Model);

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

    fn transform<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        batches: Vec<Column>,
        absent_genes: Vec<usize>,
        run: Run,
    ) -> PyResult<(Array<'py>, Array<'py>, Vec<Predicted<'py>>, String)> {
        let rows = rows.input()?;
        let placed = run.call(py, |engine| {
            engine
                .transform(&self.0, RawData::new(rows).batches(&labels(&batches)).absent_genes(&absent_genes))
        })?;
        let predictions =
            placed.predictions().iter().map(|each| predicted(py, each)).collect::<PyResult<_>>()?;
        let (novelty, report) = (arrays::vector(py, placed.novelty().to_vec())?, placed.report().to_json());
        Ok((arrays::matrix(py, placed.into_layout())?, novelty, predictions, report))
    }

    /// A copy, since another thread may be placing rows on this one.
    fn with_labels(&self, py: Python<'_>, columns: Vec<Column>) -> PyResult<Self> {
        let labelled = py.detach(|| {
            let copy = nearfold::Model::from_bytes(&self.0.to_bytes())?;
            labels(&columns).into_iter().try_fold(copy, nearfold::Model::with_labels)
        });
        labelled.map(Self).map_err(to_exception)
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
