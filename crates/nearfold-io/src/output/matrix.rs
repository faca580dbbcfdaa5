//! Writes a matrix, whole or in chunks, as NPY or as a table with named columns and the rows' text.

use std::fmt::Write as _;
use std::io::{self, Seek, Write};
use std::path::Path;

use super::named_matrix::{Doubles, NamedMatrix};
use super::parquet::ParquetWriter;
use super::staging::require_extension;
use crate::data::{Dataset, TextColumn};
use crate::error::Result;
use crate::formats::array::write_header;
use crate::result::{Numbers, class_of};

/// A sparse matrix is written with its zeros, this many values at a time.
const CHUNK_VALUES: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MatrixFormat {
    Csv,
    Tsv,
    Npy,
    Parquet,
}

impl MatrixFormat {
    pub const EXTENSIONS: [&str; 4] = ["csv", "tsv", "npy", "parquet"];

    /// The format that the extension names.
    pub fn of(path: &Path) -> Result<Self> {
        Ok([Self::Csv, Self::Tsv, Self::Npy, Self::Parquet][require_extension(path, &Self::EXTENSIONS)?])
    }
}

impl NamedMatrix<'_> {
    pub fn write(&self, format: MatrixFormat, file: impl Write + Seek + Send) -> io::Result<()> {
        self.write_around(&[], format, file)
    }

    /// Adds each column's `origin`, if it has one, and then writes all its digits.
    pub fn write_around(
        &self,
        origin: &[f64],
        format: MatrixFormat,
        file: impl Write + Seek + Send,
    ) -> io::Result<()> {
        let (width, centre) = (self.names.len(), |column| origin.get(column).copied().unwrap_or(0.0));
        let kinds =
            (0..width).map(|column| if centre(column) == 0.0 { Numbers::Real } else { Numbers::Double });
        let mut writer = MatrixWriter::new(format, file, self, kinds.collect(), &Dataset::default())?;
        writer.write_with_doubles(self, &|row, column| {
            f64::from(self.values[row * width + column]) + centre(column)
        })?;
        writer.finish().map(drop)
    }
}

/// Writes a dataset's own matrix, with its text, and with all the digits of the columns that need them.
pub fn write_dataset(data: &Dataset, format: MatrixFormat, file: impl Write + Seek + Send) -> io::Result<()> {
    let numbered = || (1..=data.columns()).map(|number| format!("column{number}")).collect();
    let names = data.names().map_or_else(numbered, <[String]>::to_vec);
    let template = NamedMatrix { values: &[], names, text: data.text() };

    let mut kinds = vec![Numbers::Real; data.columns()];
    data.precise_columns().into_iter().for_each(|column| kinds[column] = Numbers::Double);
    let mut writer = MatrixWriter::new(format, file, &template, kinds, data)?;
    let step = CHUNK_VALUES.div_ceil(data.columns());
    for rows in (0..data.rows()).step_by(step).map(|first| first..data.rows().min(first + step)) {
        let part = |whole: &&TextColumn| TextColumn {
            name: whole.name.clone(),
            cells: whole.cells[rows.clone()].to_vec(),
        };
        let (text, values): (Vec<_>, _) =
            (template.text.iter().map(part).collect(), data.dense_rows(rows.clone()));
        let chunk =
            NamedMatrix { values: &values, names: template.names.clone(), text: text.iter().collect() };
        writer.write_with_doubles(&chunk, &|row, column| data.exact(rows.start + row, column))?;
    }
    writer.finish().map(drop)
}

enum Sink<W: Write + Send> {
    Table(Box<csv::Writer<W>>),
    Npy(W),
    Parquet(Box<ParquetWriter<W>>),
}

pub(super) struct MatrixWriter<W: Write + Send> {
    sink: Sink<W>,
    kinds: Vec<Numbers>,
    text_names: Vec<String>,
    shape: [usize; 2],
}

