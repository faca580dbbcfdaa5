//! The stages before the graph: preparing, reducing and searching.

use nearfold_core::backend::Backend;
use nearfold_core::options::{PcaPlan, SearchPlan};
use nearfold_core::pca::Components;

use super::Pipeline;
use crate::preprocess::{Data, Fit};
use crate::{Input, PcaReport, Result, Stage};

impl<B: Backend> Pipeline<'_, B> {
    pub(super) fn load<'data>(
        &mut self,
        input: Input<'data>,
        plan: &SearchPlan,
        seed: u64,
    ) -> Result<Fit<'data, B>> {
        let blocks = self.block_rows.map(|rows| self.engine.cpu().map(|cpu| (cpu, rows))).transpose()?;
        self.stage(Stage::Prepare, |backend, _, report| {
            let fit = Fit::load(backend, input, blocks, plan, &mut report.warnings)?;
            if !plan.standardize
                && let Some((column, share)) = fit.dominant_column(backend, seed)?
            {
                report.note_dominant_column(column, share);
            }
            Ok(fit)
        })
    }

    pub fn prepare<'data>(
        &mut self,
        input: Input<'data>,
        plan: &SearchPlan,
        seed: u64,
    ) -> Result<Fit<'data, B>> {
        let mut fit = self.load(input, plan, seed)?;
        if let Some(dims) = plan.pca {
            fit =
                self.reduce(fit, PcaPlan { standardize: plan.standardize, ..PcaPlan::plain(dims, seed) })?;
        }
        self.stage(Stage::Prepare, |backend, _, report| fit.finish(backend, plan, seed, &mut report.warnings))
    }

    /// Replaces the rows by their scores.
    fn reduce<'data>(&mut self, mut fit: Fit<'data, B>, mut plan: PcaPlan) -> Result<Fit<'data, B>> {
        let backend = self.backend;
        let mut inliers = fit.data.inliers(backend, plan.seed)?;
        // Usually a reduction standardises as it multiplies, without a copy. But that may bring far rows near.
        if inliers.is_some() && std::mem::take(&mut plan.standardize) {
            fit = fit.standardize(backend, inliers, &mut self.report.warnings)?;
            inliers = fit.data.inliers(backend, plan.seed)?;
        }
        if inliers.is_some() {
            let warning = "a few rows lie very far from the rest, so the principal components are those of a sample \
                           without them";
            self.report.warnings.push(warning.into());
        }
        let (components, scores) = self.components(&fit, inliers, &plan, |_| 1.0)?;
        self.stage(Stage::Pca, |backend, _, _| fit.project(backend, components, scores))
    }

    /// As [`Data::components`], with their account.
    pub(super) fn components<'data>(
        &mut self,
        fit: &Fit<'data, B>,
        inliers: Option<Data<'data, B>>,
        plan: &PcaPlan,
        factor: fn(&Components) -> f64,
    ) -> Result<(Components, B::Dense)> {
        self.stage(Stage::Pca, |backend, context, report| {
            if plan.standardize {
                fit.warn_of_constant_columns(&mut report.warnings);
            }
            let (components, scores) = fit.data.components(backend, inliers, plan, factor, context)?;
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
        self.stage(Stage::Neighbors, |backend, context, report| {
            let (lists, how) = data.search(backend, (plan, seed), k, context, &mut report.warnings)?;
            report.search = Some(how);
            Ok(lists)
        })
    }
}
