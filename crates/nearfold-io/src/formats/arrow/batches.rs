//! Opens Parquet and Arrow files as a series of batches of rows.

use std::fmt::Display;
use std::io::{BufReader, Cursor, Read, Seek};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::FileReader;
use arrow_schema::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::reader::ChunkReader;

use super::columns::{self, Content};
use super::footer::{self, WIDE_COLUMNS};
use super::{mapped, spooled};
use crate::error::{Error, Loaded, Parsed, Result, Stopped};
use crate::formats::detect::Format;
use crate::request::Request;
use crate::source::{Source, Stream};

pub(super) type Batches = Box<dyn Iterator<Item = Parsed<Batch>> + Send>;

/// Bounds the rows of a batch where the columns are few, or where the footer understates them.
const MAX_BATCH_ROWS: usize = 1 << 16;

/// A slice has a cost for each column, which fewer rows would not repay.
const MIN_SLICE_ROWS: usize = 1 << 10;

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
    /// The whole, if it has been decoded.
    decoded: Option<RecordBatch>,
    /// Its bytes in a large file, whose pages it may use.
    pub(super) mapped: Option<Source>,
}

impl Batch {
    /// Cuts it into slices of about `bytes` as `f32`, since its writer may have made it of any size.
    pub(super) fn slices(self, bytes: usize) -> Box<dyn Iterator<Item = Self> + Send> {
        let width = |array: &ArrayRef| match Content::of(array.data_type()) {
            Content::Vector => columns::vector_values(array, 0..array.len()).1.len() / self.rows.max(1),
            _ => 1,
        };
        let width: usize = self.decoded.iter().flat_map(RecordBatch::columns).map(width).sum();
        let (step, rows) = ((bytes / size_of::<f32>() / width.max(1)).max(MIN_SLICE_ROWS), self.rows);
        match self.decoded.clone().filter(|_| rows > 2 * step) {
            Some(batch) => Box::new((0..rows).step_by(step).map(move |first| Self {
                mapped: self.mapped.clone(),
                ..batch.slice(first, step.min(rows - first)).into()
            })),
            None => Box::new(std::iter::once(self)),
        }
    }
}

pub(super) struct Opened {
    pub(super) schema: SchemaRef,
    pub(super) batches: Batches,
    pub(super) share: Share,
}

/// What tells the share of a file that has been read.
#[derive(Clone, Copy)]
pub(super) enum Share {
    OfRows(usize),
    /// The first half of the work is done by then.
    OfRowsAfterSpooling(usize),
    OfBatches(usize),
    Unknown,
}

impl Share {
    /// Fails if fewer rows were `read` than the file states. Parquet's reader skips a page that it does not know.
    pub fn check_rows(self, request: &Request, format: Format, read: usize) -> Result<()> {
        match self {
            Self::OfRows(rows) | Self::OfRowsAfterSpooling(rows) if read < rows => {
                Err(damaged(request, format, format!("it has {read} of its {rows} rows")))
            }
            _ => Ok(()),
        }
    }
}

impl From<RecordBatch> for Batch {
    fn from(batch: RecordBatch) -> Self {
        let (rows, stripe) = (batch.num_rows(), batch.num_columns());
        let (decoded, mapped) = (Some(batch.clone()), None);
        Self {
            rows,
            stripe,
            decoded,
            mapped,
            columns: Box::new(move |range| Ok(batch.columns()[range].to_vec())),
        }
    }
}

fn text(cause: impl ToString) -> String {
    cause.to_string()
}

/// Whether an Arrow `stream` is a file with a footer, which cannot be read from start to end.
pub(crate) fn is_file(stream: &Stream) -> bool {
    stream.head.starts_with(b"ARROW1")
}

fn whole(reader: impl RecordBatchReader + Send + 'static, share: Share) -> Opened {
    let schema = reader.schema();
    Opened { schema, batches: Box::new(reader.map(|batch| batch.map(Batch::from).map_err(text))), share }
}

