//! Reads and preprocesses streamed rows: all of them in blocks, or those that are listed.

use nearfold_core::backend::Kernels;
use nearfold_core::{Context, Matrix, MatrixView, Result, RowsView, pages};

use super::state::Streamed;
use crate::call::on_queues;
use crate::preprocess::preprocessor::{Block, Preprocessed};

impl Streamed<'_> {
    /// What `visit` makes of each preprocessed block, given the number of its first row and its part of the `context`.
    pub fn map_blocks<B: Kernels, T: Send>(
        &self,
        backend: &B,
        context: Context<'_>,
        visit: impl Fn(&B, usize, Block<'_, B>, Context<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        on_queues(backend, self.blocks.queues, self.first_rows().collect(), |backend, first, buffer| {
            let context = context.share(first / self.blocks.block_rows, self.first_rows().len());
            context.report(0, 1)?;
            self.with_block(backend, first, buffer, |block| visit(backend, first, block, context))
        })
    }

    pub(super) fn first_rows(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.row_count()).step_by(self.blocks.block_rows)
    }

    pub(super) fn with_block<B: Kernels, T>(
        &self,
        backend: &B,
        first: usize,
        buffer: &mut Vec<f32>,
        visit: impl FnOnce(Block<'_, B>) -> Result<T>,
    ) -> Result<T> {
        let rows = match (&self.chosen, first..self.row_count().min(first + self.blocks.block_rows)) {
            (Some(chosen), rows) => self.gather(&chosen[rows], buffer)?,
            (None, rows) => self.input.slice(rows),
        };
        let visited = visit(self.run(backend, Block::Host(self.convert(rows)))?);
        rows.release();
        visited
    }

    /// A copy of the listed rows, preprocessed.
    pub fn fetch<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<Matrix> {
        if self.stays_on_gpu() && rows.len() <= self.blocks.shard_rows {
            return backend.to_host(self.upload(backend, rows)?);
        }
        let mut copy = pages::matrix(rows.len(), self.columns());
        self.fetch_into(backend, rows, copy.values_mut()).map(|()| copy)
    }

    /// The listed rows, preprocessed, on the back end or in the `buffer`.
    pub fn select_rows<'b, B: Kernels>(
        &self,
        backend: &B,
        rows: &[u32],
        buffer: &'b mut Vec<f32>,
    ) -> Result<Block<'b, B>> {
        if self.stays_on_gpu() {
            return self.upload(backend, rows).map(Block::Backend);
        }
        let values = room_in(buffer, rows.len() * self.columns());
        self.fetch_into(backend, rows, values)?;
        Ok(Block::Host(Preprocessed::Same(RowsView::Dense(MatrixView::new(
            values,
            rows.len(),
            self.columns(),
        )?))))
    }

    /// Whether listed rows go straight to a GPU, which keeps what it has preprocessed. On the host, that would take a
    /// second copy of them.
    fn stays_on_gpu(&self) -> bool {
        let goes_as_it_is = !self.input.is_mapped()
            && RowsView::Dense(self.input).origin() == self.preprocessor.origin.as_deref();
        self.blocks.on_gpu && goes_as_it_is && self.input.columns() <= self.columns()
    }

    fn upload<B: Kernels>(&self, backend: &B, rows: &[u32]) -> Result<B::Dense> {
        match self.run(backend, Block::Backend(backend.upload_rows(self.input, &self.input_rows(rows))?))? {
            Block::Backend(rows) => Ok(rows),
            Block::Host(rows) => backend.upload(rows.view().dense()),
        }
    }

    fn fetch_into<B: Kernels>(&self, backend: &B, rows: &[u32], values: &mut [f32]) -> Result<()> {
        let (size, mut buffer) = (self.blocks.block_rows, Vec::new());
        for (rows, place) in rows.chunks(size).zip(values.chunks_mut(size * self.columns())) {
            self.context().report(0, 1)?;
            let block = Block::Host(self.convert(self.gather(&self.input_rows(rows), &mut buffer)?));
            place.copy_from_slice(self.run(backend, block)?.into_host(backend)?.view().dense().values());
        }
        Ok(())
    }

    /// These rows of the input.
    fn gather<'b>(&'b self, rows: &[u32], buffer: &'b mut Vec<f32>) -> Result<MatrixView<'b>> {
        let values = room_in(buffer, rows.len() * self.input.columns());
        self.input.gather(rows, values, self.context().threads());
        let copy = RowsView::Dense(MatrixView::new(values, rows.len(), self.input.columns())?);
        Ok(copy.with_origin_of(RowsView::Dense(self.input)).dense())
    }

    fn convert<'r>(&self, rows: MatrixView<'r>) -> Preprocessed<'r> {
        self.preprocessor.convert(RowsView::Dense(rows))
    }

    fn run<'r, B: Kernels>(&self, backend: &B, block: Block<'r, B>) -> Result<Block<'r, B>> {
        let block = self.preprocessor.run_converted(backend, block)?;
        let Some(step) = &self.unmarked else { return Ok(block) };
        block.with_table(backend, |table| Ok(Block::Backend(backend.unit_rows(table, step.centre, false)?.0)))
    }
}

/// So many values of a `buffer`, whose contents are not kept.
pub fn room_in(buffer: &mut Vec<f32>, values: usize) -> &mut [f32] {
    if buffer.len() < values {
        // Never both at once.
        *buffer = Vec::new();
        *buffer = vec![0.0; values];
    }
    &mut buffer[..values]
}
