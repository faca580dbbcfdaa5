//! The back end's handle: a shared device, and one call's stream of work on it.

use std::sync::{Arc, Mutex};

use nearfold_core::Result;

use super::adapter::{Adapter, Api};
use super::gpu::{Gpu, Limits};
use super::stream::Stream;
use super::sync::lock;

/// One call's view of a GPU. The device and its compiled kernels are shared by the whole process.
pub struct Wgpu {
    pub(super) gpu: Arc<Gpu>,
    pub(super) stream: Mutex<Stream>,
}

impl Wgpu {
    /// Opens one of the [`adapters`](crate::adapters), by its `number` from 0.
    pub fn open(api: Api, number: usize) -> Result<Self> {
        Self::open_within(api, number, Limits::NONE)
    }

    /// The same, as if the adapter could do no more than `limits`.
    pub fn open_within(api: Api, number: usize, limits: Limits) -> Result<Self> {
        let gpu = Gpu::shared(api, number, limits)?;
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

    /// Silently drops one command buffer, as Metal may, after this many more have been sent.
    #[doc(hidden)]
    pub fn abort_after(&self, command_buffers: usize) {
        lock(&self.stream).until_abort = Some(command_buffers);
    }

    /// What all calls on this device hold. Metal does not report it.
    #[doc(hidden)]
    pub fn allocated_bytes(&self) -> Option<u64> {
        self.gpu.allocated_bytes()
    }

    /// The most device memory that `stage` adds to what is held now. Each of its allocations waits for the device,
    /// so that dropped buffers are not counted.
    #[doc(hidden)]
    pub fn peak_bytes_of(&self, stage: impl FnOnce()) -> Result<Option<u64>> {
        self.wait()?;
        let before = self.allocated_bytes();
        lock(&self.stream).peak_bytes = before;
        stage();
        Ok(lock(&self.stream).peak_bytes.take().zip(before).map(|(peak, before)| peak - before))
    }

    /// Starts the launches so far.
    pub(crate) fn flush(&self) -> Result<()> {
        lock(&self.stream).submit(&self.gpu)
    }

    /// Whether all that was started has been waited for.
    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.stream).is_idle()
    }

    pub(crate) fn wait(&self) -> Result<()> {
        lock(&self.stream).synchronize(&self.gpu)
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
