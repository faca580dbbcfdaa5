//! Tells whether a first row of numbers names the columns, as wavelengths and years do, or is data.

use super::sample::Row;
use crate::error::Result;
use crate::text::Records;
use crate::text::number::parse_any;

/// Fewer numbers than this are often in order by chance, unless they are evenly spaced.
const ORDERED_NAMES: usize = 5;
const SPACED_NAMES: usize = 3;

/// Data often falls along a row, as components do, so it takes more falling numbers to suggest a header.
const FALLING_NAMES: usize = 10;

/// Printed wavelengths are rounded, so their steps differ by up to this share.
const UNEVENNESS: f64 = 0.02;

/// Whether the numbers of the `first` row are names. The `body` has a field more if its rows have names that
/// R left out of the header.
pub(super) fn names_columns(records: &Records<'_>, first: &Row<'_>, body: &[Row<'_>]) -> Result<bool> {
    let numbers =
        first.fields.iter().enumerate().filter_map(|(column, field)| Some((column, parse_any(field)?)));
    let (columns, names): (Vec<_>, Vec<_>) = numbers.unzip();
    let (rises, falls) = (names.is_sorted_by(|a, b| a < b), names.is_sorted_by(|a, b| a > b));
    let mut sorted = names.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let are_codes = names.iter().all(|name| name.fract() == 0.0) && sorted.is_sorted_by(|a, b| a < b);
    if names.len() < SPACED_NAMES || !(rises || falls || are_codes) {
        return Ok(false);
    }
    let shift =
        usize::from(!body.is_empty() && body.iter().all(|row| row.fields.len() == first.fields.len() + 1));
    let values = |row: &Row<'_>| {
        Vec::from_iter(columns.iter().filter_map(|&at| parse_any(row.fields.get(at + shift)?)))
    };
    let rows: Vec<_> = body.iter().map(values).collect();
    let all = || rows.iter().flatten().copied();
    let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(f64::NEG_INFINITY, f64::max));
    let is_far = |name: &&f64| **name > 2.0 * most - least || **name < 2.0 * least - most;
    let stand_apart = rows.len() > 1 && least < most && 2 * names.iter().filter(is_far).count() > names.len();
    let is_spaced = is_evenly_spaced(&names) && !rows.iter().any(|row| is_evenly_spaced(row));
    let is_long = names.len() >= ORDERED_NAMES;
    if stand_apart && (is_spaced || (is_long && (rises || falls))) {
        return Ok(true);
    }
    let is_alone = |order: fn(&f64, &f64) -> bool| {
        !rows.iter().any(|row| row.len() == names.len() && row.is_sorted_by(order))
    };
    let kind = if rises && is_alone(|a, b| a < b) {
        "rising"
    } else if falls && is_alone(|a, b| a > b) && (is_spaced || names.len() >= FALLING_NAMES) {
        "falling"
    } else if stand_apart
        && are_codes
        && 2 * all().filter(|value| value.fract() != 0.0).count() > all().count()
    {
        "whole"
    } else {
        return Ok(false);
    };
    if !is_long {
        return Ok(false);
    }
    let cause = format!("these {kind} numbers could be column names (years, wavelengths) or data");
    Err(records.error(first.start, cause).with_help("pass --header yes or --header no"))
}

fn is_evenly_spaced(values: &[f64]) -> bool {
    let [first, .., last] = values else { return false };
    let step = (last - first) / (values.len() - 1) as f64;
    values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < UNEVENNESS * step.abs())
}
