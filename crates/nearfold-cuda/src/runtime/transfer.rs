//! Copies between host and device.

use bytemuck::Pod;
use nearfold_core::prefetch::prefetch_all;
use nearfold_core::{Result, pages};

use super::buffer::Buffer;
use super::driver::call;
use super::queue::Cuda;
use super::staging;

/// The driver sends less than this along with its commands.
const LEAST_STAGED_BYTES: usize = 1 << 16;
/// Scattered rows are fetched so many before they are copied.
const ROWS_AHEAD: usize = 2;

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
        let fill = |start: usize, piece: &mut [u8]| piece.copy_from_slice(&bytes[start..][..piece.len()]);
        match bytes.len() {
            0 => Ok(()),
            // SAFETY: the range was checked.
            LEAST_STAGED_BYTES.. => unsafe { staging::upload(stream, address, bytes.len(), fill) },
            // SAFETY: the range was checked, and the driver has staged pageable memory when it returns.
            _ => unsafe {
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
        let fill = |start: usize, mut piece: &mut [u8]| {
            let mut skipped = start % row_bytes;
            let rows = &rows[start / row_bytes..(start + piece.len()).div_ceil(row_bytes)];
            for (at, &row) in rows.iter().enumerate() {
                rows.get(at + ROWS_AHEAD).into_iter().for_each(|&ahead| prefetch_all(values(ahead)));
                let own = &bytemuck::cast_slice(values(row))[std::mem::take(&mut skipped)..row_bytes];
                let place = piece.split_off_mut(..own.len().min(piece.len())).expect("it is no longer");
                place.copy_from_slice(&own[..place.len()]);
            }
        };
        // SAFETY: the range is this buffer.
        unsafe { staging::upload(stream, address, bytes, fill) }
    }

    /// Waits for the work queued so far, and reads the elements from `start` on.
    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        assert!(start + values.len() <= self.len(), "a read beyond a buffer");
        let (stream, address) = (&self.cuda.queue.main, self.at(start).0);
        let bytes = bytemuck::cast_slice_mut::<T, u8>(values);
        if bytes.is_empty() {
            return stream.synchronize();
        }
        // SAFETY: the range was checked.
        unsafe { staging::download(stream, address, bytes) }
    }

    pub fn get(&self, index: usize) -> Result<T> {
        let mut value = [T::zeroed()];
        self.read(index, &mut value).map(|()| value[0])
    }

    pub fn download(&self) -> Result<Vec<T>> {
        let mut values = pages::zeros(self.len());
        self.read(0, &mut values).map(|()| values)
    }
}
