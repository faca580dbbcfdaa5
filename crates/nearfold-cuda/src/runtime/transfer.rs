//! Copies between host and device.
//!
//! The driver moves pageable memory through one thread, at a fraction of the bus's speed. Large copies
//! here are split among several threads, each with two pinned chunks: one is filled while the other travels.

use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

use bytemuck::Pod;
use nearfold_core::Result;

use super::buffer::Buffer;
use super::driver::{Handle, call};
use super::error::failed;
use super::gpu::{Gpu, lock};
use super::queue::Cuda;
use super::stream::{Event, Stream};

/// Long enough to hide the cost of a call, short enough to stay in cache and to pin quickly.
const CHUNK_BYTES: usize = 1 << 20;
/// The least work that is worth starting a thread.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;
/// A download usually fills fresh memory, whose page faults take far longer than the copy.
const DOWNLOADED_BYTES_PER_THREAD: usize = CHUNK_BYTES;
/// Enough to fill a PCIe 5 link.
const MAX_THREADS: usize = 8;

/// Two pinned chunks, each with the event of its last copy. Kept for the life of the process.
struct Staging {
    memory: Handle<*mut u8>,
    copied: [Event; 2],
}

impl Staging {
    fn new(gpu: &'static Gpu) -> Result<Self> {
        let (copied, mut memory) = ([Event::new(gpu)?, Event::new(gpu)?], null_mut());
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuMemHostAlloc(&mut memory, 2 * CHUNK_BYTES, 0)) }?;
        Ok(Self { memory: Handle(memory.cast()), copied })
    }

    /// The chunk for step `step`, once the device has finished with it.
    fn chunk(&self, step: usize) -> Result<*mut u8> {
        self.copied[step % 2].wait()?;
        Ok(self.memory.0.wrapping_add(step % 2 * CHUNK_BYTES))
    }

    /// Copies the `parts`, one after another.
    fn upload<'p>(
        &self,
        stream: &Stream,
        address: u64,
        mut parts: impl Iterator<Item = &'p [u8]>,
    ) -> Result<()> {
        let mut part = parts.next();
        for step in 0.. {
            let (chunk, mut length) = (self.chunk(step)?, 0);
            while let Some(bytes) = part.filter(|_| length < CHUNK_BYTES) {
                let (piece, rest) = bytes.split_at(bytes.len().min(CHUNK_BYTES - length));
                // SAFETY: the chunk is idle, and has room for the piece.
                unsafe { chunk.add(length).copy_from_nonoverlapping(piece.as_ptr(), piece.len()) };
                (length, part) =
                    (length + piece.len(), if rest.is_empty() { parts.next() } else { Some(rest) });
            }
            let to = address + (step * CHUNK_BYTES) as u64;
            // SAFETY: the chunk holds `length` bytes, and the caller checked the device's range.
            unsafe { call!(cuMemcpyHtoDAsync_v2(to, chunk.cast(), length, stream.bind()?)) }?;
            self.copied[step % 2].record(stream)?;
            if part.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn download(&self, stream: &Stream, address: u64, bytes: &mut [u8]) -> Result<()> {
        let total = bytes.len();
        let request = |step: usize| {
            let start = step * CHUNK_BYTES;
            if start >= total {
                return Ok(());
            }
            let (chunk, length) = (self.chunk(step)?, CHUNK_BYTES.min(total - start));
            // SAFETY: the chunk is idle and holds `length` bytes, and the caller checked the device's range.
            unsafe {
                call!(cuMemcpyDtoHAsync_v2(chunk.cast(), address + start as u64, length, stream.bind()?))
            }?;
            self.copied[step % 2].record(stream)
        };
        request(0)?;
        for (step, piece) in bytes.chunks_mut(CHUNK_BYTES).enumerate() {
            request(step + 1)?;
            // SAFETY: `chunk` waits until the device has written this piece.
            unsafe { self.chunk(step)?.copy_to_nonoverlapping(piece.as_mut_ptr(), piece.len()) };
        }
        Ok(())
    }
}

/// The bytes that each thread copies, or `None` if the driver's own copy is as good.
fn bytes_per_thread(bytes: usize, least: usize) -> Option<usize> {
    // Asking reads several files.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    if bytes < BYTES_PER_THREAD {
        return None;
    }
    let threads = (bytes / least).min(MAX_THREADS).min(*CORES);
    Some(bytes.div_ceil(threads).next_multiple_of(CHUNK_BYTES))
}

