//! A tree of groups and arrays with attributes, found by their paths: what HDF5 and Zarr have in common.

use std::collections::HashMap;

use hdf5_pure::AttrValue;

use super::array::Array;
use crate::error::Parsed;

pub(crate) type Attributes = HashMap<String, AttrValue>;

pub(super) fn text_attribute(attributes: &Attributes, name: &str) -> Option<String> {
    attributes.get(name)?.as_str().map(str::to_owned)
}

pub(crate) trait Store {
    /// The format's name.
    fn format(&self) -> &'static str;

    /// Why the first part that could not be looked at is damaged.
    fn damage(&self) -> Option<&String>;

    fn is_group(&self, path: &str) -> bool;

    fn is_array(&self, path: &str) -> bool;

    /// The sorted names in a group, or the fields of an array of records.
    fn members(&self, path: &str) -> Parsed<Vec<String>>;

    fn attributes(&self, path: &str) -> Parsed<Attributes>;

    fn array(&self, path: &str) -> Parsed<Array>;

    fn has(&self, path: &str) -> bool {
        self.is_group(path) || self.array(path).is_ok()
    }

    fn is_matrix(&self, path: &str) -> bool {
        self.array(path).is_ok_and(|array| array.shape.len() == 2 && array.is_numeric())
    }

    /// Whether the paths that start with `root` are those of an AnnData object.
    fn has_cells(&self, root: &str) -> bool {
        let path = format!("{root}obs");
        self.is_group(&path) || self.members(&path).is_ok_and(|fields| !fields.is_empty())
    }
}
