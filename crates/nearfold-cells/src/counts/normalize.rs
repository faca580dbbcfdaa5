//! `log(1 + count · target_sum / total)`, which takes a cell's sequencing depth out of its counts.

use nearfold_core::{Error, Result, SparseView};

/// Counts below this are nearly all, so a cell's results for them are worked out once.
const COMMON_COUNTS: usize = 12;
/// Every `f32` from here up is a whole number.
const ALL_WHOLE: f32 = 8_388_608.0;
const LANES: usize = 8;

/// The sum of one cell's counts.
pub fn total(counts: &[f32]) -> f64 {
    // Sums of whole numbers are exact, so their order is free.
    let (runs, rest) = counts.as_chunks::<LANES>();
    let add =
        |sums: [f64; LANES], run: &[f32; LANES]| std::array::from_fn(|at| sums[at] + f64::from(run[at]));
    runs.iter().fold([0.0; LANES], add).into_iter().chain(rest.iter().copied().map(f64::from)).sum()
}

pub fn log_normalized(count: f32, total: f64, target_sum: f32) -> f32 {
    (normalized(count, total, target_sum) as f32).ln_1p()
}

pub(super) fn normalized(count: f32, total: f64, target_sum: f32) -> f64 {
    if total > 0.0 { f64::from(count) / total * f64::from(target_sum) } else { 0.0 }
}

/// The `function` of a count, by a table where it can.
pub(super) fn tabulated<T: Copy>(function: impl Fn(f32) -> T) -> impl Fn(f32) -> T {
    let table: [T; COMMON_COUNTS] = std::array::from_fn(|count| function(count as f32));
    move |count| table.get(count as i32 as usize).copied().unwrap_or_else(|| function(count))
}

/// Names the first value that is not a whole number from 0 up. The rows are counted from `first`.
pub(super) fn check_counts(rows: SparseView<'_>, first: usize) -> Result<()> {
    // Adding and subtracting rounds, and unlike `round` it is done in vectors.
    let is_whole = |value: f32| (value >= ALL_WHOLE) | (value + ALL_WHOLE - ALL_WHOLE == value);
    let is_count = |value: f32| (0.0..=f32::MAX).contains(&value) & is_whole(value);
    if rows.values().iter().fold(true, |all, &value| all & is_count(value)) {
        return Ok(());
    }
    let in_row = |row| Some((first + row, rows.entries_of(row).find(|entry| !is_count(entry.1))?));
    let (row, (column, value)) = (0..rows.rows()).find_map(in_row).expect("one was seen");
    let fault = match value {
        _ if !value.is_finite() => {
            return Err(Error::NotFinite { input: "the data", row, column: column as usize });
        }
        ..0.0 => "negative",
        _ => "fractional",
    };
    Err(Error::Data(format!(
        "the data holds the {fault} value {value} at row {row}, column {column} (counted from 0), but counts are whole \
         numbers from 0 up; give the raw counts, and not normalised values"
    )))
}
