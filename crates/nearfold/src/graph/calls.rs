//! The calls that end with a graph, or with what it says of each row.

use nearfold_core::backend::{Device, Kernels};
use nearfold_core::memory::Memory;
use nearfold_core::method::umap::{self, SetOperation};
use nearfold_core::method::{MapOptions, Method, with_method};
use nearfold_core::options::InputShape;
use nearfold_core::{Error, Graph, Metric, Result, Stage};

use super::build::{BuiltGraph, build, estimate};
use super::radii;
use crate::call::{Call, Report, Run, on_backend};
use crate::input::Inputs;

/// The weighted graph that an optimiser would lay out, or that clustering would divide.
#[derive(Debug, Clone, PartialEq)]
pub struct NeighborGraph {
    pub(crate) graph: Graph,
    pub(crate) report: Report,
}

impl NeighborGraph {
    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The same, without a copy.
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// How far each row is from its neighbours.
#[derive(Debug, Clone, PartialEq)]
pub struct LocalRadii {
    radii: Vec<f32>,
    report: Report,
}

impl LocalRadii {
    /// The logarithm of each row's mean squared distance along its edges, by their weights; NaN if it has none.
    pub fn log_radii(&self) -> &[f32] {
        &self.radii
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// The graph of all rows, with any duplicates joined to their originals.
pub fn graph(call: &Call, inputs: Inputs<'_>, options: &MapOptions) -> Result<NeighborGraph> {
    let graph = on_host(call, inputs, options, false)?.0;
    Ok(NeighborGraph { graph, report: call.report() })
}

pub fn local_radii(call: &Call, inputs: Inputs<'_>, options: &MapOptions) -> Result<LocalRadii> {
    if inputs.shape()?.edges.is_some() || options.search_options().chosen_metric() == Metric::InnerProduct {
        return Err(Error::Data(
            "local radii need distances, which neither a graph nor the inner product gives".into(),
        ));
    }
    let radii = on_host(call, inputs, options, true)?.1;
    Ok(LocalRadii { radii, report: call.report() })
}

pub fn combine(call: &Call, graphs: [&Graph; 2], operation: SetOperation) -> Result<NeighborGraph> {
    call.describe(
        InputShape { rows: graphs[0].rows(), ..InputShape::default() },
        &serde_json::json!({ "operation": operation }),
    );
    let device = call.cpu()?.name();
    call.note(|report| report.device = device);
    if let Some(weight) = graphs.iter().flat_map(|graph| graph.weights()).find(|&&weight| weight > 1.0) {
        return Err(Error::Data(format!(
            "a graph has the weight {weight}, but a fuzzy graph's are at most 1"
        )));
    }
    // Each edge of either has a weight in `f64` and then in `f32`, in arrays that double.
    let edges: usize = graphs.iter().map(|graph| graph.weights().len()).sum();
    call.check_memory(Stage::Graph, 48.0 * (edges + graphs[0].rows()) as f64)?;
    let graph = call.span(Stage::Graph, |context| umap::combine(graphs[0], graphs[1], operation, context))?;
    Ok(NeighborGraph { graph, report: call.report() })
}

/// The graph of all rows, and their log radii if those are wanted.
fn on_host(
    call: &Call,
    inputs: Inputs<'_>,
    options: &MapOptions,
    with_radii: bool,
) -> Result<(Graph, Vec<f32>)> {
    let shape = inputs.shape_for(&options.search_options())?;
    with_method!(options, |M, options| {
        let method = M::resolve(options, shape, call.context())?;
        call.describe(shape, &method);
        on_backend!(call.open(shape.rows, shape.gpu)?, |backend| {
            build_on_host(Run::new(call, &*backend)?, (inputs, shape), options, method, with_radii)
        })
    })
}

fn build_on_host<B: Kernels, M: Method>(
    mut run: Run<'_, B>,
    (inputs, shape): (Inputs<'_>, InputShape),
    options: &M::Options,
    method: M,
    with_radii: bool,
) -> Result<(Graph, Vec<f32>)> {
    let mut estimate = estimate(&run, shape, &method, with_radii);
    // It is split into columns and weights on the host.
    estimate.record_peak(estimate.transfer(2.0 * estimate.held.layout));
    estimate.record_peak(Memory::host(radii::radii_bytes(shape.rows, estimate.k) * f64::from(with_radii)));
    run.check_memory(&estimate, Some(shape))?;
    let BuiltGraph { graph, duplicates, lists, .. } =
        build(&run, (inputs, shape), options, method, with_radii)?;
    let (graph, cpu) = (run.backend.download_graph(graph)?, run.call.cpu()?);
    let radii = lists.map(|(lists, unit)| radii::log_radii(cpu, &graph, &lists, unit)).unwrap_or_default();
    let Some(duplicates) = duplicates else { return Ok((graph, radii)) };
    let radii = duplicates.groups.iter().filter_map(|&group| radii.get(group as usize).copied()).collect();
    Ok((duplicates.graph_of_all::<M>(&graph), radii))
}
