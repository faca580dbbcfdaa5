//! Chooses the steps of preprocessing, and applies each to the data as it goes: standardise, reduce, measure.
//!
//! Ordinary data under a Euclidean, Manhattan or inner-product metric is left as it is, without a copy.

use nearfold_core::backend::{Backend, ColumnMap};
use nearfold_core::options::SearchPlan;
use nearfold_core::pca::Components;
use nearfold_core::prepare::DenseTable;
use nearfold_core::resident::needs_host;
use nearfold_core::sparse::{self, SparseTable};
use nearfold_core::step::{Step, halving_map, means, rescaling_map, standardizing_map};
use nearfold_core::{Measure, Rows};
use nearfold_cpu::Cpu;

use super::streamed::Streamed;
use super::{Data, FittedStep, Preprocessed, Preprocessor};
use crate::{Input, Metric, Result, SparseView};

/// A column all but decides the distances with more variance than all others, and this many times the next one's.
const DOMINANCE: f64 = 9.0;

/// The data as the steps so far have left it.
pub(crate) struct Fit<'a, B: Backend> {
    pub data: Data<'a, B>,
    pub preprocessor: Preprocessor,
}

impl<'a, B: Backend> Fit<'a, B> {
    /// Checks that the input is finite. With `blocks`, dense rows stay on the host and visit so many at a time.
    pub fn load(
        backend: &B,
        input: Input<'a>,
        blocks: Option<(Cpu, usize)>,
        plan: &SearchPlan,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut preprocessor = Preprocessor {
            sparse: matches!(input, Input::Sparse(_)),
            origin: input.origin().filter(|_| plan.ignores_shift()).map(<[f64]>::to_vec),
            ..Preprocessor::identity(input.columns())
        };
        let data = match (input, blocks) {
            (Input::Device(_), _) if input.origin().is_some() && preprocessor.origin.is_none() => {
                return Err(needs_host("data with an origin"));
            }
            (Input::Device(matrix), _) => {
                Data::Dense(DenseTable::new(backend, backend.import(matrix)?, 1.0)?)
            }
            (Input::Dense(matrix), Some((cpu, rows))) => {
                warnings.push(format!(
                    "the data does not fit in the GPU's memory, so it passes through {rows} rows at a time; unless \
                     pca reduces it, the search is then exact, and slower"
                ));
                Data::Streamed(Streamed::load(backend, cpu, matrix, rows, preprocessor.clone())?)
            }
            _ => match preprocessor.at_origin(input) {
                Preprocessed::Same(Input::Dense(matrix)) => Data::Dense(DenseTable::load(backend, matrix)?),
                Preprocessed::Changed(Rows::Dense(matrix)) => {
                    Data::Dense(DenseTable::new(backend, backend.upload(matrix.view())?, 1.0)?)
                }
                rows => Data::Sparse(load_sparse(rows, plan, &mut preprocessor.steps, warnings)?),
            },
        };
        if input.rows() > 1 && data.stats().min == data.stats().max {
            warnings.push("every row is the same, so the result says nothing".into());
        }
        // Products with sparse rows come before their centring and scaling, and so must be in range already.
        let map =
            if preprocessor.sparse { rescaling_map(data.stats(), false) } else { halving_map(data.stats()) };
        Self { data, preprocessor }.rescale(backend, map)
    }

    /// The rows on which `Measure::of(plan.metric)` gives that metric. After a reduction, they are not standardised.
    pub fn finish(
        mut self,
        backend: &B,
        plan: &SearchPlan,
        seed: u64,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let measure = Measure::of(plan.metric);
        if plan.standardize && plan.pca.is_none() {
            // A length is the same around any centre.
            let inliers = if measure.is_length() { self.data.inliers(backend, seed)? } else { None };
            self = self.standardize(backend, inliers, warnings)?;
        }
        if measure != Measure::HalfSquared {
            let map = rescaling_map(self.data.stats(), measure.is_length());
            return self.rescale(backend, map);
        }
        if self.preprocessor.steps.iter().any(|fitted| matches!(fitted.step, Step::UnitRows { .. })) {
            return Ok(self);
        }
        let centre = plan.metric == Metric::Correlation;
        let (data, flat) = self.data.unit_rows(backend, centre)?;
        warn_of_flat_rows(flat, plan.metric, warnings);
        self.preprocessor.steps.push(Step::UnitRows { centre }.into());
        Ok(Self { data, ..self })
    }

    /// Centres each column, on the mean of the `inliers` if there are any, and scales it to unit variance.
    pub fn standardize(
        self,
        backend: &B,
        inliers: Option<Data<'_, B>>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        self.warn_of_constant_columns(warnings);
        let mut map = standardizing_map(self.data.stats());
        if let Some(inliers) = inliers {
            map.offset = means(inliers.stats());
        }
        let varying = map.scale.iter().filter(|&&scale| scale != 0.0).count();
        let radius = (varying < map.scale.len()).then(|| (varying.max(1) as f32).sqrt());
        self.map_columns(backend, map, 1.0, radius)
    }

