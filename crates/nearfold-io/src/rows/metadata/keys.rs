//! Finds the columns of a table of metadata that name the samples and the rows of the data.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use nearfold_annotations::is_id;

use crate::data::{Dataset, TextColumn, remove_rows};
use crate::ids::normalized;
use crate::options::{FILE_COLUMN, SAMPLE_COLUMN};
use crate::paths::{named_input, sample_spellings, telling_parts};
use crate::request::Pool;
use crate::rows::kept::{EXPORTED_ROWS, ROW_COLUMNS, row_headings};
use crate::rows::unlisted::{self, unmarked};
use crate::text::number::is_number;

/// A column with more distinct values is of rows, not of samples.
const MAX_SAMPLES: usize = 20_000;

/// The rows of the metadata that have each value.
type Index = HashMap<String, Vec<usize>>;

/// The table's columns by which it is joined, once an input has shown which they are.
#[derive(Default)]
pub(super) struct Keys {
    pub(super) samples: Option<usize>,
    /// With the name of the data's column.
    pub(super) ids: Option<(usize, String)>,
}

impl Keys {
    pub(super) fn find(&mut self, table: &Table, dataset: &Dataset, is_pooled: bool) {
        let ids = self.ids.as_ref().map(|ids| ids.0);
        if let Some((samples, entries)) =
            self.samples.is_none().then(|| table.sample_column(dataset, ids)).flatten()
        {
            // A well may be called as the input is, and a cluster as a sample is.
            let name = &table.columns[samples].name;
            let is_better = |(column, theirs): &(usize, String)| match *column == samples {
                true if theirs.eq_ignore_ascii_case(name) && !names_samples(name) => true,
                _ => table.is_distinct(samples) && table.entries_of(*column, dataset, theirs) > entries,
            };
            match ids.is_none().then(|| table.id_column(dataset, None)).flatten().filter(is_better) {
                Some(ids) => self.ids = Some(ids),
                None => self.samples = Some(samples),
            }
        }
        if self.ids.is_none() && !self.is_by_sample(table) {
            self.ids = table.id_column(dataset, self.samples);
        }
        // That the one input is called `tumor`, as some rows' tissue is, must not keep the other rows from their ids.
        if !is_pooled && self.ids.as_ref().is_some_and(|ids| table.is_distinct(ids.0)) {
            self.samples.take_if(|column| !names_samples(&table.columns[*column].name));
        }
    }

    pub(super) fn is_id(&self, column: usize) -> bool {
        self.ids.as_ref().is_some_and(|ids| ids.0 == column)
    }

    /// Whether the table has a row for each sample.
    pub(super) fn is_by_sample(&self, table: &Table) -> bool {
        self.samples.is_some_and(|column| table.is_distinct(column))
    }
}

pub(super) struct Table {
    /// Without the rows that repeat another.
    pub(super) columns: Vec<TextColumn>,
    /// The row that stands for each of the file's.
    pub(super) lines: Vec<usize>,
    has_row_names: bool,
    indexes: Vec<OnceLock<Index>>,
    /// The same, by the samples that the values stand for as paths.
    path_indexes: Vec<OnceLock<Index>>,
    /// For each column, the input that each of its values names, if any.
    inputs: Vec<HashMap<String, usize>>,
}

impl Table {
    pub(super) fn new(mut columns: Vec<TextColumn>, has_row_names: bool, pool: &Pool) -> Self {
        let lines = remove_repeats(&mut columns);
        let paths = Vec::from_iter(pool.inputs.iter().map(|input| telling_parts(&input.path)));
        let inputs = columns.iter().map(|column| {
            let mut values = HashSet::new();
            if column.cells.iter().any(|cell| values.insert(normalized(cell)) && values.len() > MAX_SAMPLES) {
                values.clear();
            }
            let input = |value| {
                pool.samples.iter().position(|name| name == value).or_else(|| named_input(value, &paths))
            };
            values.into_iter().filter_map(|value| Some((value.to_owned(), input(value)?))).collect()
        });
        let (inputs, indexes) = (inputs.collect(), vec![OnceLock::new(); columns.len()]);
        Self { columns, lines, has_row_names, path_indexes: indexes.clone(), indexes, inputs }
    }

