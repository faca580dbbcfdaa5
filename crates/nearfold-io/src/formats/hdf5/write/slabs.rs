//! Divides an array's rows into slabs that are read one at a time, and finds the wanted spans of rows in each.

use std::ops::Range;

use hdf5_pure::Dataset;

pub(super) type Result<T> = std::result::Result<T, hdf5_pure::Error>;

/// About so many bytes are read at a time.
const SLAB_BYTES: u64 = 1 << 23;

pub(super) fn row_bytes(array: &Dataset) -> Result<u64> {
    Ok(array.shape()?.iter().skip(1).product::<u64>() * array.element_size()?)
}

/// An array's rows in parts of whole chunks, so that each chunk is inflated once.
pub(super) fn slabs(array: &Dataset) -> Result<Vec<Range<u64>>> {
    let chunk = array.chunk_shape()?.and_then(|shape| shape.first().copied()).unwrap_or(1).max(1);
    let (rows, step) =
        (array.shape()?[0], SLAB_BYTES.div_ceil(row_bytes(array)?.max(1)).next_multiple_of(chunk));
    Ok((0..rows).step_by(step as usize).map(|first| first..rows.min(first + step)).collect())
}

/// The parts of the sorted `spans` that lie in the `slab`.
pub(super) fn within(spans: &[Range<u64>], slab: Range<u64>) -> Vec<Range<u64>> {
    let later = spans[spans.partition_point(|span| span.end <= slab.start)..].iter();
    let inside = later.take_while(|span| span.start < slab.end);
    inside.map(|span| span.start.max(slab.start)..span.end.min(slab.end)).collect()
}

pub(super) fn length(spans: &[Range<u64>]) -> u64 {
    spans.iter().map(|span| span.end - span.start).sum()
}
