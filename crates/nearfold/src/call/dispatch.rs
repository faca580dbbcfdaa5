//! Opens a back end, and runs generic code on whichever that is.

use std::rc::Rc;

use nearfold_core::Result;
use nearfold_core::data::needs_cuda;
use nearfold_cpu::Cpu;

use super::devices::{Backend, not_built};

/// Starting a GPU takes about half a second, in which a few cores embed this many rows.
const GPU_ROWS: usize = 15_000;

pub enum AnyBackend {
    Cpu(Rc<Cpu>),
    #[cfg(feature = "cuda")]
    Cuda(Rc<nearfold_cuda::Cuda>),
    #[cfg(feature = "wgpu")]
    Wgpu(Rc<nearfold_wgpu::Wgpu>, Backend),
}

/// Evaluates an expression with the opened back end, of whichever type.
macro_rules! on_backend {
    ($opened:expr, |$backend:ident| $body:expr) => {
        match $opened {
            $crate::call::AnyBackend::Cpu($backend) => $body,
            #[cfg(feature = "cuda")]
            $crate::call::AnyBackend::Cuda($backend) => $body,
            #[cfg(feature = "wgpu")]
            $crate::call::AnyBackend::Wgpu($backend, _) => $body,
        }
    };
}
pub(crate) use on_backend;

impl AnyBackend {
    /// Never auto.
    pub fn name(&self) -> Backend {
        match self {
            Self::Cpu(_) => Backend::Cpu,
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => Backend::Cuda,
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_, name) => *name,
        }
    }
}

/// The GPU for a call on so many `rows`, which may lie on one already; `None` for the CPU.
pub(super) fn open_gpu(backend: Backend, rows: usize, gpu: Option<usize>) -> Result<Option<AnyBackend>> {
    match (backend, gpu) {
        (Backend::Cuda | Backend::Auto, Some(gpu)) => open(Backend::Cuda, gpu).map(Some),
        (_, Some(_)) => Err(needs_cuda()),
        (Backend::Auto, None) if rows >= GPU_ROWS => Ok(open(Backend::Cuda, 0).ok().or_else(discrete_vulkan)),
        (Backend::Cpu | Backend::Auto, None) => Ok(None),
        (named, None) => open(named, 0).map(Some),
    }
}

fn open(backend: Backend, gpu: usize) -> Result<AnyBackend> {
    match (backend, gpu) {
        #[cfg(feature = "cuda")]
        (Backend::Cuda, gpu) => Ok(AnyBackend::Cuda(nearfold_cuda::Cuda::open(gpu)?.into())),
        #[cfg(feature = "wgpu")]
        (Backend::Metal | Backend::Vulkan, _) => {
            Ok(AnyBackend::Wgpu(nearfold_wgpu::Wgpu::open(super::devices::api(backend))?.into(), backend))
        }
        _ => Err(not_built(backend)),
    }
}

/// An integrated or software adapter may well lose to the CPU.
fn discrete_vulkan() -> Option<AnyBackend> {
    #[cfg(feature = "wgpu")]
    if nearfold_wgpu::adapters(nearfold_wgpu::Api::Vulkan).ok()?[0].kind != nearfold_wgpu::Kind::Discrete {
        return None;
    }
    open(Backend::Vulkan, 0).ok()
}
