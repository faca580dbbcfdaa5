//! Tells a table's measurements from the numbers that only annotate its rows: ids, labels, dates and the
//! coordinates of an earlier map. These are carried to the output, and not embedded.

mod clusters;
mod names;
mod results;
mod values;
mod vocabulary;

use std::cell::LazyCell;

use rayon::prelude::*;

use names::Hint;
use values::{are_classes, count, is_run, matches_hint};

pub use clusters::{names_clusters, names_labels};
pub use names::{is_id, is_position, map_of};
pub use values::{MIN_IDS, SAMPLED_ROWS, are_ids};
pub use vocabulary::Vocabulary;

/// With fewer rows, one of thousands of genes may hold shuffled consecutive numbers by chance.
const MIN_SHUFFLED: usize = 20;

/// If more columns than this hold consecutive numbers, they are ranks and not ids.
const MAX_COUNTERS: usize = 2;

/// Annotations are usually among this many columns at either end of a table.
const EDGE_COLUMNS: usize = 20;

/// Seconds since 1970 are above this since 2001.
const EARLIEST_TIME: f64 = 1e9;

/// For each of a table's columns of numbers, whether it holds ids, labels, dates or an earlier map, and so is
/// not embedded by default. `value` takes a row and a column, and gives NaN for a missing value.
pub fn find_annotations(
    names: &[String],
    rows: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<bool> {
    let whole = |column| (0..rows).map(|row| value(row, column)).collect();
    let mut found = by_name(names, names, false, whole);
    let rest: Vec<_> = (0..names.len()).filter(|&column| !found[column]).collect();
    let rest_names: Vec<_> = rest.iter().map(|&column| names[column].clone()).collect();
    for place in counters(&rest_names, names, &[0, rows], |row, place| value(row, rest[place])) {
        found[rest[place]] = true;
    }
    found
}

/// Whether the name is one that annotations have, whatever the values.
pub fn is_suggested(name: &str) -> bool {
    names::hint(name).is_some_and(|hint| !matches!(hint, Hint::PossibleId | Hint::PossibleDate))
}

/// Which of these columns of a `header` are annotations by their names, given a `sample` of each.
pub fn by_name(
    columns: &[String],
    header: &[String],
    wants_map: bool,
    sample: impl Fn(usize) -> Vec<f64>,
) -> Vec<bool> {
    let present = |column| Vec::from_iter(sample(column).into_iter().filter(|value| !value.is_nan()));
    let vocabulary = LazyCell::new(|| Vocabulary::of(columns, present));
    let is_annotation = |(column, name): (usize, &String)| {
        if names::is_prediction(name, header) {
            return true;
        }
        // `y` is scikit-learn's name for labels, unless it stands beside `x`.
        if name == "y" && !names::is_axis(name, header) {
            return columns.len() > 2 && are_classes(&present(column));
        }
        let Some(hint) = names::hint(name).filter(|_| !names::is_measured(name, header)) else {
            return false;
        };
        let values = present(column);
        let is_outermost = column == 0 || column + 1 == columns.len();
        if vocabulary.as_ref().is_some_and(|words| words.has(name, &values, is_outermost)) {
            return false;
        }
        // Deep in a wide table, a column that is mostly zeros counts a word or a gene.
        let is_inside = column >= EDGE_COLUMNS && column + EDGE_COLUMNS < columns.len();
        let is_count = is_inside && 2 * count(&values, 0.0) > values.len();
        let is_in_series = name == "level_0" && header.iter().any(|other| other == "level_3");
        !is_count && !is_in_series && matches_hint(hint, &values)
    };
    let mut found: Vec<_> = columns.iter().enumerate().map(is_annotation).collect();
    results::mark_map(columns, wants_map, present, &mut found);
    results::mark_component_labels(columns, present, &mut found);
    if !found.contains(&false) {
        found.fill(false);
    }
    found
}

/// The columns that only number the rows, across all files or within each. File `i` has the rows
/// `bounds[i]..bounds[i + 1]`.
pub fn counters(
    columns: &[String],
    header: &[String],
    bounds: &[usize],
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> Vec<usize> {
    let rows = bounds[bounds.len() - 1];
    let is_counter = |&column: &usize| {
        let runs = |ends: &[usize]| is_run(ends[1] - ends[0], |row| value(ends[0] + row, column));
        let rises = || (1..rows).all(|row| value(row, column) == value(row - 1, column) + 1.0);
        let has_long_file =
            bounds.len() > 2 && bounds.windows(2).any(|ends| ends[1] - ends[0] >= MIN_SHUFFLED);
        let name = &columns[column];
        let is_long_enough = rows >= MIN_SHUFFLED || (rows >= MIN_IDS && rises());
        is_long_enough
            && (runs(&[0, rows]) || (has_long_file && bounds.windows(2).all(runs)))
            && !names::is_axis(name, header)
            && !(names::is_time(name) && value(0, column) >= EARLIEST_TIME)
    };
    let found: Vec<_> = (0..columns.len()).into_par_iter().filter(is_counter).collect();
    // Distances between points on a line are consecutive numbers too.
    let are_distances = rows == columns.len() && (0..rows).all(|row| value(row, row) == 0.0);
    if are_distances || found.len() > MAX_COUNTERS || found.len() == columns.len() {
        Vec::new()
    } else {
        found
    }
}
