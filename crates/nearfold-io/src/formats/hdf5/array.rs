//! A store's arrays as columns and matrices of numbers or text, whatever their stored type.

use std::ops::Range;

use rayon::prelude::*;

use crate::data::{
    ColumnType, Dataset, Entries, MIN_RESIDUAL_ENTRY, Residuals, Values, needs_residual, try_allocate,
};
use crate::error::{Loaded, Parsed, quoted};
use crate::formats::array::{Element, Kind, index};
use crate::options::ReadOptions;
use crate::source::Source;

/// This many bytes are decoded at a time, so that a matrix is not held twice.
const SLAB_BYTES: usize = 1 << 24;

/// How a format keeps an array. A row is what has one index in the first dimension.
pub(crate) trait Storage: Send + Sync {
    /// Fills `into` with these rows, on the calling thread alone: others of its pool may be waiting for them.
    fn read(&self, rows: Range<usize>, into: &mut [u8]) -> Parsed<()>;

    /// How many rows are decoded together; `None` if any can be read by itself.
    fn chunk_rows(&self) -> Option<usize>;

    /// Every element of an array of strings of varying length.
    fn strings(&self) -> Parsed<Vec<String>>;

    /// All the rows, if the file has them in one plain piece.
    fn mapped(&self) -> Option<Source> {
        None
    }
}

pub(crate) struct Array {
    path: String,
    pub(super) shape: Vec<usize>,
    /// `None` for strings of varying length, and for what is not read.
    pub(super) element: Option<Element>,
    storage: Box<dyn Storage>,
    row_bytes: usize,
    rows: usize,
    record_bytes: usize,
    /// The bytes of each record that are this array's.
    pub(super) field: Range<usize>,
    pub(super) has_fields: bool,
}

impl Array {
    /// The size of the whole in bytes must not overflow.
    pub(crate) fn new(
        path: &str,
        shape: Vec<usize>,
        element: Option<Element>,
        record_bytes: usize,
        storage: impl Storage + 'static,
    ) -> Self {
        let rows = shape.first().copied().unwrap_or(1);
        let row_bytes = shape.iter().skip(1).product::<usize>() * record_bytes;
        let (path, storage, field) = (path.to_owned(), Box::new(storage), 0..record_bytes);
        Self { path, shape, element, storage, row_bytes, rows, record_bytes, field, has_fields: false }
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.element.is_some_and(|element| !element.is_text())
    }

    /// Whether it has one number or text in each place of one dimension.
    pub(super) fn is_column(&self) -> bool {
        self.shape.len() == 1 && !self.has_fields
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
        let is_plain = self.element?.is_native_f32() && self.record_bytes == size_of::<f32>();
        self.storage.mapped().filter(|bytes| is_plain && bytemuck::try_cast_slice::<u8, f32>(bytes).is_ok())
    }

    pub(super) fn chunk_rows(&self) -> Option<usize> {
        self.storage.chunk_rows()
    }

    fn failed(&self, cause: String) -> String {
        format!("{} cannot be read: {cause}", quoted(&self.path))
    }

    pub(super) fn read(&self, rows: Range<usize>, into: &mut [u8]) -> Parsed<()> {
        self.storage.read(rows, into).map_err(|cause| self.failed(cause))
    }

    fn buffer(&self, rows: usize) -> Parsed<Vec<u8>> {
        let mut bytes = try_allocate(rows, self.row_bytes)?;
        bytes.resize(rows * self.row_bytes, 0);
        Ok(bytes)
    }

    pub(super) fn bytes(&self, rows: Range<usize>) -> Parsed<Vec<u8>> {
        let mut bytes = self.buffer(rows.len())?;
        self.read(rows, &mut bytes).map(|()| bytes)
    }

    /// The bytes of a few rows at a time. Each thread has whole chunks, so that each is inflated once.
    fn slabs(&self) -> impl Iterator<Item = Parsed<Vec<u8>>> {
        let (chunk_rows, row_bytes) = (self.chunk_rows().unwrap_or(1), self.row_bytes.max(1));
        let step = (SLAB_BYTES / row_bytes + 1).next_multiple_of(chunk_rows);
        let share = step.div_ceil(rayon::current_num_threads()).next_multiple_of(chunk_rows).min(self.rows);
        (0..self.rows).step_by(step).map(move |start| {
            let mut slab = self.buffer(step.min(self.rows - start))?;
            let read = |(task, bytes): (usize, &mut [u8])| {
                self.read(start + task * share..start + task * share + bytes.len() / row_bytes, bytes)
            };
            let shares = slab.par_chunks_mut(share * row_bytes).enumerate();
            shares.map(read).find_first(Result::is_err).transpose()?;
            Ok(slab)
        })
    }

