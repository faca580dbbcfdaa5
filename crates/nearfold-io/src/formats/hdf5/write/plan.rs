//! Plans the edits that add entries to an AnnData file, and notes what they replace.

use hdf5_pure::AttrValue;

use super::element::{Content, Edits, Element};
use crate::error::Parsed;
use crate::formats::hdf5::frame::Frame;
use crate::formats::hdf5::store::Store;
use crate::formats::hdf5::written::SlotGroup;

pub(super) struct Plan<'a> {
    file: &'a dyn Store,
    pub(super) edits: Edits,
    pub(super) warnings: Vec<String>,
    /// The entries that were [removed](Self::remove).
    pub(super) stale: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(file: &'a dyn Store) -> Self {
        Self { file, edits: Edits::default(), warnings: Vec::new(), stale: Vec::new() }
    }

    /// Whether the file had this entry before the edits, and it is not stale.
    pub(super) fn has(&self, path: &str) -> bool {
        self.file.has(path) && self.stale.iter().all(|stale| stale != path)
    }

    pub(super) fn has_any(&self, group: SlotGroup) -> bool {
        group.paths().iter().any(|path| self.has(path))
    }

    /// Removes an entry, or a column of `var`, if it is there.
    pub(super) fn remove(&mut self, path: String) -> Parsed<()> {
        if !self.has(&path) {
            return Ok(());
        }
        let is_column = path.starts_with("var/");
        self.edits.removed.push(path.clone());
        self.stale.push(path);
        if is_column {
            self.set_order("var", self.columns("var")?);
        }
        Ok(())
    }

    /// Whether it has none of these groups as one array of records, as the oldest files do.
    pub(super) fn has_room(&self, groups: &[&str]) -> bool {
        groups.iter().all(|group| !self.file.is_array(group))
    }

    /// The index of a data frame.
    pub(super) fn index(&self, frame: &str) -> Parsed<Vec<String>> {
        Frame::open(self.file, frame)?.map_or(Ok(Vec::new()), |frame| Ok(frame.index()?.cells))
    }

    /// A column of `var`, if it is there and holds flags.
    pub(super) fn flags(&self, path: &str) -> Option<Vec<bool>> {
        self.file.array(path).and_then(|array| array.numbers(|value| value != 0.0)).ok()
    }

    /// Puts an element in a group at the top of the file, with a warning if one is there.
    pub(super) fn replace(&mut self, path: &str, element: Element) -> Parsed<()> {
        if self.has(path) {
            self.warnings.push(format!("{path} replaces the one in the input"));
        }
        self.put(path, element)
    }

    pub(super) fn put(&mut self, path: &str, element: Element) -> Parsed<()> {
        let group = path.split_once('/').unwrap_or_default().0;
        if self.file.is_group(group) {
            self.edits.removed.extend(self.has(path).then(|| path.into()));
        } else if self.edits.added.iter().all(|(added, _)| added != group) {
            self.edits.added.push((group.into(), Element::dictionary([])));
            // An array of records has no room, so its fields become the members of a group.
            self.edits.removed.extend(self.file.is_array(group).then(|| group.into()));
            for field in self.file.members(group)?.iter().map(|name| format!("{group}/{name}")) {
                let element = self.field(&field)?;
                self.edits.added.push((field, element));
            }
        }
        self.edits.added.retain(|(added, _)| added != path);
        self.edits.added.push((path.into(), element));
        Ok(())
    }

    /// Adds columns to `obs` or `var`, in place of any of their names.
    pub(super) fn add_columns(&mut self, frame: &str, columns: Vec<(String, Element)>) -> Parsed<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let mut order = self.columns(frame)?;
        for (mut name, element) in columns {
            // The index is stored beside the columns.
            while !order.contains(&name) && self.has(&format!("{frame}/{name}")) {
                name += "_new";
            }
            self.replace(&format!("{frame}/{name}"), element)?;
            if !order.contains(&name) {
                order.push(name);
            }
        }
        self.set_order(frame, order);
        Ok(())
    }

    fn columns(&self, frame: &str) -> Parsed<Vec<String>> {
        let mut columns = Frame::open(self.file, frame)?.map(|frame| frame.columns).unwrap_or_default();
        columns.retain(|name| !self.stale.contains(&format!("{frame}/{name}")));
        Ok(columns)
    }

    fn set_order(&mut self, frame: &str, order: Vec<String>) {
        let order = Element::plain(Content::Group(Vec::new()))
            .with("column-order", AttrValue::VarLenStringArray(order));
        self.edits.added.push((frame.into(), order));
    }

    fn field(&self, path: &str) -> Parsed<Element> {
        let array = self.file.array(path)?;
        Ok(match array.element {
            Some(element) if element.is_native_f32() => Element::array(&array.floats()?, &array.shape),
            _ => Element::array(&array.numbers(|value| value)?, &array.shape),
        })
    }
}
