//! CUDA Graphs: record a sequence of launches once, then replay it for the cost of one.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use cudarc::driver::sys;
use nearfold_core::Result;

use super::driver::{Handle, call};
use super::queue::Cuda;

/// Recorded work. It holds addresses and argument values, not buffers: keep those alive while it is in
/// use, and keep what changes between replays in device memory.
pub struct CudaGraph {
    cuda: Cuda,
    handle: Handle<sys::CUgraphExec>,
}

impl Cuda {
    /// Records the launches, forks, fills and device copies that `work` queues, without running them.
    /// `work` must not allocate, drop a buffer, upload, download or synchronise.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
        let main = &self.queue.main;
        // Relaxed, so that a module may be loaded on its first use, and other threads are not held up.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        let stream = main.bind()?;
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamBeginCapture_v2(stream, mode)) }?;
        main.capturing.store(true, Relaxed);
        let recorded = work();
        main.capturing.store(false, Relaxed);

        let (mut graph, mut handle) = (null_mut(), null_mut());
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY.0 as u64;
        // SAFETY: the pointers are to locals, and the executable graph does not depend on its template.
        unsafe {
            let ended = call!(cuStreamEndCapture(stream, &mut graph));
            let built = recorded
                .and(ended)
                .and_then(|()| call!(cuGraphInstantiateWithFlags(&mut handle, graph, flags)));
            if !graph.is_null() {
                sys::cuGraphDestroy(graph);
            }
            built?;
        }
        Ok(CudaGraph { cuda: self.clone(), handle: Handle(handle) })
    }
}

impl CudaGraph {
    /// Queues the recorded work on the main stream.
    pub fn replay(&self) -> Result<()> {
        // SAFETY: the graph and the stream are alive.
        unsafe { call!(cuGraphLaunch(self.handle.0, self.cuda.queue.main.bind()?)) }
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        if self.cuda.gpu().bind().is_ok() {
            // SAFETY: the graph is ours; the driver lets a replay in flight finish.
            unsafe { sys::cuGraphExecDestroy(self.handle.0) };
        }
    }
}

/// Sequences of launches, each under a key that determines all its launches and their arguments. Replaying a
/// sequence is faster than launching its kernels one by one.
pub(crate) struct CudaGraphCache<Key>(HashMap<Key, CudaGraph>);

impl<Key: Hash + Eq> CudaGraphCache<Key> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// Queues `work`. Recording takes long, so a key's first use launches it directly, and records while the GPU is busy.
    pub fn run(&mut self, cuda: &Cuda, key: Key, work: impl Fn() -> Result<()>) -> Result<()> {
        match self.0.entry(key) {
            Entry::Vacant(first) => {
                work()?;
                first.insert(cuda.capture(work)?);
                Ok(())
            }
            Entry::Occupied(known) => known.get().replay(),
        }
    }
}
