//! Keeps a uniform random choice of an input's rows, in their order.
//!
//! Each row draws a number from the seed and its place in the input, and those with the least are kept. So the shards
//! of a table can be cut down one by one, and a larger subsample contains a smaller one.

use twox_hash::XxHash64;

use crate::data::{Assay, Dataset};
use crate::error::Result;
use crate::options::SAMPLE_COLUMN;
use crate::request::Request;

/// Returns the number of rows that were dropped. The input has `rows_before` rows above these.
pub(crate) fn apply(request: &Request, dataset: &mut Dataset, rows_before: usize) -> Result<usize> {
    let Some(most) = request.options.subsample.filter(|&most| most < dataset.rows) else { return Ok(0) };
    let draw = |(row, input_row): (usize, usize)| {
        let place = [request.input, rows_before + input_row].map(|number| (number as u64).to_le_bytes());
        (XxHash64::oneshot(request.options.seed, place.as_flattened()), row)
    };
    let mut draws = Vec::from_iter(dataset.kept_rows().enumerate().map(draw));
    let (mut is_kept, mut rest) = (vec![false; dataset.rows], &mut draws[..]);
    for rows in data_sets(dataset) {
        let own;
        (own, rest) = rest.split_at_mut(rows);
        if most < rows {
            own.select_nth_unstable(most);
        }
        own.iter().take(most).for_each(|&(_, row)| is_kept[row] = true);
    }
    dataset.keep_rows(|row| is_kept[row])
}

/// The number of rows in each sample of an FCS file, or else in the whole.
fn data_sets(dataset: &Dataset) -> Vec<usize> {
    let is_fcs = matches!(dataset.assay, Assay::MassCytometry | Assay::Fluorescence);
    match dataset.text().into_iter().find(|column| is_fcs && column.name == SAMPLE_COLUMN) {
        Some(samples) => samples.cells.chunk_by(|a, b| a == b).map(<[String]>::len).collect(),
        None => vec![dataset.rows],
    }
}
