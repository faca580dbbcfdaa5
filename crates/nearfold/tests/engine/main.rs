//! The engine's calls from end to end, on the CPU unless a module says otherwise.

mod cluster;
mod degenerate;
mod every_row;
mod landmarks;
mod methods;
mod metrics;
mod models;
mod options;
mod progress;
mod report;
mod seeds;
mod supplied;
mod wgpu;

use nearfold::{Engine, Matrix, Metric, SearchMethod, SearchOptions, TsneOptions, UmapOptions};
use nearfold_core::random::Key;

const METRICS: [Metric; 5] =
    [Metric::Euclidean, Metric::Cosine, Metric::Correlation, Metric::Manhattan, Metric::InnerProduct];

fn engine() -> Engine {
    Engine::new().threads(2)
}

/// Row `r` is in cluster `r % clusters`. Clusters lie far apart, and all about equally far from the origin.
fn blobs(rows: usize, columns: usize, clusters: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| {
        let centre = Key(1).child((row % clusters) as u64).signed_unit(column as u64);
        4.0f32.copysign(centre) + Key(2).child(row as u64).signed_unit(column as u64)
    })
}

/// Uniform in a cube, so that the neighbour graph is connected.
fn cloud(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(3).child(row as u64).signed_unit(column as u64))
}

/// Both phases, and past the first renumbering of the rows.
fn short_tsne() -> TsneOptions {
    TsneOptions::new().early_iterations(30).iterations(30)
}

fn short_umap() -> UmapOptions {
    UmapOptions::new().epochs(30)
}

fn searching(method: SearchMethod) -> SearchOptions {
    SearchOptions::new().method(method)
}

/// Unlike the values, these tell 0 from −0, and a NaN equals itself.
fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn is_finite(matrix: &Matrix) -> bool {
    matrix.values().iter().all(|value| value.is_finite())
}

fn distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum::<f64>().sqrt()
}

/// The share of a map of [`blobs`] whose nearest point is of its own cluster.
fn purity(layout: &Matrix, clusters: usize) -> f64 {
    let at_home = |&row: &usize| {
        let others = (0..layout.rows()).filter(|&other| other != row);
        let measured = others.map(|other| (distance(layout.row(row), layout.row(other)), other));
        measured.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1 % clusters == row % clusters
    };
    (0..layout.rows()).filter(at_home).count() as f64 / layout.rows() as f64
}
