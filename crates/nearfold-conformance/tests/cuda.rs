//! The suite on the first CUDA device.

use nearfold_cuda::{Cuda, Limits};

/// So small that the searches and graphs of the suite take several batches, and UMAP renumbers its rows.
const SMALL: Limits = Limits { scratch_bytes: 200 << 10, cache_bytes: 0, ..Limits::USUAL };

/// Nothing, if no GPU can be opened; but `NEARFOLD_REQUIRE_GPU=1` makes that a failure.
fn open() -> Vec<Cuda> {
    let error = match Cuda::open(0) {
        Ok(cuda) => return vec![cuda, Cuda::open_within(0, SMALL).unwrap()],
        Err(error) => error,
    };
    assert!(std::env::var_os("NEARFOLD_REQUIRE_GPU").is_none_or(|value| value != "1"), "{error}");
    nearfold_conformance::skip(error)
}

nearfold_conformance::every_stage!(open);

#[test]
fn the_device_has_a_name() {
    use nearfold_core::backend::Device;
    assert!(open().iter().all(|cuda| !cuda.name().is_empty()));
}
