//! Matches the rows of two files by their ids.
//!
//! Ids are text that both files carry, in which most cells differ. Where there is none, rows go by position.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::error::quoted;
use crate::{Dataset, Error, Result, TextColumn};

/// Names that programs give to the row numbers which they write by themselves.
const ROW_NUMBERS: [&str; 5] = ["index", "row", "unnamed: 0", "#", "__index_level_0__"];

const HELP: &str = "if the rows do correspond by position, pass --ignore-ids";

/// The text of a file's rows.
pub struct RowIds<'a> {
    /// The file, or what stands for it in a message.
    pub path: &'a Path,
    pub columns: Vec<&'a TextColumn>,
    /// Whether the first column has no name in the file.
    pub has_row_names: bool,
}

/// For each row of one file, its row in the other.
#[derive(Debug, PartialEq)]
pub struct RowMatch {
    pub rows: Vec<usize>,
    /// The other file's column of ids.
    pub column: String,
    /// Says so, unless every row is where it was.
    pub note: Option<String>,
}

impl<'a> RowIds<'a> {
    pub fn of(path: &'a Path, data: &'a Dataset) -> Self {
        Self { path, columns: data.text(), has_row_names: data.has_row_names }
    }

    /// Finds each of these rows in `other`, which may have `spare` more. `None` if the files share no ids.
    pub fn find_in(&self, other: &Self, spare: usize) -> Result<Option<RowMatch>> {
        let shared = |name: &str, ids: &Self| ids.columns.iter().any(|text| same_name(&text.name, name));
        let (ours, theirs) = (self.keys(), other.keys());
        let pairs = ours.iter().flat_map(|ours| theirs.iter().map(move |theirs| (ours, theirs)));
        let mut pairs: Vec<_> = pairs.filter(|(ours, theirs)| ours.is_comparable(theirs)).collect();
        // A column that counts the rows may have been written afresh, so any other goes first.
        pairs
            .sort_by_key(|(ours, theirs)| (ours.counts || theirs.counts, !same_name(ours.name, theirs.name)));
        let mut first_error = None;
        for (ours, theirs) in pairs {
            match ours.find_in(theirs, spare) {
                Ok(rows) => return Ok(Some(found(rows, theirs))),
                Err(_) if ours.is_automatic || theirs.is_automatic => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        // Barcodes repeat among pooled samples, but not together with the sample.
        let names: Vec<_> =
            self.columns.iter().filter(|text| shared(&text.name, other) && !is_measurement(text)).collect();
        if names.len() > 1 {
            let (ours, theirs) = (self.joined(&names), other.joined(&names));
            let (ours, theirs) = (Key::new(self.path, &ours, false), Key::new(other.path, &theirs, false));
            if let Ok(rows) = ours.find_in(&theirs, spare) {
                return Ok(Some(found(rows, &theirs)));
            }
        }
        first_error.map_or(Ok(None), Err)
    }

    fn keys(&self) -> Vec<Key<'a>> {
        let keys = self.columns.iter().enumerate().filter(|(_, text)| !is_measurement(text));
        let keys = keys.map(|(at, text)| Key::new(self.path, text, at == 0 && self.has_row_names));
        keys.filter(|key| 2 * key.rows.len() > key.cells.len()).collect()
    }

    /// The columns with the names of these, as one.
    fn joined(&self, names: &[&&TextColumn]) -> TextColumn {
        let named = |name: &str| self.columns.iter().find(|text| same_name(&text.name, name));
        let parts: Vec<_> = names.iter().filter_map(|text| named(&text.name)).collect();
        let cell = |row: usize| Vec::from_iter(parts.iter().map(|text| plain(&text.cells[row]))).join("\0");
        TextColumn {
            name: Vec::from_iter(parts.iter().map(|text| text.name.as_str())).join(" + "),
            cells: (0..parts.first().map_or(0, |text| text.cells.len())).map(cell).collect(),
        }
    }
}

fn found(rows: Vec<usize>, key: &Key<'_>) -> RowMatch {
    let has_moved = !rows.iter().copied().eq(0..rows.len());
    let note = has_moved.then(|| format!("{}: rows are matched by {}", key.path.display(), quoted(key.name)));
    RowMatch { rows, column: key.name.into(), note }
}

/// A column that may hold ids.
struct Key<'a> {
    path: &'a Path,
    name: &'a str,
    cells: Vec<&'a str>,
    /// The last row of each id.
    rows: HashMap<&'a str, usize>,
    /// Whether the ids are all the numbers from 0 or 1 on, in any order.
    is_run: bool,
    /// Whether they also rise.
    counts: bool,
    /// Whether they count under no name of their own, as pandas and R write them unasked.
    is_automatic: bool,
}

