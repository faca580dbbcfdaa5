//! Batches mix, and cell types do not.

use nearfold_cells::harmony::correct;
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix};

use crate::simulate::*;

#[test]
fn batches_mix_and_types_stay_apart() {
    let cells = Cells::even(3000, 30, &[3], 1);
    let found = cells.corrected();
    assert_below(0.95, nearest_agrees(&cells.rows, &cells.batches[0]));
    assert_below(nearest_agrees(&found.rows, &cells.batches[0]), 0.45);
    assert_below(0.99, nearest_agrees(&found.rows, &cells.types));
    assert_below(cells.shift_left(&found.rows), 0.25);
    assert!(found.iterations < 10, "the rounds did not settle");
}

#[test]
fn diversity_joins_batches_that_would_keep_to_their_own_clusters() {
    let cells = Cells::even(2000, 30, &[2], 2).with_shifts_times(1.3);
    let left = |diversity| {
        let found =
            correct(cells.rows.view(), &covariates(&cells.batches), diversity, Key(7), Context::default());
        cells.shift_left(&found.unwrap().rows)
    };
    assert_below(0.5, left(0.0));
    assert_below(left(2.0), 0.25);
}

#[test]
fn a_type_of_one_batch_stays_apart() {
    for rows in [2000, 30_000] {
        let (types, mut batches) = (labels(rows, TYPES, Key(3)), labels(rows, 2, Key(4)));
        (0..rows).filter(|&row| types[row] < 2).for_each(|row| batches[row] = types[row]);
        let cells = Cells::new(types, vec![batches], 30, 3);
        let found = cells.corrected().rows;
        let means =
            |rows| Vec::from_iter((0..TYPES as u32).map(|kind| mean(rows, |row| cells.types[row] == kind)));
        let (before, after) = (means(&cells.truth), means(&found));
        for (alone, other) in (0..2).flat_map(|alone| (alone + 1..TYPES).map(move |other| (alone, other))) {
            let gap = |means: &[Vec<f32>]| squared_distance(&means[alone], &means[other]).sqrt();
            assert_below(0.85 * gap(&before), gap(&after));
        }
        let shared = |batch| mean(&found, |row| cells.types[row] == 4 && cells.batches[0][row] == batch);
        assert_below(squared_distance(&shared(0), &shared(1)).sqrt(), 2.0);
    }
}

/// As in the components of one cell type, where each of a few cells has a direction of its own.
#[test]
fn a_few_far_rows_lend_their_batches_no_effect() {
    let mut rows = Cells::new(vec![0; 200], Vec::new(), 30, 1).rows;
    (0..30).for_each(|row| rows.values_mut()[row * 31] += 60.0);
    let found = fit(&rows, &[labels(200, 2, Key(2))]).rows;
    let [before, after] = [&rows, &found].map(|rows| rows.view().slice(30..200).to_matrix());
    // Unshrunk effects move the other rows by more than their whole spread.
    assert_below(distance(&before, &after), 0.25 * spread(&before));
}

#[test]
fn crossed_nested_and_repeated_covariates_are_all_removed() {
    let (types, samples) = (labels(4000, TYPES, Key(1)), labels(4000, 4, Key(2)));
    let nested = Vec::from_iter(samples.iter().map(|sample| sample / 2));
    for second in [labels(4000, 3, Key(3)), nested, samples.clone()] {
        // Together the shifts are as long as one covariate's. At full length they rival the gaps between types.
        let cells = Cells::new(types.clone(), vec![samples.clone(), second], 30, 4).with_shifts_times(0.7);
        assert_below(cells.shift_left(&cells.corrected().rows), 0.15);
    }
}

#[test]
fn uncentred_markers_are_corrected_where_they_lie() {
    for columns in [5, 16, 37, 128] {
        let cells = Cells::even(2000, columns, &[3], 5);
        let moved =
            |rows: &Matrix, by: f32| Matrix::from_fn(2000, columns, |row, column| rows.row(row)[column] + by);
        let found = moved(&fit(&moved(&cells.rows, 500.0), &cells.batches).rows, -500.0);
        assert_below(cells.shift_left(&found), 0.4);
        assert_below(distance(&found, &cells.corrected().rows), 0.01 * spread(&cells.rows));
    }
}

#[test]
fn a_small_batch_moves_onto_a_large_one() {
    let batches = Vec::from_iter((0..20_000).map(|row| u32::from(row % 40 == 0)));
    let cells = Cells::new(labels(20_000, TYPES, Key(6)), vec![batches], 20, 6);
    let found = cells.corrected().rows;
    assert_below(cells.shift_left(&found), 0.3);
    let moves = difference(&found, &cells.rows);
    let length =
        |batch| squared_distance(&mean(&moves, |row| cells.batches[0][row] == batch), &[0.0; 20]).sqrt();
    assert_below(length(0), 0.1 * length(1));
}

/// There are enough rows that the clusters come from a sample.
#[test]
fn rows_sorted_by_batch_and_type_are_corrected_alike() {
    let cells = Cells::even(30_000, 12, &[3], 7);
    let mut order = Vec::from_iter(0..30_000u32);
    order.sort_by_key(|&row| (cells.batches[0][row as usize], cells.types[row as usize]));
    let batches = order.iter().map(|&row| cells.batches[0][row as usize]).collect();
    let (sorted, found) = (fit(&cells.rows.view().select(&order), &[batches]).rows, cells.corrected().rows);
    assert_below(cells.shift_left(&found), 0.25);
    assert_below(distance(&sorted, &found.view().select(&order)), 0.1 * distance(&found, &cells.rows));
}

/// There are several waves of pieces, and one group is sampled.
#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let mut cells = Cells::even(20_000, 10, &[150, 2], 8);
    cells.batches.iter_mut().for_each(|batches| batches[3000..].fill(0));
    let [one, three] = [1, 3].map(|threads| {
        pool(threads).install(|| {
            let found = cells.corrected();
            let again =
                found.reference.correct(cells.rows.view(), &covariates(&cells.batches), Context::default());
            (found.rows, found.reference, again.unwrap())
        })
    });
    assert!(one == three);
}
