//! Files as people save them give the right values, or an error that names the cause.

mod annotations;
mod arrays;
mod chunks;
mod cytometry;
mod damage;
mod invariants;
mod lakehouse;
mod offsets;
mod samples;
mod sparse;
mod spellings;
mod tables;
mod writing;

use std::path::PathBuf;

use nearfold_io::{Dataset, ReadOptions, Result};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

fn read_as(name: &str, contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset> {
    let options = ReadOptions { threads: Some(2), ..options.clone() };
    nearfold_io::read(&Folder::new().file(name, contents), &[] as &[PathBuf], &options)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, expected: &str) {
    let Err(error) = result else { panic!("accepted, but expected: {expected}") };
    let message = format!("{error}; {}", error.help().unwrap_or_default());
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

/// A seeded stream of bits.
fn random_bits() -> impl FnMut() -> u32 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    }
}

fn labels_of_two_rows(path: &std::path::Path) -> nearfold_io::Result<nearfold_io::TextColumn> {
    let mut data = read_as("t.csv", "x\n1\n2\n", &ReadOptions::default())?;
    nearfold_io::attach_labels(path, &mut data, &ReadOptions::default())?;
    Ok(data.labels.unwrap())
}
