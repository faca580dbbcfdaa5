//! The GPU's memory pool: it keeps all that is freed during a job, and afterwards releases it if it is large.

use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys::CUmemPool_attribute as Attribute;
use nearfold_core::Result;

use super::driver::call;
use super::queue::Cuda;

/// Between jobs, the pool keeps at most this many idle bytes, and at most 1 / `IDLE_SHARE` of the GPU's memory. That
/// holds a fit of 70,000 × 784, which is short enough to be slowed by mapping memory again. Larger fits are not.
const MAX_IDLE_BYTES: u64 = 1280 << 20;
const IDLE_SHARE: u64 = 8;

impl Cuda {
    /// Bytes that could still be allocated: the device's free memory and the pool's idle memory.
    pub(crate) fn available_memory(&self) -> Result<u64> {
        let (idle, mut free, mut total) = (self.idle_memory()?, 0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| free as u64 + idle)
    }

    /// Bytes that this process's pool has taken from the GPU, in use or idle.
    pub fn reserved_memory(&self) -> Result<u64> {
        self.pool_bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
    }

    /// The most bytes that this queue's buffers hold during `work`, beyond what they held before it.
    pub fn peak_memory(&self, work: impl FnOnce()) -> usize {
        let before = self.queue.allocated.load(Relaxed);
        self.queue.peak.store(before, Relaxed);
        work();
        self.queue.peak.load(Relaxed) - before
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

    /// The same, if this queue's job is over and too much is idle.
    pub(super) fn release_surplus(&self) -> Result<()> {
        let most = MAX_IDLE_BYTES.min(self.info().memory_bytes / IDLE_SHARE);
        if !self.queue.is_closed.load(Relaxed) || self.reserved_memory()? <= most {
            return Ok(());
        }
        // A buffer is free only once the work before its drop has run.
        self.synchronize()?;
        if self.idle_memory()? > most { self.release_memory() } else { Ok(()) }
    }
}
