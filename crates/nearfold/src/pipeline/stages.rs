//! The calls that stop before a layout: neighbours, components and graphs.

use nearfold_core::Context;
use nearfold_core::backend::Backend;
use nearfold_core::options::{InputShape, KnnPlan, PcaPlan, SearchPlan, TsnePlan, UmapPlan};
use serde::Serialize;

use super::Pipeline;
use super::delivery::deliver;
use super::neighborhood::{Neighborhood, Wanted, distance_unit};
use crate::copies::Copies;
use crate::finder::{Finder, Loaded};
use crate::preprocess::Fit;
use crate::{
    Error, Graph, Input, Inputs, Knn, Matrix, NeighborGraph, Neighbors, Pca, Report, Result, Stage,
    TsneOptions, UmapOptions,
};

/// With `copies`, all the rest is that of the distinct rows.
pub(super) struct Graphed<'data, B: Backend, Plan> {
    pub fit: Option<Fit<'data, B>>,
    pub graph: B::Graph,
    pub copies: Option<Copies>,
    pub plan: Plan,
}

impl<B: Backend> Pipeline<'_, B> {
    pub fn affinities(
        mut self,
        inputs: Inputs<'_>,
        options: &TsneOptions,
        plan: &TsnePlan,
    ) -> Result<NeighborGraph> {
        let Graphed { graph, copies, .. } = self.tsne_graph(inputs, options, plan)?;
        let mut graph = self.backend.download_graph(graph)?;
        if let Some(copies) = copies {
            // The edges of each row weigh about this much together.
            graph = copies.expand_graph(&graph, 1.0 / copies.distinct.len() as f32);
            graph = graph.divided(total_weight(&graph));
        }
        Ok(NeighborGraph { graph, report: self.finish() })
    }

    pub fn fuzzy_graph(
        mut self,
        inputs: Inputs<'_>,
        options: &UmapOptions,
        plan: &UmapPlan,
    ) -> Result<NeighborGraph> {
        let Graphed { graph, copies, .. } = self.umap_graph(inputs, options, plan)?;
        let graph = self.backend.download_graph(graph)?;
        let graph = copies.map(|copies| copies.expand_graph(&graph, 1.0)).unwrap_or(graph);
        Ok(NeighborGraph { graph, report: self.finish() })
    }

    pub fn knn(mut self, input: Input<'_>, plan: &KnnPlan) -> Result<Knn> {
        let data = self.prepare(input, &plan.search, plan.seed)?.data;
        let found = self.search(&data, &plan.search, plan.k, plan.seed)?;
        let unit = distance_unit(&data, &plan.search);
        let neighbors =
            self.stage(Stage::Neighbors, |backend, _, _| backend.download_neighbors(found)?.rescaled(unit))?;
        Ok(Knn { neighbors, report: self.finish() })
    }

    /// The lists of the [`neighborhood`](Self::neighborhood), on the host.
    pub fn graph_lists(
        mut self,
        input: Input<'_>,
        plan: &KnnPlan,
    ) -> Result<(Neighbors, Option<Copies>, Report)> {
        let wanted = Wanted { search: &plan.search, k: plan.k, seed: plan.seed };
        let Neighborhood { lists, copies, .. } = self.neighborhood(Inputs::new(input), wanted)?;
        let lists = self.stage(Stage::Neighbors, |backend, _, _| backend.download_neighbors(lists))?;
        Ok((lists, copies, self.finish()))
    }

    pub fn knn_query(mut self, input: Input<'_>, queries: Input<'_>, plan: &KnnPlan) -> Result<Knn> {
        if let Input::Device(_) = input {
            return Err(nearfold_core::resident::needs_host("the data"));
        }
        let (Fit { data, preprocessor }, cpu) =
            (self.prepare(input, &plan.search, plan.seed)?, self.engine.cpu()?);
        let (unit, k) = (distance_unit(&data, &plan.search), plan.k.max(1));
        drop(data);
        preprocessor.check(queries)?;
        let neighbors = self.stage(Stage::Neighbors, |backend, context, report| {
            let (rows, queries) = (preprocessor.apply(&cpu, input)?, preprocessor.apply(&cpu, queries)?);
            let finder = Finder::tuned(
                backend,
                rows.view(),
                (&plan.search, plan.seed),
                k,
                context,
                &mut report.warnings,
            )?;
            report.search = Some(finder.report());
            Loaded::new(backend, rows.view())?
                .nearest(backend, &finder, (queries.view(), 0), k, context)?
                .rescaled(unit)
        })?;
        Ok(Knn { neighbors, report: self.finish() })
    }

    pub fn pca(mut self, input: Input<'_>, plan: &PcaPlan) -> Result<Pca> {
        let reduction =
            SearchPlan { standardize: plan.standardize, pca: Some(plan.dims), ..SearchPlan::default() };
        let fit = self.load(input, &reduction, plan.seed)?;
        let (components, scores) = self.components(&fit, None, plan, |components| components.unit)?;
        let overflow = Error::Data("the scores overflow 32-bit floats; scale the data down".into());
        let (scores, resident) =
            self.stage(Stage::Pca, |backend, _, _| deliver(backend, scores, Some(input), overflow))?;

        let (stats, unit, columns) = (fit.data.stats(), fit.data.unit(), input.columns());
        let mut mean = input.origin().map_or_else(|| vec![0.0; columns], <[f64]>::to_vec);
        let (mut scale, mut loadings) = (vec![1.0; columns], vec![0.0; columns * plan.dims]);
        let mut fill = |at: usize, column: usize| {
            mean[column] += stats.mean[at] * unit;
            if plan.standardize && stats.variance[at] > 0.0 {
                scale[column] = stats.variance[at].sqrt() * unit;
            }
            loadings[column * plan.dims..][..plan.dims].copy_from_slice(components.axes.row(at));
        };
        match fit.preprocessor.selected_columns() {
            Some(kept) => (1..).zip(kept).for_each(|(at, &column)| fill(at, column as usize)),
            None => (0..columns).for_each(|column| fill(column, column)),
        }
        let loadings = Matrix::new(loadings, columns, plan.dims)?;
        Ok(Pca { scores, resident, loadings, mean, scale, report: self.finish() })
    }

    pub(super) fn tsne_graph<'data>(
        &mut self,
        inputs: Inputs<'data>,
        options: &TsneOptions,
        plan: &TsnePlan,
    ) -> Result<Graphed<'data, B, TsnePlan>> {
        let wanted = Wanted { search: &plan.search, k: plan.neighbors, seed: plan.seed };
        let weigh = |backend: &B, lists, plan: &TsnePlan, context: Context<'_>| {
            backend.affinities(lists, plan.affinities(), context)
        };
        self.graph(
            inputs,
            wanted,
            (plan, |given, warnings| options.resolve(given, warnings)),
            weigh,
            total_weight,
        )
    }

    pub(super) fn umap_graph<'data>(
        &mut self,
        inputs: Inputs<'data>,
        options: &UmapOptions,
        plan: &UmapPlan,
    ) -> Result<Graphed<'data, B, UmapPlan>> {
        let wanted = Wanted { search: &plan.search, k: plan.neighbors - 1, seed: plan.seed };
        let largest = |graph: &Graph| f64::from(graph.weights().iter().copied().fold(0.0, f32::max));
        let weigh = |backend: &B, lists, plan: &UmapPlan, context: Context<'_>| {
            backend.fuzzy_graph(lists, plan.fuzzy(), context)
        };
        let graphed = self.graph(
            inputs,
            wanted,
            (plan, |given, warnings| options.resolve(given, warnings)),
            weigh,
            largest,
        )?;
        let Some((labels, weight)) = inputs.labels.zip(plan.label_weight) else { return Ok(graphed) };
        self.stage(Stage::Graph, |backend, _, _| {
            let merged = graphed.copies.as_ref().map(|copies| copies.merge_labels(labels));
            let graph = backend.download_graph(graphed.graph)?;
            let supervised =
                nearfold_core::umap::supervise(&graph, merged.as_deref().unwrap_or(labels), weight);
            Ok(Graphed { graph: backend.upload_graph(&supervised)?, ..graphed })
        })
    }

    /// `weigh` makes the graph from lists, and `resolve` the plan for the distinct rows. A supplied graph's weights
    /// are divided by their `norm`.
    fn graph<'data, Plan: Clone + Serialize>(
        &mut self,
        inputs: Inputs<'data>,
        wanted: Wanted<'_>,
        (plan, resolve): (&Plan, impl FnOnce(InputShape, &mut Vec<String>) -> Result<Plan>),
        weigh: impl FnOnce(&B, B::Neighbors, &Plan, Context<'_>) -> Result<B::Graph>,
        norm: fn(&Graph) -> f64,
    ) -> Result<Graphed<'data, B, Plan>> {
        if let Some(graph) = inputs.graph {
            let fit = inputs.data.map(|input| self.prepare(input, wanted.search, wanted.seed)).transpose()?;
            let graph =
                self.stage(Stage::Graph, |backend, _, _| backend.upload_graph(&graph.divided(norm(graph))))?;
            return Ok(Graphed { fit, graph, copies: None, plan: plan.clone() });
        }
        let Neighborhood { fit, lists, copies } = self.neighborhood(inputs, wanted)?;
        let plan = match &copies {
            Some(copies) => self.plan_for_distinct(inputs, copies, resolve)?,
            None => plan.clone(),
        };
        let graph = self.stage(Stage::Graph, |backend, context, _| weigh(backend, lists, &plan, context))?;
        Ok(Graphed { fit, graph, copies, plan })
    }

    /// Resolves the options again, as for the distinct rows alone, and reports them.
    fn plan_for_distinct<Plan: Serialize>(
        &mut self,
        inputs: Inputs<'_>,
        copies: &Copies,
        resolve: impl FnOnce(InputShape, &mut Vec<String>) -> Result<Plan>,
    ) -> Result<Plan> {
        let mut warnings = Vec::new();
        let plan = resolve(
            InputShape { rows: copies.distinct.len(), distinct: true, ..inputs.given()? },
            &mut warnings,
        )?;
        warnings.retain(|warning| !self.report.warnings.contains(warning));
        self.report.warnings.append(&mut warnings);
        self.report.options = super::reported(&plan);
        Ok(plan)
    }
}

fn total_weight(graph: &Graph) -> f64 {
    graph.weights().iter().copied().map(f64::from).sum()
}
