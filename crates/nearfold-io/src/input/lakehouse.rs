//! Folders of Parquet files with a log that says which of them are still part of the table.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Parsed, Result};

const DELTA_LOG: &str = "_delta_log";

/// Keeps those of the `files` found in `folder` that hold live rows, if it is a table or a partition of one.
pub(crate) fn keep_current(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let refusal = |cause: String| {
        Error::new(folder, cause).with_help("export the table's rows to a plain Parquet file, and read that")
    };
    let Ok(whole) = folder.canonicalize() else { return Ok(()) };
    let is_named = |path: &Path, test: fn(&str) -> bool| {
        path.file_name().is_some_and(|name| test(&name.to_string_lossy()))
    };
    let root = whole.ancestors().find(|path| !is_named(path, |name| name.contains('='))).unwrap_or(&whole);
    if root.join(".hoodie").is_dir() {
        return Err(refusal("this is a Hudi table, whose files may hold removed rows".into()));
    }
    if is_iceberg(root) || (is_named(root, |name| name == "data") && root.parent().is_some_and(is_iceberg)) {
        return Err(refusal("this is an Iceberg table, whose files may hold removed rows".into()));
    }
    if !root.join(DELTA_LOG).is_dir() {
        return Ok(());
    }
    let live =
        replay(&root.join(DELTA_LOG)).map_err(|cause| refusal(format!("this Delta Lake table {cause}")))?;
    let within = |file: &String| Some(folder.join(root.join(file).strip_prefix(&whole).ok()?));
    let live: HashSet<_> = live.iter().filter_map(within).collect();
    files.retain(|file| live.contains(file));
    match live.len() {
        0 => Err(Error::new(folder, "this Delta Lake table has no rows")),
        count if count > files.len() => {
            Err(refusal("this Delta Lake table has files that were not found".into()))
        }
        _ => Ok(()),
    }
}

fn is_iceberg(folder: &Path) -> bool {
    let mut entries = folder.join("metadata").read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json"))
}

/// The files that the commits have added and not removed, from the table's folder.
fn replay(log: &Path) -> Parsed<HashSet<String>> {
    let unreadable = |cause: &dyn std::fmt::Display| format!("has a log that cannot be read: {cause}");
    let mut versions = HashSet::new();
    for entry in log.read_dir().map_err(|cause| unreadable(&cause))? {
        let name = entry.map_err(|cause| unreadable(&cause))?.file_name();
        versions
            .extend(name.to_string_lossy().split('.').next().and_then(|digits| digits.parse::<u64>().ok()));
    }
    let (mut live, mut with_deletions) = (HashSet::new(), HashSet::new());
    for version in 0..=versions.into_iter().max().unwrap_or(0) {
        let commit = log.join(format!("{version:020}.json"));
        if !commit.exists() {
            return Err("keeps part of its log only in a checkpoint, which is not read".into());
        }
        let text = std::fs::read_to_string(commit).map_err(|cause| unreadable(&cause))?;
        let actions = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
        let actions = actions.collect::<serde_json::Result<Vec<_>>>().map_err(|cause| unreadable(&cause))?;
        // A commit may remove a file and add it again, in either order.
        for file in actions.iter().filter_map(|action| action["remove"]["path"].as_str()).map(unescaped) {
            live.remove(&file);
            with_deletions.remove(&file);
        }
        for action in &actions {
            let mapping = &action["metaData"]["configuration"]["delta.columnMapping.mode"];
            if mapping.as_str().is_some_and(|mode| mode != "none") {
                return Err("uses column mapping, which is not read".into());
            }
            let Some(file) = action["add"]["path"].as_str().map(unescaped) else { continue };
            if file.starts_with('/') || file.contains(":/") {
                return Err("has files outside its folder".into());
            }
            with_deletions.extend(action["add"]["deletionVector"].is_object().then(|| file.clone()));
            live.insert(file);
        }
    }
    if with_deletions.is_empty() {
        Ok(live)
    } else {
        Err("marks removed rows with deletion vectors, which are not read".into())
    }
}

/// The log's paths are URIs.
fn unescaped(path: &str) -> String {
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}
