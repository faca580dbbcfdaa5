//! The suite on the best Metal or Vulkan adapter, held to the limits of an Apple M1.

use nearfold_wgpu::{Api, Limits, Wgpu};

/// Small enough that the fingerprints' tables, lists, graphs and meshes are split over several bindings.
const SMALL_BINDINGS: Limits = Limits { binding_bytes: 192 << 10, ..Limits::APPLE_M1 };

/// Nothing, if there is no adapter; but `NEARFOLD_REQUIRE_WGPU=1` makes that a failure.
fn open() -> Vec<Wgpu> {
    let opened = [Limits::APPLE_M1, SMALL_BINDINGS].map(|limits| Wgpu::open_within(Api::NATIVE, 0, limits));
    opened.into_iter().collect::<Result<_, _>>().unwrap_or_else(|error| {
        assert!(std::env::var_os("NEARFOLD_REQUIRE_WGPU").is_none_or(|value| value != "1"), "{error}");
        nearfold_conformance::skip(error)
    })
}

nearfold_conformance::every_stage!(open);
