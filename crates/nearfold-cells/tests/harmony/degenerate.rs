//! Inputs at the edges, bad inputs, and stopping.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use nearfold_cells::harmony::{Covariate, correct};
use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Log, Matrix, Progress, Stage};

use crate::simulate::*;

/// The rows as corrected, and as mapped onto that fit. Both must be finite.
fn fit_and_map(rows: &Matrix, batches: &[Vec<u32>]) -> [Matrix; 2] {
    let fitted = fit(rows, batches);
    let again = fitted.reference.correct(rows.view(), &covariates(batches), Context::default()).unwrap();
    for found in [&fitted.rows, &again] {
        assert_eq!((found.rows(), found.columns()), (rows.rows(), rows.columns()));
        assert!(found.values().iter().all(|value| value.is_finite()));
    }
    [fitted.rows, again]
}

#[test]
fn tiny_inputs_are_not_spread_out() {
    for (rows, columns) in [2, 3, 5, 61].into_iter().flat_map(|rows| [(rows, 1), (rows, 2), (rows, 40)]) {
        for batches in [2, rows] {
            let cells = Cells::even(rows, columns, &[batches], 1);
            for found in fit_and_map(&cells.rows, &cells.batches) {
                assert_below(spread(&found), 1.1 * spread(&cells.rows));
            }
        }
    }
}

#[test]
fn rows_with_nothing_to_correct_stay_where_they_are() {
    let equal = [0.0, 0.1, -3e38].map(|value| Matrix::from_fn(200, 3, |_, _| value));
    let few = [(0, 3), (1, 3), (4, 0)]
        .map(|(rows, columns)| Matrix::from_fn(rows, columns, |_, column| column as f32));
    for rows in equal.into_iter().chain(few) {
        assert!(fit_and_map(&rows, &[labels(rows.rows(), 2, Key(1))]).iter().all(|found| *found == rows));
    }
    let rows = Cells::even(500, 8, &[1], 2).rows;
    for batches in [vec![], vec![vec![0; 500]]] {
        fit_and_map(&rows, &batches).iter().for_each(|found| assert_below(distance(found, &rows), 1e-4));
    }
}

#[test]
fn rows_at_the_centre_have_no_direction_and_stay_there() {
    let rows = Matrix::from_fn(300, 2, |row, column| [[0.0, 0.0], [1.0, 2.0], [-1.0, -2.0]][row % 3][column]);
    let batches = Vec::from_iter((0..300).map(|row| row % 2));
    let [fitted, _] = fit_and_map(&rows, &[batches]);
    assert_below(distance(&fitted, &rows), 1e-4);
}

#[test]
fn the_result_scales_with_the_input() {
    let cells = Cells::even(500, 8, &[3], 3);
    let expected = fit_and_map(&cells.rows, &cells.batches);
    for factor in [2f32.powi(-125), 2f32.powi(-70), 2f32.powi(70), 2f32.powi(124)] {
        let scaled = |rows: &Matrix| Matrix::from_fn(500, 8, |row, column| factor * rows.row(row)[column]);
        for (found, expected) in fit_and_map(&scaled(&cells.rows), &cells.batches).iter().zip(&expected) {
            assert_below(distance(found, &scaled(expected)), 1e-4 * f64::from(factor));
        }
    }
}

#[test]
fn the_largest_values_and_diversity_give_finite_rows() {
    let cells = Cells::even(300, 3, &[3], 4);
    fit_and_map(
        &Matrix::from_fn(300, 3, |row, column| f32::MAX.copysign(cells.rows.row(row)[column])),
        &cells.batches,
    );
    let found = correct(cells.rows.view(), &covariates(&cells.batches), f32::MAX, Key(1), Context::default());
    assert_below(spread(&found.unwrap().rows), 2.0 * spread(&cells.rows));
}

#[test]
fn thousands_of_small_batches_are_not_made_worse() {
    let cells = Cells::even(8000, 10, &[2000], 5);
    assert_below(cells.shift_left(&cells.corrected().rows), 1.0);
}

#[test]
fn bad_input_is_named() {
    let message = |value: f32, batches: &[u32], diversity| {
        let (rows, covariate) = (Matrix::from_fn(3, 2, |_, _| value), Covariate { batches, count: 2 });
        correct(rows.view(), &[covariate], diversity, Key(1), Context::default()).err().unwrap().to_string()
    };
    assert_eq!(message(1.0, &[0, 1], 2.0), "there are 3 rows, but 2 batch labels");
    assert_eq!(message(1.0, &[0, 1, 2], 2.0), "row 2 is in batch 2, but there are only 2 batches");
    assert_eq!(message(1.0, &[0, 1, 1], -1.0), "diversity is -1, but it must be a finite number, 0 or more");
    assert!(message(f32::NAN, &[0, 1, 1], 2.0).contains("not finite, at row 0, column 0"));
}

#[test]
fn progress_rises_to_the_end_and_can_stop_the_work() {
    let cells = Cells::even(500, 8, &[3], 6);
    let run = |stop_at: f64| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let log = Log::new(Some(Arc::new(move |progress: Progress| {
            record.lock().unwrap().push(progress.fraction);
            if progress.fraction > stop_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })));
        let found =
            correct(cells.rows.view(), &covariates(&cells.batches), 2.0, Key(1), log.context(Stage::Harmony));
        (found.err(), seen.lock().unwrap().clone())
    };
    let (error, seen) = run(2.0);
    assert!(error.is_none() && seen.is_sorted() && seen.last() == Some(&1.0));
    let (error, seen) = run(0.05);
    assert_eq!(error, Some(Error::Cancelled));
    assert_below(*seen.last().unwrap(), 0.1);
}
