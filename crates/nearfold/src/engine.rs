//! The entry point: where and how calls run.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::pipeline::Snapshots;
use crate::{
    Backend, Embedding, Input, Inputs, Knn, KnnOptions, NeighborGraph, Observer, Pca, PcaOptions, Result,
    Snapshot, TsneOptions, UmapOptions, calls,
};

/// Where and how calls run. Only the back end, and a GPU too small for the input, change a result.
#[derive(Clone, Default)]
pub struct Engine {
    pub(crate) backend: Backend,
    pub(crate) threads: Option<usize>,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) device_memory_limit: Option<u64>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) snapshots: Option<Snapshots>,
    pub(crate) keep_neighbors: Option<usize>,
}

impl Engine {
    /// The CPU, with a thread for each core.
    pub fn new() -> Self {
        Self::default()
    }

    /// A call runs on this back end or fails. Default: the CPU.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The CPU back end's threads. Default: one for each core that the process may use.
    #[must_use]
    pub fn threads(self, threads: impl Into<Option<usize>>) -> Self {
        Self { threads: threads.into(), ..self }
    }

    /// A call whose estimate of host memory, beyond its inputs, exceeds this many bytes is refused with
    /// [`Error::TooLarge`] before any work. Default: what the system and the process's control groups have
    /// free. Scoring and comparing, which work on samples, make no estimate.
    #[must_use]
    pub fn memory_limit(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { memory_limit: bytes.into(), ..self }
    }

    /// A call plans for no more than this many bytes of a GPU's memory. Dense input that does not fit passes through
    /// in blocks, with a warning; its search is then exact, so the map differs. Default: what the GPU has free.
    #[must_use]
    pub fn device_memory_limit(self, bytes: impl Into<Option<u64>>) -> Self {
        Self { device_memory_limit: bytes.into(), ..self }
    }

    /// Sees each call's progress, and may stop it.
    #[must_use]
    pub fn observer(self, observer: impl Observer + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Shows `viewer` the layout after every `interval` iterations or epochs. If it returns `Break`, the run
    /// ends there and returns that layout. With landmarks, it sees only those.
    #[must_use]
    pub fn snapshots(
        self,
        interval: usize,
        viewer: impl Fn(Snapshot<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { snapshots: Some(Snapshots { interval, viewer: Arc::new(viewer) }), ..self }
    }

    /// Maps keep up to `k` of the neighbours that they find for each row, so that [`cluster`](Self::cluster)
    /// need not search again. Default: none.
    #[must_use]
    pub fn keep_neighbors(self, k: impl Into<Option<usize>>) -> Self {
        Self { keep_neighbors: k.into(), ..self }
    }

    /// Makes a t-SNE map.
    pub fn tsne<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &TsneOptions) -> Result<Embedding> {
        calls::tsne(self, inputs.into(), options)
    }

    /// Makes a UMAP map.
    pub fn umap<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &UmapOptions) -> Result<Embedding> {
        calls::umap(self, inputs.into(), options)
    }

    /// Finds each row's nearest other rows.
    pub fn knn<'a>(&self, data: impl Into<Input<'a>>, options: &KnnOptions) -> Result<Knn> {
        calls::knn(self, data.into(), options)
    }

    /// Finds each query's nearest rows of `data`, which is prepared as for [`knn`](Self::knn). A query's list does
    /// not depend on the other queries.
    pub fn knn_query<'a>(
        &self,
        data: impl Into<Input<'a>>,
        queries: impl Into<Input<'a>>,
        options: &KnnOptions,
    ) -> Result<Knn> {
        calls::knn_query(self, data.into(), queries.into(), options)
    }

    /// Finds principal components.
    pub fn pca<'a>(&self, data: impl Into<Input<'a>>, options: &PcaOptions) -> Result<Pca> {
        calls::pca(self, data.into(), options)
    }

    /// The joint affinities that [`tsne`](Self::tsne) would lay out. They sum to 1.
    pub fn affinities<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &TsneOptions,
    ) -> Result<NeighborGraph> {
        calls::affinities(self, inputs.into(), options)
    }

    /// The graph that [`umap`](Self::umap) would lay out.
    pub fn fuzzy_graph<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &UmapOptions,
    ) -> Result<NeighborGraph> {
        calls::fuzzy_graph(self, inputs.into(), options)
    }
}
