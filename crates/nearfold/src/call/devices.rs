//! The back ends, and the hardware that each finds here.

use nearfold_core::{Error, Result, named_choice};
use nearfold_cpu::SimdLevel;
use serde::Serialize;

named_choice! {
    /// Where a call runs.
    Backend("backend") {
        /// The processor's cores and vector units.
        #[default]
        Cpu = "cpu",
        /// The first NVIDIA GPU that `CUDA_VISIBLE_DEVICES` leaves in view.
        Cuda = "cuda",
        /// The GPU of a Mac.
        Metal = "metal",
        /// The best Vulkan adapter: discrete before integrated, and software last.
        Vulkan = "vulkan",
        /// CUDA, or else a discrete Vulkan GPU, where the input repays its start-up; otherwise the CPU.
        Auto = "auto",
    }
}

/// A piece of hardware, or the reason that a back end has none.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The back end that drives it.
    pub backend: Backend,
    /// Whether calls can run on it.
    pub usable: bool,
    /// What it is, or why it cannot be used.
    pub description: String,
}

/// At least one entry for each back end.
pub fn devices() -> Vec<DeviceInfo> {
    let mut devices = Vec::new();
    for backend in [Backend::Cpu, Backend::Cuda, Backend::Metal, Backend::Vulkan] {
        let found = hardware(backend).unwrap_or_else(|cause| vec![(String::new(), Some(cause.to_string()))]);
        devices.extend(found.into_iter().map(|(name, obstacle)| DeviceInfo {
            backend,
            usable: obstacle.is_none(),
            description: obstacle.unwrap_or(name),
        }));
    }
    devices
}

/// Each device's name, and why it cannot be used if that is so.
fn hardware(backend: Backend) -> Result<Vec<(String, Option<String>)>> {
    match backend {
        Backend::Cpu => Ok(vec![(format!("{} cores, {}", cores(), SimdLevel::best()), None)]),
        #[cfg(feature = "cuda")]
        Backend::Cuda => Ok(Vec::from_iter(nearfold_cuda::devices()?.iter().map(|gpu| {
            let ((major, minor), gigabytes) = (gpu.capability, gpu.memory_bytes as f64 / f64::from(1 << 30));
            (format!("{}, compute capability {major}.{minor}, {gigabytes:.1} GiB", gpu.name), gpu.obstacle())
        }))),
        #[cfg(feature = "wgpu")]
        Backend::Metal | Backend::Vulkan => Ok(nearfold_wgpu::adapters(api(backend))?
            .iter()
            .map(|gpu| (gpu.name.clone(), gpu.obstacle.clone()))
            .collect()),
        _ => Err(not_built(backend)),
    }
}

#[cfg(feature = "wgpu")]
pub(super) fn api(backend: Backend) -> nearfold_wgpu::Api {
    if backend == Backend::Metal { nearfold_wgpu::Api::Metal } else { nearfold_wgpu::Api::Vulkan }
}

pub(super) fn not_built(backend: Backend) -> Error {
    let feature = if backend == Backend::Cuda { "cuda" } else { "wgpu" };
    Error::Backend(format!(
        "this build of nearfold has no {backend} back end; turn on its cargo feature {feature}"
    ))
}

pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
