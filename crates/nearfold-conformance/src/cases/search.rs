//! The exact search, and the checks that any neighbour list must pass.

use std::ops::ControlFlow;

use nearfold_core::backend::{Kernels, Queries};
use nearfold_core::options::{SearchMethod, SearchPlan};
use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Matrix, Measure, Metric, Neighbors, Progress, Stage};

use super::{every_row, load};
use crate::check::{Fingerprint, assert_close, rounding};
use crate::data;
use crate::reference::search::{distance, magnitude, metric_distance, nearest};
use crate::reference::{Rows, widen};

/// Tests a back end's `search_exact`.
#[macro_export]
macro_rules! search {
    ($open:ident) => {
        $crate::stage! { search, $open:
            every_measure_finds_the_true_neighbors,
            many_rows_get_their_true_neighbors,
            chosen_queries_are_answered_in_order,
            ties_go_to_the_lowest_index,
            hamming_counts_the_columns_that_differ,
            duplicates_are_at_exactly_zero,
            tight_clusters_far_apart_are_resolved,
            an_outlier_disturbs_no_other_row,
            columns_of_very_different_scales_all_count,
            a_list_can_hold_every_other_row,
            long_lists_are_exact,
            every_neighbor_within_a_radius_is_found,
            every_metric_follows_its_definition_at_any_scale,
            single_entries_are_read_and_single_lists_replaced,
            an_observer_can_cancel,
        }
    };
}

/// Those that tell rows of real numbers apart.
pub(super) const MEASURES: [Measure; 5] =
    [Measure::Euclidean, Measure::HalfSquared, Measure::Manhattan, Measure::NegativeDot, Measure::Chebyshev];
pub(super) const METRICS: [Metric; 6] = [
    Metric::Euclidean,
    Metric::Cosine,
    Metric::Correlation,
    Metric::Manhattan,
    Metric::InnerProduct,
    Metric::Chebyshev,
];

pub fn every_measure_finds_the_true_neighbors<B: Kernels>(backend: &B) {
    for (rows, columns, k) in
        [(2, 1, 1), (3, 3, 1), (50, 531, 7), (101, 1, 13), (101, 131, 37), (1000, 17, 13)]
    {
        check_every_measure(backend, &data::clusters(rows, columns, 5, 1.0), k);
    }
}

pub fn many_rows_get_their_true_neighbors<B: Kernels>(backend: &B) {
    check_exact(backend, &data::clusters(3001, 3, 7, 2.0), Measure::Euclidean, None, 13);
    // Rows in order along a line make each new candidate the best so far.
    let line = data::changed(&data::normal(1000, 3, 1), |row, _, noise| row as f32 + 0.1 * noise);
    check_exact(backend, &line, Measure::Euclidean, None, 37);
}

pub fn chosen_queries_are_answered_in_order<B: Kernels>(backend: &B) {
    let matrix = data::clusters(3001, 17, 7, 1.0);
    let mut scattered = Key(2).sample(3001, 67);
    scattered.reverse();
    for measure in MEASURES {
        check_exact(backend, &matrix, measure, Some(&scattered), 13);
        check_exact(backend, &matrix, measure, Some(&[3000]), 91);
    }
}

pub fn ties_go_to_the_lowest_index<B: Kernels>(backend: &B) {
    for (rows, columns, k) in [(50, 1, 13), (101, 17, 7), (1000, 3, 37)] {
        for measure in MEASURES {
            check_indices(backend, &data::lattice(rows, columns), measure, k);
        }
    }
}

pub fn hamming_counts_the_columns_that_differ<B: Kernels>(backend: &B) {
    // The sizes of the values do not matter, nor the sign of 0.
    const CODES: [f32; 5] = [0.0, -0.0, 1e-30, -2.5, 1e11];
    for (rows, columns, k) in [(2, 1, 1), (50, 531, 7), (101, 18, 100), (1000, 20, 13)] {
        let code = |row: usize, column: usize| CODES[Key(row as u64).below(column as u64, 5)];
        check_indices(backend, &Matrix::from_fn(rows, columns, code), Measure::Hamming, k);
    }
}

pub fn duplicates_are_at_exactly_zero<B: Kernels>(backend: &B) {
    for (rows, distinct, k) in [(50, 1, 7), (101, 50, 7), (1000, 3, 13)] {
        for measure in [
            Measure::Euclidean,
            Measure::HalfSquared,
            Measure::Manhattan,
            Measure::Hamming,
            Measure::Chebyshev,
        ] {
            check_indices(backend, &data::duplicates(rows, 17, distinct), measure, k);
        }
    }
}

pub fn tight_clusters_far_apart_are_resolved<B: Kernels>(backend: &B) {
    // `‖x‖² + ‖y‖² − 2 x·y` keeps no digit of a distance inside these clusters, wherever it is centred.
    check_every_measure(backend, &data::clusters(101, 17, 3, 1e5), 37);
    check_exact(backend, &data::clusters(1000, 17, 3, 1e5), Measure::Euclidean, None, 13);
    check_every_measure(backend, &data::changed(&data::normal(101, 33, 3), |_, _, x| x + 1e6), 7);
}

