//! What a path says about its file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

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

/// The files' names without their extensions, or the whole paths if those would not tell them apart.
pub(crate) fn sample_names(files: &[PathBuf]) -> Vec<String> {
    let stem = |path: &PathBuf| {
        let path = uncompressed(path);
        let stem = if path.is_dir() { path.file_name() } else { path.file_stem() };
        stem.unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    };
    let stems: Vec<_> = files.iter().map(stem).collect();
    if stems.iter().collect::<HashSet<_>>().len() == stems.len() {
        return stems;
    }
    files.iter().map(|path| path.to_string_lossy().into_owned()).collect()
}
