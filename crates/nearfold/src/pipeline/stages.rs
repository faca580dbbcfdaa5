//! The calls that stop before a layout: neighbours, components and graphs.

use nearfold_core::backend::Backend;
use nearfold_core::options::{KnnPlan, PcaPlan, SearchPlan, TsnePlan, UmapPlan};
use nearfold_core::{Measure, Watch};

use super::Pipeline;
use super::delivery::deliver;
use super::front::Data;
use crate::finder::{Finder, Loaded};
use crate::{Error, Graph, Input, Inputs, Knn, Metric, NeighborGraph, Pca, Report, Result, Stage, distances};

/// The prepared data, if there is any, and the graph.
pub(super) type Graphed<'data, B> = (Option<Data<'data, B>>, <B as nearfold_core::backend::Graphs>::Graph);

impl<B: Backend> Pipeline<'_, B> {
    pub fn affinities(mut self, inputs: Inputs<'_>, plan: &TsnePlan) -> Result<NeighborGraph> {
        let (_, graph) = self.tsne_graph(inputs, plan)?;
        Ok(NeighborGraph { graph: self.backend.download_graph(graph)?, report: self.finish() })
    }

    pub fn fuzzy_graph(mut self, inputs: Inputs<'_>, plan: &UmapPlan) -> Result<NeighborGraph> {
        let (_, graph) = self.umap_graph(inputs, plan)?;
        Ok(NeighborGraph { graph: self.backend.download_graph(graph)?, report: self.finish() })
    }

    pub fn knn(mut self, input: Input<'_>, plan: &KnnPlan) -> Result<Knn> {
        let data = self.prepare(input, &plan.search, plan.seed)?;
        let found = self.search(&data, &plan.search, plan.k, plan.seed)?;
        let unit = distance_unit(&data, &plan.search);
        let neighbors =
            self.stage(Stage::Neighbors, |backend, _, _| backend.download_neighbors(found)?.rescaled(unit))?;
        Ok(Knn { neighbors, report: self.finish() })
    }

    pub fn knn_query(mut self, input: Input<'_>, queries: Input<'_>, plan: &KnnPlan) -> Result<Knn> {
        if let Input::Device(_) = input {
            return Err(nearfold_core::resident::needs_host("the data"));
        }
        let (data, cpu) = (self.prepare(input, &plan.search, plan.seed)?, self.engine.cpu()?);
        let (space, unit, k) = (data.space(input), distance_unit(&data, &plan.search), plan.k.max(1));
        drop(data);
        space.check(queries)?;
        let neighbors = self.stage(Stage::Neighbors, |backend, watch, report| {
            let (rows, queries) = (space.enter(&cpu, input)?, space.enter(&cpu, queries)?);
            let finder = Finder::tuned(
                backend,
                rows.view(),
                (&plan.search, plan.seed),
                k,
                watch,
                &mut report.warnings,
            )?;
            report.search = Some(finder.report());
            Loaded::new(backend, rows.view())?
                .nearest(backend, &finder, (queries.view(), 0), k, watch)?
                .rescaled(unit)
        })?;
        Ok(Knn { neighbors, report: self.finish() })
    }

    pub fn pca(mut self, input: Input<'_>, plan: &PcaPlan) -> Result<Pca> {
        let data = self.load(input)?;
        let (components, scores) = self.components(&data, None, plan, |components| components.unit)?;
        let overflow = Error::Data("the scores overflow 32-bit floats; scale the data down".into());
        let (scores, resident) =
            self.stage(Stage::Pca, |backend, _, _| deliver(backend, scores, Some(input), overflow))?;
        let stats = match &data {
            Data::Dense(data) => &data.stats,
            Data::Sparse(data) => &data.stats,
            Data::Streamed(data) => &data.stats,
        };
        let scale = |&variance: &f64| {
            if plan.standardize && variance > 0.0 { variance.sqrt() * data.unit() } else { 1.0 }
        };
        let scale = stats.variance.iter().map(scale).collect();
        let mean = stats.mean.iter().map(|mean| mean * data.unit()).collect();
        Ok(Pca { scores, resident, loadings: components.axes, mean, scale, report: self.finish() })
    }

    pub(super) fn tsne_graph<'data>(
        &mut self,
        inputs: Inputs<'data>,
        plan: &TsnePlan,
    ) -> Result<Graphed<'data, B>> {
        let total = |graph: &Graph| graph.weights().iter().copied().map(f64::from).sum();
        let weigh =
            |backend: &B, lists, watch: Watch<'_>| backend.affinities(lists, plan.affinities(), watch);
        self.graph(inputs, (&plan.search, plan.neighbors, plan.seed), weigh, total)
    }

    pub(super) fn umap_graph<'data>(
        &mut self,
        inputs: Inputs<'data>,
        plan: &UmapPlan,
    ) -> Result<Graphed<'data, B>> {
        let largest = |graph: &Graph| f64::from(graph.weights().iter().copied().fold(0.0, f32::max));
        let weigh = |backend: &B, lists, watch: Watch<'_>| backend.fuzzy_graph(lists, plan.fuzzy(), watch);
        let (data, graph) =
            self.graph(inputs, (&plan.search, plan.neighbors - 1, plan.seed), weigh, largest)?;
        let Some((labels, weight)) = inputs.labels.zip(plan.label_weight) else { return Ok((data, graph)) };
        self.stage(Stage::Graph, |backend, _, _| {
            let supervised = nearfold_core::umap::supervise(&backend.download_graph(graph)?, labels, weight);
            Ok((data, backend.upload_graph(&supervised)?))
        })
    }

    /// `weigh` makes the graph from `k` neighbours. A supplied graph's weights are divided by their `norm`.
    fn graph<'data>(
        &mut self,
        inputs: Inputs<'data>,
        (search, k, seed): (&SearchPlan, usize, u64),
        weigh: impl FnOnce(&B, B::Neighbors, Watch<'_>) -> Result<B::Graph>,
        norm: fn(&Graph) -> f64,
    ) -> Result<Graphed<'data, B>> {
        let (data, engine) =
            (inputs.data.map(|input| self.prepare(input, search, seed)).transpose()?, self.engine);
        if let Some(graph) = inputs.graph {
            return Ok((
                data,
                self.stage(Stage::Graph, |backend, _, _| backend.upload_graph(&graph.divided(norm(graph))))?,
            ));
        }
        let lists = match (inputs.neighbors, inputs.distances, &data) {
            (Some(lists), ..) if lists.k() <= k => {
                self.stage(Stage::Neighbors, |backend, _, _| backend.copy_neighbors(lists))?
            }
            (Some(lists), ..) => {
                self.stage(Stage::Neighbors, |backend, _, _| backend.upload_neighbors(lists.nearest(k)))?
            }
            (_, Some(matrix), _) => self.stage(Stage::Neighbors, |backend, _, _| {
                backend.upload_neighbors(distances::nearest(&engine.cpu()?, matrix, k, true)?)
            })?,
            (.., Some(data)) => {
                let found = self.search(data, search, k, seed)?;
                self.keep(found, distance_unit(data, search))?
            }
            _ => unreachable!("inputs are made from data, distances, neighbours or a graph"),
        };
        self.stage(Stage::Graph, |backend, watch, report| {
            if k > 0 && search.metric != Metric::InnerProduct {
                let length = inputs.neighbors.map_or(k, |supplied| supplied.k().min(k));
                let firsts = backend.list_entries(&lists, (0..report.rows * length).step_by(length), 1)?;
                note_repeated_rows(firsts.all_distances(), k, report);
            }
            Ok((data, weigh(backend, lists, watch)?))
        })
    }

    /// Copies the lists that the engine was asked to keep, with their distances times `unit`.
    fn keep(&mut self, found: B::Neighbors, unit: f64) -> Result<B::Neighbors> {
        let Some(k) = self.engine.keep_neighbors else { return Ok(found) };
        let lists = self.backend.download_neighbors(found)?;
        self.kept = Some(lists.nearest(k).rescaled(unit)?);
        self.backend.upload_neighbors(lists)
    }
}

/// A few copies are common and harmless. More than `k` can fill each other's lists.
fn note_repeated_rows(nearest_distances: &[f32], k: usize, report: &mut Report) {
    let count = nearest_distances.iter().filter(|&&distance| distance == 0.0).count();
    report.repeated_rows = Some(count);
    if count > k {
        report.warnings.push(format!(
            "{count} rows are at distance 0 from another row; such copies take the place of other neighbours"
        ));
    }
}

/// A distance in the prepared data, times this, is a distance in the input.
fn distance_unit<B: Backend>(data: &Data<'_, B>, plan: &SearchPlan) -> f64 {
    data.unit().powi(if Measure::of(plan.metric).is_length() { 1 } else { 2 })
}
