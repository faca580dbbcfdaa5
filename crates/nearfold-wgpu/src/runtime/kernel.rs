//! A compiled kernel, and one dispatch of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::module::{BufferParts, Module, PARAMS_BYTES, Params};

pub(super) struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

pub(super) struct Dispatch {
    pub kernel: Arc<Kernel>,
    pub buffers: wgpu::BindGroup,
    pub params: Params,
    pub groups: u32,
}

impl Kernel {
    pub fn compile(device: &wgpu::Device, module: &Module, name: &str, buffers: &[BufferParts]) -> Self {
        let mut entries = Vec::new();
        for &(buffer, parts) in buffers {
            let ty = wgpu::BufferBindingType::Storage { read_only: !module.is_writable(buffer) };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            for _ in 0..parts {
                let (binding, visibility) = (entries.len() as u32, wgpu::ShaderStages::COMPUTE);
                entries.push(wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None });
            }
        }
        let label = Some(name);
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: PARAMS_BYTES as u32,
        });
        let part_bytes = device.limits().max_storage_buffer_binding_size;
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module.kernel_ir(name, buffers, part_bytes)));
        // A counter in every loop would keep the drivers from unrolling any.
        let checks =
            wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: bounds are still checked, and every loop in the sources ends.
        let shader = unsafe {
            device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks)
        };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &shader,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Self { pipeline, layout }
    }
}
