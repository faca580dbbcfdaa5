//! Keeps in a model what its columns measure, so that `transform` takes only rows that measure the same.

use std::path::Path;

use nearfold::Model;
use nearfold_io::{Dataset, Provenance};

use crate::failure::{Failure, Result};

/// In a model's metadata: its channels' detectors and markers, or a digest of its components' axes.
const KEY: &str = "nearfold.provenance";

pub fn record(model: Model, data: &Dataset) -> Model {
    match data.provenance.to_record() {
        Some(record) => model.with_metadata(KEY, record),
        None => model,
    }
}

/// What the readers hold new rows to, for the model that was loaded from `path`.
pub fn recorded(model: &Model, path: &Path) -> Result<Provenance> {
    Provenance::of_model(model.column_names().unwrap_or_default(), model.metadata(KEY))
        .ok_or_else(|| Failure::in_file(path, format!("the model's metadata {KEY:?} is damaged")))
}
