//! The size of the chunks in which rows are placed, which bounds a transform's memory.

use nearfold_core::{Input, RowsView};

use crate::model::Model;

/// The values of a chunk, and its neighbours, take about this many bytes each.
const CHUNK_BYTES: usize = 64 << 20;
/// A row's hash, key, residual, novelty, match and place in the search's order.
const ROW_BYTES: f64 = 36.0;

pub fn chunk_rows(model: &Model) -> usize {
    let width = match model.fitted_rows().filter(|_| model.preprocessor.input.sparse) {
        Some(rows) => rows.entries().map_or(rows.columns(), |entries| 2 * entries / rows.rows()),
        None => model.preprocessor.input.columns,
    };
    (CHUNK_BYTES / size_of::<f32>() / width.max(4 * model.neighbor_count())).max(1)
}

/// The same, where each chunk is first copied from `rows`. They may be dense though the model's are sparse.
pub fn copied_rows(model: &Model, rows: RowsView<'_>) -> usize {
    match rows {
        RowsView::Dense(rows) => {
            chunk_rows(model).min((CHUNK_BYTES / size_of::<f32>() / rows.columns()).max(1))
        }
        RowsView::Sparse(_) => chunk_rows(model),
    }
}

/// For one of the `rows` while it is preprocessed: as the steps take it, and the most that they hold.
pub fn row_bytes(model: &Model, rows: Input<'_>) -> [f64; 2] {
    match rows.on_host("") {
        Ok(rows) => [model.preprocessor.row_bytes(rows), model.preprocessor.peak_row_bytes(rows)],
        // A step's input and its output, which may have one more column.
        Err(_) => [1.0, 2.0].map(|copies| copies * (size_of::<f32>() * (rows.columns() + 1)) as f64),
    }
}

/// On the host, for the places of `rows` and the work on one chunk of them.
pub fn batch_bytes(model: &Model, rows: Input<'_>) -> f64 {
    let (place, [stored, peak]) =
        ((size_of::<f32>() * (model.layout().columns() + 1)) as f64, row_bytes(model, rows));
    // Rows on a GPU come to the host if they may equal fitted ones.
    let fetched = if let Input::Device(_) = rows { stored } else { 0.0 };
    let working = fetched + peak + 8.0 * model.neighbor_count() as f64 + 2.0 * place + ROW_BYTES;
    let votes = 8.0 * model.labels().len() as f64;
    rows.rows() as f64 * (place + votes) + rows.rows().min(chunk_rows(model)) as f64 * working
}
