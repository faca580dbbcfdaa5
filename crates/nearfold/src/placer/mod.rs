//! Places new rows on a model's map.

mod ready;

use std::time::Instant;

use nearfold_core::options::InputShape;

use crate::finder::Loaded;
use crate::memory::{self, Estimate};
use crate::opened::on_backend;
use crate::pipeline::Pipeline;
use crate::{Engine, Input, Matrix, Model, Placement, Report, Result, Stage, StageTime};
pub(crate) use ready::typical_distance;
use ready::{Place, Ready, Survey};

/// A model that is ready on a back end. Use one to stream rows that do not fit in memory together.
pub struct Placer<'m> {
    ready: Box<dyn Place + 'm>,
    model: &'m Model,
    memory_limit: Option<u64>,
    report: Report,
}

impl Engine {
    /// Places new rows on a model's map. A row's place does not depend on the rows that come with it, and a row that
    /// equals a fitted one takes the place of the first such.
    pub fn transform<'a>(&self, model: &Model, rows: impl Into<Input<'a>>) -> Result<Placement> {
        let rows = rows.into();
        model.preprocessor.check(rows)?;
        self.placer_for(model, Some(rows))?.place_admitted(rows)
    }

    /// Opens the back end and readies the model, for any number of calls to [`Placer::place`].
    pub fn placer<'m>(&self, model: &'m Model) -> Result<Placer<'m>> {
        self.placer_for(model, None)
    }

    /// Refuses before any work, unless any `batch` will fit too.
    fn placer_for<'m>(&self, model: &'m Model, batch: Option<Input<'_>>) -> Result<Placer<'m>> {
        let began = Instant::now();
        // The choice of a back end must not depend on the size of a batch.
        on_backend!(self.open(model.layout.rows())?, |backend, name| {
            let mut pipeline = Pipeline::new(
                self,
                (&backend, name),
                "transform",
                InputShape::data(0, model.columns()),
                &model.placing,
            );
            let estimate = Estimate::placing(&backend, model, model.is_ready(name), batch)?;
            (pipeline.began, pipeline.report.memory) = (began, estimate.check(self.memory_limit)?);
            let cpu = self.cpu()?;
            let (survey, loaded) = pipeline.stage(Stage::Prepare, |backend, context, report| {
                let loaded = model.fitted_rows().map(|rows| Loaded::new(backend, rows)).transpose()?;
                let survey =
                    model.keep(name, || Survey::new(backend, &cpu, model, loaded.as_ref(), context))?;
                report.search = survey.search.as_ref().map(|(finder, _)| finder.report());
                report.warnings.clone_from(&survey.warnings);
                Ok((survey, loaded))
            })?;
            let report = pipeline.finish();
            Ok(Placer {
                ready: Box::new(Ready { engine: self.clone(), backend, cpu, model, survey, loaded }),
                model,
                memory_limit: self.memory_limit,
                report,
            })
        })
    }
}

impl Placer<'_> {
    /// As [`Engine::transform`]. The report covers this placer's calls so far.
    pub fn place<'a>(&mut self, rows: impl Into<Input<'a>>) -> Result<Placement> {
        let rows = rows.into();
        let bytes = memory::admit(Stage::Place, self.model.batch_bytes(rows), self.memory_limit)?;
        self.report.memory.host_bytes = self.report.memory.host_bytes.max(bytes);
        self.place_admitted(rows)
    }

    fn place_admitted(&mut self, rows: Input<'_>) -> Result<Placement> {
        let began = Instant::now();
        let (layout, novelty) = self.ready.place(rows, self.report.rows, (0.0, 1.0))?;
        let seconds = began.elapsed().as_secs_f64();
        match self.report.stages.last_mut().filter(|time| time.stage == Stage::Place) {
            Some(time) => time.seconds += seconds,
            None => self.report.stages.push(StageTime { stage: Stage::Place, seconds, device_seconds: None }),
        }
        self.report.seconds += seconds;
        self.report.rows += rows.rows();
        Ok(Placement { layout, novelty, report: self.report.clone() })
    }

    /// For rows that are the stretch `part` of a larger job.
    pub(crate) fn place_part(&self, rows: Input<'_>, part: (f64, f64)) -> Result<Matrix> {
        Ok(self.ready.place(rows, 0, part)?.0)
    }

    /// How many rows are placed at once. Larger batches are cut to this, and much smaller ones are slower.
    pub fn chunk_rows(&self) -> usize {
        self.model.chunk_rows()
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.report.warnings
    }
}
