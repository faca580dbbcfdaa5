//! Tables that hold an earlier result: a map, or principal components.

use crate::names;
use crate::values::{MIN_IDS, SAMPLED_ROWS, are_few, are_ids, are_whole};

/// Marks an earlier map as an annotation if the table also has data. If the table is a map, marks all the other
/// columns instead. `found` comes in with the annotations that were found by name.
pub(super) fn mark_map(
    columns: &[String],
    wants_map: bool,
    sample: impl Fn(usize) -> Vec<f64>,
    found: &mut [bool],
) {
    let maps: Vec<_> = columns.iter().map(|name| names::map_of(name)).collect();
    let Some(last) = maps.iter().rfind(|map| map.is_some()) else { return };
    let is_other = |&column: &usize| !found[column] && maps[column].is_none() && columns[column] != "novelty";
    let others: Vec<_> = (0..columns.len()).filter(is_other).collect();
    let is_map = wants_map || lone_labels(&others, sample).is_some();
    for (column, found) in found.iter_mut().enumerate() {
        *found = if is_map { maps[column] != *last } else { others.binary_search(&column).is_err() };
    }
}

/// Marks the labels that `nearfold pca` writes before `pc1`, `pc2` and so on.
pub(super) fn mark_component_labels(
    columns: &[String],
    sample: impl Fn(usize) -> Vec<f64>,
    found: &mut [bool],
) {
    let left: Vec<_> = (0..columns.len()).filter(|&column| !found[column]).collect();
    let Some(first) = left.iter().position(|&column| columns[column] == "pc1") else { return };
    let (others, components) = left.split_at(first);
    if components.len() > 1
        && components.iter().zip(1..).all(|(&at, axis)| columns[at] == format!("pc{axis}"))
    {
        for column in lone_labels(others, sample).unwrap_or_default() {
            found[column] = true;
        }
    }
}

/// The column of labels among `others`. `None` unless they are at most one column of labels and one of ids.
fn lone_labels(others: &[usize], sample: impl Fn(usize) -> Vec<f64>) -> Option<Vec<usize>> {
    if others.len() > 2 {
        return None;
    }
    let passing =
        |test: fn(&[f64]) -> bool| Vec::from_iter(others.iter().copied().filter(|&at| test(&sample(at))));
    let labels = passing(|values| are_whole(values) && are_few(values, SAMPLED_ROWS));
    let ids = passing(|values| values.len() >= MIN_IDS && are_ids(values));
    (labels.len() <= 1 && ids.len() <= 1 && labels.len() + ids.len() == others.len()).then_some(labels)
}
