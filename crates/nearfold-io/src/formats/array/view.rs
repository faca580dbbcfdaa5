//! A binary array's bytes, seen as rows and columns.

use std::ops::Range;

use super::element::Element;
use crate::error::Parsed;
use crate::source::Source;

/// The first dimension gives the rows, and the others are flattened in C order: an image becomes its pixels.
pub(crate) struct Array {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) element: Element,
    pub(super) shape: Vec<usize>,
    column_major: bool,
    pub(super) data: Source,
}

impl Array {
    /// Checks the shape against the bytes from `start` on, so that no later step trusts a false size.
    pub(super) fn new(
        element: Element,
        shape: &[u64],
        column_major: bool,
        source: &Source,
        start: usize,
    ) -> Parsed<Self> {
        let length = source.len() - start;
        let size =
            shape.iter().try_fold(element.size as u64, |size, &length| size.checked_mul(length.max(1)));
        let size = size.map(|size| if shape.contains(&0) { 0 } else { size });
        let data = source.part(start, length).filter(|_| size == Some(length as u64)).ok_or_else(|| {
            let shape = shape.iter().map(u64::to_string).collect::<Vec<_>>().join(" x ");
            let size = element.size;
            format!("the header promises {shape} values of {size} bytes, but {length} bytes follow it")
        })?;
        let shape: Vec<_> = shape.iter().map(|&length| length as usize).collect();
        let (rows, columns) = (shape.first().copied().unwrap_or(1), shape.iter().skip(1).product());
        let column_major = column_major && shape.iter().filter(|&&length| length > 1).count() > 1;
        // An empty array's other dimensions cannot be checked against its bytes.
        let (rows, columns) = if length == 0 { (0, 0) } else { (rows, columns) };
        Ok(Self { rows, columns, element, shape, column_major, data })
    }

    #[inline]
    pub(super) fn item(&self, row: usize, column: usize) -> &[u8] {
        let index = if self.column_major {
            let (mut rest, mut transposed) = (column, 0);
            for &length in self.shape[2..].iter().rev() {
                (transposed, rest) = (transposed * length + rest % length, rest / length);
            }
            (transposed * self.shape[1] + rest) * self.rows + row
        } else {
            row * self.columns + column
        };
        &self.data[index * self.element.size..][..self.element.size]
    }

    #[inline]
    pub(super) fn number(&self, row: usize, column: usize) -> f64 {
        self.element.number(self.item(row, column))
    }

    /// A copy of some `rows`, which leaves no pages of the file in memory.
    pub(super) fn block(&self, rows: Range<usize>) -> Parsed<Self> {
        let (size, mut bytes) = (self.element.size, vec![0; rows.len() * self.columns * self.element.size]);
        if self.column_major {
            for (column, into) in bytes.chunks_exact_mut(rows.len() * size).enumerate() {
                self.data.read_unmapped((column * self.rows + rows.start) * size, into)?;
            }
        } else {
            self.data.read_unmapped(rows.start * self.columns * size, &mut bytes)?;
        }
        let shape = [&[rows.len()], &self.shape[1..]].concat();
        Ok(Self { rows: rows.len(), shape, data: bytes.into(), ..*self })
    }

    /// The first column, as text.
    pub(crate) fn texts(&self) -> Vec<String> {
        (0..self.rows).map(|row| self.element.text(self.item(row, 0))).collect()
    }

    /// These rows' bytes, if the file already holds a row-major `f32` matrix.
    pub(super) fn floats(&self, rows: &Range<usize>) -> Option<Source> {
        let row_bytes = self.columns * self.element.size;
        let part = self.data.part(rows.start * row_bytes, rows.len() * row_bytes)?;
        let is_aligned = bytemuck::try_cast_slice::<u8, f32>(&part).is_ok();
        (self.element.is_native_f32() && !self.column_major && is_aligned).then_some(part)
    }
}
