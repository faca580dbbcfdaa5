//! What is opened once in a process for each GPU and then kept: context, memory pool, kernels, staging.

use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cudarc::driver::sys;

use super::driver::{self, call};
use super::error::unavailable;
use super::module::Loaded;
use super::transfer::Staging;
use super::{DeviceInfo, Result, pool};

/// A pointer that only the driver follows.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: the driver's objects may be used from any thread that has made their context current.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above; the driver does its own locking.
unsafe impl<T> Sync for Handle<*mut T> {}

pub(super) struct Gpu {
    pub info: DeviceInfo,
    context: Handle<sys::CUcontext>,
    pub pool: Handle<sys::CUmemoryPool>,
    pub loaded: Mutex<Loaded>,
    pub idle_staging: Mutex<Vec<Staging>>,
}

/// These locks guard caches that are whole at every step, so another thread's panic does not matter.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gpu {
    pub fn shared(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let count = driver::start()?;
        if ordinal >= count {
            return Err(unavailable(format!("there is no GPU {ordinal}; the last is number {}", count - 1)));
        }
        let mut open = lock(&OPEN);
        if let Some(gpu) = open.iter().find(|gpu| gpu.info.ordinal == ordinal) {
            return Ok(gpu);
        }
        let gpu = Box::leak(Box::new(Self::open(ordinal)?));
        open.push(gpu);
        Ok(gpu)
    }

    fn open(ordinal: usize) -> Result<Self> {
        let info = driver::describe(ordinal)?;
        if let Some(obstacle) = info.obstacle() {
            return Err(unavailable(obstacle));
        }
        let device = driver::handle(ordinal)?;
        let mut context = null_mut();
        // SAFETY: the pointer is to a local. The primary context is shared with other libraries in the process.
        unsafe {
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
            call!(cuCtxSetCurrent(context))?;
        }
        let (context, pool) = (Handle(context), Handle(pool::create(device)?));
        Ok(Self { info, context, pool, loaded: Mutex::default(), idle_staging: Mutex::default() })
    }

    /// Makes the context current on this thread. Every use of the driver starts here.
    pub fn bind(&self) -> Result<()> {
        driver::refuse_after_fork()?;
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.context.0)) }
    }
}
