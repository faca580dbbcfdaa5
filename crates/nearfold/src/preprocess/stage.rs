//! Preprocessing as a stage of a call: its memory, its timing and what the report says of it.

use nearfold_core::backend::Kernels;
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::{InputShape, PcaPlan, PcaSolver, SearchPlan};
use nearfold_core::table::LinearOperator;
use nearfold_core::table::pca::{self, Components};
use nearfold_core::{Input, Metric, Result, Stage, Warning};

use super::data::Data;
use super::fit::Preprocessing;
use super::steps::UnitRows;
use crate::call::{Call, PcaReport, Run};

/// A column all but decides the distances with more variance than all others, and this many times the next one's.
const DOMINANCE: f64 = 9.0;

/// The rows that are searched, and the preprocessor that made them.
pub fn fit<'a, B: Kernels>(
    run: &Run<'_, B>,
    input: Input<'a>,
    plan: &SearchPlan,
    seed: u64,
) -> Result<Preprocessing<'a, B>> {
    let mut fit = load(run, input, plan, seed)?;
    if let Some(dims) = plan.pca {
        fit = reduce(run, fit, dims, plan.standardize, seed)?;
    }
    run.stage(Stage::Prepare, |context| {
        let fit = fit.finish(run.backend, plan, seed, context)?;
        Ok(Preprocessing { data: fit.data.held_if_planned(run.backend)?, ..fit })
    })
}

/// Begins a call's estimate with the memory of [`fit`].
pub fn estimate<B: Kernels>(run: &Run<'_, B>, shape: InputShape, plan: &SearchPlan) -> Estimate {
    let mut estimate = estimate_load(run, shape, plan);
    if shape.columns.is_none() {
        return estimate;
    }
    if let Some(dims) = plan.pca {
        estimate.stage = Stage::Pca;
        let projection = pca::estimate(run.backend, &mut estimate, dims, PcaSolver::Auto);
        estimate.record_peak(projection + Memory::input(estimate.dense_bytes(dims)));
        (estimate.entries, estimate.columns) = (None, dims);
        copy_table(&mut estimate);
        estimate.stage = Stage::Prepare;
    } else if plan.standardize {
        copy_table(&mut estimate);
    }
    if UnitRows::fit(plan.metric).is_some() {
        estimate.columns += usize::from(estimate.entries.is_none());
        copy_table(&mut estimate);
    }
    estimate
}

pub(super) fn load<'a, B: Kernels>(
    run: &Run<'_, B>,
    input: Input<'a>,
    plan: &SearchPlan,
    seed: u64,
) -> Result<Preprocessing<'a, B>> {
    let (fit, dominant) = run.stage(Stage::Prepare, |context| {
        let fit = Preprocessing::load(run.backend, input, run.blocks.clone(), plan, context)?;
        let spread_counts = !plan.standardize && plan.metric.takes_coordinates();
        let dominant = if spread_counts { dominant_column(run.backend, &fit, seed)? } else { None };
        Ok((fit, dominant))
    })?;
    if let Some((column, share)) = dominant {
        run.call.note(|report| report.dominant_column = Some(column));
        run.call.context().warn(Warning::DominantColumn { column, name: None, share });
    }
    Ok(fit)
}

pub(super) fn estimate_load<B: Kernels>(run: &Run<'_, B>, shape: InputShape, plan: &SearchPlan) -> Estimate {
    let columns = shape.used_columns.map(|used| used + 1).or(shape.columns).unwrap_or(0);
    let mut estimate = Estimate::new(shape.rows, columns, shape.entries, run.on_gpu());
    if plan.metric.compares_sets() {
        // Dense rows are first gathered in arrays that double.
        estimate.record_peak(Memory::host(3.0 * estimate.sparse_bytes()));
    }
    if plan.metric.compares_sets() || plan.metric == Metric::Hellinger {
        copy_table(&mut estimate);
    }
    let selects = shape.used_columns.is_some() || (plan.metric == Metric::Hamming && shape.entries.is_some());
    if selects || (run.on_gpu() && shape.entries.is_none()) {
        copy_table(&mut estimate);
    }
    if plan.arcsinh.is_some() {
        estimate.held.host += 4.0 * shape.columns.unwrap_or(0) as f64;
        copy_table(&mut estimate);
    }
    estimate
}

