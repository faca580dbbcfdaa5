//! Columns that lie far from 0 for their spread, such as timestamps, whose differences `f32` would round away.
//!
//! The caller subtracts an origin in `f64`, and says so on the view. The engine then treats the rows as if it had
//! been given the original values.

use crate::error::{Error, Result};
use crate::random::Key;

const SAMPLE_ROWS: usize = 64;
/// At this many times its spread from 0, a column has 16 of `f32`'s 24 bits left for its differences.
const FAR: f64 = 256.0;
/// Among thousands of columns, fewer values than this are sometimes close by chance.
const FEWEST_BY_DESIGN: usize = 16;
/// Not so close, though, that only a few bits tell them apart.
const VERY_FAR: f64 = (1 << 22) as f64;

/// What to subtract from each column before rounding `value(row, column)` to `f32`; `None` for ordinary data. It
/// reads a few dozen rows. Pass the result to [`MatrixView::with_origin`](crate::MatrixView::with_origin).
pub fn choose_origin(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64) -> Option<Vec<f64>> {
    let (sample, mut values, mut origin) = (Key(0).sample(rows, SAMPLE_ROWS), Vec::new(), None);
    for column in 0..columns {
        values.clear();
        values
            .extend(sample.iter().map(|&row| value(row as usize, column)).filter(|value| value.is_finite()));
        if let Some(centre) = far_centre(&mut values) {
            origin.get_or_insert_with(|| vec![0.0; columns])[column] = centre;
        }
    }
    origin
}

/// The median of the distinct values, if a quarter of them lie close around it. So neither a placeholder such as 0
/// nor a second run of measurements hides it.
fn far_centre(values: &mut Vec<f64>) -> Option<f64> {
    if values.iter().all(|&value| f64::from(value as f32) == value) {
        return None;
    }
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let median = values[values.len() / 2];
    let within =
        |far: f64| values.iter().filter(|&&value| (value - median).abs() < median.abs() / far).count();
    let close = within(FAR);
    let is_no_chance = close >= FEWEST_BY_DESIGN.min(values.len().max(2)) || within(VERY_FAR) >= 2;
    (is_no_chance && 4 * close >= values.len()).then_some(median)
}

pub(crate) fn checked(origin: &[f64], columns: usize) -> Result<Option<&[f64]>> {
    if origin.len() != columns || !origin.iter().all(|value| value.is_finite()) {
        return Err(Error::Data(format!(
            "an origin must have a finite number for each of the {columns} columns"
        )));
    }
    Ok(Some(origin))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(value: impl Fn(usize, f64) -> f64) -> Option<f64> {
        let noise = |row: usize| Key(1).bits(row as u64) as f64 / u64::MAX as f64;
        choose_origin(1000, 1, |row, _| value(row, noise(row))).map(|origin| origin[0])
    }

    #[test]
    fn only_a_column_that_would_lose_its_differences_gets_an_origin() {
        assert_eq!(origin(|_, noise| 100.0 + 15.0 * noise), None);
        assert_eq!(origin(|row, _| (1_000_000 + row) as f64), None);
        assert_eq!(origin(|_, _| 0.1), None);
        assert_eq!(origin(|row, _| [0.0, 1.3, 1.301, 2.1][row % 4]), None);
        let is_a_time = |origin: Option<f64>| (1.7e9..1.71e9).contains(&origin.unwrap());
        assert!(is_a_time(origin(|_, noise| 1.7e9 + 600.0 * noise)));
        assert!(is_a_time(origin(|row, noise| if row % 3 > 0 { 0.0 } else { 1.7e9 + 600.0 * noise })));
        assert!(is_a_time(origin(|row, noise| 1.7e9 + 2.6e6 * (row % 2) as f64 + 600.0 * noise)));
    }
}
