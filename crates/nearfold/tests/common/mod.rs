//! Seeded inputs and plain measures, shared by the test binaries.

use nearfold::{Matrix, Metric, SearchMethod, SearchOptions};
use nearfold_core::random::Key;

pub const METRICS: [Metric; 5] =
    [Metric::Euclidean, Metric::Cosine, Metric::Correlation, Metric::Manhattan, Metric::InnerProduct];

/// Row `r` is in cluster `r % clusters`. Clusters lie far apart, and all about equally far from the origin.
pub fn blobs(rows: usize, columns: usize, clusters: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| {
        let centre = Key(1).child((row % clusters) as u64).signed_unit(column as u64);
        4.0f32.copysign(centre) + Key(2).child(row as u64).signed_unit(column as u64)
    })
}

/// Uniform in a cube, so that the neighbour graph is connected.
pub fn cloud(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(3).child(row as u64).signed_unit(column as u64))
}

pub fn searching(method: SearchMethod) -> SearchOptions {
    SearchOptions::new().method(method)
}

/// Unlike the values, these tell 0 from −0, and a NaN equals itself.
pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

pub fn is_finite(matrix: &Matrix) -> bool {
    matrix.values().iter().all(|value| value.is_finite())
}

pub fn distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum::<f64>().sqrt()
}

/// The share of a map of [`blobs`] whose nearest point is of its own cluster, among up to 2,000 of its rows.
pub fn purity(layout: &Matrix, clusters: usize) -> f64 {
    let at_home = |&&row: &&u32| {
        let others = (0..layout.rows()).filter(|&other| other != row as usize);
        let measured = others.map(|other| (distance(layout.row(row as usize), layout.row(other)), other));
        measured.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1 % clusters == row as usize % clusters
    };
    let sample = Key(4).sample(layout.rows(), 2000);
    sample.iter().filter(at_home).count() as f64 / sample.len() as f64
}
