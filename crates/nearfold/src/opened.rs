//! Opens the back end on which a call runs.

use nearfold_core::options::InputShape;
use nearfold_core::resident::needs_cuda;
use nearfold_cpu::Cpu;
use nearfold_cuda::Cuda;
use nearfold_wgpu::{Api, Kind, Wgpu};

use crate::{Backend, Engine, Error, Result};

/// Starting a GPU takes about half a second, in which a few cores embed this many rows.
const GPU_ROWS: usize = 15_000;
const MAX_THREADS: usize = 4096;

pub(crate) enum Opened {
    Cpu(Cpu),
    Cuda(Cuda),
    Wgpu(Wgpu, Backend),
}

/// Evaluates an expression with the opened back end, of whichever type, and its name.
macro_rules! on_backend {
    ($opened:expr, |$backend:pat_param, $name:ident| $body:expr) => {
        match $opened {
            $crate::opened::Opened::Cpu($backend) => {
                let $name = $crate::Backend::Cpu;
                $body
            }
            $crate::opened::Opened::Cuda($backend) => {
                let $name = $crate::Backend::Cuda;
                $body
            }
            $crate::opened::Opened::Wgpu($backend, $name) => $body,
        }
    };
}
pub(crate) use on_backend;

impl Engine {
    /// Data on a GPU stays on that one.
    pub(crate) fn open_for(&self, given: InputShape) -> Result<Opened> {
        match (given.gpu, self.backend) {
            (None, _) => self.open(given.rows),
            (Some(gpu), Backend::Cuda | Backend::Auto) => Cuda::open(gpu).map(Opened::Cuda),
            (Some(_), _) => Err(needs_cuda()),
        }
    }

    /// For a call on this many rows.
    pub(crate) fn open(&self, rows: usize) -> Result<Opened> {
        self.thread_count()?;
        match self.backend {
            Backend::Cuda => Cuda::open(0).map(Opened::Cuda),
            Backend::Metal => Ok(Opened::Wgpu(Wgpu::open(Api::Metal)?, Backend::Metal)),
            Backend::Vulkan => Ok(Opened::Wgpu(Wgpu::open(Api::Vulkan)?, Backend::Vulkan)),
            Backend::Auto
                if rows >= GPU_ROWS
                    && let Some(gpu) = fast_gpu() =>
            {
                Ok(gpu)
            }
            Backend::Cpu | Backend::Auto => self.cpu().map(Opened::Cpu),
        }
    }

    /// A new pool for each call, since a used one deadlocks after a fork.
    pub(crate) fn cpu(&self) -> Result<Cpu> {
        #[cfg(target_os = "linux")]
        crate::memory::adapt_to_ulimit();
        Cpu::new(self.thread_count()?)
    }

    fn thread_count(&self) -> Result<usize> {
        match self.threads {
            None => Ok(crate::devices::cores()),
            Some(threads @ 1..=MAX_THREADS) => Ok(threads),
            Some(threads) => {
                Err(Error::option("threads", threads, format!("it must be from 1 to {MAX_THREADS}")))
            }
        }
    }
}

/// CUDA, or else a discrete GPU through Vulkan. An integrated or software adapter may well lose to the CPU.
fn fast_gpu() -> Option<Opened> {
    Cuda::open(0).map(Opened::Cuda).ok().or_else(|| {
        let discrete = nearfold_wgpu::adapters(Api::Vulkan).ok()?[0].kind == Kind::Discrete;
        Some(Opened::Wgpu(discrete.then(|| Wgpu::open(Api::Vulkan))?.ok()?, Backend::Vulkan))
    })
}
