//! Devices, buffers and launches. A launch is recorded, and runs when a batch is full or a result is read.

mod adapter;
mod buffer;
mod gpu;
mod launch;
mod shader;
mod split;
mod stream;
mod tally;
mod timer;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use adapter::{Adapter, Api, Kind, adapters};
pub(crate) use buffer::Buffer;
use gpu::Gpu;
pub use gpu::Limits;
pub(crate) use launch::{Argument, Grid, launch};
use nearfold_core::Result;
pub(crate) use shader::Module;
use stream::Stream;

/// One call's view of a GPU. The device and its compiled kernels are shared by the whole process.
pub struct Wgpu {
    gpu: Arc<Gpu>,
    stream: Mutex<Stream>,
}

impl Wgpu {
    /// Opens the first of [`adapters`] that can be used.
    pub fn open(api: Api) -> Result<Self> {
        Self::open_within(api, Limits::NONE)
    }

    /// The same, as if the adapter could do no more than `limits`.
    pub fn open_within(api: Api, limits: Limits) -> Result<Self> {
        let gpu = Gpu::shared(api, limits)?;
        Ok(Self { stream: Mutex::new(Stream::new(&gpu)?), gpu })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.gpu.adapter
    }

    /// Destroys the device, as a driver's reset would. The next [`open`](Self::open) makes a new one.
    #[doc(hidden)]
    pub fn lose_device(&self) {
        self.gpu.device.destroy();
    }

    /// Leaves out one command buffer without a word, as Metal may, after this many more have been sent.
    #[doc(hidden)]
    pub fn abort_after(&self, command_buffers: usize) {
        lock(&self.stream).until_abort = Some(command_buffers);
    }

    /// What all calls on this device hold, where wgpu tells.
    #[doc(hidden)]
    pub fn allocated_bytes(&self) -> Option<u64> {
        self.gpu.device.generate_allocator_report().map(|report| report.total_allocated_bytes)
    }

    pub(crate) fn limits(&self) -> &wgpu::Limits {
        &self.gpu.limits
    }
}

impl Drop for Wgpu {
    fn drop(&mut self) {
        _ = lock(&self.stream).abandon(&self.gpu);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Outside a browser, wgpu's futures are ready at once.
fn now<T>(future: impl Future<Output = T>) -> T {
    let mut gpu = std::task::Context::from_waker(std::task::Waker::noop());
    match std::pin::pin!(future).poll(&mut gpu) {
        std::task::Poll::Ready(value) => value,
        std::task::Poll::Pending => unreachable!("a native future was not ready"),
    }
}
