//! Sparse rows that are read a block at a time, from memory or from a file.

use std::ops::Range;

use nearfold_core::{Context, Result, RowsView, SparseMatrix, SparseView};
use rayon::prelude::*;

/// A block's entries stay in a core's cache, or near it. Sums are made block by block, so their bits depend on this.
pub const BLOCK_ROWS: usize = 1024;
/// A pass waits for its slowest thread after each has had about this many blocks.
const BLOCKS_PER_THREAD: usize = 4;

/// A matrix that need not be in memory. It is read several times, by several threads at once.
pub trait RowBlocks: Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// The number of columns.
    fn columns(&self) -> usize;

    /// Calls `visit` once, with these rows.
    fn read(&self, rows: Range<usize>, visit: &mut dyn FnMut(SparseView<'_>)) -> Result<()>;
}

impl RowBlocks for RowsView<'_> {
    fn rows(&self) -> usize {
        RowsView::rows(*self)
    }

    fn columns(&self) -> usize {
        RowsView::columns(*self)
    }

    fn read(&self, rows: Range<usize>, visit: &mut dyn FnMut(SparseView<'_>)) -> Result<()> {
        match self.slice(rows) {
            Self::Dense(block) => visit(SparseMatrix::from_dense(block).view()),
            Self::Sparse(block) => visit(block),
        }
        Ok(())
    }
}

/// The most blocks whose results a [`pass`] holds.
pub fn blocks_at_once(threads: usize) -> usize {
    BLOCKS_PER_THREAD * threads
}

/// One pass: `work` gets each block and the number of its first row, and `take` gets the results in order, a few at a
/// time.
pub fn pass<T: Send>(
    matrix: &dyn RowBlocks,
    context: Context<'_>,
    work: impl Fn(SparseView<'_>, usize) -> Result<T> + Sync,
    mut take: impl FnMut(Vec<T>),
) -> Result<()> {
    let (rows, round) = (matrix.rows(), BLOCK_ROWS * blocks_at_once(rayon::current_num_threads()));
    let of_block = |first: usize| {
        let mut result = None;
        matrix.read(first..rows.min(first + BLOCK_ROWS), &mut |block| result = Some(work(block, first)))?;
        result.expect("a block that is read is visited")
    };
    for start in (0..rows).step_by(round) {
        context.report(start, rows)?;
        let firsts = (start..rows.min(start + round)).into_par_iter().step_by(BLOCK_ROWS);
        // The first error in the rows' order, whichever thread met one first.
        take(firsts.map(of_block).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?);
    }
    Ok(())
}
