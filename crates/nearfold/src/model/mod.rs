//! A fitted map with all that is needed to place new rows on it.

mod file;

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use nearfold_core::Rows;
use nearfold_core::options::SearchPlan;
use nearfold_core::place::PlacePlan;
use nearfold_core::step::Step;

use crate::copies::Copies;
use crate::distances::Distances;
use crate::placer::typical_distance;
use crate::preprocess::Preprocessor;
use crate::{Backend, DeviceMatrix, Embedding, Engine, Error, Inputs, Matrix, Result, Stage, memory};

/// What a fit leaves for a model, beside its layout.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Recipe {
    /// `None` if there was no data.
    pub preprocessor: Option<Preprocessor>,
    pub search: SearchPlan,
    pub placing: PlacePlan,
    pub seed: u64,
}

/// What new rows are compared with.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Reference {
    /// The fitted rows, preprocessed.
    Rows(Rows),
    /// New rows come as their distances to the fitted ones, whose own typical distance this is.
    Distances(f32),
}

/// A map on which new rows can be placed, by [`Engine::transform`] on any back end.
///
/// It holds the fitted rows, so its file discloses them. The first transform on a back end builds a search index
/// from the stored seed, which the model then keeps in memory.
pub struct Model {
    pub(crate) preprocessor: Preprocessor,
    pub(crate) reference: Reference,
    pub(crate) layout: Matrix,
    /// Where fitted rows repeat, the places and numbers of the first of each set. New rows are compared with only those.
    pub(crate) distinct: Option<(Matrix, Vec<u32>)>,
    pub(crate) search: SearchPlan,
    pub(crate) placing: PlacePlan,
    pub(crate) seed: u64,
    options: serde_json::Value,
    column_names: Option<Vec<String>>,
    metadata: BTreeMap<String, String>,
    kept: Mutex<Vec<(Backend, Arc<dyn Any + Send + Sync>)>>,
}

impl Engine {
    /// Makes a model of a map, from the data or the distances that it was fitted to. With landmarks, the model holds
    /// only those.
    pub fn model<'a>(&self, inputs: impl Into<Inputs<'a>>, map: &Embedding) -> Result<Model> {
        let (inputs, cpu, Recipe { search, placing, seed, .. }) =
            (inputs.into(), self.cpu()?, map.recipe.clone());
        let all = map.device_layout().map_or_else(|| Ok(map.layout.clone()), DeviceMatrix::download)?;
        let (rows, fitted) = (inputs.given()?.rows, all.rows());
        if rows != fitted {
            return Err(Error::Data(format!("the input has {rows} rows, but the map has {fitted}")));
        }
        let has_copies = map.report.distinct_rows.is_some();
        let (preprocessor, reference, copies) = match (
            &map.recipe.preprocessor,
            inputs.data,
            inputs.distances,
        ) {
            (Some(preprocessor), Some(data), _) => {
                preprocessor.check(data)?;
                let bytes = preprocessor.model_bytes(data, map.landmarks().map(<[u32]>::len));
                memory::admit(Stage::Prepare, bytes, self.memory_limit)?;
                let landmarks = map.landmarks().map(|rows| Rows::select(data, rows));
                let fitted = landmarks.as_ref().map_or(data, |rows| rows.view().with_origin_of(data));
                let fitted = preprocessor.apply(&cpu, fitted)?;
                // Supplied lists may have been too short to merge the copies by.
                let may_repeat = has_copies || map.report.repeated_rows > Some(rows / 2);
                let copies = may_repeat.then(|| Duplicates::of_rows(&cpu, fitted.view())).flatten();
                let reference = match &copies {
                    Some(copies) => Rows::select(fitted.view(), &copies.distinct),
                    None => fitted.into_rows(),
                };
                (preprocessor.clone(), Reference::Rows(reference), copies)
            }
            (None, _, Some(matrix)) => {
                let (distances, k) = (Distances::square(matrix)?, placing.neighbors().min(rows - 1));
                let mut lists = distances.nearest(&cpu, k, None)?;
                let may_repeat = has_copies && k > 0 && distances.is_whole();
                let copies = may_repeat.then(|| Duplicates::of_supplied(&lists)).flatten();
                if let Some(Copies { distinct, .. }) = &copies {
                    lists = distances.nearest(&cpu, k, Some(distinct))?;
                }
                (Preprocessor::identity(rows), Reference::Distances(typical_distance(&lists, 0)), copies)
            }
            _ => {
                let cause = "a model needs the data or the distances that its map was fitted to; neighbours or a graph alone cannot place new rows";
                return Err(Error::Data(cause.into()));
            }
        };
        let layout = map.landmarks().map(|rows| all.view().select(rows)).unwrap_or(all);
        let distinct = copies.map(|Copies { distinct, .. }| (layout.view().select(&distinct), distinct));
        let options = map.report.options.clone();
        Ok(Model {
            preprocessor,
            reference,
            layout,
            distinct,
            search,
            placing,
            seed,
            options,
            column_names: None,
            metadata: BTreeMap::new(),
            kept: Mutex::default(),
        })
    }
}

