//! Matches the rows of two files by their ids.
//!
//! Ids are a text column that both files carry, with mostly distinct values. Without one, rows are matched by
//! position, unless another column shows that their order differs.

mod key;
mod samples;

use std::path::Path;

use crate::data::{Dataset, TextColumn};
use crate::error::{Error, Result, quoted};
use key::{HELP, IdColumn, is_measurement, same_name};
pub(crate) use key::{normalized, unguarded};
use samples::SharedColumn;

/// What an output calls the column `id` of a table whose unnamed first column has taken that name.
const SECOND_ID: &str = "id_input";

/// The text of a file's rows.
pub struct RowIds<'a> {
    /// The file, or what stands for it in a message.
    pub path: &'a Path,
    pub columns: Vec<&'a TextColumn>,
    /// Whether the first column has no name in the file.
    pub has_row_names: bool,
    /// How many of the file's rows were left out.
    pub dropped: usize,
}

/// For each row of one file, its row in the other.
#[derive(Debug, PartialEq)]
pub struct RowMatch {
    pub rows: Vec<usize>,
    /// The other file's column of ids.
    pub column: String,
    /// A note for the user, unless the rows are in the same order.
    pub note: Option<String>,
}

impl<'a> RowIds<'a> {
    pub fn of(path: &'a Path, data: &'a Dataset) -> Self {
        Self { path, columns: data.text(), has_row_names: data.has_row_names, dropped: data.dropped.len() }
    }

    /// Finds each of these rows in `other`, which may have `spare` more. `None` if they match by position.
    pub fn find_in(&self, other: &Self, spare: usize) -> Result<Option<RowMatch>> {
        let (our_keys, their_keys) = (self.keys(), other.keys());
        let pairs = our_keys.iter().flat_map(|ours| their_keys.iter().map(move |theirs| (ours, theirs)));
        let mut pairs: Vec<_> =
            pairs.filter(|(ours, theirs)| ours.is_comparable(&our_keys, theirs, &their_keys)).collect();
        // A column that counts the rows may have been written afresh, so any other goes first.
        pairs.sort_by_key(|(ours, theirs)| {
            (ours.is_counter || theirs.is_counter, !same_name(ours.name, theirs.name))
        });
        let (mut first_error, mut doubtful) = (None, None);
        for (ours, theirs) in pairs {
            // `--missing drop` writes `row` in order to match the rows by it.
            let is_automatic =
                (ours.is_automatic || theirs.is_automatic) && (ours.name, theirs.name) != ("row", "row");
            match ours.find_in(theirs, spare) {
                Ok(rows) if !is_automatic => return Ok(Some(other.found(rows, theirs.name))),
                Ok(rows) if !rows.is_sorted() => doubtful = doubtful.or(Some((rows, ours, theirs))),
                Err(error) if !is_automatic => first_error = first_error.or(Some(error)),
                _ => {}
            }
        }
        let shared = self.shared(other);
        if let Some(found) = self.find_by_combined_columns(other, &shared, spare) {
            return Ok(Some(found));
        }
        first_error.map_or(Ok(()), Err)?;
        // Other columns can confirm or contradict a match by position only if the row counts are equal.
        let shared = if self.rows() == other.rows() { shared } else { Vec::new() };
        let Some((rows, ours, theirs)) = doubtful else { return self.find_by_sample(other, &shared) };
        let in_place: Vec<_> = (0..rows.len()).collect();
        let favours =
            |one, another| shared.iter().any(|column| column.agrees(one) && !column.agrees(another));
        match (favours(&rows, &in_place), favours(&in_place, &rows)) {
            (true, false) => Ok(Some(other.found(rows, theirs.name))),
            (false, true) => Ok(None),
            _ if ours.is_automatic => Err(ambiguity(ours, theirs)),
            _ => Err(ambiguity(theirs, ours)),
        }
    }

    /// Whether these `rows` of `other` are from the same samples as ours, as far as the files say.
    pub fn has_same_samples(&self, other: &Self, rows: &[usize]) -> bool {
        self.shared(other).iter().all(|column| !column.names_samples() || column.agrees(rows))
    }

    /// Whether a column could serve to match the rows.
    pub(crate) fn has_ids(&self) -> bool {
        !self.keys().is_empty()
    }

    fn rows(&self) -> usize {
        self.columns.first().map_or(0, |text| text.cells.len())
    }

