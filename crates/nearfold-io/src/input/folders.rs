//! Turns the paths that the user gave into the files to read: a folder stands for its shards or samples.

use std::ffi::OsStr;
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

/// The same for the matrix that still has its empty droplets.
const RAW: [&str; 3] =
    ["raw_feature_bc_matrix", "sample_raw_feature_bc_matrix", "count/sample_raw_feature_bc_matrix"];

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
            let (files, skipped) = files_in(path)?;
            let first = inputs.len();
            if SHARD_EXTENSIONS.contains(&extension(&files[0]).as_str()) {
                inputs.push(Input { path: path.to_owned(), files, skipped: Vec::new() });
            } else {
                inputs.extend(files.into_iter().map(Input::file));
            }
            inputs[first].skipped = skipped;
        }
    }
    Ok(inputs)
}

/// Whether a new `file` would be read with the `folder`, or in place of its samples.
pub(crate) fn would_read(folder: &Path, file: &Path) -> bool {
    let Ok(inner) = file.strip_prefix(folder) else { return false };
    let names = Vec::from_iter(inner.iter().map(|name| name.to_string_lossy()));
    let is_reached =
        !inner.iter().any(is_hidden) && names.iter().rev().skip(1).all(|name| name.contains('='));
    let is_sample = || {
        names.len() == 1
            && CELL_EXTENSIONS.contains(&extension(file).as_str())
            && files_in(folder).is_ok_and(|(files, _)| !is_rows(&files[0]))
    };
    is_reached && matches!(matrix_of(folder), Ok(None)) && (is_rows(file) || is_sample())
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
    let in_run = |run: PathBuf, (names, by_genome): ([&str; 3], &str)| {
        let genomes = entries(&run.join(by_genome)).ok().filter(|found| found.len() == 1);
        let named = names.into_iter().flat_map(|name| [run.join(name), run.join(format!("{name}.h5"))]);
        named.chain(genomes.into_iter().flatten()).find(is_matrix)
    };
    let of_kind =
        |kind| [folder.to_owned(), folder.join("outs")].into_iter().find_map(|run| in_run(run, kind));
    Ok([(FILTERED, "filtered_gene_bc_matrices"), (RAW, "raw_gene_bc_matrices")].into_iter().find_map(of_kind))
}

/// The folder's shards or FCS files, or else its samples of cells. There is at least one. Also gives the subfolders
/// beside such samples that have none.
fn files_in(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    search(folder, DEEPEST_FOLDER, &mut found).map_err(|cause| unreadable(folder, cause))?;
    lakehouse::keep_current(folder, &mut found)?;
    if found.is_empty() {
        for path in entries(folder).map_err(|cause| unreadable(folder, cause))? {
            if path.is_dir() {
                match matrix_of(&path)? {
                    Some(matrix) => found.push(matrix),
                    None => skipped.push(path),
                }
            } else if CELL_EXTENSIONS.contains(&extension(&path).as_str()) {
                found.push(path);
            }
        }
    }
    skipped.sort();
    found.sort_by_cached_key(|file| natural_order(file.as_os_str().as_encoded_bytes()));
    let Some(first) = found.first() else {
        let cause = "the folder has no matrix.mtx, and no 10x, AnnData, Loom, Parquet, Arrow or FCS files";
        return Err(Error::new(folder, cause).with_help("name the files, as in FOLDER/*.csv"));
    };
    // An earlier result may lie among the samples.
    if let Some(other) = found.iter().find(|other| ending(other) != ending(first)) {
        let kinds = [first, other].map(|path| ending(path).replace('/', "10x"));
        return Err(Error::new(folder, format!("the folder has both {} and {} files", kinds[0], kinds[1]))
            .with_help(format!("name the files, as in FOLDER/*{}", ending(first))));
    }
    Ok((found, skipped))
}

fn ending(path: &Path) -> String {
    if path.is_dir() && !zarr::is_store(path) { "/".to_owned() } else { format!(".{}", extension(path)) }
}

/// Whether it is named as a shard or an FCS file is.
fn is_rows(path: &Path) -> bool {
    SHARD_EXTENSIONS.iter().chain(&EVENT_EXTENSIONS).any(|known| *known == extension(path))
}

/// Writers of shards and systems mark their own files so.
fn is_hidden(name: &OsStr) -> bool {
    name.to_string_lossy().starts_with(['.', '_'])
}

/// Without the hidden ones.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !is_hidden(&entry.file_name()));
    Ok(entries.iter().map(std::fs::DirEntry::path).collect())
}

/// Only partitions (`year=2024`) are entered.
fn search(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for path in entries(folder)? {
        let is_partition = path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'='));
        if !path.is_dir() && is_rows(&path) {
            found.push(path);
        } else if path.is_dir() && is_partition && depth > 0 {
            search(&path, depth - 1, found)?;
        }
    }
    Ok(())
}
