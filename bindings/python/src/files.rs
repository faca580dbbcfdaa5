//! Rows from files, read as the command reads them.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};

use nearfold::Engine;
use nearfold_io::{Assay, Budget, Columns, Dataset, Progress, ReadOptions};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{self, Array};
use crate::options::Keywords;
use crate::run::{POLL, STACK_BYTES};

/// The rows by which genes are taken for raw counts.
const JUDGED_ROWS: usize = 100;

fn budget(options: &Keywords<'_>) -> PyResult<Budget> {
    let memory = Engine::new().memory_limit(options.take("memory_limit")?).available_memory();
    Ok(Budget { memory, folder: options.take("temp_dir")? })
}

/// The most bytes of a matrix that stay in memory.
#[pyfunction]
pub fn memory_share(options: Keywords<'_>) -> PyResult<usize> {
    Ok(budget(&options)?.share())
}

fn to_exception(error: nearfold_io::Error) -> PyErr {
    match error.help() {
        _ if error.is_spill() => {
            PyOSError::new_err(format!("{error}; choose a folder that has room with temp_dir"))
        }
        Some(help) if help.contains("--") => PyValueError::new_err(format!(
            "{error}; `nearfold inspect FILE -o rows.npy` converts a file with the command's flags: {help}"
        )),
        Some(help) => PyValueError::new_err(format!("{error}; {help}")),
        None => PyValueError::new_err(error.to_string()),
    }
}

#[derive(Default)]
struct Status {
    is_stopped: AtomicBool,
    fraction: AtomicU64,
}

/// Stacks the rows of the files. After Ctrl-C it returns at once, and the reader ends with its next block.
#[pyfunction]
pub fn read(py: Python<'_>, first: PathBuf, more: Vec<PathBuf>, options: Keywords<'_>) -> PyResult<FileRows> {
    let status = Arc::<Status>::default();
    let (own, bar) = (status.clone(), options.take::<Py<PyAny>>("progress")?);
    let progress = Progress::new(move |fraction| {
        own.fraction.store(fraction.to_bits(), Relaxed);
        if own.is_stopped.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let chosen = ReadOptions {
        budget: budget(&options)?,
        threads: options.take("threads")?,
        columns: options.take("names")?.map_or(Columns::Numeric, Columns::Named),
        expected_columns: options.take("width")?,
        exact: options.take("exact")?.unwrap_or_default(),
        booleans: options.take("booleans")?.unwrap_or_default(),
        sparse: true,
        progress,
        ..ReadOptions::default()
    };
    let (chosen, (sender, receiver)) = (options.finish(chosen)?, mpsc::channel());
    let reader = std::thread::Builder::new().name("nearfold".into()).stack_size(STACK_BYTES);
    reader.spawn(move || sender.send(nearfold_io::read(&first, &more, &chosen)).is_ok())?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(data) => return data.map(FileRows).map_err(to_exception),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err("the reader failed"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            let fraction = f64::from_bits(status.fraction.load(Relaxed));
            let polled = Python::attach(|py| {
                py.check_signals()?;
                bar.iter().try_for_each(|bar| bar.call1(py, ("reading", fraction)).map(drop))
            });
            polled.inspect_err(|_| status.is_stopped.store(true, Relaxed))?;
        }
    })
}

#[pyclass(module = "nearfold._native")]
pub struct FileRows(Dataset);

#[pymethods]
impl FileRows {
    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn names(&self) -> Option<&[String]> {
        self.0.names()
    }

    fn description(&self) -> String {
        self.0.describe()
    }

    fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The model's genes that the file lacks.
    fn absent(&self) -> &[usize] {
        &self.0.absent
    }

    fn is_cytometry(&self) -> bool {
        matches!(self.0.assay, Assay::MassCytometry | Assay::Fluorescence)
    }

    fn looks_like_counts(&self) -> bool {
        let is_count = |value: f32| value >= 0.0 && value.fract() == 0.0;
        self.0.assay == Assay::Genes && self.0.all_values(0..self.0.rows().min(JUDGED_ROWS), is_count)
    }

    /// Centres the columns that lie far from 0, unless they have a cofactor, and gives what it subtracted.
    fn centre(&mut self, py: Python<'_>, cofactors: Option<Vec<f32>>) -> PyResult<Option<&[f64]>> {
        let data = &mut self.0;
        py.detach(|| {
            data.centre(cofactors.as_deref(), |rows, columns, value| {
                nearfold::choose_origin(rows, columns, value)
            })
        })
        .map_err(to_exception)?;
        Ok(self.0.origin())
    }

    fn subtract_origin(&mut self, py: Python<'_>, origin: Vec<f64>) -> PyResult<()> {
        if origin.len() != self.0.columns() {
            return Err(PyValueError::new_err("the origin does not fit the columns"));
        }
        py.detach(|| self.0.subtract_origin(&origin)).map_err(to_exception)
    }

    /// Gives up the matrix: one dense array, or a sparse one's values, columns and offsets. Also the bytes it holds.
    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<(Vec<Array<'py>>, u64)> {
        let data = std::mem::take(&mut self.0).into_matrix();
        let held = data.held_bytes();
        let arrays = match data.into_sparse() {
            Ok(matrix) => vec![
                arrays::vector(py, matrix.values)?,
                arrays::vector(py, matrix.indices)?,
                arrays::vector(py, matrix.offsets)?,
            ],
            Err(dense) => vec![arrays::of_dataset(py, dense)?],
        };
        Ok((arrays, held))
    }
}
