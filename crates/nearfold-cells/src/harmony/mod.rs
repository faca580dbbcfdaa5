//! Batch correction by Harmony (Korsunsky et al. 2019), and of new rows by Symphony (Kang et al. 2021).

use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix, MatrixView, Result};

/// One way to divide the rows into batches. Every batch has a row.
#[derive(Debug, Clone, Copy)]
pub struct Covariate<'a> {
    /// Each row's batch, from 0.
    pub batches: &'a [u32],
    pub count: usize,
}

/// What new rows are corrected onto.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// The fitted rows' mean, from which directions are taken.
    pub centre: Vec<f32>,
    /// Each cluster's direction, of length 1.
    pub centroids: Matrix,
    /// Each cluster's sum of memberships.
    pub sizes: Vec<f32>,
    /// Each cluster's mean of the corrected rows.
    pub means: Matrix,
}

pub struct Corrected {
    pub rows: Matrix,
    pub reference: Reference,
    pub iterations: usize,
}

/// `diversity` is the paper's θ.
pub fn correct(
    _rows: MatrixView<'_>,
    _covariates: &[Covariate<'_>],
    _diversity: f32,
    _key: Key,
    _context: Context<'_>,
) -> Result<Corrected> {
    Err(nearfold_core::Error::Data("batch correction is not written yet".into()))
}

/// The most memory that [`correct`] takes for so many `batches` in all, with its result.
pub fn bytes(rows: usize, columns: usize, _batches: usize) -> f64 {
    4.0 * rows as f64 * columns as f64
}

impl Reference {
    /// Moves each batch of new rows onto the fitted ones. A row that is alone in a batch is not moved for that batch.
    pub fn correct(
        &self,
        _rows: MatrixView<'_>,
        _covariates: &[Covariate<'_>],
        _context: Context<'_>,
    ) -> Result<Matrix> {
        Err(nearfold_core::Error::Data("batch correction is not written yet".into()))
    }
}
