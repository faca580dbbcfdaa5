//! What a format's reader is given, and what it returns.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::data::Dataset;
use crate::error::{Error, Result};
use crate::options::ReadOptions;
use crate::paths::sample_names;
use crate::provenance::channels::ChannelId;

/// One file to read.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub(crate) path: PathBuf,
    pub(crate) options: ReadOptions,
    /// A name that tells the file from the others.
    pub(crate) sample: String,
    /// Whether the rows are wanted a few at a time.
    pub(crate) chunked: bool,
    pub(crate) pool: Arc<Pool>,
}

/// What the files whose rows are stacked share.
#[derive(Default)]
pub(crate) struct Pool {
    pub(crate) files: Vec<PathBuf>,
    /// Whether each column of the first table is an annotation. The other tables follow it.
    pub(crate) is_annotation: OnceLock<HashMap<String, bool>>,
    /// The channels of every FCS data set. They are read only if one lacks an excluded channel.
    pub(crate) panels: OnceLock<Vec<Vec<ChannelId>>>,
}

impl Request {
    pub(crate) fn for_each(files: Vec<PathBuf>, options: &ReadOptions, chunked: bool) -> Vec<Self> {
        let pool = Arc::new(Pool { files: files.clone(), ..Pool::default() });
        let request =
            |(sample, path)| Self { path, options: options.clone(), sample, chunked, pool: pool.clone() };
        sample_names(&files).into_iter().zip(files).map(request).collect()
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
