//! Cells of a few types, with a shift for each batch, and the measures that the tests share.

use nearfold_cells::harmony::{Corrected, Covariate, correct};
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix};

pub const TYPES: usize = 5;

pub struct Cells {
    pub rows: Matrix,
    /// The rows without their batches' shifts.
    pub truth: Matrix,
    pub types: Vec<u32>,
    pub batches: Vec<Vec<u32>>,
}

impl Cells {
    /// Types are the same for every `seed`. In each column, they have twice the spread of the noise and of the shifts.
    pub fn new(types: Vec<u32>, batches: Vec<Vec<u32>>, columns: usize, seed: u64) -> Self {
        let draw = |key: Key, row: usize, column: usize| {
            (0..3).map(|part| key.child(row as u64).signed_unit(3 * column as u64 + part)).sum::<f32>()
        };
        let truth = Matrix::from_fn(types.len(), columns, |row, column| {
            2.0 * draw(Key(1), types[row] as usize, column) + draw(Key(seed).child(0), row, column)
        });
        let rows = Matrix::from_fn(types.len(), columns, |row, column| {
            let shift =
                |(batches, at): (&Vec<u32>, u64)| draw(Key(seed).child(at), batches[row] as usize, column);
            truth.row(row)[column] + batches.iter().zip(1..).map(shift).sum::<f32>()
        });
        Self { rows, truth, types, batches }
    }

    /// Every type is in every batch. `counts` gives each covariate's number of batches.
    pub fn even(rows: usize, columns: usize, counts: &[usize], seed: u64) -> Self {
        let batches =
            counts.iter().zip(1..).map(|(&count, at)| labels(rows, count, Key(seed).child(100 + at)));
        Self::new(labels(rows, TYPES, Key(seed).child(100)), batches.collect(), columns, seed)
    }

    pub fn with_shifts_times(mut self, factor: f32) -> Self {
        let pairs = self.rows.values_mut().iter_mut().zip(self.truth.values());
        pairs.for_each(|(value, truth)| *value = truth + factor * (*value - truth));
        self
    }

    pub fn corrected(&self) -> Corrected {
        fit(&self.rows, &self.batches)
    }

    /// The share of the batches' shifts that is left in `corrected`. A shift of all rows does not count.
    pub fn shift_left(&self, corrected: &Matrix) -> f64 {
        spread(&difference(corrected, &self.truth)) / spread(&difference(&self.rows, &self.truth))
    }
}

/// Random labels below `count`. The first rows have one each.
pub fn labels(rows: usize, count: usize, key: Key) -> Vec<u32> {
    (0..rows).map(|row| if row < count { row } else { key.below(row as u64, count) } as u32).collect()
}

pub fn covariates(batches: &[Vec<u32>]) -> Vec<Covariate<'_>> {
    let count = |batches: &[u32]| batches.iter().max().map_or(0, |&last| last as usize + 1);
    batches.iter().map(|batches| Covariate { batches, count: count(batches) }).collect()
}

pub fn fit(rows: &Matrix, batches: &[Vec<u32>]) -> Corrected {
    correct(rows.view(), &covariates(batches), 2.0, Key(7), Context::default()).unwrap()
}

pub fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

pub fn difference(a: &Matrix, b: &Matrix) -> Matrix {
    Matrix::from_fn(a.rows(), a.columns(), |row, column| a.row(row)[column] - b.row(row)[column])
}

pub fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum()
}

/// The root mean square of the distances between matching rows.
pub fn distance(a: &Matrix, b: &Matrix) -> f64 {
    (squared_distance(a.values(), b.values()) / a.rows() as f64).sqrt()
}

pub fn mean(rows: &Matrix, is_counted: impl Fn(usize) -> bool) -> Vec<f32> {
    let counted = Vec::from_iter((0..rows.rows()).filter(|&row| is_counted(row)));
    let sum = |column: usize| counted.iter().map(|&row| f64::from(rows.row(row)[column])).sum::<f64>();
    (0..rows.columns()).map(|column| (sum(column) / counted.len() as f64) as f32).collect()
}

/// The root mean square of the rows' distances from their mean.
pub fn spread(rows: &Matrix) -> f64 {
    let centre = mean(rows, |_| true);
    distance(rows, &Matrix::from_fn(rows.rows(), rows.columns(), |_, column| centre[column]))
}

/// The share of the first 300 rows whose nearest row has their label.
pub fn nearest_agrees(rows: &Matrix, labels: &[u32]) -> f64 {
    let agrees = |&row: &usize| {
        let others = (0..rows.rows()).filter(|&other| other != row);
        let distances = others.map(|other| (squared_distance(rows.row(row), rows.row(other)), other));
        labels[distances.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1] == labels[row]
    };
    (0..300).filter(agrees).count() as f64 / 300.0
}

#[track_caller]
pub fn assert_below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}
