//! Typed device memory, in as many parts as the limit on one binding calls for.

use std::marker::PhantomData;
use std::sync::mpsc;

use bytemuck::Pod;
use nearfold_core::{Error, Result};
use wgpu::BufferUsages as Usages;

use super::batch_counter::COUNT_BYTES;
use super::handle::Wgpu;
use super::sync::lock;

/// Transfers go in pieces of this size, so that they never need a second copy of the whole.
/// With the batch counter, one must fit in one of wgpu's staging blocks of 16 MiB, or each piece allocates a second.
const PIECE_BYTES: usize = (16 << 20) - (64 << 10);
/// Kernels may read a buffer as vectors of up to this size.
const ALIGNMENT: usize = 16;

/// A clone shares the memory.
#[derive(Clone)]
pub(crate) struct Buffer<T> {
    pub(super) parts: Vec<wgpu::Buffer>,
    len: usize,
    item: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub fn len(&self) -> usize {
        self.len
    }
}

/// The size of an array of `T` with these dimensions, in `f64` so that no shape overflows it.
pub(crate) fn array_bytes<T>(dimensions: &[usize]) -> f64 {
    dimensions.iter().fold(size_of::<T>() as f64, |bytes, &length| bytes * length as f64)
}

impl Wgpu {
    pub(crate) fn part_bytes(&self) -> usize {
        self.limits().max_storage_buffer_binding_size as usize
    }

    /// Filled with zeros.
    pub(crate) fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let (name, bytes) = (&self.adapter().name, len.saturating_mul(size_of::<T>()));
        if bytes as u64 > self.adapter().memory_bytes {
            return Err(self.gpu.out_of_memory());
        }
        // Kernels count in 32 bits, and round up to whole workgroups.
        let limit = u32::MAX as usize - (1 << 20);
        if len > limit {
            return Err(Error::Memory(format!(
                "an array of {len} values is more than {name} can address; the limit is {limit}"
            )));
        }
        let bytes = bytes.max(1).next_multiple_of(ALIGNMENT);
        lock(&self.stream).make_room(&self.gpu, bytes)?;
        let part = |first: usize| {
            self.create(
                self.part_bytes().min(bytes - first),
                Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST,
            )
        };
        let parts = (0..bytes).step_by(self.part_bytes()).map(part).collect::<Result<_>>()?;
        Ok(Buffer { parts, len, item: PhantomData })
    }

    pub(crate) fn buffer_of<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.alloc(values.len())?;
        self.write(&buffer, 0, values).map(|()| buffer)
    }

    /// Overwrites the values from `start` on. The write may run before launches that were recorded since the last
    /// read, so those must not use these values.
    pub(crate) fn write<T: Pod>(&self, buffer: &Buffer<T>, start: usize, values: &[T]) -> Result<()> {
        let (mut at, mut rest) = (start * size_of::<T>(), bytemuck::cast_slice::<T, u8>(values));
        while !rest.is_empty() {
            let (part, offset) = (&buffer.parts[at / self.part_bytes()], at % self.part_bytes());
            let piece;
            (piece, rest) = rest.split_at(rest.len().min(PIECE_BYTES).min(self.part_bytes() - offset));
            let mut stream = lock(&self.stream);
            stream.upload(&self.gpu, part, offset as u64, piece)?;
            if piece.len() == PIECE_BYTES {
                stream.submit(&self.gpu)?;
            }
            at += piece.len();
        }
        Ok(())
    }

    /// Waits for the launches so far.
    pub(crate) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); buffer.len];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        for (part, bytes) in buffer.parts.iter().zip(bytes.chunks_mut(self.part_bytes())) {
            for (number, piece) in bytes.chunks_mut(PIECE_BYTES).enumerate() {
                self.read_piece(part, number * PIECE_BYTES, piece)?;
            }
        }
        Ok(values)
    }

    pub(crate) fn read_one<T: Pod>(&self, buffer: &Buffer<T>, at: usize) -> Result<T> {
        let (mut value, offset) = (T::zeroed(), at * size_of::<T>());
        let part = &buffer.parts[offset / self.part_bytes()];
        self.read_piece(part, offset % self.part_bytes(), bytemuck::bytes_of_mut(&mut value)).map(|()| value)
    }

    /// Fails unless every batch so far has run, by the batch count that comes with the bytes.
    fn read_piece(&self, source: &wgpu::Buffer, offset: usize, piece: &mut [u8]) -> Result<()> {
        let (gpu, size) = (&self.gpu, piece.len());
        let bytes = (size + COUNT_BYTES).next_multiple_of(ALIGNMENT);
        let staging = self.create(bytes, Usages::MAP_READ | Usages::COPY_DST)?;
        let mut stream = lock(&self.stream);
        stream.submit_with(gpu, |encoder, counter| {
            encoder.copy_buffer_to_buffer(source, offset as u64, &staging, 0, size as u64);
            counter.copy_count(encoder, &staging, size);
        })?;
        let batches = stream.batches();
        let (sender, receiver) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
        stream.wait(gpu)?;
        drop(stream);
        // Another thread that waits on this device may be the one to call back.
        let mapped = receiver.recv().map_err(|cause| gpu.failure(cause))?;
        gpu.check()?;
        mapped.map_err(|cause| gpu.failure(cause))?;
        let fetched = staging.get_mapped_range(..).map_err(|cause| gpu.failure(cause))?;
        if fetched[size..][..COUNT_BYTES] != batches.to_ne_bytes() {
            return Err(gpu.failure(
                "the system aborted some of its work, as it may when the GPU is short of memory or busy with the \
                 display; try again, or use the CPU back end",
            ));
        }
        piece.copy_from_slice(&fetched[..size]);
        Ok(())
    }

    /// The seconds that this call's launches have taken so far.
    pub(crate) fn read_timer(&self) -> Result<Option<f64>> {
        self.wait()?;
        let mut stream = lock(&self.stream);
        let Some(timer) = &mut stream.timer else { return Ok(None) };
        let (stamps, resolved, used) = (timer.stamps.clone(), timer.resolved.clone(), timer.used);
        let mut ticks = vec![[0u64; 2]; used as usize / 2];
        timer.used = 0;
        if used > 0 {
            stream.submit_with(&self.gpu, |encoder, _| {
                encoder.resolve_query_set(&stamps, 0..used, &resolved, 0)
            })?;
            drop(stream);
            self.read_piece(&resolved, 0, bytemuck::cast_slice_mut(&mut ticks))?;
            stream = lock(&self.stream);
        }
        let ticks: f64 = ticks.iter().map(|[before, after]| after.saturating_sub(*before) as f64).sum();
        Ok(stream.timer.as_mut().map(|timer| {
            timer.seconds += ticks * f64::from(self.gpu.queue.get_timestamp_period()) * 1e-9;
            timer.seconds
        }))
    }

    fn create(&self, bytes: usize, usage: Usages) -> Result<wgpu::Buffer> {
        let descriptor =
            wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation: false };
        let buffer = self.gpu.device.create_buffer(&descriptor);
        self.gpu.check().map(|()| buffer)
    }
}