    /// Replaces the rows by their `scores` on these components.
    pub fn project(mut self, backend: &B, components: Components, scores: B::Dense) -> Result<Self> {
        let Components { map, axes, unit, total_variance, .. } = components;
        let radius = Some(total_variance.sqrt() as f32).filter(|radius| radius.is_normal());
        self.preprocessor.steps.push(FittedStep { step: Step::Project { map, basis: axes }, radius });
        Ok(Self { data: Data::Dense(DenseTable::new(backend, scores, unit)?), ..self })
    }

    pub fn warn_of_constant_columns(&self, warnings: &mut Vec<String>) {
        let varying = self.data.stats().variance.iter().filter(|&&variance| variance > 0.0).count();
        let constant = self.preprocessor.columns - varying;
        if constant > 0 {
            warnings.push(format!("{constant} columns are constant, and are left at zero by standardising"));
        }
    }

    /// Just after loading: the input's column whose variance swamps that of all others, and its share.
    pub fn dominant_column(&self, backend: &B, seed: u64) -> Result<Option<(usize, f64)>> {
        let dominant = |data: &Data<'_, B>| {
            let variances = &data.stats().variance;
            let total: f64 = variances.iter().sum();
            let column = variances.iter().position(|&variance| variance > total / 2.0)?;
            let next =
                [&variances[..column], &variances[column + 1..]].concat().into_iter().fold(0.0, f64::max);
            (next > 0.0 && variances[column] > DOMINANCE * next).then(|| (column, variances[column] / total))
        };
        let Some(of_all) = dominant(&self.data) else { return Ok(None) };
        // A few far rows leave the others' distances alone.
        let found = self.data.inliers(backend, seed)?.map_or(Some(of_all), |near| dominant(&near));
        let kept = self.preprocessor.selected_columns();
        let found = found.map(|(at, share)| (kept.map_or(at, |kept| kept[at - 1] as usize), share));
        Ok(found.filter(|&(column, _)| column < self.preprocessor.columns))
    }

    /// Applies a map, if there is one, that scales all columns alike.
    fn rescale(self, backend: &B, map: Option<ColumnMap>) -> Result<Self> {
        let Some(map) = map else { return Ok(self) };
        let unit = self.data.unit() / f64::from(map.scale[0]);
        self.map_columns(backend, map, unit, None)
    }

    fn map_columns(
        mut self,
        backend: &B,
        mut map: ColumnMap,
        unit: f64,
        radius: Option<f32>,
    ) -> Result<Self> {
        let data = self.data.map_columns(backend, &mut map, unit)?;
        self.preprocessor.steps.push(FittedStep { step: Step::Columns(map), radius });
        Ok(Self { data, ..self })
    }
}

/// Leaves out the unused columns, where there are many, so that nothing later is kept for each.
fn load_sparse<'a>(
    rows: Preprocessed<'a>,
    plan: &SearchPlan,
    steps: &mut Vec<FittedStep>,
    warnings: &mut Vec<String>,
) -> Result<SparseTable<'a>> {
    let Input::Sparse(view) = rows.view() else { unreachable!("dense rows were loaded") };
    view.check_finite("the data")?;
    let Some(mut kept) = sparse::used_columns(view) else {
        return Ok(match rows {
            Preprocessed::Same(Input::Sparse(view)) => SparseTable::load(view),
            Preprocessed::Changed(Rows::Sparse(matrix)) => SparseTable::new(matrix, 1.0),
            _ => unreachable!("dense rows were loaded"),
        });
    };
    // Each component needs a column.
    let spare = (0..).filter(|column| kept.binary_search(column).is_err());
    kept.extend(Vec::from_iter(spare.take(plan.pca.unwrap_or(1).saturating_sub(kept.len()))));
    kept.sort_unstable();
    // A row's mean counts the unused columns too.
    let correlated = (plan.metric == Metric::Correlation && plan.pca.is_none()).then(|| {
        let (unit, flat) = sparse::unit_rows(view, true);
        warn_of_flat_rows(flat, plan.metric, warnings);
        steps.push(Step::UnitRows { centre: true }.into());
        kept.extend(view.columns() as u32..unit.view().columns() as u32);
        unit
    });
    let manhattan = plan.metric == Metric::Manhattan && plan.pca.is_none();
    let selected =
        sparse::select_columns(correlated.as_ref().map_or(view, SparseView::from), &kept, manhattan);
    steps.push(Step::SelectColumns { kept, manhattan }.into());
    Ok(SparseTable::new(selected, 1.0))
}

fn warn_of_flat_rows(flat: usize, metric: Metric, warnings: &mut Vec<String>) {
    if flat > 0 {
        let kind = if metric == Metric::Correlation { "constant" } else { "all zero" };
        warnings.push(format!(
            "{flat} rows are {kind} and have no direction: their {metric} distance is taken as 0 to each other \
             and 1 to every other row"
        ));
    }
}
