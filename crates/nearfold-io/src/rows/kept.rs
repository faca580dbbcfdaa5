//! Drops rows, and finds where those that are left stand in the input.

use crate::data::{ColumnType, Dataset};
use crate::error::Result;
use crate::result::kept_rows;

/// The name for the rows' numbers, and that for data which has a `row` of its own, as a plate does.
pub const ROW_COLUMNS: [&str; 2] = ["row", "row_id"];

/// What a page's export calls each row's place in its own file, and in a saved map that may have only some of those.
pub const EXPORTED_ROWS: [&str; 2] = ["row_in_file", "row_in_map_file"];

/// What may number a table's rows from 1, among the `names` of its columns. The last is the likeliest.
///
/// The `row` of a page's export counts from 0, and only on the map. If the map had a `row` itself, it is `row_number`.
pub fn row_headings(names: &[&str]) -> Vec<&'static str> {
    match EXPORTED_ROWS.iter().any(|heading| names.contains(heading)) {
        true if names.contains(&"row_number") => [EXPORTED_ROWS, ROW_COLUMNS].concat(),
        true => EXPORTED_ROWS.into(),
        false => ROW_COLUMNS.into(),
    }
}

impl Dataset {
    /// Returns the number of rows that were dropped.
    pub(crate) fn keep_rows(&mut self, is_kept: impl Fn(usize) -> bool) -> Result<usize> {
        let dropped = Vec::from_iter((0..self.rows).filter(|&row| !is_kept(row)));
        let count = dropped.len();
        self.drop_rows(dropped).map(|()| count)
    }

    /// The input's rows, dropped or not.
    pub(crate) fn input_rows(&self) -> usize {
        self.rows + self.dropped.len()
    }

    /// The place of a `row` in the input.
    pub fn input_row(&self, row: usize) -> usize {
        self.dropped.iter().fold(row, |row, &dropped| row + usize::from(dropped <= row))
    }

    /// Each row's place in the input.
    pub fn kept_rows(&self) -> impl Iterator<Item = usize> {
        kept_rows(self.rows, &self.dropped)
    }

    /// Gives the rows their numbers in the input, so that the output can still be matched with it.
    pub(crate) fn number_rows(&mut self, rows_before: usize) {
        let more = (2..).map(|number| format!("row{number}_id"));
        let name = ROW_COLUMNS.map(String::from).into_iter().chain(more).find(|name| !self.has_column(name));
        let cells = self.kept_rows().map(|row| (rows_before + row + 1).to_string()).collect();
        self.carry(&name.unwrap_or_default(), cells, ColumnType::Integer);
    }
}
