//! Sharing a GPU with another library: its memory, its default stream and its current context.

use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::sys;
use nearfold_core::{DeviceView, Result};

use super::buffer::Buffer;
use super::driver::{self, call};
use super::error::failed;

/// `CU_STREAM_LEGACY`, on which DLPack's producers order their work for us.
const LEGACY_STREAM: sys::CUstream = without_provenance_mut(1);

impl Buffer<f32> {
    /// Fills the rest of this buffer after `start` from `source`, whose owner is free to change it afterwards.
    pub(crate) fn copy_from_external(&self, start: usize, source: DeviceView<'_>) -> Result<()> {
        self.exchange(start, source, self.address + (start * size_of::<f32>()) as u64, source.address())
    }

    /// Fills `target` from this buffer, so that any stream may read it afterwards.
    pub(crate) fn copy_to_external(&self, target: DeviceView<'_>) -> Result<()> {
        self.exchange(0, target, target.address(), self.address)
    }

    fn exchange(&self, start: usize, external: DeviceView<'_>, to: u64, from: u64) -> Result<()> {
        let own = (self.len() - start, self.cuda.info().ordinal);
        let other = (external.rows() * external.columns(), external.gpu());
        if own != other {
            return Err(failed(format!(
                "{} values on GPU {} do not match {} on GPU {}",
                other.0, other.1, own.0, own.1
            )));
        }
        let stream = self.cuda.queue.main.bind()?;
        // SAFETY: whoever made the view guarantees its range, which is as long as this buffer's part.
        unsafe {
            // Our streams do not wait for the default one by themselves.
            call!(cuStreamSynchronize(LEGACY_STREAM))?;
            call!(cuMemcpyDtoDAsync_v2(to, from, own.0 * size_of::<f32>(), stream))?;
        }
        self.cuda.synchronize()
    }
}

/// Buffers that may outlive their call, and be dropped on the caller's thread. That leaves its context as it was.
/// `None` only while it is dropped.
pub struct DropInContext<T>(Option<T>);

impl<T> DropInContext<T> {
    pub(crate) fn new(buffers: T) -> Self {
        Self(Some(buffers))
    }
}

impl<T> std::ops::Deref for DropInContext<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is not dropped yet")
    }
}

impl<T> std::ops::DerefMut for DropInContext<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is not dropped yet")
    }
}

impl<T> Drop for DropInContext<T> {
    fn drop(&mut self) {
        let _context = ContextGuard::new();
        self.0 = None;
    }
}

/// Restores the thread's current context when it is dropped, since other libraries read their current device from it.
pub struct ContextGuard(sys::CUcontext);

impl ContextGuard {
    /// Starts the driver, if need be.
    pub fn new() -> Result<Self> {
        driver::start()?;
        let mut context = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuCtxGetCurrent(&mut context)) }.map(|()| Self(context))
    }
}

impl Drop for ContextGuard {
    fn drop(&mut self) {
        // SAFETY: it was this thread's context, or null for none.
        unsafe { sys::cuCtxSetCurrent(self.0) };
    }
}
