//! The bytes of an input: as a stream, decompressed on the way, or all at once, mapped where possible.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use crate::error::{Error, Parsed, Result, unreadable};
use crate::paths::is_standard_input;

/// Enough to tell the formats apart.
const HEAD_BYTES: u64 = 520;

/// Only a file this large stays open once it is mapped, since a process may have few open files.
const OPEN_FROM_BYTES: usize = 128 << 20;

/// The system maps up to this many bytes before those that are read.
const MAPPED_AROUND_BYTES: usize = 64 << 10;

/// A shorter read is not worth a call to the system.
const LONG_READ_BYTES: usize = 1 << 10;

pub(crate) type Reader = Box<dyn Read + Send>;

pub(crate) struct Stream {
    pub(crate) path: PathBuf,
    /// The first bytes, after any decompression.
    pub(crate) head: Vec<u8>,
    pub(crate) compression: Option<&'static str>,
    /// Set for an ordinary, uncompressed file, which can be mapped.
    pub(crate) file: Option<File>,
    rest: Reader,
}

impl Stream {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if is_standard_input(path) {
            return Self::new(path, Box::new(io::stdin()), None);
        }
        if path.is_dir() {
            return Err(Error::new(path, "this is a folder, not a file"));
        }
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let is_ordinary = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let handle = file.try_clone().ok().filter(|_| is_ordinary);
        Self::new(path, Box::new(file), handle)
    }

    pub(crate) fn of_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        Self::new(path, Box::new(Cursor::new(bytes)), None)
    }

    fn new(path: &Path, reader: Reader, file: Option<File>) -> Result<Self> {
        let stream = Self::peek(path, reader)?;
        let (compression, reader): (_, Reader) = match stream.head[..] {
            [0x1f, 0x8b, ..] => ("gzip", Box::new(MultiGzDecoder::new(stream.into_reader()))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                let decoder = zstd::Decoder::new(stream.into_reader());
                ("Zstandard", Box::new(decoder.map_err(|cause| unreadable(path, cause))?))
            }
            _ => return Ok(Self { file, ..stream }),
        };
        Ok(Self { compression: Some(compression), ..Self::peek(path, reader)? })
    }

    fn peek(path: &Path, mut rest: Reader) -> Result<Self> {
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| unreadable(path, cause))?;
        if head.is_empty() {
            return Err(Error::new(path, "the file is empty"));
        }
        Ok(Self { path: path.to_owned(), head, compression: None, file: None, rest })
    }

    pub(crate) fn into_reader(self) -> Reader {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    pub(crate) fn into_source(mut self) -> Result<Source> {
        // SAFETY: the map is read-only, and nearfold replaces files by renaming, never in place. That no
        // other program changes an input during a run is a documented condition.
        if let Some(map) = self.file.as_ref().and_then(|file| unsafe { Mmap::map(file) }.ok()) {
            let file = self.file.filter(|_| map.len() >= OPEN_FROM_BYTES);
            return Ok(Source { range: 0..map.len(), store: Arc::new(Store::Mapped(map, file)) });
        }
        self.rest.read_to_end(&mut self.head).map_err(|cause| unreadable(&self.path, cause))?;
        Ok(self.head.into())
    }
}

enum Store {
    /// With the file itself, if it is large.
    Mapped(Mmap, #[cfg_attr(not(unix), expect(dead_code))] Option<File>),
    Buffered(Vec<u8>),
}

impl Store {
    /// Lets the system forget the pages of this range, as far as there are any.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Self::Mapped(map, _) = self {
            let (advice, length) =
                (memmap2::UncheckedAdvice::DontNeed, range.end.min(map.len()) - range.start);
            // SAFETY: the pages of a read-only map of a file come back unchanged when they are next read.
            let _ = unsafe { map.unchecked_advise_range(advice, range.start, length) };
        }
    }
}

/// Shared bytes.
#[derive(Clone)]
pub(crate) struct Source {
    store: Arc<Store>,
    range: Range<usize>,
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Stream::open(path)?.into_source()
    }

    pub(crate) fn is_mapped(&self) -> bool {
        matches!(*self.store, Store::Mapped(..))
    }

    /// `None` if the bytes are not all there.
    pub(crate) fn part(&self, start: usize, length: usize) -> Option<Self> {
        let end = start.checked_add(length).filter(|&end| end <= self.len())?;
        Some(Self { store: self.store.clone(), range: self.range.start + start..self.range.start + end })
    }

    /// Copies the bytes from `start` on. A long read leaves no pages in memory, so a pass over a file does not hold it.
    pub(crate) fn read_at(&self, start: u64, into: &mut [u8]) -> Parsed<()> {
        let part = usize::try_from(start).ok().and_then(|start| self.get(start..)?.get(..into.len()));
        let part = part.ok_or("the file is cut short")?;
        let (start, is_long) = (self.range.start + start as usize, into.len() >= LONG_READ_BYTES);
        #[cfg(unix)]
        if let (Store::Mapped(_, Some(file)), true) = (&*self.store, is_long) {
            let read = std::os::unix::fs::FileExt::read_exact_at(file, into, start as u64);
            return read.map_err(|cause| cause.to_string());
        }
        into.copy_from_slice(part);
        if is_long {
            self.store.release(start.saturating_sub(MAPPED_AROUND_BYTES)..start + into.len());
        }
        Ok(())
    }

    /// Lets the system forget the pages that were read, so that a pass over a file does not hold all of it.
    pub(crate) fn release(&self) {
        self.store.release(0..usize::MAX);
    }
}

impl From<Vec<u8>> for Source {
    fn from(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), store: Arc::new(Store::Buffered(bytes)) }
    }
}

impl Deref for Source {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &*self.store {
            Store::Mapped(map, _) => &map[self.range.clone()],
            Store::Buffered(bytes) => &bytes[self.range.clone()],
        }
    }
}

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
