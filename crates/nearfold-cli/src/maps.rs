//! The commands that make a map: what they give the engine beside the data, and what they write beside the layout.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use nearfold::{ClusterOptions, Clustering, Embedding, Engine, Inputs, Neighbors};
use nearfold_io::TextColumn;

use crate::arguments::{InputArgs, MapArgs, RunArgs, SearchArgs, TsneArgs, UmapArgs};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::snapshots::Snapshots;
use crate::{cluster, pictures, placing};

/// How tables spell a missing label. scikit-learn's is −1.
const UNKNOWN_LABELS: &[&str] = &["", "NA", "N/A", "NaN", "nan", "None", "null", "-1", "-1.0"];

struct Method<'a> {
    name: &'static str,
    input: &'a InputArgs,
    map: &'a MapArgs,
    search: &'a SearchArgs,
    run: &'a RunArgs,
    supervised: bool,
    /// The most iterations or epochs.
    steps: usize,
    clusters: Option<ClusterOptions>,
}

pub fn tsne(arguments: &TsneArgs, console: &Console) -> Result<()> {
    let TsneArgs { input, map, search, run, .. } = arguments;
    let clusters = arguments.cluster.options(search, run);
    let method = Method {
        name: "tsne",
        input,
        map,
        search,
        run,
        supervised: false,
        steps: arguments.most_steps(),
        clusters,
    };
    embed(method, console, |engine, inputs| engine.tsne(inputs, &arguments.options()))
}

pub fn umap(arguments: &UmapArgs, console: &Console) -> Result<()> {
    let UmapArgs { input, map, search, run, .. } = arguments;
    let clusters = arguments.cluster.options(search, run);
    let method = Method {
        name: "umap",
        input,
        map,
        search,
        run,
        supervised: arguments.is_supervised(),
        steps: arguments.most_steps(),
        clusters,
    };
    embed(method, console, |engine, inputs| engine.umap(inputs, &arguments.options()))
}

fn embed(
    Method { name, input, map, search, run, supervised, steps, clusters }: Method<'_>,
    console: &Console,
    fit: impl FnOnce(&Engine, Inputs<'_>) -> nearfold::Result<Embedding>,
) -> Result<()> {
    if clusters.is_some() {
        cluster::check_outputs(map)?;
    }
    let (plot, model) = (map.plot.as_deref(), map.save_model.as_deref());
    let inputs = map.knn.as_deref().into_iter().chain(map.start_file()).collect();
    let column = clusters.is_some().then_some(cluster::COLUMN);
    let snapshots = map.snapshots.map(|interval| Snapshots { result: map.output.clone(), interval, steps });
    let files = Files {
        inputs,
        result: Some(&map.output),
        column,
        plot,
        model,
        snapshots: snapshots.as_ref(),
        ..Files::default()
    };
    let mut job = match square_flag(map.distances, map.from_graph) {
        Some(flag) => Job::start_square(input, run, files, flag, console),
        None => Job::start(input, run, files, search.options().ignores_shift(), console),
    }?;
    let neighbors = map.knn.as_deref().map(|path| read_neighbors(path, &job)).transpose()?;
    let start = map.start_file().map(|path| job.read_layout(path)).transpose()?;
    let classes = job.data.labels.as_ref().filter(|_| supervised).map(classes);
    let matrix = job.matrix()?;
    let graph = map.from_graph.then(|| job.graph()).transpose()?;

    let mut inputs = match &graph {
        Some(graph) => Inputs::from_graph(graph),
        None if map.distances => Inputs::from_distances(matrix),
        None => Inputs::new(matrix),
    };
    if let Some(neighbors) = &neighbors {
        inputs = inputs.neighbors(neighbors);
    }
    let source = inputs;
    if let Some(start) = &start {
        inputs = inputs.start(start);
    }
    if let Some(classes) = &classes {
        inputs = inputs.labels(classes);
    }
    let unwritten = Arc::new(OnceLock::new());
    let kept = clusters.as_ref().map(|options| cluster::neighbors_needed(options, &job)).transpose()?;
    let engine =
        snapshots.map_or_else(|| job.engine(), |wanted| wanted.engine(&job, name, unwritten.clone()));
    let embedding = fit(&engine.keep_neighbors(kept), inputs)?;
    if let Some(failure) = Arc::into_inner(unwritten).and_then(OnceLock::into_inner) {
        return Err(failure);
    }
    if let Some(path) = model {
        let mut model = crate::provenance::record(job.engine().model(inputs, &embedding)?, &job.data);
        if let Some(names) = job.data.names() {
            model = model.with_column_names(names.to_vec())?;
        }
        if let Some(cofactors) = &job.cofactors {
            model = model.after_arcsinh(cofactors.clone())?;
        }
        if input.compensate {
            model = model.with_metadata(placing::COMPENSATED, "yes");
        }
        job.outputs.stage(path, |file| file.write_all(&model.to_bytes()))?;
    }
    let mut report = embedding.report().clone();
    let found =
        clusters.map(|options| cluster::beside_map(&job, source, &embedding, options, search)).transpose()?;
    if let Some(found) = &found {
        cluster::record(found, &mut job, &mut report);
    }
    job.write_layout(embedding.layout(), name, found.as_ref().map(Clustering::membership))?;
    // Distances and graphs have no rows of data to score the map against.
    let page = plot.filter(|_| !map.distances && !map.from_graph);
    let quality = pictures::quality(&job, page, embedding.layout(), search)?;
    pictures::draw(&mut job, plot, (embedding.layout(), name), quality)?;
    job.finish(&report)
}

/// The flag that makes the input a square matrix, if one does.
pub fn square_flag(distances: bool, from_graph: bool) -> Option<&'static str> {
    distances.then_some("--distances").or(from_graph.then_some("--from-graph"))
}

fn classes(labels: &TextColumn) -> Vec<i64> {
    let mut numbers = HashMap::new();
    let class = |label: &String| {
        let next = numbers.len() as i64;
        if UNKNOWN_LABELS.contains(&label.trim()) {
            -1
        } else {
            *numbers.entry(label.clone()).or_insert(next)
        }
    };
    labels.cells.iter().map(class).collect()
}

pub fn read_neighbors(path: &Path, job: &Job<'_>) -> Result<Neighbors> {
    let lists = nearfold_io::read_neighbors(path)?;
    job.check_rows(path, lists.rows)?;
    Neighbors::from_lists(&lists.indices, &lists.distances, lists.rows)
        .map_err(|cause| Failure::in_file(path, cause))
}
