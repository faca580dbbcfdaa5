//! Drops rows, and finds where those that are left stand in the input.

use crate::data::{ColumnType, Dataset, TextColumn};

const ROW_COLUMN: &str = "row";

impl Dataset {
    /// Returns the number of rows that were dropped.
    pub(crate) fn keep_rows(&mut self, is_kept: impl Fn(usize) -> bool) -> usize {
        let dropped = Vec::from_iter((0..self.rows).filter(|&row| !is_kept(row)));
        let count = dropped.len();
        self.drop_rows(dropped);
        count
    }

    /// The input's rows, dropped or not.
    pub(crate) fn input_rows(&self) -> usize {
        self.rows + self.dropped.len()
    }

    pub(crate) fn input_row(&self, row: usize) -> usize {
        self.dropped.iter().fold(row, |row, &dropped| row + usize::from(dropped <= row))
    }

    /// Each row's place in the input.
    pub(crate) fn kept_rows(&self) -> impl Iterator<Item = usize> {
        let mut dropped = self.dropped.iter().peekable();
        (0..self.input_rows()).filter(move |row| dropped.next_if_eq(&row).is_none())
    }

    /// The carried columns that are from the rows' own file.
    pub(crate) fn own_text(&self) -> impl Iterator<Item = &TextColumn> {
        self.carried.iter().filter(|column| !self.added.contains(&column.name))
    }

    /// The carried column with this name, else with this name in another case.
    pub(crate) fn find_carried(&self, wanted: &str) -> Option<usize> {
        let find = |same: fn(&str, &str) -> bool| {
            self.carried.iter().position(|text| same(&text.name, wanted.trim()))
        };
        find(str::eq).or_else(|| find(str::eq_ignore_ascii_case))
    }

    /// Adds a carried column that is not from the rows' own file.
    pub(crate) fn add_column(&mut self, name: &str, cells: Vec<String>, kind: ColumnType) {
        self.carry(name, cells, kind);
        self.added.insert(name.into());
    }

    /// Whether a column has this name, whatever its role.
    pub(crate) fn has_column(&self, name: &str) -> bool {
        let text = self.text().into_iter().map(|column| &column.name);
        text.chain(self.names().unwrap_or_default()).any(|own| own == name)
    }

    /// Gives the rows their numbers in the input, so that the output can still be matched with it.
    pub(crate) fn number_rows(&mut self, rows_before: usize) {
        if self.text().iter().any(|column| column.name == ROW_COLUMN) {
            return;
        }
        let cells = self.kept_rows().map(|row| (rows_before + row + 1).to_string()).collect();
        self.carry(ROW_COLUMN, cells, ColumnType::Integer);
    }
}
