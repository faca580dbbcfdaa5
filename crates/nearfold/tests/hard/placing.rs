//! New rows, however they are batched.

use nearfold::{Matrix, Metric, Model, SearchMethod, SearchOptions};

use crate::common::{bits, blobs, purity, searching};
use crate::harness::On;
use crate::picked;

/// A model of each method, whose search has an index where the back end offers one for new rows.
fn models(on: &On, fitted: &Matrix) -> [Model; 2] {
    let options = on.size(on.brief(), on.usual(), on.usual()).search(searching(SearchMethod::Approximate));
    on.maps(fitted, &options).map(|map| on.engine().model(fitted, &map).unwrap())
}

pub fn a_place_does_not_depend_on_its_batch(on: &On) {
    let (fitted, new) = on.size((300, 37), (600, 211), (30_000, 20_011));
    let data = blobs(fitted + new, 12, 4);
    let rows = picked(&data, new, |row| fitted + row);
    for model in models(on, &picked(&data, fitted, |row| row)) {
        let (before, method) = (model.to_bytes(), model.method());
        let together = on.engine().transform(&model, &rows).unwrap();
        assert!(purity(together.layout(), 4) >= 0.99, "{method}");
        // The number of rows is prime, so any stride shuffles them.
        for (count, stride) in [(new, 17), (new / 3, 3), (1, 1)] {
            let source = |row: usize| (5 + row * stride) % new;
            let batch = on.engine().transform(&model, &picked(&rows, count, source)).unwrap();
            let expected = picked(together.layout(), count, source);
            assert!(bits(batch.layout().values()) == bits(expected.values()), "{method}, {count} rows");
            assert!((0..count).all(|row| batch.novelty()[row] == together.novelty()[source(row)]));
        }
        assert!(model.to_bytes() == before, "{method}");
    }
}

/// A row that was fitted twice gets the place of its first copy.
pub fn fitted_rows_get_their_fitted_places(on: &On) {
    let distinct = on.size(120, 600, 30_000);
    let fitted = picked(&blobs(distinct, 12, 4), distinct + 10, |row| row % distinct);
    for model in models(on, &fitted) {
        let placed = on.engine().transform(&model, &fitted).unwrap();
        let expected = picked(model.layout(), fitted.rows(), |row| row % distinct);
        assert!(bits(placed.layout().values()) == bits(expected.values()), "{}", model.method());
    }
}

/// Under the inner product, a new row may be nearer than usual by more than `f32` holds.
pub fn novelty_is_finite_where_the_usual_distance_is_tiny(on: &On) {
    let fitted = Matrix::from_fn(2, 2, |row, column| [[1.0, 0.0], [1e-36, 1.0]][row][column]);
    for map in on.maps(&fitted, &on.brief().search(SearchOptions::new().metric(Metric::InnerProduct))) {
        let model = on.engine().model(&fitted, &map).unwrap();
        let placed = on.engine().transform(&model, &Matrix::from_fn(1, 2, |_, _| 1e6)).unwrap();
        assert_eq!(placed.novelty(), [f32::MIN]);
    }
}
