//! Runs the stages in order on one back end, and keeps their account.
//!
//! The data goes to the device once, and only the result comes back.

mod delivery;
mod front;
mod layouts;
mod neighborhood;
mod stages;
mod stepping;

use std::time::Instant;

use nearfold_core::Context;
use nearfold_core::backend::Backend;
use nearfold_core::options::InputShape;
use serde::Serialize;

use crate::{Engine, MemoryReport, Neighbors, Report, Result, Stage, StageTime};
pub(crate) use neighborhood::{Neighborhood, Wanted};
pub use stepping::Snapshot;
pub(crate) use stepping::Snapshots;

pub(crate) struct Pipeline<'a, B> {
    pub engine: &'a Engine,
    pub backend: &'a B,
    /// How many rows of dense input visit the device at a time, if not all fit there.
    pub block_rows: Option<usize>,
    pub began: Instant,
    pub report: Report,
    /// The lists that the engine was asked to keep.
    kept: Option<Neighbors>,
}

impl<'a, B: Backend> Pipeline<'a, B> {
    pub fn new(
        engine: &'a Engine,
        (backend, name): (&'a B, crate::Backend),
        method: &'static str,
        given: InputShape,
        plan: &impl Serialize,
    ) -> Self {
        let report = Report {
            version: env!("CARGO_PKG_VERSION"),
            method,
            backend: name,
            device: backend.name(),
            rows: given.rows,
            columns: given.columns,
            options: reported(plan),
            search: None,
            repeated_rows: None,
            distinct_rows: None,
            dominant_column: None,
            pca: None,
            components: None,
            tsne: None,
            cluster: None,
            landmarks: None,
            memory: MemoryReport { host_bytes: 0, device_input_bytes: None, device_layout_bytes: None },
            stages: Vec::new(),
            seconds: 0.0,
            warnings: Vec::new(),
        };
        Self { engine, backend, block_rows: None, began: Instant::now(), report, kept: None }
    }

    /// Runs and times a stage, or a further part of one.
    pub fn stage<T>(
        &mut self,
        stage: Stage,
        work: impl FnOnce(&B, Context<'_>, &mut Report) -> Result<T>,
    ) -> Result<T> {
        let (began, context) = (Instant::now(), Context::new(self.engine.observer.as_deref(), stage));
        let earlier = self.report.stages.iter().position(|time| time.stage == stage);
        if earlier.is_none() {
            context.report(0, 1)?;
        }
        let busy = self.backend.busy_seconds()?;
        let result = work(self.backend, context, &mut self.report)?;
        self.backend.synchronize()?;
        let device_seconds = self.backend.busy_seconds()?.zip(busy).map(|(after, before)| after - before);
        let seconds = began.elapsed().as_secs_f64();
        match earlier.map(|at| &mut self.report.stages[at]) {
            Some(time) => {
                time.seconds += seconds;
                time.device_seconds = time.device_seconds.zip(device_seconds).map(|(old, new)| old + new);
            }
            None => self.report.stages.push(StageTime { stage, seconds, device_seconds }),
        }
        context.report(1, 1).map(|()| result)
    }

    pub fn finish(self) -> Report {
        Report { seconds: self.began.elapsed().as_secs_f64(), ..self.report }
    }
}

/// Through text, so that an f32 keeps its short form.
fn reported(plan: &impl Serialize) -> serde_json::Value {
    serde_json::to_string(plan)
        .and_then(|text| serde_json::from_str(&text))
        .expect("a plan has only text keys")
}
