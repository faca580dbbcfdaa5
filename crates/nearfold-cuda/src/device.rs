//! The data that stages share on the GPU, and its way to and from the host.

use nearfold_core::backend::Device;
use nearfold_core::data::DeviceBuffer;
use nearfold_core::{DeviceMatrix, DeviceView, Matrix, MatrixView, Neighbors, Result};

use crate::indices::{INDICES, THREADS};
use crate::runtime::{Buffer, ContextGuard, Cuda, DropInContext, LaunchConfig};

/// Entries of lists are picked so many at a time, since fresh host memory for all their places would take longer.
const PICKED_ENTRIES: usize = 1 << 17;

/// A row-major matrix without padding.
pub struct Dense {
    pub(crate) values: Buffer<f32>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Dense {
    /// A matrix with unspecified contents.
    pub(crate) fn alloc(cuda: &Cuda, rows: usize, columns: usize) -> Result<Self> {
        Ok(Self { values: cuda.alloc(rows.saturating_mul(columns))?, rows, columns })
    }
}

/// `k` neighbours for each row, in the normal form of [`Neighbors`].
pub struct NeighborLists {
    pub(crate) indices: Buffer<u32>,
    pub(crate) distances: Buffer<f32>,
    pub(crate) rows: usize,
    pub(crate) k: usize,
}

impl NeighborLists {
    /// Lists with unspecified contents.
    pub(crate) fn alloc(cuda: &Cuda, rows: usize, k: usize) -> Result<Self> {
        Ok(Self { indices: cuda.alloc(rows * k)?, distances: cuda.alloc(rows * k)?, rows, k })
    }
}

impl Device for Cuda {
    type Dense = Dense;
    type Neighbors = NeighborLists;

    fn name(&self) -> String {
        self.info().name.clone()
    }

    fn synchronize(&self) -> Result<()> {
        Cuda::synchronize(self)
    }

    fn free_device_bytes(&self) -> Result<Option<u64>> {
        self.available_memory().map(Some)
    }

    fn plan_within(&self, bytes: u64) {
        self.limit_scratch(bytes);
    }

    fn another_queue(&self) -> Option<Box<dyn FnOnce() -> Result<Self> + Send>> {
        let (ordinal, limits) = (self.info().ordinal, self.limits());
        Some(Box::new(move || Self::open_within(ordinal, limits)))
    }

    fn upload(&self, matrix: MatrixView<'_>) -> Result<Dense> {
        Ok(Dense { values: self.buffer_of(matrix.values())?, rows: matrix.rows(), columns: matrix.columns() })
    }

    fn upload_rows(&self, matrix: MatrixView<'_>, rows: &[u32]) -> Result<Dense> {
        let dense = Dense::alloc(self, rows.len(), matrix.columns())?;
        dense.values.write_rows(rows, |row| matrix.row(row as usize)).map(|()| dense)
    }

    fn download(&self, matrix: &Dense) -> Result<Matrix> {
        Matrix::new(matrix.values.download()?, matrix.rows, matrix.columns)
    }

    fn import(&self, matrix: DeviceView<'_>) -> Result<Dense> {
        let copy = Dense::alloc(self, matrix.rows(), matrix.columns())?;
        copy.values.copy_from_external(0, matrix).map(|()| copy)
    }

    fn export(&self, matrix: Dense) -> Result<DeviceMatrix> {
        Ok(DeviceMatrix::new(Exported(DropInContext::new((self.clone(), matrix)))))
    }

    fn copy_neighbors(&self, neighbors: &Neighbors) -> Result<NeighborLists> {
        Ok(NeighborLists {
            indices: self.buffer_of(neighbors.all_indices())?,
            distances: self.buffer_of(neighbors.all_distances())?,
            rows: neighbors.rows(),
            k: neighbors.k(),
        })
    }

    fn download_neighbors(&self, lists: NeighborLists) -> Result<Neighbors> {
        Ok(Neighbors::from_sorted(
            lists.indices.download()?,
            lists.distances.download()?,
            lists.rows,
            lists.k,
        ))
    }

    fn list_entries(
        &self,
        lists: &NeighborLists,
        mut entries: impl Iterator<Item = usize>,
        k: usize,
    ) -> Result<Neighbors> {
        let (mut parts, mut places) = (Vec::new(), Vec::new());
        loop {
            places.clear();
            places.extend(entries.by_ref().take(PICKED_ENTRIES).map(|entry| entry as u64));
            let (count, config) = (places.len(), LaunchConfig::threads(places.len(), THREADS));
            let (part, listed) = (NeighborLists::alloc(self, count, 1)?, self.buffer_of(&places)?);
            launch!(
                self,
                INDICES.pick_entries,
                config,
                lists.indices,
                lists.distances,
                listed,
                count as u64,
                part.indices,
                part.distances
            )?;
            if parts.is_empty() && count < PICKED_ENTRIES {
                return self.download_neighbors(NeighborLists { rows: count / k, k, ..part });
            }
            parts.push(part);
            if count < PICKED_ENTRIES {
                break;
            }
        }
        let picked = NeighborLists::alloc(self, parts.iter().map(|part| part.rows).sum::<usize>() / k, k)?;
        for (first, part) in (0..).step_by(PICKED_ENTRIES).zip(parts) {
            picked.indices.copy_from(first, &part.indices, 0..part.rows)?;
            picked.distances.copy_from(first, &part.distances, 0..part.rows)?;
        }
        self.download_neighbors(picked)
    }

    fn replace_lists(&self, lists: &mut NeighborLists, rows: &[u32], new: &Neighbors) -> Result<()> {
        let (rows, count, k) = (self.buffer_of(rows)?, new.all_indices().len(), lists.k as u32);
        let (indices, distances) = (self.buffer_of(new.all_indices())?, self.buffer_of(new.all_distances())?);
        let config = LaunchConfig::threads(count, THREADS);
        launch!(
            self,
            INDICES.place_lists,
            config,
            rows,
            indices,
            distances,
            count as u64,
            k,
            lists.indices,
            lists.distances
        )
    }
}

/// A result that stays on the GPU after its job.
struct Exported(DropInContext<(Cuda, Dense)>);

impl Exported {
    fn with<T>(&self, work: impl FnOnce(&Cuda, &Dense) -> Result<T>) -> Result<T> {
        let (_context, (cuda, matrix)) = (ContextGuard::new()?, &*self.0);
        work(cuda, matrix)
    }
}

impl DeviceBuffer for Exported {
    fn download(&self) -> Result<Matrix> {
        self.with(Cuda::download)
    }

    fn copy_to(&self, target: DeviceView<'_>) -> Result<()> {
        self.with(|cuda, matrix| {
            matrix.values.copy_to_external(target)?;
            // The target's library shares this GPU, and cannot use what our pool keeps from the job.
            cuda.release_memory()
        })
    }
}
