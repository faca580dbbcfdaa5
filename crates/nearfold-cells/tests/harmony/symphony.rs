//! New rows land among the fitted ones.

use nearfold_cells::harmony::Reference;
use nearfold_core::{Context, Error, Matrix, Result};

use crate::simulate::*;

fn map(reference: &Reference, cells: &Cells) -> Result<Matrix> {
    reference.correct(cells.rows.view(), &covariates(&cells.batches), Context::default())
}

#[test]
fn a_new_batch_lands_with_its_types_and_mixes() {
    let (old, new) = (Cells::even(2000, 30, &[2], 1), Cells::even(1000, 30, &[1], 2));
    let fitted = old.corrected();
    let pooled =
        |rows: &Matrix| Matrix::new([rows.values(), fitted.rows.values()].concat(), 3000, 30).unwrap();
    let (found, is_new) =
        (pooled(&map(&fitted.reference, &new).unwrap()), [&[1; 1000][..], &[0; 2000]].concat());
    assert_below(0.95, nearest_agrees(&pooled(&new.rows), &is_new));
    assert_below(nearest_agrees(&found, &is_new), 0.42);
    assert_below(0.99, nearest_agrees(&found, &[new.types, old.types].concat()));
}

#[test]
fn the_fitted_rows_land_near_their_corrected_places() {
    let cells = Cells::even(3000, 30, &[3], 3);
    let fitted = cells.corrected();
    let again = map(&fitted.reference, &cells).unwrap();
    assert_below(distance(&again, &fitted.rows), 0.2 * distance(&cells.rows, &fitted.rows));
}

#[test]
fn a_row_alone_in_its_batch_is_not_moved_for_that_batch() {
    let reference = Cells::even(600, 10, &[2], 4).corrected().reference;
    let mut new = Cells::even(200, 10, &[1], 5);
    new.batches[0][17] = 1;
    let found = map(&reference, &new).unwrap();
    assert_eq!(found.row(17), new.rows.row(17));
    assert_ne!(found.row(18), new.rows.row(18));

    new.batches = vec![vec![0; 200]];
    let shared = map(&reference, &new).unwrap();
    new.batches.push((0..200).collect());
    assert_below(distance(&map(&reference, &new).unwrap(), &shared), 1e-4);
}

#[test]
fn other_columns_and_damaged_references_are_refused() {
    let cells = Cells::even(100, 4, &[2], 6);
    let reference = cells.corrected().reference;
    let error = map(&reference, &Cells::even(100, 5, &[2], 6)).unwrap_err();
    assert_eq!(error.to_string(), "the new rows have 5 columns, but 4 were corrected");
    let damages: [fn(&mut Reference); 5] = [
        |it| it.sizes.truncate(1),
        |it| it.sizes[0] = -1.0,
        |it| it.centre[0] = f32::NAN,
        |it| it.centroids.values_mut()[0] = 9.0,
        |it| it.means.values_mut()[0] = f32::INFINITY,
    ];
    for damage in damages {
        let mut damaged = reference.clone();
        damage(&mut damaged);
        assert!(matches!(map(&damaged, &cells), Err(Error::Model(_))));
    }
}
