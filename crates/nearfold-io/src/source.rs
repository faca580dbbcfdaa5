//! The bytes of an input: as a stream, decompressed on the way, or all at once, mapped where possible.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use crate::error::{Error, Result, unreadable};
use crate::paths::is_standard_input;

/// Enough to tell the formats apart.
const HEAD_BYTES: u64 = 520;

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
            return Ok(Source { range: 0..map.len(), store: Arc::new(Store::Mapped(map)) });
        }
        self.rest.read_to_end(&mut self.head).map_err(|cause| unreadable(&self.path, cause))?;
        Ok(self.head.into())
    }
}

enum Store {
    Mapped(Mmap),
    Buffered(Vec<u8>),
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
        matches!(*self.store, Store::Mapped(_))
    }

    /// `None` if the bytes are not all there.
    pub(crate) fn part(&self, start: usize, length: usize) -> Option<Self> {
        let end = start.checked_add(length).filter(|&end| end <= self.len())?;
        Some(Self { store: self.store.clone(), range: self.range.start + start..self.range.start + end })
    }

    /// Lets the system forget the pages that were read, so that a pass over a file does not hold all of it.
    pub(crate) fn release(&self) {
        #[cfg(unix)]
        if let Store::Mapped(map) = &*self.store {
            // SAFETY: the pages of a read-only map of a file come back unchanged when they are next read.
            let _ = unsafe { map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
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
            Store::Mapped(map) => &map[self.range.clone()],
            Store::Buffered(bytes) => &bytes[self.range.clone()],
        }
    }
}

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
