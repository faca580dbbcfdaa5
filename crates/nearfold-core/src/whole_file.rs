//! Writes a file so that it is never seen half written.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Has `write` fill a temporary file, which then takes the name `path`. A link is followed, and a file that is replaced
/// keeps its permissions.
pub fn write_whole<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let file =
        tempfile::Builder::new().prefix(".nearfold-").make_in(folder, |path| File::create_new(path))?;
    if let Ok(existing) = path.metadata() {
        if existing.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    let mut writer = BufWriter::new(file.as_file());
    let outcome = write(&mut writer)?;
    writer.into_inner()?.sync_all()?;
    file.persist(&path)?;
    Ok(outcome)
}
