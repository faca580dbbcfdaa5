//! A Parquet or Arrow table that is read as text throughout, such as one of metadata.

use super::batches::{self, Opened};
use super::columns::{self, Content};
use super::footer::recorded_exclusions;
use crate::data::{ColumnType, Dataset};
use crate::error::{Result, unreadable};
use crate::formats::detect::Format;
use crate::request::Request;
use crate::source::Stream;

/// A dataset that has only carried columns. Vectors are left out.
pub(crate) fn read_text(stream: Stream, format: Format) -> Result<Dataset> {
    let request = Request { path: stream.path.clone(), ..Request::default() };
    let Opened { schema, batches, share } = batches::open(&request, stream, format)?;
    let kinds = Vec::from_iter(schema.fields().iter().map(|field| match Content::of(field.data_type()) {
        Content::Number(kind) => Some(kind),
        Content::Boolean | Content::Text => Some(ColumnType::Text),
        Content::Vector | Content::Unread => None,
    }));
    let mut cells = vec![Vec::new(); kinds.len()];
    for batch in batches {
        let arrays = batch.and_then(|batch| (batch.columns)(0..kinds.len()));
        for (at, array) in arrays.map_err(|cause| unreadable(&request.path, cause))?.iter().enumerate() {
            cells[at].extend(kinds[at].map(|_| columns::texts(array)).unwrap_or_default());
        }
    }
    let mut table = Dataset { excluded: recorded_exclusions(&schema), ..Dataset::default() };
    for ((field, kind), cells) in schema.fields().iter().zip(kinds).zip(cells) {
        if let Some(kind) = kind {
            table.carry(field.name(), cells, kind);
        }
    }
    table.carried.first().map_or(Ok(()), |first| share.check_rows(&request, format, first.cells.len()))?;
    match &table.carried[..] {
        [first, _, ..] if !first.cells.is_empty() => Ok(table),
        _ => Err(request.error("it must have rows, a column of ids or samples, and at least one more")),
    }
}
