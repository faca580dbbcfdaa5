//! Internal to nearfold: the CUDA back end.
//!
//! It needs only NVIDIA's driver. The kernels are in `kernels/*.cu`; `scripts/ptx.py` compiles them to the
//! PTX and machine code in `generated/`, which are embedded here. `scripts/build-emulator` builds a stand-in driver that runs
//! them on a CPU.

// First, so that its macros are in scope everywhere.
#[macro_use]
pub mod runtime;

mod anchors;
mod density;
mod device;
mod graph;
mod hilbert;
mod indices;
mod prefix_sum;
mod search;
mod sort;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use runtime::{Cuda, DeviceInfo, Limits, devices};
