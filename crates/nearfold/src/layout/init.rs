//! The optimiser's starting layout: the caller's if that is usable, or else a computed one.

use nearfold_core::backend::Kernels;
use nearfold_core::init::{self, InitPlan, Supplied};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::{Init, InputShape, PcaPlan};
use nearfold_core::table::pca::Components;
use nearfold_core::table::{DenseTable, LinearOperator};
use nearfold_core::{MatrixView, Result, Stage, Warning};

use crate::call::Run;
use crate::neighbors::Duplicates;
use crate::preprocess::Data;

/// Takes the data, since no later stage needs it. A `supplied` start has a row for each duplicate too.
pub(super) fn initialize<B: Kernels>(
    run: &Run<'_, B>,
    plan: &InitPlan,
    (supplied, duplicates): (Option<MatrixView<'_>>, Option<&Duplicates>),
    data: Option<Data<'_, B>>,
    graph: &B::Graph,
) -> Result<B::Dense> {
    let backend = run.backend;
    let (start, components) = run.stage(Stage::Start, |context| {
        if let Some(all) = supplied {
            let distinct = duplicates.map(|duplicates| all.select(&duplicates.distinct));
            let supplied = distinct.as_ref().map_or(all, Into::into);
            match init::check_supplied(supplied, plan.spread_limit)? {
                Supplied::Usable => return Ok((backend.upload(supplied)?, None)),
                Supplied::NeedsRescaling(shape) => {
                    context.warn(Warning::InitRescaled);
                    return Ok((init::rescale(backend, plan, backend.upload(shape.view())?)?, None));
                }
                Supplied::Collapsed => context.warn(Warning::InitIgnored { instead: plan.init.to_string() }),
            }
        }
        let data = match data {
            Some(Data::Dense(data)) => Some(data),
            // The leading components stand in for sparse or streamed rows.
            Some(Data::Streamed(data)) if plan.init != Init::Random => {
                Some(DenseTable::new(backend, backend.to_device(data.into_scores(backend, plan)?)?, 1.0)?)
            }
            Some(other) if plan.init == Init::Pca => {
                let pca = PcaPlan::plain(plan.dims.min(plan.rows).min(other.stats().mean.len()), plan.seed);
                let score = |axes: &Components, data: &dyn LinearOperator<B>| {
                    axes.scores(backend, data, 1.0, pca.dims)
                };
                let scores =
                    other.components(backend, other.inliers(backend, plan.seed)?, &pca, score, context)?.1;
                Some(DenseTable::new(backend, scores, 1.0)?)
            }
            _ => None,
        };
        init::compute(backend, plan, data.as_ref(), graph, context)
    })?;
    run.call.note(|report| report.components = components);
    Ok(start)
}

/// Supplied scores, of the distinct rows, as data.
pub(super) fn load_scores<'a, B: Kernels>(
    backend: &B,
    scores: MatrixView<'_>,
    duplicates: Option<&Duplicates>,
) -> Result<Data<'a, B>> {
    let distinct = duplicates.map(|duplicates| scores.select(&duplicates.distinct));
    DenseTable::new(backend, backend.upload(distinct.as_ref().map_or(scores, Into::into))?, 1.0)
        .map(Data::Dense)
}

/// Adds the memory of [`initialize`].
pub(super) fn estimate<B: Kernels>(backend: &B, estimate: &mut Estimate, plan: &InitPlan, shape: InputShape) {
    estimate.stage = Stage::Start;
    if shape.start.is_none() {
        init::estimate(backend, estimate, plan);
    }
    estimate.record_peak(Memory::layout(2.0 * estimate.dense_bytes(plan.dims)));
    estimate.held.input = 0.0;
}
