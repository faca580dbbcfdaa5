//! A result that stays on the GPU after its call.

use nearfold_core::backend::Device;
use nearfold_core::device_matrix::Resident;
use nearfold_core::{DeviceView, Matrix, Result};

use crate::runtime::KeptContext;
use crate::{Cuda, Dense};

/// `None` only while it is dropped.
pub(crate) struct Exported(pub Option<(Cuda, Dense)>);

impl Exported {
    fn with<T>(&self, work: impl FnOnce(&Cuda, &Dense) -> Result<T>) -> Result<T> {
        let (_context, (cuda, matrix)) =
            (KeptContext::new()?, self.0.as_ref().expect("it is not dropped yet"));
        work(cuda, matrix)
    }
}

impl Resident for Exported {
    fn download(&self) -> Result<Matrix> {
        self.with(Cuda::download)
    }

    fn copy_to(&self, target: DeviceView<'_>) -> Result<()> {
        self.with(|cuda, matrix| {
            matrix.values.write_foreign(target)?;
            // The target's library shares this GPU, and cannot use what our pool keeps from the call.
            cuda.release_memory()
        })
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        let _context = KeptContext::new();
        self.0 = None;
    }
}
