//! Clusters rows by the communities of their neighbour graph. `docs/clustering.md` defines the weights.
//!
//! The search runs on the engine's back end, and all that follows it on the CPU.

use std::time::Instant;

use nearfold_cluster::{Detection, detect, weights};
use nearfold_core::Context;
use nearfold_core::backend::{Fuzzy, Graphs};
use nearfold_core::options::{ClusterPlan, EdgePlan, InputShape};
use nearfold_core::random::{Key, Purpose};
use nearfold_cpu::Cpu;
use serde::Serialize;

use crate::copies::Copies;
use crate::memory::Estimate;
use crate::pipeline::{Neighborhood, Pipeline, Wanted};
use crate::{
    Backend, ClusterAlgorithm, ClusterOptions, EdgeWeights, Engine, Error, Graph, Inputs, KnnOptions,
    MemoryReport, Metric, NeighborGraph, Neighbors, Report, Result, Stage, calls,
};

/// The rows' clusters.
#[derive(Debug, Clone, PartialEq)]
pub struct Clustering {
    membership: Vec<u32>,
    sizes: Vec<usize>,
    modularity: f64,
    report: Report,
}

impl Clustering {
    /// Each row's cluster, in the input's order. Cluster 0 is the largest.
    pub fn membership(&self) -> &[u32] {
        &self.membership
    }

    /// The number of rows in each cluster.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The clusters' modularity, at the resolution that was asked for.
    pub fn modularity(&self) -> f64 {
        self.modularity
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// How clustering ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClusterReport {
    /// The number of clusters.
    pub clusters: usize,
    /// Their modularity, at the resolution that was asked for.
    pub modularity: f64,
    /// The iterations that ran.
    pub iterations: usize,
    /// The pairs of rows that the graph joins.
    pub edges: usize,
}

impl Engine {
    /// Clusters rows, given as data or a layout, or by their distances, neighbours or graph.
    ///
    /// ```
    /// use nearfold::{ClusterOptions, Engine, Matrix};
    ///
    /// let data = Matrix::from_fn(45, 2, |row, column| ((row % 3) * 10) as f32 + ((row * column) as f32).sin());
    /// let clusters = Engine::new().cluster(&data, &ClusterOptions::new().resolution(0.5))?;
    /// assert_eq!(clusters.membership()[..4], [0, 1, 2, 0]);
    /// # Ok::<(), nearfold::Error>(())
    /// ```
    pub fn cluster<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &ClusterOptions) -> Result<Clustering> {
        let cpu = self.cpu()?;
        let (mut pipeline, plan, graph, copies) = self.weighted(&cpu, "cluster", inputs.into(), options)?;
        let detection = Detection {
            refine: plan.algorithm == ClusterAlgorithm::Leiden,
            resolution: plan.resolution,
            iterations: plan.iterations,
            key: Key::new(plan.seed, Purpose::Communities),
        };
        let mut found = pipeline
            .stage(Stage::Cluster, |cpu, context, _| cpu.install(|| detect(&graph, detection, context)))?;
        let (modularity, edges) = (found.modularity, graph.weights().len() / 2);
        let (clusters, iterations) = (found.sizes.len(), found.iterations);
        pipeline.report.cluster = Some(ClusterReport { clusters, modularity, iterations, edges });
        let alone = (0..graph.rows()).filter(|&row| graph.row(row).0.is_empty()).count();
        if alone > 0 && (copies.is_none() || edges > 0) {
            pipeline
                .report
                .warnings
                .push(format!("rows without an edge are each a cluster of their own: {alone}"));
        }
        if let Some(copies) = copies {
            (found.membership, found.sizes) = of_all_rows(&found.membership, clusters, &copies);
        }
        Ok(Clustering {
            membership: found.membership,
            sizes: found.sizes,
            modularity,
            report: pipeline.finish(),
        })
    }

