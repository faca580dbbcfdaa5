//! Runs a call on a thread of its own, without the GIL.
//!
//! The calling thread waits, and is the only one that enters Python: for signals, progress and the callback. Its
//! CUDA context, which is PyTorch's or CuPy's current device, is never touched.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use nearfold::{Engine, Matrix, Progress, Report, Snapshot};
use pyo3::prelude::*;

use crate::arrays;
use crate::errors::to_exception_naming;
use crate::options::Keywords;
use crate::reduction::Reduction;

/// How often signals and progress are checked.
pub const POLL: Duration = Duration::from_millis(50);
/// The usual size for a main thread.
pub const STACK_BYTES: usize = 8 << 20;

/// The engine of a call, with its progress bar and callback.
pub struct Run {
    engine: Engine,
    progress: Option<Py<PyAny>>,
    callback: Option<(Py<PyAny>, usize)>,
    /// The names of the data's columns, if it has any.
    columns: Vec<String>,
    /// If the call's data is its scores.
    reduction: Option<Py<Reduction>>,
}

impl<'py> FromPyObject<'_, 'py> for Run {
    type Error = PyErr;

    fn extract(entries: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let options: Keywords<'py> = entries.extract()?;
        let engine = Engine::new()
            .backend(options.choose("backend")?.unwrap_or_default())
            .gpu(options.take("gpu")?)
            .threads(options.take("threads")?)
            .memory_limit(options.take("memory_limit")?)
            .device_memory_limit(options.take("device_memory_limit")?)
            .input_bytes(options.take("input_bytes")?.unwrap_or_default())
            .shard_rows(options.take("shard_rows")?)
            .temp_dir(options.take::<PathBuf>("temp_dir")?);
        let callback = options.take("callback")?.zip(options.take("snapshots")?);
        let columns = options.take("columns")?.unwrap_or_default();
        let (progress, reduction) = (options.take("progress")?, options.take("reduction")?);
        options.finish(Self { engine, progress, callback, columns, reduction })
    }
}

#[derive(Default)]
struct Status {
    cancelled: AtomicBool,
    progress: Mutex<Option<Progress>>,
}

impl Status {
    fn swap(&self, progress: Option<Progress>) -> Option<Progress> {
        std::mem::replace(&mut self.progress.lock().unwrap_or_else(PoisonError::into_inner), progress)
    }
}

/// A layout for the callback. The optimiser waits for the answer.
struct CallbackRequest {
    iteration: usize,
    layout: Matrix,
    stop: Sender<bool>,
}

impl Run {
    pub fn call<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Engine) -> nearfold::Result<T> + Send,
    ) -> PyResult<T> {
        let (status, (sender, layouts)) = (Arc::<Status>::default(), mpsc::channel());
        let engine = self.observed_engine(status.clone(), sender.clone());
        py.detach(move || {
            std::thread::scope(|scope| {
                let builder = std::thread::Builder::new().name("nearfold".into()).stack_size(STACK_BYTES);
                let worker = builder.spawn_scoped(scope, move || {
                    // The channel closes when both are gone, after a panic too.
                    let (engine, _sender) = (engine, sender);
                    work(&engine)
                })?;
                let waited = self.wait(layouts, &status);
                status.cancelled.store(true, Relaxed);
                let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                waited.and_then(|()| result.map_err(|error| to_exception_naming(error, &self.columns)))
            })
        })
    }

    pub fn reduction(&self) -> Option<&nearfold::Reduction> {
        self.reduction.as_ref().map(|reduction| &reduction.get().found)
    }

    /// The report as JSON, after that of any reduction, with columns called by their names.
    pub fn report(&self, report: &Report) -> String {
        let mut report =
            self.reduction().map_or_else(|| report.clone(), |earlier| earlier.report_with(report));
        report.name_columns(&self.columns);
        report.to_json()
    }

    fn observed_engine(&self, status: Arc<Status>, layouts: Sender<CallbackRequest>) -> Engine {
        let flow = |stop| if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let engine = self.engine.clone().observer(move |progress| {
            status.swap(Some(progress));
            flow(status.cancelled.load(Relaxed))
        });
        let Some((_, interval)) = self.callback else { return engine };
        engine.snapshots(interval, move |Snapshot { iteration, layout, .. }| {
            let (stop, answer) = mpsc::channel();
            let sent = layouts.send(CallbackRequest { iteration, layout: layout.to_matrix(), stop }).is_ok();
            flow(!sent || answer.recv().unwrap_or(true))
        })
    }

    /// Returns when the work has ended, or Python has raised an exception.
    fn wait(&self, layouts: Receiver<CallbackRequest>, status: &Status) -> PyResult<()> {
        loop {
            let request = match layouts.recv_timeout(POLL) {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                other => other.ok(),
            };
            Python::attach(|py| {
                py.check_signals()?;
                if let Some((bar, progress)) = self.progress.as_ref().zip(status.swap(None)) {
                    bar.call1(py, (progress.stage.to_string(), progress.fraction))?;
                }
                if let Some(((callback, _), request)) = self.callback.as_ref().zip(request) {
                    let answer =
                        callback.call1(py, (request.iteration, arrays::matrix(py, request.layout)?))?;
                    request.stop.send(answer.is_truthy(py)?).expect("the optimiser waits for the answer");
                }
                PyResult::Ok(())
            })?;
        }
    }
}