pub fn an_outlier_disturbs_no_other_row<B: Kernels>(backend: &B) {
    for outlier in [0, 157] {
        let far = |row, _, x: f32| if row == outlier { 1e12 * x.tanh() } else { x };
        check_every_measure(backend, &data::changed(&data::normal(301, 17, 4), far), 7);
    }
}

pub fn columns_of_very_different_scales_all_count<B: Kernels>(backend: &B) {
    let uneven = |row: usize, column, x| if column == 1 { (row % 2) as f32 * 1e6 } else { x };
    check_every_measure(backend, &data::changed(&data::normal(301, 17, 5), uneven), 7);
    for factor in [1e-9, 1e11] {
        check_every_measure(backend, &data::scaled(&data::normal(101, 17, 5), factor), 7);
    }
}

pub fn a_list_can_hold_every_other_row<B: Kernels>(backend: &B) {
    for rows in [2, 3, 50, 101] {
        check_every_measure(backend, &data::normal(rows, 3, 6), rows - 1);
    }
}

pub fn long_lists_are_exact<B: Kernels>(backend: &B) {
    let (matrix, queries) = (data::normal(3001, 3, 7), Key(7).sample(3001, 19));
    for k in [301, 1025, 3000] {
        check_exact(backend, &matrix, Measure::Euclidean, Some(&queries), k);
    }
    check_exact(backend, &data::normal(331, 3, 7), Measure::Manhattan, None, 301);
}

pub fn every_neighbor_within_a_radius_is_found<B: Kernels>(backend: &B) {
    const K: usize = 7;
    // Wide enough for a coarse copy. It resolves the first, has exact ties in the second, and fails on the third.
    let tables =
        [data::clusters(701, 131, 5, 1.0), data::lattice(701, 131), data::clusters(701, 131, 3, 1e5)];
    for (matrix, measure) in tables.iter().zip([Measure::HalfSquared, Measure::Euclidean, Measure::Euclidean])
    {
        let (table, context) = (load(backend, matrix), Context::default());
        let all = backend.search_exact(&table, measure, Queries::All, K, context).unwrap();
        let all = backend.download_neighbors(all).unwrap();
        let radius = |row: usize| match all.distances(row) {
            distances if row % 11 < K => distances[row % 11],
            distances => [0.0, 1.01 * distances[K - 1], f32::MAX, f32::INFINITY][row % 11 - K],
        };
        let radii = Vec::from_iter((0..matrix.rows()).map(radius));
        let found = backend.search_within(&table, measure, &radii, K, context).unwrap();
        let found = backend.download_neighbors(found).unwrap();
        for (row, &radius) in radii.iter().enumerate() {
            let within = |lists: &Neighbors| {
                let entries = lists.distances(row).iter().copied().zip(lists.indices(row).iter().copied());
                Vec::from_iter(entries.filter(|entry| entry.0 <= radius))
            };
            assert_eq!(within(&found), within(&all), "{measure:?}, row {row}");
        }
    }
}

pub fn every_metric_follows_its_definition_at_any_scale<B: Kernels>(backend: &B) {
    const K: usize = 13;
    let plain = data::changed(&data::normal(50, 17, 8), |row, _, x| [0.0, 0.3, x, x, x, x, x][row % 7]);
    for (metric, factor) in METRICS.into_iter().flat_map(|metric| [1.0, 1e-20, 1e20].map(|f| (metric, f))) {
        let matrix = data::scaled(&plain, factor);
        let prepared = super::prepare_for(backend, &matrix, metric);
        let plan = SearchPlan { metric, method: SearchMethod::Exact, recall: 1.0, ..SearchPlan::default() };
        let found = super::find_all(backend, &prepared, &plan, (K, 0), Context::default());
        let lists = backend.download_neighbors(found.0).unwrap();

        let unit = metric.distance_unit(prepared.unit, matrix.columns());
        let table = widen(&matrix);
        for (row, values) in table.iter().enumerate() {
            let to = |other: usize| metric_distance(values, &table[other], metric);
            let mut sorted: Vec<f64> = (0..table.len()).filter(|&other| other != row).map(to).collect();
            sorted.sort_by(f64::total_cmp);
            // Preparing the rows rounds them too, so errors scale with the row's largest distance.
            let allowed = 2.0 * rounding(17) * sorted[0].abs().max(sorted[sorted.len() - 1]);
            for (place, (&other, &found)) in lists.indices(row).iter().zip(lists.distances(row)).enumerate() {
                let what = format!("{metric} on data times {factor:e}, row {row}, place {place}");
                assert_close!(f64::from(found) * unit, sorted[place], allowed, "{what}");
                assert_close!(to(other as usize), sorted[place], allowed, "{what}: the listed row");
            }
        }
    }
}

