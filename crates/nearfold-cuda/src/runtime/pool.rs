//! The GPU's memory pool: it keeps all that is freed during a call, and gives a large store back afterwards.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::{self, CUmemPool_attribute as Attribute};

use super::driver::call;
use super::{Cuda, Result};

/// Between calls, no more lies idle than this, or than this share of the GPU. It is room for a fit of
/// 70,000 × 784, which is over so soon that mapping its memory again would show. A larger fit would not notice.
const MOST_IDLE_BYTES: u64 = 1280 << 20;
const IDLE_SHARE: u64 = 8;

pub(super) fn create(device: sys::CUdevice) -> Result<sys::CUmemoryPool> {
    // The driver would apply a lower threshold at every wait, also in the middle of a call.
    let (mut pool, mut keep) = (null_mut(), u64::MAX);
    // SAFETY: all-zero properties are valid, the pointers are to locals, and the threshold is a `u64`.
    unsafe {
        let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
        properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device;
        call!(cuMemPoolCreate(&mut pool, &properties))?;
        let threshold = Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        call!(cuMemPoolSetAttribute(pool, threshold, (&raw mut keep).cast()))?;
    }
    Ok(pool)
}

impl Cuda {
    /// Bytes that could still be allocated: the device's free memory and the pool's idle memory.
    pub fn available_memory(&self) -> Result<u64> {
        let (idle, mut free, mut total) = (self.idle_memory()?, 0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free as u64 + idle)
    }

    /// Bytes that this process's pool has taken from the GPU, in use or idle.
    pub fn reserved_memory(&self) -> Result<u64> {
        self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
    }

    fn idle_memory(&self) -> Result<u64> {
        let used = self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        Ok(self.reserved_memory()?.saturating_sub(used))
    }

    fn pool_bytes(&self, attribute: Attribute) -> Result<u64> {
        self.gpu().bind()?;
        let mut bytes = 0u64;
        // SAFETY: the pointer is to a local, and the attributes that count bytes are `u64`.
        unsafe { call!(cuMemPoolGetAttribute(self.gpu().pool.0, attribute, (&raw mut bytes).cast())) }?;
        Ok(bytes)
    }

    /// Hands the pool's idle memory back to the driver, for other libraries to use.
    pub fn release_memory(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: the pool is never destroyed.
        unsafe { call!(cuMemPoolTrimTo(self.gpu().pool.0, 0)) }
    }

    /// The same, if this queue's call is over and too much lies idle.
    pub(super) fn release_surplus(&self) -> Result<()> {
        let most = MOST_IDLE_BYTES.min(self.info().memory_bytes / IDLE_SHARE);
        if !self.0.is_closed.load(Relaxed) || self.reserved_memory()? <= most {
            return Ok(());
        }
        // A buffer is free only once the work before its drop has run.
        self.synchronize()?;
        if self.idle_memory()? > most { self.release_memory() } else { Ok(()) }
    }
}
