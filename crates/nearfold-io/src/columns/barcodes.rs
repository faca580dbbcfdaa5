//! Recognises a table that has genes in its rows and cells in its columns, by the barcodes in its header.

use crate::data::Dataset;
use crate::error::{Result, quoted};
use crate::request::Request;

/// The barcode lengths of Drop-seq, 10x and split-pool methods. CRISPR guides have 20 bases, and amplicons far more.
const LENGTHS: [usize; 6] = [12, 14, 16, 18, 24, 27];

/// How many names are sampled.
const SAMPLED: usize = 100;

/// The rows and columns that show whether a table is symmetric.
const CORNER: usize = 1000;

/// Refuses a table whose columns are cells, unless its rows are cells too, as in a table of distances.
pub(crate) fn refuse_cells_in_columns(request: &Request, table: &Dataset) -> Result<()> {
    let Some(names) = table.names().filter(|names| are_barcodes(names)) else { return Ok(()) };
    if table.carried.iter().any(|column| are_barcodes(&column.cells)) || is_pairwise(table) {
        return Ok(());
    }
    let cause = format!("its columns are cells, with barcodes such as {}", quoted(&names[names.len() / 2]));
    let has_counts = table.all_values(0..table.rows, |value| value >= 0.0 && value.fract() == 0.0);
    let flags = if has_counts { "--transpose --counts" } else { "--transpose" };
    Err(request
        .error(cause)
        .with_help(format!("pass {flags} to embed the cells; to embed the rows, give --columns")))
}

/// Whether the table starts as one of distances or weights does: symmetric, or with one triangle empty.
fn is_pairwise(table: &Dataset) -> bool {
    let side = table.rows.min(table.columns).min(CORNER);
    let pairs = || {
        let places = (0..side).flat_map(|row| (0..row).map(move |column| (row, column)));
        places.map(|(row, column)| [table.value(row, column), table.value(column, row)])
    };
    let is_empty = |value: f32| value == 0.0 || value.is_nan();
    let is_triangle = |half: usize| pairs().all(|pair| !is_empty(pair[half]) && is_empty(pair[1 - half]));
    let is_symmetric = pairs().all(|[lower, upper]| (lower - upper).abs() <= 1e-3 * lower.abs());
    pairs().flatten().any(|value| !is_empty(value)) && (is_symmetric || is_triangle(0) || is_triangle(1))
}

pub(crate) fn are_barcodes(names: &[String]) -> bool {
    let sample = names.iter().step_by(names.len().div_ceil(SAMPLED).max(1));
    2 * sample.clone().filter(|name| is_barcode(name)).count() > sample.count()
}

/// Bases, in one word or several, with any sample's name or number around them.
fn is_barcode(name: &str) -> bool {
    let is_bases = |word: &&str| word.len() >= 6 && word.bytes().all(|base| b"ACGTN".contains(&base));
    let words = name.split(|mark: char| !mark.is_ascii_uppercase()).filter(is_bases);
    LENGTHS.contains(&words.map(str::len).sum())
}
