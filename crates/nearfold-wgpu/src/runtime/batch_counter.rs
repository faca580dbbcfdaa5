//! A count, kept on the GPU, of the batches that have run. Metal may abort a command buffer, and wgpu then reports
//! success (its issue 9545).
//!
//! wgpu makes separate command buffers of a batch's uploads, its launches and its copies, so each leaves its own
//! mark: the uploads end with their number, the launches with a kernel that counts, and a read carries the count.

use std::sync::Arc;

use nearfold_core::Result;
use wgpu::naga::Scalar;

use super::gpu::Gpu;
use super::kernel::{Dispatch, Kernel};
use super::module::{Module, Params};

pub(crate) static BATCH_COUNTER: Module =
    Module::new(1, || include_str!("../../kernels/batch_counter.wgsl").into());

pub(super) const COUNT_BYTES: usize = size_of::<u32>();

pub(super) struct BatchCounter {
    buffer: wgpu::Buffer,
    kernel: Arc<Kernel>,
    bind_group: wgpu::BindGroup,
    batches: u32,
    uploads: u32,
}

impl BatchCounter {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false };
        let buffer = gpu.device.create_buffer(&descriptor);
        let kernel =
            gpu.kernel(&BATCH_COUNTER, "count_batch", &[("counter", std::slice::from_ref(&buffer))])?;
        let bind_group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &kernel.layout,
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        gpu.check().map(|()| Self { buffer, kernel, bind_group, batches: 0, uploads: 0 })
    }

    /// What a batch of uploads must end with: a buffer, an offset in it, and the bytes.
    pub fn next_uploads(&mut self) -> (&wgpu::Buffer, u64, [u8; COUNT_BYTES]) {
        self.uploads = self.uploads.wrapping_add(1);
        (&self.buffer, COUNT_BYTES as u64, self.uploads.to_ne_bytes())
    }

    /// What a batch of launches must end with.
    pub fn next_batch(&mut self) -> Dispatch {
        let mut params = Params::default();
        params[BATCH_COUNTER.field("batches_before", Scalar::U32)] = self.batches;
        params[BATCH_COUNTER.field("uploads", Scalar::U32)] = self.uploads;
        self.batches = self.batches.wrapping_add(1);
        Dispatch { kernel: self.kernel.clone(), buffers: self.bind_group.clone(), params, groups: 1 }
    }

    pub fn copy_count(&self, encoder: &mut wgpu::CommandEncoder, target: &wgpu::Buffer, at: usize) {
        encoder.copy_buffer_to_buffer(&self.buffer, 0, target, at as u64, COUNT_BYTES as u64);
    }

    pub fn batches(&self) -> u32 {
        self.batches
    }
}
