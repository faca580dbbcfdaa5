//! Reads an Arrow stream a message at a time.
//!
//! Arrow's own reader takes aligned blocks, which glibc cannot use again once the rows' ids lie between them.

use std::io::Read;

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamDecoder;
use arrow_schema::SchemaRef;

use crate::error::Parsed;

/// Stands before a message's length, except in the oldest streams.
const CONTINUATION: [u8; 4] = [0xff; 4];

/// A length may be damaged, so more memory than this is taken only as the bytes arrive.
const TRUSTED_BYTES: usize = 16 << 20;

const CUT_SHORT: &str = "a message is cut short";

pub(super) fn open(mut input: impl Read) -> Parsed<(SchemaRef, impl Iterator<Item = Parsed<RecordBatch>>)> {
    let decode = |decoder: &mut StreamDecoder, message: Vec<u8>| {
        decoder.decode(&mut message.into()).map_err(|cause| cause.to_string())
    };
    let mut decoder = StreamDecoder::new();
    decode(&mut decoder, message(&mut input)?.unwrap_or_default())?;
    let schema = decoder.schema().ok_or("it has no schema")?;
    let messages = std::iter::from_fn(move || message(&mut input).transpose()).fuse();
    Ok((
        schema,
        messages.filter_map(move |bytes| bytes.and_then(|bytes| decode(&mut decoder, bytes)).transpose()),
    ))
}

/// The next message with its length and its body, or `None` at the end.
fn message(input: &mut impl Read) -> Parsed<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if let Err(cause) = append(input, 4, &mut bytes) {
        // A stream need not mark its end.
        return if bytes.is_empty() && cause == CUT_SHORT { Ok(None) } else { Err(cause) };
    }
    if bytes == CONTINUATION {
        append(input, 4, &mut bytes)?;
    }
    let (start, length) = (bytes.len(), u32::from_le_bytes(*bytes.last_chunk().ok_or(CUT_SHORT)?));
    if length == 0 {
        return Ok(None);
    }
    append(input, length as usize, &mut bytes)?;
    let head = arrow_ipc::root_as_message(&bytes[start..]).map_err(|cause| cause.to_string())?;
    append(input, usize::try_from(head.bodyLength()).map_err(|_| CUT_SHORT)?, &mut bytes)?;
    Ok(Some(bytes))
}

fn append(input: &mut impl Read, count: usize, bytes: &mut Vec<u8>) -> Parsed<()> {
    bytes.reserve_exact(count.min(TRUSTED_BYTES));
    let read = input.take(count as u64).read_to_end(bytes).map_err(|cause| cause.to_string())?;
    if read < count { Err(CUT_SHORT.into()) } else { Ok(()) }
}
