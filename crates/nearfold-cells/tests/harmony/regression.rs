//! The correction equals that of dense ridge regressions in `f64`.

use faer::linalg::solvers::Solve;
use faer::{Mat, Scale};
use nearfold_cells::harmony::{Covariate, Reference};
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix};

use crate::simulate::*;

/// A column of ones, and then one for each batch.
fn design(rows: usize, covariates: &[Covariate<'_>]) -> Mat<f64> {
    let batches = Vec::from_iter(
        covariates.iter().flat_map(|it| (0..it.count as u32).map(|batch| (it.batches, batch))),
    );
    Mat::from_fn(rows, 1 + batches.len(), |row, term| {
        f64::from(term == 0 || batches[term - 1].0[row] == batches[term - 1].1)
    })
}

/// What one cluster takes from each row. The ridge draws the intercept towards `target`, and the effects towards 0. Each
/// effect is then multiplied by its term's factor, if there are any.
fn shifts(
    rows: &Matrix,
    design: &Mat<f64>,
    memberships: &[f64],
    (ridges, factors): (&[f64], &[f64]),
    target: &[f32],
) -> Mat<f64> {
    let values = Mat::from_fn(rows.rows(), rows.columns(), |row, column| f64::from(rows.row(row)[column]));
    let weighted =
        Mat::from_fn(design.nrows(), design.ncols(), |row, term| memberships[row] * design[(row, term)]);
    let (mut gram, mut sums) = (weighted.transpose() * design, weighted.transpose() * values);
    ridges.iter().enumerate().for_each(|(term, ridge)| gram[(term, term)] += ridge);
    target.iter().enumerate().for_each(|(column, &value)| sums[(0, column)] += ridges[0] * f64::from(value));
    let mut effects = gram.partial_piv_lu().solve(sums);
    effects.row_mut(0).fill(0.0);
    factors
        .iter()
        .enumerate()
        .for_each(|(term, factor)| effects.row_mut(term).iter_mut().for_each(|it| *it *= factor));
    weighted * effects
}

/// Where all rows are in one cluster. A batch's offset is a weighted sum of the rows, so its variance is one of squares.
fn shrinkage(rows: &Matrix, is_in_batch: impl Fn(usize) -> bool) -> f64 {
    let (centre, count) = (mean(rows, |_| true), (0..rows.rows()).filter(|&row| is_in_batch(row)).count());
    let weight = |row| f64::from(is_in_batch(row)) / count as f64 - 1.0 / rows.rows() as f64;
    let chance: f64 =
        (0..rows.rows()).map(|row| weight(row).powi(2) * squared_distance(rows.row(row), &centre)).sum();
    (1.0 - (chance / squared_distance(&mean(rows, &is_in_batch), &centre)).powi(2)).max(0.0)
}

fn subtract(rows: &Matrix, shifts: &Mat<f64>) -> Matrix {
    Matrix::from_fn(rows.rows(), rows.columns(), |row, column| {
        rows.row(row)[column] - shifts[(row, column)] as f32
    })
}

fn memberships(reference: &Reference, row: &[f32]) -> Vec<f64> {
    let length = squared_distance(row, &reference.centre).sqrt() as f32;
    let direction =
        Vec::from_iter(row.iter().zip(&reference.centre).map(|(value, centre)| (value - centre) / length));
    let weight = |cluster| (-squared_distance(&direction, reference.centroids.row(cluster)) / 0.1).exp();
    let total: f64 = (0..reference.sizes.len()).map(weight).sum();
    (0..reference.sizes.len()).map(|cluster| weight(cluster) / total).collect()
}

#[test]
fn a_fit_with_one_cluster_is_one_regression() {
    for counts in [&[2][..], &[3, 2], &[14, 5, 2]] {
        let cells = Cells::even(59, 7, counts, 1);
        let design = design(59, &covariates(&cells.batches));
        let mut ridges = Vec::from_iter(design.col_iter().map(|batch| (0.2 * batch.sum()).max(1.0)));
        ridges[0] = 0.0;
        let factors =
            Vec::from_iter(design.col_iter().map(|batch| shrinkage(&cells.rows, |row| batch[row] > 0.0)));
        let extended = Scale(1.1) * shifts(&cells.rows, &design, &[1.0; 59], (&ridges, &factors), &[]);
        let expected = subtract(&cells.rows, &extended);
        assert_below(distance(&cells.corrected().rows, &expected), 1e-5 * distance(&cells.rows, &expected));
    }
}

#[test]
fn the_reference_sums_the_corrected_rows_by_membership() {
    let found = Cells::even(700, 19, &[3], 2).corrected();
    let reference = &found.reference;
    let memberships = Vec::from_iter((0..700).map(|row| memberships(reference, found.rows.row(row))));
    assert_eq!(reference.sizes.len(), 700 / 30);
    for (cluster, &found_size) in reference.sizes.iter().enumerate() {
        let size: f64 = memberships.iter().map(|row| row[cluster]).sum();
        let sum = |column| {
            (0..700).map(|row| memberships[row][cluster] * f64::from(found.rows.row(row)[column])).sum()
        };
        let mean = Vec::from_iter((0..19).map(sum).map(|sum: f64| (sum / size) as f32));
        assert_below((f64::from(found_size) / size - 1.0).abs(), 1e-4);
        assert_below(squared_distance(reference.means.row(cluster), &mean).sqrt(), 1e-4);
    }
}

#[test]
fn new_rows_get_two_rounds_of_regressions_that_the_reference_anchors() {
    let reference = Cells::even(700, 19, &[3], 3).corrected().reference;
    let samples = labels(1301, 6, Key(1));
    let (nested, crossed) = (samples.iter().map(|sample| sample / 3).collect(), labels(1301, 4, Key(2)));
    for batches in [vec![vec![0; 1301]], vec![samples.clone()], vec![samples, nested, crossed]] {
        let cells = Cells::new(labels(1301, TYPES, Key(3)), batches, 19, 4);
        let covariates = covariates(&cells.batches);
        let (design, mut expected) = (design(1301, &covariates), cells.rows.clone());
        for _ in 0..2 {
            let memberships = Vec::from_iter((0..1301).map(|row| memberships(&reference, expected.row(row))));
            let (mut total, mut ridges) = (Mat::zeros(1301, 19), vec![1.0; design.ncols()]);
            for (cluster, &size) in reference.sizes.iter().enumerate() {
                let memberships = Vec::from_iter(memberships.iter().map(|row| row[cluster]));
                ridges[0] = f64::from(size);
                total +=
                    shifts(&cells.rows, &design, &memberships, (&ridges, &[]), reference.means.row(cluster));
            }
            expected = subtract(&cells.rows, &total);
        }
        let found = reference.correct(cells.rows.view(), &covariates, Context::default()).unwrap();
        assert_below(distance(&found, &expected), 1e-4 * distance(&cells.rows, &expected));
    }
}
