//! Copies between host and device through pinned memory.
//!
//! The driver moves pageable memory through one thread, at a fraction of the bus's speed. Here each of several threads
//! takes a share, with two pinned chunks: one is filled while the other travels.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold_core::{Result, Threads};

use super::driver::{Handle, call};
use super::gpu::{Gpu, lock};
use super::stream::{Event, Stream};

/// Long enough to hide the cost of a call, short enough to stay in cache and to pin quickly.
const CHUNK_BYTES: usize = 1 << 20;
/// The least work that is worth waking a thread.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;
/// A download usually fills fresh memory, whose page faults take longer than the copy.
const DOWNLOADED_BYTES_PER_THREAD: usize = 2 * CHUNK_BYTES;

/// Two pinned chunks, each with the event of its last copy. Kept for the life of the process.
struct Staging {
    gpu: &'static Gpu,
    memory: Handle<*mut u8>,
    copied: [Event; 2],
}

impl Staging {
    fn new(gpu: &'static Gpu) -> Result<Self> {
        let (copied, mut memory) = ([Event::new(gpu)?, Event::new(gpu)?], null_mut());
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuMemHostAlloc(&mut memory, 2 * CHUNK_BYTES, 0)) }?;
        Ok(Self { gpu, memory: Handle(memory.cast()), copied })
    }

    /// Lends one to `copy`: the one that has been idle for longest, or a new one.
    fn with(gpu: &'static Gpu, copy: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        static IDLE: Mutex<Vec<Staging>> = Mutex::new(Vec::new());
        let idle = lock(&IDLE).extract_if(.., |staging| std::ptr::eq(staging.gpu, gpu)).next();
        let mut staging = idle.map_or_else(|| Self::new(gpu), Ok)?;
        let outcome = copy(&mut staging);
        lock(&IDLE).push(staging);
        outcome
    }

    /// The chunk for this `step`, of no more than the bytes that are `left`, once the device has finished with it.
    fn chunk(&mut self, step: usize, left: usize) -> Result<&mut [u8]> {
        self.copied[step % 2].wait()?;
        let length = CHUNK_BYTES.min(left);
        // SAFETY: the memory has two chunks, and the device uses this one only after the next copy is queued.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.memory.0.add(step % 2 * CHUNK_BYTES), length) })
    }
}

fn threads_for(bytes: usize, least: usize) -> usize {
    (bytes / least).clamp(1, Threads::for_transfers().count())
}

/// Queues a copy of `total` bytes, at least one. `fill` writes each chunk of them, given where that starts.
///
/// # Safety
///
/// The device has so many bytes at `address`.
pub(super) unsafe fn upload(
    stream: &Stream,
    address: u64,
    total: usize,
    fill: impl Fn(usize, &mut [u8]) + Sync,
) -> Result<()> {
    // A thread that wakes late, or is slow, takes fewer chunks.
    let taken = AtomicUsize::new(0);
    let copy = |staging: &mut Staging| {
        let starts = std::iter::repeat_with(|| taken.fetch_add(CHUNK_BYTES, Relaxed));
        for (step, start) in starts.take_while(|&start| start < total).enumerate() {
            let (chunk, to) = (staging.chunk(step, total - start)?, address + start as u64);
            fill(start, chunk);
            // SAFETY: the chunk stays as it is until its event, and the caller checked the device's range.
            unsafe { call!(cuMemcpyHtoDAsync_v2(to, chunk.as_ptr().cast(), chunk.len(), stream.bind()?)) }?;
            staging.copied[step % 2].record(stream)?;
        }
        Ok(())
    };
    Threads::for_transfers()
        .map(vec![(); threads_for(total, BYTES_PER_THREAD)], |()| Staging::with(stream.gpu, copy))
        .into_iter()
        .collect()
}

/// Waits for the work queued so far, and fills `bytes`, at least one.
///
/// # Safety
///
/// The device has so many bytes at `address`.
pub(super) unsafe fn download(stream: &Stream, address: u64, bytes: &mut [u8]) -> Result<()> {
    let share = bytes
        .len()
        .div_ceil(threads_for(bytes.len(), DOWNLOADED_BYTES_PER_THREAD))
        .next_multiple_of(CHUNK_BYTES);
    let copy = |staging: &mut Staging, first: usize, own: &mut [u8]| {
        let length = own.len();
        let request = |staging: &mut Staging, step: usize| {
            let (chunk, from) = (
                staging.chunk(step, length - step * CHUNK_BYTES)?,
                address + (first + step * CHUNK_BYTES) as u64,
            );
            // SAFETY: the chunk is not read until its event, and the caller checked the device's range.
            unsafe {
                call!(cuMemcpyDtoHAsync_v2(chunk.as_mut_ptr().cast(), from, chunk.len(), stream.bind()?))
            }?;
            staging.copied[step % 2].record(stream)
        };
        request(staging, 0)?;
        for (step, part) in own.chunks_mut(CHUNK_BYTES).enumerate() {
            if (step + 1) * CHUNK_BYTES < length {
                request(staging, step + 1)?;
            }
            part.copy_from_slice(staging.chunk(step, part.len())?);
        }
        Ok(())
    };
    if bytes.len() > share {
        // Otherwise the threads would all wait for this queue, while another one needs them.
        stream.synchronize()?;
    }
    let parts = (0..).step_by(share).zip(bytes.chunks_mut(share)).collect();
    Threads::for_transfers()
        .map(parts, |(first, own)| Staging::with(stream.gpu, |staging| copy(staging, first, own)))
        .into_iter()
        .collect()
}
