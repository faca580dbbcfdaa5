//! Joins a table that has no key, such as a map of rows without ids: by its row numbers, or else by position.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use nearfold_annotations::map_of;

use super::keys::{Table, is_id_like, names_samples};
use crate::data::Dataset;
use crate::error::{Error, Result, counted, quoted};
use crate::ids::normalized;
use crate::options::{FILE_COLUMN, SAMPLE_COLUMN};
use crate::rows::kept::{EXPORTED_ROWS, ROW_COLUMNS};
use crate::rows::unlisted;
use crate::text::number::{is_missing, parse_any};

const HELP: &str = "give the inputs of the run that wrote it, in the same order";

pub(super) struct Order {
    /// The table's column of row numbers. Without one, it must have a line for every row.
    pub(super) numbers: Option<usize>,
    /// The table's columns that the data has too. They must agree, and are not added again.
    pub(super) shared: Vec<usize>,
    /// The input's rows that have an entry, in rising order, each with it.
    entries: Vec<(usize, usize)>,
    /// The same for the inputs that have not begun, if each has its own numbers.
    of_inputs: BTreeMap<usize, Vec<(usize, usize)>>,
}

impl Order {
    pub(super) fn of(table: &Table, dataset: &Dataset, ignore_ids: bool) -> Option<Self> {
        let (columns, name) = (table.first()..table.columns.len(), |at: usize| &table.columns[at].name[..]);
        // Each run gives clusters and coordinates anew.
        let is_result = |name: &str| name == "cluster" || map_of(name).is_some();
        let is_shared = |&at: &usize| !is_result(name(at)) && cells_of(dataset, name(at)).is_some();
        let (shared, own): (Vec<_>, Vec<_>) = columns.partition(is_shared);
        let numbered = |&at: &usize| {
            let rows =
                table.columns[at].cells.iter().zip(0..).map(|(cell, entry)| Some((row_of(cell)?, entry)));
            Some((at, rows.collect::<Option<Vec<_>>>().filter(|_| table.is_distinct(at))?))
        };
        let headings = table.row_headings();
        let is_export = headings.contains(&EXPORTED_ROWS[0]);
        let in_files = own
            .iter()
            .find(|&&at| name(at) == EXPORTED_ROWS[0])
            .filter(|_| !headings.contains(&"row") || !own.iter().any(|&at| name(at) == "row"));
        if let Some((&column, of_inputs)) =
            in_files.and_then(|column| Some((column, by_input(table, *column)?)))
        {
            return Some(Self { numbers: Some(column), shared, entries: Vec::new(), of_inputs });
        }
        let columns = headings.iter().filter_map(|&heading| own.iter().find(|&&at| name(at) == heading));
        if let Some((column, mut entries)) = columns.filter_map(numbered).next_back() {
            entries.sort_unstable();
            return Some(Self { numbers: Some(column), shared, entries, of_inputs: BTreeMap::new() });
        }
        // Keys that match nothing are more likely misspelt than in order.
        let has_keys = is_export || own.iter().any(|&at| is_id_like(name(at)) || names_samples(name(at)));
        let entries = table.lines.iter().copied().enumerate().collect();
        (!has_keys || ignore_ids).then_some(Self {
            numbers: None,
            shared,
            entries,
            of_inputs: BTreeMap::new(),
        })
    }

    /// Says that this `input` starts after so many rows of the others.
    pub(super) fn begin(&mut self, input: usize, rows_before: usize) {
        let own = self.of_inputs.remove(&input).into_iter().flatten();
        self.entries.extend(own.map(|(row, entry)| (rows_before + row, entry)));
        self.entries.sort_unstable();
    }

