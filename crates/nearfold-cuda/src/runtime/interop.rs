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
    /// Fills this buffer from `source`, whose owner is free to change it afterwards.
    pub(crate) fn copy_from_external(&self, source: DeviceView<'_>) -> Result<()> {
        self.exchange(source, self.address, source.address())
    }

    /// Fills `target` from this buffer, so that any stream may read it afterwards.
    pub(crate) fn copy_to_external(&self, target: DeviceView<'_>) -> Result<()> {
        self.exchange(target, target.address(), self.address)
    }

    fn exchange(&self, external: DeviceView<'_>, to: u64, from: u64) -> Result<()> {
        let own = (self.len(), self.cuda.info().ordinal);
        let other = (external.rows() * external.columns(), external.gpu());
        if own != other {
            return Err(failed(format!(
                "{} values on GPU {} do not match {} on GPU {}",
                other.0, other.1, own.0, own.1
            )));
        }
        let stream = self.cuda.queue.main.bind()?;
        // SAFETY: whoever made the view guarantees its range, which is as long as this buffer.
        unsafe {
            // Our streams do not wait for the default one by themselves.
            call!(cuStreamSynchronize(LEGACY_STREAM))?;
            call!(cuMemcpyDtoDAsync_v2(to, from, self.len() * size_of::<f32>(), stream))?;
        }
        self.cuda.synchronize()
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
