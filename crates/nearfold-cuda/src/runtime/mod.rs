//! A thin layer over the driver API: devices, memory, launches and graphs.
//!
//! A [`Cuda`] is a queue of work on one GPU. Everything on it is asynchronous and in order, except
//! downloads and [`Cuda::synchronize`], which wait.

mod buffer;
mod driver;
mod error;
mod foreign;
mod gpu;
mod graph;
mod launch;
mod module;
mod pool;
mod stream;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use buffer::{Buffer, Pointer};
pub use driver::{DeviceInfo, devices};

pub(crate) use foreign::KeptContext;
pub use graph::Graph;
pub use launch::{Argument, ByValue, Grid};
pub use module::Module;
pub use stream::Stream;

use gpu::Gpu;
use nearfold_core::Result;
use stream::Event;

/// The CUDA back end. Clones share one queue; use a separate [`Cuda::open`] for each concurrent job.
///
/// A call lasts until the handle that `open` gave is dropped. Its spare memory then goes back to the driver, as does
/// that of any buffer that outlives it, such as a result's or a model's.
pub struct Cuda(Arc<Queue>, Role);

#[derive(PartialEq)]
enum Role {
    Opener,
    Sharer,
}

struct Queue {
    main: Stream,
    side: Stream,
    handover: Event,
    is_closed: AtomicBool,
}

impl Cuda {
    /// Opens GPU number `ordinal`. The first call in a process creates the context; later ones are cheap.
    pub fn open(ordinal: usize) -> Result<Self> {
        let gpu = Gpu::shared(ordinal)?;
        let (main, side) = (Stream::new(gpu, stream::URGENT)?, Stream::new(gpu, stream::ORDINARY)?);
        let queue = Queue { main, side, handover: Event::new(gpu)?, is_closed: AtomicBool::new(false) };
        Ok(Self(Arc::new(queue), Role::Opener))
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.gpu().info
    }

    fn gpu(&self) -> &'static Gpu {
        self.0.main.gpu
    }

    /// Queues a kernel on the main stream; see [`launch!`](crate::launch).
    pub fn launch(
        &self,
        module: &Module,
        kernel: &'static str,
        grid: Grid,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        self.0.main.launch(module, kernel, grid, arguments)
    }

    /// Waits for all queued work, and reports a kernel's fault.
    pub fn synchronize(&self) -> Result<()> {
        self.0.main.synchronize()
    }

    /// Runs what `side` launches at the same time as what `main` queues: both after all earlier work, and
    /// before all later work. Where they compete, `main`'s blocks go first, so give it the chain of small
    /// kernels. Buffers that `side` uses must be allocated before this call and outlive it.
    pub fn fork(
        &self,
        side: impl FnOnce(&Stream) -> Result<()>,
        main: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let queue = &*self.0;
        queue.side.follow(&queue.main, &queue.handover)?;
        let queued = side(&queue.side).and_then(|()| main());
        queued.and(queue.main.follow(&queue.side, &queue.handover))
    }
}

impl Clone for Cuda {
    fn clone(&self) -> Self {
        Self(self.0.clone(), Role::Sharer)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.1 == Role::Opener {
            self.0.is_closed.store(true, Relaxed);
            _ = self.release_surplus();
        }
    }
}

impl std::fmt::Debug for Cuda {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Cuda").field(self.info()).finish()
    }
}
