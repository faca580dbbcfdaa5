//! What a path says about its file.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The extension in lower case, or nothing.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The path without a closing `.gz` or `.zst`.
pub(crate) fn uncompressed(path: &Path) -> PathBuf {
    if matches!(extension(path).as_str(), "gz" | "zst") { path.with_extension("") } else { path.to_owned() }
}

/// What Cell Ranger calls a matrix in every run, the longer of two overlapping names first.
const MATRIX_NAMES: [&str; 8] = [
    "sample_filtered_feature_bc_matrix",
    "sample_raw_feature_bc_matrix",
    "filtered_feature_bc_matrix",
    "raw_feature_bc_matrix",
    "filtered_gene_bc_matrices_h5",
    "raw_gene_bc_matrices_h5",
    "filtered_gene_bc_matrices",
    "raw_gene_bc_matrices",
];

/// The folders that it puts between a sample's own and the matrix.
const RUN_FOLDERS: [&str; 2] = ["outs", "count"];

/// The folders that lead to a file and its name without the extension, down to the last that can name a sample.
pub(crate) fn telling_parts(path: &Path) -> Vec<String> {
    let is_plain_folder = path.is_dir() && extension(path) != "zarr";
    let named = if is_plain_folder { path.to_owned() } else { uncompressed(path).with_extension("") };
    let mut parts = Vec::new();
    for part in std::path::absolute(&named).unwrap_or(named).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_string_lossy().into_owned()),
            Component::ParentDir => drop(parts.pop()),
            _ => {}
        }
    }
    without_matrix_name(parts)
}

fn without_matrix_name(mut parts: Vec<String>) -> Vec<String> {
    // Cell Ranger 2 has a folder for each genome below the matrix's name.
    if parts.len() > 2 && parts[parts.len() - 2].ends_with("_gene_bc_matrices") {
        parts.pop();
    }
    let prefix =
        |last: &String| MATRIX_NAMES.iter().find_map(|name| Some(last.strip_suffix(name)?.to_owned()));
    if let Some(prefix) = parts.last().and_then(prefix) {
        parts.pop();
        parts.push(prefix.trim_end_matches(['_', '-', '.']).into());
        while parts.pop_if(|last| last.is_empty() || RUN_FOLDERS.contains(&last.as_str())).is_some() {}
    }
    parts
}

/// The one input that a user's `text` names: by the end of its path, with or without the extension. `inputs` has their
/// [`telling_parts`]. A whole path may be from another machine, so its folders may differ.
pub(crate) fn named_input(text: &str, inputs: &[Vec<String>]) -> Option<usize> {
    let text = text.replace('\\', "/");
    let is_whole = text.starts_with('/') || text.contains(":/");
    let bare = without_extension(&text);
    [text].into_iter().chain(bare).find_map(|text| {
        let parts = text.split('/').filter(|part| !["", ".", ".."].contains(part));
        let mut parts = without_matrix_name(parts.map(str::to_owned).collect());
        parts.pop_if(|last| last == RUN_FOLDERS[0]);
        let shared = |input: &Vec<String>| {
            input.iter().rev().zip(parts.iter().rev()).take_while(|(a, b)| a == b).count()
        };
        let most =
            inputs.iter().map(shared).max().filter(|&most| most > 0 && (is_whole || most == parts.len()))?;
        let mut best = (0..inputs.len()).filter(|&at| shared(&inputs[at]) == most);
        best.next().filter(|_| best.next().is_none())
    })
}

fn without_extension(text: &str) -> Option<String> {
    let path = uncompressed(text.as_ref());
    // In `donor1.2`, what follows the point is no extension.
    extension(&path)
        .starts_with(char::is_alphabetic)
        .then(|| path.with_extension("").to_string_lossy().into_owned())
}

/// The names that the sample of a file may have been given, if a user's `text` is its path.
pub(crate) fn sample_spellings(text: &str) -> Vec<String> {
    let text = text.trim().replace('\\', "/");
    let bare = without_extension(&text).unwrap_or(text);
    let starts = [0].into_iter().chain(bare.match_indices('/').map(|(at, _)| at + 1));
    starts.map(|start| bare[start..].to_owned()).collect()
}

/// The files' names without their extensions. If those would not tell them apart, the parts in which the paths differ.
pub(crate) fn sample_names(files: &[PathBuf]) -> Vec<String> {
    let paths = Vec::from_iter(files.iter().map(|path| telling_parts(path)));
    let shortest = paths.iter().map(Vec::len).min().unwrap_or(0);
    let shared_end = (1..shortest)
        .take_while(|back| paths.iter().all(|own| own[own.len() - back] == paths[0][paths[0].len() - back]))
        .count();
    let end = if files.len() > 1 { shared_end } else { 0 };
    let names = |parts: usize| {
        Vec::from_iter(
            paths.iter().map(|own| own[(own.len() - end).saturating_sub(parts)..own.len() - end].join("/")),
        )
    };
    let are_distinct = |names: &Vec<String>| names.iter().collect::<HashSet<_>>().len() == names.len();
    let whole = || files.iter().map(|path| path.to_string_lossy().into_owned()).collect();
    (1..=shortest).map(names).find(are_distinct).unwrap_or_else(whole)
}
