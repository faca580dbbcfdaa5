//! Scores of a map against its data, by brute force in `f64` on a sample of the rows.

use nearfold::{Embedding, Matrix};
use nearfold_core::random::Key;

use crate::common::distance;

const SAMPLE_ROWS: usize = 400;
const NEIGHBORS: usize = 10;

pub fn sample(rows: usize) -> Vec<usize> {
    Key(5).sample(rows, SAMPLE_ROWS).into_iter().map(|row| row as usize).collect()
}

/// A row's `k` nearest others as (distance, index), nearest first.
pub fn nearest(matrix: &Matrix, row: usize, k: usize) -> Vec<(f64, usize)> {
    let others = (0..matrix.rows()).filter(|&other| other != row);
    let mut all: Vec<_> = others.map(|other| (distance(matrix.row(row), matrix.row(other)), other)).collect();
    let order = |a: &(f64, usize), b: &(f64, usize)| a.partial_cmp(b).unwrap();
    all.select_nth_unstable_by(k - 1, order);
    all.truncate(k);
    all.sort_by(order);
    all
}

/// The share of the data's nearest neighbours that are nearest on the map too.
pub fn kept(data: &Matrix, layout: &Matrix) -> f64 {
    let shared = |&row: &usize| {
        let (before, after) = (nearest(data, row, NEIGHBORS), nearest(layout, row, NEIGHBORS));
        before.iter().filter(|near| after.iter().any(|other| other.1 == near.1)).count()
    };
    let rows = sample(data.rows());
    rows.iter().map(shared).sum::<usize>() as f64 / (rows.len() * NEIGHBORS) as f64
}

/// The correlation between distances in the data and on the map.
pub fn arrangement(data: &Matrix, layout: &Matrix) -> f64 {
    let rows = sample(data.rows());
    let centred = |matrix: &Matrix| {
        let pairs = rows.iter().enumerate().flat_map(|(at, &a)| rows[..at].iter().map(move |&b| (a, b)));
        let distances: Vec<_> = pairs.map(|(a, b)| distance(matrix.row(a), matrix.row(b))).collect();
        let mean = distances.iter().sum::<f64>() / distances.len() as f64;
        distances.into_iter().map(|distance| distance - mean).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (before, after) = (centred(data), centred(layout));
    dot(&before, &after) / (dot(&before, &before) * dot(&after, &after)).sqrt()
}

/// Each point's distance from the map's mean, in rising order.
pub fn radii(layout: &Matrix) -> Vec<f64> {
    let (rows, dims) = (layout.rows(), layout.columns());
    let mean = |axis| (0..rows).map(|row| f64::from(layout.row(row)[axis])).sum::<f64>() / rows as f64;
    let centre: Vec<_> = (0..dims).map(|axis| mean(axis) as f32).collect();
    let mut radii: Vec<_> = (0..rows).map(|row| distance(layout.row(row), &centre)).collect();
    radii.sort_by(f64::total_cmp);
    radii
}

/// No point lies twice as far out as the circle that holds 95% of them.
#[track_caller]
pub fn assert_none_flung(map: &Embedding) {
    let radii = radii(map.layout());
    let (most, farthest) = (radii[radii.len() * 95 / 100], radii[radii.len() - 1]);
    assert!(farthest < 2.0 * most, "{}: most within {most}, but one at {farthest}", map.report().method);
}

/// How well a map keeps its data's neighbours and arrangement.
#[derive(Debug, Clone, Copy)]
pub struct Quality {
    kept: f64,
    arrangement: f64,
}

impl Quality {
    /// Rows of the map beyond those of the data are left out.
    pub fn of(data: &Matrix, map: &Embedding) -> Self {
        let layout = map.layout().view().slice(0..data.rows()).to_matrix();
        Self { kept: kept(data, &layout), arrangement: arrangement(data, &layout) }
    }

    /// Trajectories part, so equally good maps differ by a few hundredths.
    #[track_caller]
    pub fn assert_as_good_as(self, usual: Self, what: &str) {
        println!("{what}: {self:.3?} against {usual:.3?}");
        assert!(usual.kept > 0.2 && usual.arrangement > 0.5, "{what}: too poor to compare with, {usual:?}");
        assert!(
            self.kept >= usual.kept - 0.05 && self.arrangement >= usual.arrangement - 0.1,
            "{what}: {self:?} against {usual:?}"
        );
    }
}

/// A flat sheet, 3 by 2, that lies askew among the columns. A good map keeps both its neighbours and its arrangement.
pub fn sheet(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| {
        let place = |axis| Key(6).child(row as u64).signed_unit(axis);
        let wave = |axis: f32| (std::f32::consts::TAU * (column as f32 / columns as f32 + axis / 4.0)).cos();
        3.0 * place(0) * wave(0.0) + 2.0 * place(1) * wave(1.0) + 0.002 * place(2 + column as u64)
    })
}
