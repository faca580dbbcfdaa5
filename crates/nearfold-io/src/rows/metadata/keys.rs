//! Finds the columns of a table of metadata that name the samples and the rows of the data.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use nearfold_annotations::is_id;

use crate::data::{Dataset, TextColumn};
use crate::ids::normalized;
use crate::options::{FILE_COLUMN, SAMPLE_COLUMN};
use crate::paths::{named_input, telling_parts};
use crate::request::Pool;
use crate::text::number::is_number;

/// A column with more distinct values is of rows, not of samples.
const MAX_SAMPLES: usize = 20_000;

/// The rows of the metadata that have each value.
type Index = HashMap<String, Vec<usize>>;

pub(super) struct Table {
    pub(super) columns: Vec<TextColumn>,
    has_row_names: bool,
    indexes: Vec<OnceLock<Index>>,
    /// For each column, the input that each of its values names, if any.
    inputs: Vec<HashMap<String, usize>>,
}

impl Table {
    pub(super) fn new(columns: Vec<TextColumn>, has_row_names: bool, pool: &Pool) -> Self {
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
        Self { columns, has_row_names, indexes, inputs }
    }

    pub(super) fn rows(&self) -> usize {
        self.columns[0].cells.len()
    }

    /// The rows that have this value in the column.
    pub(super) fn rows_with(&self, column: usize, value: &str) -> &[usize] {
        self.index(column).get(normalized(value)).map_or(&[], Vec::as_slice)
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

    /// The first column that the user wrote.
    pub(super) fn first(&self) -> usize {
        usize::from(self.is_automatic(0))
    }

    /// The column that names the inputs, or the samples in the data's own column `sample`. Numbers such as ages could
    /// do so by chance, so they must come first or be named for it.
    pub(super) fn sample_column(&self, dataset: &Dataset) -> Option<usize> {
        let own = samples_of(dataset).map(HashSet::<&String>::from_iter).unwrap_or_default();
        let rank = |column: usize| {
            let name = &self.columns[column].name;
            let is_named = names_samples(name);
            let is_likely = is_named || column == self.first();
            let found =
                own.iter().filter(|sample| is_likely && !self.rows_with(column, sample).is_empty()).count();
            let found = found.max(self.inputs[column].len());
            let is_possible = is_named || (is_likely && !is_id(name)) || !self.has_numbers(column);
            (found > 0 && is_possible && !self.is_automatic(column)).then_some((found, is_named))
        };
        (0..self.columns.len())
            .rev()
            .filter_map(|column| Some((column, rank(column)?)))
            .max_by_key(|found| found.1)
            .map(|found| found.0)
    }

    /// The column of ids other than `samples`, and the name of the data's column that has most of them.
    pub(super) fn id_column(&self, dataset: &Dataset, samples: Option<usize>) -> Option<(usize, String)> {
        let mut best = None;
        let candidates = (0..self.columns.len()).filter(|&column| Some(column) != samples);
        for column in
            candidates.filter(|&column| column <= self.first() || is_id_like(&self.columns[column].name))
        {
            let (name, is_unnamed) = (&self.columns[column].name, column == 0 && self.has_row_names);
            let has_text = !self.has_numbers(column);
            for (at, theirs) in dataset.text().into_iter().enumerate() {
                let has_row_names = at == 0 && dataset.has_row_names;
                let has_same_name = !is_unnamed && theirs.name.eq_ignore_ascii_case(name);
                let are_ids = (has_row_names || is_id_like(&theirs.name) || (at == 0 && has_text))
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
                    best = Some((rank, (column, theirs.name.clone())));
                }
            }
        }
        best.map(|(_, found)| found)
    }
}

pub(super) fn samples_of(dataset: &Dataset) -> Option<&[String]> {
    dataset.text().into_iter().find(|column| column.name == SAMPLE_COLUMN).map(|column| &column.cells[..])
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
