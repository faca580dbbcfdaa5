//! Runs every stage from the inputs to a layout of all their rows, for any method on any back end.
//!
//! The data goes to the device once, and only the layout comes back.

use std::sync::Arc;

use nearfold_core::backend::{Kernels, array_bytes};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::method::{
    DensityForce, Finished, MapOptions, Method, Optimizer, WithDensity, with_method,
};
use nearfold_core::options::InputShape;
use nearfold_core::{DeviceMatrix, Error, Result, Stage};

use super::embedding::{FitMetadata, FittedMap, GraphSource};
use super::init::{initialize, load_scores};
use super::rim::set_apart;
use super::stepping::{expand_duplicates, step};
use crate::call::{Call, Run, on_backend, options_json, to_device, to_host};
use crate::graph::{self, BuiltGraph};
use crate::input::{Inputs, Source};

/// Larger lists are kept only on request, since they might be what makes a fit too large.
const CHEAP_LIST_BYTES: f64 = (1 << 30) as f64;

pub fn fit(call: &Call, inputs: Inputs<'_>, options: &MapOptions) -> Result<FittedMap> {
    let shape = inputs.shape_for(&options.search_options())?;
    with_method!(options, |M, options| {
        let method = M::resolve(options, shape, call.context())?;
        on_backend!(call.open(shape.rows, shape.gpu)?, |backend| {
            let mut run = Run::new(call, &*backend)?;
            let map = lay_out(&mut run, (inputs, shape), options, method)?;
            map.moved(|layout| to_host(&run, Stage::Layout, layout, Error::Diverged))
        })
    })
}

pub fn fit_on_device(
    call: &Call,
    inputs: Inputs<'_>,
    options: &MapOptions,
) -> Result<FittedMap<DeviceMatrix>> {
    let shape = inputs.shape_for(&options.search_options())?;
    with_method!(options, |M, options| {
        if M::landmarks(options).is_some() {
            return Err(Error::option(
                "landmarks",
                "set",
                "they need the data on the host, and leave the map there",
            ));
        }
        let method = M::resolve(options, shape, call.context())?;
        on_backend!(call.open_cuda(shape)?, |backend| {
            let mut run = Run::new(call, &*backend)?;
            let map = lay_out(&mut run, (inputs, shape), options, method)?;
            map.moved(|layout| to_device(&run, Stage::Layout, layout, Error::Diverged))
        })
    })
}

