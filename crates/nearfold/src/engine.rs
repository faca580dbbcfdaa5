//! The entry point. Each call hands over at once to a function that is not generic, so that the pipeline is compiled
//! once, and not again in every crate that uses it.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use nearfold_core::index::shards::{Router, ShardPlan};
use nearfold_core::method::MapOptions;
use nearfold_core::method::umap::SetOperation;
use nearfold_core::options::{
    ClusterOptions, CompareOptions, DEFAULT_SEED, EvaluateOptions, KnnOptions, Landmarks, PcaOptions,
    ReduceOptions, SearchOptions, TsneOptions, UmapOptions, UpdateOptions,
};
use nearfold_core::{DeviceMatrix, Graph, Input, MatrixView, Neighbors, Observer, Result};

use crate::call::{Backend, Call, Settings, Snapshot, Snapshots};
use crate::cluster::{self, Clustering};
use crate::evaluate::{self, Comparison, Evaluation};
use crate::graph::{self, LocalRadii, NeighborGraph};
use crate::input::{Inputs, RawData};
use crate::landmarks::{self, Selection};
use crate::layout::{self, Embedding};
use crate::model::{self, Model};
use crate::neighbors::distributed::{self, ShardedSearch};
use crate::neighbors::{self, Knn};
use crate::preprocess::{self, Pca};
use crate::reduce::{self, Reduction};
use crate::transform::{self, Connections, Placement, Placer, Reconstruction};
use crate::update::{self, Update};

/// Where and how calls run. Only the back end and the [shards](Self::shard_rows) change a result.
#[derive(Clone, Default)]
pub struct Engine(Settings);

impl Engine {
    /// The CPU, with a thread for each core.
    pub fn new() -> Self {
        Self::default()
    }

