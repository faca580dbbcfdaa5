//! Opens the GPU for a test, and makes its data.

use std::sync::{Mutex, MutexGuard, PoisonError};

use nearfold_core::Matrix;
use nearfold_core::random::Key;
use nearfold_cuda::{Cuda, Limits};

/// `None` without a GPU, unless `NEARFOLD_REQUIRE_GPU` is set, which makes that a failure.
///
/// Tests take turns, since the memory pool is shared by the whole process and one test measures it.
pub fn gpu() -> Option<(MutexGuard<'static, ()>, Cuda)> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    match Cuda::open(0) {
        Ok(cuda) => Some((turn, cuda)),
        Err(error) if std::env::var_os("NEARFOLD_REQUIRE_GPU").is_some() => panic!("{error}"),
        Err(error) => {
            eprintln!("skipped: {error}");
            None
        }
    }
}

/// The same GPU, on which small inputs take the paths of large ones.
pub fn small() -> Cuda {
    Cuda::open_within(0, Limits { scratch_bytes: 20 << 10, cache_bytes: 0, ..Limits::USUAL }).unwrap()
}

pub fn random(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(1).signed_unit((row * columns + column) as u64))
}

/// The same GPU, on which any t-SNE sweeps its edges in tiles.
pub fn tiling() -> Cuda {
    Cuda::open_within(0, Limits { untiled_rows: 0, ..Limits::USUAL }).unwrap()
}
