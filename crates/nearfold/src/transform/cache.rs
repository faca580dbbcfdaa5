//! What is worked out once for a model on a back end. It borrows nothing, so the model keeps it between calls.

use nearfold_core::backend::{ColumnStats, Kernels};
use nearfold_core::index::{self, Index, IndexRequest};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::method::RepulsionCache;
use nearfold_core::random::{Key, Purpose};
use nearfold_core::{Context, Result, Stage, Warning};

use crate::call::Run;
use crate::model::{FittedRows, Model};
use crate::neighbors::{DuplicateIndex, Reference, typical_distance};

/// Enough fitted rows for the median of their own distances.
const TYPICAL_ROWS: usize = 512;

pub struct TransformCache<B: Kernels> {
    pub repulsion: RepulsionCache,
    /// `None` if new rows come as distances.
    pub indexes: Option<Indexes<B>>,
    pub typical_distance: f32,
    /// Those of building it, which each call repeats.
    pub warnings: Vec<Warning>,
}

pub struct Indexes<B: Kernels> {
    pub neighbors: Box<dyn Index<B>>,
    pub duplicates: DuplicateIndex,
    pub stats: Option<ColumnStats>,
}

/// One more than a new row needs, since a fitted row finds itself first.
fn request(model: &Model) -> IndexRequest<'_> {
    let k = (model.neighbor_count() + 1).min(model.anchors().rows());
    IndexRequest { plan: &model.search, k, seed: model.seed }
}

impl<B: Kernels> TransformCache<B> {
    /// The `reference` has the model's fitted rows, if it has any.
    pub fn new(
        run: &Run<'_, B>,
        model: &Model,
        reference: Option<&Reference<'_, B>>,
        context: Context<'_>,
    ) -> Result<Self> {
        let (backend, request, earlier) = (run.backend, request(model), run.call.log.warnings().len());
        let repulsion = RepulsionCache::new(backend, model.anchors().view(), &model.placing, model.seed)?;
        let mut typical = if let FittedRows::Distances(typical) = *model.rows { typical } else { 0.0 };
        let index = |reference: &Reference<'_, B>| {
            let (rows, neighbors) =
                (reference.rows(), index::build(backend, reference.table(), request, context)?);
            let sample =
                rows.select(&Key::new(model.seed, Purpose::RecallQueries).sample(rows.rows(), TYPICAL_ROWS));
            let lists = reference.nearest(
                backend,
                &*neighbors,
                (sample.view(), 0),
                request.k,
                context.part(1.0, 1.0),
            )?;
            typical = typical_distance(&lists, 1);
            Result::Ok(Indexes {
                neighbors,
                duplicates: DuplicateIndex::new(run.call.cpu()?, rows),
                stats: reference.stats(),
            })
        };
        let indexes = reference.map(index).transpose()?;
        let warnings = run.call.log.warnings().split_off(earlier);
        Ok(Self { repulsion, indexes, typical_distance: typical, warnings })
    }

    /// The memory of [`new`](Self::new), unless it `exists`, and that of a search for so many `queries` at once.
    pub fn estimate(run: &Run<'_, B>, model: &Model, exists: bool, queries: usize) -> (Estimate, Memory) {
        let (fitted, rows) = (model.fitted_rows(), model.anchors().rows());
        let (columns, entries) =
            (fitted.map_or(0, |rows| rows.columns()), fitted.and_then(|rows| rows.entries()));
        let new = || {
            let mut estimate = Estimate::new(rows, columns, entries, run.on_gpu());
            estimate.held.input =
                estimate.dense_bytes(columns) * f64::from(run.on_gpu() && entries.is_none());
            estimate
        };
        let mut estimate = new();
        let (index, search) = match fitted {
            Some(_) => index::estimate_index(run.backend, &mut estimate, request(model), queries),
            None => Default::default(),
        };
        if exists {
            estimate = new();
        } else {
            let repulsion = RepulsionCache::bytes(model.anchors().view(), &model.placing);
            estimate.record_peak(Memory::host(repulsion.peak));
            estimate.held =
                estimate.held + index + Memory::host(repulsion.kept + DuplicateIndex::bytes(rows));
        }
        // The lists of all fitted rows never exist, so no limit on their number applies.
        (estimate.stage, estimate.k) = (Stage::Place, 0);
        (estimate, search)
    }
}
