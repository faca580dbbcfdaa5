//! A Zarr store's groups, attributes and arrays, found by their paths.

use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

use hdf5_pure::AttrValue;
use serde_json::Value;

use super::chunks::Chunks;
use super::metadata::Metadata;
use crate::error::{Parsed, quoted};
use crate::formats::hdf5::{Array, Attributes, Store};

pub(super) struct Folder {
    root: PathBuf,
    pub(super) version: u8,
    damage: OnceCell<String>,
}

/// With its metadata.
enum Node {
    Group(Value),
    Array(Value),
}

/// The kinds that AnnData's readers need: text, lists of text, and shapes.
fn attribute(value: &Value) -> Option<AttrValue> {
    let Some(list) = value.as_array() else { return Some(AttrValue::String(value.as_str()?.into())) };
    let texts = list.iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>();
    let numbers = || list.iter().map(Value::as_u64).collect::<Option<_>>();
    texts.map(AttrValue::StringArray).or_else(|| numbers().map(AttrValue::U64Array))
}

impl Folder {
    pub(super) fn open(root: &Path) -> Option<Self> {
        let marks = [("zarr.json", 3), (".zgroup", 2), (".zarray", 2)];
        let (_, version) = marks.into_iter().find(|(name, _)| root.join(name).is_file())?;
        Some(Self { root: root.to_owned(), version, damage: OnceCell::new() })
    }

    /// Why the first part that could not be looked at is damaged.
    pub(super) fn damage(&self) -> Option<&String> {
        self.damage.get()
    }

    fn has(&self, path: &str, name: &str) -> bool {
        self.root.join(path).join(name).is_file()
    }

    fn json(&self, path: &str, name: &str) -> Parsed<Value> {
        let file = Path::new(path).join(name);
        let shown = quoted(&file.to_string_lossy());
        let text = std::fs::read(self.root.join(&file))
            .map_err(|cause| format!("{shown} cannot be read: {cause}"))?;
        serde_json::from_slice(&text).map_err(|cause| format!("{shown} is damaged: {cause}"))
    }

    fn read_node(&self, path: &str) -> Parsed<Node> {
        if self.version == 2 && self.has(path, ".zarray") {
            return self.json(path, ".zarray").map(Node::Array);
        } else if self.version == 2 && self.has(path, ".zgroup") {
            return Ok(Node::Group(Value::Null));
        } else if self.version == 2 {
            return Err(format!("{} has lost its .zarray or .zgroup", quoted(path)));
        }
        let metadata = self.json(path, "zarr.json")?;
        match metadata["node_type"].as_str() {
            Some("array") => Ok(Node::Array(metadata)),
            Some("group") => Ok(Node::Group(metadata)),
            _ => Err(format!("the zarr.json of {} describes neither an array nor a group", quoted(path))),
        }
    }

    fn node(&self, path: &str) -> Option<Node> {
        // The names of columns come from the store, and must not lead out of it.
        let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || !self.root.join(path).is_dir() {
            return None;
        }
        self.read_node(path).map_err(|cause| self.damage.set(cause)).ok()
    }
}

impl Store for Folder {
    fn format(&self) -> &'static str {
        "Zarr"
    }

    fn is_group(&self, path: &str) -> bool {
        matches!(self.node(path), Some(Node::Group(_)))
    }

    fn is_array(&self, path: &str) -> bool {
        matches!(self.node(path), Some(Node::Array(_)))
    }

    fn members(&self, path: &str) -> Parsed<Vec<String>> {
        if !self.is_group(path) {
            return Ok(Vec::new());
        }
        let entries = self.root.join(path).read_dir();
        let entries = entries.map_err(|cause| format!("{} cannot be read: {cause}", quoted(path)))?.flatten();
        let is_node = |folder: PathBuf| Self::open(&folder).is_some();
        let nodes = entries.filter(|entry| is_node(entry.path()));
        let mut names = Vec::from_iter(nodes.filter_map(|entry| entry.file_name().into_string().ok()));
        names.sort();
        Ok(names)
    }

    fn attributes(&self, path: &str) -> Parsed<Attributes> {
        // Without its attributes, a frame would be taken for none.
        let is_frame = matches!(path.rsplit('/').next(), Some("obs" | "var"));
        let attributes = match self.node(path) {
            Some(Node::Group(own) | Node::Array(own)) if self.version == 3 => own["attributes"].clone(),
            Some(_) if is_frame || self.has(path, ".zattrs") => self.json(path, ".zattrs")?,
            _ => Value::Null,
        };
        let pairs = attributes.as_object().into_iter().flatten();
        Ok(pairs.filter_map(|(name, value)| Some((name.clone(), attribute(value)?))).collect())
    }

    fn array(&self, path: &str) -> Parsed<Array> {
        let Some(Node::Array(json)) = self.node(path) else {
            return Err(format!("there is no array {}", quoted(path)));
        };
        let metadata =
            if self.version == 2 { Metadata::of_version_2(&json) } else { Metadata::of_version_3(&json) };
        let metadata = metadata.map_err(|cause| format!("{} cannot be read: {cause}", quoted(path)))?;
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let has_entries =
            matches!(name, "data" | "indices") && self.root.join(parent).join("indptr").is_dir();
        let (shape, element, bytes) = (metadata.shape.clone(), metadata.element, metadata.item_bytes());
        let chunks = Chunks::new(self.root.join(path), metadata, has_entries || name == "_index");
        Ok(Array::new(path, shape, element, bytes, chunks))
    }
}
