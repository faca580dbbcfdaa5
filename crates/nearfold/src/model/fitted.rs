//! What a model holds.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use nearfold_core::method::PlacePlan;
use nearfold_core::options::SearchPlan;
use nearfold_core::{Error, Matrix, Metric, Neighbors, Result, Rows, RowsView};

use super::map::Map;
use crate::call::Backend;
use crate::input::Labels;
use crate::layout::GraphSource;
use crate::neighbors::Duplicates;
use crate::preprocess::Preprocessor;
use crate::preprocess::steps::AnyStep;
use crate::reduce::{Reducer, Reduction};

/// A header holds 100 MB, and quoting it may double this.
const MAX_CLASS_NAME_BYTES: usize = 40_000_000;

/// A back end, and the number of its GPU.
type Device = (Backend, usize);

/// What new rows are compared with.
#[derive(Debug, Clone, PartialEq)]
pub enum FittedRows {
    Preprocessed(Rows),
    /// New rows come as their distances to the fitted ones, whose own typical distance this is.
    Distances(f32),
}

/// What transforms have worked out on each back end. A copy starts empty, since its model may be about to change.
#[derive(Default)]
pub struct Caches(Mutex<Vec<(Device, Arc<dyn Any + Send + Sync>)>>);

impl Clone for Caches {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// A map on which new rows can be placed, by [`Engine::transform`](crate::Engine::transform) on any back end.
///
/// It holds the fitted rows, so its file discloses them. The first transform on a back end builds a search index
/// from the stored seed, which the model then keeps in memory. A clone shares the rows.
#[derive(Clone)]
pub struct Model {
    /// It comes before the preprocessor.
    pub(crate) reducer: Option<Reducer>,
    pub(crate) preprocessor: Preprocessor,
    pub(crate) rows: Arc<FittedRows>,
    /// The length and shift that normalising took from each of those rows, if it did and they are known.
    pub(crate) lengths: Option<Matrix>,
    /// Their neighbours among each other, if those were kept.
    pub(crate) lists: Option<Arc<Neighbors>>,
    pub(crate) graph_source: GraphSource,
    pub(crate) map: Map,
    pub(crate) disconnected: Vec<u32>,
    pub(crate) search: SearchPlan,
    pub(crate) placing: PlacePlan,
    pub(crate) seed: u64,
    /// Each has a class for every row of the layout.
    pub(crate) labels: Vec<Labels>,
    pub(crate) options: serde_json::Value,
    pub(super) column_names: Option<Vec<String>>,
    pub(super) metadata: BTreeMap<String, String>,
    pub(super) caches: Caches,
}

impl Model {
    /// `tsne` or `umap`.
    pub fn method(&self) -> &'static str {
        self.placing.method()
    }

    /// The distance by which new rows find their neighbours.
    pub fn metric(&self) -> Metric {
        self.search.metric
    }

    /// The coordinates of the fitted rows.
    pub fn layout(&self) -> &Matrix {
        self.map.layout()
    }

    /// As [`Embedding::disconnected`](crate::Embedding::disconnected), among the rows of that layout.
    pub fn disconnected(&self) -> &[u32] {
        &self.disconnected
    }

    pub(crate) fn anchors(&self) -> &Matrix {
        self.map.anchors()
    }

    pub(crate) fn duplicates(&self) -> Option<&Duplicates> {
        self.map.duplicates()
    }

    /// Moves the fitted rows, so that new ones are placed on this map. It may be turned, shifted, scaled or
    /// rearranged.
    pub fn with_layout(self, layout: Matrix) -> Result<Self> {
        let [given, own] = [&layout, self.layout()].map(|matrix| (matrix.rows(), matrix.columns()));
        if given != own {
            return Err(Error::Data(format!(
                "the layout is {} by {}, but the model's is {} by {}",
                given.0, given.1, own.0, own.1
            )));
        }
        layout.view().check_finite("the layout")?;
        let map = self.map.moved(layout);
        Ok(self.with_map(map))
    }

    pub(crate) fn with_map(self, map: Map) -> Self {
        Self { map, caches: Caches::default(), ..self }
    }

    /// The [origin](crate::choose_origin) of the fitted rows, if they had one. Round new rows around it too.
    pub fn origin(&self) -> Option<&[f64]> {
        self.first_steps().origin.as_deref()
    }

    /// The width that new rows must have.
    pub fn columns(&self) -> usize {
        self.first_steps().input.columns
    }

    /// Whether new rows are their distances to the fitted ones.
    pub fn takes_distances(&self) -> bool {
        matches!(*self.rows, FittedRows::Distances(_))
    }

    /// Whether new rows may be [on a GPU](crate::Input::Device). They may not if the model's are sparse, distances or reduced.
    pub fn takes_device_rows(&self) -> bool {
        !self.takes_distances() && !self.preprocessor.input.sparse && self.reducer.is_none()
    }

    /// Whether new rows are raw counts.
    pub fn takes_counts(&self) -> bool {
        self.reducer.as_ref().is_some_and(|reducer| reducer.counts().is_some())
    }

    /// The total that each new cell's counts are normalised to, if new rows are raw counts.
    pub fn target_sum(&self) -> Option<f32> {
        Some(self.reducer.as_ref()?.counts()?.genes.target_sum)
    }

    /// The names of the fit's columns of batches, if the model corrects new rows.
    pub fn batch_columns(&self) -> Option<&[String]> {
        Some(&self.reducer.as_ref()?.correction.as_ref()?.columns)
    }

