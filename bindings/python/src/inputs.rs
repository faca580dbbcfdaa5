//! A call's inputs: rows, and any neighbours, graph, initial layout or labels.

use nearfold::{Graph, Input, Inputs, Neighbors, SparseView};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::arrays::Buffer;
use crate::dlpack::GpuArray;
use crate::errors::to_exception;
use crate::mapped::MappedRows;

/// Offsets, column indices, values, and the number of columns.
#[derive(FromPyObject)]
pub struct Sparse(Buffer<u64>, Buffer<u32>, Buffer<f32>, usize);

impl Sparse {
    pub fn view(&self) -> PyResult<SparseView<'_>> {
        SparseView::new(self.0.values(), self.1.values(), self.2.values(), self.3).map_err(to_exception)
    }
}

pub enum Rows {
    Dense(Buffer<f32>),
    Mapped(Py<MappedRows>),
    Sparse(Sparse),
    Device(GpuArray),
    /// Rows, and the origin that was subtracted from them.
    Shifted(Box<Rows>, Buffer<f64>),
}

impl FromPyObject<'_, '_> for Rows {
    type Error = PyErr;

    fn extract(rows: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if rows.is_instance_of::<PyTuple>() && rows.len()? == 2 {
            rows.extract().map(|(rows, origin)| Self::Shifted(Box::new(rows), origin))
        } else if rows.is_instance_of::<PyTuple>() {
            rows.extract().map(Self::Sparse)
        } else if rows.is_instance_of::<PyCapsule>() {
            rows.extract().map(Self::Device)
        } else if let Ok(rows) = rows.cast::<MappedRows>() {
            Ok(Self::Mapped(rows.to_owned().unbind()))
        } else {
            rows.extract().map(Self::Dense)
        }
    }
}

impl Rows {
    fn is_on_gpu(&self) -> bool {
        match self {
            Self::Dense(_) | Self::Mapped(_) | Self::Sparse(_) => false,
            Self::Device(_) => true,
            Self::Shifted(rows, _) => rows.is_on_gpu(),
        }
    }

    pub fn input(&self) -> PyResult<Input<'_>> {
        match self {
            Self::Dense(rows) => rows.matrix().map(Input::Dense),
            Self::Mapped(rows) => rows.get().matrix().map(Input::Dense),
            Self::Sparse(rows) => rows.view().map(Input::Sparse),
            Self::Device(rows) => Ok(Input::Device(rows.view())),
            Self::Shifted(rows, origin) => match rows.input()? {
                Input::Dense(rows) => rows.with_origin(origin.values()).map(Input::Dense),
                Input::Sparse(rows) => rows.with_origin(origin.values()).map(Input::Sparse),
                Input::Device(rows) => rows.with_origin(origin.values()).map(Input::Device),
                _ => unreachable!("the package passes no other rows"),
            }
            .map_err(to_exception),
        }
    }
}

/// The package's `NativeInputs`.
#[derive(FromPyObject)]
pub struct PyInputs {
    data: Option<Rows>,
    distances: Option<Rows>,
    #[pyo3(from_py_with = lists)]
    neighbors: Option<Neighbors>,
    #[pyo3(from_py_with = weights)]
    graph: Option<Graph>,
    start: Option<Buffer<f32>>,
    scores: Option<Buffer<f32>>,
    labels: Option<Buffer<i64>>,
    targets: Option<Buffer<f32>>,
}

fn lists(pair: &Bound<'_, PyAny>) -> PyResult<Option<Neighbors>> {
    let Some((indices, distances)) = pair.extract::<Option<(Buffer<i64>, Buffer<f32>)>>()? else {
        return Ok(None);
    };
    let (rows, indices, distances) = (indices.shape()?.0, indices.values(), distances.values());
    pair.py().detach(|| Neighbors::from_lists(indices, distances, rows)).map(Some).map_err(to_exception)
}

fn weights(matrix: &Bound<'_, PyAny>) -> PyResult<Option<Graph>> {
    let Some(weights) = matrix.extract::<Option<Sparse>>()? else { return Ok(None) };
    let weights = weights.view()?;
    matrix.py().detach(|| Graph::from_matrix(weights)).map(Some).map_err(to_exception)
}

impl PyInputs {
    pub fn is_on_gpu(&self) -> bool {
        self.data.as_ref().is_some_and(Rows::is_on_gpu)
    }

    pub fn inputs(&self) -> PyResult<Inputs<'_>> {
        let mut inputs = match self {
            Self { data: Some(data), .. } => Inputs::new(data.input()?),
            Self { distances: Some(distances), .. } => Inputs::from_distances(distances.input()?),
            Self { neighbors: Some(lists), .. } => Inputs::from_neighbors(lists),
            Self { graph: Some(graph), .. } => Inputs::from_graph(graph),
            _ => return Err(PyValueError::new_err("X is None, and neither neighbors nor a graph is given")),
        };
        if let Some(lists) = &self.neighbors {
            inputs = inputs.neighbors(lists);
        }
        if let Some(graph) = &self.graph {
            inputs = inputs.graph(graph);
        }
        if let Some(start) = &self.start {
            inputs = inputs.start(start.matrix()?);
        }
        if let Some(scores) = &self.scores {
            inputs = inputs.scores(scores.matrix()?);
        }
        if let Some(targets) = &self.targets {
            inputs = inputs.targets(targets.matrix()?);
        }
        Ok(self.labels.as_ref().map_or(inputs, |labels| inputs.labels(labels.values())))
    }
}
