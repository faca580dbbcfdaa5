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
        /// An NVIDIA GPU: by default, the first that `CUDA_VISIBLE_DEVICES` leaves in view.
        Cuda = "cuda",
        /// The GPU of a Mac.
        Metal = "metal",
        /// A Vulkan adapter: by default the best, with discrete before integrated, and software last.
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
    /// Its number for [`Engine::gpu`](crate::Engine::gpu), if it is a GPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<usize>,
    /// Whether calls can run on it.
    pub usable: bool,
    /// What it is, or why it cannot be used.
    pub description: String,
}

/// At least one entry for each back end.
pub fn devices() -> Vec<DeviceInfo> {
    let mut devices = Vec::new();
    for backend in [Backend::Cpu, Backend::Cuda, Backend::Metal, Backend::Vulkan] {
        let device = |gpu, (name, obstacle): (String, Option<String>)| DeviceInfo {
            backend,
            gpu,
            usable: obstacle.is_none(),
            description: obstacle.unwrap_or(name),
        };
        match hardware(backend) {
            Ok(found) => devices.extend(
                (0..).zip(found).map(|(gpu, each)| device((backend != Backend::Cpu).then_some(gpu), each)),
            ),
            Err(cause) => devices.push(device(None, (String::new(), Some(cause.to_string())))),
        }
    }
    devices
}

/// How many GPUs a back end other than the CPU's lists.
pub(super) fn gpu_count(backend: Backend) -> usize {
    hardware(backend).map_or(0, |found| found.len())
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
