//! How far a row's neighbours usually are, which is the unit of a new row's novelty.

use nearfold_core::Neighbors;

/// Over the entries that are present.
pub fn mean_distance(distances: &[f32]) -> f32 {
    let present = &distances[..distances.partition_point(|distance| distance.is_finite())];
    (present.iter().copied().map(f64::from).sum::<f64>() / present.len().max(1) as f64) as f32
}

/// The median of the rows' mean distances, beyond each list's first `skipped` entries. Rows that have only their own
/// duplicates for neighbours are left out.
pub fn typical_distance(lists: &Neighbors, skipped: usize) -> f32 {
    let means = (0..lists.rows()).map(|row| mean_distance(&lists.distances(row)[skipped..]));
    let mut means: Vec<f32> = means.filter(|&mean| mean != 0.0).collect();
    means.sort_unstable_by(f32::total_cmp);
    // If every distance is 0: 0 for a single row, so that any other row is novel, and otherwise 1.
    means.get(means.len() / 2).copied().unwrap_or(f32::from(lists.rows() > 1))
}
