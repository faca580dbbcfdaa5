//! A thin layer over the driver API: devices, memory, launches and graphs.
//!
//! A [`Cuda`] is a queue of work on one GPU. Everything on it is asynchronous and in order, except
//! downloads and [`Cuda::synchronize`], which wait.

mod buffer;
mod cuda_graph;
mod driver;
mod error;
mod gpu;
mod interop;
#[macro_use]
mod launch;
#[macro_use]
mod module;
mod pool;
mod queue;
mod staging;
mod stream;
mod transfer;

pub use buffer::{Buffer, Pointer};
pub(crate) use cuda_graph::CudaGraphCache;
pub use driver::{DeviceInfo, devices};
pub(crate) use interop::ContextGuard;
pub use interop::DropInContext;
pub use launch::{Argument, ByValue, LaunchConfig};
pub use module::Module;
pub use queue::{Cuda, Limits};
pub use stream::Stream;
