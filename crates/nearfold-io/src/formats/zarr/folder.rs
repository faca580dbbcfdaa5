//! A Zarr store's groups, attributes and arrays, found by their paths.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use hdf5_pure::AttrValue;
use serde_json::Value;

use super::chunks::Chunks;
use super::metadata::Metadata;
use crate::error::{Parsed, quoted};
use crate::formats::hdf5::{Array, Attributes, Store};

/// Among a sparse matrix's entries, no longer run holds only the fill value.
const LONGEST_FILL: usize = 15;

/// Chunks of the fill value take no room, so an array of this many bytes needs none.
const FREE_BYTES: u64 = 1 << 26;

/// A larger one may be so many times as large as the whole store. Dense counts shrink some hundred times.
const MAX_COMPRESSION: u64 = 1 << 12;

pub(super) struct Folder {
    root: PathBuf,
    pub(super) version: u8,
    damage: OnceCell<String>,
    bytes: OnceCell<u64>,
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

/// Calls `visit` with each folder of a store, by its path through any links, and with its files.
pub(crate) fn walk(root: &Path, mut visit: impl FnMut(&Path, Vec<(PathBuf, fs::Metadata)>)) {
    let (mut pending, mut seen) = (vec![root.to_owned()], HashSet::new());
    while let Some(folder) = pending.pop() {
        let Some(folder) = folder.canonicalize().ok().filter(|folder| seen.insert(folder.clone())) else {
            continue;
        };
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let entries = paths.filter_map(|path| fs::metadata(&path).ok().map(|entry| (path, entry)));
        let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|(_, entry)| entry.is_dir());
        pending.extend(folders.into_iter().map(|(path, _)| path));
        visit(&folder, files);
    }
}

impl Folder {
    pub(super) fn open(root: &Path) -> Option<Self> {
        let marks = [("zarr.json", 3), (".zgroup", 2), (".zarray", 2)];
        let (_, version) = marks.into_iter().find(|(name, _)| root.join(name).is_file())?;
        Some(Self { root: root.to_owned(), version, damage: OnceCell::new(), bytes: OnceCell::new() })
    }

    fn has(&self, path: &str, name: &str) -> bool {
        self.root.join(path).join(name).is_file()
    }

    fn can_hold(&self, claimed: u64) -> bool {
        let count = || {
            let mut bytes = 0;
            walk(&self.root, |_, files| bytes += files.iter().map(|(_, file)| file.len()).sum::<u64>());
            bytes
        };
        claimed <= FREE_BYTES || claimed / MAX_COMPRESSION <= *self.bytes.get_or_init(count)
    }

    /// The most rows of a chunk of this array that may all be the fill value.
    fn longest_fill(&self, path: &str) -> usize {
        let is_index = |path: &str| {
            let (frame, name) = path.rsplit_once('/')?;
            Some(self.attributes(frame).ok()?.get("_index")?.as_str()? == name)
        };
        // An index whose ids may be missing is a group.
        let is_index = [path, path.trim_end_matches("/values")].map(is_index).contains(&Some(true));
        match path.rsplit_once('/').unwrap_or(("", path)) {
            _ if is_index => 0,
            (_, "categories") if self.has_sibling(path, "codes") => 1,
            (_, "data" | "indices") if self.has_sibling(path, "indptr") => LONGEST_FILL,
            _ => usize::MAX,
        }
    }

    fn has_sibling(&self, path: &str, name: &str) -> bool {
        self.root.join(path).with_file_name(name).is_dir()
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

    fn damage(&self) -> Option<&String> {
        self.damage.get()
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
        let (shape, element, bytes) = (metadata.shape.clone(), metadata.element, metadata.item_bytes());
        if !self.can_hold((shape.iter().product::<usize>() * bytes) as u64) {
            return Err(format!(
                "{} claims a shape of {shape:?}, which the store is too small to hold",
                quoted(path)
            ));
        }
        let chunks = Chunks::new(self.root.join(path), metadata, self.longest_fill(path));
        Ok(Array::new(path, shape, element, bytes, chunks))
    }
}
