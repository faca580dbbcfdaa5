//! What a back end supplies: one trait per stage, over data that stays on its device.
//!
//! Every method gives the same bits for the same arguments on the same machine, at any thread count.
//! Core has checked all shapes and options, and there is always at least one row and one column.

mod device;
mod footprint;
mod graphs;
mod placing;
mod search;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use device::Device;
pub use footprint::{Bytes, Footprint, SearchShape};
pub use graphs::{Fuzzy, Graphs, Perplexity, Weighing};
pub use placing::{Anchors, Lattice, Placing, TsnePlacing, UmapPlacing};
pub use search::{IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile};
pub use sparse::{RankOne, SparseKernels, SparseSearch};
pub use spectral::{Recurrence, Spectral};
pub use tables::{ColumnMap, ColumnStats, Tables};
pub use tsne::{Bounds, Grid, Repulsion, Tree, TsneKernels, TsneProfile, TsneStep};
pub use umap::{UmapEpoch, UmapForces, UmapKernels};

/// The kernels of every stage: a whole back end.
pub trait Kernels:
    Footprint + Placing + Search + SparseKernels + Spectral + TsneKernels + UmapKernels + 'static
{
}

impl<B: Footprint + Placing + Search + SparseKernels + Spectral + TsneKernels + UmapKernels + 'static> Kernels
    for B
{
}
