//! Launches a kernel with its arguments given by name.

use nearfold_core::{Error, Result};

use super::shader::{FIRST_GROUP, Params};
use super::stream::{Dispatch, MOST_WORK};
use super::timer::Timer;
use super::{Buffer, Module, Wgpu, lock};

/// Every device can run this many workgroups in one dispatch.
const MOST_GROUPS: usize = 65_535;
/// What a thread is taken to cost unless its launch says more. A read from memory counts as ten operations.
const LEAST_WORK: f64 = 100.0;

/// `launch!(gpu, MODULE => kernel, grid; name, name = value, ...)` gives a kernel the buffers that it uses and
/// the fields of `params` that it reads. Other fields are 0.
macro_rules! launch {
    ($gpu:expr, $module:expr => $kernel:ident, $grid:expr; $($name:ident $(= $value:expr)?),* $(,)?) => {
        $gpu.launch(&$module, stringify!($kernel), $grid, &[$((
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
    Whole(usize),
    Real(f32),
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
    usize: own => Value::Whole(own),
    u32: own => Value::Whole(own as usize),
    bool: own => Value::Whole(own.into()),
    f32: own => Value::Real(own)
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

/// How many threads a launch has, and how much they do.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    count: usize,
    of_groups: bool,
    work: f64,
}

impl Grid {
    pub fn threads(count: usize) -> Self {
        Self { count, of_groups: false, work: 0.0 }
    }

    pub fn groups(count: usize) -> Self {
        Self { count, of_groups: true, work: 0.0 }
    }

    /// The operations of each thread or group, by which a long launch is cut up for the watchdog.
    pub fn costing(self, operations: usize) -> Self {
        Self { work: operations as f64 * self.count as f64, ..self }
    }
}

impl Wgpu {
    pub(crate) fn launch(
        &self,
        module: &'static Module,
        name: &'static str,
        grid: Grid,
        arguments: &[(&'static str, Value<'_>)],
    ) -> Result<()> {
        let groups = if grid.of_groups { grid.count } else { grid.count.div_ceil(module.threads) };
        if groups == 0 {
            return Ok(());
        }
        let gpu = &self.gpu;
        let (mut params, mut buffers) = (Params::default(), Vec::new());
        for &(name, value) in arguments {
            match value {
                Value::Buffer(parts) => buffers.push((name, parts)),
                Value::Real(real) => params[module.field(name, "f32")] = real.to_bits(),
                Value::Whole(whole) => {
                    let too_large =
                        |_| Error::Memory(format!("{whole} {name} are more than a kernel can count"));
                    params[module.field(name, "u32")] = whole.try_into().map_err(too_large)?;
                }
            }
        }
        let kernel = gpu.kernel(module, name, &buffers)?;
        let parts = buffers.iter().flat_map(|(_, parts)| *parts);
        let entries: Vec<_> = (0..)
            .zip(parts)
            .map(|(binding, part)| wgpu::BindGroupEntry { binding, resource: part.as_entire_binding() })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &kernel.layout, entries: &entries };
        let buffers = gpu.device.create_bind_group(&descriptor);
        gpu.check()?;

        let group_work = (grid.work / groups as f64).max(LEAST_WORK * module.threads as f64);
        let slice = ((MOST_WORK / group_work) as usize).clamp(1, MOST_GROUPS);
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