impl<W: Write + Seek + Send> MatrixWriter<W> {
    /// Starts a file whose chunks all have the columns of `template`, whose rows are not written. The `data` says
    /// of which type its text is, and which is excluded.
    pub(super) fn new(
        format: MatrixFormat,
        mut file: W,
        template: &NamedMatrix<'_>,
        kinds: Vec<Numbers>,
        data: &Dataset,
    ) -> io::Result<Self> {
        let (text_names, shape) = (template.text_names(), [0, template.names.len()]);
        let sink = match format {
            MatrixFormat::Csv | MatrixFormat::Tsv => {
                let delimiter = if format == MatrixFormat::Csv { b',' } else { b'\t' };
                let mut table = csv::WriterBuilder::new().delimiter(delimiter).from_writer(file);
                text_names.iter().chain(&template.names).try_for_each(|name| write_text(&mut table, name))?;
                table.write_record(None::<&[u8]>)?;
                Sink::Table(Box::new(table))
            }
            MatrixFormat::Npy => {
                write_header(&mut file, npy_type(&kinds), &shape)?;
                Sink::Npy(file)
            }
            MatrixFormat::Parquet => {
                Sink::Parquet(Box::new(ParquetWriter::new(file, template, &kinds, data)?))
            }
        };
        Ok(Self { sink, kinds, text_names, shape })
    }

    pub(super) fn write(&mut self, chunk: &NamedMatrix<'_>) -> io::Result<()> {
        self.write_with_doubles(chunk, &|row, column| chunk.values[row * chunk.names.len() + column].into())
    }

    fn write_with_doubles(&mut self, chunk: &NamedMatrix<'_>, doubles: Doubles<'_>) -> io::Result<()> {
        let width = self.shape[1];
        self.shape[0] += chunk.values.len() / width;
        let double =
            |row, column: usize| (self.kinds[column] == Numbers::Double).then(|| doubles(row, column));
        match &mut self.sink {
            Sink::Npy(file) if self.kinds.contains(&Numbers::Double) => {
                chunk.values.iter().enumerate().try_for_each(|(at, &value)| {
                    file.write_all(&double(at / width, at % width).unwrap_or(value.into()).to_le_bytes())
                })
            }
            Sink::Npy(file) => chunk.values.iter().try_for_each(|value| file.write_all(&value.to_le_bytes())),
            _ if chunk.values.is_empty() => Ok(()),
            _ if chunk.text_names() != self.text_names => Err(io::Error::other(format!(
                "the input's text columns change from {:?} to {:?}",
                self.text_names,
                chunk.text_names()
            ))),
            Sink::Table(table) => write_rows(table, chunk, &self.kinds, doubles),
            Sink::Parquet(writer) => writer.write(chunk, &self.kinds, doubles),
        }
    }

    pub(super) fn finish(self) -> io::Result<W> {
        match self.sink {
            Sink::Table(table) => table.into_inner().map_err(csv::IntoInnerError::into_error),
            Sink::Parquet(writer) => writer.finish(),
            Sink::Npy(mut file) => {
                file.rewind()?;
                write_header(&mut file, npy_type(&self.kinds), &self.shape)?;
                Ok(file)
            }
        }
    }
}

fn npy_type(kinds: &[Numbers]) -> &'static str {
    if kinds.contains(&Numbers::Double) { "<f8" } else { "<f4" }
}

fn write_rows(
    table: &mut csv::Writer<impl Write>,
    chunk: &NamedMatrix<'_>,
    kinds: &[Numbers],
    doubles: Doubles<'_>,
) -> io::Result<()> {
    let mut digits = String::new();
    for (row, values) in chunk.values.chunks_exact(chunk.names.len()).enumerate() {
        for column in &chunk.text {
            write_text(table, &column.cells[row])?;
        }
        for (column, value) in values.iter().enumerate() {
            digits.clear();
            let written = match &kinds[column] {
                Numbers::Double => write!(digits, "{:?}", doubles(row, column)),
                // The shortest digits that read back to the same bits, with an exponent at the extremes.
                Numbers::Real => write!(digits, "{value:?}"),
                Numbers::Whole => write!(digits, "{}", *value as i64),
                Numbers::Classes(classes) => {
                    write_text(table, class_of(classes, *value).map_or("", String::as_str))?;
                    continue;
                }
            };
            written.map_err(io::Error::other)?;
            table.write_field(&digits)?;
        }
        table.write_record(None::<&[u8]>)?;
    }
    Ok(())
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn write_text(table: &mut csv::Writer<impl Write>, text: &str) -> csv::Result<()> {
    let start = text.trim();
    let is_plain = || matches!(start, "+" | "-") || start.parse::<f64>().is_ok_and(f64::is_finite);
    if start.starts_with(['=', '+', '-', '@']) && !is_plain() {
        table.write_field(format!("'{text}"))
    } else {
        table.write_field(text)
    }
}