    /// A few rows at a time. Not for a field of a compound type.
    pub(super) fn slabs_of_floats(&self) -> Parsed<impl Iterator<Item = Parsed<Vec<f32>>>> {
        let element = self.numeric_element()?;
        let convert = move |item: &[u8]| element.number(item) as f32;
        Ok(self.slabs().map(move |slab| Ok(slab?.par_chunks_exact(element.size).map(convert).collect())))
    }

    /// Every element, in row-major order. Calls `visit` with each slab's bytes and its converted values.
    fn elements<T: Send>(
        &self,
        element: Element,
        convert: impl Fn(&[u8]) -> T + Sync,
        mut visit: impl FnMut(&[u8], &[T]),
    ) -> Parsed<Vec<T>> {
        let mut values = try_allocate(self.shape.iter().product(), 1)?;
        for slab in self.slabs() {
            let (slab, before) = (slab?, values.len());
            self.convert(element, &slab, &convert, &mut values);
            visit(&slab, &values[before..]);
        }
        self.whole(values)
    }

    /// Adds the elements of a `slab` to the `values`.
    fn convert<T: Send>(
        &self,
        element: Element,
        slab: &[u8],
        convert: impl Fn(&[u8]) -> T + Sync,
        values: &mut Vec<T>,
    ) {
        if self.field.len() == self.record_bytes {
            values.par_extend(slab.par_chunks_exact(element.size).map(&convert));
        } else {
            let fields = slab.chunks_exact(self.record_bytes).map(|record| &record[self.field.clone()]);
            values.extend(fields.flat_map(|field| field.chunks_exact(element.size)).map(&convert));
        }
    }

    fn whole<T>(&self, values: Vec<T>) -> Parsed<Vec<T>> {
        self.check_count(values.len()).map(|()| values)
    }

    fn check_count(&self, count: usize) -> Parsed<()> {
        if count != self.shape.iter().product::<usize>() {
            return Err(format!("{} has fewer or more values than its shape says", quoted(&self.path)));
        }
        Ok(())
    }

    pub(super) fn numeric_element(&self) -> Parsed<Element> {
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

    /// A matrix of `width` columns, with the residuals of rounding it to `f32`.
    pub(super) fn matrix(&self, width: usize, options: &ReadOptions) -> Loaded<Dataset> {
        let (element, budget) = (self.numeric_element()?, &options.budget);
        let (count, mut residuals, mut rows) = (self.shape.iter().product(), Residuals::default(), 0);
        let mut add = |slab: &[u8], values: &[f32]| {
            let read = |row, columns: &[usize]| {
                columns.iter().map(|column| self.number(element, slab, row * width + column)).collect()
            };
            if !element.fits_f32() {
                residuals.append(rows, Residuals::of(values, width, options, read));
            }
            rows += values.len() / width;
            options.progress.report(rows, self.rows)
        };
        let (round, mut values) = (|item: &[u8]| element.number(item) as f32, Vec::new());
        let mut spilled = (!budget.holds(count)).then(|| Values::with_capacity(count, budget)).transpose()?;
        if spilled.is_some() {
            let chunk_rows = self.chunk_rows().unwrap_or(1).min(self.rows);
            let what =
                format!("{} is stored in chunks of {chunk_rows} rows, and reading those", quoted(&self.path));
            budget.require(chunk_rows * (self.row_bytes + width * size_of::<f32>()), what)?;
        } else {
            values = try_allocate(count, 1)?;
        }
        let mut found = 0;
        for slab in self.slabs() {
            let (slab, before) = (slab?, values.len());
            self.convert(element, &slab, round, &mut values);
            add(&slab, &values[before..])?;
            found += values.len() - before;
            if let Some(spilled) = &mut spilled {
                spilled.push(&values, budget)?;
                values.clear();
            }
        }
        self.check_count(found)?;
        let values = spilled.unwrap_or(Values::Owned(values));
        Ok(Dataset { residuals, budget: budget.clone(), ..Dataset::new(values, rows, width) })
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
            None => self.whole(self.storage.strings().map_err(|cause| self.failed(cause))?),
        }
    }
}
