//! The paths of the search that only this back end has: both tile shapes, overflowing shortlists, the proof
//! of exactness and its fallback, and codes. What every back end must do is in the conformance suite.

use nearfold_core::backend::{Device, IvfPlan, Queries, Search, SearchParams};
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix, Measure, Neighbors};
use nearfold_cuda::Cuda;

use crate::common::{gpu, small};

/// Whole numbers below `range`, so that every squared distance is exact and ties are common.
fn whole_numbers(rows: usize, columns: usize, range: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(1).below((row * columns + column) as u64, range) as f32)
}

/// A tile of queries and a few more.
fn some_rows(table: &Matrix) -> Vec<u32> {
    Key(2).sample(table.rows(), 133)
}

fn assert_true_neighbors(table: &Matrix, queries: &[u32], found: &Neighbors) {
    for (at, &query) in queries.iter().enumerate() {
        let own = table.row(query as usize);
        let square =
            |row: u32| own.iter().zip(table.row(row as usize)).map(|(a, b)| (a - b) * (a - b)).sum::<f32>();
        let mut all: Vec<_> = (0..table.rows() as u32)
            .filter(|&row| row != query)
            .map(|row| (square(row).sqrt(), row))
            .collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (distances, indices): (Vec<f32>, Vec<u32>) = all.into_iter().take(found.k()).unzip();
        assert_eq!((found.indices(at), found.distances(at)), (&indices[..], &distances[..]), "row {query}");
    }
}

fn assert_exact(table: &Matrix, k: usize) {
    let Some((_turn, cuda)) = gpu() else { return };
    let (loaded, queries) = (cuda.upload(table.view()).unwrap(), some_rows(table));
    let found =
        cuda.search_exact(&loaded, Measure::Euclidean, Queries::Rows(&queries), k, Context::default());
    assert_true_neighbors(table, &queries, &cuda.download_neighbors(found.unwrap()).unwrap());
}

fn plan(table: &Matrix, cells: usize) -> IvfPlan {
    IvfPlan {
        measure: Measure::Euclidean,
        centre: vec![0.0; table.columns()],
        radius: 8.0,
        projection: None,
        quantized: false,
        cells,
        training_rows: Key(3).sample(table.rows(), 8 * cells),
    }
}

/// Small whole numbers are exact as halves, so probing every cell must give the true lists.
fn assert_index_is_exact(table: &Matrix, k: usize, cells: usize) {
    let Some((_turn, cuda)) = gpu() else { return };
    let (loaded, queries, context) =
        (cuda.upload(table.view()).unwrap(), some_rows(table), Context::default());
    let index = cuda.build_index(&loaded, &plan(table, cells), context).unwrap();
    let params = SearchParams { probes: cells, candidates: k };
    let found = cuda.search_index(&loaded, &index, Queries::Rows(&queries), k, params, context);
    assert_true_neighbors(table, &queries, &cuda.download_neighbors(found.unwrap()).unwrap());
}

#[test]
fn narrow_and_wide_tiles_find_the_true_neighbors() {
    for (rows, columns, k) in [(4500, 17, 1), (1301, 64, 15), (1100, 65, 40), (701, 162, 300)] {
        let table = whole_numbers(rows, columns, 16);
        assert_exact(&table, k);
        assert_index_is_exact(&table, k, 11);
    }
}

#[test]
fn lists_longer_than_shared_memory_holds_are_sorted() {
    assert_exact(&whole_numbers(2300, 30, 100), 1401);
    assert_exact(&whole_numbers(1300, 3, 100), 1299);
}

#[test]
fn rows_that_halves_cannot_tell_apart_are_searched_again() {
    let near = whole_numbers(1500, 50, 16);
    // At an offset of 2¹⁶, halves are 64 apart. The last cluster is also beyond their range.
    let offset = |row: usize| [0.0, 65_536.0, -65_536.0, 8e6][row % 4];
    assert_exact(&Matrix::from_fn(1500, 50, |row, column| near.row(row)[column] + offset(row)), 10);
    let offset = |row: usize| if row.is_multiple_of(10) { 8e6 } else { 0.0 };
    assert_exact(&Matrix::from_fn(1500, 50, |row, column| near.row(row)[column] + offset(row)), 10);
}

