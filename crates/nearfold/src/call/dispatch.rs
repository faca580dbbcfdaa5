//! Opens a back end, and runs generic code on whichever that is.

use std::rc::Rc;

use nearfold_core::data::needs_cuda;
use nearfold_core::{Error, Result};
use nearfold_cpu::Cpu;

use super::devices::{Backend, gpu_count, not_built};
use super::settings::Settings;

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
pub(super) fn open_gpu(
    settings: &Settings,
    rows: usize,
    holder: Option<usize>,
) -> Result<Option<AnyBackend>> {
    let (backend, chosen) = (settings.backend, settings.gpu);
    let number = chosen.or(holder).unwrap_or(0);
    let refuse = |reason: String| Err(Error::option("gpu", number, reason));
    match (backend, holder) {
        (Backend::Cuda | Backend::Auto, Some(holder)) if holder != number => {
            refuse(format!("the data is on GPU {holder}; use that one, or move the data"))
        }
        (Backend::Cuda | Backend::Auto, Some(_)) => open(Backend::Cuda, number).map(Some),
        (_, Some(_)) => Err(needs_cuda()),
        (Backend::Cpu, None) if chosen.is_some() => {
            refuse("the cpu back end has no GPUs; choose another back end too".into())
        }
        // Whoever names a GPU wants it, whatever the size of the input.
        (Backend::Auto, None) if chosen.is_some() => match [Backend::Cuda, Backend::Vulkan, Backend::Metal]
            .into_iter()
            .find(|&backend| gpu_count(backend) > 0)
        {
            Some(backend) => open(backend, number).map(Some),
            None => refuse("no GPU was found".into()),
        },
        (Backend::Auto, None) if rows >= GPU_ROWS => Ok(open(Backend::Cuda, 0).ok().or_else(discrete_vulkan)),
        (Backend::Cpu | Backend::Auto, None) => Ok(None),
        (named, None) => open(named, number).map(Some),
    }
}

fn open(backend: Backend, gpu: usize) -> Result<AnyBackend> {
    // Without any GPU, opening gives the reason.
    if gpu > 0
        && let Some(last) = gpu_count(backend).checked_sub(1).filter(|&last| last < gpu)
    {
        return Err(Error::option(
            "gpu",
            gpu,
            format!("the last GPU of the {backend} back end is number {last}"),
        ));
    }
    match backend {
        #[cfg(feature = "cuda")]
        Backend::Cuda => Ok(AnyBackend::Cuda(nearfold_cuda::Cuda::open(gpu)?.into())),
        #[cfg(feature = "wgpu")]
        Backend::Metal | Backend::Vulkan => Ok(AnyBackend::Wgpu(
            nearfold_wgpu::Wgpu::open(super::devices::api(backend), gpu)?.into(),
            backend,
        )),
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
