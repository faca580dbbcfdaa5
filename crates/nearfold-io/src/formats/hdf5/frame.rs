//! AnnData's data frames, in each of the forms that its versions have written.

use super::store::{Store, text_attribute};
use crate::data::{ColumnType, TextColumn};
use crate::error::{Parsed, quoted};

pub(super) struct Frame<'a> {
    file: &'a dyn Store,
    path: String,
    index: String,
    /// In the frame's order, without the index.
    pub(super) columns: Vec<String>,
}

impl<'a> Frame<'a> {
    /// `None` if there is no frame at `path`.
    pub(super) fn open(file: &'a dyn Store, path: &str) -> Parsed<Option<Self>> {
        let mut columns = file.members(path)?;
        let index = if file.is_group(path) {
            let attributes = file.attributes(path)?;
            let order = attributes.get("column-order").and_then(|order| order.as_strings());
            columns = order.unwrap_or_default().to_vec();
            text_attribute(&attributes, "_index")
        } else {
            (!columns.is_empty()).then(|| columns.remove(0))
        };
        Ok(index.map(|index| Self { file, path: path.to_owned(), index, columns }))
    }

    pub(super) fn has_unnamed_index(&self) -> bool {
        matches!(self.index.as_str(), "_index" | "index")
    }

    pub(super) fn index(&self) -> Parsed<TextColumn> {
        let name = match self.index.as_str() {
            "_index" | "index" if self.columns.iter().any(|column| column == "id") => "obs_names",
            "_index" | "index" => "id",
            name => name,
        };
        Ok(TextColumn { name: name.to_owned(), cells: self.cells(&self.index)? })
    }

    /// The length that the index claims.
    pub(super) fn rows(&self) -> Parsed<usize> {
        Ok(self.file.array(&self.parts(&self.index).0)?.shape.iter().product())
    }

    /// The paths of a column's values or codes, and of its categories and its mask if it has them.
    fn parts(&self, column: &str) -> (String, Option<String>, Option<String>) {
        let path = format!("{}/{column}", self.path);
        let existing = |path: String| self.file.is_array(&path).then_some(path);
        if self.file.is_group(&path) {
            let values = existing(format!("{path}/codes")).unwrap_or_else(|| format!("{path}/values"));
            return (values, existing(format!("{path}/categories")), existing(format!("{path}/mask")));
        }
        let in_records =
            || existing(format!("uns/{column}_categories")).filter(|_| self.file.is_array(&self.path));
        (path, existing(format!("{}/__categories/{column}", self.path)).or_else(in_records), None)
    }

    fn is_categorical(&self, column: &str) -> bool {
        self.parts(column).1.is_some() || self.file.is_array(&format!("{}/{column}/codes", self.path))
    }

    pub(super) fn column_type(&self, column: &str) -> Parsed<ColumnType> {
        let stored = self.file.array(&self.parts(column).0)?.column_type();
        Ok(if self.is_categorical(column) { ColumnType::Text } else { stored })
    }

    /// A missing value is an empty cell.
    pub(super) fn cells(&self, column: &str) -> Parsed<Vec<String>> {
        let (values, categories, mask) = self.parts(column);
        let values = self.file.array(&values)?;
        let (count, rows) = (values.shape.iter().product::<usize>(), self.rows()?);
        if count != rows {
            return Err(format!("{} has {count} entries where the index has {rows}", quoted(column)));
        }
        let mut cells = if self.is_categorical(column) {
            // Categories that may themselves be missing are a group.
            let categories =
                categories.unwrap_or_else(|| format!("{}/{column}/categories/values", self.path));
            let categories = self.file.array(&categories)?.texts()?;
            let cell = |code: i64| {
                if code < 0 { Some(String::new()) } else { categories.get(code as usize).cloned() }
            };
            let cells = values.numbers(|code| cell(code as i64))?.into_iter().collect::<Option<_>>();
            cells.ok_or_else(|| format!("the column {} has codes without a category", quoted(column)))?
        } else {
            values.texts()?
        };
        if let Some(mask) = mask {
            let mask = self.file.array(&mask)?.numbers(|masked| masked != 0.0)?;
            cells.iter_mut().zip(mask).filter(|(_, masked)| *masked).for_each(|(cell, _)| cell.clear());
        }
        Ok(cells)
    }
}