#[test]
fn thousands_of_ties_go_to_the_lowest_rows() {
    let table = Matrix::from_fn(4000, 20, |row, _| (row % 2) as f32);
    assert_exact(&table, 7);
    assert_index_is_exact(&table, 7, 5);
}

#[test]
fn a_list_that_overflows_loses_nothing() {
    // A lone row has a cell to itself, so it meets the other cell's rows without a limit.
    let mut values = whole_numbers(3000, 4, 30).into_values();
    let training = Key(3).sample(3000, 16);
    let lone = training[0] as usize;
    values[4 * lone] = 900.0;
    let query = some_rows(&whole_numbers(3000, 1, 1))[5] as usize;
    values[4 * query] = 901.0;
    assert_index_is_exact(&Matrix::new(values, 3000, 4).unwrap(), 5, 2);
}

#[test]
fn more_cells_than_a_list_holds_are_all_considered() {
    assert_index_is_exact(&whole_numbers(900, 5, 12), 9, 600);
}

#[test]
fn codes_lose_no_neighbor() {
    for (rows, columns, k) in [(6101, 50, 15), (4003, 64, 90), (8200, 3, 5)] {
        assert_index_is_exact(&whole_numbers(rows, columns, 16), k, rows / 2000);
    }
    // Far rows must not spoil the others' codes, and a cell of copies has no residuals at all.
    let near = whole_numbers(6050, 20, 8);
    let factor = |row: usize| if row.is_multiple_of(50) { 40.0 } else { f32::from(row % 3 != 1) };
    assert_index_is_exact(
        &Matrix::from_fn(6050, 20, |row, column| near.row(row)[column] * factor(row)),
        10,
        3,
    );
}

/// Each query's list with so many `probes`, and the share of the true neighbours that it holds and should hold.
fn probe(cuda: &Cuda, table: &Matrix, cells: usize, probes: usize) -> (Neighbors, [f64; 2]) {
    const K: usize = 10;
    let (loaded, queries, context) =
        (cuda.upload(table.view()).unwrap(), some_rows(table), Context::default());
    let truth = cuda.search_exact(&loaded, Measure::Euclidean, Queries::Rows(&queries), K, context);
    let truth = cuda.download_neighbors(truth.unwrap()).unwrap();
    let mut index = cuda.build_index(&loaded, &plan(table, cells), context).unwrap();
    cuda.fit_probes(&mut index, &queries, truth.all_indices(), 0.2).unwrap();
    let ranks = cuda.probe_ranks(&loaded, &index, &queries, truth.all_indices()).unwrap();
    let params = SearchParams { probes, candidates: K };
    let found = cuda.search_index(&loaded, &index, Queries::Rows(&queries), K, params, context);
    let found = cuda.download_neighbors(found.unwrap()).unwrap();
    let held =
        (0..ranks.len()).filter(|&at| found.indices(at / K).contains(&truth.all_indices()[at])).count();
    let predicted = ranks.iter().filter(|&&rank| (rank as usize) < probes).count();
    (found, [held, predicted].map(|count| count as f64 / ranks.len() as f64))
}

#[test]
fn tapered_probes_find_what_their_ranks_predict_in_any_batches() {
    let Some((_turn, cuda)) = gpu() else { return };
    // Every fourth row is shorter, and so nearer to all others.
    let long = whole_numbers(20_000, 60, 16);
    let table = Matrix::from_fn(20_000, 60, |row, column| {
        ((long.row(row)[column] - 8.0) * if row.is_multiple_of(4) { 0.7 } else { 1.0 }).round()
    });
    let (found, [held, predicted]) = probe(&cuda, &table, 10, 5);
    assert!((0.3..0.95).contains(&predicted) && (held - predicted).abs() < 0.01, "{held} of {predicted}");
    assert_eq!(probe(&small(), &table, 10, 5).0, found);
}

#[test]
fn probes_that_a_sample_of_the_cells_bounds_are_the_nearest() {
    let Some((_turn, cuda)) = gpu() else { return };
    let (_, [held, predicted]) = probe(&cuda, &whole_numbers(4300, 40, 16), 2100, 70);
    assert!((0.3..1.0).contains(&predicted) && held == predicted, "{held} of {predicted}");
}
