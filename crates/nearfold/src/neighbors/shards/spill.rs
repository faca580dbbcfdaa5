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
    file: Mutex<File>,
    /// The rows written so far.
    rows: usize,
    /// For each shard, the file's rows that are its own: a run from each block of the input.
    runs: Vec<Vec<Range<usize>>>,
}

impl Spill {
    pub fn create(folder: PathBuf, shards: usize) -> Result<Self> {
        match tempfile::tempfile_in(&folder) {
            Ok(file) => Ok(Self { folder, file: file.into(), rows: 0, runs: vec![Vec::new(); shards] }),
            Err(cause) => Err(failed(&folder, "made", &cause)),
        }
    }

    /// Adds to each shard the rows of the `block` that have `joined` it.
    pub fn append(&mut self, block: MatrixView<'_>, joined: &[Vec<u32>]) -> Result<()> {
        for (runs, joined) in self.runs.iter_mut().zip(joined).filter(|shard| !shard.1.is_empty()) {
            runs.push(self.rows..self.rows + joined.len());
            self.rows += joined.len();
        }
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut writer = BufWriter::with_capacity(WRITTEN_BYTES, file);
        let written = joined
            .iter()
            .flatten()
            .try_for_each(|&row| writer.write_all(bytemuck::cast_slice(block.row(row as usize))));
        written.and_then(|()| writer.flush()).map_err(|cause| failed(&self.folder, "written", &cause))
    }

    /// Fills `values` with these stretches of a shard's rows.
    pub fn read(
        &self,
        (shard, stretches): (usize, &[Range<usize>]),
        columns: usize,
        values: &mut [f32],
    ) -> Result<()> {
        let (mut file, row_bytes) =
            (self.file.lock().unwrap_or_else(PoisonError::into_inner), size_of::<f32>() * columns);
        let mut rest: &mut [u8] = bytemuck::cast_slice_mut(values);
        for stretch in stretches {
            let mut before = 0;
            for run in &self.runs[shard] {
                let [first, end] =
                    [stretch.start, stretch.end].map(|edge| edge.saturating_sub(before).min(run.len()));
                before += run.len();
                let place =
                    rest.split_off_mut(..(end - first) * row_bytes).expect("there is room for the rows");
                let start = SeekFrom::Start(((run.start + first) * row_bytes) as u64);
                file.seek(start)
                    .and_then(|_| file.read_exact(place))
                    .map_err(|cause| failed(&self.folder, "read", &cause))?;
            }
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
