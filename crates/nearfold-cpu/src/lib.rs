//! Internal to nearfold: the SIMD and threaded CPU back end.
//!
//! Sums run in a fixed order however the work is shared out, so every result has the same bits at any thread count.

mod anchors;
mod buckets;
mod density;
mod device;
mod graph;
mod locality;
mod panels;
mod parallel;
mod pool;
mod search;
mod segments;
mod simd;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use device::Cpu;
pub use simd::SimdLevel;
