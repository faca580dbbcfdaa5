//! Principal components as a result of their own.

use nearfold_core::backend::Kernels;
use nearfold_core::memory::Memory;
use nearfold_core::options::{InputShape, PcaOptions, PcaPlan, SearchPlan};
use nearfold_core::table::pca;
use nearfold_core::{DeviceMatrix, Error, Input, Matrix, Result, Stage};

use super::stage::{components, estimate_load, load};
use crate::call::{Call, Report, Run, on_backend, to_device, to_host};
use crate::input::Inputs;

/// Principal components: `scores = (data − mean) / scale · loadings`. The scores are a [`Matrix`] on the host, or a
/// [`DeviceMatrix`] on the GPU.
#[derive(Debug, Clone, PartialEq)]
pub struct Pca<M = Matrix> {
    scores: M,
    axes: Axes,
    report: Report,
}

#[derive(Debug, Clone, PartialEq)]
struct Axes {
    loadings: Matrix,
    mean: Vec<f64>,
    scale: Vec<f64>,
}

impl<M> Pca<M> {
    /// Each row's coordinates on the components.
    pub fn scores(&self) -> &M {
        &self.scores
    }

    /// The same, without a copy.
    pub fn into_scores(self) -> M {
        self.scores
    }

    /// A row for each of the data's columns, and a unit column for each component, whose entry of largest
    /// size is positive.
    pub fn loadings(&self) -> &Matrix {
        &self.axes.loadings
    }

    /// The mean of each of the data's columns, after any arcsinh.
    pub fn mean(&self) -> &[f64] {
        &self.axes.mean
    }

    /// What each column was divided by: its standard deviation if it was standardised and varies, otherwise 1.
    pub fn scale(&self) -> &[f64] {
        &self.axes.scale
    }

    /// The variance along each component, over `rows − 1`.
    pub fn explained_variance(&self) -> &[f64] {
        self.report.pca.as_ref().map_or(&[], |pca| &pca.explained_variance)
    }

    /// The same, as shares of the total variance.
    pub fn explained_variance_ratio(&self) -> &[f64] {
        self.report.pca.as_ref().map_or(&[], |pca| &pca.explained_variance_ratio)
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

pub fn pca(call: &Call, data: Input<'_>, options: &PcaOptions) -> Result<Pca> {
    let (shape, plan) = resolve(call, data, options)?;
    on_backend!(call.open(shape.rows, shape.gpu)?, |backend| {
        let mut run = Run::new(call, &*backend)?;
        let (scores, axes) = solve(&mut run, data, shape, &plan)?;
        Ok(Pca { scores: to_host(&run, Stage::Pca, scores, overflow())?, axes, report: call.report() })
    })
}

pub fn pca_on_device(call: &Call, data: Input<'_>, options: &PcaOptions) -> Result<Pca<DeviceMatrix>> {
    let (shape, plan) = resolve(call, data, options)?;
    on_backend!(call.open_cuda(shape)?, |backend| {
        let mut run = Run::new(call, &*backend)?;
        let (scores, axes) = solve(&mut run, data, shape, &plan)?;
        Ok(Pca { scores: to_device(&run, Stage::Pca, scores, overflow())?, axes, report: call.report() })
    })
}

fn resolve(call: &Call, data: Input<'_>, options: &PcaOptions) -> Result<(InputShape, PcaPlan)> {
    let shape = Inputs::new(data).shape()?;
    let plan = options.resolve(shape, call.context())?;
    call.describe(shape, &plan);
    Ok((shape, plan))
}

fn overflow() -> Error {
    Error::Data("the scores overflow 32-bit floats; scale the data down".into())
}

fn solve<B: Kernels>(
    run: &mut Run<'_, B>,
    data: Input<'_>,
    shape: InputShape,
    plan: &PcaPlan,
) -> Result<(B::Dense, Axes)> {
    let (dims, columns, standardize) = (plan.dims, data.columns(), plan.standardize);
    let reduction =
        SearchPlan { arcsinh: plan.arcsinh.clone(), standardize, pca: Some(dims), ..SearchPlan::default() };
    let mut estimate = estimate_load(run, shape, &reduction);
    estimate.stage = Stage::Pca;
    let projection = pca::estimate(run.backend, &mut estimate, dims, plan.solver);
    let scores = estimate.dense_bytes(dims);
    estimate.record_peak(projection + Memory::layout(scores));
    // The loadings, means and scales have a row for each column, used or not.
    estimate.record_peak(
        Memory::layout(scores)
            + estimate.transfer(scores)
            + Memory::host(columns as f64 * (16.0 + 4.0 * dims as f64)),
    );
    run.check_memory(&estimate, Some(shape))?;

    let fit = load(run, data, &reduction, plan.seed)?;
    let (components, scores) = components(run, &fit, None, plan, |components, data| {
        components.scores(run.backend, data, components.unit, dims)
    })?;
    let (stats, unit) = (fit.data.stats(), fit.data.unit());
    let mut mean = fit.preprocessor.origin.clone().unwrap_or_else(|| vec![0.0; columns]);
    let (mut scale, mut loadings) = (vec![1.0; columns], vec![0.0; columns * dims]);
    let mut fill = |at: usize, column: usize| {
        mean[column] += stats.mean[at] * unit;
        if standardize && stats.variance[at] > 0.0 {
            scale[column] = stats.variance[at].sqrt() * unit;
        }
        loadings[column * dims..][..dims].copy_from_slice(components.axes.row(at));
    };
    match fit.preprocessor.selected_columns() {
        Some(kept) => (1..).zip(kept).for_each(|(at, &column)| fill(at, column as usize)),
        None => (0..columns).for_each(|column| fill(column, column)),
    }
    Ok((scores, Axes { loadings: Matrix::new(loadings, columns, dims)?, mean, scale }))
}
