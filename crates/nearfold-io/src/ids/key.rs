//! A column that may hold ids, and what its name and values say of it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use nearfold_annotations::is_id;

use crate::data::TextColumn;
use crate::error::{Error, Result, quoted};
use crate::text::number::is_number;

pub(super) const HELP: &str = "if the rows do correspond by position, pass --ignore-ids";
/// Names that programs give to the row numbers which they write by themselves.
const ROW_NUMBERS: [&str; 5] = ["index", "row", "unnamed: 0", "#", "__index_level_0__"];

pub(super) struct IdColumn<'a> {
    pub(super) path: &'a Path,
    pub(super) name: &'a str,
    pub(super) cells: Vec<&'a str>,
    /// The last row of each id.
    rows: HashMap<&'a str, usize>,
    is_unnamed: bool,
    /// Whether the file's ids are all the numbers from 0 or 1 on, in any order.
    is_run: bool,
    /// Whether they are also in ascending order.
    pub(super) is_counter: bool,
    /// Whether they are the row numbers that pandas and R write by default.
    pub(super) is_automatic: bool,
}

impl<'a> IdColumn<'a> {
    pub(super) fn new(
        path: &'a Path,
        dropped: usize,
        name: &'a str,
        cells: &'a [String],
        is_unnamed: bool,
    ) -> Self {
        let cells: Vec<_> = cells.iter().map(|cell| normalized(cell)).collect();
        let rows: HashMap<_, _> = cells.iter().copied().zip(0..).collect();
        let numbers: Option<Vec<usize>> = cells.iter().map(|cell| cell.parse().ok()).collect();
        let run = numbers.filter(|numbers| {
            let last = cells.len() + dropped - usize::from(numbers.contains(&0));
            rows.len() == cells.len() && numbers.iter().all(|&number| number <= last)
        });
        let is_counter = run.as_ref().is_some_and(|run| run.is_sorted());
        let is_automatic = is_counter && (is_unnamed || ROW_NUMBERS.contains(&&*name.to_lowercase()));
        Self { path, name, cells, rows, is_unnamed, is_run: run.is_some(), is_counter, is_automatic }
    }

    pub(super) fn is_mostly_distinct(&self) -> bool {
        2 * self.rows.len() > self.cells.len()
    }

    /// Whether both columns have a name, and the same one.
    pub(super) fn has_same_name(&self, other: &Self) -> bool {
        !self.is_unnamed && !other.is_unnamed && same_name(self.name, other.name)
    }

    /// Whether the two may be the same ids. `keys` are those of this file, and `others` those of the other.
    pub(super) fn is_comparable(&self, keys: &[Self], other: &Self, others: &[Self]) -> bool {
        // Two counters say no more than position does.
        if self.is_counter && other.is_counter {
            return false;
        }
        if self.has_same_name(other) || self.cells == other.cells {
            return true;
        }
        let shared = || self.rows.keys().filter(|id| other.rows.contains_key(*id)).count();
        if !self.is_run && !other.is_run {
            return same_name(self.name, other.name)
                || 2 * shared() > self.cells.len().max(other.cells.len());
        }
        // Any two columns of consecutive numbers have the same values, so only their names can pair them.
        let is_taken = |key: &Self, by: &[Self]| by.iter().any(|own| own.has_same_name(key));
        !is_taken(self, others)
            && !is_taken(other, keys)
            && (same_name(self.name, other.name)
                || (is_id(self.name) && is_id(other.name) && shared() == self.cells.len()))
    }

    pub(super) fn find_in(&self, other: &Self, spare: usize) -> Result<Vec<usize>> {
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

pub(super) fn same_name(first: &str, second: &str) -> bool {
    first.eq_ignore_ascii_case(second)
}

/// Without the apostrophe that keeps a spreadsheet from running it as a formula.
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell)
}

/// An id without what a format adds: padding, the apostrophe before a formula, the `.0` of a float.
pub(crate) fn normalized(cell: &str) -> &str {
    let cell = unguarded(cell.trim());
    cell.strip_suffix(".0").filter(|digits| digits.parse::<i128>().is_ok()).unwrap_or(cell)
}

/// Fractional numbers, such as scores, are distinct but are not ids.
pub(super) fn is_measurement(column: &TextColumn) -> bool {
    let mut cells =
        column.cells.iter().map(|cell| normalized(cell)).filter(|cell| !matches!(*cell, "" | "NA"));
    cells.clone().all(is_number) && cells.any(|cell| cell.parse::<i128>().is_err())
}
