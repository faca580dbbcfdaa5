//! Values that are very large, very small, or far from zero.

use nearfold::{Error, KnnOptions, Matrix, Metric, PcaOptions, SearchMethod, SearchOptions};

use crate::changed;
use crate::common::{blobs, cloud, distance, purity, searching};
use crate::harness::{On, assert_warns, warns};
use crate::scores::{Quality, nearest, sample, sheet};
use crate::sweep::{assert_all_finite, assert_only_distances_and_scores_overflow};

/// Of a row, a column and their value.
type Change = fn(usize, usize, f32) -> f32;

fn scaled(data: &Matrix, factor: f32) -> Matrix {
    changed(data, |_, _, value| value * factor)
}

/// The ways to prepare rows. A GPU in software takes only the last, which has every step.
fn preparations(on: &On) -> Vec<SearchOptions> {
    let new = SearchOptions::new;
    let all = [new(), new().pca(4), new().standardize(true), new().standardize(true).pca(4)];
    all[on.size(3, 0, 0)..].to_vec()
}

pub fn scale_and_offset_leave_the_quality(on: &On) {
    let clean = sheet(on.size(300, 500, 6000), 12);
    for search in [SearchOptions::new(), SearchOptions::new().pca(4)].into_iter().take(on.size(1, 2, 2)) {
        let options = on.usual().search(search);
        let usual = on.maps(&clean, &options).map(|map| Quality::of(&clean, &map));
        for factor in [1e-20, 1e20] {
            for (map, usual) in on.maps(&scaled(&clean, factor), &options).iter().zip(usual) {
                Quality::of(&clean, map)
                    .assert_as_good_as(usual, &format!("{} at {factor:e}", map.report().method));
            }
        }
        // At this offset, f32 keeps sixteenths. Taking it off again is exact.
        let shifted = changed(&scaled(&clean, 10.0), |_, _, value| value + 1e6);
        let back = changed(&shifted, |_, _, value| value - 1e6);
        for (map, usual) in on.maps(&shifted, &options).iter().zip(on.maps(&back, &options)) {
            let what = format!("{} at an offset", map.report().method);
            Quality::of(&back, map).assert_as_good_as(Quality::of(&back, &usual), &what);
        }
    }
    let clusters = blobs(on.size(120, 300, 3000), 12, 3);
    let mut cases = vec![(changed(&clusters, |_, _, value| 1e6 + value / 4.0), Metric::Euclidean)];
    let extremes = [1e-38, 6e37].map(|factor| scaled(&clusters, factor));
    cases.extend(
        extremes.into_iter().flat_map(|data| [(data.clone(), Metric::Cosine), (data, Metric::Euclidean)]),
    );
    for (data, metric) in cases {
        for map in on.maps(&data, &on.brief().search(SearchOptions::new().metric(metric))) {
            assert!(
                purity(map.layout(), 3) >= 0.99,
                "{} of {:e}, {metric}",
                map.report().method,
                data.values()[0]
            );
        }
    }
}

pub fn one_far_row_leaves_the_quality(on: &On) {
    let rows = on.size(300, 500, 6000);
    let clean = sheet(rows, 12);
    let data = changed(&sheet(rows + 1, 12), |row, _, value| if row == rows { 1e12 } else { value });
    for search in preparations(on) {
        let options = on.usual().search(search.clone());
        for (map, usual) in on.maps(&data, &options).iter().zip(on.maps(&clean, &options)) {
            let what = format!("{}, {search:?}", map.report().method);
            Quality::of(&clean, map).assert_as_good_as(Quality::of(&clean, &usual), &what);
            assert_eq!(warns(map.report(), "far from the rest"), map.report().pca.is_some(), "{what}");
            assert!(usual.report().warnings.is_empty(), "{what}");
        }
    }
}

/// Recall is measured here, in `f64`, and not taken from the report.
pub fn the_index_keeps_its_recall_on_any_scales(on: &On) {
    let rows = on.size(1100, 3000, 60_000);
    let changes: [(&str, Change); 6] = [
        ("columns 1e6 apart", |_, column, value| if column == 0 { value * 1e6 } else { value }),
        ("clusters 1e6 apart", |row, column, value| {
            value + if column == 0 { 1e6 * (row % 8) as f32 } else { 0.0 }
        }),
        ("above f16", |_, _, value| value * 1e6),
        ("below f16", |_, _, value| value * 1e-9),
        ("an offset", |_, _, value| value + 1e5),
        ("a far row", |row, _, value| if row == 5 { 1e12 } else { value }),
    ];
    // The wider data is searched in a projection.
    for &columns in on.size(&[16][..], &[32], &[32, 256]) {
        for (name, change) in changes {
            let data = changed(&blobs(rows, columns, 8), change);
            let options = KnnOptions::new().search(searching(SearchMethod::Approximate));
            let knn = on.engine().knn(&data, &options).unwrap();
            let found = |&row: &usize| {
                let radius = nearest(&data, row, 15)[14].0 * (1.0 + 1e-6);
                let listed = knn.neighbors().indices(row).iter();
                listed.filter(|&&other| distance(data.row(row), data.row(other as usize)) <= radius).count()
            };
            let queries = sample(rows);
            let recall = queries.iter().map(found).sum::<usize>() as f64 / (15 * queries.len()) as f64;
            // The target, less three standard errors of this sample.
            assert!(recall >= 0.984, "{name}, {columns} columns: {recall}, {:?}", knn.report().search);
            if knn.report().search.as_ref().unwrap().method == SearchMethod::Exact {
                assert_warns(knn.report(), "so the search is exact");
            }
        }
    }
}

pub fn the_ends_of_the_range_work_down_every_path(on: &On) {
    let data = cloud(on.size(100, 200, 3000), 4);
    for factor in [1e-20, 1e-37, 1e-43] {
        assert_all_finite(on, &scaled(&data, factor));
    }
    let changes: [Change; 5] = [
        |_, _, value| value * 1e20,
        |_, _, value| value * f32::MAX,
        |row, _, value| if row == 5 { 1e30 } else { value },
        |_, column, value| if column == 0 { 1e30 } else { value * 1e-20 },
        |row, column, value| match (row % 10, column) {
            (0, 0) => f32::MIN,
            (_, 0) => f32::MAX,
            _ => value,
        },
    ];
    for change in changes {
        assert_only_distances_and_scores_overflow(on, &changed(&data, change));
    }
    let ends = Matrix::from_fn(2, 4, |row, _| [f32::MIN, f32::MAX][row]);
    assert!(matches!(on.engine().knn(&ends, &KnnOptions::new()), Err(Error::Data(_))));
}

pub fn pca_of_the_widest_columns_is_in_the_units_of_the_input(on: &On) {
    let (narrow, factor) = (blobs(100, 3, 4), 2f32.powi(125));
    let pca = |data| on.engine().pca(data, &PcaOptions::new().standardize(true)).unwrap();
    let (wide, narrow) = (pca(&scaled(&narrow, factor)), pca(&narrow));
    for (wide, narrow) in [(wide.mean(), narrow.mean()), (wide.scale(), narrow.scale())] {
        assert!(
            wide.iter().zip(narrow).all(|(wide, narrow)| (wide / f64::from(factor) - narrow).abs() < 1e-9)
        );
    }
    assert!(wide.scores().values().iter().zip(narrow.scores().values()).all(|(a, b)| (a - b).abs() < 1e-4));
}
