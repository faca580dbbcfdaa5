//! Resolves a call's options, opens its back end, and hands both to the pipeline.
//!
//! Nothing here is generic, so the pipeline is compiled once, and not again in every crate that calls the engine.

use std::time::Instant;

use crate::copies::Copies;
use crate::memory::Estimate;
use crate::opened::on_backend;
use crate::pipeline::Pipeline;
use crate::{
    Embedding, Engine, Input, Inputs, Knn, KnnOptions, NeighborGraph, Neighbors, Pca, PcaOptions, Report,
    Result, TsneOptions, UmapOptions,
};

/// Runs the pipeline's method of this name on the engine's back end, if the estimate of that name fits.
macro_rules! run {
    ($engine:ident.$method:ident($($input:expr),*), $inputs:expr, $options:expr $(, $counted:expr)?) => {{
        let (began, given, mut warnings) = (Instant::now(), $inputs.given()?, Vec::new());
        let plan = $options.resolve(given, &mut warnings)?;
        on_backend!($engine.open_for(given)?, |ref backend, name| {
            let estimate = Estimate::new(backend, given)?.within($engine.device_memory_limit).$method(&plan $(, $counted)?);
            let memory = estimate.check($engine.memory_limit)?;
            let mut pipeline = Pipeline::new($engine, (backend, name), stringify!($method), given, &plan);
            (pipeline.began, pipeline.report.memory, pipeline.report.warnings) = (began, memory, warnings);
            pipeline.block_rows = estimate.block_rows();
            pipeline.$method($($input,)* &plan)
        })
    }};
}

pub fn tsne(engine: &Engine, inputs: Inputs<'_>, options: &TsneOptions) -> Result<Embedding> {
    let fit = |inputs: Inputs<'_>| run!(engine.tsne(inputs, options), inputs, options);
    let search = |given| Ok(options.resolve(given, &mut Vec::new())?.search);
    engine.fit_or_landmark(inputs, options.landmarks_and_seed(), search, fit)
}

pub fn umap(engine: &Engine, inputs: Inputs<'_>, options: &UmapOptions) -> Result<Embedding> {
    let fit = |inputs: Inputs<'_>| run!(engine.umap(inputs, options), inputs, options);
    let search = |given| Ok(options.resolve(given, &mut Vec::new())?.search);
    engine.fit_or_landmark(inputs, options.landmarks_and_seed(), search, fit)
}

pub fn knn(engine: &Engine, data: Input<'_>, options: &KnnOptions) -> Result<Knn> {
    run!(engine.knn(data), Inputs::new(data), options)
}

/// The lists for a graph of the data's distinct rows.
pub fn graph_lists(
    engine: &Engine,
    data: Input<'_>,
    options: &KnnOptions,
) -> Result<(Neighbors, Option<Copies>, Report)> {
    run!(engine.graph_lists(data), Inputs::new(data), options)
}

pub fn knn_query(engine: &Engine, data: Input<'_>, queries: Input<'_>, options: &KnnOptions) -> Result<Knn> {
    run!(engine.knn_query(data, queries), Inputs::new(data), options, queries)
}

pub fn pca(engine: &Engine, data: Input<'_>, options: &PcaOptions) -> Result<Pca> {
    run!(engine.pca(data), Inputs::new(data), options)
}

pub fn affinities(engine: &Engine, inputs: Inputs<'_>, options: &TsneOptions) -> Result<NeighborGraph> {
    run!(engine.affinities(inputs, options), inputs, options)
}

pub fn fuzzy_graph(engine: &Engine, inputs: Inputs<'_>, options: &UmapOptions) -> Result<NeighborGraph> {
    run!(engine.fuzzy_graph(inputs, options), inputs, options)
}
