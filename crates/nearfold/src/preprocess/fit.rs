//! Chooses the steps of preprocessing, and applies each to the data as it goes: arcsinh, standardise, reduce, normalise.
//!
//! Ordinary data under a Euclidean, Manhattan, Chebyshev or inner-product metric is left as it is, without a copy.

use nearfold_core::backend::{ColumnMap, Kernels};
use nearfold_core::data::needs_host;
use nearfold_core::options::SearchPlan;
use nearfold_core::table::pca::Components;
use nearfold_core::table::scaling::{halving_map, rescaling_map};
use nearfold_core::table::{DenseTable, sparse_rows};
use nearfold_core::{Context, Input, Metric, Result, Rows, SparseView, Warning};

use super::data::Data;
use super::preprocessor::{Preprocessed, Preprocessor, check_non_negative};
use super::steps::{
    AnyStep, Arcsinh, Presence, Project, RowShape, ScaleColumns, SelectColumns, SquareRoots, UnitRows,
};
use super::streamed::Streamed;
use crate::call::Blocks;

/// The data as the steps so far have left it.
pub struct Preprocessing<'a, B: Kernels> {
    pub data: Data<'a, B>,
    pub preprocessor: Preprocessor,
}

impl<'a, B: Kernels> Preprocessing<'a, B> {
    /// Checks that the metric applies to the input, and takes the steps that come before standardising. With
    /// `blocks`, dense rows are streamed.
    pub fn load(
        backend: &B,
        input: Input<'a>,
        blocks: Option<Blocks>,
        plan: &SearchPlan,
        context: Context<'_>,
    ) -> Result<Self> {
        let arcsinh = plan.arcsinh.as_ref().map(|cofactors| Arcsinh::fit(cofactors, input.columns()));
        // The origin is kept only where a shift changes no distance: not under arcsinh, nor under uncentred cosine.
        let mut origin = input.origin().filter(|_| plan.ignores_shift()).map(<[f64]>::to_vec);
        let cofactors = arcsinh.iter().flat_map(|step| &step.cofactors);
        origin
            .iter_mut()
            .flatten()
            .zip(cofactors)
            .filter(|entry| *entry.1 != 0.0)
            .for_each(|entry| *entry.0 = 0.0);
        let sparse = matches!(input, Input::Sparse(_)) || plan.metric.compares_sets();
        let shape = RowShape { columns: input.columns(), sparse };
        let mut preprocessor = Preprocessor { input: shape, origin, steps: Vec::new() };

        let mut steps = Vec::from_iter(arcsinh.map(AnyStep::from));
        steps.extend(plan.metric.compares_sets().then(|| Presence.into()));
        if plan.metric == Metric::Hellinger {
            steps.push(SquareRoots.into());
            input.on_host("").ok().filter(|_| blocks.is_none()).map_or(Ok(()), check_non_negative)?;
        }
        let data = match (input, blocks) {
            (Input::Device(_), _) if input.origin() != preprocessor.origin.as_deref() => {
                return Err(needs_host("data with an origin"));
            }
            (Input::Device(matrix), _) => {
                let data = Data::Dense(DenseTable::new(backend, backend.import(matrix)?, 1.0)?);
                if plan.metric == Metric::Hellinger {
                    data.check_non_negative(backend)?;
                }
                if sparse {
                    let rows = Preprocessed::Changed(Rows::Sparse(data.to_sparse(backend)?));
                    load_sparse(backend, rows, std::mem::take(&mut steps), &mut preprocessor, plan, context)?
                } else {
                    data
                }
            }
            _ if sparse => {
                let rows = preprocessor.convert(input.on_host("the data")?);
                load_sparse(backend, rows, std::mem::take(&mut steps), &mut preprocessor, plan, context)?
            }
            (Input::Dense(matrix), Some(blocks)) => {
                let is_next = steps.is_empty() && !plan.standardize && plan.pca.is_none();
                let steps = (preprocessor.clone(), UnitRows::fit(plan.metric).filter(|_| is_next));
                let data = Data::Streamed(Streamed::load(backend, (matrix, blocks), steps, context)?);
                if plan.metric == Metric::Hellinger {
                    data.check_non_negative(backend)?;
                }
                data
            }
            _ => Data::load(backend, preprocessor.convert(input.on_host("the data")?), 1.0)?,
        };
        let fit = steps
            .into_iter()
            .try_fold(Self { data, preprocessor }, |fit, step| fit.then(backend, step, 1.0))?;
        let stats = fit.data.stats();
        if input.rows() > 1 && stats.min == stats.max {
            context.warn(Warning::AllRowsEqual);
        }
        // Products with sparse rows come before their centring and scaling, and so must be in range already.
        let map = if shape.sparse { rescaling_map(stats, false) } else { halving_map(stats) };
        fit.rescale(backend, map, plan.metric)
    }