    /// Each row's entry. The inputs have `rows_before` rows above these, and none below if `is_last`.
    pub(super) fn entries(
        &self,
        (path, table): (&Path, &Table),
        dataset: &Dataset,
        (rows_before, is_last): (usize, bool),
    ) -> Result<Vec<Option<usize>>> {
        let (end, rows) =
            (self.entries.last().map_or(0, |last| last.0 + 1), rows_before + dataset.input_rows());
        if (is_last && end > rows) || (self.numbers.is_none() && end < rows) {
            let cause = format!("it goes up to row {end}, but the data has {}", counted(rows, "row"));
            return Err(Error::new(path, cause).with_help(HELP));
        }
        let mut names = dataset.left_out.iter().chain(dataset.names().unwrap_or_default());
        let has_map = names.any(|name| map_of(name).is_some())
            || dataset.carried.iter().any(|column| map_of(&column.name).is_some())
            || dataset.map.as_ref().is_some_and(|record| !record.features.is_empty());
        let is_of_map = self.numbers.is_some_and(|at| table.columns[at].name == EXPORTED_ROWS[1]);
        if is_last && is_of_map && !has_map && self.entries.len() < rows {
            let cause = "it numbers the rows of a saved map, which may have only some of these";
            return Err(Error::new(path, cause).with_help("give the map's file as the input"));
        }
        let find = |row| self.entries.binary_search_by_key(&(rows_before + row), |entry| entry.0).ok();
        let entries = Vec::from_iter(dataset.kept_rows().map(|row| Some(self.entries[find(row)?].1)));
        for ours in self.shared.iter().map(|&at| &table.columns[at]) {
            let cells = cells_of(dataset, &ours.name).unwrap_or_default();
            let mut pairs = entries.iter().zip(cells.iter()).zip(dataset.kept_rows());
            let differing = pairs.find_map(|((entry, theirs), row)| {
                Some((row, &ours.cells[(*entry)?], theirs)).filter(|(_, ours, theirs)| !agree(ours, theirs))
            });
            if let Some((row, own, theirs)) = differing {
                let ([name, own, theirs], row) =
                    ([&ours.name, own, theirs].map(|text| quoted(text)), rows_before + row + 1);
                let cause = format!("its row {row} has the {name} {own}, but that of the data has {theirs}");
                return Err(Error::new(path, cause).with_help(HELP));
            }
        }
        Ok(entries)
    }
}

/// The `row` of `evaluate --per-row` counts from 0, and only the rows that were kept. Makes it count as a map's does.
pub(super) fn renumber_scores(table: &mut Dataset) {
    let has_scores = table.carried.iter().any(|column| column.name.starts_with("trustworthiness_"));
    if table.carried[0].name != ROW_COLUMNS[0] || !has_scores {
        return;
    }
    let Ok(rows) =
        table.carried[0].cells.iter().map(|cell| cell.parse()).collect::<std::result::Result<Vec<u32>, _>>()
    else {
        return;
    };
    table.carried[0].cells = rows.iter().map(|&row| (u64::from(row) + 1).to_string()).collect();
    // The data's own `row` made way for it. That numbers the kept rows in their input, unless it is a plate's.
    let Some(own) = table.carried.iter().position(|column| column.name == "row_input") else { return };
    table.carried[own].name = ROW_COLUMNS[0].into();
    let is_distinct = HashSet::<&String>::from_iter(&table.carried[own].cells).len() == rows.len();
    match is_distinct || table.has_column(ROW_COLUMNS[1]) {
        true => drop(table.carried.remove(0)),
        false => table.carried[0].name = ROW_COLUMNS[1].into(),
    }
}

/// Each input's rows in the `column`, with their entries, if a column of samples names every entry's input.
fn by_input(table: &Table, column: usize) -> Option<BTreeMap<usize, Vec<(usize, usize)>>> {
    let of = |samples: usize| {
        let mut inputs = BTreeMap::<_, Vec<_>>::new();
        for (entry, cell) in table.columns[column].cells.iter().enumerate() {
            inputs.entry(table.input(samples, entry)?).or_default().push((row_of(cell)?, entry));
        }
        Some(inputs)
    };
    (0..table.columns.len())
        .filter(|&at| at != column && [SAMPLE_COLUMN, FILE_COLUMN].contains(&&table.columns[at].name[..]))
        .find_map(of)
}

/// From 0, of a number from 1.
fn row_of(cell: &str) -> Option<usize> {
    normalized(cell).parse::<usize>().ok()?.checked_sub(1)
}

/// The data's column of this name, even if it is embedded.
fn cells_of<'a>(dataset: &'a Dataset, name: &str) -> Option<Cow<'a, [String]>> {
    match unlisted::find(dataset, name) {
        Some(column) => Some(column.cells[..].into()),
        None => Some(dataset.column_text(dataset.names()?.iter().position(|own| own == name)?).into()),
    }
}

/// Numbers do so to the digits that the matrix keeps.
fn agree(first: &str, second: &str) -> bool {
    normalized(first) == normalized(second)
        || (is_missing(first) && is_missing(second))
        || parse_any(first)
            .zip(parse_any(second))
            .is_some_and(|(first, second)| first as f32 == second as f32)
}
