//! The memory that a model takes to make, to ready on a back end, and to place a batch of rows.

use nearfold_core::backend::{Backend, SearchShape};
use nearfold_core::options::InputShape;
use nearfold_core::place::RepulsionCache;
use nearfold_core::step::Step;
use nearfold_core::{Measure, search};

use super::Estimate;
use super::ledger::Load;
use crate::preprocess::Preprocessor;
use crate::{Input, Model, Result, Stage};

/// A row's hash, and its entry in the table of hashes.
const TWIN_BYTES: f64 = 24.0;

impl Preprocessor {
    /// Of a row of `input`, in the preprocessor's kind of storage. Sparse rows are gathered in arrays that double.
    fn stored_bytes(&self, input: Input<'_>) -> f64 {
        match input {
            Input::Sparse(rows) if self.sparse => {
                16.0 * (rows.entries() as f64 / rows.rows().max(1) as f64 + 1.0)
            }
            _ => (if self.sparse { 16.0 } else { 4.0 }) * self.columns as f64,
        }
    }

    /// The most bytes that a row of `input` takes on its way through the steps, beyond its own.
    fn entering_bytes(&self, input: Input<'_>) -> f64 {
        let mut width = self.stored_bytes(input);
        let as_it_is =
            matches!(input, Input::Sparse(_)) == self.sparse && input.origin() == self.origin.as_deref();
        let mut held = if as_it_is { 0.0 } else { width };
        let mut peak = held;
        for fitted in &self.steps {
            width = match &fitted.step {
                Step::Project { basis, .. } => 4.0 * basis.columns() as f64,
                Step::UnitRows { .. } | Step::SelectColumns { .. } => width + 16.0,
                Step::Arcsinh(_) | Step::Columns(_) => width,
            };
            (peak, held) = (peak.max(held + width), width);
        }
        peak
    }

    /// For a model of all rows of `data`, or of so many `landmarks`, which are copied out first.
    pub fn model_bytes(&self, data: Input<'_>, landmarks: Option<usize>) -> f64 {
        let stored = self.stored_bytes(data);
        let entered = if self.steps.is_empty() { stored } else { self.entering_bytes(data) };
        landmarks.map_or(data.rows() as f64 * entered, |count| count as f64 * (stored + entered))
    }
}

impl Model {
    /// On the host, for the places of `rows` and the work on one chunk of them.
    pub(crate) fn batch_bytes(&self, rows: Input<'_>) -> f64 {
        let place = 4.0 * (self.layout.columns() + 1) as f64;
        let working =
            self.preprocessor.entering_bytes(rows) + 8.0 * self.neighbor_count() as f64 + 2.0 * place + 36.0;
        rows.rows() as f64 * place + rows.rows().min(self.chunk_rows()) as f64 * working
    }
}

impl<'a, B: Backend> Estimate<'a, B> {
    /// For readying a model, unless an earlier call has done that, and then placing any `batch`.
    pub fn placing(backend: &'a B, model: &Model, is_ready: bool, batch: Option<Input<'_>>) -> Result<Self> {
        let (fitted, rows, k) = (model.fitted_rows(), model.anchors().rows(), model.neighbor_count() + 1);
        let entries = if let Some(Input::Sparse(fitted)) = fitted { Some(fitted.entries()) } else { None };
        let given = InputShape {
            rows,
            columns: fitted.map(|fitted| fitted.columns()),
            entries,
            ..InputShape::default()
        };
        let mut estimate = Self::new(backend, given)?;
        let (mut kept, mut working) = (Load::default(), Load::default());
        if entries.is_some() {
            (kept, working) = (estimate.sparse_copies(), Load::input(backend.sparse_search_bytes(rows)));
        } else if let Some(columns) = given.columns {
            let profile = backend.search_profile(rows, columns, k, Measure::of(model.search.metric));
            let indexed = profile.indexes_others && !search::is_exact(&model.search, profile);
            let chunk_rows = batch.map_or(0, |batch| batch.rows().min(model.chunk_rows()));
            let queries = rows.max(chunk_rows);
            let bytes = |index| backend.search_bytes(SearchShape { rows, columns, queries, k, index });
            let projected = if indexed { 4 * chunk_rows * profile.widest_projection } else { 0 };
            working = Load::input(bytes(None) + projected as f64);
            kept = Load::input(bytes(indexed.then_some(profile)) - bytes(None));
            if indexed && profile.widest_projection > 0 {
                working = working + estimate.second_search(k, true);
                if !is_ready {
                    let sketch = estimate.sketch(profile.widest_projection);
                    estimate.ledger.touch(Stage::Prepare, sketch);
                }
            }
        }
        if !is_ready {
            let terrain = RepulsionCache::bytes(model.anchors().view(), &model.placing);
            estimate.ledger.touch(Stage::Prepare, Load::host(terrain.peak));
            estimate.ledger.held =
                estimate.ledger.held + kept + Load::host(terrain.kept + TWIN_BYTES * rows as f64);
        }
        estimate
            .ledger
            .touch(Stage::Place, working + Load::host(batch.map_or(0.0, |batch| model.batch_bytes(batch))));
        Ok(estimate)
    }
}
