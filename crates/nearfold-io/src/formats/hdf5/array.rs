//! HDF5's datasets as columns and matrices of numbers or text, whatever their stored type.

use hdf5_pure::{Datatype, DatatypeByteOrder, Layout};
use rayon::prelude::*;

use crate::data::{ColumnType, Entries, MIN_RESIDUAL_ENTRY, Residuals, needs_residual, try_allocate};
use crate::error::{Parsed, quoted};
use crate::formats::array::{Element, Kind, index};
use crate::options::ReadOptions;
use crate::source::Source;

/// This many bytes are decoded at a time, so that a matrix is not held twice.
const SLAB_BYTES: usize = 1 << 24;

/// Deflate, the strongest filter that is read, shrinks data by at most 1,032 times.
const MAX_COMPRESSION: u64 = 1100;

fn element(datatype: &Datatype) -> Option<Element> {
    let (kind, size, order) = match datatype {
        Datatype::FixedPoint { size, byte_order, layout } => {
            (if layout.signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
        }
        Datatype::FloatingPoint { size, byte_order, .. } => (Kind::Float, size, byte_order),
        Datatype::String { size, .. } => (Kind::Bytes, size, &DatatypeByteOrder::LittleEndian),
        Datatype::Enumeration { size, members, .. } if members.iter().any(|member| member.name == "TRUE") => {
            (Kind::Bool, size, &DatatypeByteOrder::LittleEndian)
        }
        _ => return None,
    };
    Element::new(kind, *size as usize, *order == DatatypeByteOrder::BigEndian)
}

pub(super) struct Array<'a> {
    path: String,
    pub(super) shape: Vec<usize>,
    /// `None` for strings of varying length, and for what is not read.
    pub(super) element: Option<Element>,
    dataset: hdf5_pure::Dataset,
    record_bytes: usize,
    /// The bytes of each record that are this array's.
    field: std::ops::Range<usize>,
    source: &'a Source,
}

impl<'a> Array<'a> {
    /// The `dataset` at `path`, or one `field` of its records.
    pub(super) fn new(
        path: &str,
        dataset: hdf5_pure::Dataset,
        field: Option<&str>,
        source: &'a Source,
    ) -> Parsed<Self> {
        let (shape, mut datatype) =
            (dataset.shape().map_err(failed(path))?, dataset.datatype().map_err(failed(path))?);
        let claimed = shape
            .iter()
            .try_fold(u64::from(datatype.type_size()), |size, &length| size.checked_mul(length.max(1)));
        if claimed.is_none_or(|bytes| bytes / MAX_COMPRESSION > source[..].len() as u64) {
            return Err(format!(
                "{} claims a shape of {shape:?}, which the file is too short to hold",
                quoted(path)
            ));
        }
        let mut shape: Vec<_> = shape.into_iter().map(|length| length as usize).collect();
        let (record_bytes, mut offset) = (datatype.type_size() as usize, 0);
        if let Some(field) = field {
            let absent = || format!("there is no {}", quoted(path));
            let Datatype::Compound { members, .. } = datatype else { return Err(absent()) };
            let member = members.into_iter().find(|member| member.name == field).ok_or_else(absent)?;
            (offset, datatype) = (member.byte_offset as usize, member.datatype);
        }
        let field = offset..offset.saturating_add(datatype.type_size() as usize);
        if field.is_empty() || field.end > record_bytes {
            return Err(format!("the type of {} is damaged", quoted(path)));
        }
        if let Datatype::Array { base_type, dimensions } = datatype {
            shape.extend(dimensions.iter().map(|&length| length as usize));
            datatype = *base_type;
        }
        let (path, element) = (path.to_owned(), element(&datatype));
        Ok(Self { path, shape, element, dataset, record_bytes, field, source })
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.element.is_some_and(|element| !element.is_text())
    }

    /// Whether it has one number or text in each place of one dimension.
    pub(super) fn is_column(&self) -> bool {
        let has_fields = matches!(self.dataset.datatype(), Ok(Datatype::Compound { .. }));
        self.shape.len() == 1 && !has_fields
    }

    pub(super) fn column_type(&self) -> ColumnType {
        match self.element.map(|element| element.kind) {
            Some(Kind::Signed) => ColumnType::Integer,
            Some(Kind::Unsigned) => ColumnType::Unsigned,
            Some(Kind::Float) => ColumnType::Float,
            _ => ColumnType::Text,
        }
    }

    /// The file's own bytes, without a copy, if they are plain aligned `f32`.
    pub(super) fn mapped(&self) -> Option<Source> {
        let Ok(Layout::Contiguous { address: Some(address), .. }) = self.dataset.layout() else {
            return None;
        };
        let bytes =
            self.source.part(address as usize, self.shape.iter().product::<usize>() * size_of::<f32>())?;
        let is_plain = self.element?.is_native_f32()
            && self.record_bytes == size_of::<f32>()
            && has_no_user_block(self.source);
        (is_plain && bytemuck::try_cast_slice::<u8, f32>(&bytes).is_ok()).then_some(bytes)
    }

    /// Calls `take` with the bytes of a few rows at a time.
    fn for_each_slab(&self, mut take: impl FnMut(&[u8])) -> Parsed<()> {
        let stored = self.dataset.shape().map_err(failed(&self.path))?;
        let rows = stored.first().copied().unwrap_or(1);
        let row_bytes = stored.iter().skip(1).product::<u64>() as usize * self.record_bytes;
        let chunk_rows = self.dataset.chunk_shape().ok().flatten().and_then(|shape| shape.first().copied());
        // A slab of whole chunks inflates each of them once.
        let step =
            (SLAB_BYTES / row_bytes.max(1) + 1).next_multiple_of(chunk_rows.unwrap_or(1).max(1) as usize);
        for start in (0..rows).step_by(step) {
            take(&self.dataset.read_raw_rows(start, step as u64).map_err(failed(&self.path))?);
        }
        Ok(())
    }

