//! `tsne` and `umap`, which make a map and, on request, its clusters, model and picture.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use indicatif::HumanBytes;
use nearfold::{Clustering, Labels, Matrix, Model};
use nearfold_io::{ColumnType, Dataset, MatrixFormat, TextColumn};

use crate::arguments::{MapArgs, Method, Supervision};
use crate::classes::{UNKNOWN_LABELS, classes};
use crate::console::Console;
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::CLUSTER;
use crate::snapshots::Snapshots;
use crate::source::{Source, content};
use crate::{analysis, pictures, predictions, provenance};

pub fn embed<M: Method>(arguments: &MapArgs<M>, console: &Console) -> Result<()> {
    let MapArgs { input, output, source, method, cells, run, .. } = arguments;
    let (plot, model) = (arguments.plot.as_deref(), arguments.save_model.as_deref());
    let cluster_options = arguments.cluster_options();
    let is_npy = MatrixFormat::of(output).is_ok_and(|format| format == MatrixFormat::Npy);
    if cluster_options.is_some() && is_npy && plot.is_none() {
        let cause = "an .npy file has no place for --cluster; make --output a table, or add --plot";
        return Err(Failure::new(BAD_USAGE, cause));
    }
    let snapshots = arguments.snapshots.map(|interval| Snapshots {
        result: output.clone(),
        method: M::NAME,
        interval,
        steps: method.most_steps(),
    });
    let files = Files {
        inputs: source.knn.as_deref().into_iter().chain(arguments.init_file()).collect(),
        result: Some(output),
        column: cluster_options.is_some().then_some(CLUSTER),
        plot,
        model,
        snapshots: snapshots.as_ref(),
        ..Files::default()
    };
    let search = method.search_options();
    let mut job = Job::start((input, cells), run, files, content(source, &search), console)?;
    let loaded = Source::read(source, &job)?;
    let initial_layout = arguments.init_file().map(|path| job.read_layout(path)).transpose()?;
    let search = job.prepare(cells, search)?;
    let options = method.options(search.clone(), arguments.computed_init(), run.seed);

    let (classes, targets) = match job.data.labels.as_ref().zip(method.supervision()) {
        Some((labels, Supervision::Classes)) => (Some(class_codes(labels)), None),
        Some((labels, Supervision::Numbers)) => (None, Some(targets(labels)?)),
        None => (None, None),
    };
    let mut inputs = loaded.inputs(&job)?;
    if let Some(layout) = &initial_layout {
        inputs = inputs.start(layout);
    }
    if let Some(classes) = &classes {
        inputs = inputs.labels(classes);
    }
    if let Some(targets) = &targets {
        inputs = inputs.targets(targets);
    }

    if model.is_some() && job.reduction.is_none() && job.data.is_large() {
        refuse_large_model(Model::dense_bytes(inputs, &options)?, job.engine().available_memory())?;
    }

    let snapshot_failure = Arc::new(OnceLock::new());
    let engine = job.engine().keep_neighbors(job.takes_analysis().then_some(M::STORED_NEIGHBORS));
    let engine = engine.keep_graph(model.is_some());
    let engine = match snapshots {
        Some(snapshots) => snapshots.attach(engine, job.outputs.clone(), snapshot_failure.clone()),
        None => engine,
    };
    let (map, clusters) = match &cluster_options {
        Some(cluster_options) => {
            let (map, clusters) = engine
                .embed_and_cluster(inputs, &options, cluster_options)
                .map_err(|error| job.locate(error, 0))?;
            (map, Some(clusters))
        }
        None => (engine.embed(inputs, &options).map_err(|error| job.locate(error, 0))?, None),
    };
    // The engine holds the other reference to a snapshot's failure.
    drop(engine);
    if let Some(failure) = Arc::into_inner(snapshot_failure).and_then(OnceLock::into_inner) {
        return Err(failure);
    }

    let clusters = clusters.as_ref().map(Clustering::membership);
    let as_text = clusters
        .map(|all| TextColumn { name: CLUSTER.into(), cells: all.iter().map(u32::to_string).collect() });
    if let Some(path) = model {
        let fitted =
            job.reduction.iter().try_fold(job.engine().model(inputs, &map)?, Model::with_reduction)?;
        let fitted =
            predictions::keep(fitted, job.data.labels.iter().chain(&as_text), map.landmarks(), console)?;
        let fitted = provenance::record(fitted, &job.data, &input.options().conditions)?;
        job.outputs.stage(path, |file| file.write_all(&fitted.to_bytes()))?;
    }
    if let Some(clusters) = as_text {
        label_with_clusters(&mut job.data, clusters);
    }
    analysis::store(&mut job, &search, map.neighbors(), map.report())?;
    job.write_layout(map.layout(), M::NAME, clusters)?;
    // Distances and graphs have no rows of data to score the map against.
    let page = plot.filter(|_| source.square_flag().is_none());
    let quality = pictures::quality(&job, page, map.layout(), &search)?;
    pictures::draw(&mut job, plot, (map.layout(), M::NAME), quality)?;
    job.finish(map.report())
}

/// Now, and not after a long fit. The rows are held twice while the file is written.
fn refuse_large_model(row_bytes: u64, memory: Option<u64>) -> Result<()> {
    let Some(memory) = memory.filter(|&memory| 2 * row_bytes > memory) else { return Ok(()) };
    let [needed, memory] = [2 * row_bytes, memory].map(HumanBytes);
    let cause = format!(
        "--save-model needs {needed} of memory, since a model holds its rows, but the run has {memory}"
    );
    Err(Failure::new(FAILED, cause)
        .with_help("store fewer rows with --landmarks, or fewer columns with --pca"))
}

fn class_codes(labels: &TextColumn) -> Vec<i64> {
    let class = |&code: &u32| if code == Labels::UNKNOWN { -1 } else { i64::from(code) };
    classes(labels, 0..labels.cells.len(), &UNKNOWN_LABELS).codes().iter().map(class).collect()
}

/// Less the first, so that dates and other large numbers keep their differences in 32 bits.
fn targets(labels: &TextColumn) -> Result<Matrix> {
    let number = |(row, cell): (usize, &String)| {
        cell.trim().parse().ok().filter(|value: &f64| value.is_finite()).ok_or_else(|| {
            let cause =
                format!("--target-metric needs numbers in --labels, but row {} has {cell:?}", row + 1);
            Failure::new(FAILED, cause).with_help("leave such rows out with --where, or supervise by classes")
        })
    };
    let values = labels.cells.iter().enumerate().map(number).collect::<Result<Vec<_>>>()?;
    Ok(Matrix::from_fn(values.len(), 1, |row, _| (values[row] - values[0]) as f32))
}

/// Makes the clusters the rows' labels. Earlier labels become one more column, and an input's own `cluster` is renamed.
fn label_with_clusters(data: &mut Dataset, clusters: TextColumn) {
    let earlier = data.labels.replace(clusters);
    data.excluded.retain(|name| earlier.iter().all(|labels| labels.name != *name));
    data.carried.extend(earlier);
    for column in data.carried.iter_mut().filter(|column| column.name == CLUSTER) {
        column.name += "_input";
        if data.excluded.contains(CLUSTER) {
            data.excluded.insert(column.name.clone());
        }
    }
    data.types.insert(CLUSTER.into(), ColumnType::Integer);
}
