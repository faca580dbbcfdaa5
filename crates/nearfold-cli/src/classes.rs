//! A column of text as classes, such as labels or batches.

use nearfold::Labels;
use nearfold_io::TextColumn;

/// How R, pandas and spreadsheets write a missing value.
const MISSING: [&str; 5] = ["NA", "N/A", "NaN", "nan", "<NA>"];

/// The labels of rows whose class is not known. scikit-learn's is −1.
pub const UNKNOWN_LABELS: [&str; 4] = ["None", "null", "-1", "-1.0"];

/// The column's classes in these `rows`. A missing value is no class, and nor is one of the `unknown`.
pub fn classes(column: &TextColumn, rows: impl Iterator<Item = usize>, unknown: &[&str]) -> Labels {
    let cells = rows.map(|row| column.cells[row].trim());
    Labels::new(
        &column.name,
        cells.map(|cell| if MISSING.contains(&cell) || unknown.contains(&cell) { "" } else { cell }),
    )
}
