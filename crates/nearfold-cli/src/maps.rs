//! The commands that make a map: what they give the engine beside the data, and what they write beside the layout.

use std::collections::HashMap;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use nearfold::{ClusterOptions, Clustering, Embedding, Engine, Inputs, Neighbors, Snapshot};
use nearfold_io::{Dataset, MatrixFormat, NamedMatrix, TextColumn};

use crate::arguments::{InputArgs, MapArgs, RunArgs, SearchArgs, TsneArgs, UmapArgs};
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::job::{Job, view};
use crate::layouts::{numbered, read_layout};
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
    clusters: Option<ClusterOptions>,
}

pub fn tsne(arguments: &TsneArgs, console: &Console) -> Result<()> {
    let TsneArgs { input, map, search, run, .. } = arguments;
    let clusters = arguments.cluster.options(search, run);
    let method = Method { name: "tsne", input, map, search, run, supervised: false, clusters };
    embed(method, console, |engine, inputs| engine.tsne(inputs, &arguments.options()))
}

pub fn umap(arguments: &UmapArgs, console: &Console) -> Result<()> {
    let UmapArgs { input, map, search, run, .. } = arguments;
    let clusters = arguments.cluster.options(search, run);
    let method =
        Method { name: "umap", input, map, search, run, supervised: arguments.is_supervised(), clusters };
    embed(method, console, |engine, inputs| engine.umap(inputs, &arguments.options()))
}

fn embed(
    Method { name, input, map, search, run, supervised, clusters }: Method<'_>,
    console: &Console,
    fit: impl FnOnce(&Engine, Inputs<'_>) -> nearfold::Result<Embedding>,
) -> Result<()> {
    if clusters.is_some() {
        cluster::check_outputs(map)?;
    }
    let (plot, model) = (map.plot.as_deref(), map.save_model.as_deref());
    let inputs = map.knn.as_deref().into_iter().chain(map.start_file()).collect();
    let column = clusters.is_some().then_some(cluster::COLUMN);
    let files = Files { inputs, result: Some(&map.output), column, plot, model, ..Files::default() };
    let mut job = Job::start(input, run, files, console)?;
    let neighbors = map.knn.as_deref().map(|path| read_neighbors(path, &job)).transpose()?;
    let start = map.start_file().map(|path| read_start(path, run, &mut job)).transpose()?;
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
        inputs = inputs.start(view(start)?);
    }
    if let Some(classes) = &classes {
        inputs = inputs.labels(classes);
    }
    let unwritten = Arc::new(OnceLock::new());
    let kept = clusters.as_ref().map(|options| cluster::neighbors_needed(options, &job)).transpose()?;
    let embedding = fit(&with_snapshots(&job, map, name, unwritten.clone())?.keep_neighbors(kept), inputs)?;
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
        clusters.map(|options| cluster::beside_map(&job, source, &embedding, &options)).transpose()?;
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

/// An engine that stages any snapshots. One that cannot be written stops the run, and is left in `unwritten`.
fn with_snapshots(
    job: &Job<'_>,
    map: &MapArgs,
    stem: &'static str,
    unwritten: Arc<OnceLock<Failure>>,
) -> Result<Engine> {
    let Some(interval) = map.snapshots else { return Ok(job.engine()) };
    let (outputs, output, format) = (job.outputs.clone(), map.output.clone(), MatrixFormat::of(&map.output)?);
    Ok(job.engine().snapshots(interval, move |Snapshot { iteration, layout, .. }: Snapshot<'_>| {
        let mut name = output.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{iteration:04}."));
        name.push(output.extension().unwrap_or_default());
        let matrix = NamedMatrix {
            values: layout.values(),
            names: numbered(stem, layout.columns()),
            text: Vec::new(),
        };
        match outputs.stage(&output.with_file_name(name), |file| matrix.write(format, file)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(cause) => {
                unwritten.get_or_init(|| cause.into());
                ControlFlow::Break(())
            }
        }
    }))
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

fn read_start(path: &Path, run: &RunArgs, job: &mut Job<'_>) -> Result<Dataset> {
    let start = read_layout(path, run.threads)?;
    job.warn(&start.warnings);
    job.check_rows(path, start.rows())?;
    Ok(start)
}
