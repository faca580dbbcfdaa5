//! The stages before the graph, for dense and sparse data: preparing, reducing and searching.

use nearfold_core::backend::Backend;
use nearfold_core::bulk::Bulk;
use nearfold_core::options::{PcaPlan, SearchPlan};
use nearfold_core::pca::{Components, Operand};
use nearfold_core::prepare::{Prepared, Step};
use nearfold_core::sparse::{Factors, Postings, PreparedSparse};
use nearfold_core::{Measure, pca, search};

use super::Pipeline;
use super::streamed::Streamed;
use crate::space::Space;
use crate::{Input, PcaReport, Result, SearchReport, Stage};

/// Data on its way to the search.
pub(super) enum Data<'a, B: Backend> {
    Dense(Prepared<'a, B>),
    Sparse(PreparedSparse<'a>),
    Streamed(Streamed<'a>),
}

impl<B: Backend> Data<'_, B> {
    /// A length in the data as it stands, times this, is a length in the input.
    pub fn unit(&self) -> f64 {
        match self {
            Self::Dense(data) => data.unit,
            Self::Sparse(data) => data.unit,
            Self::Streamed(data) => data.unit,
        }
    }

    fn steps(&self) -> Vec<Step> {
        let (Self::Dense(Prepared { steps, .. })
        | Self::Sparse(PreparedSparse { steps, .. })
        | Self::Streamed(Streamed { space: Space { steps, .. }, .. })) = self;
        steps.clone()
    }

    /// What repeats the way from `input` to here.
    pub fn space(&self, input: Input<'_>) -> Space {
        Space { columns: input.columns(), sparse: matches!(input, Input::Sparse(_)), steps: self.steps() }
    }

    pub fn multiply<T>(&self, backend: &B, work: impl FnOnce(&dyn Operand<B>) -> Result<T>) -> Result<T> {
        match self {
            Self::Dense(data) => work(data),
            Self::Streamed(data) => work(data),
            Self::Sparse(data) => work(&Factors::load(backend, data, &data.view().transposed())?),
        }
    }
}

impl<B: Backend> Pipeline<'_, B> {
    /// The way from rows like `sample` to the rows that are searched.
    pub fn space(&mut self, sample: Input<'_>, plan: &SearchPlan, seed: u64) -> Result<Space> {
        Ok(self.prepare(sample, plan, seed)?.space(sample))
    }

    pub(super) fn load<'data>(&mut self, input: Input<'data>) -> Result<Data<'data, B>> {
        let (engine, block_rows) = (self.engine, self.block_rows);
        self.stage(Stage::Prepare, |backend, _, report| match input {
            Input::Dense(matrix) if let Some(rows) = block_rows => {
                Streamed::load(backend, engine.cpu()?, matrix, rows, &mut report.warnings).map(Data::Streamed)
            }
            Input::Dense(matrix) => Prepared::load(backend, matrix, &mut report.warnings).map(Data::Dense),
            Input::Sparse(matrix) => PreparedSparse::load(matrix, &mut report.warnings).map(Data::Sparse),
            Input::Device(matrix) => {
                Prepared::checked(backend, backend.adopt(backend.import(matrix)?), &mut report.warnings)
                    .map(Data::Dense)
            }
            _ => unreachable!("rows are dense, sparse or on a device"),
        })
    }

    pub(super) fn prepare<'data>(
        &mut self,
        input: Input<'data>,
        plan: &SearchPlan,
        seed: u64,
    ) -> Result<Data<'data, B>> {
        let SearchPlan { standardize, pca, metric, .. } = *plan;
        let mut data = self.load(input)?;
        if let Some(dims) = pca {
            data = self.reduce(data, PcaPlan { standardize, ..PcaPlan::plain(dims, seed) })?;
        }
        let standardize = standardize && pca.is_none();
        self.stage(Stage::Prepare, |backend, _, report| {
            let warnings = &mut report.warnings;
            match data {
                Data::Dense(mut data) => {
                    if standardize {
                        // A length is the same around any centre.
                        let free = Measure::of(metric).is_length();
                        let bulk = if free { Bulk::of(backend, &data, seed)? } else { None };
                        data = match bulk {
                            Some(bulk) => data.standardized_around(backend, bulk.centre(), warnings)?,
                            None => data.standardized(backend, warnings)?,
                        };
                    }
                    data.for_metric(backend, metric, warnings).map(Data::Dense)
                }
                Data::Streamed(data) => {
                    data.for_search(backend, standardize, metric, warnings).map(Data::Streamed)
                }
                Data::Sparse(data) => {
                    let data = if standardize { data.standardized(metric, warnings)? } else { data };
                    Ok(Data::Sparse(data.for_metric(metric, warnings)))
                }
            }
        })
    }

    /// Replaces the rows by their scores.
    fn reduce<'data>(&mut self, mut data: Data<'data, B>, mut plan: PcaPlan) -> Result<Data<'data, B>> {
        let (backend, seed) = (self.backend, plan.seed);
        let bulk_of = |data: &Data<'_, B>| match data {
            Data::Dense(data) => Bulk::of(backend, data, seed),
            _ => Ok(None),
        };
        let mut bulk = bulk_of(&data)?;
        // Usually a reduction standardises as it multiplies, without a copy. But that may bring far rows near.
        data = match (data, &bulk) {
            (Data::Dense(data), Some(far)) if std::mem::take(&mut plan.standardize) => {
                let data = Data::Dense(data.standardized_around(
                    backend,
                    far.centre(),
                    &mut self.report.warnings,
                )?);
                bulk = bulk_of(&data)?;
                data
            }
            (data, _) => data,
        };
        let (components, scores) = self.components(&data, bulk.as_ref(), &plan, |_| 1.0)?;
        let reduced =
            self.stage(Stage::Pca, |backend, _, _| Prepared::adopt(backend, scores, components.unit))?;
        let step = Step::Project { map: components.map, basis: components.axes };
        Ok(Data::Dense(reduced.made_by(data.steps(), step)))
    }

    /// The components, of the `bulk` if there is one, and all rows' scores times `factor`.
    pub(super) fn components(
        &mut self,
        data: &Data<'_, B>,
        bulk: Option<&Bulk<B>>,
        plan: &PcaPlan,
        factor: fn(&Components) -> f64,
    ) -> Result<(Components, B::Dense)> {
        self.stage(Stage::Pca, |backend, watch, report| {
            let (components, scores) = data.multiply(backend, |data| {
                let components = match bulk {
                    Some(bulk) => {
                        let warning = "a few rows lie very far from the rest, so the principal components are \
                                       those of a sample without them";
                        report.warnings.push(warning.into());
                        bulk.components(backend, data.stats(), plan, watch)?
                    }
                    None => pca::fit(backend, data, plan, watch, &mut report.warnings)?,
                };
                let scores = components.scores(backend, data, factor(&components), plan.dims)?;
                Ok((components, scores))
            })?;
            if !components.settled {
                let warning =
                    "the last principal components have nearly equal variances, and had not fully settled";
                report.warnings.push(warning.into());
            }
            let Components { variances, unit, total_variance: total, .. } = &components;
            report.pca = Some(PcaReport {
                solver: components.solver,
                explained_variance: variances.iter().map(|variance| variance * unit * unit).collect(),
                explained_variance_ratio: variances
                    .iter()
                    .map(|variance| variance / total.max(f64::MIN_POSITIVE))
                    .collect(),
            });
            Ok((components, scores))
        })
    }

    pub(super) fn search(
        &mut self,
        data: &Data<'_, B>,
        plan: &SearchPlan,
        k: usize,
        seed: u64,
    ) -> Result<B::Neighbors> {
        self.stage(Stage::Neighbors, |backend, watch, report| {
            let (lists, how) = match data {
                _ if k == 0 => {
                    let none = crate::Neighbors::from_sorted(Vec::new(), Vec::new(), report.rows, 0);
                    (backend.upload_neighbors(none)?, SearchReport::EXACT)
                }
                Data::Dense(data) => search::find(backend, data, plan, k, seed, watch, &mut report.warnings)?,
                Data::Streamed(data) => {
                    let lists = data.search(backend, Measure::of(plan.metric), k, watch)?;
                    (backend.upload_neighbors(lists)?, SearchReport::EXACT)
                }
                Data::Sparse(data) => {
                    let postings = Postings::new(data.view(), Measure::of(plan.metric));
                    (postings.search(backend, data.view(), true, k, watch)?, SearchReport::EXACT)
                }
            };
            report.search = Some(how);
            Ok(lists)
        })
    }
}
