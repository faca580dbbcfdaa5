//! Times whole calls in one process, from an array in memory to an array in memory.
//!
//! ```text
//! timing tsne|umap|knn|pca DATA.npy|SPARSE.npz [backend=cuda] [threads=2] [runs=5] [seed=0] [out=LAYOUT.npy] ...
//! ```
//!
//! Prints each run's report as a line of JSON; the first run is the cold one. Further settings are the method's
//! options, `memory_limit`, `device_memory_limit`, `shard_rows` and `knn=FILE.npz`. With `transform=NEW.npy` the map
//! is fitted once, and each run places those rows on it; `out` then holds the fitted rows and the new ones. With
//! `list_every=N`, a map's line also holds the `lists` of every Nth row, which takes time. Each line has every stage's
//! longest `gaps` between progress reports.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use nearfold::{
    Embedding, Engine, Input, Inputs, MapOptions, Matrix, Neighbors, OptionValue, Options, Progress,
    SparseMatrix,
};
use nearfold_io::{MatrixFormat, NamedMatrix, ReadOptions, Sparse};
use rayon::prelude::*;
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Settings<'a>(HashMap<&'a str, &'a str>);

impl Settings<'_> {
    fn take<T: FromStr<Err: Error + 'static>>(&mut self, name: &str) -> Result<Option<T>> {
        Ok(self.0.remove(name).map(str::parse).transpose()?)
    }
}

/// The longest waits for a progress report, during which a call cannot be stopped.
#[derive(Default)]
struct Gaps {
    last: Option<Instant>,
    /// For each stage: the seconds, and the fraction that ended them.
    longest: BTreeMap<String, (f64, f64)>,
}

impl Gaps {
    fn record(&mut self, progress: Progress) -> ControlFlow<()> {
        let seconds = self.last.replace(Instant::now()).map_or(0.0, |last| last.elapsed().as_secs_f64());
        let longest = self.longest.entry(progress.stage.to_string()).or_default();
        if seconds > longest.0 {
            *longest = (seconds, progress.fraction);
        }
        ControlFlow::Continue(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [method, file, settings @ ..] = &arguments[..] else {
        return Err("usage: timing tsne|umap|knn|pca DATA.npy [NAME=VALUE]...".into());
    };
    let pairs = settings.iter().map(|setting| setting.split_once('=').unwrap_or((setting, "")));
    let mut settings = Settings(pairs.collect());

    let data = Data::read(file)?;
    let data = data.input();
    let new_rows = settings.take::<String>("transform")?.map(|file| Data::read(&file)).transpose()?;
    let supplied =
        settings.take::<String>("knn")?.map(|file| read_neighbors(Path::new(&file))).transpose()?;
    let inputs = supplied.as_ref().map_or(Inputs::new(data), |lists| Inputs::new(data).neighbors(lists));

    let (gaps, list_every) = (Arc::new(Mutex::new(Gaps::default())), settings.take::<usize>("list_every")?);
    let observed = gaps.clone();
    let engine = Engine::new()
        .observer(move |progress| observed.lock().expect("no thread panics").record(progress))
        .keep_neighbors(list_every.map(|_| usize::MAX))
        .backend(settings.take("backend")?.unwrap_or_default())
        .device_memory_limit(settings.take::<u64>("device_memory_limit")?)
        .memory_limit(settings.take::<u64>("memory_limit")?)
        .shard_rows(settings.take::<usize>("shard_rows")?)
        .threads(settings.take::<usize>("threads")?);
    let (runs, out) = (settings.take("runs")?.unwrap_or(5), settings.take::<String>("out")?);
    let options = settings.0.into_iter().map(|(name, value)| (name, OptionValue::Unparsed(value.into())));
    let call: Call<'_> = match &method[..] {
        "tsne" => {
            map_call(engine, inputs, (new_rows, list_every), MapOptions::Tsne(Options::from_map(options)?))?
        }
        "umap" => {
            map_call(engine, inputs, (new_rows, list_every), MapOptions::Umap(Options::from_map(options)?))?
        }
        "knn" => {
            let options = Options::from_map(
                options.map(|(name, value)| (if name == "neighbors" { "k" } else { name }, value)),
            )?;
            Box::new(move || engine.knn(data, &options).map(|found| (json!(found.report()), None)))
        }
        "pca" => {
            let options = Options::from_map(options)?;
            Box::new(move || {
                engine.pca(data, &options).map(|pca| (json!(pca.report()), Some(pca.into_scores())))
            })
        }
        _ => return Err(format!("there is no method {method}").into()),
    };
    for run in 1..=runs {
        let (mut line, layout) = call()?;
        line["gaps"] = json!(std::mem::take(&mut *gaps.lock().expect("no thread panics")).longest);
        println!("{line}");
        if let (Some(out), Some(layout), true) = (&out, layout, run == runs) {
            let names = vec![String::new(); layout.columns()];
            let matrix = NamedMatrix { values: layout.values(), names, text: Vec::new() };
            matrix.write(MatrixFormat::Npy, std::io::BufWriter::new(std::fs::File::create(out)?))?;
        }
    }
    Ok(())
}

type Call<'a> = Box<dyn Fn() -> nearfold::Result<(Value, Option<Matrix>)> + 'a>;

fn map_call(
    engine: Engine,
    inputs: Inputs<'_>,
    (new_rows, list_every): (Option<Data>, Option<usize>),
    options: MapOptions,
) -> Result<Call<'_>> {
    let Some(new_rows) = new_rows else {
        let result = move |map: Embedding| {
            let mut line = json!(map.report());
            if let Some((lists, step)) = map.neighbors().zip(list_every) {
                line["lists"] = (0..lists.rows()).step_by(step).map(|row| lists.indices(row)).collect();
            }
            (line, Some(map.into_layout()))
        };
        return Ok(Box::new(move || engine.embed(inputs, &options).map(result)));
    };
    let model = engine.model(inputs, &engine.embed(inputs, &options)?)?;
    Ok(Box::new(move || {
        let (fitted, placed) = (model.layout(), engine.transform(&model, new_rows.input())?);
        let values = [fitted.values(), placed.layout().values()].concat();
        let both = Matrix::new(values, fitted.rows() + placed.layout().rows(), fitted.columns())?;
        Ok((json!(placed.report()), Some(both)))
    }))
}

/// Copied, as a caller's array would be in ordinary memory and not in a mapped file.
enum Data {
    Dense(Matrix),
    Sparse(SparseMatrix),
}

impl Data {
    fn read(file: &str) -> Result<Self> {
        let options = ReadOptions { sparse: true, ..ReadOptions::default() };
        let dataset = nearfold_io::read(Path::new(file), &[] as &[&Path], &options)?;
        Ok(match dataset.sparse() {
            Some(Sparse { offsets, indices, values, columns }) => {
                Self::Sparse(SparseMatrix::new(offsets.clone(), indices.clone(), values.clone(), *columns)?)
            }
            None => {
                let values = dataset.values().par_iter().copied().collect();
                Self::Dense(Matrix::new(values, dataset.rows(), dataset.columns())?)
            }
        })
    }

    fn input(&self) -> Input<'_> {
        match self {
            Self::Dense(rows) => rows.into(),
            Self::Sparse(rows) => rows.into(),
        }
    }
}

fn read_neighbors(file: &Path) -> Result<Neighbors> {
    let lists = nearfold_io::read_neighbors(file)?;
    Ok(Neighbors::from_lists(&lists.indices, &lists.distances, lists.rows)?)
}
