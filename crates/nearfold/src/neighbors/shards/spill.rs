//! The shards' rows in a temporary file. It has no name, so no other user can open it, and it ends with the process.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use nearfold_core::{Error, MatrixView, Result};

/// Enough to make the cost of a call to the system small.
const WRITTEN_BYTES: usize = 1 << 18;

pub(super) struct Spill {
    folder: PathBuf,
    /// With the number of rows in it.
    file: Mutex<(File, usize)>,
}

impl Spill {
    pub fn create(folder: PathBuf) -> Result<Self> {
        let file = tempfile::tempfile_in(&folder).map_err(|cause| failed(&folder, "made", &cause))?;
        // Without a name it is private even on a file system that knows no modes.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        Ok(Self { folder, file: Mutex::new((file, 0)) })
    }

    /// Writes the listed `rows` of the `block`, and returns the number of rows before them.
    pub fn append<'r>(
        &self,
        block: MatrixView<'_>,
        mut rows: impl Iterator<Item = &'r u32>,
    ) -> Result<usize> {
        let (file, count) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut writer, before) = (BufWriter::with_capacity(WRITTEN_BYTES, file), *count);
        let written = rows.try_for_each(|&row| {
            *count += 1;
            writer.write_all(bytemuck::cast_slice(block.row(row as usize)))
        });
        written.and_then(|()| writer.flush()).map_err(|cause| failed(&self.folder, "written", &cause))?;
        Ok(before)
    }

    /// Fills `values` with these `runs` of rows.
    pub fn read(
        &self,
        runs: impl Iterator<Item = Range<usize>>,
        columns: usize,
        values: &mut [f32],
    ) -> Result<()> {
        let (file, _) = &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut rest, row_bytes) = (bytemuck::cast_slice_mut::<f32, u8>(values), size_of::<f32>() * columns);
        for run in runs.filter(|run| !run.is_empty()) {
            let place = rest.split_off_mut(..run.len() * row_bytes).expect("there is room for the rows");
            let read = file
                .seek(SeekFrom::Start((run.start * row_bytes) as u64))
                .and_then(|_| file.read_exact(place));
            read.map_err(|cause| failed(&self.folder, "read", &cause))?;
        }
        Ok(())
    }
}

fn failed(folder: &std::path::Path, action: &str, cause: &io::Error) -> Error {
    Error::Spill(format!(
        "a temporary file in {} cannot be {action}: {cause}; the search needs room for several times the data, so set \
         temp_dir to a folder with that",
        folder.display()
    ))
}
