//! Columns far from 0, such as timestamps, and columns that swamp the others.

use nearfold::{
    Engine, EvaluateOptions, Input, KnnOptions, Landmarks, Matrix, MatrixView, Metric, Model, PcaOptions,
    SearchOptions, SparseMatrix, UmapOptions, choose_origin,
};

use crate::common::cloud;

const ROWS: usize = 300;
const EPOCH: f64 = 1.7e9;

/// Seconds over ten minutes, and two measurements.
fn exact(row: usize, column: usize) -> f64 {
    let noise = f64::from(cloud(row + 1, 3).row(row)[column]);
    if column == 0 { EPOCH + 300.0 * noise } else { 100.0 * noise }
}

fn around(origin: &[f64], rows: std::ops::Range<usize>) -> Matrix {
    Matrix::from_fn(rows.len(), 3, |row, column| (exact(rows.start + row, column) - origin[column]) as f32)
}

fn shifted<'a>(values: &'a Matrix, origin: &'a [f64]) -> MatrixView<'a> {
    values.view().with_origin(origin).unwrap()
}

#[test]
fn a_model_keeps_the_origin_and_moves_new_rows_to_it() {
    let (engine, origin) = (Engine::new().threads(2), choose_origin(ROWS, 3, exact).unwrap());
    assert!((origin[0] - EPOCH).abs() < 300.0 && origin[1..] == [0.0; 2]);
    let (fitted, new) = (around(&origin, 0..ROWS), around(&origin, ROWS..ROWS + 20));
    let sparse = SparseMatrix::from_dense(fitted.view());
    let short = UmapOptions::new().epochs(20);
    for (data, plain, options) in [
        (Input::from(shifted(&fitted, &origin)), Input::from(&fitted), short.clone()),
        (shifted(&fitted, &origin).into(), (&fitted).into(), short.clone().landmarks(Landmarks::Share(0.5))),
        (sparse.view().with_origin(&origin).unwrap().into(), (&sparse).into(), short),
    ] {
        let [map, plain_map] = [data, plain].map(|data| engine.umap(data, &options).unwrap());
        assert_eq!(map.layout(), plain_map.layout());
        let model = Model::from_bytes(&engine.model(data, &map).unwrap().to_bytes()).unwrap();
        assert_eq!(model.origin(), Some(&origin[..]));
        let expected = engine.transform(&engine.model(plain, &plain_map).unwrap(), &new).unwrap();
        assert_eq!(engine.transform(&model, shifted(&new, &origin)).unwrap().layout(), expected.layout());

        let other = [origin[0] + 512.0, 0.0, 0.0];
        let elsewhere = engine.transform(&model, shifted(&around(&other, ROWS..ROWS + 20), &other)).unwrap();
        assert!(elsewhere.novelty().iter().zip(expected.novelty()).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}

#[test]
fn results_are_those_of_the_original_values() {
    let (engine, origin) = (Engine::new().threads(2), choose_origin(ROWS, 3, exact).unwrap());
    let (values, rounded) = (around(&origin, 0..ROWS), around(&[0.0; 3], 0..ROWS));
    let data = shifted(&values, &origin);
    let mean = (0..ROWS).map(|row| exact(row, 0)).sum::<f64>() / ROWS as f64;
    assert!((engine.pca(data, &PcaOptions::new()).unwrap().mean()[0] - mean).abs() < 1e-3);

    let cosine = SearchOptions::new().metric(Metric::Cosine);
    assert!(!cosine.ignores_shift() && cosine.clone().pca(2).ignores_shift());
    let [lists, expected] = [data, rounded.view()]
        .map(|data| engine.knn(data, &KnnOptions::new().search(cosine.clone())).unwrap());
    assert_eq!(lists.neighbors(), expected.neighbors());

    let scores = engine.evaluate(data, &values, &EvaluateOptions::new()).unwrap();
    assert!(scores.neighborhoods.iter().all(|scores| scores.preservation == 1.0));
    assert!(values.view().with_origin(&[0.0; 2]).is_err());
}

#[test]
fn a_column_that_swamps_the_others_is_named() {
    let (engine, noise) = (Engine::new().threads(2), cloud(ROWS, 4));
    let report =
        |data: &Matrix, search| engine.knn(data, &KnnOptions::new().search(search)).unwrap().report().clone();
    let with_ids =
        Matrix::from_fn(ROWS, 4, |row, column| if column == 2 { row as f32 } else { noise.row(row)[column] });
    let mut named = report(&with_ids, SearchOptions::new());
    assert_eq!(named.dominant_column, Some(2));
    named.name_columns(&["a", "b", "serial", "d"].map(String::from));
    assert!(
        named.warnings[0].to_string().starts_with("column \"serial\" has 99.9% of the variance"),
        "{:?}",
        named.warnings
    );

    // One far value leaves the other rows' distances alone.
    let mut with_typo = noise.clone();
    with_typo.values_mut()[6] = 1e7;
    for (data, standardize) in [(&with_ids, true), (&noise, false), (&with_typo, false)] {
        assert_eq!(report(data, SearchOptions::new().standardize(standardize)).dominant_column, None);
    }
}
