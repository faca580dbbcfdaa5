//! Files as people save them give the right values, or an error that names the cause.

mod annotations;
mod arrays;
mod choosing;
mod chunks;
mod containers;
mod counts;
mod cytometry;
mod damage;
mod invariants;
mod lakehouse;
mod metadata;
mod offsets;
mod pooling;
mod samples;
mod sparse;
mod spellings;
mod spilling;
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

    /// Reads these of its files, which are separated by spaces.
    fn read(&self, names: &str, options: &ReadOptions) -> Result<Dataset> {
        let paths = Vec::from_iter(names.split(' ').map(|name| self.path(name)));
        nearfold_io::read(&paths[0], &paths[1..], options)
    }

    /// Writes a 10x folder. A feature is a symbol, or an id and a symbol with a colon between.
    fn tenx(&self, name: &str, features: &str, cells: &[impl AsRef<[f32]>]) {
        std::fs::create_dir_all(self.path(name)).unwrap();
        let line = |feature: &str| match feature.split_once(':') {
            Some((id, symbol)) => format!("{id}\t{symbol}\n"),
            None => format!("id-{feature}\t{feature}\n"),
        };
        self.file(&format!("{name}/features.tsv"), String::from_iter(features.split(' ').map(line)));
        self.file(
            &format!("{name}/barcodes.tsv"),
            String::from_iter((0..cells.len()).map(|at| format!("c{at}\n"))),
        );
        let mut entries = Vec::new();
        for (cell, counts) in (1..).zip(cells) {
            let stored = (1..).zip(counts.as_ref()).filter(|(_, count)| **count != 0.0);
            entries.extend(stored.map(|(gene, count)| format!("{gene} {cell} {count}\n")));
        }
        let size = format!("{} {} {}", features.split(' ').count(), cells.len(), entries.len());
        let text = format!("%%MatrixMarket matrix coordinate real general\n{size}\n{}", entries.concat());
        self.file(&format!("{name}/matrix.mtx"), text);
    }
}

/// A carried column or the labels.
#[track_caller]
fn cells<'a>(data: &'a Dataset, name: &str) -> &'a [String] {
    let found = data.text().into_iter().find(|column| column.name == name);
    &found.unwrap_or_else(|| panic!("no {name} in {}", data.describe())).cells
}

fn strings(words: &str) -> Vec<String> {
    words.split(' ').map(str::to_owned).collect()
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
