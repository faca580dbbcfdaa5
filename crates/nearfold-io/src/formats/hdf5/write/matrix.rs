//! Streams a dataset's matrix into `X`, a few rows at a time, with the values that were read.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::path::Path;

use bytemuck::cast_slice;

use super::array_writer::{ArrayWriter, Number};
use super::element::{Content, Element};
use crate::data::{Dataset, SparseRows};

/// About so many entries are held at a time.
const BLOCK_ENTRIES: usize = 1 << 20;

/// Limits a block of full rows that follows many empty ones.
const BLOCK_ROWS: usize = 1 << 12;

pub(super) struct MatrixStream {
    writer: ArrayWriter,
    number: Number,
    shape: [usize; 2],
    sparse: Option<SparseParts>,
}

/// What waits until all values are written.
struct SparseParts {
    offsets: Vec<u64>,
    /// A file without a name.
    indices: BufWriter<File>,
}

impl MatrixStream {
    /// The `first` chunk decides how all are stored. Scratch space is taken from the `folder`.
    pub(super) fn new(file: File, folder: &Path, first: &Dataset) -> io::Result<Self> {
        let is_precise = first.origin().is_some() || !first.precise_columns().is_empty();
        let spool = || {
            io::Result::Ok(SparseParts {
                offsets: vec![0],
                indices: BufWriter::new(tempfile::tempfile_in(folder)?),
            })
        };
        Ok(Self {
            writer: ArrayWriter::new(file)?,
            number: if is_precise { Number::Double } else { Number::Single },
            shape: [0, first.columns()],
            sparse: first.is_sparse().then(spool).transpose()?,
        })
    }

    pub(super) fn write(&mut self, data: &Dataset) -> io::Result<()> {
        let (mut first, mut step) = (0, BLOCK_ENTRIES.div_ceil(data.columns()));
        while first < data.rows() {
            let rows = first..data.rows().min(first + step);
            first = rows.end;
            if self.sparse.is_none() && !data.is_sparse() {
                self.write_dense(data, rows.clone(), &data.dense_rows(rows))?;
                continue;
            }
            let written = data.with_sparse_rows(rows.clone(), |block| self.write_sparse(data, rows, block));
            // Blocks grow to suit the rows, but slowly, in case the first ones were nearly empty.
            let entries = written.map_err(io::Error::other)??;
            step = (step * BLOCK_ENTRIES / entries.max(1)).clamp(1, 2 * step).min(BLOCK_ROWS);
        }
        self.shape[0] += data.rows();
        Ok(())
    }

    fn write_dense(&mut self, data: &Dataset, rows: Range<usize>, values: &[f32]) -> io::Result<()> {
        if self.number == Number::Single {
            return self.writer.file.write_all(cast_slice(values));
        }
        let places = rows.flat_map(|row| (0..data.columns()).map(move |column| (row, column)));
        let exact = places.zip(values).map(|((row, column), &value)| data.unrounded(value, row, column));
        self.writer.file.write_all(cast_slice(&Vec::from_iter(exact)))
    }

    /// Gives the number of entries that it wrote.
    fn write_sparse(
        &mut self,
        data: &Dataset,
        rows: Range<usize>,
        block: SparseRows<'_>,
    ) -> io::Result<usize> {
        let SparseRows { offsets, indices, values } = block;
        let spans = || offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        let Some(parts) = &mut self.sparse else {
            let mut dense = vec![0.0; rows.len() * data.columns()];
            block.scatter(&mut dense, data.columns());
            return self.write_dense(data, rows, &dense).map(|()| dense.len());
        };
        let (all, before) =
            (offsets[0] as usize..offsets[rows.len()] as usize, parts.offsets[parts.offsets.len() - 1]);
        parts.offsets.extend(offsets[1..].iter().map(|end| before + end - offsets[0]));
        parts.indices.write_all(cast_slice(&indices[all.clone()]))?;
        if self.number == Number::Single {
            self.writer.file.write_all(cast_slice(&values[all.clone()]))?;
        } else {
            let exact = rows.zip(spans()).flat_map(|(row, span)| {
                span.map(move |at| data.unrounded(values[at], row, indices[at] as usize))
            });
            self.writer.file.write_all(cast_slice(&Vec::from_iter(exact)))?;
        }
        Ok(all.len())
    }

    /// Leaves a valid file, and gives what it still lacks of `X`.
    pub(super) fn finish(self) -> io::Result<Element> {
        let Self { mut writer, number, shape, sparse } = self;
        let Some(SparseParts { offsets, indices }) = sparse else {
            writer.end_array("X", number, &shape.map(|length| length as u64))?;
            return writer.finish().map(|()| Element::new("array", Content::Written));
        };
        let (entries, mut indices) = (offsets[shape[0]], indices.into_inner()?);
        writer.end_array("X/data", number, &[entries])?;
        // SciPy needs indices and offsets of one signed type.
        let bytes = if entries.max(shape[1] as u64) > i32::MAX as u64 { 8 } else { 4 };
        let integer = Number::Integer { bytes, is_signed: true };
        indices.rewind()?;
        if bytes == 4 {
            io::copy(&mut indices, &mut writer.file)?;
        } else {
            widen(indices, entries as usize, &mut writer.file)?;
        }
        writer.end_array("X/indices", integer, &[entries])?;
        offsets.iter().try_for_each(|offset| writer.file.write_all(&offset.to_le_bytes()[..bytes.into()]))?;
        writer.end_array("X/indptr", integer, &[offsets.len() as u64])?;
        writer.finish().map(|()| Element::sparse(shape, [(); 3].map(|()| Element::plain(Content::Written))))
    }
}

/// Copies so many `u32` as `u64`.
fn widen(mut narrow: impl Read, count: usize, wide: &mut impl Write) -> io::Result<()> {
    let mut block = vec![0_u32; BLOCK_ENTRIES];
    for first in (0..count).step_by(BLOCK_ENTRIES) {
        block.truncate(count - first);
        narrow.read_exact(bytemuck::cast_slice_mut(&mut block))?;
        wide.write_all(cast_slice(&Vec::from_iter(block.iter().map(|&index| u64::from(index)))))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_keep_their_values_when_widened_across_blocks() {
        let narrow = Vec::from_iter((0..BLOCK_ENTRIES as u32 + 3).map(|index| u32::MAX - index));
        let mut wide = Vec::new();
        widen(cast_slice::<_, u8>(&narrow), narrow.len(), &mut wide).unwrap();
        assert!(wide.into_iter().eq(narrow.into_iter().flat_map(|index| u64::from(index).to_le_bytes())));
    }
}
