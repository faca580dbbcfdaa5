//! One call's launches, batched into command buffers that are long enough to be cheap and too short for a watchdog.

use nearfold_core::{Result, Threads};

use super::batch_counter::BatchCounter;
use super::bind_groups::BindGroups;
use super::gpu::Gpu;
use super::kernel::Dispatch;
use super::timer::Timer;

/// The operations in one command buffer: about a tenth of a second on a weak integrated GPU.
pub(super) const MAX_WORK: f64 = 2e10;
const MAX_DISPATCHES: usize = 128;
/// Enough to keep a GPU busy, and few enough that progress and cancelling stay prompt.
const MAX_IN_FLIGHT: usize = 8;
/// A dropped buffer is freed only once its launches have run. They are waited for after this many new bytes.
const MAX_NEW_BYTES: usize = 512 << 20;
/// The least of an upload that is worth waking a thread.
const THREAD_BYTES: usize = 2 << 20;

pub(super) struct Stream {
    recorded: Vec<Dispatch>,
    work: f64,
    new_bytes: usize,
    in_flight: usize,
    /// `Some` while uploads wait for the next batch; `Some(false)` if a test has aborted them.
    uploading: Option<bool>,
    counter: BatchCounter,
    pub bind_groups: BindGroups,
    pub timer: Option<Timer>,
    /// See [`Wgpu::abort_after`](super::Wgpu::abort_after).
    pub until_abort: Option<usize>,
    /// `Some` during [`Wgpu::peak_bytes_of`](super::Wgpu::peak_bytes_of).
    pub peak_bytes: Option<u64>,
}

impl Stream {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            recorded: Vec::new(),
            work: 0.0,
            new_bytes: 0,
            in_flight: 0,
            uploading: None,
            counter: BatchCounter::new(gpu)?,
            bind_groups: BindGroups::default(),
            timer: Timer::new(gpu),
            until_abort: None,
            peak_bytes: None,
        })
    }

    /// The bytes arrive before the launches of the next batch.
    pub fn upload(&mut self, gpu: &Gpu, target: &wgpu::Buffer, at: u64, bytes: &[u8]) -> Result<()> {
        if *self.uploading.get_or_insert_with(|| escapes_abort(&mut self.until_abort)) {
            write_in_parallel(&gpu.queue, target, at, bytes);
        }
        gpu.check()
    }

    pub fn record(&mut self, gpu: &Gpu, dispatch: Dispatch, work: f64) -> Result<()> {
        if self.recorded.len() == MAX_DISPATCHES || self.work + work > MAX_WORK {
            self.submit(gpu)?;
        }
        self.recorded.push(dispatch);
        self.work += work;
        Ok(())
    }

    /// Submits what is recorded.
    pub fn submit(&mut self, gpu: &Gpu) -> Result<()> {
        let encoder = self.encode(gpu);
        self.send(gpu, encoder)
    }

    /// Submits what is recorded, followed by the copies of `then`.
    pub fn submit_with(
        &mut self,
        gpu: &Gpu,
        then: impl FnOnce(&mut wgpu::CommandEncoder, &BatchCounter),
    ) -> Result<()> {
        let mut encoder = self.encode(gpu);
        if escapes_abort(&mut self.until_abort) {
            then(&mut encoder, &self.counter);
        }
        self.send(gpu, encoder)
    }

    /// What the batch counter reads once all that was submitted has run.
    pub fn batches(&self) -> u32 {
        self.counter.batches()
    }

    fn encode(&mut self, gpu: &Gpu) -> wgpu::CommandEncoder {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let (launches, uploading) = (std::mem::take(&mut self.recorded), self.uploading.take());
        self.work = 0.0;
        if let Some(arrives) = uploading {
            let (target, at, number) = self.counter.next_uploads();
            if arrives {
                gpu.queue.write_buffer(target, at, &number);
            }
        } else if launches.is_empty() {
            return encoder;
        }
        let count = self.counter.next_batch();
        if escapes_abort(&mut self.until_abort) {
            let timestamp_writes = self.timer.as_mut().filter(|_| !launches.is_empty()).map(Timer::next_pass);
            let mut pass =
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            for dispatch in launches.iter().chain([&count]) {
                pass.set_pipeline(&dispatch.kernel.pipeline);
                pass.set_bind_group(0, &dispatch.buffers, &[]);
                pass.set_immediates(0, bytemuck::cast_slice(&dispatch.params));
                pass.dispatch_workgroups(dispatch.groups, 1, 1);
            }
        }
        encoder
    }

    fn send(&mut self, gpu: &Gpu, encoder: wgpu::CommandEncoder) -> Result<()> {
        let commands = encoder.finish();
        gpu.check()?;
        if self.in_flight == MAX_IN_FLIGHT {
            self.wait(gpu)?;
        }
        self.in_flight += 1;
        let submission = gpu.queue.submit([commands]);
        gpu.check()?;
        if submission.is_none() {
            // wgpu tells of a lost device only while it is waited for.
            gpu.wait()?;
            return Err(gpu.failure("the device refused its work"));
        }
        Ok(())
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0
    }

    /// Waits for what has been submitted.
    pub fn wait(&mut self, gpu: &Gpu) -> Result<()> {
        self.in_flight = 0;
        gpu.wait()
    }

    pub fn synchronize(&mut self, gpu: &Gpu) -> Result<()> {
        self.new_bytes = 0;
        self.bind_groups.clear();
        self.submit(gpu)?;
        self.wait(gpu)
    }

    /// Ends a call. wgpu frees the buffers of unfinished work only when it is waited for, so after a call that
    /// failed or was cancelled they would stay taken until the next.
    pub fn abandon(&mut self, gpu: &Gpu) -> Result<()> {
        self.recorded.clear();
        self.bind_groups.clear();
        if self.uploading.is_some() {
            self.submit(gpu)?;
        }
        if self.in_flight > 0 { self.wait(gpu) } else { Ok(()) }
    }

    /// Comes before each allocation, and lets dropped buffers be freed if much is new.
    pub fn make_room(&mut self, gpu: &Gpu, bytes: usize) -> Result<()> {
        self.bind_groups.clear();
        if self.new_bytes + bytes > MAX_NEW_BYTES || self.peak_bytes.is_some() {
            self.synchronize(gpu)?;
        }
        if let Some(peak) = self.peak_bytes {
            self.peak_bytes = gpu.allocated_bytes().map(|held| peak.max(held + bytes as u64));
        }
        self.new_bytes += bytes;
        Ok(())
    }
}

/// One thread fills wgpu's staging memory at a fraction of the bus's speed.
fn write_in_parallel(queue: &wgpu::Queue, target: &wgpu::Buffer, at: u64, bytes: &[u8]) {
    let size = wgpu::BufferSize::new(bytes.len() as u64);
    // A failure is reported to the device.
    let Some(mut staging) = size.and_then(|size| queue.write_buffer_with(target, at, size)) else { return };
    let mut rest = staging.slice(..);
    let part = |source: &'_ [u8]| rest.split_off(..source.len()).expect("it is as long as the bytes");
    let parts = bytes.chunks(THREAD_BYTES).map(part).zip(bytes.chunks(THREAD_BYTES)).collect();
    Threads::for_transfers().map(parts, |(mut place, source)| place.copy_from_slice(source));
}

/// Counts a command buffer, and says whether a test lets it run.
fn escapes_abort(until_abort: &mut Option<usize>) -> bool {
    let left = *until_abort;
    *until_abort = left.and_then(|left| left.checked_sub(1));
    left != Some(0)
}