/// Runs `copy` on each part in its own thread, with the part's number.
fn in_parallel<Part: Send>(
    gpu: &'static Gpu,
    parts: impl Iterator<Item = Part>,
    copy: impl Fn(&Staging, usize, Part) -> Result<()> + Sync,
) -> Result<()> {
    static IDLE: Mutex<Vec<(usize, Staging)>> = Mutex::new(Vec::new());
    let work = &|number, part| {
        let idle = lock(&IDLE).extract_if(.., |(ordinal, _)| *ordinal == gpu.info.ordinal).next();
        let staging = idle.map_or_else(|| Staging::new(gpu), |(_, staging)| Ok(staging))?;
        let outcome = copy(&staging, number, part);
        lock(&IDLE).push((gpu.info.ordinal, staging));
        outcome
    };
    std::thread::scope(|scope| {
        let start =
            |(number, part)| std::thread::Builder::new().spawn_scoped(scope, move || work(number, part));
        let threads: Vec<_> = parts.enumerate().map(start).collect();
        threads.into_iter().try_for_each(|thread| {
            let thread = thread.map_err(|error| failed(format!("starting a thread for a copy: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

impl Cuda {
    /// Uploads `values`.
    pub fn buffer_of<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.alloc(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }
}

impl<T: Pod> Buffer<T> {
    /// Overwrites the elements from `start` on, after the work queued so far.
    pub fn write(&self, start: usize, values: &[T]) -> Result<()> {
        assert!(start + values.len() <= self.len(), "a write beyond a buffer");
        let (stream, address, bytes) =
            (&self.cuda.queue.main, self.at(start).0, bytemuck::cast_slice::<T, u8>(values));
        match bytes_per_thread(bytes.len(), BYTES_PER_THREAD) {
            Some(share) => in_parallel(stream.gpu, bytes.chunks(share), |staging, number, part| {
                staging.upload(stream, address + (number * share) as u64, [part].into_iter())
            }),
            None if bytes.is_empty() => Ok(()),
            // SAFETY: the range was checked, and the driver has staged pageable memory when it returns.
            None => unsafe {
                call!(cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), bytes.len(), stream.bind()?))
            },
        }
    }

    /// Overwrites the whole buffer with the `values` of the listed `rows`, which are equally long. They are gathered
    /// straight into the pinned chunks.
    pub fn write_rows<'v>(&self, rows: &[u32], values: impl Fn(u32) -> &'v [T] + Sync) -> Result<()> {
        let (stream, address, bytes) = (&self.cuda.queue.main, self.address(), self.len() * size_of::<T>());
        if bytes == 0 {
            return Ok(());
        }
        let row_bytes = bytes / rows.len();
        let share = bytes_per_thread(bytes, BYTES_PER_THREAD).unwrap_or(bytes).div_ceil(row_bytes);
        in_parallel(stream.gpu, rows.chunks(share), |staging, number, rows| {
            let parts = rows.iter().map(|&row| bytemuck::cast_slice(values(row)));
            let parts =
                parts.inspect(|part: &&[u8]| assert_eq!(part.len(), row_bytes, "a write beyond a buffer"));
            staging.upload(stream, address + (number * share * row_bytes) as u64, parts)
        })
    }

    /// Waits for the work queued so far, and reads the elements from `start` on.
    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        assert!(start + values.len() <= self.len(), "a read beyond a buffer");
        let (stream, address) = (&self.cuda.queue.main, self.at(start).0);
        let bytes = bytemuck::cast_slice_mut::<T, u8>(values);
        if let Some(share) = bytes_per_thread(bytes.len(), DOWNLOADED_BYTES_PER_THREAD) {
            return in_parallel(stream.gpu, bytes.chunks_mut(share), |staging, number, part| {
                staging.download(stream, address + (number * share) as u64, part)
            });
        }
        if !bytes.is_empty() {
            // SAFETY: the range was checked, and the copy has ended before `bytes` is given back.
            unsafe {
                call!(cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), address, bytes.len(), stream.bind()?))
            }?;
        }
        stream.synchronize()
    }

    pub fn get(&self, index: usize) -> Result<T> {
        let mut value = [T::zeroed()];
        self.read(index, &mut value).map(|()| value[0])
    }

    pub fn download(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.len()];
        self.read(0, &mut values).map(|()| values)
    }
}