    pub(super) fn rows(&self) -> usize {
        self.columns[0].cells.len()
    }

    /// The rows that have this value in the column.
    pub(super) fn rows_with(&self, column: usize, value: &str) -> &[usize] {
        self.index(column).get(normalized(value)).map_or(&[], Vec::as_slice)
    }

    /// The rows that name a sample within an input, as it is or with its file's folder or extension.
    pub(super) fn rows_of_sample(&self, column: usize, sample: &str) -> &[usize] {
        let by_path = || {
            let mut index = Index::new();
            for (row, cell) in self.columns[column].cells.iter().enumerate() {
                sample_spellings(cell).into_iter().for_each(|name| index.entry(name).or_default().push(row));
            }
            index
        };
        match self.rows_with(column, sample) {
            [] if self.index(column).len() <= MAX_SAMPLES => {
                self.path_indexes[column].get_or_init(by_path).get(sample).map_or(&[], Vec::as_slice)
            }
            rows => rows,
        }
    }

    /// The input that a row's value in the column names.
    pub(super) fn input(&self, column: usize, row: usize) -> Option<usize> {
        self.inputs[column].get(normalized(&self.columns[column].cells[row])).copied()
    }

    /// Whether no value occurs twice in the column.
    pub(super) fn is_distinct(&self, column: usize) -> bool {
        self.index(column).values().all(|rows| rows.len() == 1)
    }

    fn index(&self, column: usize) -> &Index {
        self.indexes[column].get_or_init(|| {
            let mut index = Index::new();
            let cells = self.columns[column].cells.iter().map(|cell| normalized(cell)).enumerate();
            for (row, cell) in cells.filter(|(_, cell)| !cell.is_empty()) {
                index.entry(cell.into()).or_default().push(row);
            }
            index
        })
    }

    fn has_numbers(&self, column: usize) -> bool {
        self.columns[column].cells.iter().all(|cell| cell.is_empty() || is_number(cell))
    }

    /// Whether it only holds the row numbers that pandas and R write by default.
    fn is_automatic(&self, column: usize) -> bool {
        let counts_from =
            |first: usize| (first..).zip(&self.columns[0].cells).all(|(row, cell)| cell.parse() == Ok(row));
        column == 0 && self.has_row_names && (counts_from(0) || counts_from(1))
    }