pub fn single_entries_are_read_and_single_lists_replaced<B: Kernels>(backend: &B) {
    let mut expected = data::neighbors_by(&data::normal(301, 3, 9), Measure::Euclidean, 7);
    let mut lists = backend.copy_neighbors(&expected).unwrap();
    let places = [2106, 0, 5, 5, 700, 13];
    let picked = backend.list_entries(&lists, places.into_iter(), 2).unwrap();
    let (indices, distances) =
        places.iter().map(|&at| (expected.all_indices()[at], expected.all_distances()[at])).unzip();
    assert_eq!(picked, Neighbors::from_sorted(indices, distances, 3, 2));

    let (rows, new) = ([157, 0, 300], data::neighbors_by(&data::normal(8, 3, 1), Measure::Euclidean, 7));
    let new =
        Neighbors::from_sorted(new.all_indices()[..21].to_vec(), new.all_distances()[..21].to_vec(), 3, 7);
    backend.replace_lists(&mut lists, &rows, &new).unwrap();
    for (at, row) in rows.into_iter().enumerate() {
        expected.replace(row as usize, new.indices(at), new.distances(at));
    }
    assert_eq!(backend.download_neighbors(lists).unwrap(), expected);
}

pub fn an_observer_can_cancel<B: Kernels>(backend: &B) {
    let matrix = data::normal(1000, 3, 9);
    let stop = |_: Progress| ControlFlow::Break(());
    let log = nearfold_core::Log::new(Some(std::sync::Arc::new(stop)));
    let context = log.context(Stage::Neighbors);
    let outcome = backend.search_exact(&load(backend, &matrix), Measure::Euclidean, Queries::All, 7, context);
    assert_eq!(outcome.err(), Some(Error::Cancelled));
}

pub fn fingerprint<B: Kernels>(backend: &B) -> Fingerprint {
    let matrix = data::clusters(1000, 17, 5, 1.0);
    let mut bits = Fingerprint::default();
    for measure in [Measure::Euclidean, Measure::Manhattan] {
        bits.neighbors(&format!("{measure:?}"), &exact(backend, &matrix, measure, None, 13));
    }
    bits.neighbors("queries", &exact(backend, &matrix, Measure::NegativeDot, Some(&[5, 999]), 37));
    bits
}

fn exact<B: Kernels>(
    backend: &B,
    matrix: &Matrix,
    measure: Measure,
    rows: Option<&[u32]>,
    k: usize,
) -> Neighbors {
    let queries = rows.map_or(Queries::All, Queries::Rows);
    let found = backend.search_exact(&load(backend, matrix), measure, queries, k, Context::default());
    backend.download_neighbors(found.unwrap()).unwrap()
}

fn check_every_measure<B: Kernels>(backend: &B, matrix: &Matrix, k: usize) {
    for measure in MEASURES {
        check_exact(backend, matrix, measure, None, k);
    }
}

fn check_exact<B: Kernels>(
    backend: &B,
    matrix: &Matrix,
    measure: Measure,
    rows: Option<&[u32]>,
    k: usize,
) -> Neighbors {
    let found = exact(backend, matrix, measure, rows, k);
    let queries = rows.map_or_else(|| every_row(matrix.rows()), Vec::from);
    let recall = checked_recall(&widen(matrix), measure, &queries, k, &found);
    assert!(recall == 1.0, "{measure:?}, {} x {}, k {k}: recall {recall}", matrix.rows(), matrix.columns());
    found
}

/// For tables in which distances either tie exactly or differ by far more than rounding.
fn check_indices<B: Kernels>(backend: &B, matrix: &Matrix, measure: Measure, k: usize) {
    let (found, expected) =
        (check_exact(backend, matrix, measure, None, k), data::neighbors_by(matrix, measure, k));
    for row in 0..matrix.rows() {
        assert_eq!(found.indices(row), expected.indices(row), "{measure:?}, row {row} of {}", matrix.rows());
    }
}

/// Asserts that the lists are full and in normal form, with true distances. Returns the share of entries that
/// are, but for rounding, no farther than the true last neighbour.
pub(super) fn checked_recall(
    table: &Rows,
    measure: Measure,
    queries: &[u32],
    k: usize,
    found: &Neighbors,
) -> f64 {
    let what = format!("{measure:?}, {} x {}, k {k}", table.len(), table[0].len());
    assert_eq!((found.rows(), found.k()), (queries.len(), k), "{what}: shape");
    let mut hits = 0;
    for (list, &query) in queries.iter().enumerate() {
        let (indices, distances) = (found.indices(list), found.distances(list));
        let mut distinct = indices.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.retain(|&index| index != query && (index as usize) < table.len());
        assert!(distinct.len() == k, "{what}, row {query}: not {k} distinct other rows: {indices:?}");
        let sorted = distances.iter().zip(indices).is_sorted();
        assert!(sorted, "{what}, row {query}: not in (distance, index) order: {distances:?} {indices:?}");

        let values = &table[query as usize];
        let allowed = |other: usize| rounding(values.len()) * magnitude(values, &table[other], measure);
        let (radius, last) = nearest(table, measure, query as usize, k)[k - 1];
        for (&other, &reported) in indices.iter().zip(distances) {
            let other = other as usize;
            let truth = distance(values, &table[other], measure);
            assert_close!(reported, truth, allowed(other), "{what}: distance from row {query} to {other}");
            hits += usize::from(truth - allowed(other) <= radius + allowed(last));
        }
    }
    hits as f64 / (queries.len() * k) as f64
}
