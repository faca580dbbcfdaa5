//! The covariance of the scaled genes, `Σ z zᵀ − n m mᵀ`, summed over the pairs of entries that each cell has.
//!
//! One task owns a gene's row of the sum, which stays in the first cache, and adds the cells in their order.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use nearfold_core::backend::{ColumnMap, ColumnStats, SparseKernels, Tables};
use nearfold_core::table::{LinearOperator, project_sparse};
use nearfold_core::{Context, Matrix, MatrixView, Result, SparseMatrix, SparseView};
use rayon::prelude::*;

use super::scaled::ScaledGenes;
use crate::blocks::{RowBlocks, pass};

/// A task adds a block to a stripe of genes while it is in the cache. Early genes take longest, so there are several.
const STRIPES_PER_THREAD: usize = 6;
/// The rows of a product that one task makes.
const TASK_ROWS: usize = 128;

/// The scaled genes as a table for PCA. Only a projection reads the counts again.
pub struct Covariance<'a> {
    counts: &'a dyn RowBlocks,
    genes: &'a ScaledGenes,
    context: Context<'a>,
    /// Not yet divided by the number of cells.
    scatter: Vec<f64>,
    stats: ColumnStats,
}

/// A block of cells, in which each gene's entries can be found.
struct Indexed {
    cells: SparseMatrix,
    /// Where each gene starts in `tails`.
    starts: Vec<usize>,
    /// For each entry of a gene: its place among all entries, and where its cell ends.
    tails: Vec<[u32; 2]>,
}

impl Indexed {
    fn new(cells: SparseMatrix) -> Self {
        let view = cells.view();
        let mut starts = vec![0; view.columns() + 1];
        view.indices().iter().for_each(|&gene| starts[gene as usize + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let (mut next, mut tails) = (starts.clone(), vec![[0; 2]; view.entries()]);
        for (start, end) in view.offsets().zip(view.offsets().skip(1)) {
            for (entry, &gene) in (start..).zip(&view.indices()[start as usize..end as usize]) {
                tails[next[gene as usize]] = [entry as u32, end as u32];
                next[gene as usize] += 1;
            }
        }
        Self { cells, starts, tails }
    }

    /// Adds the gene's values to its `sum`, and its products with itself and later genes to its `row`.
    fn add_to(&self, gene: usize, sum: &mut f64, row: &mut [f64]) {
        let (indices, values) = (self.cells.view().indices(), self.cells.view().values());
        for &[entry, end] in &self.tails[self.starts[gene]..self.starts[gene + 1]] {
            let tail = entry as usize..end as usize;
            let own = f64::from(values[tail.start]);
            *sum += own;
            for (&other, &value) in indices[tail.clone()].iter().zip(&values[tail]) {
                row[other as usize] += own * f64::from(value);
            }
        }
    }
}

impl<'a> Covariance<'a> {
    /// The `counts` must have been checked.
    pub fn of(counts: &'a dyn RowBlocks, genes: &'a ScaledGenes, context: Context<'a>) -> Result<Self> {
        let (cells, width) = (counts.rows() as f64, genes.chosen.len());
        let (mut sums, mut scatter) = (vec![0.0; width], vec![0.0; width * width]);
        let stripe = width.div_ceil(STRIPES_PER_THREAD * rayon::current_num_threads());
        let index = |block: SparseView<'_>, _| Ok(Indexed::new(genes.apply(block)));
        pass(counts, context.part(0.0, 0.7), index, |blocks| {
            let stripes = scatter.par_chunks_mut(stripe * width).zip(sums.par_chunks_mut(stripe));
            stripes.enumerate().with_max_len(1).for_each(|(at, (rows, sums))| {
                for block in &blocks {
                    let genes = (at * stripe..).zip(rows.chunks_mut(width).zip(&mut *sums));
                    genes.for_each(|(gene, (row, sum))| block.add_to(gene, sum, row));
                }
            });
        })?;
        let mean = Vec::from_iter(sums.iter().map(|sum| sum / cells));
        for (gene, other) in (0..width).flat_map(|gene| (gene..width).map(move |other| (gene, other))) {
            scatter[gene * width + other] -= sums[gene] * mean[other];
            scatter[other * width + gene] = scatter[gene * width + other];
        }
        let variance = (0..width).map(|gene| scatter[gene * width + gene].max(0.0) / cells).collect();
        let stats = ColumnStats { mean, variance, min: vec![0.0; width], max: vec![2.0 * genes.clip; width] };
        Ok(Self { counts, genes, context: context.part(0.8, 1.0), scatter, stats })
    }

    /// The memory of the matrix for so many genes.
    pub fn bytes(genes: usize) -> f64 {
        size_of::<f64>() as f64 * (genes as f64).powi(2)
    }

    fn width(&self) -> usize {
        self.genes.chosen.len()
    }
}

/// A `map` must be centred on the means.
impl<B: SparseKernels + Tables + Sync> LinearOperator<B> for Covariance<'_> {
    fn rows(&self, _backend: &B) -> usize {
        self.counts.rows()
    }

    fn stats(&self) -> &ColumnStats {
        &self.stats
    }

    fn unit(&self) -> f64 {
        1.0
    }

    fn project(&self, backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<B::Dense> {
        let project = |block: SparseView<'_>| project_sparse(backend, block, map, basis);
        backend.upload(self.genes.reduce(self.counts, basis.columns(), self.context, project)?.view())
    }

    fn gram_times(&self, _backend: &B, map: &ColumnMap, basis: MatrixView<'_>) -> Result<Matrix> {
        let (width, dims) = (self.width(), basis.columns());
        let scaled =
            Mat::from_fn(width, dims, |gene, axis| f64::from(basis.row(gene)[axis] * map.scale[gene]));
        let mut product = vec![0.0; width * dims];
        let tasks = product.par_chunks_mut(TASK_ROWS * dims).zip(self.scatter.par_chunks(TASK_ROWS * width));
        tasks.for_each(|(out, rows)| {
            let count = rows.len() / width;
            let (out, rows) = (
                MatMut::from_row_major_slice_mut(out, count, dims),
                MatRef::from_row_major_slice(rows, count, width),
            );
            matmul(out, Accum::Replace, rows, &scaled, 1.0, Par::Seq);
        });
        Ok(Matrix::from_fn(width, dims, |gene, axis| product[gene * dims + axis] as f32 * map.scale[gene]))
    }

    fn gram(&self, _backend: &B, map: &ColumnMap) -> Result<Vec<f64>> {
        let scale = |at: usize| f64::from(map.scale[at / self.width()] * map.scale[at % self.width()]);
        Ok(self.scatter.iter().enumerate().map(|(at, value)| value * scale(at)).collect())
    }
}
