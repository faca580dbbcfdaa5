//! The GPU's own clock, read before and after each command buffer's launches.

use nearfold_core::Result;

use super::{Gpu, Wgpu, lock};

/// Metal keeps timestamps in buffers of at most 32 KiB, and allows few of these at a time.
const STAMPS: u32 = 512;

pub(super) struct Timer {
    stamps: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    used: u32,
    seconds: f64,
}

impl Timer {
    /// `None` on a device without timestamps.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        let device = &gpu.device;
        if !device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return None;
        }
        let ty = wgpu::QueryType::Timestamp;
        let stamps = device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: STAMPS });
        let resolved = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(STAMPS * wgpu::QUERY_SIZE),
            usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        // A call can do without its timer.
        gpu.check().ok().map(|()| Self { stamps, resolved, used: 0, seconds: 0.0 })
    }

    pub fn next_pass(&mut self) -> wgpu::ComputePassTimestampWrites<'_> {
        self.used += 2;
        wgpu::ComputePassTimestampWrites {
            query_set: &self.stamps,
            beginning_of_pass_write_index: Some(self.used - 2),
            end_of_pass_write_index: Some(self.used - 1),
        }
    }

    /// Whether the next dispatch might end one pass and begin another that has no stamps left.
    pub fn is_nearly_full(&self) -> bool {
        self.used + 4 > STAMPS
    }
}

impl Wgpu {
    pub(crate) fn wait(&self) -> Result<()> {
        lock(&self.stream).synchronize(&self.gpu)
    }

    /// The seconds that this call's launches have taken so far.
    pub(crate) fn read_timer(&self) -> Result<Option<f64>> {
        self.wait()?;
        let mut stream = lock(&self.stream);
        let Some(timer) = &mut stream.timer else { return Ok(None) };
        let (stamps, resolved, used) = (timer.stamps.clone(), timer.resolved.clone(), timer.used);
        let mut ticks = vec![[0u64; 2]; used as usize / 2];
        timer.used = 0;
        if used > 0 {
            stream.submit_with(&self.gpu, |encoder, _| {
                encoder.resolve_query_set(&stamps, 0..used, &resolved, 0)
            })?;
            drop(stream);
            self.read_piece(&resolved, 0, bytemuck::cast_slice_mut(&mut ticks))?;
            stream = lock(&self.stream);
        }
        let ticks: f64 = ticks.iter().map(|[before, after]| after.saturating_sub(*before) as f64).sum();
        Ok(stream.timer.as_mut().map(|timer| {
            timer.seconds += ticks * f64::from(self.gpu.queue.get_timestamp_period()) * 1e-9;
            timer.seconds
        }))
    }
}
