//! The handle of the back end: one GPU, and two streams on it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use nearfold_core::{Context, Result};

use super::driver::DeviceInfo;
use super::gpu::{Gpu, lock};
use super::stream::{self, Event, Stream};

/// A batch takes at most this share of the GPU's memory.
const SCRATCH_SHARE: usize = 16;
/// It takes this share of a limit that the caller sets, unless it would then be all launches.
const LIMIT_SHARE: u64 = 8;
const MIN_SCRATCH_BYTES: u64 = 16 << 20;
/// A copy that only saves time takes at most this share of the GPU's memory, or of the caller's limit.
const SPARE_SHARE: u64 = 4;
/// A pass over fewer values takes no more than milliseconds, so the host need not wait for it.
const LONG_PASS_VALUES: usize = 1 << 27;

/// The sizes from which work is arranged for large inputs. No result depends on them, but for `untiled_rows`.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// What work in batches may take for one of them.
    pub scratch_bytes: usize,
    /// An array that is read at random stays in the cache up to this size.
    pub cache_bytes: usize,
    /// With more rows, t-SNE's attraction is summed in fixed point, and if possible in tiles. At a million real rows,
    /// packed edges are a fifth faster.
    pub untiled_rows: usize,
    /// What the tiles may take.
    pub spare_bytes: u64,
}

impl Limits {
    pub const USUAL: Self =
        Self { scratch_bytes: 1 << 30, cache_bytes: 32 << 20, untiled_rows: 1 << 22, spare_bytes: u64::MAX };
}

/// The CUDA back end. Clones share one queue; use a separate [`Cuda::open`] for each concurrent job.
///
/// Dropping the handle that `open` returned ends the job. Its spare memory then goes back to the driver, and so does
/// that of any buffer that is dropped later, such as a result's or a model's.
pub struct Cuda {
    pub(super) queue: Arc<Queue>,
    is_clone: bool,
}

pub(super) struct Queue {
    pub main: Stream,
    side: Stream,
    handover: Event,
    limits: Mutex<Limits>,
    pub is_closed: AtomicBool,
    /// The bytes in this queue's buffers: now, and at most.
    pub allocated: AtomicUsize,
    pub peak: AtomicUsize,
}

impl Cuda {
    /// Opens GPU number `ordinal`. The first call in a process creates the context; later ones are cheap.
    pub fn open(ordinal: usize) -> Result<Self> {
        Self::open_within(ordinal, Limits::USUAL)
    }

    /// The same, with other limits, as on a smaller GPU.
    pub fn open_within(ordinal: usize, mut limits: Limits) -> Result<Self> {
        let gpu = Gpu::shared(ordinal)?;
        limits.scratch_bytes = limits.scratch_bytes.min(gpu.info.memory_bytes as usize / SCRATCH_SHARE);
        limits.spare_bytes = limits.spare_bytes.min(gpu.info.memory_bytes / SPARE_SHARE);
        let (main, side) = (Stream::new(gpu, stream::URGENT)?, Stream::new(gpu, stream::ORDINARY)?);
        let (is_closed, allocated, peak) = Default::default();
        let (handover, limits) = (Event::new(gpu)?, limits.into());
        let queue = Queue { main, side, handover, limits, is_closed, allocated, peak };
        Ok(Self { queue: Arc::new(queue), is_clone: false })
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.gpu().info
    }

    /// For a job that is to plan within so many `bytes`.
    pub(crate) fn limit_scratch(&self, bytes: u64) {
        let Limits { scratch_bytes, spare_bytes, .. } = &mut *lock(&self.queue.limits);
        *scratch_bytes = (bytes / LIMIT_SHARE).max(MIN_SCRATCH_BYTES).min(*scratch_bytes as u64) as usize;
        *spare_bytes = (bytes / SPARE_SHARE).min(*spare_bytes);
    }

    pub(super) fn gpu(&self) -> &'static Gpu {
        self.queue.main.gpu
    }

    /// Waits for all queued work, and reports a kernel's fault.
    pub fn synchronize(&self) -> Result<()> {
        self.queue.main.synchronize()
    }

    pub(crate) fn limits(&self) -> Limits {
        *lock(&self.queue.limits)
    }

    /// Reports progress between passes over so many `values`. It waits for long ones, or else the host would queue
    /// them all at once, and then could not be stopped.
    pub(crate) fn report(
        &self,
        context: Context<'_>,
        (done, total): (usize, usize),
        values: usize,
    ) -> Result<()> {
        if values > LONG_PASS_VALUES {
            self.synchronize()?;
        }
        context.report(done, total)
    }

    /// Runs what `side` launches at the same time as what `main` queues: both after all earlier work, and
    /// before all later work. Where they compete, `main`'s blocks go first, so give it the chain of small
    /// kernels. Buffers that `side` uses must be allocated before this call and outlive it.
    pub fn fork(
        &self,
        side: impl FnOnce(&Stream) -> Result<()>,
        main: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let queue = &*self.queue;
        queue.side.follow(&queue.main, &queue.handover)?;
        let queued = side(&queue.side).and_then(|()| main());
        queued.and(queue.main.follow(&queue.side, &queue.handover))
    }
}

impl Clone for Cuda {
    fn clone(&self) -> Self {
        Self { queue: self.queue.clone(), is_clone: true }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if !self.is_clone {
            self.queue.is_closed.store(true, Relaxed);
            _ = self.release_surplus();
        }
    }
}
