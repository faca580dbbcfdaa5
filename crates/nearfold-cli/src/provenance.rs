//! Keeps in a model what its columns measure and which were set aside, so that `transform` reads new rows alike.

use std::path::Path;

use nearfold::Model;
use nearfold_io::{Condition, Dataset, Provenance};

use crate::failure::{Failure, Result};
use crate::scale;

/// In a model's metadata: its channels' detectors and markers, or a digest of its components' axes.
const KEY: &str = "nearfold.provenance";

/// The columns given to `--exclude`, as a JSON list.
pub const EXCLUDED: &str = "nearfold.excluded";

/// The columns that were not embedded, as a JSON list, if the embedded ones have no names to be found by.
pub const CARRIED: &str = "nearfold.carried";

/// The embedded columns, as a JSON list, if any holds vectors.
pub const VECTORS: &str = "nearfold.vectors";

/// Present if the data was read with `--compensate`. That is no step of the model's, since each FCS file has its own
/// spillover matrix. Python and R look for it too.
pub const COMPENSATED: &str = "nearfold.compensated";

/// Whether the fitted values were raw or transformed, if that could be told.
pub const SCALE: &str = "nearfold.scale";

/// Those of `--where`, as a JSON list. They are not repeated, since new rows may need other gates.
pub const CONDITIONS: &str = "nearfold.conditions";

pub fn record(model: Model, data: &Dataset, conditions: &[Condition]) -> Result<Model> {
    let list = |names: Vec<&String>| (!names.is_empty()).then(|| serde_json::json!(names).to_string());
    let carried = data.text().into_iter().map(|text| &text.name).filter(|_| data.names().is_none());
    let conditions = Vec::from_iter(conditions.iter().map(Condition::to_string));
    let records = [
        (KEY, data.provenance.to_record()),
        (EXCLUDED, list(data.excluded.iter().collect())),
        (CARRIED, list(carried.collect())),
        (VECTORS, list(data.vector_columns.iter().collect())),
        (SCALE, scale::name(data).map(str::to_owned)),
        (COMPENSATED, data.is_compensated().then(|| "yes".into())),
        (CONDITIONS, list(conditions.iter().collect())),
    ];
    let records = records.into_iter().filter_map(|(key, record)| Some((key, record?)));
    let model = records.fold(model, |model, (key, record)| model.with_metadata(key, record));
    Ok(match data.names() {
        Some(names) => model.with_column_names(names.to_vec())?,
        None => model,
    })
}

/// The model from `path`, with the columns that were excluded from its `new` rows too.
pub fn also_exclude(model: Model, path: &Path, new: &Dataset) -> Result<Model> {
    let mut names = new.excluded.clone();
    names.extend(listed(&model, path, EXCLUDED)?);
    Ok(if names.is_empty() {
        model
    } else {
        model.with_metadata(EXCLUDED, serde_json::json!(names).to_string())
    })
}

/// Excludes the columns of `new` rows that were excluded from those of the model from `path`.
pub fn exclude_as_fitted(model: &Model, path: &Path, new: &mut Dataset) -> Result<()> {
    let excluded = listed(model, path, EXCLUDED)?;
    let is_excluded =
        |name: &String| excluded.iter().any(|known| known.to_lowercase() == name.to_lowercase());
    new.excluded.extend(new.carried.iter().map(|text| text.name.clone()).filter(is_excluded));
    new.exclude_namesakes();
    Ok(())
}

/// What the columns of new rows must measure, for the model that was loaded from `path`.
pub fn recorded(model: &Model, path: &Path) -> Result<Provenance> {
    Provenance::of_model(model.column_names().unwrap_or_default(), model.metadata(KEY))
        .ok_or_else(|| damaged(path, KEY))
}

/// The columns that the model lists under `key`.
pub fn listed(model: &Model, path: &Path, key: &str) -> Result<Vec<String>> {
    serde_json::from_str(model.metadata(key).unwrap_or("[]")).map_err(|_| damaged(path, key))
}

fn damaged(path: &Path, key: &str) -> Failure {
    Failure::in_file(path, format!("the model's metadata {key:?} is damaged"))
}
