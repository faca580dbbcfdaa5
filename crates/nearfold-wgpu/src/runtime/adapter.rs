//! Finds the GPUs. Vulkan's loader is looked for only here, so a machine without one loses nothing else.

use std::fmt;
use std::sync::OnceLock;

use nearfold_core::{Error, Result};

use super::sync::expect_ready;

/// What the kernels need beyond Vulkan's minimum limits.
const THREADS: u32 = 256;
const BINDINGS: u32 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Metal,
    Vulkan,
}

impl Api {
    /// The one that this system can have.
    pub const NATIVE: Self = if cfg!(target_vendor = "apple") { Self::Metal } else { Self::Vulkan };
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}

/// In order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Discrete,
    Integrated,
    Other,
    /// A driver that runs on the CPU.
    Software,
}

#[derive(Debug, Clone)]
pub struct Adapter {
    pub kind: Kind,
    /// A software adapter's name says that it is one.
    pub name: String,
    /// Why it cannot be used.
    pub obstacle: Option<String>,
    pub(crate) memory_bytes: u64,
    pub(super) handle: wgpu::Adapter,
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let (info, limits) = (handle.get_info(), handle.limits());
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => Kind::Discrete,
            wgpu::DeviceType::IntegratedGpu => Kind::Integrated,
            wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => Kind::Other,
            wgpu::DeviceType::Cpu => Kind::Software,
        };
        let name = if kind == Kind::Software { info.name + ", a software adapter" } else { info.name };
        let capable = handle.features().contains(wgpu::Features::IMMEDIATES)
            && limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x)
                >= THREADS
            && limits.max_storage_buffers_per_shader_stage >= BINDINGS;
        let obstacle = (!capable).then(|| {
            format!(
                "{name} cannot run kernels of {THREADS} threads with {BINDINGS} buffers and push constants"
            )
        });
        // Metal's longest buffer is a fixed share of the memory.
        let memory_bytes = largest_heap(&handle).unwrap_or(limits.max_buffer_size);
        Self { kind, name, obstacle, memory_bytes, handle }
    }
}

/// The adapters, best first, and at least one.
pub fn adapters(api: Api) -> Result<&'static [Adapter]> {
    static FOUND: OnceLock<(u32, Vec<Adapter>)> = OnceLock::new();
    let missing = |reason: &str| Err(Error::Backend(format!("{api} is not available: {reason}")));
    match (api, Api::NATIVE) {
        (Api::Metal, Api::Vulkan) => return missing("it needs macOS; here, the same kernels run on Vulkan"),
        (Api::Vulkan, Api::Metal) => return missing("on macOS, the same kernels run on Metal"),
        _ => {}
    }
    let (process, found) = FOUND.get_or_init(|| (std::process::id(), enumerate()));
    if *process != std::process::id() {
        return missing("it was started before this process was forked; start workers by spawning instead");
    }
    match (found.is_empty(), api) {
        (true, Api::Metal) => missing("no GPU was found"),
        (true, Api::Vulkan) => missing("no loader with a working driver was found"),
        (false, _) => Ok(found),
    }
}

fn enumerate() -> Vec<Adapter> {
    let backends = wgpu::Backends::METAL | wgpu::Backends::VULKAN;
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut found: Vec<_> =
        expect_ready(instance.enumerate_adapters(backends)).into_iter().map(Adapter::new).collect();
    found.sort_by_key(|adapter| (adapter.obstacle.is_some(), adapter.kind));
    found
}

#[cfg(not(target_vendor = "apple"))]
fn largest_heap(adapter: &wgpu::Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only queried, and `adapter` outlives the query.
    let memory = unsafe {
        let raw = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        raw.shared_instance().raw_instance().get_physical_device_memory_properties(raw.raw_physical_device())
    };
    let local = memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0);
    local.map(|heap| heap.size).max()
}

#[cfg(target_vendor = "apple")]
fn largest_heap(_adapter: &wgpu::Adapter) -> Option<u64> {
    None
}
