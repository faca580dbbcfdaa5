//! One call of the engine, from its options to its report. It may use several back ends.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use nearfold_core::backend::Device;
use nearfold_core::options::InputShape;
use nearfold_core::{Context, Error, Log, Result, Stage, Threads};
use nearfold_cpu::Cpu;
use serde::Serialize;

use super::devices::{Backend, cores};
use super::dispatch::{self, AnyBackend, on_backend};
use super::memory;
use super::report::{MemoryReport, Report};
use super::settings::Settings;

const MAX_THREADS: usize = 4096;

pub struct Call {
    pub settings: Settings,
    pub log: Arc<Log>,
    /// As set, or else the cores, which take a few system calls to count.
    threads: usize,
    began: Instant,
    cpu: OnceCell<Rc<Cpu>>,
    report: RefCell<Report>,
}

impl Call {
    pub fn new(settings: Settings, name: &'static str) -> Self {
        let threads = settings.threads.unwrap_or_else(cores);
        let log = Arc::new(Log::new(settings.observer.clone()).with_threads(Threads::new(threads)));
        let report = RefCell::new(Report::new(name));
        Self { settings, log, threads, began: Instant::now(), cpu: OnceCell::new(), report }
    }

    /// For work on a sample, of which the report and the warnings would mislead.
    pub fn unreported(&self) -> Self {
        Self { cpu: self.cpu.clone(), ..Self::new(self.settings.clone(), "") }
    }

    /// For warnings from outside any stage.
    pub fn context(&self) -> Context<'_> {
        self.log.context(Stage::Prepare)
    }

    /// Adds a fact to the report. Work within a [`span`](Self::span) adds none.
    pub fn note(&self, write: impl FnOnce(&mut Report)) {
        if self.log.running().is_none() {
            write(&mut self.report.borrow_mut());
        }
    }

    /// Notes the input's size and the resolved options.
    pub fn describe(&self, shape: InputShape, plan: &impl Serialize) {
        self.note(|report| {
            (report.rows, report.columns, report.options) = (shape.rows, shape.columns, options_json(plan))
        });
    }

    /// Times, as one stage, work that has stages of its own.
    pub fn span<T>(&self, stage: Stage, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        self.log.time(stage, |context| Ok((work(context)?, None)))
    }

    /// Refuses a stage that needs more host memory than there is.
    pub fn check_memory(&self, stage: Stage, bytes: f64) -> Result<()> {
        memory::check_memory(stage, bytes + self.input_bytes(), self.settings.memory_limit)?;
        self.raise_memory(MemoryReport { host_bytes: bytes.ceil() as u64, ..MemoryReport::default() });
        Ok(())
    }

    /// The most that [`check_memory`](Self::check_memory) would pass.
    pub fn available_memory(&self) -> f64 {
        memory::available(self.settings.memory_limit).map_or(f64::INFINITY, |bytes| bytes as f64)
            - self.input_bytes()
    }

    /// Free memory already reflects what a front end has read.
    fn input_bytes(&self) -> f64 {
        self.settings.memory_limit.map_or(0.0, |_| self.settings.input_bytes as f64)
    }

    /// The highest estimates so far.
    pub fn memory(&self) -> MemoryReport {
        self.report.borrow().memory
    }

    pub(super) fn raise_memory(&self, other: MemoryReport) {
        let own = &mut self.report.borrow_mut().memory;
        own.host_bytes = own.host_bytes.max(other.host_bytes);
        own.device_input_bytes = own.device_input_bytes.max(other.device_input_bytes);
        own.block_rows = own.block_rows.or(other.block_rows);
        own.device_layout_bytes = own.device_layout_bytes.max(other.device_layout_bytes);
    }

    /// Opens the back end of the settings, for so many `rows`. Data that lies on a `gpu` stays on that one.
    pub fn open(&self, rows: usize, gpu: Option<usize>) -> Result<AnyBackend> {
        self.threads()?;
        let opened = match dispatch::open_gpu(&self.settings, rows, gpu)? {
            Some(gpu) => gpu,
            None => AnyBackend::Cpu(self.cpu()?.clone()),
        };
        let (backend, device) = (opened.name(), on_backend!(&opened, |backend| backend.name()));
        self.note(|report| (report.backend, report.device) = (backend, device));
        Ok(opened)
    }

    /// The same, for a result that is to stay on the GPU.
    pub fn open_cuda(&self, shape: InputShape) -> Result<AnyBackend> {
        let backend = self.settings.backend;
        if shape.gpu.is_none() && backend != Backend::Cuda {
            return Err(Error::option("backend", backend, "only cuda can leave a result on the GPU"));
        }
        self.open(shape.rows, shape.gpu)
    }

    /// The threads for work on the host. Each call has its own, since a used pool deadlocks after a fork.
    pub fn cpu(&self) -> Result<&Rc<Cpu>> {
        if let Some(cpu) = self.cpu.get() {
            return Ok(cpu);
        }
        #[cfg(target_os = "linux")]
        memory::adapt_to_ulimit();
        let cpu = Rc::new(Cpu::new(self.threads()?)?);
        Ok(self.cpu.get_or_init(|| cpu))
    }

    fn threads(&self) -> Result<usize> {
        match self.settings.threads {
            None => Ok(self.threads),
            Some(threads @ 1..=MAX_THREADS) => Ok(threads),
            Some(threads) => {
                Err(Error::option("threads", threads, format!("it must be from 1 to {MAX_THREADS}")))
            }
        }
    }

    /// The report so far.
    pub fn report(&self) -> Report {
        let (stages, warnings) = (self.log.times(), self.log.warnings());
        Report {
            stages,
            warnings,
            seconds: self.began.elapsed().as_secs_f64(),
            ..self.report.borrow().clone()
        }
    }
}

/// Through text, so that an `f32` keeps its short form.
pub fn options_json(plan: &impl Serialize) -> serde_json::Value {
    serde_json::to_string(plan)
        .and_then(|text| serde_json::from_str(&text))
        .expect("a plan has only text keys")
}
