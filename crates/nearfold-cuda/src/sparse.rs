//! Products and the exact search over sparse rows on the GPU.

use nearfold_core::backend::{Device, RankOne, SparseKernels, SparseSearch};
use nearfold_core::{Context, Matrix, MatrixView, Result, SparseView};

use crate::runtime::{Buffer, Grid, Module};
use crate::{Cuda, Dense, NeighborLists, launch, module, record};

static SPARSE: Module = module!("sparse");
/// As in the kernels.
const THREADS: usize = 256;
/// Enough to fill a large GPU, if their scratch space fits in a sixteenth of its memory.
const SEARCH_BLOCKS: usize = 1024;
/// A launch compares about this many pairs of rows, so that cancelling is prompt.
const LAUNCH_PAIRS: usize = 1 << 32;

pub struct Sparse {
    offsets: Buffer<u64>,
    columns: Buffer<u32>,
    values: Buffer<f32>,
}

impl Cuda {
    pub(crate) fn sparse_search_blocks(&self, rows: usize) -> usize {
        (self.info().memory_bytes as usize / 16 / (16 * rows)).clamp(1, SEARCH_BLOCKS)
    }
}

impl SparseKernels for Cuda {
    type Sparse<'a> = Sparse;

    fn load_sparse<'a>(&self, matrix: SparseView<'a>) -> Result<Self::Sparse<'a>> {
        Ok(Sparse {
            offsets: self.buffer_of(&matrix.offsets().collect::<Vec<_>>())?,
            columns: self.buffer_of(matrix.indices())?,
            values: self.buffer_of(matrix.values())?,
        })
    }

    fn sparse_product(&self, matrix: &Sparse, basis: MatrixView<'_>, less: RankOne<'_>) -> Result<Matrix> {
        let out = Dense::alloc(self, matrix.offsets.len() - 1, basis.columns())?;
        let grid = Grid::blocks(out.rows, THREADS).by(out.columns.div_ceil(32));
        let (basis, left, right) =
            (self.upload(basis)?, self.buffer_of(less.left)?, self.buffer_of(less.right)?);
        let matrix = record![matrix.offsets, matrix.columns, matrix.values];
        launch!(
            self,
            SPARSE.multiply_sparse,
            grid,
            matrix,
            basis.values,
            out.columns as u32,
            left,
            right,
            out.values
        )?;
        self.download(&out)
    }

    fn search_sparse(&self, search: &SparseSearch<'_>, context: Context<'_>) -> Result<NeighborLists> {
        let (count, rows, k) = (search.queries.rows(), search.row_norms.len(), search.k);
        let (blocks, groups) =
            (self.sparse_search_blocks(rows).min(count), (2 * k).next_power_of_two().max(THREADS));
        let (queries, postings) = (self.load_sparse(search.queries)?, self.load_sparse(search.postings)?);
        let (query_norms, row_norms) =
            (self.buffer_of(search.query_norms)?, self.buffer_of(search.row_norms)?);
        let (dense_queries, dense_columns) =
            (self.buffer_of(search.dense_queries.values())?, self.buffer_of(search.dense_columns.values())?);
        let (sums, keys) = (self.zeros::<f64>(blocks * rows)?, self.alloc::<u64>(blocks * (rows + groups))?);
        let lists = NeighborLists {
            indices: self.alloc(count * k)?,
            distances: self.alloc(count * k)?,
            rows: count,
            k,
        };
        let argument = record![
            queries.offsets,
            queries.columns,
            queries.values,
            postings.offsets,
            postings.columns,
            postings.values,
            query_norms,
            row_norms,
            dense_queries,
            dense_columns,
            sums,
            keys,
            lists.indices,
            lists.distances,
            count as u64,
            search.dense_columns.rows() as u64,
            rows as u64,
            k as u64,
            groups as u64,
            search.measure as u64,
            u64::from(search.among_themselves),
        ];
        let step = (LAUNCH_PAIRS / rows).max(blocks);
        for first in (0..count).step_by(step) {
            let end = count.min(first + step);
            launch!(
                self,
                SPARSE.search_sparse,
                Grid::blocks(blocks, THREADS),
                argument,
                first as u64,
                end as u64
            )?;
            self.synchronize()?;
            context.report(end, count)?;
        }
        Ok(lists)
    }
}
