//! The cases, by stage. Each module has a macro of the same name, at the crate's root, that makes them tests.

pub mod graphs;
pub mod index;
pub mod mesh;
pub mod pca;
pub mod placing;
pub mod search;
pub mod shortcuts;
pub mod sparse;
pub mod spectral;
pub mod tables;
pub mod tree;
pub mod tsne;
pub mod umap;

use nearfold_core::backend::{Device, Tables};
use nearfold_core::prepare::Prepared;
use nearfold_core::{Matrix, Measure, Metric};

use crate::reference::{Rows, widen};

fn load<'a, B: Tables>(backend: &B, matrix: &'a Matrix) -> B::Table<'a> {
    backend.load(matrix.into()).unwrap()
}

/// The table on which `Measure::of(metric)` gives `metric`.
fn prepare_for<'a, B: Tables>(backend: &B, matrix: &'a Matrix, metric: Metric) -> Prepared<'a, B> {
    let loaded = prepare(backend, matrix);
    if Measure::of(metric) != Measure::HalfSquared {
        return loaded;
    }
    let (rows, _) = backend.unit_rows(&loaded.table, metric == Metric::Correlation).unwrap();
    Prepared::adopt(backend, rows, 1.0).unwrap()
}

fn prepare<'a, B: Tables>(backend: &B, matrix: &'a Matrix) -> Prepared<'a, B> {
    Prepared::load(backend, matrix.into()).unwrap()
}

fn upload<B: Device>(backend: &B, matrix: &Matrix) -> B::Dense {
    backend.upload(matrix.view()).unwrap()
}

/// Downloads a result.
fn fetch<B: Device>(backend: &B, result: nearfold_core::Result<B::Dense>) -> Matrix {
    backend.download(&result.unwrap()).unwrap()
}

fn fetch_rows<B: Device>(backend: &B, result: nearfold_core::Result<B::Dense>) -> Rows {
    widen(&fetch(backend, result))
}

fn every_row(rows: usize) -> Vec<u32> {
    (0..rows as u32).collect()
}
