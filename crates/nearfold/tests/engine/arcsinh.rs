//! Arcsinh as the first step of preprocessing.

use nearfold::{Error, EvaluateOptions, Input, Landmarks, Model, PcaOptions, SparseMatrix};

use super::*;

const COFACTORS: [f32; 4] = [5.0, 0.0, 150.0, 0.5];

/// Raw intensities with some zeros, and the same rows transformed by hand.
fn rows() -> (Matrix, Matrix) {
    let base = blobs(130, 4, 3);
    let raw = Matrix::from_fn(130, 4, |row, column| base.row(row)[column].max(0.0).powi(3));
    let transformed =
        Matrix::from_fn(130, 4, |row, column| match (raw.row(row)[column], COFACTORS[column]) {
            (value, 0.0) => value,
            (value, cofactor) => (f64::from(value) / f64::from(cofactor)).asinh() as f32,
        });
    (raw, transformed)
}

#[test]
fn a_map_and_its_model_are_those_of_the_transformed_rows() {
    let (raw, transformed) = rows();
    let sparse = [&raw, &transformed].map(|rows| SparseMatrix::from_dense(rows.view()));
    let new = |rows: &Matrix| Matrix::from_fn(9, 4, |row, column| rows.row(row + column % 2)[column]);
    let inputs: [(Input<'_>, Input<'_>); 2] =
        [((&raw).into(), (&transformed).into()), ((&sparse[0]).into(), (&sparse[1]).into())];
    for (raw_input, transformed_input) in inputs {
        for (search, landmarks) in [
            (SearchOptions::new(), None),
            (SearchOptions::new().standardize(true).pca(3), Some(Landmarks::Count(70))),
        ] {
            let fit = |rows: Input<'_>, search| {
                let map = engine().umap(rows, &short_umap().search(search).landmarks(landmarks)).unwrap();
                (
                    Model::from_bytes(&engine().model(rows, &map).unwrap().to_bytes()).unwrap(),
                    map.into_layout(),
                )
            };
            let (plain, expected) = fit(transformed_input, search.clone());
            let (model, layout) = fit(raw_input, search.arcsinh(COFACTORS.to_vec()));
            assert_eq!(
                (bits(layout.values()), model.arcsinh()),
                (bits(expected.values()), Some(&COFACTORS[..]))
            );
            let placed = engine().transform(&model, &new(&raw)).unwrap();
            assert_eq!(placed.layout(), engine().transform(&plain, &new(&transformed)).unwrap().layout());
        }
    }
}

#[test]
fn components_and_scores_are_those_of_the_transformed_rows() {
    let (raw, transformed) = rows();
    let found = engine().pca(&raw, &PcaOptions::new().arcsinh(COFACTORS.to_vec())).unwrap();
    let expected = engine().pca(&transformed, &PcaOptions::new()).unwrap();
    assert_eq!((found.scores(), found.mean()), (expected.scores(), expected.mean()));
    let score =
        |rows: &Matrix, options| engine().evaluate(rows, expected.scores(), &options).unwrap().per_row;
    assert_eq!(
        score(&raw, EvaluateOptions::new().arcsinh(COFACTORS.to_vec())),
        score(&transformed, EvaluateOptions::new())
    );
}

#[test]
fn an_origin_is_added_back_before_the_arcsinh_and_kept_in_other_columns() {
    let (raw, origin) = (Matrix::from_fn(50, 2, |row, column| (row * row + column) as f32), [1024.0, 1e12]);
    let shifted = Matrix::from_fn(50, 2, |row, column| raw.row(row)[column] - [1024.0, 0.0][column]);
    let options = PcaOptions::new().arcsinh(vec![5.0, 0.0]);
    let found = engine().pca(shifted.view().with_origin(&origin).unwrap(), &options).unwrap();
    let expected = engine().pca(&raw, &options).unwrap();
    assert_eq!(
        (found.scores(), found.mean()),
        (expected.scores(), &[expected.mean()[0], expected.mean()[1] + 1e12][..])
    );
}

#[test]
fn cofactors_must_fit_the_columns() {
    for cofactors in [vec![], vec![5.0; 3], vec![-1.0], vec![f32::NAN]] {
        let outcome = engine().umap(&rows().0, &short_umap().search(SearchOptions::new().arcsinh(cofactors)));
        assert!(matches!(outcome, Err(Error::Option { name: "arcsinh", .. })), "{outcome:?}");
    }
}
