//! Keeps a uniform random choice of an input's rows, in their order.
//!
//! Each row draws a number from the seed and its place in the input, and those with the least are kept. So the shards
//! of a table can be cut down one by one, and a larger subsample contains a smaller one.

use std::collections::HashMap;

use twox_hash::XxHash64;

use crate::data::Dataset;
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
    // Pooled events count as their samples, in whatever order they are.
    let samples =
        dataset.text().into_iter().find(|column| dataset.is_events() && column.name == SAMPLE_COLUMN);
    let mut draws = HashMap::<_, Vec<_>>::new();
    for (number, row) in dataset.kept_rows().enumerate().map(draw) {
        draws.entry(samples.map(|samples| &samples.cells[row])).or_default().push((number, row));
    }
    let mut is_kept = vec![false; dataset.rows];
    for mut own in draws.into_values() {
        if most < own.len() {
            own.select_nth_unstable(most);
        }
        own.iter().take(most).for_each(|&(_, row)| is_kept[row] = true);
    }
    dataset.keep_rows(|row| is_kept[row])
}