    /// Calls `take` with a few rows at a time. Not for a field of a compound type.
    pub(super) fn for_each_slab_of_floats(&self, mut take: impl FnMut(&[f32])) -> Parsed<()> {
        let element = self.numeric_element()?;
        self.for_each_slab(|slab| {
            let items = slab.par_chunks_exact(element.size);
            take(&items.map(|item| element.number(item) as f32).collect::<Vec<_>>());
        })
    }

    /// Every element, in row-major order. Calls `visit` with each slab's bytes and its converted values.
    fn elements<T: Send>(
        &self,
        element: Element,
        convert: impl Fn(&[u8]) -> T + Sync,
        mut visit: impl FnMut(&[u8], &[T]),
    ) -> Parsed<Vec<T>> {
        let mut values = try_allocate(self.shape.iter().product(), 1)?;
        self.for_each_slab(|slab| {
            let before = values.len();
            if self.field.len() == self.record_bytes {
                values.par_extend(slab.par_chunks_exact(element.size).map(&convert));
            } else {
                let fields = slab.chunks_exact(self.record_bytes).map(|record| &record[self.field.clone()]);
                values.extend(fields.flat_map(|field| field.chunks_exact(element.size)).map(&convert));
            }
            visit(slab, &values[before..]);
        })?;
        self.whole(values)
    }

    fn whole<T>(&self, values: Vec<T>) -> Parsed<Vec<T>> {
        let is_whole = values.len() == self.shape.iter().product::<usize>();
        is_whole
            .then_some(values)
            .ok_or_else(|| format!("{} has fewer or more values than its shape says", quoted(&self.path)))
    }

    fn numeric_element(&self) -> Parsed<Element> {
        let element = self.element.filter(|_| self.is_numeric());
        element.ok_or_else(|| format!("{} does not hold numbers", quoted(&self.path)))
    }

    pub(super) fn numbers<T: Send>(&self, convert: impl Fn(f64) -> T + Sync) -> Parsed<Vec<T>> {
        let element = self.numeric_element()?;
        self.elements(element, |item| convert(element.number(item)), |_, _| ())
    }

    pub(super) fn floats(&self) -> Parsed<Vec<f32>> {
        self.numbers(|value| value as f32)
    }

    /// A matrix of `width` columns, and the residuals of rounding it to `f32`.
    pub(super) fn floats_with_residuals(
        &self,
        width: usize,
        options: &ReadOptions,
    ) -> Parsed<(Vec<f32>, Residuals)> {
        let (mut residuals, mut rows) = (Residuals::default(), 0);
        let element = self.numeric_element()?;
        if element.fits_f32() {
            return Ok((self.floats()?, residuals));
        }
        let visit = |slab: &[u8], values: &[f32]| {
            let read = |row, columns: &[usize]| {
                columns.iter().map(|column| self.number(element, slab, row * width + column)).collect()
            };
            residuals.append(rows, Residuals::of(values, width, options, read));
            rows += values.len() / width;
        };
        let values = self.elements(element, |item| element.number(item) as f32, visit)?;
        Ok((values, residuals))
    }

    /// A sparse matrix's values, and the position and `f64` value of each that needs a residual.
    pub(super) fn entries(&self) -> Parsed<Entries> {
        let (mut exact, mut before) = (Vec::new(), 0);
        let element = self.numeric_element()?;
        if element.fits_f32() {
            return Ok((self.floats()?, exact));
        }
        let visit = |slab: &[u8], values: &[f32]| {
            let large = (0..values.len()).filter(|&at| values[at].abs() >= MIN_RESIDUAL_ENTRY);
            let entries = large.map(|at| (before + at, self.number(element, slab, at)));
            exact.extend(entries.filter(|entry| needs_residual(entry.1)));
            before += values.len();
        };
        let values = self.elements(element, |item| element.number(item) as f32, visit)?;
        Ok((values, exact))
    }

    fn number(&self, element: Element, slab: &[u8], at: usize) -> f64 {
        let per_record = self.field.len() / element.size;
        let start = at / per_record * self.record_bytes + self.field.start + at % per_record * element.size;
        element.number(&slab[start..][..element.size])
    }

    /// A value that is not a valid index becomes `beyond`, which then fails the caller's range check.
    pub(super) fn indices<T: TryFrom<u64> + Copy + Send + Sync>(&self, beyond: T) -> Parsed<Vec<T>> {
        self.numbers(|value| index(value).unwrap_or(beyond))
    }

    pub(super) fn texts(&self) -> Parsed<Vec<String>> {
        match self.element {
            Some(element) => self.elements(element, |item| element.text(item), |_, _| ()),
            None if self.shape.contains(&0) => Ok(Vec::new()),
            None => self.whole(self.dataset.read_string().map_err(failed(&self.path))?),
        }
    }
}

/// Whether the addresses in the file count from its first byte.
pub(super) fn has_no_user_block(file: &[u8]) -> bool {
    file.starts_with(b"\x89HDF")
}

pub(super) fn failed(path: &str) -> impl Fn(hdf5_pure::Error) -> String {
    move |cause| format!("{} cannot be read: {cause}", quoted(path))
}
