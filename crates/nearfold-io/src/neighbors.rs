//! The neighbour file: an NPZ archive of two arrays of one shape, `indices` and `distances`.
//!
//! If they are of only some of an input's rows, a third array tells that choice of rows from another.

use std::io::{self, Seek, Write};
use std::path::Path;

use crate::error::{Error, Parsed, Result};
use crate::formats::array::{Archive, NpzWriter};
use crate::source::Source;

const DROPPED: &str = "dropped_checksum";

/// Neighbour lists as the file holds them: any order, 0- or 1-based, with or without the row itself.
#[derive(Debug, PartialEq)]
pub struct NeighborLists {
    pub rows: usize,
    pub per_row: usize,
    pub indices: Vec<i64>,
    pub distances: Vec<f32>,
    /// A [checksum](crate::MapRecord::checksum) of the input's rows that they lack.
    pub dropped: Option<u32>,
}

pub fn read_neighbors(path: &Path) -> Result<NeighborLists> {
    let source = Source::open(path)?;
    parse(source).map_err(|cause| {
        Error::new(path, cause)
            .with_help("write it with `nearfold knn`, or with numpy.savez(file, indices=..., distances=...)")
    })
}

fn parse(source: Source) -> Parsed<NeighborLists> {
    let mut archive = Archive::new(source, &Default::default())?;
    let (shape, indices) = archive
        .numbers("indices", "a whole number", |value| (value.fract() == 0.0).then_some(value as i64))?;
    // Infinity marks a missing neighbour, so a finite distance must not turn into it.
    let (distance_shape, distances) = archive.numbers("distances", "a 32-bit float", |value| {
        ((value as f32).is_finite() || !value.is_finite()).then_some(value as f32)
    })?;
    if shape != distance_shape {
        return Err(format!("`indices` has shape {shape:?} but `distances` has shape {distance_shape:?}"));
    }
    let dropped = archive.numbers(DROPPED, "a number", |value| Some(value as u32)).ok();
    let dropped = dropped.and_then(|(_, values)| values.first().copied());
    Ok(NeighborLists { rows: shape[0], per_row: shape[1], indices, distances, dropped })
}

/// Writes `indices` as int64 and `distances` as float32, both `shape[0]` rows of `shape[1]` entries.
pub fn write_neighbors(
    writer: impl Write + Seek,
    shape: [usize; 2],
    indices: impl IntoIterator<Item = i64>,
    distances: impl IntoIterator<Item = f32>,
    dropped: Option<u32>,
) -> io::Result<()> {
    let mut archive = NpzWriter::new(writer);
    archive.add("indices", "<i8", &shape, indices.into_iter().map(i64::to_le_bytes))?;
    archive.add("distances", "<f4", &shape, distances.into_iter().map(f32::to_le_bytes))?;
    if let Some(checksum) = dropped {
        archive.add(DROPPED, "<u4", &[1], [checksum.to_le_bytes()])?;
    }
    archive.finish()
}
