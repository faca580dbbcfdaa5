//! Internal to nearfold: the CUDA back end.
//!
//! It needs only NVIDIA's driver. The kernels are in `kernels/*.cu`; `scripts/ptx.py` compiles them to the
//! PTX in `generated/`, which is embedded here, and `scripts/build-emulator` builds a stand-in driver that runs them on a CPU.

mod device;
mod footprint;
mod graph;
mod placing;
mod replay;
mod resident;
pub mod runtime;
mod scan;
mod search;
mod sort;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use device::{Dense, NeighborLists};
pub use graph::SparseGraph;
pub use runtime::{Cuda, DeviceInfo, devices};
