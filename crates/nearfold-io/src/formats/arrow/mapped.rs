//! Reads a large Arrow file through a map, since one of its batches may be larger than memory.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::{Block, Footer};
use arrow_schema::SchemaRef;

use crate::error::Parsed;
use crate::source::Source;

/// The footer's length, and the format's name.
const TRAILER_BYTES: usize = 10;

const CUT_SHORT: &str = "the file is cut short";

/// Each batch, and its bytes in the file. A batch that is not compressed is not copied.
pub(super) fn batches(
    source: Source,
    schema: SchemaRef,
) -> Parsed<impl ExactSizeIterator<Item = Parsed<(RecordBatch, Source)>>> {
    let footer = footer(&source)?;
    let mut decoder = FileDecoder::new(schema, footer.version());
    let buffer = |part: &Source| bytes::Bytes::from_owner(part.clone()).into();
    for block in footer.dictionaries().into_iter().flatten() {
        decoder.read_dictionary(block, &buffer(&part(&source, block)?)).map_err(|cause| cause.to_string())?;
    }
    let blocks = Vec::from_iter(footer.recordBatches().into_iter().flatten().copied());
    Ok(blocks.into_iter().map(move |block| {
        let part = part(&source, &block)?;
        let batch = decoder.read_record_batch(&block, &buffer(&part)).map_err(|cause| cause.to_string())?;
        Ok((batch.ok_or("a batch has no rows or columns")?, part))
    }))
}

fn footer(file: &[u8]) -> Parsed<Footer<'_>> {
    let (rest, trailer) = file.split_last_chunk::<TRAILER_BYTES>().ok_or(CUT_SHORT)?;
    let length = read_footer_length(*trailer).map_err(|cause| cause.to_string())?;
    let footer = &rest[rest.len().checked_sub(length).ok_or(CUT_SHORT)?..];
    arrow_ipc::root_as_footer(footer).map_err(|cause| cause.to_string())
}

/// Arrow's own reader takes as much memory as the footer claims, before it finds that the file has less.
pub(super) fn check_lengths(source: &Source) -> Parsed<()> {
    let footer = footer(source)?;
    let mut blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    blocks.try_for_each(|block| part(source, block).map(drop))
}

fn part(source: &Source, block: &Block) -> Parsed<Source> {
    let Range { start, end } = place(block).ok_or(CUT_SHORT)?;
    Ok(source.part(start, end - start).ok_or(CUT_SHORT)?)
}

fn place(block: &Block) -> Option<Range<usize>> {
    let [start, head, body] = [block.offset(), block.metaDataLength().into(), block.bodyLength()]
        .map(|number| usize::try_from(number).ok());
    Some(start?..start?.checked_add(head?)?.checked_add(body?)?)
}
