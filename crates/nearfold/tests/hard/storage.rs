//! The same rows give the same answer, whether they are dense, sparse or streamed.

use nearfold::{
    Engine, Input, KnnOptions, Landmarks, Matrix, Metric, Model, Neighbors, PcaOptions, SearchOptions,
    SparseMatrix,
};
use nearfold_core::random::Key;

use crate::changed;
use crate::common::{METRICS, blobs, cloud, purity};
use crate::harness::{On, assert_warns};
use crate::scores::{Quality, sheet};

#[track_caller]
fn assert_same_distances(found: &Neighbors, expected: &Neighbors, what: &str) {
    let pairs = found.all_distances().iter().zip(expected.all_distances());
    let wrong = pairs.filter(|&(a, b)| !(-1e-3..=1e-3).contains(&((a - b) / b.abs().max(1e-30)))).count();
    assert_eq!(wrong, 0, "{what}: of {} distances", expected.all_distances().len());
}

fn knn<'a>(engine: &Engine, rows: impl Into<Input<'a>>, search: &SearchOptions) -> Neighbors {
    engine.knn(rows, &KnnOptions::new().k(5).search(search.clone())).unwrap().into_neighbors()
}

pub fn a_huge_sparse_column_leaves_the_neighbours(on: &On) {
    let thin = changed(&cloud(on.size(100, 300, 3000), 20), |_, _, value| (16.0 * value).max(0.0));
    for period in [1, 3] {
        let dense =
            changed(&thin, |row, column, value| if column == 2 && row % period == 0 { 1.7e9 } else { value });
        let sparse = SparseMatrix::from_dense(dense.view());
        for metric in [Metric::Euclidean, Metric::Manhattan, Metric::Cosine] {
            let search = SearchOptions::new().metric(metric);
            let what = format!("{metric}, in every {period} rows");
            assert_same_distances(
                &knn(&on.engine(), &sparse, &search),
                &knn(&Engine::new(), &dense, &search),
                &what,
            );
        }
    }
}

pub fn far_rows_leave_the_components_in_any_storage(on: &On) {
    let rows = on.size(300, 500, 6000);
    let clean = changed(&sheet(rows, 12), |_, _, value| value.max(0.0));
    let dense = Matrix::from_fn(rows + 3, 12, |row, column| match row.checked_sub(rows) {
        Some(far) => 99_999.0 * f32::from(column == far),
        None => clean.row(row)[column],
    });
    let sparse = SparseMatrix::from_dense(dense.view());
    for search in &[SearchOptions::new().pca(3), SearchOptions::new()][..on.size(1, 2, 2)] {
        let options = on.usual().search(search.clone());
        let whole = on.maps(&dense, &options);
        let tight = on.engine().device_memory_limit(whole[0].report().memory.device_layout_bytes);
        let streamed = tight.tsne(&dense, &options.tsne).unwrap();
        let others = on.maps(&sparse, &options);
        for (map, whole) in others.iter().zip(&whole).chain([(&streamed, &whole[0])]) {
            let what = format!("{}, {search:?}", map.report().method);
            Quality::of(&clean, map).assert_as_good_as(Quality::of(&clean, whole), &what);
            if map.report().pca.is_some() {
                assert_warns(map.report(), "far from the rest");
            }
        }
    }
}

/// Column `c` of `narrow` becomes column `c · stride`.
fn widened(narrow: &Matrix, stride: u32, columns: usize) -> SparseMatrix {
    let (offsets, indices, values) = SparseMatrix::from_dense(narrow.view()).into_parts();
    SparseMatrix::new(offsets, indices.iter().map(|column| column * stride).collect(), values, columns)
        .unwrap()
}

pub fn memory_follows_the_columns_that_are_used(on: &On) {
    let narrow = changed(&blobs(on.size(60, 200, 2000), 12, 3), |_, _, value| value.max(0.0));
    let (wide, engine) = (widened(&narrow, 300_000_000, 4_000_000_000), on.engine().memory_limit(64 << 20));
    for search in [SearchOptions::new().pca(5), SearchOptions::new().pca(20), SearchOptions::new()] {
        let options = on.brief().search(search).with_umap(|umap| umap.landmarks(Landmarks::Share(0.8)));
        for map in options.fit(&engine, (&wide).into()) {
            assert!(purity(map.unwrap().layout(), 3) >= 0.95);
        }
    }
    let wide = widened(&narrow, 1000, 100_000);
    let [wide, narrow] =
        [Input::from(&wide), (&narrow).into()].map(|rows| engine.pca(rows, &PcaOptions::new()).unwrap());
    for column in 0..12 {
        assert!((wide.mean()[column * 1000] - narrow.mean()[column]).abs() < 1e-5);
        assert!((wide.loadings().row(column * 1000)[0] - narrow.loadings().row(column)[0]).abs() < 1e-3);
    }
}

/// Those columns still count in their distances.
pub fn new_rows_may_use_columns_that_the_fit_did_not(on: &On) {
    const COLUMNS: usize = 70_000;
    let value = |row: usize, column: usize| Key(7).child(row as u64).signed_unit(column as u64).max(0.0);
    let fitted = widened(&Matrix::from_fn(30, 10, value), 5000, COLUMNS);
    let new = widened(&Matrix::from_fn(4, 14, |row, column| value(100 + row, column)), 5000, COLUMNS);
    for metric in METRICS {
        let options = KnnOptions::new().k(3).search(SearchOptions::new().metric(metric));
        let found = on.engine().knn_query(&fitted, &new, &options).unwrap();
        let dense =
            Engine::new().knn_query(&fitted.view().to_dense(), &new.view().to_dense(), &options).unwrap();
        assert_same_distances(found.neighbors(), dense.neighbors(), &metric.to_string());
    }
    let model = on.engine().model(&fitted, &on.maps(&fitted, &on.brief())[0]).unwrap();
    let reopened = Model::from_bytes(&model.to_bytes()).unwrap();
    let [before, after] =
        [model, reopened].map(|model| on.engine().transform(&model, &new).unwrap().into_layout());
    assert_eq!(before, after);
}
