//! Writes NPZ archives.

use std::io::{self, BufWriter, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::npy::write_header;
use crate::data::dataset::Dataset;
use crate::data::sparse::Sparse;

pub(crate) struct NpzWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> NpzWriter<W> {
    pub(crate) fn new(writer: W) -> Self {
        Self(ZipWriter::new(writer))
    }

    pub(crate) fn add<const SIZE: usize>(
        &mut self,
        name: &str,
        dtype: &str,
        shape: &[usize],
        items: impl IntoIterator<Item = [u8; SIZE]>,
    ) -> io::Result<()> {
        // A fixed date, so that one seed gives the same bytes.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::default())
            .large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let mut writer = BufWriter::new(&mut self.0);
        write_header(&mut writer, dtype, shape)?;
        items.into_iter().try_for_each(|item| writer.write_all(&item))?;
        writer.flush()
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        Ok(self.0.finish().map(drop)?)
    }
}

/// Writes what `scipy.sparse.load_npz` reads.
pub fn write_sparse(writer: impl Write + Seek, matrix: &Sparse) -> io::Result<()> {
    let mut archive = with_structure(writer, matrix)?;
    archive.add(
        "data",
        "<f4",
        &[matrix.values.len()],
        matrix.values.iter().map(|value| value.to_le_bytes()),
    )?;
    archive.finish()
}

/// As [`write_sparse`] for the `matrix` of `data`, in `f64` if a column needs its digits.
pub fn write_sparse_dataset(writer: impl Write + Seek, matrix: &Sparse, data: &Dataset) -> io::Result<()> {
    if data.precise_columns().is_empty() {
        return write_sparse(writer, matrix);
    }
    let mut archive = with_structure(writer, matrix)?;
    let exact = |row| matrix.row(row).map(move |(column, _)| data.exact(row, column).to_le_bytes());
    archive.add("data", "<f8", &[matrix.values.len()], (0..matrix.rows()).flat_map(exact))?;
    archive.finish()
}

/// An archive that lacks only the values.
fn with_structure<W: Write + Seek>(writer: W, matrix: &Sparse) -> io::Result<NpzWriter<W>> {
    let Sparse { offsets, indices, columns, .. } = matrix;
    let mut archive = NpzWriter::new(writer);
    archive.add("format", "|S3", &[], [*b"csr"])?;
    archive.add(
        "shape",
        "<i8",
        &[2],
        [matrix.rows(), *columns].map(|length| (length as u64).to_le_bytes()),
    )?;
    archive.add("indptr", "<i8", &[offsets.len()], offsets.iter().map(|offset| offset.to_le_bytes()))?;
    archive.add(
        "indices",
        "<i8",
        &[indices.len()],
        indices.iter().map(|&index| u64::from(index).to_le_bytes()),
    )?;
    Ok(archive)
}
