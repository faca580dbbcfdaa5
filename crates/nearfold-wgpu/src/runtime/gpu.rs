//! An open device: its limits, its cache of compiled kernels, and its failures as errors.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use nearfold_core::{Error, Result};

use super::adapter::{Adapter, Api, adapters};
use super::kernel::Kernel;
use super::module::{BufferParts, Module, PARAMS_BYTES};
use super::reserve::reserve_blocks;
use super::sync::{expect_ready, lock};

/// Bounds on what a device may use, to stand in for a smaller one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub binding_bytes: u64,
    pub bindings: u32,
    pub threads: u32,
    pub workgroup_bytes: u32,
}

impl Limits {
    pub const NONE: Self =
        Self { binding_bytes: u64::MAX, bindings: u32::MAX, threads: u32::MAX, workgroup_bytes: u32::MAX };
    /// As wgpu reports them. The back end asks for nothing else that an M1 lacks.
    pub const APPLE_M1: Self =
        Self { binding_bytes: u32::MAX as u64, bindings: 29, threads: 1024, workgroup_bytes: 32 << 10 };

    fn within(self, adapter: &wgpu::Limits) -> wgpu::Limits {
        let bytes =
            self.binding_bytes.min(adapter.max_storage_buffer_binding_size).min(adapter.max_buffer_size);
        let threads = (self.threads.min(adapter.max_compute_invocations_per_workgroup))
            .min(adapter.max_compute_workgroup_size_x);
        let bindings = self.bindings.min(adapter.max_storage_buffers_per_shader_stage);
        wgpu::Limits {
            max_buffer_size: adapter.max_buffer_size,
            max_storage_buffer_binding_size: bytes / 256 * 256,
            max_storage_buffers_per_shader_stage: bindings,
            max_buffers_and_acceleration_structures_per_shader_stage: bindings
                .min(adapter.max_buffers_and_acceleration_structures_per_shader_stage),
            max_compute_invocations_per_workgroup: threads,
            max_compute_workgroup_size_x: threads,
            max_compute_workgroup_storage_size: (self.workgroup_bytes)
                .min(adapter.max_compute_workgroup_storage_size),
            max_immediate_size: PARAMS_BYTES as u32,
            ..wgpu::Limits::downlevel_defaults()
        }
    }
}

thread_local! {
    /// wgpu reports a failure on the thread whose call caused it, so calls that share a device stay apart.
    static FAILURE: RefCell<Option<wgpu::Error>> = const { RefCell::new(None) };
}

/// A module's address, a kernel's name, and its buffers.
type KernelKey = (usize, &'static str, Vec<BufferParts>);

pub(super) struct Gpu {
    pub adapter: Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    kernels: Mutex<HashMap<KernelKey, Arc<Kernel>>>,
    lost: Arc<OnceLock<String>>,
    _reserve: Vec<wgpu::Buffer>,
}

impl Gpu {
    /// The process's device on adapter `number`, with these limits. One that was lost is replaced.
    pub fn shared(api: Api, number: usize, limits: Limits) -> Result<Arc<Self>> {
        type Key = (usize, Limits);
        static OPEN: Mutex<Vec<(Key, Arc<Gpu>)>> = Mutex::new(Vec::new());
        let missing = || Error::Backend(format!("{api} has no GPU {number}"));
        let adapter = adapters(api)?.get(number).ok_or_else(missing)?;
        if let Some(obstacle) = &adapter.obstacle {
            return Err(Error::Backend(obstacle.clone()));
        }
        let mut open = lock(&OPEN);
        open.retain(|(_, gpu)| gpu.lost.get().is_none());
        if let Some((_, gpu)) = open.iter().find(|(known, _)| *known == (number, limits)) {
            return Ok(gpu.clone());
        }
        let gpu = Arc::new(Self::new(adapter, limits)?);
        open.push(((number, limits), gpu.clone()));
        Ok(gpu)
    }

    fn new(adapter: &Adapter, limits: Limits) -> Result<Self> {
        let limits = limits.within(&adapter.handle.limits());
        let timestamps = adapter.handle.features() & wgpu::Features::TIMESTAMP_QUERY;
        let request = adapter.handle.request_device(&wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES | timestamps,
            required_limits: limits.clone(),
            ..Default::default()
        });
        let (device, queue) = expect_ready(request)
            .map_err(|cause| Error::Backend(format!("{} could not be opened: {cause}", adapter.name)))?;
        device.on_uncaptured_error(Arc::new(|error| {
            FAILURE.with_borrow_mut(|first| _ = first.get_or_insert(error));
        }));
        let lost = Arc::new(OnceLock::new());
        let notice = lost.clone();
        device.set_device_lost_callback(move |_, reason| _ = notice.set(reason));
        let _reserve = reserve_blocks(adapter, &device);
        // The device can do without, if other programs hold its memory.
        FAILURE.take();
        Ok(Self {
            adapter: adapter.clone(),
            device,
            queue,
            limits,
            kernels: Mutex::default(),
            lost,
            _reserve,
        })
    }

    /// Compiles a kernel on first use, for each way in which its buffers are split.
    pub fn kernel(
        &self,
        module: &'static Module,
        name: &'static str,
        buffers: &[(&'static str, &[wgpu::Buffer])],
    ) -> Result<Arc<Kernel>> {
        let parts = buffers.iter().map(|(name, parts)| (*name, parts.len())).collect();
        let key: KernelKey = (std::ptr::from_ref(module).addr(), name, parts);
        if let Some(kernel) = lock(&self.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        let bindings: usize = buffers.iter().map(|(_, parts)| parts.len()).sum();
        let limit = self.limits.max_storage_buffers_per_shader_stage;
        if bindings > limit as usize {
            return Err(Error::Memory(format!(
                "one step needs {bindings} buffers of up to {} bytes, but {} can bind {limit}; use fewer rows or \
                 columns, or the CPU back end",
                self.limits.max_storage_buffer_binding_size, self.adapter.name
            )));
        }
        let kernel = Arc::new(Kernel::compile(&self.device, module, name, &key.2));
        self.check()?;
        Ok(lock(&self.kernels).entry(key).or_insert(kernel).clone())
    }

    pub fn allocated_bytes(&self) -> Option<u64> {
        self.device.generate_allocator_report().map(|report| report.total_allocated_bytes)
    }

    /// Fails if one of this thread's calls has failed since the last check.
    pub fn check(&self) -> Result<()> {
        match (FAILURE.take(), self.lost.get()) {
            (Some(wgpu::Error::OutOfMemory { .. }), _) => Err(self.out_of_memory()),
            (_, Some(reason)) => Err(self.failure(format!("the device was lost. {reason}").trim_end())),
            (Some(error), None) => Err(self.failure(error)),
            (None, None) => Ok(()),
        }
    }

    /// Waits until all that was submitted has run.
    pub fn wait(&self) -> Result<()> {
        // Through wgpu's core, since its own `poll` panics when the device is lost.
        let core = self.device.as_core().expect("a native device has a core");
        let waited = core.poll(wgpu::wgt::PollType::wait_indefinitely());
        self.check()?;
        waited.map(drop).map_err(|cause| self.failure(cause))
    }

    pub fn out_of_memory(&self) -> Error {
        let name = &self.adapter.name;
        Error::Memory(format!("{name} ran out of memory; use fewer rows or columns, or the CPU back end"))
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Error {
        Error::Backend(format!("{} failed: {cause}", self.adapter.name))
    }
}
