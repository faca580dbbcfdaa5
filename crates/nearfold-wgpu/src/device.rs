//! Matrices and neighbour lists on the device, and their transfers.

use nearfold_core::backend::{Device, Tables, array_bytes};
use nearfold_core::{Matrix, MatrixView, Neighbors, Result};

use crate::kernels::{SORT, TABLES};
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};

/// A row-major matrix. A clone shares its values.
#[derive(Clone)]
pub struct Dense {
    pub(crate) values: Buffer<f32>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

pub struct NeighborLists {
    pub(crate) indices: Buffer<u32>,
    pub(crate) distances: Buffer<f32>,
    pub(crate) rows: usize,
    pub(crate) k: usize,
}

impl NeighborLists {
    pub(crate) fn bytes(rows: usize, k: usize) -> f64 {
        array_bytes::<(u32, f32)>(&[rows, k])
    }
}

/// The columns that hold a layout as whole vectors of two or four.
pub(crate) fn padded_width(dims: usize) -> usize {
    if dims <= 2 { 2 } else { dims.next_multiple_of(4) }
}

impl Wgpu {
    /// Filled with zeros.
    pub(crate) fn dense(&self, rows: usize, columns: usize) -> Result<Dense> {
        Ok(Dense { values: self.alloc(rows.saturating_mul(columns))?, rows, columns })
    }

    pub(crate) fn lists(&self, rows: usize, k: usize) -> Result<NeighborLists> {
        Ok(NeighborLists { indices: self.alloc(rows * k)?, distances: self.alloc(rows * k)?, rows, k })
    }

    /// A copy whose rows are cut short, or padded with zeros.
    pub(crate) fn with_width(&self, matrix: &Dense, new_columns: usize) -> Result<Dense> {
        let result = self.dense(matrix.rows, new_columns)?;
        let count = result.values.len();
        launch!(self, TABLES => change_width, LaunchConfig::threads(count);
            table = matrix.values, result = result.values, count, columns = matrix.columns, new_columns)?;
        Ok(result)
    }
}

impl Device for Wgpu {
    type Dense = Dense;
    type Neighbors = NeighborLists;

    fn name(&self) -> String {
        self.adapter().name.clone()
    }

    fn synchronize(&self) -> Result<()> {
        self.wait()
    }

    fn busy_seconds(&self) -> Result<Option<f64>> {
        self.read_timer()
    }

    /// All but its reserve, since wgpu cannot tell what other programs hold.
    fn free_device_bytes(&self) -> Result<Option<u64>> {
        Ok(Some(self.adapter().memory_bytes - self.adapter().reserved_blocks().sum::<u64>()))
    }

    /// The kernels count a graph's edges, up to two for each entry, in 32 bits.
    fn most_list_entries(&self) -> usize {
        2_000_000_000
    }

    fn upload(&self, matrix: MatrixView<'_>) -> Result<Dense> {
        Ok(Dense { values: self.buffer_of(matrix.values())?, rows: matrix.rows(), columns: matrix.columns() })
    }

    fn download(&self, matrix: &Dense) -> Result<Matrix> {
        Matrix::new(self.read(&matrix.values)?, matrix.rows, matrix.columns)
    }

    fn copy_neighbors(&self, neighbors: &Neighbors) -> Result<NeighborLists> {
        let indices = self.buffer_of(neighbors.all_indices())?;
        let distances = self.buffer_of(neighbors.all_distances())?;
        Ok(NeighborLists { indices, distances, rows: neighbors.rows(), k: neighbors.k() })
    }

    fn download_neighbors(&self, lists: NeighborLists) -> Result<Neighbors> {
        let (indices, distances) = (self.read(&lists.indices)?, self.read(&lists.distances)?);
        Ok(Neighbors::from_sorted(indices, distances, lists.rows, lists.k))
    }

    fn list_entries(
        &self,
        lists: &NeighborLists,
        places: impl Iterator<Item = usize>,
        k: usize,
    ) -> Result<Neighbors> {
        let places = Vec::from_iter(places.map(|place| place as u32));
        let column = Dense { values: lists.distances.clone(), rows: lists.rows * lists.k, columns: 1 };
        let (indices, distances) = (self.buffer_of(&places)?, self.select_rows(&column, &places)?.values);
        self.look_up(&indices, &lists.indices)?;
        self.download_neighbors(NeighborLists { indices, distances, rows: places.len() / k, k })
    }

    fn replace_lists(&self, lists: &mut NeighborLists, rows: &[u32], new: &Neighbors) -> Result<()> {
        let (rows, count, width) = (self.buffer_of(rows)?, new.all_indices().len(), lists.k);
        launch!(self, SORT => place_rows, LaunchConfig::threads(count);
            rows, entries = self.buffer_of(new.all_indices())?, values = lists.indices, count, width)?;
        launch!(self, SORT => place_rows, LaunchConfig::threads(count);
            rows, entries = self.buffer_of(new.all_distances())?, values = lists.distances, count, width)
    }
}
