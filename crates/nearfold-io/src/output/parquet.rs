//! Writes Parquet. Carried columns keep their kind, so that the file joins with the input on its ids.

use std::collections::HashMap;
use std::io::{self, Write};
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float32Array, Float64Array, Int64Array, LargeStringArray, RecordBatch, UInt64Array,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::named_matrix::{Doubles, NamedMatrix};
use crate::data::{ColumnType, Dataset, TextColumn};
use crate::error::quoted;
use crate::formats::arrow::EXCLUDED;
use crate::result::{Numbers, class_of};

/// A row group is held in memory until it is this large.
const GROUP_BYTES: usize = 32 << 20;

/// Values that are converted at a time.
const BATCH_VALUES: usize = 1 << 18;

pub(super) struct ParquetWriter<W: Write + Send> {
    writer: ArrowWriter<W>,
    schema: SchemaRef,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub(super) fn new(
        file: W,
        template: &NamedMatrix<'_>,
        kinds: &[Numbers],
        data: &Dataset,
    ) -> io::Result<Self> {
        let text = template.text.iter().zip(template.text_names()).map(|(column, name)| {
            let datatype = match data.types.get(&column.name) {
                Some(ColumnType::Integer) => DataType::Int64,
                Some(ColumnType::Unsigned) => DataType::UInt64,
                Some(ColumnType::Float) => DataType::Float64,
                Some(ColumnType::Text) | None => DataType::LargeUtf8,
            };
            Field::new(name, datatype, true)
        });
        let values = template.names.iter().zip(kinds).map(|(name, kind)| match kind {
            Numbers::Real => Field::new(name, DataType::Float32, false),
            Numbers::Double => Field::new(name, DataType::Float64, false),
            Numbers::Whole => Field::new(name, DataType::Int64, false),
            Numbers::Classes(classes) if are_whole(classes) => Field::new(name, DataType::Int64, true),
            Numbers::Classes(_) => Field::new(name, DataType::LargeUtf8, true),
        });
        let names = template.text.iter().zip(template.text_names());
        let excluded =
            Vec::from_iter(names.filter(|both| data.excluded.contains(&both.0.name)).map(|both| both.1));
        let note =
            (!excluded.is_empty()).then(|| (EXCLUDED.to_owned(), serde_json::json!(excluded).to_string()));
        // Arrow's libraries pass on the schema's copy, and a wide table is read without its schema.
        let fields = Vec::from_iter(text.chain(values));
        let schema = Arc::new(Schema::new_with_metadata(fields, HashMap::<_, _>::from_iter(note.clone())));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(note.map(|(key, value)| vec![KeyValue::new(key, value)]))
            .build();
        Ok(Self { writer: ArrowWriter::try_new(file, schema.clone(), Some(properties))?, schema })
    }

    pub(super) fn write(
        &mut self,
        chunk: &NamedMatrix<'_>,
        kinds: &[Numbers],
        doubles: Doubles<'_>,
    ) -> io::Result<()> {
        let (width, step) = (chunk.names.len(), BATCH_VALUES.div_ceil(self.schema.fields().len()));
        for (values, first) in chunk.values.chunks(step * width).zip((0..).step_by(step)) {
            let rows = first..first + values.len() / width;
            let mut columns = Vec::<ArrayRef>::new();
            for (column, field) in chunk.text.iter().zip(self.schema.fields()) {
                let cells = &column.cells[rows.clone()];
                columns.push(match field.data_type() {
                    DataType::Int64 => Arc::new(Int64Array::from(parse::<i64>(column, cells)?)),
                    DataType::UInt64 => Arc::new(UInt64Array::from(parse::<u64>(column, cells)?)),
                    DataType::Float64 => Arc::new(Float64Array::from(parse::<f64>(column, cells)?)),
                    _ => Arc::new(LargeStringArray::from_iter_values(cells)),
                });
            }
            for (column, kind) in kinds.iter().enumerate() {
                let cells = values[column..].iter().step_by(width).copied();
                columns.push(match kind {
                    Numbers::Real => Arc::new(Float32Array::from_iter_values(cells)),
                    Numbers::Double => {
                        Arc::new(Float64Array::from_iter_values(rows.clone().map(|row| doubles(row, column))))
                    }
                    Numbers::Whole => Arc::new(Int64Array::from_iter_values(cells.map(|cell| cell as i64))),
                    Numbers::Classes(classes) if are_whole(classes) => Arc::new(Int64Array::from_iter(
                        cells.map(|cell| class_of(classes, cell)?.parse::<i64>().ok()),
                    )),
                    Numbers::Classes(classes) => {
                        Arc::new(LargeStringArray::from_iter(cells.map(|cell| class_of(classes, cell))))
                    }
                });
            }
            self.writer
                .write(&RecordBatch::try_new(self.schema.clone(), columns).map_err(io::Error::other)?)?;
            if self.writer.in_progress_size() > GROUP_BYTES {
                self.writer.flush()?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> io::Result<W> {
        Ok(self.writer.into_inner()?)
    }
}

/// Such as the numbers of clusters, which the map has as integers too.
fn are_whole(classes: &[String]) -> bool {
    classes.iter().all(|class| class.parse().is_ok_and(|number: i64| number.to_string() == *class))
}

fn parse<T: FromStr>(column: &TextColumn, cells: &[String]) -> io::Result<Vec<Option<T>>> {
    let misfit = |cell| {
        let (value, name) = (quoted(cell), quoted(&column.name));
        io::Error::other(format!("{value} does not match the type of column {name}"))
    };
    cells
        .iter()
        .map(|cell| (!cell.is_empty()).then(|| cell.parse().map_err(|_| misfit(cell))).transpose())
        .collect()
}