    /// A call runs on this back end or fails. Default: the CPU.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self(Settings { backend, ..self.0 })
    }

    /// Which of the back end's GPUs to use, counted from 0 as [`devices`](crate::devices) lists them. Default: the
    /// first, or the one that holds the data.
    #[must_use]
    pub fn gpu(self, number: impl Into<Option<usize>>) -> Self {
        Self(Settings { gpu: number.into(), ..self.0 })
    }

    /// The CPU back end's threads. Default: one for each core that the process may use.
    #[must_use]
    pub fn threads(self, threads: impl Into<Option<usize>>) -> Self {
        Self(Settings { threads: threads.into(), ..self.0 })
    }

    /// A call plans for no more than this many bytes of host memory. That counts a [mapped](MatrixView::mapped) input,
    /// but not the caller's own array. Dense rows that do not fit are searched in shards, and a call that still does not
    /// fit is refused with [`Error::TooLarge`](crate::Error::TooLarge) before any work. Default: what the system and the
    /// process's control groups have free. Scoring and comparing, which work on samples, make no estimate.
    #[must_use]
    pub fn memory_limit(self, bytes: impl Into<Option<u64>>) -> Self {
        Self(Settings { memory_limit: bytes.into(), ..self.0 })
    }

    /// A call plans for no more than this many bytes of a GPU's memory. Dense rows that do not fit are searched in
    /// shards. Default: what the GPU has free.
    #[must_use]
    pub fn device_memory_limit(self, bytes: impl Into<Option<u64>>) -> Self {
        Self(Settings { device_memory_limit: bytes.into(), ..self.0 })
    }

    /// The bytes that a front end holds of what it has read for the user. They count towards a memory limit that is set.
    #[doc(hidden)]
    #[must_use]
    pub fn input_bytes(self, input_bytes: u64) -> Self {
        Self(Settings { input_bytes, ..self.0 })
    }

    /// The host memory that a call may take now: the limit, or else what is free, if that is known.
    #[doc(hidden)]
    pub fn available_memory(&self) -> Option<u64> {
        crate::call::memory::available(self.0.memory_limit)
    }

    /// Searches dense rows in shards of at most this many, whatever the memory. Give the `shard_rows` of an earlier
    /// report's `search` to repeat that result. Default: as many as fit.
    #[must_use]
    pub fn shard_rows(self, rows: impl Into<Option<usize>>) -> Self {
        Self(Settings { shard_rows: rows.into(), ..self.0 })
    }

    /// Where the shards of a mapped input wait for their search. The file has no name there, and ends with the call.
    /// Default: the system's temporary folder.
    #[must_use]
    pub fn temp_dir(self, folder: impl Into<Option<PathBuf>>) -> Self {
        Self(Settings { temp_dir: folder.into(), ..self.0 })
    }

    /// Sees each call's progress, and may stop it.
    #[must_use]
    pub fn observer(self, observer: impl Observer + 'static) -> Self {
        Self(Settings { observer: Some(Arc::new(observer)), ..self.0 })
    }

    /// Shows `viewer` the layout after every `interval` iterations or epochs. If it returns `Break`, the run
    /// ends there and returns that layout. With landmarks, it sees only those.
    #[must_use]
    pub fn snapshots(
        self,
        interval: usize,
        viewer: impl Fn(Snapshot<'_>) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Settings { snapshots: Some(Snapshots { interval, viewer: Arc::new(viewer) }), ..self.0 })
    }

    /// Maps keep up to `k` of the neighbours that they find for each row, so that [`cluster`](Self::cluster)
    /// need not search again. Default: none.
    #[must_use]
    pub fn keep_neighbors(self, k: impl Into<Option<usize>>) -> Self {
        Self(Settings { keep_neighbors: k.into(), ..self.0 })
    }

    /// Whether maps keep the neighbour lists of their graph, so that their model holds them and its first
    /// [`update`](Self::update) need not search all rows. Default: on the CPU, if they take at most 1 GiB.
    #[must_use]
    pub fn keep_graph(self, keep: impl Into<Option<bool>>) -> Self {
        Self(Settings { keep_graph: keep.into(), ..self.0 })
    }

    /// Reduces raw counts to principal components, corrects batches, or both. Of the `search` options it takes
    /// `arcsinh`, `standardize` and `pca`. Counts and batches are worked on by the CPU, whatever the back end.
    pub fn reduce<'a>(
        &self,
        data: impl Into<RawData<'a>>,
        options: &ReduceOptions,
        search: &SearchOptions,
    ) -> Result<Reduction> {
        reduce::reduce(&self.call("reduce"), data.into(), options, search)
    }

    /// Makes a t-SNE map.
    pub fn tsne<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &TsneOptions) -> Result<Embedding> {
        self.embed(inputs, &options.into())
    }

    /// Makes a UMAP map.
    pub fn umap<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &UmapOptions) -> Result<Embedding> {
        self.embed(inputs, &options.into())
    }

    /// Makes a map by whichever method the options are for.
    pub fn embed<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &MapOptions) -> Result<Embedding> {
        let call = self.call(options.name());
        landmarks::fit_all(&call, inputs.into(), options).map(|map| Embedding { map, report: call.report() })
    }

    /// The same on the CUDA back end, where the layout stays on the GPU. Landmarks do not apply.
    pub fn embed_on_device<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &MapOptions,
    ) -> Result<Embedding<DeviceMatrix>> {
        let call = self.call(options.name());
        layout::fit_on_device(&call, inputs.into(), options)
            .map(|map| Embedding { map, report: call.report() })
    }

    /// Makes a map, and clusters the same rows with the map's search options, from the map's neighbours if those are
    /// enough. Both results carry the one report.
    pub fn embed_and_cluster<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &MapOptions,
        clusters: &ClusterOptions,
    ) -> Result<(Embedding, Clustering)> {
        let (inputs, clusters) = (inputs.into(), clusters.clone().search(options.search_options()));
        let k = cluster::neighbor_count(inputs, &clusters)?;
        let keep_neighbors = self.0.keep_neighbors.max(Some(k));
        let call = Call::new(Settings { keep_neighbors, ..self.0.clone() }, options.name());
        let mut map = landmarks::fit_all(&call, inputs, options)?;
        // The lists that a map keeps still hold any duplicates that it merged.
        let lists = map.neighbors.as_ref().filter(|lists| lists.k() >= k && !map.metadata.merged_duplicates);
        let clusters = cluster::cluster_embedding(&call, inputs, lists, &clusters)?;
        map.neighbors = map.neighbors.zip(self.0.keep_neighbors).map(|(lists, k)| lists.nearest(k));
        Ok((Embedding { map, report: clusters.report().clone() }, clusters))
    }

    /// Finds each row's nearest other rows.
    pub fn knn<'a>(&self, data: impl Into<Input<'a>>, options: &KnnOptions) -> Result<Knn> {
        neighbors::knn(&self.call("knn"), data.into(), options)
    }

    /// Finds each query's nearest rows of `data`, which is preprocessed as for [`knn`](Self::knn). A query's list does
    /// not depend on the other queries.
    pub fn knn_query<'a>(
        &self,
        data: impl Into<Input<'a>>,
        queries: impl Into<Input<'a>>,
        options: &KnnOptions,
    ) -> Result<Knn> {
        neighbors::knn_query(&self.call("knn_query"), data.into(), queries.into(), options)
    }

    /// Finds principal components.
    pub fn pca<'a>(&self, data: impl Into<Input<'a>>, options: &PcaOptions) -> Result<Pca> {
        preprocess::pca(&self.call("pca"), data.into(), options)
    }

    /// The same on the CUDA back end, where the scores stay on the GPU.
    pub fn pca_on_device<'a>(
        &self,
        data: impl Into<Input<'a>>,
        options: &PcaOptions,
    ) -> Result<Pca<DeviceMatrix>> {
        preprocess::pca_on_device(&self.call("pca"), data.into(), options)
    }

    /// The joint affinities that [`tsne`](Self::tsne) would lay out. They sum to 1.
    pub fn affinities<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &TsneOptions,
    ) -> Result<NeighborGraph> {
        graph::graph(&self.call("affinities"), inputs.into(), &options.into())
    }

    /// The graph that [`umap`](Self::umap) would lay out.
    pub fn fuzzy_graph<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &UmapOptions,
    ) -> Result<NeighborGraph> {
        graph::graph(&self.call("fuzzy_graph"), inputs.into(), &options.into())
    }

    /// How far each row is from its neighbours in the graph that these options give. It is what `density` preserves.
    pub fn local_radii<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &MapOptions) -> Result<LocalRadii> {
        graph::local_radii(&self.call("local_radii"), inputs.into(), options)
    }

    /// The graph that a model's map was fitted to. Without [kept](Self::keep_graph) lists, its rows are searched again.
    pub fn model_graph(&self, model: &Model) -> Result<NeighborGraph> {
        update::model_graph(&self.call("model_graph"), model)
    }

    /// Combines two fuzzy graphs of the same rows, on the CPU. Give the result to [`umap`](Self::umap).
    pub fn combine(&self, left: &Graph, right: &Graph, operation: SetOperation) -> Result<NeighborGraph> {
        graph::combine(&self.call("combine"), [left, right], operation)
    }

    /// Clusters rows, given as data or a layout, or by their distances, neighbours or graph.
    ///
    /// ```
    /// use nearfold::{ClusterOptions, Engine, Matrix};
    ///
    /// let data = Matrix::from_fn(45, 2, |row, column| ((row % 3) * 10) as f32 + ((row * column) as f32).sin());
    /// let clusters = Engine::new().cluster(&data, &ClusterOptions::new().resolution(0.5))?;
    /// assert_eq!(clusters.membership()[..4], [0, 1, 2, 0]);
    /// # Ok::<(), nearfold::Error>(())
    /// ```
    pub fn cluster<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &ClusterOptions) -> Result<Clustering> {
        cluster::cluster(&self.call("cluster"), inputs.into(), options)
    }

    /// The graph that [`cluster`](Self::cluster) would divide. Supply it there to try several resolutions.
    pub fn cluster_graph<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        options: &ClusterOptions,
    ) -> Result<NeighborGraph> {
        cluster::graph(&self.call("cluster_graph"), inputs.into(), options)
    }

    /// Makes a model of a map, from the data or the distances that it was fitted to. With landmarks, the model holds
    /// only those.
    pub fn model<'a>(&self, inputs: impl Into<Inputs<'a>>, map: &Embedding) -> Result<Model> {
        model::build(&self.call("model"), inputs.into(), &map.map)
    }

    /// Places new rows on a model's map. A row's place does not depend on the rows that come with it, and a row that
    /// equals a fitted one takes the place of the first such. Neither holds if the model corrects batches: then give
    /// each batch whole.
    pub fn transform<'a>(&self, model: &Model, rows: impl Into<RawData<'a>>) -> Result<Placement> {
        Placer::place_once(self.call("transform"), model, rows.into())
    }

    /// In place of new rows' places, the weights of their edges to the fitted rows of a UMAP model, as umap-learn has them.
    pub fn transform_graph<'a>(&self, model: &Model, rows: impl Into<RawData<'a>>) -> Result<Connections> {
        transform::connect(&self.call("transform_graph"), model, rows.into())
    }

    /// Rows of data for points on a model's map: the mean of the fitted rows around each, taken back through the
    /// preprocessing. What that discarded stays lost, so counts come back normalised and batches corrected.
    pub fn inverse_transform<'a>(
        &self,
        model: &Model,
        points: impl Into<MatrixView<'a>>,
    ) -> Result<Reconstruction> {
        transform::inverse(&self.call("inverse_transform"), model, points.into())
    }

    /// Grows a model's map. The new rows join its graph and act on each other, so that a new kind of row forms its own
    /// cluster, while the old rows hardly move. The preprocessing stays as it was fitted.
    ///
    /// ```
    /// use nearfold::{Engine, Matrix, UmapOptions, UpdateOptions};
    ///
    /// let blob = |rows, at: f32| Matrix::from_fn(rows, 4, |row, column| at + ((row * (column + 2)) as f32).sin());
    /// let (engine, old) = (Engine::new(), blob(200, 0.0));
    /// let model = engine.model(&old, &engine.umap(&old, &UmapOptions::new())?)?;
    /// let grown = engine.update(&model, &blob(40, 9.0), &UpdateOptions::new())?;
    /// assert_eq!(grown.model().layout().rows(), 240);
    /// # Ok::<(), nearfold::Error>(())
    /// ```
    pub fn update<'a>(
        &self,
        model: &Model,
        rows: impl Into<RawData<'a>>,
        options: &UpdateOptions<'_>,
    ) -> Result<Update> {
        let call = Call::new(Settings { snapshots: None, ..self.0.clone() }, "update");
        update::update(&call, model, rows.into(), options)
    }

    /// Opens the back end and builds the model's index, for any number of calls to [`Placer::place`].
    pub fn placer<'m>(&self, model: &'m Model) -> Result<Placer<'m>> {
        Placer::new(self.call("transform"), model, None)
    }

    /// Chooses the rows that the `landmarks` option would fit, given the same `search` options and seed. To do the
    /// rest by hand, fit those rows, make a [`model`](Self::model) and [`transform`](Self::transform) the others.
    pub fn select_landmarks<'a>(
        &self,
        data: impl Into<Input<'a>>,
        landmarks: Landmarks,
        search: &SearchOptions,
        seed: impl Into<Option<u64>>,
    ) -> Result<Selection> {
        landmarks::select(
            &self.call("landmarks"),
            data.into(),
            landmarks,
            search,
            seed.into().unwrap_or(DEFAULT_SEED),
        )
    }

    /// Scores a layout against the data that it was made from, on the CPU.
    ///
    /// ```
    /// use nearfold::{Engine, EvaluateOptions, Matrix};
    ///
    /// let data = Matrix::from_fn(200, 3, |row, column| (row * (column + 1)) as f32);
    /// let layout = Matrix::from_fn(200, 1, |row, _| row as f32);
    /// let scores = Engine::new().evaluate(&data, &layout, &EvaluateOptions::new().neighbors(vec![10]))?;
    /// assert_eq!(scores.neighborhoods[0].trustworthiness, 1.0);
    /// # Ok::<(), nearfold::Error>(())
    /// ```
    pub fn evaluate<'a>(
        &self,
        data: impl Into<Input<'a>>,
        layout: impl Into<MatrixView<'a>>,
        options: &EvaluateOptions<'_>,
    ) -> Result<Evaluation> {
        evaluate::evaluate(&self.call("evaluate"), data.into(), layout.into(), options)
    }

    /// For the command's page: each row's trustworthiness, and a sentence on how it was measured. Of the options, only
    /// those of preprocessing count.
    #[doc(hidden)]
    pub fn score_every_row<'a>(
        &self,
        data: impl Into<Input<'a>>,
        layout: MatrixView<'_>,
        options: &EvaluateOptions<'_>,
    ) -> Result<(Vec<f32>, String)> {
        evaluate::score_every_row(&self.call("evaluate"), data.into(), layout, options)
    }

    /// Compares two layouts of the same rows, on the CPU. They may differ in their dimensions.
    pub fn compare<'a>(
        &self,
        first: impl Into<MatrixView<'a>>,
        second: impl Into<MatrixView<'a>>,
        options: &CompareOptions,
    ) -> Result<Comparison> {
        evaluate::compare(&self.call("compare"), first.into(), second.into(), options)
    }

    /// See [`distributed::samples`].
    #[doc(hidden)]
    pub fn shard_samples(&self, search: ShardedSearch<'_>) -> Result<[Vec<u32>; 3]> {
        distributed::samples(&self.call("knn"), search)
    }

    /// See [`distributed::plan`].
    #[doc(hidden)]
    pub fn plan_shards(
        &self,
        search: ShardedSearch<'_>,
        known: (&[u32], MatrixView<'_>),
        truth: Neighbors,
        share: f64,
    ) -> Result<ShardPlan> {
        distributed::plan(&self.call("knn"), search, known, truth, share)
    }

    /// See [`distributed::route`].
    #[doc(hidden)]
    pub fn route(&self, router: &Router, rows: MatrixView<'_>) -> Result<Vec<Vec<u32>>> {
        distributed::route(&self.call("knn"), router, rows)
    }

    fn call(&self, name: &'static str) -> Call {
        Call::new(self.0.clone(), name)
    }
}
