//! The bytes of an input: as a stream, decompressed on the way, or all at once, mapped where possible.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use crate::budget::Budget;
use crate::error::{Error, Loaded, Parsed, Result, Stopped, unreadable};
use crate::paths::is_standard_input;

/// Enough to tell the formats apart.
const HEAD_BYTES: u64 = 520;

/// Only a file this large stays open once it is mapped, since a process may have few open files.
const OPEN_FROM_BYTES: usize = 128 << 20;

/// With a byte that is read, the system may map all others of the same aligned window of this size.
const WINDOW_BYTES: usize = 2 << 20;

/// Threads beyond this many share their record of the window that they last read.
const WINDOW_READERS: usize = 64;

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
    /// Set for an ordinary file, compressed or not, to tell how far it has been read.
    pub(crate) position: Option<File>,
    /// Whether `file` is a temporary one, which has taken the rest.
    is_spilled: bool,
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
        let position = file.try_clone().ok().filter(|_| is_ordinary);
        Ok(Self { position, ..Self::new(path, Box::new(file), handle)? })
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
        Ok(Self {
            path: path.to_owned(),
            head,
            compression: None,
            file: None,
            position: None,
            is_spilled: false,
            rest,
        })
    }

    /// For a format that cannot be read from start to end. A pipe or a compressed file that is beyond the `budget`
    /// goes to a temporary file.
    pub(crate) fn seekable(self, budget: &Budget) -> Result<Self> {
        if self.file.is_some() {
            return Ok(self);
        }
        let Self { path, mut head, compression, mut rest, .. } = self;
        let file = hold_or_spill(&mut head, &mut rest, budget).map_err(|stopped| match stopped {
            Stopped::Cause(cause) => unreadable(&path, cause),
            Stopped::Error(error) => error,
        })?;
        Ok(Self { path, head, compression, position: None, is_spilled: file.is_some(), file, rest })
    }

    pub(crate) fn into_reader(self) -> Reader {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    pub(crate) fn into_source(mut self) -> Result<Source> {
        if let Some(file) = self.file {
            match Source::of_file(file) {
                Ok(source) => return Ok(source),
                Err(cause) if self.is_spilled => return Err(unreadable(&self.path, cause)),
                Err(_) => {}
            }
        }
        self.rest.read_to_end(&mut self.head).map_err(|cause| unreadable(&self.path, cause))?;
        Ok(self.head.into())
    }
}

/// Adds all of `reader` to `held`. If that is beyond the `budget`, both go to a file, and `held` keeps only its start.
fn hold_or_spill(held: &mut Vec<u8>, reader: &mut dyn Read, budget: &Budget) -> Loaded<Option<File>> {
    let mut read = |into: &mut Vec<u8>, most: usize| {
        (&mut *reader).take(most as u64).read_to_end(into).map_err(|cause| cause.to_string())
    };
    read(held, budget.share())?;
    let mut more = Vec::new();
    if read(&mut more, WINDOW_BYTES)? == 0 {
        return Ok(None);
    }
    let mut file = budget.temporary_file()?;
    budget.write(&file, held)?;
    held.truncate(HEAD_BYTES as usize);
    held.shrink_to_fit();
    while !more.is_empty() {
        budget.write(&file, &more)?;
        more.clear();
        read(&mut more, WINDOW_BYTES)?;
    }
    file.rewind().map_err(|cause| budget.failure(cause))?;
    Ok(Some(file))
}

/// The addresses that the system may have mapped when these `bytes` of a file were read.
pub fn mapped_around(bytes: &[u8]) -> Range<usize> {
    let Range { start, end } = bytes.as_ptr_range();
    start.addr() / WINDOW_BYTES * WINDOW_BYTES..end.addr().next_multiple_of(WINDOW_BYTES)
}

enum Store {
    Mapped {
        map: Mmap,
        /// If it is large.
        #[cfg_attr(not(unix), expect(dead_code))]
        file: Option<File>,
        /// The window of each thread's last [`Source::visit`].
        visited: Box<[AtomicUsize; WINDOW_READERS]>,
    },
    Buffered(Vec<u8>),
}

