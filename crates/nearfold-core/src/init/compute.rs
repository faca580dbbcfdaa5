//! Computes a starting layout, on the scale that the optimiser expects.

use super::spectral;
use crate::backend::{ColumnMap, Spectral, Tables};
use crate::context::Context;
use crate::error::Result;
use crate::memory::{Estimate, Memory};
use crate::options::{Init, PcaPlan, PcaSolver};
use crate::random::{Key, Purpose};
use crate::table::{DenseTable, outliers, pca, scaling};
use crate::warning::Warning;

/// The size of a computed start.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scale {
    /// The largest standard deviation of an axis.
    Deviation(f64),
    /// The span of each axis.
    Span(f64),
}

#[derive(Debug, Clone, Copy)]
pub struct InitPlan {
    /// Unless a usable start is supplied.
    pub init: Init,
    pub scale: Scale,
    /// The amplitude of the noise that is added last.
    pub jitter: f32,
    /// The greatest spread of a supplied start, roughly a standard deviation, from which the run still ends as well as
    /// from a computed one. A finished map has about half of it.
    pub spread_limit: f64,
    pub rows: usize,
    pub dims: usize,
    pub seed: u64,
}

/// The start, and the number of the graph's components if they were counted. Without `data`, PCA becomes spectral.
pub fn compute<B: Spectral + Tables>(
    backend: &B,
    plan: &InitPlan,
    data: Option<&DenseTable<'_, B>>,
    graph: &B::Graph,
    context: Context<'_>,
) -> Result<(B::Dense, Option<usize>)> {
    let InitPlan { init, rows, dims, seed, .. } = *plan;
    let mut components = None;
    let layout = match (init, data) {
        (Init::Pca, Some(data))
            if let Some(scores) = outliers::init_scores(backend, data, dims, seed, context)? =>
        {
            scores
        }
        (Init::Pca, Some(data)) => {
            let plan = PcaPlan::plain(dims.min(rows).min(backend.shape(&data.table).1), seed);
            pca::fit_for_start(backend, data, &plan, context)?.scores_with_spread(backend, data, 1.0, dims)?
        }
        (Init::Spectral, _) | (Init::Pca, None) => {
            let solved = spectral::layout(backend, graph, data, dims, seed, context)?;
            // With data, the solve begins from its components, so an unfinished one still has their arrangement.
            if !solved.converged && data.is_none() {
                context.warn(Warning::SpectralNotConverged);
            }
            components = Some(solved.components);
            solved.layout
        }
        (Init::Random, _) => {
            let mut noise = backend.zeros(rows, dims)?;
            backend.add_noise(&mut noise, 1.0, Key::new(seed, Purpose::Start).child(0))?;
            noise
        }
    };
    Ok((rescale(backend, plan, layout)?, components))
}

/// Adds the memory of [`compute`], but for that of [`rescale`].
pub fn estimate<B: Spectral + Tables>(backend: &B, estimate: &mut Estimate, plan: &InitPlan) {
    let memory = match plan.init {
        Init::Pca => {
            let width = pca::warm_start_width(plan.dims, estimate.rows, estimate.columns);
            if let Some(width) = width.filter(|_| estimate.entries.is_none()) {
                estimate.record_peak(pca::sketch_memory(backend, estimate, width));
            }
            pca::estimate(backend, estimate, plan.dims, PcaSolver::Auto)
                + Memory::layout(estimate.dense_bytes(plan.dims))
        }
        Init::Spectral => spectral::memory(backend, estimate, plan.dims),
        Init::Random => Memory::default(),
    };
    estimate.record_peak(memory);
}

/// Centres a copy of the layout, brings it to the plan's scale, and adds the jitter.
pub fn rescale<B: Tables>(backend: &B, plan: &InitPlan, layout: B::Dense) -> Result<B::Dense> {
    let DenseTable { table, stats, .. } = DenseTable::new(backend, layout, 1.0)?;
    let spans: Vec<f64> = stats.min.iter().zip(&stats.max).map(|(min, max)| f64::from(max - min)).collect();
    let widest_span = spans.iter().copied().fold(0.0, f64::max);
    let widest_deviation = stats.variance.iter().copied().fold(0.0, f64::max).sqrt();
    let factor = |&span: &f64| match plan.scale {
        // An axis this thin holds only rounding errors.
        _ if span <= 1e-5 * widest_span => 0.0,
        Scale::Deviation(wanted) => (wanted / widest_deviation) as f32,
        Scale::Span(wanted) => (wanted / span) as f32,
    };
    let map = ColumnMap { offset: scaling::means(&stats), scale: spans.iter().map(factor).collect() };
    let mut start = backend.map_columns(&table, &map)?;
    backend.add_noise(&mut start, plan.jitter, Key::new(plan.seed, Purpose::Start).child(1))?;
    Ok(start)
}
