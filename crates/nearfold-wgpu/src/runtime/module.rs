//! Completes WGSL sources and compiles their kernels.
//!
//! A source declares its buffers without binding numbers, one to a line, and a `struct Params` of scalars, one
//! to a line. Numbers are given here, in the order of a launch's arguments.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use nearfold_core::{Error, Result};

use super::{Gpu, lock, split};

/// The push constants that every Vulkan device has.
pub(super) const PARAMS_BYTES: usize = 128;
pub(super) type Params = [u32; PARAMS_BYTES / 4];
/// Fields that come before a source's own. `common.wgsl` says what they are for.
const COMMON_FIELDS: [&str; 2] = ["first_group", "zero"];
pub(super) const FIRST_GROUP: usize = 0;

/// Kernels that share their declarations and their workgroup size.
pub(crate) struct Module {
    pub threads: usize,
    /// Constants and aliases that make this variant of the sources.
    header: &'static str,
    sources: &'static [&'static str],
    fields: OnceLock<Vec<(&'static str, &'static str)>>,
}

pub(super) struct Declaration {
    pub line: &'static str,
    pub name: &'static str,
    pub element: &'static str,
    pub writable: bool,
}

impl Module {
    pub const fn new(threads: usize, header: &'static str, sources: &'static [&'static str]) -> Self {
        Self { threads, header, sources, fields: OnceLock::new() }
    }

    fn lines(&self) -> impl Iterator<Item = &'static str> {
        self.sources.iter().flat_map(|source| source.lines())
    }

    /// Where a field lies in [`Params`].
    pub(super) fn field(&self, name: &str, kind: &str) -> usize {
        let fields = self.fields.get_or_init(|| {
            let body =
                self.lines().skip_while(|&line| line != "struct Params {").take_while(|&line| line != "}");
            let own = body.map(str::trim).filter(|line| !line.starts_with("//"));
            let own = own.filter_map(|line| line.strip_suffix(',')?.split_once(": "));
            COMMON_FIELDS.into_iter().map(|name| (name, "u32")).chain(own).collect()
        });
        let found = fields.iter().position(|&field| field == (name, kind));
        found.unwrap_or_else(|| panic!("the kernel has no parameter {name}: {kind}"))
    }

    pub(super) fn declarations(&self) -> impl Iterator<Item = Declaration> {
        self.lines().filter_map(|line| {
            let (access, rest) = line.strip_prefix("var<storage")?.split_once("> ")?;
            let (name, element) = rest.strip_suffix(">;")?.split_once(": array<")?;
            Some(Declaration { line, name, element, writable: !access.is_empty() })
        })
    }

    #[cfg(test)]
    pub fn buffer_names(&self) -> impl Iterator<Item = &'static str> {
        self.declarations().map(|declaration| declaration.name)
    }

    /// Whole WGSL, for buffers of these names and numbers of parts.
    pub fn text(&self, buffers: &[(&'static str, usize)], part_bytes: u64) -> String {
        let mut head =
            format!("const THREADS = {}u;\n{}\n{}", self.threads, self.header, crate::kernels::constants());
        let fields = COMMON_FIELDS.map(|name| format!(" {name}: u32,")).concat();
        let mut body = self.sources.concat().replace("struct Params {", &format!("struct Params {{{fields}"));
        let mut declarations: Vec<_> = self.declarations().collect();
        let place = |name| buffers.iter().position(|&(given, _)| given == name);
        declarations.sort_by_key(|declaration| place(declaration.name).unwrap_or(usize::MAX));
        let mut binding = 0;
        for declaration in declarations {
            let parts = place(declaration.name).map_or(1, |at| buffers[at].1);
            body = body.replace(declaration.line, "");
            for part in 0..parts {
                let name = if parts == 1 {
                    declaration.name.into()
                } else {
                    split::part_name(declaration.name, part)
                };
                let line = declaration.line.replacen(&format!("{}:", declaration.name), &(name + ":"), 1);
                _ = writeln!(head, "@group(0) @binding({binding}) {line}");
                binding += 1;
            }
            if parts > 1 {
                body = split::rewrite(&body, declaration.name);
                head += &split::accessors(&declaration, parts, part_bytes);
            }
        }
        head + &body
    }
}

pub(super) struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
}

/// A module's address, a kernel's name, and the names and parts of its buffers.
pub(super) type KernelKey = (usize, &'static str, Vec<(&'static str, usize)>);

impl Gpu {
    pub fn kernel(
        &self,
        module: &'static Module,
        name: &'static str,
        buffers: &[(&'static str, &[wgpu::Buffer])],
    ) -> Result<Arc<Kernel>> {
        let shape = buffers.iter().map(|(name, parts)| (*name, parts.len())).collect();
        let key: KernelKey = (std::ptr::from_ref(module).addr(), name, shape);
        if let Some(kernel) = lock(&self.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        let kernel = Arc::new(self.compile(module, name, &key.2)?);
        Ok(lock(&self.kernels).entry(key).or_insert(kernel).clone())
    }

    fn compile(&self, module: &Module, name: &str, buffers: &[(&'static str, usize)]) -> Result<Kernel> {
        let (device, part_bytes) = (&self.device, self.limits.max_storage_buffer_binding_size);
        let mut entries = Vec::new();
        for &(buffer, parts) in buffers {
            let declared = module.declarations().find(|declaration| declaration.name == buffer);
            let read_only = !declared.unwrap_or_else(|| panic!("{name} has no buffer {buffer}")).writable;
            let ty = wgpu::BufferBindingType::Storage { read_only };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            for _ in 0..parts {
                let (binding, visibility) = (entries.len() as u32, wgpu::ShaderStages::COMPUTE);
                entries.push(wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None });
            }
        }
        let most = self.limits.max_storage_buffers_per_shader_stage;
        if entries.len() > most as usize {
            return Err(Error::Memory(format!(
                "one step needs {} buffers of up to {part_bytes} bytes, but {} can bind {most}; use fewer rows or \
                 columns, or the CPU back end",
                entries.len(),
                self.adapter.name
            )));
        }
        let label = Some(name);
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: PARAMS_BYTES as u32,
        });
        let source = wgpu::ShaderSource::Wgsl(module.text(buffers, part_bytes).into());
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
        self.check().map(|()| Kernel { pipeline, layout })
    }
}
