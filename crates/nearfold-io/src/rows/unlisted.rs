//! Shows metadata the columns of numbers that are not carried: a channel or column of the matrix that is its key, and
//! AnnData's annotations. They are carried under marked names until the join is done.

use crate::columns::lookup::Selection;
use crate::data::{ColumnType, Dataset, TextColumn};
use crate::request::Request;

/// No file's column starts with it, nor does a copy that a condition tests.
const MARK: &str = "\0\0";

/// The name that the user knows.
pub(crate) fn unmarked(name: &str) -> &str {
    name.strip_prefix(MARK).unwrap_or(name)
}

/// The column of this name, listed or not.
pub(crate) fn find<'a>(dataset: &'a Dataset, name: &str) -> Option<&'a TextColumn> {
    dataset.find_text(name).or_else(|| dataset.carried.iter().find(|column| unmarked(&column.name) == name))
}

/// Copies the columns of the matrix that are named as the first of a table of metadata is.
pub(crate) fn copy_key(request: &Request, dataset: &mut Dataset) {
    for key in request.pool.metadata_keys.iter().filter(|_| !request.options.metadata.is_empty()) {
        if dataset.text().iter().any(|text| unmarked(&text.name).eq_ignore_ascii_case(key)) {
            continue;
        }
        if let [column] = Selection::of(request, dataset).named(key)[..] {
            let cells = dataset.column_text(column);
            dataset.carried.push(TextColumn { name: format!("{MARK}{key}"), cells });
        }
    }
}

/// Marks the annotations of numbers that were read only because the metadata has their names.
pub(crate) fn mark_annotations(request: &Request, mut dataset: Dataset) -> Dataset {
    let wanted = request.wanted_annotations();
    let is_among =
        |names: &[String], own: &str| names.iter().any(|name| name.trim().eq_ignore_ascii_case(own));
    for TextColumn { name, .. } in dataset.carried.iter_mut().filter(|_| !request.options.all_annotations) {
        let has_numbers = dataset.types.get(name).is_some_and(|kind| *kind != ColumnType::Text);
        if has_numbers && is_among(request.metadata_columns(), name) && !is_among(&wanted, name) {
            dataset.types.remove(name);
            name.insert_str(0, MARK);
        }
    }
    dataset
}

pub(crate) fn remove(dataset: &mut Dataset) {
    dataset.carried.retain(|column| !column.name.starts_with(MARK));
}
