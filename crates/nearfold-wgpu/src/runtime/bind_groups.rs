//! The bind groups of the latest launches. An optimiser repeats a few launches, and making and destroying a group for each
//! takes a third of the host's time.

use std::collections::VecDeque;
use std::sync::Arc;

use nearfold_core::Result;

use super::gpu::Gpu;
use super::kernel::Kernel;

/// Two iterations' launches, since buffers alternate, and those of a recentring.
const MAX_GROUPS: usize = 24;

/// A group keeps its buffers alive, so this must be cleared before their memory is needed.
#[derive(Default)]
pub(super) struct BindGroups(VecDeque<(Arc<Kernel>, Vec<wgpu::Buffer>, wgpu::BindGroup)>);

impl BindGroups {
    pub fn get<'a>(
        &mut self,
        gpu: &Gpu,
        kernel: &Arc<Kernel>,
        parts: impl Iterator<Item = &'a wgpu::Buffer> + Clone,
    ) -> Result<wgpu::BindGroup> {
        let known = self.0.iter().find(|(own, bound, _)| Arc::ptr_eq(own, kernel) && parts.clone().eq(bound));
        if let Some((.., group)) = known {
            return Ok(group.clone());
        }
        let entry = |(binding, part): (u32, &'a wgpu::Buffer)| wgpu::BindGroupEntry {
            binding,
            resource: part.as_entire_binding(),
        };
        let entries = Vec::from_iter((0..).zip(parts.clone()).map(entry));
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
        let group = gpu.device.create_bind_group(&descriptor);
        gpu.check()?;
        self.0.truncate(MAX_GROUPS - 1);
        self.0.push_front((kernel.clone(), parts.cloned().collect(), group.clone()));
        Ok(group)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
