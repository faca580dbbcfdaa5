//! Atomic output: every file of a run is written beside its destination, then all are renamed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::error::{Error, Result, unwritable};
use crate::formats::{tenx, zarr};
use crate::input::folders;
use crate::paths::{extension, is_standard_input};

#[cfg(unix)]
use super::permissions::create_beside;

/// The position of the path's extension in `known`.
pub fn require_extension(path: &Path, known: &[&str]) -> Result<usize> {
    let found = extension(path);
    known.iter().position(|known| *known == found).ok_or_else(|| {
        Error::new(path, "this output cannot be written with this extension")
            .with_help(format!("end the name in .{}", known.join(" or .")))
            .usage()
    })
}

/// A temporary file, and its destination.
type Staged = (TempPath, PathBuf);

/// The files of one run. Clones share them, so that another thread can abandon the run.
#[derive(Clone, Default)]
pub struct Outputs {
    staged: Arc<Mutex<Vec<Staged>>>,
    /// The files that the run reads, through any links.
    inputs: Arc<[PathBuf]>,
    /// The folders that were given as inputs.
    folders: Arc<[PathBuf]>,
    /// The folders of the Zarr stores that the run reads.
    stores: Arc<[PathBuf]>,
}

impl Outputs {
    /// Outputs that are open to nobody who cannot read these files, or the files in these folders.
    pub fn of_inputs(inputs: &[&Path]) -> Self {
        let files = inputs.iter().flat_map(|&input| folders::expand([input]).unwrap_or_default());
        let mut stores = Vec::new();
        let files = files.flat_map(|path| match path {
            _ if is_standard_input(&path) => vec!["/dev/stdin".into()],
            _ if path.is_dir() && zarr::is_store(&path) => files_of_store(&path, &mut stores),
            _ if path.is_dir() => tenx::files_in(&path),
            _ => vec![path],
        });
        let files = files.filter_map(|file| file.canonicalize().ok()).collect();
        let folders =
            inputs.iter().filter(|input| input.is_dir()).filter_map(|input| input.canonicalize().ok());
        Self { inputs: files, folders: folders.collect(), stores: stores.into(), ..Self::default() }
    }

    /// Refuses, before the long work, outputs that cannot be written or that would replace an input or
    /// each other.
    pub fn check(&self, outputs: &[&Path]) -> Result<()> {
        let inputs: HashSet<_> = self.inputs.iter().filter_map(|input| identity(input)).collect();
        let mut earlier = HashSet::new();
        for path in outputs {
            let destination = resolve(path).map_err(|cause| unwritable(path, cause))?;
            let clash = |cause| Err(Error::new(path, cause).with_help("choose another name").usage());
            if identity(&destination).is_some_and(|file| inputs.contains(&file)) {
                return clash("this output would replace an input");
            }
            let misplaced =
                |cause| Err(Error::new(path, cause).with_help("write it outside that folder").usage());
            if self.stores.iter().any(|store| destination.starts_with(store)) {
                return misplaced("this output would lie inside a Zarr store that is an input");
            }
            if self.folders.iter().any(|folder| folders::would_read(folder, &destination)) {
                return misplaced("this output would be read as a part of the input folder on the next run");
            }
            if !earlier.insert(destination.clone()) {
                return clash("two outputs have this path");
            }
            create_beside(&destination, &[]).map_err(|cause| unwritable(path, cause))?;
        }
        Ok(())
    }

    /// Writes the contents of `path` under a temporary name.
    pub fn stage(
        &self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<()> {
        let attempt = || {
            let mut writer = BufWriter::new(self.create(path)?.0);
            write(&mut writer)?;
            close(writer)
        };
        attempt().map_err(|cause| unwritable(path, cause))
    }

    /// An empty file, and its temporary name, that becomes `path` on commit.
    pub(crate) fn create(&self, path: &Path) -> io::Result<(File, PathBuf)> {
        let destination = resolve(path)?;
        let mut staged = self.lock();
        let (file, temporary) = create_beside(&destination, &self.inputs)?.into_parts();
        let name = temporary.to_path_buf();
        staged.push((temporary, destination));
        Ok((file, name))
    }

    /// Gives every staged file its final name.
    pub fn commit(&self) -> Result<()> {
        for (temporary, destination) in self.lock().drain(..) {
            temporary.persist(&destination).map_err(|failure| unwritable(&destination, failure.error))?;
        }
        Ok(())
    }

    /// Deletes the staged files, and keeps other threads from staging or committing while `then` runs.
    pub fn abandon(&self, then: impl FnOnce()) {
        let mut staged = self.lock();
        staged.clear();
        then();
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Staged>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A store may have a million chunks, so of each of its `folders` this gives one file for each kind of access.
fn files_of_store(store: &Path, folders: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    zarr::walk(store, |folder, files| {
        let mut kinds = HashSet::new();
        let differs =
            |(path, file): &(PathBuf, fs::Metadata)| kinds.insert(access(file)) || path.is_symlink();
        found.extend(files.into_iter().filter(differs).map(|(path, _)| path));
        folders.push(folder.to_owned());
    });
    found
}

#[cfg(unix)]
fn access(file: &fs::Metadata) -> (u32, u32) {
    use std::os::unix::fs::MetadataExt;
    (file.mode(), file.gid())
}

#[cfg(not(unix))]
fn access(file: &fs::Metadata) -> bool {
    file.permissions().readonly()
}

/// A full disk may show only now, and a crash must not leave the final name on an empty file.
pub(crate) fn close(writer: BufWriter<File>) -> io::Result<()> {
    writer.into_inner()?.sync_all()
}

/// The absolute path that a write to `path` reaches, through any links.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => Err(io::Error::other("it is not an ordinary file")),
        Ok(existing) if existing.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(_) => path.canonicalize(),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(cause)?;
            let missing = |_| io::Error::other(format!("there is no folder {}", folder.display()));
            Ok(folder.canonicalize().map_err(missing)?.join(name))
        }
        Err(cause) => Err(cause),
    }
}

/// What is the same for all names of a file: hard links, mounts, and another case where that is ignored.
#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Without modes, a file takes its permissions from its folder.
#[cfg(not(unix))]
fn create_beside(destination: &Path, _inputs: &[PathBuf]) -> io::Result<tempfile::NamedTempFile> {
    super::temporary::temporary(destination, &mut fs::OpenOptions::new())
}