pub(super) fn open(request: &Request, mut stream: Stream, format: Format) -> Result<Opened> {
    let opened = match format {
        Format::Parquet => match stream.file.take() {
            Some(file) => parquet(move || file.try_clone().map_err(text), request),
            None => {
                let bytes = bytes::Bytes::from_owner(stream.into_source()?);
                parquet(move || Ok(bytes.clone()), request)
            }
        },
        _ if is_file(&stream) => arrow_file(stream, request),
        _ => {
            let opened = super::stream::open(BufReader::new(stream.into_reader()));
            let (schema, batches) = opened.map_err(|cause| damaged(request, format, cause))?;
            let batches = Box::new(batches.map(|batch| batch.map(Batch::from)));
            Ok(Opened { schema, batches, share: Share::Unknown })
        }
    };
    opened.map_err(|stopped| match stopped {
        Stopped::Cause(cause) => damaged(request, format, cause),
        Stopped::Error(error) => error,
    })
}

pub(super) fn damaged(request: &Request, format: Format, cause: impl Display) -> Error {
    request.error(format!("this {format:?} file is damaged or cut short: {cause}"))
}

fn arrow_file(mut stream: Stream, request: &Request) -> Loaded<Opened> {
    fn counted(reader: FileReader<impl Read + Seek + Send + 'static>) -> Opened {
        let share = Share::OfBatches(reader.num_batches());
        whole(reader, share)
    }
    let Some(file) = stream.file.take() else {
        let source = stream.into_source()?;
        mapped::check_lengths(&source)?;
        return Ok(counted(FileReader::try_new(Cursor::new(source), None).map_err(text)?));
    };
    let source = Source::map(&file).ok();
    source.iter().try_for_each(mapped::check_lengths)?;
    let source = source.filter(|source| source.len() > request.options.budget.share());
    let opened = counted(FileReader::try_new_buffered(file, None).map_err(text)?);
    let Some(source) = source else { return Ok(opened) };
    let batches = mapped::batches(source, opened.schema.clone())?;
    let batches =
        batches.map(|found| found.map(|(batch, bytes)| Batch { mapped: Some(bytes), ..batch.into() }));
    Ok(Opened { batches: Box::new(batches), ..opened })
}

fn parquet<R: ChunkReader + 'static>(
    input: impl Fn() -> Parsed<R> + Send + Sync + 'static,
    request: &Request,
) -> Loaded<Opened> {
    let (footer, schema) = footer::load(&input()?).map_err(text)?;
    let groups = footer.metadata().row_groups();
    let all_rows = footer.metadata().file_metadata().num_rows() as usize;
    if schema.fields().len() > WIDE_COLUMNS
        && !schema.fields().iter().any(|field| Content::of(field.data_type()) == Content::Vector)
        && groups.iter().all(|group| (0..=MAX_STRIPED_ROWS).contains(&group.num_rows()))
    {
        return Ok(Opened { schema, batches: striped(input, footer), share: Share::OfRows(all_rows) });
    }
    let values_per_row = groups.first().map_or(1, |group| {
        let values =
            group.columns().iter().fold(0, |sum: i64, column| sum.saturating_add(column.num_values()));
        (values / group.num_rows().max(1)).max(1) as usize
    });
    let rows = (request.options.chunk_bytes() / size_of::<f32>() / values_per_row).clamp(1, MAX_BATCH_ROWS);
    let reader = |mask| {
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(input()?, footer.clone());
        builder.with_projection(mask).with_batch_size(rows).build().map_err(text)
    };
    let Some(stripe) = spooled::stripe(&footer, &request.options.budget) else {
        return Ok(Opened { schema, ..whole(reader(ProjectionMask::all())?, Share::OfRows(all_rows)) });
    };
    let stripe = stripe.max(schema.fields().len() / MAX_STRIPES);
    let of_columns = |columns| reader(ProjectionMask::roots(footer.parquet_schema(), columns));
    let batches = spooled::batches(request, &footer, stripe, &of_columns)?;
    let batches = Box::new(batches.map(|batch| batch.map(Batch::from)));
    Ok(Opened { schema, batches, share: Share::OfRowsAfterSpooling(all_rows) })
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
        Ok(Batch { rows, stripe, columns: Box::new(columns), decoded: None, mapped: None })
    }))
}