/// A step's output, which replaces the table once it is whole.
fn copy_table(estimate: &mut Estimate) {
    if estimate.entries.is_some() {
        estimate.held.host += estimate.sparse_bytes();
        return estimate.record_peak(Memory::default());
    }
    let bytes = estimate.dense_bytes(estimate.columns);
    estimate.record_peak(Memory::input(bytes));
    estimate.held.input = bytes;
}

/// Replaces the rows by their scores.
fn reduce<'a, B: Kernels>(
    run: &Run<'_, B>,
    mut fit: Preprocessing<'a, B>,
    dims: usize,
    standardize: bool,
    seed: u64,
) -> Result<Preprocessing<'a, B>> {
    let (backend, context, mut plan) = (run.backend, run.call.context(), PcaPlan::plain(dims, seed));
    let mut inliers = fit.data.inliers(backend, seed)?;
    // Usually a reduction standardises as it multiplies, without a copy. But that may bring outliers near.
    plan.standardize = standardize && inliers.is_none();
    if standardize && inliers.is_some() {
        fit = fit.standardize(backend, inliers, context)?;
        inliers = fit.data.inliers(backend, seed)?;
    }
    if inliers.is_some() {
        context.warn(Warning::PcaWithoutOutliers);
    }
    // Scores that would not fit one shard are streamed as the rows were.
    let fits = !matches!(&fit.data, Data::Streamed(data) if data.row_count() > data.blocks.shard_rows);
    let score = |components: &Components, data: &dyn LinearOperator<B>| {
        fits.then(|| components.scores(backend, data, 1.0, dims)).transpose()
    };
    let (components, scores) = components(run, &fit, inliers, &plan, score)?;
    run.stage(Stage::Pca, |_| fit.project(backend, components, scores))
}

/// As [`Data::components`], with their report.
pub(super) fn components<'a, B: Kernels, T>(
    run: &Run<'_, B>,
    fit: &Preprocessing<'a, B>,
    inliers: Option<Data<'a, B>>,
    plan: &PcaPlan,
    score: impl FnOnce(&Components, &dyn LinearOperator<B>) -> Result<T>,
) -> Result<(Components, T)> {
    if plan.standardize {
        fit.warn_of_constant_columns(run.call.context());
    }
    let (components, scores) =
        run.stage(Stage::Pca, |context| fit.data.components(run.backend, inliers, plan, score, context))?;
    note_components(run.call, &components);
    Ok((components, scores))
}

/// Puts the components' variances in the report.
pub fn note_components(call: &Call, components: &Components) {
    let Components { variances, unit, total_variance, solver, converged, .. } = components;
    if !converged {
        call.context().warn(Warning::PcaNotConverged);
    }
    let explained_variance = variances.iter().map(|variance| variance * unit * unit).collect();
    let explained_variance_ratio =
        variances.iter().map(|variance| variance / total_variance.max(f64::MIN_POSITIVE)).collect();
    call.note(|report| {
        report.pca = Some(PcaReport { solver: *solver, explained_variance, explained_variance_ratio })
    });
}

/// Just after loading: the input's column whose variance swamps that of all others, and its share.
fn dominant_column<B: Kernels>(
    backend: &B,
    fit: &Preprocessing<'_, B>,
    seed: u64,
) -> Result<Option<(usize, f64)>> {
    let dominant = |data: &Data<'_, B>| {
        let variances = &data.stats().variance;
        let total: f64 = variances.iter().sum();
        let column = variances.iter().position(|&variance| variance > total / 2.0)?;
        let next = [&variances[..column], &variances[column + 1..]].concat().into_iter().fold(0.0, f64::max);
        (next > 0.0 && variances[column] > DOMINANCE * next).then(|| (column, variances[column] / total))
    };
    let Some(of_all) = dominant(&fit.data) else { return Ok(None) };
    // A few outliers leave the other rows' distances alone.
    let found = fit.data.inliers(backend, seed)?.map_or(Some(of_all), |near| dominant(&near));
    let kept = fit.preprocessor.selected_columns();
    let found = found.map(|(at, share)| (kept.map_or(at, |kept| kept[at - 1] as usize), share));
    Ok(found.filter(|&(column, _)| column < fit.preprocessor.input.columns))
}