    /// The names of the columns that may number its rows.
    pub(super) fn row_headings(&self) -> Vec<&'static str> {
        row_headings(&Vec::from_iter(self.columns.iter().map(|column| column.name.as_str())))
    }

    /// The first column that the user wrote.
    pub(super) fn first(&self) -> usize {
        usize::from(self.is_automatic(0))
    }

    /// How many rows have a value in the `column` that the data has in its own of this `name`.
    fn entries_of(&self, column: usize, dataset: &Dataset, name: &str) -> usize {
        let theirs = dataset.text().into_iter().filter(|theirs| unmarked(&theirs.name) == name);
        let values =
            HashSet::<_>::from_iter(theirs.flat_map(|theirs| &theirs.cells).map(|cell| normalized(cell)));
        values.into_iter().map(|value| self.rows_with(column, value).len()).sum()
    }

    /// The column other than `ids` that names the inputs, or the samples in the data's own column `sample`, and how many
    /// of its rows do. Numbers such as ages could do so by chance, so they must come first or be named for it.
    fn sample_column(&self, dataset: &Dataset, ids: Option<usize>) -> Option<(usize, usize)> {
        let own = samples_of(dataset).map(HashSet::<&String>::from_iter).unwrap_or_default();
        let rank = |column: usize| {
            let name = &self.columns[column].name;
            let is_named = names_samples(name);
            let is_likely = is_named || column == self.first();
            let own = Vec::from_iter(
                own.iter().filter(|sample| is_likely && !self.rows_of_sample(column, sample).is_empty()),
            );
            let found = own.len().max(self.inputs[column].len());
            let rows = |value: &String| self.rows_of_sample(column, value).len();
            let entries = usize::max(
                own.iter().map(|sample| rows(sample)).sum(),
                self.inputs[column].keys().map(rows).sum(),
            );
            let is_possible = is_named || (is_likely && !is_id(name)) || !self.has_numbers(column);
            (found > 0 && is_possible && !self.is_automatic(column)).then_some((found, is_named, entries))
        };
        let columns = (0..self.columns.len()).rev().filter(|&column| Some(column) != ids);
        let best = columns.filter_map(|column| Some((column, rank(column)?))).max_by_key(|found| found.1);
        best.map(|(column, (.., entries))| (column, entries))
    }

    /// The column of ids other than `samples`, and the name of the data's column that has most of them.
    fn id_column(&self, dataset: &Dataset, samples: Option<usize>) -> Option<(usize, String)> {
        let (mut best, headings) = (None, self.row_headings());
        let is_export = headings.contains(&EXPORTED_ROWS[0]);
        let is_row_number =
            |name: &str| [ROW_COLUMNS, EXPORTED_ROWS].concat().contains(&name) || name == "row_number";
        let candidates = (0..self.columns.len()).filter(|&column| Some(column) != samples);
        for column in
            candidates.filter(|&column| column <= self.first() || is_id_like(&self.columns[column].name))
        {
            let (name, is_unnamed) = (&self.columns[column].name, column == 0 && self.has_row_names);
            let has_text = !self.has_numbers(column);
            for (at, theirs) in dataset.text().into_iter().enumerate() {
                let has_row_names = at == 0 && dataset.has_row_names;
                let has_same_name = !is_unnamed && unmarked(&theirs.name).eq_ignore_ascii_case(name);
                // An export's numbers of rows are no ids, unless the map had them as such. Nor is `row_id` a plate's `row`.
                let never_repeats =
                    || HashSet::<&String>::from_iter(&theirs.cells).len() == theirs.cells.len();
                let is_own_number = || match is_export {
                    true => !(has_same_name && headings.contains(&&name[..]) && never_repeats()),
                    false => !has_same_name && ROW_COLUMNS.contains(&unmarked(&theirs.name)),
                };
                if is_row_number(name) && is_own_number() {
                    continue;
                }
                let are_ids = unmarked(&theirs.name) == theirs.name
                    && (has_row_names || is_id_like(&theirs.name) || (at == 0 && has_text))
                    && (has_text || is_id_like(name))
                    && (has_row_names || !self.is_automatic(column));
                if dataset.added.contains(&theirs.name) || !(has_same_name || are_ids) {
                    continue;
                }
                let found =
                    theirs.cells.iter().filter(|cell| !self.rows_with(column, cell).is_empty()).count();
                // Rows may also share a `patient_id`, but their own id says more.
                let rank = (!self.is_automatic(column), self.index(column).len(), has_same_name, found);
                if found > 0 && best.as_ref().is_none_or(|(best, _)| rank > *best) {
                    best = Some((rank, (column, unmarked(&theirs.name).to_owned())));
                }
            }
        }
        best.map(|(_, found)| found)
    }
}

/// Returns the row that is left for each that there was.
fn remove_repeats(columns: &mut [TextColumn]) -> Vec<usize> {
    let (mut first, mut lines, mut repeats) = (HashMap::new(), Vec::new(), Vec::new());
    for line in 0..columns[0].cells.len() {
        let (cells, next) = (Vec::from_iter(columns.iter().map(|column| &column.cells[line])), first.len());
        lines.push(*first.entry(cells).or_insert(next));
        repeats.extend((first.len() == next).then_some(line));
    }
    columns.iter_mut().for_each(|column| remove_rows(&mut column.cells, 1, &repeats));
    lines
}

pub(super) fn samples_of(dataset: &Dataset) -> Option<&[String]> {
    unlisted::find(dataset, SAMPLE_COLUMN).map(|column| &column.cells[..])
}

pub(super) fn is_id_like(name: &str) -> bool {
    let lower = name.to_lowercase();
    is_id(name)
        || lower.contains("barcode")
        || ["cell", "cellid", "cell_name", "obs_names"].contains(&lower.as_str())
}

pub(super) fn names_samples(name: &str) -> bool {
    [SAMPLE_COLUMN, FILE_COLUMN].iter().any(|word| name.to_lowercase().contains(word))
}
