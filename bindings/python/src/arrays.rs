//! Arrays to and from NumPy, without a copy either way.

use std::any::Any;

use nearfold::{Graph, Matrix, MatrixView};
use nearfold_io::Dataset;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use twox_hash::XxHash3_64;

use crate::errors::to_exception;

/// A C-ordered array, borrowed from Python.
pub struct Buffer<T: Element>(PyBuffer<T>);

impl<T: Element> FromPyObject<'_, '_> for Buffer<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&array)?;
        if buffer.is_c_contiguous() {
            Ok(Self(buffer))
        } else {
            Err(PyValueError::new_err("the array is not in C order"))
        }
    }
}

impl<T: Element> Buffer<T> {
    pub fn values(&self) -> &[T] {
        match self.0.item_count() {
            0 => &[],
            // SAFETY: the buffer is contiguous, aligned, of this type, and held. As with any NumPy call that
            // releases the GIL, other threads must not write to it meanwhile.
            count => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), count) },
        }
    }

    pub fn shape(&self) -> PyResult<(usize, usize)> {
        match *self.0.shape() {
            [rows, columns] => Ok((rows, columns)),
            ref shape => Err(PyValueError::new_err(format!("expected 2 dimensions, not {}", shape.len()))),
        }
    }
}

impl Buffer<f32> {
    pub fn matrix(&self) -> PyResult<MatrixView<'_>> {
        let (rows, columns) = self.shape()?;
        MatrixView::new(self.values(), rows, columns).map_err(to_exception)
    }
}

/// A hash that shows whether an array was changed.
#[pyfunction]
pub fn fingerprint(py: Python<'_>, bytes: Buffer<u8>) -> u64 {
    let bytes = bytes.values();
    py.detach(|| XxHash3_64::oneshot(bytes))
}

/// An element, with its letter in NumPy's type strings.
pub trait Number: Send + Sync + 'static {
    const KIND: char;
}

impl Number for f32 {
    const KIND: char = 'f';
}

impl Number for u32 {
    const KIND: char = 'u';
}

impl Number for u64 {
    const KIND: char = 'u';
}

/// Owns the values of a NumPy array, as its base.
#[pyclass(frozen, module = "nearfold._native")]
pub struct ArrayOwner {
    #[pyo3(get, name = "__array_interface__")]
    interface: Py<PyDict>,
    /// Whether they lie in a shared map of a file.
    #[pyo3(get)]
    is_mapped: bool,
    _values: Box<dyn Any + Send + Sync>,
}

pub type Array<'py> = Bound<'py, PyAny>;

fn interface<T: Number>(
    py: Python<'_>,
    data: *const T,
    is_read_only: bool,
    shape: &[usize],
) -> PyResult<Py<PyDict>> {
    let interface = PyDict::new(py);
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, shape)?)?;
    interface.set_item("typestr", format!("={}{}", T::KIND, size_of::<T>()))?;
    interface.set_item("data", (data.expose_provenance(), is_read_only))?;
    Ok(interface.unbind())
}

pub fn array<'py, T: Number>(py: Python<'py>, mut values: Vec<T>, shape: &[usize]) -> PyResult<Array<'py>> {
    assert_eq!(values.len(), shape.iter().product::<usize>());
    let interface = interface(py, values.as_mut_ptr(), false, shape)?;
    py.import("numpy")?
        .call_method1("asarray", (ArrayOwner { interface, is_mapped: false, _values: Box::new(values) },))
}

/// A dense matrix that was read. It cannot be written to, since it may lie in its file.
pub fn of_dataset(py: Python<'_>, data: Box<Dataset>) -> PyResult<Array<'_>> {
    let interface = interface(py, data.values().as_ptr(), true, &[data.rows(), data.columns()])?;
    py.import("numpy")?
        .call_method1("asarray", (ArrayOwner { interface, is_mapped: data.is_mapped(), _values: data },))
}

pub fn vector<T: Number>(py: Python<'_>, values: Vec<T>) -> PyResult<Array<'_>> {
    let length = values.len();
    array(py, values, &[length])
}

pub fn matrix(py: Python<'_>, matrix: Matrix) -> PyResult<Array<'_>> {
    let shape = [matrix.rows(), matrix.columns()];
    array(py, matrix.into_values(), &shape)
}

/// Weights, columns and offsets.
pub fn graph<'py>(py: Python<'py>, graph: &Graph) -> PyResult<[Array<'py>; 3]> {
    Ok([
        vector(py, graph.weights().to_vec())?,
        vector(py, graph.columns().to_vec())?,
        vector(py, graph.offsets().to_vec())?,
    ])
}