    /// The rows on which `Measure::of(plan.metric)` gives that metric. After a reduction, they are not standardised.
    pub fn finish(mut self, backend: &B, plan: &SearchPlan, seed: u64, context: Context<'_>) -> Result<Self> {
        let ignores_shift = plan.metric.ignores_shift();
        if plan.standardize && plan.pca.is_none() {
            // A difference is the same around any centre.
            let inliers = if ignores_shift { self.data.inliers(backend, seed)? } else { None };
            self = self.standardize(backend, inliers, context)?;
        }
        let Some(step) = UnitRows::fit(plan.metric) else {
            let map = rescaling_map(self.data.stats(), ignores_shift);
            return self.rescale(backend, map, plan.metric);
        };
        if !self.preprocessor.steps.contains(&step.clone().into()) {
            let flat;
            (self.data, flat) = self.data.normalize(backend, &step)?;
            warn_of_flat_rows(flat, plan.metric, context);
            self.preprocessor.steps.push(step.into());
        }
        Ok(self)
    }

    /// Centres each column, on the mean of the `inliers` if there are any, and scales it to unit variance.
    pub(super) fn standardize(
        self,
        backend: &B,
        inliers: Option<Data<'_, B>>,
        context: Context<'_>,
    ) -> Result<Self> {
        self.warn_of_constant_columns(context);
        let stats = self.data.stats();
        let step =
            ScaleColumns::standardizing(stats, inliers.as_ref().map_or(stats, Data::stats), self.is_sparse());
        drop(inliers);
        self.then(backend, step.into(), 1.0)
    }

    /// Replaces the rows by their scores on these components, which are given unless they are to be streamed.
    pub(super) fn project(
        mut self,
        backend: &B,
        components: Components,
        scores: Option<B::Dense>,
    ) -> Result<Self> {
        let unit = components.unit;
        let Some(scores) = scores else { return self.then(backend, Project::fit(components).into(), unit) };
        self.data = Data::Dense(DenseTable::new(backend, scores, unit)?);
        self.preprocessor.steps.push(Project::fit(components).into());
        Ok(self)
    }

    pub(super) fn warn_of_constant_columns(&self, context: Context<'_>) {
        let varying = self.data.stats().variance.iter().filter(|&&variance| variance > 0.0).count();
        if varying < self.preprocessor.input.columns {
            context.warn(Warning::ConstantColumns(self.preprocessor.input.columns - varying));
        }
    }

    /// Applies a map, if there is one, that scales all columns alike.
    fn rescale(self, backend: &B, map: Option<ColumnMap>, metric: Metric) -> Result<Self> {
        let Some(mut map) = map else { return Ok(self) };
        let unit = self.data.unit() / f64::from(map.scale[0]);
        if metric == Metric::Hamming && self.is_sparse() {
            // The first column counts entries; see `SelectColumns`.
            map.scale[0] = 1.0;
        }
        let step = ScaleColumns::fit(map, self.data.stats(), self.is_sparse());
        self.then(backend, step.into(), unit)
    }

    /// Takes a step, after which a length in the data, times `unit`, is one in the input.
    fn then(mut self, backend: &B, step: AnyStep, unit: f64) -> Result<Self> {
        self.data = self.data.apply(backend, &step, unit)?;
        self.preprocessor.steps.push(step);
        Ok(self)
    }

    fn is_sparse(&self) -> bool {
        matches!(self.data, Data::Sparse(_))
    }
}

/// Takes the `steps`, and leaves out unused columns. That precedes the statistics, which take memory for each column.
fn load_sparse<'a, B: Kernels>(
    backend: &B,
    mut rows: Preprocessed<'a>,
    steps: Vec<AnyStep>,
    preprocessor: &mut Preprocessor,
    plan: &SearchPlan,
    context: Context<'_>,
) -> Result<Data<'a, B>> {
    rows.view().check_finite("the data")?;
    for step in steps {
        let (step, before) = (preprocessor.steps.push_mut(step), rows.view().sparse());
        // Fingerprints usually come as ones, and a copy would take longer than their search on a GPU.
        if !(matches!(step, AnyStep::Presence(_)) && before.is_binary()) {
            rows = Preprocessed::Changed(step.apply_sparse(backend, before)?);
        }
    }
    let view = rows.view().sparse();
    if let Some(step) = SelectColumns::fit(view, plan) {
        rows = Preprocessed::Changed(select(backend, view, step, plan, &mut preprocessor.steps, context)?);
    }
    Data::load(backend, rows, 1.0)
}

/// Takes the step. For correlation the rows are normalised first, since a row's mean counts the unused columns too.
fn select<B: Kernels>(
    backend: &B,
    rows: SparseView<'_>,
    mut step: SelectColumns,
    plan: &SearchPlan,
    steps: &mut Vec<AnyStep>,
    context: Context<'_>,
) -> Result<Rows> {
    let normalized = (plan.metric == Metric::Correlation && plan.pca.is_none()).then(|| {
        let (unit, flat) = sparse_rows::unit_rows(rows, true);
        warn_of_flat_rows(flat, plan.metric, context);
        steps.push(UnitRows { centre: true }.into());
        step.kept.extend(rows.columns() as u32..unit.view().columns() as u32);
        unit
    });
    steps.push_mut(step.into()).apply_sparse(backend, normalized.as_ref().map_or(rows, SparseView::from))
}

fn warn_of_flat_rows(rows: usize, metric: Metric, context: Context<'_>) {
    if rows > 0 {
        context.warn(Warning::RowsWithoutDirection { rows, metric });
    }
}
