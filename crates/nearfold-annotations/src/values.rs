//! What a sample of a column's values suggests that it holds.

use std::collections::HashSet;

use crate::names::Hint;

/// Enough rows to judge a column by.
pub const SAMPLED_ROWS: usize = 200;
/// Fewer whole numbers than this are often distinct, or rise by one, by chance.
pub const MIN_IDS: usize = 10;
/// Days since 1970 are above this since 1997, and so is any other way to number a date.
const EARLIEST_DATE: f64 = 10_000.0;

/// A column with more distinct values is a measurement, unless the name leaves no doubt.
const MAX_CLASSES: usize = 50;

/// Whether the values, of which none is missing, are what the name suggests.
pub(super) fn matches_hint(hint: Hint, values: &[f64]) -> bool {
    match hint {
        Hint::Target | Hint::Date => true,
        Hint::Id => are_whole(values),
        // A count is often zero, and an id no more often than any other number.
        Hint::Subject => {
            are_whole(values)
                && values.iter().all(|&value| value >= 0.0)
                && count(values, 0.0).saturating_sub(1) * distinct(values) * 2 <= 3 * values.len()
        }
        Hint::PossibleId => {
            (values.len() >= MIN_IDS && are_ids(values))
                || (values.len() > 1 && values[0] <= 1.0 && is_run(values.len(), |row| values[row]))
        }
        Hint::Group => are_whole(values) || 4 * distinct(values) <= values.len(),
        Hint::PossibleGroup => are_few(values, MAX_CLASSES),
        Hint::PossibleDate => {
            2 * values.iter().filter(|&&value| value >= EARLIEST_DATE).count() > values.len()
        }
    }
}

pub(super) fn are_whole(values: &[f64]) -> bool {
    values.iter().all(|value| value.fract() == 0.0)
}

pub(super) fn count(values: &[f64], wanted: f64) -> usize {
    values.iter().filter(|&&value| value == wanted).count()
}

fn distinct(values: &[f64]) -> usize {
    values.iter().map(|value| value.to_bits()).collect::<HashSet<_>>().len()
}

pub fn are_ids(values: &[f64]) -> bool {
    are_whole(values) && distinct(values) == values.len()
}

/// Whether the values repeat, with at most this many distinct. Samples of any length are judged alike.
pub(super) fn are_few(values: &[f64], most: usize) -> bool {
    let rows = values.len().min(SAMPLED_ROWS);
    distinct(&Vec::from_iter((0..rows).map(|at| values[at * values.len() / rows]))) <= most.min(rows / 2)
}

pub(super) fn are_classes(values: &[f64]) -> bool {
    are_whole(values) && 4 * distinct(values) <= values.len().min(SAMPLED_ROWS)
}

/// Whether the values are consecutive whole numbers, in any order.
pub(super) fn is_run(rows: usize, value: impl Fn(usize) -> f64) -> bool {
    // Nearly every column fails within a few rows.
    if !(0..rows.min(MIN_IDS))
        .all(|row| value(row).fract() == 0.0 && (0..row).all(|above| value(above) != value(row)))
    {
        return false;
    }
    let (least, mut seen) = ((0..rows).map(&value).fold(f64::INFINITY, f64::min), vec![false; rows]);
    (0..rows).map(value).all(|value| {
        let place = seen.get_mut((value - least) as usize);
        value.fract() == 0.0 && place.is_some_and(|seen| !std::mem::replace(seen, true))
    })
}
