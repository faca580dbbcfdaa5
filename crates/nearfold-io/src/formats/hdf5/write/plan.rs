//! Plans the edits that add entries to an AnnData file, and notes what they replace.

use hdf5_pure::AttrValue;

use super::element::{Content, Edits, Element};
use crate::error::Parsed;
use crate::formats::hdf5::file::Hdf5;
use crate::formats::hdf5::frame::Frame;

pub(super) struct Plan<'a> {
    file: &'a Hdf5,
    pub(super) edits: Edits,
    pub(super) warnings: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(file: &'a Hdf5) -> Self {
        Self { file, edits: Edits::default(), warnings: Vec::new() }
    }

    /// Whether the file had this entry before the edits.
    pub(super) fn has(&self, path: &str) -> bool {
        self.file.is_group(path) || self.file.array(path).is_ok()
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
        let mut order = Frame::open(self.file, frame)?.map(|frame| frame.columns).unwrap_or_default();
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
        let order = Element::plain(Content::Group(Vec::new()))
            .with("column-order", AttrValue::VarLenStringArray(order));
        self.edits.added.push((frame.into(), order));
        Ok(())
    }

    fn field(&self, path: &str) -> Parsed<Element> {
        let array = self.file.array(path)?;
        Ok(match array.element {
            Some(element) if element.is_native_f32() => Element::array(&array.floats()?, &array.shape),
            _ => Element::array(&array.numbers(|value| value)?, &array.shape),
        })
    }
}