fn lay_out<B: Kernels, M: Method>(
    run: &mut Run<'_, B>,
    (inputs, shape): (Inputs<'_>, InputShape),
    options: &M::Options,
    method: M,
) -> Result<FittedMap<B::Dense>> {
    let (backend, call, mut keeps_lists) = (run.backend, run.call, keeps_lists(run, inputs, method.knn().k));
    call.describe(shape, &method);
    let estimate = |keeps_lists: bool| {
        let mut estimate = graph::estimate(run, shape, &method, keeps_lists || method.density().is_some());
        let init = method.init(shape.rows, shape.columns.is_some() || shape.scores);
        if let Some(scores) = inputs.scores {
            estimate.columns = scores.columns();
            estimate.held.input += estimate.dense_bytes(scores.columns());
        }
        super::init::estimate(backend, &mut estimate, &init, shape);
        estimate_optimizer(backend, &mut estimate, &method, init.dims);
        estimate
    };
    // Lists that nobody asked for are no reason to refuse a map, or to search in shards.
    keeps_lists &= call.settings.keep_graph.is_some()
        || run.host_bytes(&estimate(true), Some(shape)).0 <= call.available_memory();
    let estimate = estimate(keeps_lists);
    run.check_memory(&estimate, Some(shape))?;
    let wants_lists = keeps_lists || method.density().is_some();

    let BuiltGraph { mut graph, method, fit, lists, disconnected, duplicates, repeated_rows, kept } =
        graph::build(run, (inputs, shape), options, method, wants_lists)?;
    let (knn, duplicates) = (method.knn(), duplicates.as_ref());
    let (data, preprocessor) = fit.map(|fit| (fit.data, fit.preprocessor)).unzip();
    let unit = data
        .as_ref()
        .zip(shape.columns)
        .map(|(data, columns)| knn.search.metric.distance_unit(data.unit(), columns));
    let rows = duplicates.map_or(shape.rows, |duplicates| duplicates.distinct.len());
    let data = inputs.scores.map(|scores| load_scores(backend, scores, duplicates)).transpose()?.or(data);
    let start =
        initialize(run, &method.init(rows, data.is_some()), (inputs.start, duplicates), data, &graph)?;
    let finished = run.stage(Stage::Layout, |context| {
        let mut density = None;
        if let Some((term, (lists, unit))) = method.density().zip(lists.as_ref()) {
            let on_host = backend.download_graph(graph)?;
            let radii = graph::log_radii(call.cpu()?, &on_host, lists, *unit);
            density = Some(DensityForce::new(backend, term, &on_host, &radii, None)?);
            graph = backend.upload_graph(&on_host)?;
        }
        let mut optimizer =
            WithDensity::new(backend, method.optimizer(backend, graph, start, rows)?, density);
        step(run, &mut optimizer, (shape.rows, duplicates), context)?;
        let finished = optimizer.finish(context)?;
        let layout = expand_duplicates(backend, finished.layout, duplicates)?;
        Ok(Finished { layout: with_rows_apart(backend, layout, &disconnected)?, ..finished })
    })?;
    call.note(|report| {
        (report.tsne, report.density_correlation) = (finished.tsne, finished.density_correlation)
    });

    let metadata = FitMetadata {
        preprocessor,
        search: knn.search,
        placing: method.placing(unit.unwrap_or(1.0)),
        seed: knn.seed,
        options: options_json(&method),
        graph_source: match shape {
            InputShape { landmarks: true, .. } => GraphSource::Landmarks,
            InputShape { edges: Some(_), .. } | InputShape { neighbors: Some(_), .. } => {
                GraphSource::Supplied
            }
            _ => GraphSource::Neighbors,
        },
        lists: lists.filter(|_| keeps_lists).map(|lists| Arc::new(lists.0)),
        merged_duplicates: duplicates.is_some(),
        repeated_rows,
    };
    Ok(FittedMap { layout: finished.layout, metadata, landmarks: None, neighbors: kept, disconnected })
}

/// Whether the map keeps its lists of `k` for a model; see [`Engine::keep_graph`](crate::Engine::keep_graph).
fn keeps_lists<B: Kernels>(run: &Run<'_, B>, inputs: Inputs<'_>, k: usize) -> bool {
    let Source::Data(data) = inputs.source else { return false };
    let is_cheap = !run.on_gpu() && array_bytes::<(u32, f32)>(&[data.rows(), k]) <= CHEAP_LIST_BYTES;
    !inputs.are_landmarks && run.call.settings.keep_graph.unwrap_or(is_cheap)
}

/// Adds the memory of the method's optimiser, with any density term.
pub fn estimate_optimizer<B: Kernels, M: Method>(
    backend: &B,
    estimate: &mut Estimate,
    method: &M,
    dims: usize,
) {
    let (rows, layout) = (estimate.rows, estimate.dense_bytes(dims));
    estimate.stage = Stage::Layout;
    if method.density().is_some() {
        let graph = estimate.held.layout;
        estimate.record_peak(Memory::host(graph::radii_bytes(rows, method.knn().k)) + Memory::layout(graph));
        estimate.held.layout += graph + DensityForce::<B>::bytes(rows, dims);
    }
    estimate.record_peak(
        Memory::layout(method.optimizer_bytes(backend, rows) + layout) + estimate.transfer(layout),
    );
}

fn with_rows_apart<B: Kernels>(backend: &B, layout: B::Dense, disconnected: &[u32]) -> Result<B::Dense> {
    if disconnected.is_empty() {
        return Ok(layout);
    }
    let mut layout = backend.to_host(layout)?;
    set_apart(&mut layout, disconnected);
    backend.upload(layout.view())
}
