//! Opens Parquet and Arrow files as a series of batches of rows.

use std::io::{BufReader, Cursor};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;

use super::columns::Content;
use super::footer::{self, WIDE_COLUMNS};
use crate::error::{Parsed, Result};
use crate::formats::detect::Format;
use crate::request::Request;
use crate::source::Stream;

pub(super) type Batches = Box<dyn Iterator<Item = Parsed<Batch>> + Send>;

/// Bounds the rows of a batch where the columns are few, or where the footer understates them.
const MAX_BATCH_ROWS: usize = 1 << 16;

/// Each Parquet column that is being read takes 10 kB or more, so a wide table is read in stripes of columns.
const STRIPE_COLUMNS: usize = 64;

/// Starting a stripe takes a pass over all the columns.
const MAX_STRIPES: usize = 512;

/// A longer row group is larger than its columns' readers, so it is not held whole.
const MAX_STRIPED_ROWS: i64 = 1 << 13;

type Columns = Box<dyn Fn(Range<usize>) -> Parsed<Vec<ArrayRef>> + Send>;

/// Some rows, whose columns may be read only when they are asked for.
pub(super) struct Batch {
    pub(super) rows: usize,
    /// How many columns to ask for at a time. Columns of vectors all come at once.
    pub(super) stripe: usize,
    pub(super) columns: Columns,
}

impl From<RecordBatch> for Batch {
    fn from(batch: RecordBatch) -> Self {
        let (rows, stripe) = (batch.num_rows(), batch.num_columns());
        Self { rows, stripe, columns: Box::new(move |range| Ok(batch.columns()[range].to_vec())) }
    }
}

fn text(cause: impl ToString) -> String {
    cause.to_string()
}

fn whole(reader: impl RecordBatchReader + Send + 'static) -> (SchemaRef, Batches) {
    (reader.schema(), Box::new(reader.map(|batch| batch.map(Batch::from).map_err(text))))
}

pub(super) fn open(request: &Request, mut stream: Stream, format: Format) -> Result<(SchemaRef, Batches)> {
    let batches = match format {
        Format::Parquet => match stream.file.take() {
            Some(file) => parquet(move || file.try_clone().map_err(text), request),
            None => {
                let bytes = bytes::Bytes::from_owner(stream.into_source()?);
                parquet(move || Ok(bytes.clone()), request)
            }
        },
        _ if stream.head.starts_with(b"ARROW1") => match stream.file.take() {
            Some(file) => FileReader::try_new_buffered(file, None).map(whole).map_err(text),
            None => FileReader::try_new(Cursor::new(stream.into_source()?), None).map(whole).map_err(text),
        },
        _ => StreamReader::try_new(BufReader::new(stream.into_reader()), None).map(whole).map_err(text),
    };
    batches.map_err(|cause| request.error(format!("this {format:?} file is damaged or cut short: {cause}")))
}

fn parquet<R: ChunkReader + 'static>(
    input: impl Fn() -> Parsed<R> + Send + Sync + 'static,
    request: &Request,
) -> Parsed<(SchemaRef, Batches)> {
    let (footer, schema) = footer::load(&input()?).map_err(text)?;
    let groups = footer.metadata().row_groups();
    if schema.fields().len() > WIDE_COLUMNS
        && !schema.fields().iter().any(|field| Content::of(field.data_type()) == Content::Vector)
        && groups.iter().all(|group| (0..=MAX_STRIPED_ROWS).contains(&group.num_rows()))
    {
        return Ok((schema, striped(input, footer)));
    }
    let values_per_row = groups.first().map_or(1, |group| {
        let values =
            group.columns().iter().fold(0, |sum: i64, column| sum.saturating_add(column.num_values()));
        (values / group.num_rows().max(1)).max(1) as usize
    });
    let rows = (request.options.chunk_bytes() / size_of::<f32>() / values_per_row).clamp(1, MAX_BATCH_ROWS);
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input()?, footer);
    Ok((schema, whole(builder.with_batch_size(rows).build().map_err(text)?).1))
}

/// A batch for each row group.
fn striped<R: ChunkReader + 'static>(
    input: impl Fn() -> Parsed<R> + Send + Sync + 'static,
    footer: ArrowReaderMetadata,
) -> Batches {
    let input = Arc::new(input);
    let stripe = STRIPE_COLUMNS.max(footer.schema().fields().len() / MAX_STRIPES);
    Box::new((0..footer.metadata().num_row_groups()).map(move |group| {
        let (input, footer) = (input.clone(), footer.clone());
        let rows = footer.metadata().row_group(group).num_rows() as usize;
        let columns = move |range: Range<usize>| {
            let mask = ProjectionMask::roots(footer.parquet_schema(), range);
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input()?, footer.clone());
            let builder = builder.with_row_groups(vec![group]).with_projection(mask).with_batch_size(rows);
            let batch = builder.build().map_err(text)?.next().transpose().map_err(text)?;
            let batch = batch.filter(|batch| batch.num_rows() == rows).ok_or("a row group is cut short")?;
            Ok(batch.into_parts().1)
        };
        Ok(Batch { rows, stripe, columns: Box::new(columns) })
    }))
}
