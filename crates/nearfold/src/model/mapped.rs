//! Passes over the rows that a model is made from, which leave no pages in memory if those lie in a mapped file.

use nearfold_core::{Error, Matrix, MatrixView, Result, Rows, RowsView, Threads};

/// The values that a pass holds at a time: 4 MiB.
const BLOCK_VALUES: usize = 1 << 20;

pub fn mapped(data: RowsView<'_>) -> Option<MatrixView<'_>> {
    if let RowsView::Dense(rows) = data { Some(rows).filter(MatrixView::is_mapped) } else { None }
}

pub fn block_rows(columns: usize) -> usize {
    BLOCK_VALUES.div_ceil(columns)
}

/// Calls `visit` with each block and its first row. Rows that are not mapped are one block.
pub fn each_block(
    data: RowsView<'_>,
    mut visit: impl FnMut(usize, RowsView<'_>) -> Result<()>,
) -> Result<()> {
    let Some(rows) = mapped(data) else { return visit(0, data) };
    let step = block_rows(rows.columns());
    (0..rows.rows()).step_by(step).try_for_each(|first| {
        let block = rows.slice(first..rows.rows().min(first + step));
        let outcome = visit(first, RowsView::Dense(block));
        block.release();
        outcome.map_err(|error| match error {
            Error::NotFinite { input, row, column } => Error::NotFinite { input, row: first + row, column },
            Error::Negative { row, column } => Error::Negative { row: first + row, column },
            other => other,
        })
    })
}

/// A copy of the `listed` rows.
pub fn select(data: RowsView<'_>, listed: &[u32]) -> Rows {
    let Some(rows) = mapped(data) else { return data.select(listed) };
    let mut values = vec![0.0; listed.len() * rows.columns()];
    rows.gather(listed, &mut values, Threads::one());
    Rows::Dense(Matrix::new(values, listed.len(), rows.columns()).expect("each row has its values"))
}
