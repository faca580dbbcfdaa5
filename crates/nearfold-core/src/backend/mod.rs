//! What a back end supplies: one trait per stage, over data that stays on its device.
//!
//! Every method gives the same bits for the same arguments on the same machine, at any thread count.
//! Core has checked all shapes and options, and there is always at least one row and one column.

mod footprint;
mod graphs;
mod placing;
mod search;
mod sparse;
mod spectral;
mod tables;
mod tsne;
mod umap;

pub use footprint::{Bytes, Footprint, SearchShape};
pub use graphs::{Fuzzy, Graphs, Perplexity};
pub use placing::{Anchors, Lattice, Placing, TsnePlacing, UmapPlacing};
pub use search::{Effort, IndexPlan, Narrowing, Queries, Search, SearchProfile};
pub use sparse::{RankOne, SparseKernels, SparseSearch};
pub use spectral::{Recurrence, Spectral};
pub use tables::{ColumnMap, ColumnStats, Tables};
pub use tsne::{Bounds, Grid, Repulsion, Tree, TsneKernels, TsneProfile, TsneStep};
pub use umap::{UmapEpoch, UmapForces, UmapKernels};

use crate::resident::needs_cuda;
use crate::{DeviceMatrix, DeviceView, Matrix, MatrixView, Neighbors, Result};

/// A place to compute, and the data that several stages share there.
pub trait Device {
    /// A dense `f32` matrix: a layout, or a table of scores.
    type Dense;
    /// Neighbour lists in the normal form of [`Neighbors`].
    type Neighbors;

    /// The hardware's name, for the report.
    fn name(&self) -> String;

    /// Waits for all queued work, so that a stage can be timed.
    fn synchronize(&self) -> Result<()>;

    /// The time that all work so far has taken by the device's own clock, if it has one.
    fn busy_seconds(&self) -> Result<Option<f64>> {
        Ok(None)
    }

    fn upload(&self, matrix: MatrixView<'_>) -> Result<Self::Dense>;

    fn download(&self, matrix: &Self::Dense) -> Result<Matrix>;

    /// Copies another library's matrix within the device.
    fn import(&self, _: DeviceView<'_>) -> Result<Self::Dense> {
        Err(needs_cuda())
    }

    /// Hands a result to the caller where it is.
    fn export(&self, _: Self::Dense) -> Result<DeviceMatrix> {
        Err(needs_cuda())
    }

    fn copy_neighbors(&self, neighbors: &Neighbors) -> Result<Self::Neighbors>;

    /// The same, where the lists may be kept as they are.
    fn upload_neighbors(&self, neighbors: Neighbors) -> Result<Self::Neighbors> {
        self.copy_neighbors(&neighbors)
    }

    fn download_neighbors(&self, neighbors: Self::Neighbors) -> Result<Neighbors>;

    /// The entries at these places, which count through one list after another, cut into lists of `k`.
    fn list_entries(
        &self,
        lists: &Self::Neighbors,
        places: impl Iterator<Item = usize>,
        k: usize,
    ) -> Result<Neighbors>;

    /// Overwrites one row's list, after [`Device::list_entries`] and before any other use of the lists.
    fn replace_list(
        &self,
        lists: &mut Self::Neighbors,
        row: usize,
        indices: &[u32],
        distances: &[f32],
    ) -> Result<()>;
}

/// A device that runs every stage.
pub trait Backend:
    Footprint + Placing + Search + SparseKernels + Spectral + TsneKernels + UmapKernels
{
}

impl<B: Footprint + Placing + Search + SparseKernels + Spectral + TsneKernels + UmapKernels> Backend for B {}
