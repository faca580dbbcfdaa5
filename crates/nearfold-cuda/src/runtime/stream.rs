//! Streams, and the events that order them.

use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;

use cudarc::driver::sys;
use nearfold_core::Result;

use super::driver::{Handle, call};
use super::gpu::Gpu;

/// Stream priorities: the lower number is served first.
pub(super) const URGENT: i32 = -1;
pub(super) const ORDINARY: i32 = 0;

/// A sequence of launches; see `Cuda::fork`.
pub struct Stream {
    pub(super) gpu: &'static Gpu,
    handle: Handle<sys::CUstream>,
    pub(super) capturing: AtomicBool,
}

impl Stream {
    pub(super) fn new(gpu: &'static Gpu, priority: i32) -> Result<Self> {
        gpu.bind()?;
        let (mut handle, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuStreamCreateWithPriority(&mut handle, flags, priority)) }?;
        Ok(Self { gpu, handle: Handle(handle), capturing: AtomicBool::new(false) })
    }

    /// The driver's handle, ready for use on this thread.
    pub(super) fn bind(&self) -> Result<sys::CUstream> {
        self.gpu.bind().map(|()| self.handle.0)
    }

    pub(super) fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.bind()?)) }
    }

    /// Makes later work on this stream wait for what `leader` holds now.
    pub(super) fn follow(&self, leader: &Stream, event: &Event) -> Result<()> {
        event.record(leader)?;
        // SAFETY: the stream and the event are alive.
        unsafe { call!(cuStreamWaitEvent(self.handle.0, event.handle.0, 0)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Ok(handle) = self.bind() {
            // SAFETY: the stream is ours; the driver lets its queued work finish.
            unsafe { sys::cuStreamDestroy_v2(handle) };
        }
    }
}

pub(super) struct Event {
    gpu: &'static Gpu,
    handle: Handle<sys::CUevent>,
}

impl Event {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        gpu.bind()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut handle, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)) }?;
        Ok(Self { gpu, handle: Handle(handle) })
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        unsafe { call!(cuEventRecord(self.handle.0, stream.bind()?)) }
    }

    /// Waits for the work before the last `record`, if there was one.
    pub fn wait(&self) -> Result<()> {
        self.gpu.bind()?;
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.handle.0)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.gpu.bind().is_ok() {
            // SAFETY: the event is ours.
            unsafe { sys::cuEventDestroy_v2(self.handle.0) };
        }
    }
}
