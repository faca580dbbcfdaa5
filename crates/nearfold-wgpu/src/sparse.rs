//! Products and searches over sparse rows. A pair of floats stands in for `f64`, with 46 bits for its 53.

use nearfold_core::backend::{Device, RankOne, SparseKernels, SparseSearch};
use nearfold_core::{Context, Matrix, MatrixView, Measure, Result, SparseView};

use crate::kernels::SPARSE;
use crate::runtime::{Buffer, Grid, launch};
use crate::search::Picks;
use crate::{NeighborLists, Wgpu};

/// The operations in one product and sum of wide numbers.
const WIDE_WORK: usize = 80;

pub struct Sparse {
    offsets: Buffer<u32>,
    indices: Buffer<u32>,
    values: Buffer<f32>,
}

impl Wgpu {
    fn upload_wide(&self, values: &[f64]) -> Result<Buffer<[f32; 2]>> {
        let wide = |&value: &f64| [value as f32, (value - f64::from(value as f32)) as f32];
        self.buffer_of(&values.iter().map(wide).collect::<Vec<_>>())
    }
}

impl SparseKernels for Wgpu {
    type Sparse<'a> = Sparse;

    fn load_sparse(&self, matrix: SparseView<'_>) -> Result<Sparse> {
        // Once the entries are uploaded, their number is known to fit.
        let (indices, values) = (self.buffer_of(matrix.indices())?, self.buffer_of(matrix.values())?);
        let offsets: Vec<u32> = matrix.offsets().map(|offset| offset as u32).collect();
        Ok(Sparse { offsets: self.buffer_of(&offsets)?, indices, values })
    }

    fn sparse_product(&self, matrix: &Sparse, basis: MatrixView<'_>, less: RankOne<'_>) -> Result<Matrix> {
        let Sparse { offsets, indices, values } = matrix;
        let (rows, width) = (offsets.len() - 1, basis.columns());
        let (result, basis) = (self.dense(rows, width)?, self.buffer_of(basis.values())?);
        let (left, right) = (self.buffer_of(less.left)?, self.upload_wide(less.right)?);
        launch!(self, SPARSE => multiply,
            Grid::threads(rows * width).costing(WIDE_WORK * values.len() / rows.max(1));
            offsets, indices, values, basis, left, right, result = result.values, rows, width)?;
        self.download(&result)
    }

    fn search_sparse(&self, search: &SparseSearch<'_>, context: Context<'_>) -> Result<NeighborLists> {
        let SparseSearch { measure, among_themselves, k, .. } = *search;
        let (Sparse { offsets, indices, values }, postings) =
            (self.load_sparse(search.queries)?, self.load_sparse(search.postings)?);
        let (query_norms, row_norms) =
            (self.upload_wide(search.query_norms)?, self.upload_wide(search.row_norms)?);
        let (rows, lists) = (row_norms.len(), self.lists(query_norms.len(), k)?);
        let dense_values =
            self.buffer_of(&[search.dense_queries.values(), search.dense_columns.values()].concat())?;
        let picks = Picks::new(self, lists.rows, rows, k, 2 * rows)?;
        let sums = self.alloc::<[f32; 2]>(picks.batch * rows)?;
        for batch in picks.batches() {
            context.report(batch.start, lists.rows)?;
            let (first, count) = (batch.start, batch.len());
            let columns = search.queries.slice(batch.clone()).indices().iter();
            let pairs: usize = columns.map(|&column| search.postings.row(column as usize).0.len()).sum();
            launch!(self, SPARSE => sum_shared_columns,
                Grid::groups(count).costing(WIDE_WORK * pairs / count);
                offsets, indices, values, posting_offsets = postings.offsets, posting_rows = postings.indices,
                posting_values = postings.values, sums, rows, first,
                manhattan = measure == Measure::Manhattan)?;
            launch!(self, SPARSE => score_pairs, Grid::threads(count * rows);
                offsets, query_norms, row_norms, sums, keys = picks.keys, rows, first, count,
                among_themselves, dense_values, queries = lists.rows, dense = search.dense_columns.rows(),
                manhattan = measure == Measure::Manhattan,
                negative_dot = measure == Measure::NegativeDot)?;
            picks.pick(&batch, None)?;
            picks.turn_into_distances(&batch, measure)?;
            picks.write(&batch, &lists, None)?;
        }
        Ok(lists)
    }
}
