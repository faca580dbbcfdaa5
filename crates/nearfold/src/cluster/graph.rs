//! The graph that clustering divides.

use nearfold_cluster::weights;
use nearfold_core::backend::{Fuzzy, Graphs, Kernels, bytes_of};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::{ClusterPlan, EdgePlan, EdgeWeights, InputShape, KnnPlan};
use nearfold_core::{Context, Graph, Input, Metric, Neighbors, Result, Stage};
use nearfold_cpu::Cpu;

use super::detector::Detector;
use crate::call::{Call, Run, on_backend};
use crate::input::Source;
use crate::neighbors::{Duplicates, NeighborLists, estimate_lists};
use crate::preprocess;

/// With `duplicates`, the graph joins only the distinct rows.
pub(super) struct ClusterGraph {
    pub graph: Graph,
    pub duplicates: Option<Duplicates>,
}

pub(super) fn build(
    call: &Call,
    source: Source<'_>,
    shape: InputShape,
    plan: &ClusterPlan,
) -> Result<ClusterGraph> {
    let cpu = &**call.cpu()?;
    let (mut run, k) = (Run::new(call, cpu)?, plan.edges.map_or(0, |edges| edges.neighbors - 1));
    let mut estimate = Estimate::new(shape.rows, 0, None, false);
    let (rows, edges) = (shape.rows as f64, shape.edges.unwrap_or(2 * shape.rows * k) as f64);
    // Weighing holds a second copy of the lists and of the graph, which is less than the detection needs after it.
    let held = estimate.list_bytes(k) + bytes_of::<(u32, f32)>(edges) + bytes_of::<u64>(rows);
    estimate.stage = Stage::Cluster;
    estimate.record_peak(Memory::host(held + Detector::of(plan).bytes(rows, edges, cpu.threads())));
    run.check_memory(&estimate, None)?;

    let knn = KnnPlan { k, search: plan.search.clone(), seed: plan.seed, unique: false };
    let parts = |found: NeighborLists<Cpu>| (found.lists, found.duplicates);
    let (mut lists, duplicates) = match source {
        Source::Graph(graph, _) => {
            let graph = run
                .stage(Stage::Graph, |context| cpu.install(|| weights::pruned(graph, plan.prune, context)))?;
            return Ok(ClusterGraph { graph, duplicates: None });
        }
        Source::Distances(matrix) => parts(NeighborLists::from_distances(&run, matrix, &knn)?),
        Source::Neighbors(lists, None) => parts(NeighborLists::from_lists(&run, lists, &knn)?),
        Source::Neighbors(lists, _)
            if let Some(found) = NeighborLists::from_lists_if_few_duplicates(&run, lists, &knn)? =>
        {
            parts(found)
        }
        Source::Data(data) | Source::Neighbors(_, Some(data)) => {
            on_backend!(call.open(shape.rows, shape.gpu)?, |backend| search(
                Run::new(call, &*backend)?,
                data,
                shape,
                &knn
            )?)
        }
    };
    // Where every distinct row lists every other, the graph says nothing, and each is a cluster.
    if duplicates.as_ref().is_some_and(|duplicates| duplicates.distinct.len() <= k + 1) {
        lists = lists.nearest(0);
    }
    let edges = plan.edges.expect("only a supplied graph has no plan for its edges");
    let graph = run.stage(Stage::Graph, |context| weigh(cpu, &lists, edges, plan, context))?;
    Ok(ClusterGraph { graph, duplicates })
}

fn search<B: Kernels>(
    mut run: Run<'_, B>,
    data: Input<'_>,
    shape: InputShape,
    plan: &KnnPlan,
) -> Result<(Neighbors, Option<Duplicates>)> {
    run.check_memory(&estimate_lists(&run, shape, plan), Some(shape))?;
    let mut rows = preprocess::fit(&run, data, &plan.search, plan.seed)?.data;
    let NeighborLists { lists, duplicates, .. } = NeighborLists::search(&run, data, &mut rows, plan)?;
    drop(rows);
    Ok((run.stage(Stage::Neighbors, |_| run.backend.download_neighbors(lists))?, duplicates))
}

fn weigh(
    cpu: &Cpu,
    lists: &Neighbors,
    edges: EdgePlan,
    plan: &ClusterPlan,
    context: Context<'_>,
) -> Result<Graph> {
    let (binary, signed) = (edges.weights != EdgeWeights::Fuzzy, plan.search.metric == Metric::InnerProduct);
    let mut graph = cpu.fuzzy_graph(
        lists.clone(),
        Fuzzy { local_connectivity: 1.0, mix: 1.0, binary, signed },
        context.part(0.0, 0.5),
    )?;
    cpu.install(|| {
        if edges.mutual {
            graph = weights::mutual(&graph, lists, context.part(0.5, 0.6))?;
        }
        match edges.weights {
            EdgeWeights::Jaccard => graph = weights::jaccard(&graph, lists, context.part(0.6, 0.9))?,
            EdgeWeights::Distance => graph = weights::by_distance(&graph, lists, context.part(0.6, 0.9))?,
            _ => {}
        }
        if plan.prune > 0.0 {
            graph = weights::pruned(&graph, plan.prune, context.part(0.9, 1.0))?;
        }
        Ok(graph)
    })
}
