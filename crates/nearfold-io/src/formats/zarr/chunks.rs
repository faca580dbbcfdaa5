//! Puts the rows of a Zarr array of up to two dimensions together from its chunks, which may lie in shards.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::codecs::{Codec, damaged};
use super::metadata::{Metadata, Shards};
use crate::data::try_allocate;
use crate::error::{Parsed, quoted};
use crate::formats::hdf5::Storage;

/// No codec takes a larger chunk of strings.
const MOST_TEXT_BYTES: usize = 1 << 31;

/// An entry of a shard's index: where a chunk starts, and its length.
const ENTRY_BYTES: usize = 16;

pub(super) struct Chunks {
    folder: PathBuf,
    metadata: Metadata,
    /// A writer leaves out a chunk that holds only the fill value. One of more rows than this has been lost.
    longest_fill: usize,
    /// The index of each shard that has been opened, by its file's name.
    indexes: Mutex<HashMap<String, Vec<u8>>>,
}

/// One dimension is taken as rows of one column, and a scalar as one such row.
fn sides(shape: &[usize]) -> [usize; 2] {
    [0, 1].map(|axis| shape.get(axis).copied().unwrap_or(1))
}

fn read_range(file: &mut File, start: u64, length: u64) -> io::Result<Vec<u8>> {
    if start.checked_add(length).is_none_or(|end| file.metadata().is_ok_and(|file| end > file.len())) {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let mut bytes = vec![0; length as usize];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn read_index(file: &mut File, shards: &Shards) -> Parsed<Vec<u8>> {
    let length =
        (shards.chunks.iter().product::<usize>() * ENTRY_BYTES + 4 * usize::from(shards.has_checksum)) as u64;
    let end = if shards.is_index_first { length } else { file.metadata().map_err(damaged)?.len() };
    let index = read_range(file, end.saturating_sub(length), length).map_err(damaged)?;
    if shards.has_checksum { Codec::Crc32c.decode(index, usize::MAX) } else { Ok(index) }
}

/// A count, then each string's length and bytes.
fn strings(mut bytes: &[u8], count: usize) -> Option<Vec<String>> {
    let number =
        |bytes: &mut &[u8]| Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize);
    (number(&mut bytes)? == count).then_some(())?;
    let string = |_| {
        let length = number(&mut bytes)?;
        Some(String::from_utf8_lossy(bytes.split_off(..length)?).into_owned())
    };
    (0..count).map(string).collect()
}

impl Chunks {
    pub(super) fn new(folder: PathBuf, metadata: Metadata, longest_fill: usize) -> Self {
        Self { folder, metadata, longest_fill, indexes: Mutex::default() }
    }

    /// The stored bytes of the chunk with this `number` in the shard called `name`, if it was written.
    fn in_shard(
        &self,
        file: &mut File,
        name: &str,
        shards: &Shards,
        number: usize,
    ) -> Parsed<Option<Vec<u8>>> {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match indexes.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_index(file, shards)?),
        };
        let place = [0, 1].map(|field| u64::from_le_bytes(index.as_chunks().0[2 * number + field]));
        drop(indexes);
        match place {
            [u64::MAX, u64::MAX] => Ok(None),
            [start, length] => read_range(file, start, length).map(Some).map_err(damaged),
        }
    }

    /// Decodes the chunk at this `place` of the grid, and passes it through `parse`. `None` if it was not written.
    fn chunk<T>(&self, place: [usize; 2], parse: impl FnOnce(Vec<u8>) -> Option<T>) -> Parsed<Option<T>> {
        let Metadata { shape, chunk_shape, shards, codecs, element, prefix, separator, .. } = &self.metadata;
        let [down, across] = shards.as_ref().map_or([1, 1], |shards| sides(&shards.chunks));
        // Without a prefix, a scalar's chunk is called 0.
        let dims = shape.len().max(usize::from(prefix.is_none()));
        let numbers = [place[0] / down, place[1] / across].into_iter().take(dims).map(|at| at.to_string());
        let name = Vec::from_iter(prefix.map(str::to_owned).into_iter().chain(numbers)).join(separator);
        let read = || {
            let stored = match (File::open(self.folder.join(&name)), shards) {
                (Err(cause), _) if cause.kind() == ErrorKind::NotFound => None,
                (Err(cause), _) => return Err(format!("cannot be opened: {cause}")),
                (Ok(mut file), Some(shards)) => {
                    self.in_shard(&mut file, &name, shards, place[0] % down * across + place[1] % across)?
                }
                (Ok(mut file), None) => {
                    let length = file.metadata().map_err(damaged)?.len();
                    Some(read_range(&mut file, 0, length).map_err(damaged)?)
                }
            };
            let Some(stored) = stored else {
                let height = sides(chunk_shape)[0];
                let rows = height.min(sides(shape)[0] - place[0] * height);
                return if rows > self.longest_fill { Err("is missing".into()) } else { Ok(None) };
            };
            // An inner codec may have added to the bytes.
            let most = |size: usize| {
                (chunk_shape.iter().product::<usize>() * size).saturating_mul(2).saturating_add(1024)
            };
            let most = element.map_or(MOST_TEXT_BYTES, |element| most(element.size));
            let plain = codecs.iter().rev().try_fold(stored, |bytes, codec| codec.decode(bytes, most))?;
            parse(plain).map(Some).ok_or_else(|| damaged("it has fewer or more values than its shape says"))
        };
        read().map_err(|cause| format!("its chunk {} {cause}", quoted(&name)))
    }
}

