//! The GPU's own clock, read before and after each command buffer's launches.

use super::gpu::Gpu;

/// Metal keeps timestamps in buffers of at most 32 KiB, and allows few of these at a time.
const STAMPS: u32 = 512;

pub(super) struct Timer {
    pub stamps: wgpu::QuerySet,
    pub resolved: wgpu::Buffer,
    pub used: u32,
    pub seconds: f64,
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