    /// Makes a model of a reduction's scores take the rows that the reduction took. Name the columns afterwards.
    pub fn with_reduction(mut self, reduction: &Reduction) -> Result<Self> {
        self.check_count("components", reduction.scores().columns())?;
        if self.takes_distances() || self.reducer.is_some() {
            return Err(Error::Data("the model was not fitted to the scores of this reduction".into()));
        }
        self.options["reduction"] = reduction.reducer.options.clone();
        Ok(Self { reducer: Some(reduction.reducer.clone()), column_names: None, ..self })
    }

    /// Keeps a class for each row of the [`layout`](Self::layout), in place of any of that name. A transform then
    /// [predicts](crate::Placement::predictions) the classes of new rows.
    pub fn with_labels(mut self, labels: Labels) -> Result<Self> {
        let (count, rows) = (labels.codes.len(), self.layout().rows());
        if count != rows {
            return Err(Error::Data(format!("there are {count} labels, but the model has {rows} rows")));
        }
        self.labels.retain(|kept| kept.name != labels.name);
        self.labels.push(labels);
        self.within_limit()
    }

    /// The names of the classes are stored in the file's header.
    fn within_limit(self) -> Result<Self> {
        let bytes: usize =
            self.labels.iter().map(|labels| serde_json::json!(labels.classes).to_string().len()).sum();
        if bytes > MAX_CLASS_NAME_BYTES {
            return Err(Error::Data(format!(
                "the names of the labels' classes take {bytes} bytes, but a model holds at most {MAX_CLASS_NAME_BYTES}; leave out any column of ids or texts"
            )));
        }
        Ok(self)
    }

    /// The same for only its last rows, such as those that an [`update`](crate::Engine::update) has added. The others
    /// keep their classes of that name, or have none.
    pub fn with_last_labels(mut self, labels: &Labels) -> Result<Self> {
        let (count, rows) = (labels.codes.len(), self.layout().rows());
        if count > rows {
            return Err(Error::Data(format!("there are {count} labels, but the model has {rows} rows")));
        }
        let at = self.labels.iter().position(|kept| kept.name == labels.name).unwrap_or_else(|| {
            self.labels.push(Labels {
                name: labels.name.clone(),
                classes: Vec::new(),
                codes: vec![Labels::UNKNOWN; rows],
            });
            self.labels.len() - 1
        });
        self.labels[at].set_last(labels);
        self.within_limit()
    }

    /// What [`with_labels`](Self::with_labels) has kept.
    pub fn labels(&self) -> &[Labels] {
        &self.labels
    }

    /// The fit's options as JSON, in the form that its report has them.
    pub fn options_json(&self) -> String {
        self.options.to_string()
    }

    /// The names of the columns, if they were given.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    /// Records a name for each column, for [`check_column_names`](Self::check_column_names).
    pub fn with_column_names(self, names: Vec<String>) -> Result<Self> {
        self.check_count("names", names.len()).map(|()| Self { column_names: Some(names), ..self })
    }

    /// Fails unless these are the model's columns in the model's order. A model without names takes any.
    pub fn check_column_names(&self, names: &[String]) -> Result<()> {
        self.check_count("columns in the new rows", names.len())?;
        match self.column_names.iter().flatten().zip(names).enumerate().find(|(_, (own, new))| own != new) {
            Some((at, (own, new))) => Err(Error::Data(format!(
                "column {} of the new rows is {new:?}, but the model has {own:?} there",
                at + 1
            ))),
            None => Ok(()),
        }
    }

    /// Each column's cofactor, if the model begins with an arcsinh.
    pub fn arcsinh(&self) -> Option<&[f32]> {
        if let AnyStep::Arcsinh(step) = self.first_steps().steps.first()? {
            Some(&step.cofactors)
        } else {
            None
        }
    }

    /// Stores a text under `key` in the model and its file, in place of any earlier one. It has no effect on
    /// placing. Keys that start with `nearfold.` belong to nearfold's front ends.
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// What [`with_metadata`](Self::with_metadata) stored under `key`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    /// The steps that take new rows as they come.
    fn first_steps(&self) -> &Preprocessor {
        self.reducer.as_ref().map_or(&self.preprocessor, |reducer| &reducer.preprocessor)
    }

    fn check_count(&self, what: &str, count: usize) -> Result<()> {
        match self.columns() {
            columns if columns == count => Ok(()),
            columns => {
                Err(Error::Data(format!("there are {count} {what}, but the model has {columns} columns")))
            }
        }
    }

    /// `None` if new rows come as distances.
    pub(crate) fn fitted_rows(&self) -> Option<RowsView<'_>> {
        if let FittedRows::Preprocessed(rows) = &*self.rows { Some(rows.view()) } else { None }
    }

    /// The length of a new row's list.
    pub(crate) fn neighbor_count(&self) -> usize {
        self.placing.neighbors().min(self.anchors().rows())
    }

    pub(crate) fn cache<T: Any + Send + Sync>(&self, device: Device) -> Option<Arc<T>> {
        let caches = self.caches.0.lock().unwrap_or_else(PoisonError::into_inner);
        caches.iter().find(|entry| entry.0 == device)?.1.clone().downcast().ok()
    }

    /// The cache is made outside the lock, which a forked child would inherit held.
    pub(crate) fn keep_cache<T: Any + Send + Sync>(&self, device: Device, cache: T) -> Arc<T> {
        let cache = Arc::new(cache);
        self.caches.0.lock().unwrap_or_else(PoisonError::into_inner).push((device, cache.clone()));
        cache
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (method, rows, columns) = (self.method(), self.layout().rows(), self.columns());
        write!(formatter, "Model({method}, {rows} rows of {columns} columns)")
    }
}
