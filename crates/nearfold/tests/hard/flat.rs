//! Rows and columns that do not vary.

use nearfold::{Input, KnnOptions, Matrix, Metric, SearchMethod, SearchOptions, SparseMatrix};

use crate::changed;
use crate::common::{blobs, cloud, purity, searching};
use crate::harness::{On, assert_warns};
use crate::sweep::assert_all_finite;

pub fn equal_rows_are_embedded_with_a_warning(on: &On) {
    let many = on.size(100, 300, 6000);
    for (rows, columns, value) in [(2, 3, 1.0), (many, 4, 0.0), (many, 200, 0.1)] {
        let data = Matrix::from_fn(rows, columns, |_, column| value * column as f32);
        assert_all_finite(on, &data);
        for map in on.maps(&data, &on.brief()) {
            assert_warns(map.report(), "every row is the same");
        }
    }
}

pub fn constant_columns_change_nothing(on: &On) {
    let clean = blobs(on.size(120, 300, 3000), 12, 3);
    let padded = |constant| {
        Matrix::from_fn(clean.rows(), 15, |row, column| *clean.row(row).get(column).unwrap_or(&constant))
    };
    for constant in [0.0, 1e6] {
        assert_all_finite(on, &padded(constant));
    }
    for map in on.maps(&padded(1e6), &on.usual().search(SearchOptions::new().standardize(true))) {
        assert_warns(map.report(), "3 columns are constant");
        assert!(purity(map.layout(), 3) >= 0.99, "{}", map.report().method);
    }
}

/// Such rows are at distance 0 from each other and 1 from the rest, however they are stored and searched.
pub fn rows_without_a_direction_follow_one_rule(on: &On) {
    let sizes: &[usize] = on.size(&[20, 300], &[20, 300, 5000], &[20, 300, 5000, 100_000]);
    for (&rows, (metric, level)) in sizes
        .iter()
        .flat_map(|rows| [(Metric::Cosine, 0.0), (Metric::Correlation, 0.5)].map(|kind| (rows, kind)))
    {
        let flat = [3, 7, 11];
        let data = changed(
            &blobs(rows, 24, 4),
            |row, _, value| {
                if flat.contains(&row) { level * row as f32 } else { value }
            },
        );
        let sparse = SparseMatrix::from_dense(data.view());
        let ways = [
            (Input::from(&data), SearchMethod::Exact),
            (Input::from(&data), SearchMethod::Approximate),
            (Input::from(&sparse), SearchMethod::Exact),
        ];
        // Sparse rows take time in proportion to the square of their number.
        for &(input, method) in &ways[..if rows > 300 { 2 } else { 3 }] {
            let options = KnnOptions::new().k(4).search(searching(method).metric(metric));
            let knn = on.engine().knn(input, &options).unwrap();
            assert_warns(knn.report(), "3 rows are");
            assert_eq!(knn.neighbors().indices(7)[..2], [3, 11], "{rows} rows, {metric}, {method}");
            let found = knn.neighbors().distances(7);
            let follows =
                found.iter().zip([0.0, 0.0, 1.0, 1.0]).all(|(found, rule)| (found - rule).abs() < 1e-5);
            assert!(follows, "{rows} rows, {metric}, {method}: {found:?}");
        }
        for map in on.maps(&data, &on.brief().search(SearchOptions::new().metric(metric))) {
            assert_warns(map.report(), "3 rows are");
        }
    }
}

pub fn mostly_zero_rows(on: &On) {
    let data = cloud(on.size(150, 300, 6000), 4);
    assert_all_finite(on, &changed(&data, |row, _, value| if row % 50 == 7 { value } else { 0.0 }));
}