impl Storage for Chunks {
    fn read(&self, rows: Range<usize>, into: &mut [u8]) -> Parsed<()> {
        let Metadata { shape, chunk_shape, is_column_major, .. } = &self.metadata;
        if shape.len() > 2 {
            return Err(format!("it has the shape {shape:?}: not a column or a matrix"));
        }
        let (columns, [height, width], size) =
            (sides(shape)[1], sides(chunk_shape), self.metadata.item_bytes());
        for band in rows.start / height..rows.end.div_ceil(height) {
            for first in (0..columns).step_by(width) {
                let chunk = self.chunk([band, first / width], |bytes| {
                    (bytes.len() == height * width * size).then_some(bytes)
                })?;
                let fill = if chunk.is_none() { self.metadata.fill_bytes()? } else { Vec::new() };
                let (top, own) =
                    (band * height, rows.start.max(band * height)..rows.end.min((band + 1) * height));
                // Whole rows are copied in one go.
                let step = if width == columns && (!is_column_major || width == 1) { own.len() } else { 1 };
                for row in own.step_by(step) {
                    let to = &mut into[((row - rows.start) * columns + first) * size..];
                    let to = &mut to[..step * width.min(columns - first) * size];
                    match &chunk {
                        None => to.chunks_exact_mut(size).for_each(|item| item.copy_from_slice(&fill)),
                        Some(chunk) if *is_column_major && width > 1 => {
                            let items = chunk.chunks_exact(size).skip(row - top).step_by(height);
                            to.chunks_exact_mut(size)
                                .zip(items)
                                .for_each(|(to, item)| to.copy_from_slice(item));
                        }
                        Some(chunk) => to.copy_from_slice(&chunk[(row - top) * width * size..][..to.len()]),
                    }
                }
            }
        }
        Ok(())
    }

    fn chunk_rows(&self) -> Option<usize> {
        Some(sides(&self.metadata.chunk_shape)[0].max(1))
    }

    fn strings(&self) -> Parsed<Vec<String>> {
        let Metadata { shape, chunk_shape, .. } = &self.metadata;
        if shape.len() > 1 {
            return Err("it is not one column of text".into());
        }
        let (rows, height) = (sides(shape)[0], sides(chunk_shape)[0]);
        let mut all = try_allocate(rows, 1)?;
        all.resize(rows, self.metadata.fill.as_str().unwrap_or_default().to_owned());
        let read = |(band, own): (usize, &mut [String])| {
            let chunk = self.chunk([band, 0], |bytes| strings(&bytes, height))?;
            own.iter_mut().zip(chunk.into_iter().flatten()).for_each(|(own, read)| *own = read);
            Parsed::Ok(())
        };
        all.par_chunks_mut(height).enumerate().map(read).find_first(Result::is_err).transpose()?;
        Ok(all)
    }
}
