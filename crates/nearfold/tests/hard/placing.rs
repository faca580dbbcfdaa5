//! New rows, however they are batched.

use nearfold::{
    Engine, Input, Inputs, Matrix, Metric, Model, SearchMethod, SearchOptions, SparseMatrix, UmapOptions,
};

use crate::common::{bits, blobs, distance, purity, searching};
use crate::harness::On;
use crate::{changed, picked};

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

pub fn novelty_sees_a_column_that_was_constant(on: &On) {
    let rows = on.size(100, 300, 3000);
    let all = changed(&blobs(rows + 20, 12, 4), |_, column, value| match column {
        0 => 0.0,
        1 => 1.7e9,
        _ => value,
    });
    let (fitted, usual) = (picked(&all, rows, |row| row), picked(&all, 20, |row| rows + row));
    let odd = changed(&usual, |row, column, value| if column == row % 2 { 1e6 } else { value });
    let (sparse, new) = (SparseMatrix::from_dense(fitted.view()), SearchOptions::new);
    let searches =
        [new().standardize(true), new().pca(5), new().standardize(true).pca(5).metric(Metric::Cosine)];
    for (search, data) in
        searches.iter().flat_map(|search| [(search, Input::from(&fitted)), (search, (&sparse).into())])
    {
        let map = on.engine().umap(data, &UmapOptions::new().epochs(2).search(search.clone())).unwrap();
        let model = Model::from_bytes(&on.engine().model(data, &map).unwrap().to_bytes()).unwrap();
        let [usual, odd] = [&usual, &odd].map(|rows| on.engine().transform(&model, rows).unwrap());
        assert!((0.6..1.6).contains(&median(usual.novelty())), "{search:?}: {:?}", usual.novelty());
        assert!(odd.novelty().iter().all(|&score| score > 1000.0), "{search:?}: {:?}", odd.novelty());
    }
}

pub fn novelty_is_near_1_when_every_fitted_row_repeats(on: &On) {
    let distinct = on.size(40, 100, 200);
    let all = changed(&blobs(distinct + 20, 12, 2), |_, _, value| 100.0 * value);
    let (fitted, new) =
        (picked(&all, 20 * distinct, |row| row % distinct), picked(&all, 20, |row| distinct + row));
    let between = |rows: &Matrix| {
        Matrix::from_fn(rows.rows(), fitted.rows(), |a, b| distance(rows.row(a), fitted.row(b)) as f32)
    };
    let distances = [&fitted, &new].map(between);
    for (inputs, new) in
        [(Inputs::new(&fitted), &new), (Inputs::from_distances(&distances[0]), &distances[1])]
    {
        let map = on.engine().umap(inputs, &UmapOptions::new().epochs(30)).unwrap();
        let model = Model::from_bytes(&on.engine().model(inputs, &map).unwrap().to_bytes()).unwrap();
        assert_eq!(model.layout(), map.layout());
        let placed = on.engine().transform(&model, new).unwrap();
        assert!((0.8..1.25).contains(&median(placed.novelty())), "{:?}", placed.novelty());
        assert!(purity(placed.layout(), 2) == 1.0);
    }
}

fn median(scores: &[f32]) -> f32 {
    *scores.to_vec().select_nth_unstable_by(scores.len() / 2, f32::total_cmp).1
}

/// The back end preprocesses new rows, and may round them differently from the model's stored ones.
pub fn preprocessing_keeps_fitted_rows_in_place_and_batches_alike(on: &On) {
    // Each back end's approximate index misses other neighbours, which would hide what preprocessing does to novelty.
    let (count, search) = (on.size(60, 300, 30_000), || searching(SearchMethod::Exact));
    let data = blobs(count + 20, 12, 4);
    let fitted = picked(&data, count, |row| row);
    for search in [
        search().arcsinh(vec![30.0]).standardize(true).pca(5).metric(Metric::Cosine),
        search().pca(5).metric(Metric::InnerProduct),
    ] {
        let map = Engine::new().umap(&fitted, &UmapOptions::new().epochs(30).search(search)).unwrap();
        let model = on.engine().model(&fitted, &map).unwrap();
        let placed = on.engine().transform(&model, &data).unwrap();
        assert!(bits(&placed.layout().values()[..2 * count]) == bits(map.layout().values()));
        let last = on.engine().transform(&model, data.view().slice(count + 19..count + 20)).unwrap();
        assert_eq!(last.layout().row(0), placed.layout().row(count + 19));
        let on_cpu = Engine::new().transform(&model, &data).unwrap();
        assert!(placed.novelty().iter().zip(on_cpu.novelty()).all(|(own, cpu)| (own - cpu).abs() < 0.05));
    }
}

/// Its rounding errors exceed the distances between the other rows.
pub fn a_far_fitted_row_keeps_its_place(on: &On) {
    let near = blobs(on.size(60, 300, 30_000), 12, 4);
    let data = changed(&near, |row, _, value| if row % 29 == 7 && row < 90 { 1e7 * value } else { value });
    let options = UmapOptions::new().epochs(30).search(SearchOptions::new().pca(5));
    let map = Engine::new().umap(&data, &options).unwrap();
    let placed = on.engine().transform(&on.engine().model(&data, &map).unwrap(), &data).unwrap();
    assert!(bits(placed.layout().values()) == bits(map.layout().values()));
}