impl Model {
    /// `tsne` or `umap`.
    pub fn method(&self) -> &'static str {
        if matches!(self.placing, PlacePlan::Tsne { .. }) { "tsne" } else { "umap" }
    }

    /// The coordinates of the fitted rows.
    pub fn layout(&self) -> &Matrix {
        &self.layout
    }

    /// The places of the rows that new ones are compared with.
    pub(crate) fn anchors(&self) -> &Matrix {
        self.distinct.as_ref().map_or(&self.layout, |distinct| &distinct.0)
    }

    /// The [origin](crate::choose_origin) of the fitted rows, if they had one. Round new rows around it too.
    pub fn origin(&self) -> Option<&[f64]> {
        self.preprocessor.origin.as_deref()
    }

    /// The width that new rows must have.
    pub fn columns(&self) -> usize {
        self.preprocessor.columns
    }

    /// Whether new rows are their distances to the fitted ones.
    pub fn takes_distances(&self) -> bool {
        matches!(self.reference, Reference::Distances(_))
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

    /// Records that the fitted data was `asinh(x / cofactor)` of the raw data, so that new rows may come raw. Each
    /// column has a cofactor, which is 0 if the column was left as it was.
    pub fn after_arcsinh(mut self, cofactors: Vec<f32>) -> Result<Self> {
        self.check_count("cofactors", cofactors.len())?;
        if self.takes_distances()
            || !cofactors.iter().all(|cofactor| cofactor.is_finite() && *cofactor >= 0.0)
        {
            return Err(Error::Data(
                "cofactors must be numbers from 0 up, and do not apply to distances".into(),
            ));
        }
        if self
            .origin()
            .into_iter()
            .flatten()
            .zip(&cofactors)
            .any(|(&at, &cofactor)| at != 0.0 && cofactor != 0.0)
        {
            return Err(Error::Data("a column cannot have both a cofactor and an origin".into()));
        }
        self.preprocessor.steps.insert(0, Step::Arcsinh(cofactors).into());
        Ok(self)
    }

    /// The cofactors that [`after_arcsinh`](Self::after_arcsinh) recorded.
    pub fn arcsinh(&self) -> Option<&[f32]> {
        if let Step::Arcsinh(cofactors) = &self.preprocessor.steps.first()?.step {
            Some(cofactors)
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

    fn check_count(&self, what: &str, count: usize) -> Result<()> {
        match self.columns() {
            columns if columns == count => Ok(()),
            columns => {
                Err(Error::Data(format!("there are {count} {what}, but the model has {columns} columns")))
            }
        }
    }

    /// Whether [`keep`](Self::keep) holds something for this back end.
    pub(crate) fn is_ready(&self, backend: Backend) -> bool {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|entry| entry.0 == backend)
    }

    /// What `make` gave for this back end, now or earlier.
    pub(crate) fn keep<T: Any + Send + Sync>(
        &self,
        backend: Backend,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier =
            kept().iter().find(|entry| entry.0 == backend).and_then(|entry| entry.1.clone().downcast().ok());
        if let Some(earlier) = earlier {
            return Ok(earlier);
        }
        // Made outside the lock, which a forked child would inherit held.
        let made = Arc::new(make()?);
        kept().push((backend, made.clone()));
        Ok(made)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (method, rows, columns) = (self.method(), self.layout.rows(), self.columns());
        write!(formatter, "Model({method}, {rows} rows of {columns} columns)")
    }
}
