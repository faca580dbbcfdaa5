//! What is opened once in a process for each GPU and then kept: context, memory pool and kernels.

use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cudarc::driver::sys;
use nearfold_core::Result;

use super::driver::{self, DeviceInfo, Handle, call};
use super::error::unavailable;
use super::module::ModuleCache;

pub(super) struct Gpu {
    pub info: DeviceInfo,
    context: Handle<sys::CUcontext>,
    pub pool: Handle<sys::CUmemoryPool>,
    pub modules: Mutex<ModuleCache>,
}

/// These locks guard caches that are valid at every step, so another thread's panic does not matter.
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
        let (context, pool) = (Handle(context), Handle(create_pool(device)?));
        Ok(Self { info, context, pool, modules: Mutex::default() })
    }

    /// Makes the context current on this thread. Every use of the driver starts here.
    pub fn bind(&self) -> Result<()> {
        driver::refuse_after_fork()?;
        // SAFETY: the context is never released.
        unsafe { call!(cuCtxSetCurrent(self.context.0)) }
    }
}

fn create_pool(device: sys::CUdevice) -> Result<sys::CUmemoryPool> {
    // With a lower threshold, the driver would release memory at every synchronisation, even in the middle of a job.
    let (mut pool, mut keep) = (null_mut(), u64::MAX);
    // SAFETY: all-zero properties are valid, the pointers are to locals, and the threshold is a `u64`.
    unsafe {
        let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device;
        call!(cuMemPoolCreate(&mut pool, &properties))?;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        call!(cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()))?;
    }
    Ok(pool)
}
