//! The back end itself: its threads, and transfers, which are plain copies.

use std::ops::Range;

use nearfold_core::backend::Device;
use nearfold_core::{Error, Matrix, MatrixView, Neighbors, Result, pages};
use rayon::prelude::*;

use crate::simd::SimdLevel;

/// A pool of threads and the vector instructions that they use.
///
/// It owns its pool, since rayon's global one does not survive a fork.
pub struct Cpu {
    pool: rayon::ThreadPool,
    pub(crate) cores: usize,
    pub(crate) simd: SimdLevel,
}

impl Cpu {
    /// Starts `threads` threads, using the widest vectors that the processor has.
    pub fn new(threads: usize) -> Result<Self> {
        Self::with_simd(threads, SimdLevel::best())
    }

    /// The same, with one of [`SimdLevel::available`].
    pub fn with_simd(threads: usize, simd: SimdLevel) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.max(1));
        let pool = builder
            .build()
            .map_err(|cause| Error::Backend(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Self { pool, cores: std::thread::available_parallelism().map_or(threads, usize::from), simd })
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The rows of `first`, and then those of `second`, which is as wide.
    pub fn stack(&self, first: MatrixView<'_>, second: MatrixView<'_>) -> Matrix {
        // The copy is bound by page faults, which threads share out and huge pages spare.
        const TASK_VALUES: usize = 1 << 20;
        let mut all = pages::matrix(first.rows() + second.rows(), first.columns());
        let (start, end) = all.values_mut().split_at_mut(first.values().len());
        for (out, part) in [(start, first), (end, second)] {
            let tasks = out.par_chunks_mut(TASK_VALUES).zip(part.values().par_chunks(TASK_VALUES));
            self.install(|| tasks.for_each(|(out, values)| out.copy_from_slice(values)));
        }
        all
    }

    /// Lists of `k` for so many `rows`. Each thread writes one range of them, by `fill(range, indices, distances)`.
    pub fn lists(
        &self,
        rows: usize,
        k: usize,
        fill: impl Fn(Range<usize>, &mut [u32], &mut [f32]) + Sync,
    ) -> Neighbors {
        let (mut indices, mut distances) = (pages::zeros(rows * k), pages::zeros(rows * k));
        let step = rows.div_ceil(self.threads());
        let entries = (step * k).max(1);
        let parts = indices.par_chunks_mut(entries).zip(distances.par_chunks_mut(entries)).enumerate();
        self.install(|| {
            parts.for_each(|(part, (indices, distances))| {
                fill(part * step..rows.min((part + 1) * step), indices, distances)
            })
        });
        Neighbors::from_sorted(indices, distances, rows, k)
    }

    /// Runs `work` with this pool behind rayon's parallel iterators.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }
}

impl Device for Cpu {
    type Dense = Matrix;
    type Neighbors = Neighbors;

    fn name(&self) -> String {
        let threads = self.threads();
        format!("CPU, {}, {threads} thread{}", self.simd, if threads == 1 { "" } else { "s" })
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn upload(&self, matrix: MatrixView<'_>) -> Result<Matrix> {
        Ok(matrix.to_matrix())
    }

    fn download(&self, matrix: &Matrix) -> Result<Matrix> {
        Ok(matrix.clone())
    }

    fn to_device(&self, matrix: Matrix) -> Result<Matrix> {
        Ok(matrix)
    }

    fn to_host(&self, matrix: Matrix) -> Result<Matrix> {
        Ok(matrix)
    }

    fn copy_neighbors(&self, neighbors: &Neighbors) -> Result<Neighbors> {
        // One thread would spend longer on the page faults than all of them spend on the graph.
        let k = neighbors.k();
        Ok(self.lists(neighbors.rows(), k, |rows, indices, distances| {
            indices.copy_from_slice(&neighbors.all_indices()[rows.start * k..rows.end * k]);
            distances.copy_from_slice(&neighbors.all_distances()[rows.start * k..rows.end * k]);
        }))
    }

    fn upload_neighbors(&self, neighbors: Neighbors) -> Result<Neighbors> {
        Ok(neighbors)
    }

    fn download_neighbors(&self, neighbors: Neighbors) -> Result<Neighbors> {
        Ok(neighbors)
    }

    fn list_entries(
        &self,
        lists: &Neighbors,
        places: impl Iterator<Item = usize>,
        k: usize,
    ) -> Result<Neighbors> {
        let entry = |place: usize| (lists.all_indices()[place], lists.all_distances()[place]);
        let (indices, distances): (Vec<_>, _) = places.map(entry).unzip();
        let rows = indices.len() / k;
        Ok(Neighbors::from_sorted(indices, distances, rows, k))
    }

    fn replace_lists(&self, lists: &mut Neighbors, rows: &[u32], new: &Neighbors) -> Result<()> {
        for (at, &row) in rows.iter().enumerate() {
            lists.replace(row as usize, new.indices(at), new.distances(at));
        }
        Ok(())
    }
}
