//! What every stage needs of a back end: moving matrices and neighbour lists to it and back.

use crate::data::{DeviceMatrix, DeviceView, Matrix, MatrixView, Neighbors, needs_cuda};
use crate::error::Result;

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

    /// What the device could still allocate; or `None` if it computes in host memory and borrows the input.
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// The most entries that the lists of a graph may have.
    fn most_list_entries(&self) -> usize {
        usize::MAX
    }

    /// Keeps scratch space that could have any size to a fair share of so many bytes.
    fn plan_within(&self, _bytes: u64) {}

    /// Opens the device again from another thread, if one queue's copies can overlap another's work.
    fn another_queue(&self) -> Option<Box<dyn FnOnce() -> Result<Self> + Send>>
    where
        Self: Sized,
    {
        None
    }

    fn upload(&self, matrix: MatrixView<'_>) -> Result<Self::Dense>;

    /// The same for the listed rows.
    fn upload_rows(&self, matrix: MatrixView<'_>, rows: &[u32]) -> Result<Self::Dense> {
        self.to_device(matrix.select(rows))
    }

    /// The same, where the matrix may be kept as it is.
    fn to_device(&self, matrix: Matrix) -> Result<Self::Dense> {
        self.upload(matrix.view())
    }

    fn download(&self, matrix: &Self::Dense) -> Result<Matrix>;

    /// The same, where the matrix may be kept as it is.
    fn to_host(&self, matrix: Self::Dense) -> Result<Matrix> {
        self.download(&matrix)
    }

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

    /// Overwrites the lists of some distinct `rows` with the `new` ones, in that order.
    fn replace_lists(&self, lists: &mut Self::Neighbors, rows: &[u32], new: &Neighbors) -> Result<()>;
}
