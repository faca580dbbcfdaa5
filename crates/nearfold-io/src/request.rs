//! What a format's reader is given, and what it returns.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::options::{ReadOptions, SAMPLE_COLUMN};
use crate::paths::sample_names;
use crate::provenance::channels::ChannelId;

/// One file to read.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub(crate) path: PathBuf,
    pub(crate) options: ReadOptions,
    /// Which of the pool's inputs the file is, or is a shard of.
    pub(crate) input: usize,
    /// A name that tells that input from the others.
    pub(crate) sample: String,
    /// A name that tells the file from the others.
    pub(crate) file: String,
    /// Whether the rows are wanted a few at a time.
    pub(crate) chunked: bool,
    /// Whether no file follows it.
    pub(crate) is_last: bool,
    /// Those of `options.carry` that the user has not asked to carry. An annotation is then read, but no gene is copied.
    pub(crate) tested: Vec<String>,
    pub(crate) pool: Arc<Pool>,
}

/// One sample: a file, a 10x folder, or the shards of one table.
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) files: Vec<PathBuf>,
    /// For the first sample of a folder, the subfolders beside it that hold none.
    pub(crate) skipped: Vec<PathBuf>,
}

impl Input {
    pub(crate) fn file(path: PathBuf) -> Self {
        Self { files: vec![path.clone()], path, skipped: Vec::new() }
    }
}

/// The empty droplets that one input has lost.
pub(crate) struct Droplets {
    pub(crate) sample: String,
    pub(crate) dropped: usize,
    pub(crate) cells: usize,
    /// The fewest counts that a cell has.
    pub(crate) least: f32,
}

/// What the files whose rows are stacked share.
#[derive(Default)]
pub(crate) struct Pool {
    pub(crate) inputs: Vec<Input>,
    /// The name of each input.
    pub(crate) samples: Vec<String>,
    pub(crate) files: Vec<PathBuf>,
    /// The names that come from an `@FILE`, of which a file may lack a few.
    pub(crate) listed: HashSet<String>,
    /// The columns that the rows can gain after they are read.
    pub(crate) added: Vec<String>,
    /// The columns of the metadata, as it names them.
    pub(crate) metadata: Vec<String>,
    /// The first column of each table of metadata.
    pub(crate) metadata_keys: Vec<String>,
    droplets: Mutex<Vec<Droplets>>,
    /// Whether each column of the first table is an annotation. The other tables follow it.
    pub(crate) is_annotation: OnceLock<HashMap<String, bool>>,
    /// Whether the first AnnData input gave its `raw/X` unasked. The others must do the same.
    pub(crate) takes_raw: OnceLock<bool>,
    /// The channels of every FCS data set. They are read only if one lacks an excluded channel.
    pub(crate) panels: OnceLock<Vec<Vec<ChannelId>>>,
}

impl Pool {
    pub(crate) fn of(inputs: Vec<Input>) -> Self {
        let samples = sample_names(&Vec::from_iter(inputs.iter().map(|input| input.path.clone())));
        let files = inputs.iter().flat_map(|input| input.files.clone()).collect();
        Self { inputs, samples, files, ..Self::default() }
    }

    pub(crate) fn droplets(&self) -> MutexGuard<'_, Vec<Droplets>> {
        self.droplets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Request {
    pub(crate) fn for_each(files: Vec<PathBuf>, options: &ReadOptions) -> Vec<Self> {
        Self::for_inputs(Pool::of(files.into_iter().map(Input::file).collect()), options, false)
    }

    /// One for each file of the `pool`.
    pub(crate) fn for_inputs(pool: Pool, options: &ReadOptions, chunked: bool) -> Vec<Self> {
        let pool = Arc::new(pool);
        let files = pool
            .inputs
            .iter()
            .enumerate()
            .flat_map(|(at, input)| input.files.iter().map(move |path| (at, path)));
        let request = |(at, ((input, path), file)): (usize, ((usize, &PathBuf), String))| Self {
            path: path.clone(),
            options: ReadOptions { progress: options.progress.step(at, pool.files.len()), ..options.clone() },
            input,
            sample: pool.samples[input].clone(),
            file,
            chunked,
            is_last: at + 1 == pool.files.len(),
            tested: Vec::new(),
            pool: pool.clone(),
        };
        files.zip(sample_names(&pool.files)).enumerate().map(request).collect()
    }

    pub(crate) fn metadata_columns(&self) -> &[String] {
        if self.options.metadata.is_empty() { &[] } else { &self.pool.metadata }
    }

    /// The annotations that are carried even if they hold numbers.
    pub(crate) fn wanted_annotations(&self) -> Vec<String> {
        let samples = (self.pool.samples.len() > 1).then(|| SAMPLE_COLUMN.into());
        self.options.named_columns().cloned().chain(samples).collect()
    }

    /// The request for a format whose annotations of numbers are read only if they are to be carried.
    pub(crate) fn with_annotations(&self) -> Self {
        let mut request = self.clone();
        request.tested = [&self.wanted_annotations(), self.metadata_columns()].concat();
        request.tested.retain(|name| !self.options.carry.contains(name));
        request.options.carry.extend(request.tested.clone());
        request
    }

    pub(crate) fn is_pooled(&self) -> bool {
        self.pool.files.len() > 1
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::new(&self.path, cause)
    }

    /// A warning names its file as an error does.
    pub(crate) fn warning(&self, text: impl Display) -> String {
        self.error(text).to_string()
    }
}

/// A file's rows, in one piece or more.
pub(crate) type Parts = Box<dyn Iterator<Item = Result<Dataset>> + Send>;

pub(crate) fn one_part(dataset: Dataset) -> Parts {
    Box::new(std::iter::once(Ok(dataset)))
}
