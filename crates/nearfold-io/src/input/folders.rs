//! Turns the paths that the user gave into the files to read: a folder stands for its shards or samples.

use std::io;
use std::path::{Path, PathBuf};

use super::lakehouse;
use crate::error::{Error, Result, unreadable};
use crate::formats::{tenx, zarr};
use crate::paths::{extension, is_standard_input};

const POOLED_EXTENSIONS: [&str; 5] = ["parquet", "arrow", "feather", "fcs", "lmd"];

/// Deeper than any partitioned data set. It also stops a loop of symbolic links.
const DEEPEST_FOLDER: usize = 8;

/// Any folder in the result is a 10x folder or a Zarr store.
pub(crate) fn expand<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if is_standard_input(path) && files.iter().any(|earlier: &PathBuf| is_standard_input(earlier)) {
            return Err(Error::new(path, "it can be read only once").usage());
        }
        if is_standard_input(path)
            || !path.is_dir()
            || zarr::is_store(path)
            || !tenx::matrices_in(path)?.is_empty()
        {
            files.push(path.to_owned());
            continue;
        }
        let mut found = Vec::new();
        search(path, DEEPEST_FOLDER, &mut found).map_err(|cause| unreadable(path, cause))?;
        lakehouse::keep_current(path, &mut found)?;
        found.sort_by_cached_key(|file| natural_order(file));
        let Some(first) = found.first() else {
            return Err(Error::new(path, "the folder has no matrix.mtx, and no Parquet, Arrow or FCS files")
                .with_help("name the files, as in FOLDER/*.csv"));
        };
        if let Some(other) = found.iter().find(|other| extension(other) != extension(first)) {
            let (first, other) = (extension(first), extension(other));
            return Err(Error::new(path, format!("the folder has both .{first} and .{other} files"))
                .with_help(format!("name the files, as in FOLDER/*.{first}")));
        }
        files.extend(found);
    }
    Ok(files)
}

fn search(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        // Writers of shards mark their own files in this way. Only partitions (`year=2024`) are entered.
        if name.starts_with(['.', '_']) {
            continue;
        } else if !path.is_dir() && POOLED_EXTENSIONS.contains(&extension(&path).as_str()) {
            found.push(path);
        } else if path.is_dir() && name.contains('=') && depth > 0 {
            search(&path, depth - 1, found)?;
        }
    }
    Ok(())
}

/// A key under which `part-2` comes before `part-10`.
fn natural_order(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let runs = path.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}