impl Store {
    /// Lets the system forget the pages at these addresses, as far as they are of this map.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn release(&self, addresses: Range<usize>) {
        #[cfg(unix)]
        if let Self::Mapped { map, .. } = self {
            let offset = |address: usize| address.saturating_sub(map.as_ptr().addr()).min(map.len());
            let (start, end) = (offset(addresses.start), offset(addresses.end));
            // SAFETY: the pages of a read-only map of a file come back unchanged when they are next read.
            let _ =
                unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, end - start) };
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

    /// All that the `file` holds now.
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        Self::mapped(file, None)
    }

    /// The same, for a file that may also be read without its map.
    pub(crate) fn of_file(file: File) -> io::Result<Self> {
        let is_large = file.metadata()?.len() >= OPEN_FROM_BYTES as u64;
        Self::mapped(&file, is_large.then(|| file.try_clone()).transpose()?)
    }

    fn mapped(file: &File, kept: Option<File>) -> io::Result<Self> {
        // SAFETY: the map is read-only, and nearfold replaces files by renaming or adds to their end, but never
        // changes them in place. That no other program changes an input during a run is a documented condition.
        let map = unsafe { Mmap::map(file) }?;
        let visited = Box::new(std::array::from_fn(|_| AtomicUsize::new(0)));
        Ok(Self { range: 0..map.len(), store: Arc::new(Store::Mapped { map, file: kept, visited }) })
    }

    /// All that `reader` gives: in memory, or in a temporary file if it is beyond the `budget`.
    pub(crate) fn of_reader(reader: &mut dyn Read, budget: &Budget) -> Loaded<Self> {
        let mut held = Vec::new();
        match hold_or_spill(&mut held, reader, budget)? {
            Some(file) => Ok(Self::of_file(file).map_err(|cause| budget.failure(cause))?),
            None => Ok(held.into()),
        }
    }

    pub(crate) fn is_mapped(&self) -> bool {
        matches!(*self.store, Store::Mapped { .. })
    }

    /// `None` if the bytes are not all there.
    pub(crate) fn part(&self, start: usize, length: usize) -> Option<Self> {
        let end = start.checked_add(length).filter(|&end| end <= self.len())?;
        Some(Self { store: self.store.clone(), range: self.range.start + start..self.range.start + end })
    }

    /// Copies the bytes from `start` on. A long read leaves no pages in memory, so a pass over a file does not hold it.
    pub(crate) fn read_at(&self, start: u64, into: &mut [u8]) -> Parsed<()> {
        let start = usize::try_from(start).unwrap_or(usize::MAX);
        if into.len() >= LONG_READ_BYTES {
            return self.read_unmapped(start, into);
        }
        self.bytes(start, into.len()).map(|bytes| into.copy_from_slice(bytes))
    }

    /// The same, but even a short read leaves no pages.
    pub(crate) fn read_unmapped(&self, start: usize, into: &mut [u8]) -> Parsed<()> {
        let bytes = self.bytes(start, into.len())?;
        #[cfg(unix)]
        if let Store::Mapped { file: Some(file), .. } = &*self.store {
            let read =
                std::os::unix::fs::FileExt::read_exact_at(file, into, (self.range.start + start) as u64);
            return read.map_err(|cause| cause.to_string());
        }
        into.copy_from_slice(bytes);
        self.release_part(bytes);
        Ok(())
    }

    fn bytes(&self, start: usize, length: usize) -> Parsed<&[u8]> {
        Ok(self.get(start..).and_then(|rest| rest.get(..length)).ok_or("the file is cut short")?)
    }

    /// Lets the system forget the pages that were read, so that a pass over a file does not hold all of it.
    pub(crate) fn release(&self) {
        self.store.release(0..usize::MAX);
    }

    /// The same, for some of these bytes.
    pub(crate) fn release_part(&self, bytes: &[u8]) {
        self.store.release(mapped_around(bytes));
    }

    /// Says that this thread reads the byte `at`, and no longer needs the window that it last read, if that is another.
    #[inline]
    pub(crate) fn visit(&self, at: usize) {
        let Store::Mapped { visited, .. } = &*self.store else { return };
        let own = &visited[rayon::current_thread_index().unwrap_or(0) % WINDOW_READERS];
        let (last, window) = (own.load(Relaxed), mapped_around(&self[at..=at]).start);
        if last != window {
            own.store(window, Relaxed);
            self.store.release(last..last + WINDOW_BYTES);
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
            Store::Mapped { map, .. } => &map[self.range.clone()],
            Store::Buffered(bytes) => &bytes[self.range.clone()],
        }
    }
}

impl AsRef<[u8]> for Source {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
