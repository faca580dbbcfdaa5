//! Devices, buffers and launches. A launch is recorded, and runs when a batch is full or a result is read.

mod adapter;
mod batch_counter;
mod bind_groups;
mod buffer;
mod gpu;
mod handle;
mod kernel;
mod launch;
mod module;
mod reserve;
mod split;
mod stream;
mod sync;
mod timer;

pub use adapter::{Adapter, Api, Kind, adapters};
#[cfg(test)]
pub(crate) use batch_counter::BATCH_COUNTER;
pub(crate) use buffer::Buffer;
pub use gpu::Limits;
pub use handle::Wgpu;
pub(crate) use launch::{Argument, LaunchConfig, launch};
pub(crate) use module::Module;
