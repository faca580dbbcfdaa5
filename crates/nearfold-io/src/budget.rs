//! How much memory a read may hold, and the temporary files that take what is beyond it.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::error::{Error, Fault, Result};

/// A matrix stays in memory up to one part in this many of what the run may take. The search needs the rest.
const SHARE: u64 = 3;

/// A piece up to this size is part of the runtime, as the program's code is, and is never refused.
const SMALL_BYTES: usize = 64 << 20;

/// The default holds everything in memory.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The bytes that the whole run may take.
    pub memory: Option<u64>,
    /// For temporary files; the system's if `None`.
    pub folder: Option<PathBuf>,
}

impl Budget {
    /// The most bytes of a matrix that stay in memory.
    pub fn share(&self) -> usize {
        self.memory.and_then(|memory| usize::try_from(memory / SHARE).ok()).unwrap_or(usize::MAX)
    }

    pub(crate) fn holds(&self, values: usize) -> bool {
        values.saturating_mul(size_of::<f32>()) <= self.share()
    }

    /// Refuses `what` cannot be read in blocks, if it takes more `bytes` than the run has.
    pub(crate) fn require(&self, bytes: usize, what: impl Display) -> std::result::Result<(), String> {
        match self.memory.filter(|&memory| bytes as u64 > memory && bytes > SMALL_BYTES) {
            Some(memory) => Err(format!(
                "{what} takes {} MiB at once, but the run may use only {} MiB of memory",
                bytes >> 20,
                memory >> 20
            )),
            None => Ok(()),
        }
    }

    fn folder(&self) -> PathBuf {
        self.folder.clone().unwrap_or_else(std::env::temp_dir)
    }

    /// Only its owner can read it, and the system removes it when it is closed, however the process ends.
    pub(crate) fn temporary_file(&self) -> Result<File> {
        let file = tempfile::tempfile_in(self.folder()).map_err(|cause| self.failure(cause))?;
        // It has no name to be opened by, so a file system that knows no modes is no reason to stop.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        Ok(file)
    }

    /// Not through a map, where a full disk would be a signal.
    pub(crate) fn write(&self, mut file: &File, bytes: &[u8]) -> Result<()> {
        file.write_all(bytes).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn failure(&self, cause: impl Display) -> Error {
        let cause = format!("the input is too large for memory, and its temporary file failed here: {cause}");
        Error::new(&self.folder(), cause)
            .with_help("choose a folder that has room with --temp-dir or TMPDIR")
            .blaming(Fault::TemporaryFile)
    }
}
