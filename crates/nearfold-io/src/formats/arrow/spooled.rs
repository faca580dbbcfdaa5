//! Reads a Parquet table that is both wide and long, whose columns' readers together would not fit in memory.
//!
//! A few columns at a time are decoded into a temporary file, from which whole rows are then put together.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufWriter, Seek};
use std::ops::Range;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader};
use parquet::file::metadata::RowGroupMetaData;

use crate::budget::Budget;
use crate::error::{Parsed, Result, unreadable};
use crate::request::Request;
use crate::source::Source;

/// A column's reader holds a dictionary and a page, each of up to 1 MiB as most writers make them.
const READER_BYTES: i64 = 2 << 20;

const BUFFER_BYTES: usize = 64 << 10;

/// How many columns can be read at a time, if not all.
pub(super) fn stripe(footer: &ArrowReaderMetadata, budget: &Budget) -> Option<usize> {
    let of_group = |group: &RowGroupMetaData| {
        group.columns().iter().map(|column| column.uncompressed_size().clamp(0, READER_BYTES) as usize).sum()
    };
    let bytes: usize = footer.metadata().row_groups().iter().map(of_group).max()?;
    let columns = footer.schema().fields().len();
    // The matrix takes the other half until it is spilled.
    let stripes = bytes.div_ceil((budget.share() / 2).max(1));
    (bytes > budget.share()).then(|| columns.div_ceil(stripes)).filter(|&stripe| stripe < columns)
}

/// The batches that one reader of all columns would give. `open` makes a reader of some.
pub(super) fn batches(
    request: &Request,
    footer: &ArrowReaderMetadata,
    stripe: usize,
    open: &dyn Fn(Range<usize>) -> Parsed<ParquetRecordBatchReader>,
) -> Result<impl Iterator<Item = Parsed<RecordBatch>> + use<>> {
    let (budget, schema) = (&request.options.budget, footer.schema().clone());
    let (columns, rows) = (schema.fields().len(), footer.metadata().file_metadata().num_rows() as usize);
    let (mut file, mut stripes) =
        (BufWriter::with_capacity(BUFFER_BYTES, budget.temporary_file()?), Vec::new());
    let position = |file: &mut BufWriter<File>| {
        file.stream_position().map(|at| at as usize).map_err(|cause| budget.failure(cause))
    };
    for first in (0..columns).step_by(stripe) {
        let reader = open(first..columns.min(first + stripe));
        let reader = reader.map_err(|cause| unreadable(&request.path, cause))?;
        let mut bounds = VecDeque::from([position(&mut file)?]);
        let mut writer =
            StreamWriter::try_new(&mut file, &reader.schema()).map_err(|cause| budget.failure(cause))?;
        let progress = request.options.progress.step(0, 2).step(first / stripe, columns.div_ceil(stripe));
        let mut done = 0;
        for batch in reader {
            let batch = batch.map_err(|cause| unreadable(&request.path, cause))?;
            writer.write(&batch).map_err(|cause| budget.failure(cause))?;
            bounds.push_back(position(writer.get_mut())?);
            done += batch.num_rows();
            progress.report(done, rows)?;
        }
        stripes.push(Stripe { decoder: StreamDecoder::new(), bounds });
    }
    let file = file.into_inner().map_err(|cause| budget.failure(cause))?;
    let source = Source::of_file(file).map_err(|cause| budget.failure(cause))?;
    Ok((1..stripes[0].bounds.len()).map(move |_| {
        let mut arrays = Vec::new();
        for stripe in &mut stripes {
            arrays.extend(stripe.next(&source)?.into_parts().1);
        }
        RecordBatch::try_new(schema.clone(), arrays).map_err(|cause| cause.to_string())
    }))
}

struct Stripe {
    decoder: StreamDecoder,
    /// Where each batch that is left starts in the file, and where the last ends.
    bounds: VecDeque<usize>,
}

impl Stripe {
    /// Arrow's own reader takes aligned blocks, which glibc cannot use again once the rows' ids lie between them.
    fn next(&mut self, source: &Source) -> Parsed<RecordBatch> {
        let cut_short = "a column is cut short";
        let (start, end) = self.bounds.pop_front().zip(self.bounds.front()).ok_or(cut_short)?;
        let mut bytes = vec![0_u8; end - start];
        source.read_unmapped(start, &mut bytes)?;
        Ok(self.decoder.decode(&mut bytes.into()).map_err(|cause| cause.to_string())?.ok_or(cut_short)?)
    }
}
