//! Turns the paths that the user gave into the files to read: a folder stands for its shards or samples.

use std::io;
use std::path::{Path, PathBuf};

use super::lakehouse;
use crate::error::{Error, Result, unreadable};
use crate::formats::{tenx, zarr};
use crate::paths::{extension, is_standard_input};
use crate::request::Input;
use crate::text::natural::natural_order;

const SHARD_EXTENSIONS: [&str; 3] = ["parquet", "arrow", "feather"];
const EVENT_EXTENSIONS: [&str; 2] = ["fcs", "lmd"];
const CELL_EXTENSIONS: [&str; 3] = ["h5", "h5ad", "loom"];

/// Deeper than any partitioned data set. It also stops a loop of symbolic links.
const DEEPEST_FOLDER: usize = 8;

/// Where Cell Ranger keeps the filtered matrix, from a sample's folder or its `outs`.
const FILTERED: [&str; 3] = [
    "filtered_feature_bc_matrix",
    "sample_filtered_feature_bc_matrix",
    "count/sample_filtered_feature_bc_matrix",
];

/// Any folder in the result is a 10x folder or a Zarr store.
pub(crate) fn expand<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<PathBuf>> {
    Ok(inputs(paths)?.into_iter().flat_map(|input| input.files).collect())
}

pub(super) fn inputs<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<Input>> {
    let mut inputs: Vec<Input> = Vec::new();
    for path in paths {
        if is_standard_input(path) && inputs.iter().any(|earlier| is_standard_input(&earlier.path)) {
            return Err(Error::new(path, "it can be read only once").usage());
        }
        if is_standard_input(path) || !path.is_dir() {
            inputs.push(Input::file(path.to_owned()));
        } else if let Some(matrix) = matrix_of(path)? {
            inputs.push(Input::file(matrix));
        } else {
            let files = files_in(path)?;
            if SHARD_EXTENSIONS.contains(&extension(&files[0]).as_str()) {
                inputs.push(Input { path: path.to_owned(), files });
            } else {
                inputs.extend(files.into_iter().map(Input::file));
            }
        }
    }
    Ok(inputs)
}

/// Whether a new `file` would be read with the `folder`, or in place of its samples.
pub(crate) fn would_read(folder: &Path, file: &Path) -> bool {
    let Ok(inner) = file.strip_prefix(folder) else { return false };
    let names = Vec::from_iter(inner.iter().map(|name| name.to_string_lossy()));
    let is_reached = names.iter().all(|name| !name.starts_with(['.', '_']))
        && names.iter().rev().skip(1).all(|name| name.contains('='));
    let is_found_first =
        |path: &Path| SHARD_EXTENSIONS.iter().chain(&EVENT_EXTENSIONS).any(|known| *known == extension(path));
    let is_sample = || {
        names.len() == 1
            && CELL_EXTENSIONS.contains(&extension(file).as_str())
            && files_in(folder).is_ok_and(|files| !is_found_first(&files[0]))
    };
    is_reached && matches!(matrix_of(folder), Ok(None)) && (is_found_first(file) || is_sample())
}

/// What to read, if the folder is one sample of cells.
fn matrix_of(folder: &Path) -> Result<Option<PathBuf>> {
    if zarr::is_store(folder) || !tenx::matrices_in(folder)?.is_empty() {
        return Ok(Some(folder.to_owned()));
    }
    let is_matrix = |path: &PathBuf| match path.is_dir() {
        true => tenx::matrices_in(path).is_ok_and(|found| !found.is_empty()),
        false => extension(path) == "h5" && path.is_file(),
    };
    let in_run = |run: PathBuf| {
        let genomes = entries(&run.join("filtered_gene_bc_matrices")).ok().filter(|found| found.len() == 1);
        let named = FILTERED.into_iter().flat_map(|name| [run.join(name), run.join(format!("{name}.h5"))]);
        named.chain(genomes.into_iter().flatten()).find(is_matrix)
    };
    Ok([folder.to_owned(), folder.join("outs")].into_iter().find_map(in_run))
}

/// The folder's shards or FCS files, or else its samples of cells. There is at least one.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    search(folder, DEEPEST_FOLDER, &mut found).map_err(|cause| unreadable(folder, cause))?;
    lakehouse::keep_current(folder, &mut found)?;
    if found.is_empty() {
        for path in entries(folder).map_err(|cause| unreadable(folder, cause))? {
            if path.is_dir() {
                found.extend(matrix_of(&path)?);
            } else if CELL_EXTENSIONS.contains(&extension(&path).as_str()) {
                found.push(path);
            }
        }
    }
    found.sort_by_cached_key(|file| natural_order(file.as_os_str().as_encoded_bytes()));
    let Some(first) = found.first() else {
        let cause = "the folder has no matrix.mtx, and no 10x, AnnData, Loom, Parquet, Arrow or FCS files";
        return Err(Error::new(folder, cause).with_help("name the files, as in FOLDER/*.csv"));
    };
    // An earlier result may lie among the samples.
    let ending = |path: &PathBuf| match path.is_dir() && !zarr::is_store(path) {
        true => "/".to_owned(),
        false => format!(".{}", extension(path)),
    };
    if let Some(other) = found.iter().find(|other| ending(other) != ending(first)) {
        let kinds = [first, other].map(|path| ending(path).replace('/', "10x"));
        return Err(Error::new(folder, format!("the folder has both {} and {} files", kinds[0], kinds[1]))
            .with_help(format!("name the files, as in FOLDER/*{}", ending(first))));
    }
    Ok(found)
}

/// Without those that writers of shards and systems mark as their own.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    Ok(entries.iter().map(std::fs::DirEntry::path).collect())
}

/// Only partitions (`year=2024`) are entered.
fn search(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for path in entries(folder)? {
        let is_partition = path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        let has_extension = |known: &[&str]| known.contains(&extension(&path).as_str());
        if !path.is_dir() && (has_extension(&SHARD_EXTENSIONS) || has_extension(&EVENT_EXTENSIONS)) {
            found.push(path);
        } else if path.is_dir() && is_partition && depth > 0 {
            search(&path, depth - 1, found)?;
        }
    }
    Ok(())
}
