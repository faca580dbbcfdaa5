//! Kernel launches. The arguments are checked against the kernel's declaration in its PTX.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use bytemuck::Pod;
use cudarc::driver::sys;
use nearfold_core::Result;

use super::buffer::{Buffer, Pointer};
use super::driver::check;
use super::error::failed;
use super::gpu::lock;
use super::module::{Module, ParameterType};
use super::queue::Cuda;
use super::stream::Stream;

/// Queues a kernel on a [`Cuda`](crate::Cuda) or a [`Stream`]:
/// `launch!(cuda, SORT.count_keys, LaunchConfig::threads(n, 256), keys, counts.at(1), n as u32)?`.
#[macro_export]
macro_rules! launch {
    ($queue:expr, $module:ident . $kernel:ident, $config:expr $(, $argument:expr)* $(,)?) => {
        $queue.launch(&$module, stringify!($kernel), $config, &[$(&$argument),*])
    };
}

/// The blocks, threads and shared memory of a launch. A launch without blocks does nothing.
#[derive(Debug, Clone, Copy)]
pub struct LaunchConfig {
    blocks: [usize; 2],
    block_size: usize,
    shared_bytes: usize,
    carveout: Option<i32>,
}

impl LaunchConfig {
    pub fn blocks(blocks: usize, block_size: usize) -> Self {
        Self { blocks: [blocks, 1], block_size, shared_bytes: 0, carveout: None }
    }

    /// Enough blocks for one thread per item.
    pub fn threads(items: usize, block_size: usize) -> Self {
        Self::blocks(items.div_ceil(block_size), block_size)
    }

    /// Enough blocks for one warp per item.
    pub fn warps(items: usize, block_size: usize) -> Self {
        Self::threads(items * 32, block_size)
    }

    /// Sets `gridDim.y`, at most 65,535.
    pub fn blocks_y(self, blocks_y: usize) -> Self {
        Self { blocks: [self.blocks[0], blocks_y], ..self }
    }

    /// Sets the size of `dynamic_shared()`.
    pub fn shared(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }

    /// Asks for `percent` of the most shared memory that a multiprocessor can have; the rest serves as L1.
    /// Kernels run side by side on one multiprocessor only if they agree on this.
    pub fn carveout(self, percent: i32) -> Self {
        Self { carveout: Some(percent), ..self }
    }
}

/// A number, a buffer, a place in one, an `Option` of a buffer (`None` is null), or a [`ByValue`].
pub trait Argument {
    /// The type of the value, and its bytes.
    fn value(&self) -> (ParameterType, &[u8]);

    /// The value as a field of a [`struct_arg!`](crate::struct_arg).
    fn word(&self) -> u64 {
        let (kind, bytes) = self.value();
        assert_eq!(kind, ParameterType::Integer(64), "`struct_arg!` takes only pointers and u64");
        bytemuck::pod_read_unaligned(bytes)
    }
}

/// A `#[repr(C)]` struct or an array, passed to a parameter of struct or vector type.
pub struct ByValue<T>(pub T);

impl<T: Pod> Argument for ByValue<T> {
    fn value(&self) -> (ParameterType, &[u8]) {
        (ParameterType::Struct(size_of::<T>()), bytemuck::bytes_of(&self.0))
    }
}

/// A struct whose fields are all pointers or `u64`, in order: `struct_arg![keys, counts, capacity as u64]`.
#[macro_export]
macro_rules! struct_arg {
    ($($field:expr),* $(,)?) => {
        $crate::runtime::ByValue([$($crate::runtime::Argument::word(&$field)),*])
    };
}

macro_rules! numbers {
    ($kind:ident: $($number:ty),*) => {$(
        impl Argument for $number {
            fn value(&self) -> (ParameterType, &[u8]) {
                (ParameterType::$kind(8 * size_of::<Self>()), bytemuck::bytes_of(self))
            }
        }
    )*};
}
numbers!(Integer: u32, u64);
numbers!(Float: f32);

impl<T> Argument for Buffer<T> {
    fn value(&self) -> (ParameterType, &[u8]) {
        self.address.value()
    }
}

impl Argument for Pointer<'_> {
    fn value(&self) -> (ParameterType, &[u8]) {
        self.0.value()
    }
}

impl<A: Argument + ?Sized> Argument for &A {
    fn value(&self) -> (ParameterType, &[u8]) {
        (**self).value()
    }
}

impl<A: Argument> Argument for Option<A> {
    fn value(&self) -> (ParameterType, &[u8]) {
        self.as_ref().map_or(0u64.value(), A::value)
    }
}

impl Cuda {
    /// Queues a kernel on the main stream; see [`launch!`](crate::launch).
    pub fn launch(
        &self,
        module: &Module,
        kernel: &'static str,
        config: LaunchConfig,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        self.queue.main.launch(module, kernel, config, arguments)
    }
}

impl Stream {
    /// Queues a kernel; see [`launch!`](crate::launch).
    pub fn launch(
        &self,
        module: &Module,
        kernel: &'static str,
        config: LaunchConfig,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        if config.blocks.contains(&0) {
            return Ok(());
        }
        let stream = self.bind()?;
        let kinds = || arguments.iter().map(|argument| argument.value().0);
        let function = {
            let mut modules = lock(&self.gpu.modules);
            let function = modules.function(self.gpu.info.capability, module, kernel, config.shared_bytes)?;
            if !kinds().eq(function.parameters.iter().copied()) {
                let (taken, given) = (&function.parameters, kinds().collect::<Vec<_>>());
                return Err(failed(format!("kernel {kernel} takes {taken:?} but was given {given:?}")));
            }
            config.carveout.map_or(Ok(()), |percent| function.prefer_carveout(percent))?;
            function.handle.0
        };
        let mut values: Vec<*mut c_void> =
            arguments.iter().map(|argument| from_ref(argument.value().1).cast_mut().cast()).collect();
        // A size beyond 32 bits saturates, which the driver then refuses.
        let [x, y, threads, shared] =
            [config.blocks[0], config.blocks[1], config.block_size, config.shared_bytes]
                .map(|size| u32::try_from(size).unwrap_or(u32::MAX));
        // SAFETY: the values match the kernel's parameters in number and size, and are only read.
        let status = unsafe {
            sys::cuLaunchKernel(
                function,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared,
                stream,
                values.as_mut_ptr(),
                null_mut(),
            )
        };
        match status {
            sys::CUresult::CUDA_SUCCESS => Ok(()),
            _ => check(status, &format!("launching kernel {kernel} with {config:?}")),
        }
    }
}
