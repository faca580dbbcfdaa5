//! An HDF5 dataset's type, shape and bytes.

use std::ops::Range;
use std::sync::OnceLock;

use hdf5_pure::{Dataset, Datatype, DatatypeByteOrder, Layout};
use rayon::prelude::*;

use super::array::{Array, Storage};
use crate::error::{Parsed, quoted};
use crate::formats::array::{Element, Kind};
use crate::source::Source;

/// Deflate, the strongest filter that is read, shrinks data by at most 1,032 times.
const MAX_COMPRESSION: u64 = 1100;

/// The strings that one task reads. The library's time for a string grows with the number that are read together.
const STRINGS_AT_A_TIME: usize = 1 << 14;

fn element(datatype: &Datatype) -> Option<Element> {
    let (kind, size, order) = match datatype {
        Datatype::FixedPoint { size, byte_order, layout } => {
            (if layout.signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
        }
        Datatype::FloatingPoint { size, byte_order, .. } => (Kind::Float, size, byte_order),
        Datatype::String { size, .. } => (Kind::Bytes, size, &DatatypeByteOrder::LittleEndian),
        Datatype::Enumeration { size, members, .. } if members.iter().any(|member| member.name == "TRUE") => {
            (Kind::Bool, size, &DatatypeByteOrder::LittleEndian)
        }
        _ => return None,
    };
    Element::new(kind, *size as usize, *order == DatatypeByteOrder::BigEndian)
}

/// The `dataset` at `path`, or one `field` of its records.
pub(super) fn array(path: &str, dataset: Dataset, field: Option<&str>, source: &Source) -> Parsed<Array> {
    let (shape, mut datatype) =
        (dataset.shape().map_err(failed(path))?, dataset.datatype().map_err(failed(path))?);
    let claimed = shape
        .iter()
        .try_fold(u64::from(datatype.type_size()), |size, &length| size.checked_mul(length.max(1)));
    if claimed.is_none_or(|bytes| bytes / MAX_COMPRESSION > source[..].len() as u64) {
        return Err(format!(
            "{} claims a shape of {shape:?}, which the file is too short to hold",
            quoted(path)
        ));
    }
    let shape: Vec<_> = shape.into_iter().map(|length| length as usize).collect();
    let (record_bytes, mut offset) = (datatype.type_size() as usize, 0);
    let has_fields = matches!(datatype, Datatype::Compound { .. });
    if let Some(field) = field {
        let absent = || format!("there is no {}", quoted(path));
        let Datatype::Compound { members, .. } = datatype else { return Err(absent()) };
        let member = members.into_iter().find(|member| member.name == field).ok_or_else(absent)?;
        (offset, datatype) = (member.byte_offset as usize, member.datatype);
    }
    let field = offset..offset.saturating_add(datatype.type_size() as usize);
    if field.is_empty() || field.end > record_bytes {
        return Err(format!("the type of {} is damaged", quoted(path)));
    }
    let row_bytes = shape.iter().skip(1).product::<usize>() * record_bytes;
    let (pieces, chunks_fit) = Default::default();
    let storage =
        InFile { dataset, source: source.clone(), shape: shape.clone(), row_bytes, pieces, chunks_fit };
    let mut array = Array::new(path, shape, None, record_bytes, storage);
    if let Datatype::Array { base_type, dimensions } = datatype {
        array.shape.extend(dimensions.iter().map(|&length| length as usize));
        datatype = *base_type;
    }
    (array.element, array.field, array.has_fields) = (element(&datatype), field, has_fields);
    Ok(array)
}

struct InFile {
    dataset: Dataset,
    source: Source,
    shape: Vec<usize>,
    row_bytes: usize,
    pieces: OnceLock<Option<Pieces>>,
    chunks_fit: OnceLock<bool>,
}

/// Where the bytes of a dataset lie that has no filter: in order, in pieces of one length.
struct Pieces {
    bytes: usize,
    addresses: Vec<u64>,
}

impl InFile {
    fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    fn pieces(&self) -> Option<&Pieces> {
        self.pieces.get_or_init(|| self.find_pieces().filter(|pieces| pieces.bytes > 0)).as_ref()
    }

    /// The library takes as much memory as a chunk claims, before it finds that the file has less.
    fn check_chunks(&self) -> Parsed<()> {
        let fit = || {
            let chunks = self.dataset.chunks().unwrap_or_default();
            chunks.iter().all(|chunk| chunk.storage_size <= self.source[..].len() as u64)
        };
        if *self.chunks_fit.get_or_init(fit) { Ok(()) } else { Err("a chunk is longer than the file".into()) }
    }

    fn find_pieces(&self) -> Option<Pieces> {
        let bytes = self.rows() * self.row_bytes;
        match self.dataset.layout().ok()? {
            Layout::Contiguous { address, size } if size >= bytes as u64 => {
                Some(Pieces { bytes, addresses: vec![address?] })
            }
            Layout::Chunked { chunk_shape, .. } if self.dataset.filters().is_empty() => {
                let (&rows @ 1.., inner) = chunk_shape.split_first()? else { return None };
                let has_whole_rows =
                    inner.iter().map(|&length| length as usize).eq(self.shape[1..].iter().copied());
                let mut chunks = has_whole_rows.then(|| self.dataset.chunks().ok())??;
                chunks.sort_by(|a, b| a.offset.cmp(&b.offset));
                let bytes = (rows as usize).checked_mul(self.row_bytes)?;
                let found = chunks.iter().map(|chunk| (chunk.offset[0], chunk.storage_size));
                let are_all =
                    found.eq((0..self.rows() as u64).step_by(rows as usize).map(|row| (row, bytes as u64)));
                are_all
                    .then(|| Pieces { bytes, addresses: chunks.iter().map(|chunk| chunk.address).collect() })
            }
            _ => None,
        }
    }
}

impl Storage for InFile {
    fn read(&self, rows: Range<usize>, mut into: &mut [u8]) -> Parsed<()> {
        let Some(Pieces { bytes, addresses }) = self.pieces() else {
            self.check_chunks()?;
            let read = self.dataset.read_raw_rows(rows.start as u64, rows.len() as u64);
            let read = read.map_err(|cause| cause.to_string())?;
            if read.len() != into.len() {
                return Err("it has fewer or more values than its shape says".into());
            }
            into.copy_from_slice(&read);
            return Ok(());
        };
        let mut at = rows.start * self.row_bytes;
        while !into.is_empty() {
            let (own, rest) = into.split_at_mut(into.len().min(bytes - at % bytes));
            self.source.read_at(addresses[at / bytes].saturating_add((at % bytes) as u64), own)?;
            (at, into) = (at + own.len(), rest);
        }
        Ok(())
    }

    fn chunk_rows(&self) -> Option<usize> {
        let chunk_rows = || self.dataset.chunk_shape().ok().flatten()?.first().copied();
        self.pieces().is_none().then(|| chunk_rows().unwrap_or(1).max(1) as usize)
    }

    fn strings(&self) -> Parsed<Vec<String>> {
        self.check_chunks()?;
        let step = STRINGS_AT_A_TIME.next_multiple_of(self.chunk_rows().unwrap_or(1));
        let read = |start| self.dataset.read_string_rows(start as u64, step as u64);
        let runs: Vec<_> = (0..self.rows()).into_par_iter().step_by(step).map(read).collect();
        let mut strings = Vec::new();
        for run in runs {
            strings.extend(run.map_err(|cause| cause.to_string())?);
        }
        self.source.release();
        Ok(strings)
    }

    fn mapped(&self) -> Option<Source> {
        let &[address] = &self.pieces()?.addresses[..] else { return None };
        self.source.part(address as usize, self.rows() * self.row_bytes)
    }
}

pub(super) fn failed(path: &str) -> impl Fn(hdf5_pure::Error) -> String {
    move |cause| format!("{} cannot be read: {cause}", quoted(path))
}