    fn key(&self, at: usize) -> IdColumn<'a> {
        IdColumn::new(self.path, self.dropped, self.name(at), &self.columns[at].cells, self.is_unnamed(at))
    }

    fn name(&self, at: usize) -> &'a str {
        if self.columns[at].name == SECOND_ID { "id" } else { &self.columns[at].name }
    }

    fn is_unnamed(&self, at: usize) -> bool {
        let is_renamed =
            || self.columns[0].name == "id" && self.columns.iter().any(|text| text.name == SECOND_ID);
        at == 0 && (self.has_row_names || is_renamed())
    }

    fn keys(&self) -> Vec<IdColumn<'a>> {
        let places = (0..self.columns.len()).filter(|&at| !is_measurement(self.columns[at]));
        places.map(|at| self.key(at)).filter(IdColumn::is_mostly_distinct).collect()
    }

    /// The columns that both files have, except row numbers and clusters, which each may have been given anew.
    fn shared(&self, other: &Self) -> Vec<SharedColumn<'a>> {
        let names = (0..self.columns.len()).map(|at| self.name(at)).filter(|&name| name != "cluster");
        names
            .filter_map(|name| Some(SharedColumn { ours: self.named(name)?, theirs: other.named(name)? }))
            .collect()
    }

    /// An unnamed first column is called `id`, so a later column that really has that name is preferred.
    fn named(&self, name: &str) -> Option<&'a TextColumn> {
        let places = (0..self.columns.len()).filter(|&at| same_name(self.name(at), name));
        let at = places.min_by_key(|&at| self.is_unnamed(at))?;
        (!self.key(at).is_automatic).then_some(self.columns[at])
    }

    /// Barcodes repeat among pooled samples, but not together with the sample.
    fn find_by_combined_columns(
        &self,
        other: &Self,
        shared: &[SharedColumn<'_>],
        spare: usize,
    ) -> Option<RowMatch> {
        let parts = shared.iter().filter(|column| !is_measurement(column.ours));
        let (ours, theirs): (Vec<_>, Vec<_>) = parts.map(|column| (column.ours, column.theirs)).unzip();
        if ours.len() < 2 {
            return None;
        }
        let (ours, theirs) = (joined(&ours), joined(&theirs));
        let (ours, theirs) = (
            IdColumn::new(self.path, self.dropped, &ours.name, &ours.cells, false),
            IdColumn::new(other.path, other.dropped, &theirs.name, &theirs.cells, false),
        );
        let rows = ours.find_in(&theirs, spare).ok().filter(|_| ours.is_mostly_distinct())?;
        Some(other.found(rows, theirs.name))
    }

    /// Rows without ids can still be found if only whole samples have changed places.
    fn find_by_sample(&self, other: &Self, shared: &[SharedColumn<'_>]) -> Result<Option<RowMatch>> {
        let in_place: Vec<_> = (0..self.rows()).collect();
        let moved: Vec<_> =
            shared.iter().filter(|column| !column.agrees(&in_place) && column.has_same_cells()).collect();
        let Some(first) = moved.first() else { return Ok(None) };
        for samples in moved.iter().filter(|column| column.names_samples()) {
            if let Some(rows) = samples.match_blocks()
                && moved.iter().all(|column| column.agrees(&rows))
            {
                return Ok(Some(other.found(rows, &samples.theirs.name)));
            }
        }
        let (name, path) = (quoted(&first.theirs.name), self.path.display());
        let cause =
            format!("{name} shows that the rows are not in the order of {path}, and no ids match them");
        Err(Error::new(other.path, cause).with_help(format!("give both files a column of ids; or, {HELP}")))
    }

    fn found(&self, rows: Vec<usize>, column: &str) -> RowMatch {
        let note = || format!("{}: rows are matched by {}", self.path.display(), quoted(column));
        RowMatch { note: (!rows.is_sorted()).then(note), rows, column: column.into() }
    }
}

fn joined(parts: &[&TextColumn]) -> TextColumn {
    let cell = |row: usize| Vec::from_iter(parts.iter().map(|text| normalized(&text.cells[row]))).join("\0");
    TextColumn {
        name: Vec::from_iter(parts.iter().map(|text| text.name.as_str())).join(" + "),
        cells: (0..parts[0].cells.len()).map(cell).collect(),
    }
}

fn ambiguity(automatic: &IdColumn<'_>, shuffled: &IdColumn<'_>) -> Error {
    let cause = format!(
        "the rows are numbered in order, as pandas and R do by default, and {} has those numbers in another order; \
         they may or may not be ids",
        shuffled.path.display()
    );
    Error::new(automatic.path, cause).with_help(format!(
        "to match rows by these numbers, name their column \"id\" in both files; or, {HELP}"
    ))
}
