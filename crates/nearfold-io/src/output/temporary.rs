//! The file that an output is written to before it gets its name.

use std::fs::OpenOptions;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

pub(super) fn temporary(destination: &Path, options: &mut OpenOptions) -> io::Result<NamedTempFile> {
    let folder = destination.parent().unwrap_or(destination);
    options.read(true).write(true).create_new(true);
    tempfile::Builder::new().prefix(".nearfold-").make_in(folder, |path| options.open(path))
}
