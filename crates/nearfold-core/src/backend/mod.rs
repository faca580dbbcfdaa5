//! What a back end supplies: one trait per stage, over data that stays on its device.
//!
//! Every method gives the same bits for the same arguments on the same machine, at any thread count.
//! Core has checked all shapes and options, and there is always at least one row and one column.

mod anchors;
mod bytes;
mod density;
mod descent;
mod device;
mod graphs;
mod search;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use anchors::Anchors;
pub use bytes::{Bytes, array_bytes, bytes_of};
pub use density::{Curve, DensityKernels, RadiusWeights};
pub use descent::{Candidates, Descent, DescentCost, DescentShape, Groups, MinHash, SparseRows};
pub use device::Device;
pub use graphs::{Fuzzy, Graphs, Perplexity, Weighing};
pub use search::{IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile, SearchShape};
pub use sparse::{RankOne, SparseKernels, SparseSearch};
pub use spectral::{Recurrence, Spectral, USUAL_COMPONENTS};
pub use tables::{ColumnMap, ColumnStats, Tables};
pub use tsne::{
    Bounds, Grid, Lattice, Repulsion, Tree, TsneKernels, TsnePlacing, TsnePlacingKernels, TsneProfile,
    TsneStep, renumbering_bits,
};
pub use umap::{UmapEpoch, UmapForces, UmapKernels, UmapPlacing, UmapPlacingKernels};

/// The kernels of every stage: a whole back end.
pub trait Kernels:
    DensityKernels
    + Descent
    + Spectral
    + TsneKernels
    + TsnePlacingKernels
    + UmapKernels
    + UmapPlacingKernels
    + 'static
{
}

impl<B> Kernels for B where
    B: DensityKernels
        + Descent
        + Spectral
        + TsneKernels
        + TsnePlacingKernels
        + UmapKernels
        + UmapPlacingKernels
        + 'static
{
}