impl<'a> Key<'a> {
    fn new(path: &'a Path, column: &'a TextColumn, is_unnamed: bool) -> Self {
        let cells: Vec<_> = column.cells.iter().map(|cell| plain(cell)).collect();
        let rows: HashMap<_, _> = cells.iter().copied().zip(0..).collect();
        let numbers: Option<Vec<usize>> = cells.iter().map(|cell| cell.parse().ok()).collect();
        let run = numbers.filter(|numbers| {
            rows.len() == cells.len() && numbers.iter().all(|&number| number <= cells.len())
        });
        let counts = run.as_ref().is_some_and(|run| run.windows(2).all(|pair| pair[0] + 1 == pair[1]));
        let is_automatic = counts && (is_unnamed || ROW_NUMBERS.contains(&&*column.name.to_lowercase()));
        Self { path, name: &column.name, cells, rows, is_run: run.is_some(), counts, is_automatic }
    }

    /// Columns of different names must show by their cells that they are the same. Any two runs would seem so.
    fn is_comparable(&self, other: &Self) -> bool {
        if same_name(self.name, other.name) {
            return !(self.counts && other.counts);
        }
        let shared = || self.rows.keys().filter(|id| other.rows.contains_key(*id)).count();
        !self.is_run && !other.is_run && 2 * shared() > self.cells.len().max(other.cells.len())
    }

    fn find_in(&self, other: &Self, spare: usize) -> Result<Vec<usize>> {
        if self.cells == other.cells {
            return Ok((0..self.cells.len()).collect());
        }
        let rows =
            self.cells.iter().map(|id| other.rows.get(id).copied().ok_or_else(|| other.lacks(id, self)));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let extra: Vec<_> = other.cells.iter().filter(|id| !self.rows.contains_key(*id)).collect();
        if extra.len() > spare {
            return Err(self.lacks(extra[0], other));
        }
        [self, other].into_iter().find_map(Self::repeat).map_or(Ok(rows), Err)
    }

    fn lacks(&self, id: &str, other: &Self) -> Error {
        let (name, id, other) = (quoted(self.name), quoted(id), other.path.display());
        Error::new(self.path, format!("no row has the {name} {id}, which {other} has")).with_help(HELP)
    }

    fn repeat(&self) -> Option<Error> {
        let mut seen = HashSet::new();
        let (id, name) = (quoted(self.cells.iter().find(|id| !seen.insert(**id))?), quoted(self.name));
        let cause =
            format!("the rows are in another order, and cannot be matched: several have the {name} {id}");
        Some(Error::new(self.path, cause).with_help(HELP))
    }
}

fn same_name(first: &str, second: &str) -> bool {
    first.eq_ignore_ascii_case(second)
}

/// An id without what a format adds: padding, the apostrophe before a formula, the `.0` of a float.
fn plain(cell: &str) -> &str {
    let cell = cell.trim();
    let cell = cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell);
    cell.strip_suffix(".0").filter(|digits| digits.parse::<i128>().is_ok()).unwrap_or(cell)
}

/// Numbers with fractions, such as scores, differ from row to row without naming any.
fn is_measurement(column: &TextColumn) -> bool {
    let mut cells = column.cells.iter().map(|cell| plain(cell)).filter(|cell| !matches!(*cell, "" | "NA"));
    cells.clone().all(crate::table::is_number) && cells.any(|cell| cell.parse::<i128>().is_err())
}