    /// The graph that [`cluster`](Self::cluster) would divide. Supply it there to try several resolutions.
    pub fn cluster_graph<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &ClusterOptions,
    ) -> Result<NeighborGraph> {
        let cpu = self.cpu()?;
        let (pipeline, _, graph, copies) = self.weighted(&cpu, "cluster_graph", inputs.into(), options)?;
        let graph = copies.map(|copies| copies.expand_graph(&graph, 1.0)).unwrap_or(graph);
        Ok(NeighborGraph { graph, report: pipeline.finish() })
    }

    /// Runs the stages up to the graph, which joins only the distinct rows if there are copies.
    fn weighted<'a>(
        &'a self,
        cpu: &'a Cpu,
        method: &'static str,
        inputs: Inputs<'_>,
        options: &ClusterOptions,
    ) -> Result<(Pipeline<'a, Cpu>, ClusterPlan, Graph, Option<Copies>)> {
        if inputs.start.is_some() || inputs.labels.is_some() {
            return Err(Error::Data("clustering takes neither a starting layout nor labels".into()));
        }
        let (began, given, mut warnings) = (Instant::now(), inputs.given()?, Vec::new());
        let plan = options.resolve(given, &mut warnings)?;
        let k = plan.edges.map_or(0, |edges| edges.neighbors - 1);
        let memory =
            Estimate::new(cpu, InputShape { columns: None, ..given })?.cluster(k).check(self.memory_limit)?;
        let mut pipeline = Pipeline::new(self, (cpu, Backend::Cpu), method, given, &plan);
        (pipeline.began, pipeline.report.memory, pipeline.report.warnings) = (began, memory, warnings);

        let mut copies = None;
        let graph = match plan.edges {
            Some(edges) => {
                let search = KnnOptions::new().k(k).search(options.search_options()).seed(plan.seed);
                let wanted = Wanted { search: &plan.search, k, seed: plan.seed };
                let mut lists;
                (lists, copies) = neighbors(&mut pipeline, inputs, wanted, &search)?;
                // Where every distinct row lists every other, the graph says nothing, and each is a cluster.
                if copies.as_ref().is_some_and(|copies| copies.distinct.len() <= k + 1) {
                    lists = lists.nearest(0);
                }
                pipeline.stage(Stage::Graph, |cpu, context, _| weigh(cpu, &lists, edges, &plan, context))?
            }
            None => pipeline.stage(Stage::Graph, |cpu, _, _| {
                let graph = inputs.graph.expect("a plan has no edges only when the graph is supplied");
                Ok(cpu.install(|| weights::pruned(graph, plan.prune)))
            })?,
        };
        if pipeline.report.search.is_none() && !matches!(self.backend, Backend::Cpu | Backend::Auto) {
            let warning =
                format!("only a search would run on {}; clustering itself runs on the CPU", self.backend);
            pipeline.report.warnings.push(warning);
        }
        Ok((pipeline, plan, graph, copies))
    }
}

/// Gives each copy the cluster of its first, and numbers the clusters by their new sizes.
fn of_all_rows(membership: &[u32], clusters: usize, copies: &Copies) -> (Vec<u32>, Vec<usize>) {
    let all = || copies.groups.iter().map(|&group| membership[group as usize] as usize);
    let (mut sizes, mut numbers) = (vec![0; clusters], vec![0; clusters]);
    all().for_each(|cluster| sizes[cluster] += 1);
    let mut order = Vec::from_iter(0..clusters);
    order.sort_by_key(|&cluster| std::cmp::Reverse(sizes[cluster]));
    (0..).zip(&order).for_each(|(number, &cluster)| numbers[cluster] = number);
    (all().map(|cluster| numbers[cluster]).collect(), order.iter().map(|&cluster| sizes[cluster]).collect())
}

/// The lists that are supplied, or that `search` finds on the engine's back end.
fn neighbors(
    pipeline: &mut Pipeline<'_, Cpu>,
    inputs: Inputs<'_>,
    wanted: Wanted<'_>,
    search: &KnnOptions,
) -> Result<(Neighbors, Option<Copies>)> {
    if let (Some(lists), Some(_)) = (inputs.neighbors, inputs.data)
        && let Some((lists, copies)) = pipeline.supplied(lists, None, true, wanted)?
    {
        pipeline.report.note_copies(copies.as_ref(), wanted.k);
        return Ok((lists, copies));
    }
    match inputs.data {
        None => {
            pipeline.neighborhood(inputs, wanted).map(|Neighborhood { lists, copies, .. }| (lists, copies))
        }
        Some(only_row) if wanted.k == 0 => only_row
            .check_finite("the data")
            .map(|()| (Neighbors::from_sorted(Vec::new(), Vec::new(), 1, 0), None)),
        Some(data) => {
            let ((lists, copies, searched), own) =
                (calls::graph_lists(pipeline.engine, data, search)?, &mut pipeline.report);
            *own = Report {
                method: own.method,
                options: own.options.take(),
                memory: MemoryReport {
                    host_bytes: own.memory.host_bytes.max(searched.memory.host_bytes),
                    ..searched.memory
                },
                warnings: [&own.warnings[..], &searched.warnings].concat(),
                ..searched
            };
            Ok((lists, copies))
        }
    }
}

fn weigh(
    cpu: &Cpu,
    lists: &Neighbors,
    edges: EdgePlan,
    plan: &ClusterPlan,
    context: Context<'_>,
) -> Result<Graph> {
    let (binary, signed) = (edges.weights != EdgeWeights::Fuzzy, plan.search.metric == Metric::InnerProduct);
    let mut graph =
        cpu.fuzzy_graph(lists.clone(), Fuzzy { local_connectivity: 1.0, mix: 1.0, binary, signed }, context)?;
    cpu.install(|| {
        if edges.mutual {
            graph = weights::mutual(&graph, lists);
        }
        match edges.weights {
            EdgeWeights::Jaccard => graph = weights::jaccard(&graph, lists),
            EdgeWeights::Distance => graph = weights::by_distance(&graph, lists),
            _ => {}
        }
        if plan.prune > 0.0 {
            graph = weights::pruned(&graph, plan.prune);
        }
    });
    Ok(graph)
}
