//! Runs every stage up to the graph, which stays on the back end.

use nearfold_core::backend::Kernels;
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::method::Method;
use nearfold_core::options::{Init, InputShape, KnnPlan};
use nearfold_core::{Neighbors, Result, Stage, Warning};

use super::edges::{reaches, weigh_cut};
use super::supervision::supervise;
use crate::call::Run;
use crate::input::{Inputs, Source};
use crate::neighbors::{self, Duplicates, NeighborLists, keep_distinct};
use crate::preprocess::{self, Data, Preprocessing};

/// A graph on the back end, and what the earlier stages leave. With `duplicates`, the data, the lists, the graph and the
/// method's options are those of the distinct rows.
pub struct BuiltGraph<'a, B: Kernels, M> {
    pub graph: B::Graph,
    pub method: M,
    pub fit: Option<Preprocessing<'a, B>>,
    /// If they were wanted: the lists that it was made from, before any cut, and what turns their distances into the
    /// metric's.
    pub lists: Option<(Neighbors, f64)>,
    /// Of all rows, those that the disconnection distance left without an edge.
    pub disconnected: Vec<u32>,
    pub duplicates: Option<Duplicates>,
    pub repeated_rows: Option<usize>,
    pub kept: Option<Neighbors>,
}

pub fn build<'a, B: Kernels, M: Method>(
    run: &Run<'_, B>,
    (inputs, shape): (Inputs<'a>, InputShape),
    options: &M::Options,
    mut method: M,
    wants_lists: bool,
) -> Result<BuiltGraph<'a, B, M>> {
    let (backend, call, plan) = (run.backend, run.call, method.knn());
    let mut fit =
        inputs.source.data().map(|data| preprocess::fit(run, data, &plan.search, plan.seed)).transpose()?;
    if let Source::Graph(graph, _) = inputs.source {
        let graph = run.stage(Stage::Graph, |_| {
            backend.upload_graph(&supervise(call, &method, M::normalize(graph), (inputs, None))?)
        })?;
        let (lists, disconnected) = (None, Vec::new());
        return Ok(BuiltGraph {
            graph,
            method,
            fit,
            lists,
            disconnected,
            duplicates: None,
            repeated_rows: None,
            kept: None,
        });
    }
    let init = method.init(shape.rows, true);
    if let Some(Data::Streamed(data)) = fit.as_mut().map(|fit| &mut fit.data)
        && inputs.start.is_none()
        && init.init != Init::Random
    {
        data.expect_scores(&init);
    }
    let NeighborLists { lists, k, unit, duplicates, repeated_rows, kept } =
        find_lists(run, inputs.source, fit.as_mut(), &plan)?;
    let rows = duplicates.as_ref().map_or(shape.rows, |duplicates| duplicates.distinct.len());
    if duplicates.is_some() {
        method = M::resolve(options, InputShape { rows, distinct: true, ..shape }, call.context())?;
        call.describe(shape, &method);
    }
    let (graph, lists, mut disconnected) = run.stage(Stage::Graph, |context| {
        let cut = match method.disconnection_distance().map(|distance| (f64::from(distance) / unit) as f32) {
            Some(distance) if reaches(backend, &lists, (rows, k), distance)? => Some(distance),
            _ => None,
        };
        let ((mut graph, disconnected), lists) = if wants_lists || cut.is_some() {
            let lists = backend.download_neighbors(lists)?;
            (weigh_cut(backend, &method, (&lists, cut), context)?, wants_lists.then_some((lists, unit)))
        } else {
            ((method.weigh(backend, lists, context)?, Vec::new()), None)
        };
        if shape.labels {
            let unsupervised = backend.download_graph(graph)?;
            graph = backend.upload_graph(&supervise(
                call,
                &method,
                unsupervised,
                (inputs, duplicates.as_ref()),
            )?)?;
        }
        Ok((graph, lists, disconnected))
    })?;
    if !disconnected.is_empty() {
        disconnected =
            duplicates.as_ref().map(|duplicates| duplicates.members(&disconnected)).unwrap_or(disconnected);
        // With landmarks, the other rows are yet to be counted.
        if !shape.landmarks {
            call.context().warn(Warning::Disconnected(disconnected.len()));
        }
    }
    Ok(BuiltGraph { graph, method, fit, lists, disconnected, duplicates, repeated_rows, kept })
}

/// From any `source` but a graph. `fit` has its data, if it has any.
fn find_lists<B: Kernels>(
    run: &Run<'_, B>,
    source: Source<'_>,
    fit: Option<&mut Preprocessing<'_, B>>,
    plan: &KnnPlan,
) -> Result<NeighborLists<B>> {
    match (source, source.data().zip(fit)) {
        (Source::Distances(matrix), _) => NeighborLists::from_distances(run, matrix, plan),
        (Source::Neighbors(lists, _), None) => NeighborLists::from_lists(run, lists, plan),
        (Source::Neighbors(lists, _), Some((data, fit))) => {
            let Some(supplied) = NeighborLists::from_lists_if_few_duplicates(run, lists, plan)? else {
                return NeighborLists::search(run, data, &mut fit.data, plan);
            };
            supplied
                .duplicates
                .iter()
                .try_for_each(|duplicates| keep_distinct(run, &mut fit.data, duplicates))?;
            Ok(supplied)
        }
        (_, with_data) => {
            let (data, fit) = with_data.expect("only a graph comes with neither data, lists nor distances");
            NeighborLists::search(run, data, &mut fit.data, plan)
        }
    }
}

/// The memory of [`build`].
pub fn estimate<B: Kernels, M: Method>(
    run: &Run<'_, B>,
    shape: InputShape,
    method: &M,
    wants_lists: bool,
) -> Estimate {
    let plan = method.knn();
    let mut estimate = preprocess::estimate(run, shape, &plan.search);
    (estimate.stage, estimate.k) = (Stage::Neighbors, plan.k);
    if shape.neighbors.is_some() || shape.edges.is_some() || shape.columns.is_none() {
        estimate.record_peak(estimate.transfer(estimate.list_bytes(plan.k)));
    } else {
        neighbors::estimate(run.backend, &mut estimate, &plan);
    }
    let (graph, lists) = (run.backend.graph_bytes(shape.rows, plan.k), estimate.list_bytes(plan.k));
    estimate.stage = Stage::Graph;
    estimate.held.host += lists * f64::from(wants_lists);
    // A cut takes the lists to the host, and changes a copy.
    let cut = lists * f64::from(method.disconnection_distance().is_some());
    estimate.record_peak(
        Memory::layout(graph.peak) + Memory::host(cut * f64::from(!wants_lists)) + estimate.transfer(cut),
    );
    estimate.held.layout = graph.kept;
    if shape.labels {
        // The weights in `f64` and then in `f32`, in arrays that double. Targets bring as many edges again.
        let copies = if shape.targets.is_some() { 14.0 } else { 6.0 };
        estimate.record_peak(Memory::host(copies * graph.kept) + estimate.transfer(graph.kept));
    }
    estimate
}
