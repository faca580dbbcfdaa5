//! What an engine has been told. Its methods describe each field.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use nearfold_core::{MatrixView, Observer};

use super::devices::Backend;

#[derive(Clone, Default)]
pub struct Settings {
    pub backend: Backend,
    pub gpu: Option<usize>,
    pub threads: Option<usize>,
    pub memory_limit: Option<u64>,
    pub device_memory_limit: Option<u64>,
    pub input_bytes: u64,
    pub shard_rows: Option<usize>,
    pub temp_dir: Option<PathBuf>,
    pub observer: Option<Arc<dyn Observer>>,
    pub snapshots: Option<Snapshots>,
    pub keep_neighbors: Option<usize>,
    pub keep_graph: Option<bool>,
}

/// A layout part of the way through a run.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Snapshot<'a> {
    /// The iterations or epochs so far, over all phases.
    pub iteration: usize,
    /// The coordinates of each row, in the input's order.
    pub layout: MatrixView<'a>,
}

type Viewer = dyn Fn(Snapshot<'_>) -> ControlFlow<()> + Send + Sync;

#[derive(Clone)]
pub struct Snapshots {
    pub interval: usize,
    pub viewer: Arc<Viewer>,
}
