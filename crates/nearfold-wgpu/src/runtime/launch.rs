//! Launches a kernel with its arguments given by name.

use nearfold_core::{Error, Result};
use wgpu::naga::Scalar;

use super::buffer::Buffer;
use super::handle::Wgpu;
use super::kernel::Dispatch;
use super::module::{Module, Params};
use super::stream::MAX_WORK;
use super::sync::lock;
use super::timer::Timer;

/// The index of `launch.first_group`, with which the parameters begin. See `common.wgsl`.
const FIRST_GROUP: usize = 0;
/// Every device can run this many workgroups in one dispatch.
const MAX_GROUPS: usize = 65_535;
/// The operations of a thread, unless its launch states more. A read from memory counts as ten operations.
const MIN_WORK: f64 = 100.0;

/// `launch!(gpu, MODULE => kernel, config; name, name = value, ...)` gives a kernel the buffers that it uses and
/// the fields of `params` that it reads. Other fields are 0.
macro_rules! launch {
    ($gpu:expr, $module:expr => $kernel:ident, $config:expr; $($name:ident $(= $value:expr)?),* $(,)?) => {
        $gpu.launch(&$module, stringify!($kernel), $config, &[$((
            stringify!($name),
            $crate::runtime::Argument::value(&$crate::runtime::launch!(@value $name $($value)?)),
        )),*])
    };
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}
pub(crate) use launch;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Buffer(&'a [wgpu::Buffer]),
    U32(usize),
    F32(f32),
}

pub(crate) trait Argument {
    fn value(&self) -> Value<'_>;
}

macro_rules! arguments {
    ($($type:ty: $own:ident => $value:expr),*) => {$(
        impl Argument for $type {
            fn value(&self) -> Value<'_> {
                let $own = *self;
                $value
            }
        }
    )*};
}
arguments! {
    usize: own => Value::U32(own),
    u32: own => Value::U32(own as usize),
    bool: own => Value::U32(own.into()),
    f32: own => Value::F32(own)
}

impl<T> Argument for Buffer<T> {
    fn value(&self) -> Value<'_> {
        Value::Buffer(&self.parts)
    }
}

impl<T: Argument> Argument for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

/// The size of a launch, in threads or in workgroups, and its total operations.
#[derive(Clone, Copy)]
pub(crate) struct LaunchConfig {
    count: usize,
    of_groups: bool,
    work: f64,
}

impl LaunchConfig {
    pub fn threads(count: usize) -> Self {
        Self { count, of_groups: false, work: 0.0 }
    }

    pub fn groups(count: usize) -> Self {
        Self { count, of_groups: true, work: 0.0 }
    }

    /// States the operations of each thread or group. A long launch is sliced, so that no driver's watchdog ends it.
    pub fn with_cost(self, operations: usize) -> Self {
        Self { work: operations as f64 * self.count as f64, ..self }
    }
}

impl Wgpu {
    pub(crate) fn launch(
        &self,
        module: &'static Module,
        name: &'static str,
        LaunchConfig { count, of_groups, work }: LaunchConfig,
        arguments: &[(&'static str, Value<'_>)],
    ) -> Result<()> {
        let groups = if of_groups { count } else { count.div_ceil(module.threads) };
        if groups == 0 {
            return Ok(());
        }
        let gpu = &self.gpu;
        let (mut params, mut buffers) = (Params::default(), Vec::new());
        for &(name, value) in arguments {
            match value {
                Value::Buffer(parts) => buffers.push((name, parts)),
                Value::F32(value) => params[module.field(name, Scalar::F32)] = value.to_bits(),
                Value::U32(value) => {
                    let too_large =
                        |_| Error::Memory(format!("{name} is {value}, too large for a GPU; use the CPU"));
                    params[module.field(name, Scalar::U32)] = value.try_into().map_err(too_large)?;
                }
            }
        }
        let kernel = gpu.kernel(module, name, &buffers)?;
        let parts = buffers.iter().flat_map(|(_, parts)| *parts);
        let buffers = lock(&self.stream).bind_groups.get(gpu, &kernel, parts)?;

        let group_work = (work / groups as f64).max(MIN_WORK * module.threads as f64);
        let slice = ((MAX_WORK / group_work) as usize).clamp(1, MAX_GROUPS);
        for first in (0..groups).step_by(slice) {
            if lock(&self.stream).timer.as_ref().is_some_and(Timer::is_nearly_full) {
                self.read_timer()?;
            }
            params[FIRST_GROUP] = first as u32;
            let groups = slice.min(groups - first);
            let dispatch =
                Dispatch { kernel: kernel.clone(), buffers: buffers.clone(), params, groups: groups as u32 };
            lock(&self.stream).record(gpu, dispatch, group_work * groups as f64)?;
        }
        Ok(())
    }
}
