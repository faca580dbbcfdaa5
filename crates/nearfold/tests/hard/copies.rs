//! Rows that repeat.

use nearfold::{
    ClusterOptions, Inputs, KnnOptions, Matrix, Metric, RepulsionMethod, SearchMethod, SearchOptions,
    SparseMatrix, UmapOptions,
};
use nearfold_core::random::Key;

use crate::common::{bits, blobs, cloud, distance, purity, searching};
use crate::harness::{Both, On, assert_warns};
use crate::picked;
use crate::scores::{nearest, radii};
use crate::sweep::assert_all_finite;

pub fn one_row_copied_more_often_than_it_has_neighbours(on: &On) {
    let distinct = on.size(200, 600, 5000);
    let data = picked(&blobs(distinct, 12, 4), distinct + 100, |row| if row < distinct { row } else { 0 });
    let copies: Vec<usize> = [0].into_iter().chain(distinct..data.rows()).collect();

    for map in on.maps(&data, &on.usual()) {
        let report = map.report();
        assert_eq!(report.repeated_rows, Some(101));
        assert_warns(report, "101 rows");
        let beside_a_copy = |&&row: &&usize| copies.contains(&nearest(map.layout(), row, 1)[0].1);
        let together = copies.iter().filter(beside_a_copy).count();
        assert!(together >= 90, "{}: {together} of 101 copies", report.method);
    }
    for method in [SearchMethod::Exact, SearchMethod::Approximate] {
        let knn = on.engine().knn(&data, &KnnOptions::new().search(searching(method))).unwrap();
        for &row in &copies {
            let first = copies.iter().filter(|&&copy| copy != row).take(15).map(|&copy| copy as u32);
            assert_eq!(knn.neighbors().indices(row), first.collect::<Vec<_>>(), "{method}, row {row}");
            assert_eq!(knn.neighbors().distances(row), [0.0; 15]);
        }
    }
    let options = on.brief().search(searching(SearchMethod::Approximate));
    for (map, again) in on.maps(&data, &options).iter().zip(on.maps(&data, &options)) {
        assert!(bits(map.layout().values()) == bits(again.layout().values()), "{}", map.report().method);
    }
}

pub fn a_fifth_of_the_rows_repeated(on: &On) {
    let repeated = on.size(60, 200, 10_000);
    let distinct = 4 * repeated;
    let data = picked(&blobs(distinct, 12, 4), distinct + repeated, |row| row % distinct);
    for map in on.maps(&data, &on.usual()) {
        let (layout, method) = (map.layout(), map.report().method);
        assert_eq!(map.report().repeated_rows, Some(2 * repeated));
        assert!(purity(layout, 4) >= 0.99, "{method}");
        let near = radii(layout)[data.rows() / 2] / 10.0;
        let together =
            (0..repeated).filter(|&row| distance(layout.row(row), layout.row(row + distinct)) < near);
        assert!(together.count() * 100 >= repeated * 95, "{method}");
    }
    for map in on.maps(&SparseMatrix::from_dense(data.view()), &on.brief()) {
        assert_eq!(map.report().repeated_rows, Some(2 * repeated));
    }
}

/// Each row has 130 copies in software, 1,500 on the CPU and 30,000 at full size.
pub fn a_few_rows_copied_thousands_of_times(on: &On) {
    let rows = 3 * on.size(130, 1500, 30_000);
    let (data, ordinary) = (picked(&blobs(3, 32, 3), rows, |row| row % 3), cloud(rows, 32));
    for repulsion in [RepulsionMethod::BarnesHut, RepulsionMethod::Fft] {
        let options = on.size(on.brief(), on.brief(), on.usual());
        let options =
            options.search(searching(SearchMethod::Approximate)).with_tsne(|tsne| tsne.repulsion(repulsion));
        for map in on.maps_in_usual_time(Inputs::new(&data), Inputs::new(&ordinary), &options) {
            let report = map.report();
            assert_eq!((report.repeated_rows, report.search.as_ref().unwrap().recall), (Some(rows), 1.0));
            assert!(purity(map.layout(), 3) >= 0.99, "{} with {repulsion}", report.method);
        }
    }
    assert_all_finite(on, &data.view().slice(0..360).to_matrix());
}

pub fn repeating_every_row_changes_no_map_or_cluster(on: &On) {
    let distinct = on.size(100, 300, 3000);
    let once = blobs(distinct, 12, 4);
    let (maps, clusters) =
        (on.maps(&once, &on.brief()), on.engine().cluster(&once, &ClusterOptions::new()).unwrap());
    for times in &[5, 20][..on.size(1, 2, 2)] {
        let data = picked(&once, times * distinct, |row| row % distinct);
        for (map, own) in on.maps(&data, &on.brief()).iter().zip(&maps) {
            assert_eq!(map.report().distinct_rows, Some(distinct));
            let expected = picked(own.layout(), data.rows(), |row| row % distinct);
            assert!(bits(map.layout().values()) == bits(expected.values()), "{}", map.report().method);
        }
        let found = on.engine().cluster(&data, &ClusterOptions::new()).unwrap();
        assert_eq!(found.membership(), clusters.membership().repeat(*times));
        assert_eq!(found.sizes(), clusters.sizes().iter().map(|size| size * times).collect::<Vec<_>>());
    }
}

pub fn copies_are_merged_however_the_rows_come(on: &On) {
    let distinct = on.size(40, 100, 400);
    let once = blobs(distinct, 12, 4);
    let data = picked(&once, 6 * distinct, |row| row / 6);
    let distances =
        Matrix::from_fn(data.rows(), data.rows(), |a, b| distance(data.row(a), data.row(b)) as f32);
    let lists = on.engine().knn(&data, &KnnOptions::new().k(90)).unwrap().into_neighbors();
    let sparse = SparseMatrix::from_dense(data.view());
    let by = |metric| ClusterOptions::new().neighbors(8).search(SearchOptions::new().metric(metric));
    for (inputs, metric) in [
        (Inputs::new(&sparse), Metric::Euclidean),
        (Inputs::new(&data), Metric::InnerProduct),
        (Inputs::from_distances(&distances), Metric::Euclidean),
        (Inputs::from_neighbors(&lists), Metric::Euclidean),
    ] {
        let [found, expected] =
            [inputs, (&once).into()].map(|rows| on.engine().cluster(rows, &by(metric)).unwrap());
        assert!(
            (0..data.rows()).all(|row| found.membership()[row] == expected.membership()[row / 6]),
            "{metric}"
        );
    }
    for graph in on.graphs(Inputs::new(&data), &Both::default()) {
        // The first of each set lists its five copies and at least as many others as it would without them.
        assert!((0..distinct).all(|row| graph.row(6 * row).0.len() >= 5 + 14));
        assert_eq!(graph.row(7).0, [6]);
    }
}

pub fn options_are_lowered_to_fit_the_distinct_rows(on: &On) {
    let data = picked(&blobs(4, 12, 4), 120, |row| row % 4);
    let options = on.brief().search(SearchOptions::new().pca(6));
    let options = options.with_tsne(|tsne| tsne.perplexity(20.0)).with_umap(|umap| umap.neighbors(20));
    for map in on.maps(&data, &options) {
        assert_warns(map.report(), "the data has 4 distinct rows");
        assert!(purity(map.layout(), 4) == 1.0);
    }
    assert_eq!(on.engine().cluster(&data, &ClusterOptions::new()).unwrap().sizes(), [30; 4]);
}

/// Unit rows in many dimensions are all nearer to an empty row than to each other.
pub fn a_few_empty_rows_do_not_take_every_list(on: &On) {
    let (rows, classes, columns) = (on.size(150, 600, 3000), 5, 1000);
    let mut data = Matrix::from_fn(rows + 5, columns, |_, _| 0.0);
    for (row, values) in data.values_mut().chunks_exact_mut(columns).take(rows).enumerate() {
        for word in 0..16 {
            let own = row % classes * 100 + Key(8).child(row as u64).below(word, 100);
            values[if word < 10 { own } else { Key(9).child(row as u64).below(word, columns) }] = 1.0;
        }
        let length = values.iter().sum::<f32>().sqrt();
        values.iter_mut().for_each(|value| *value /= length);
    }
    let sparse = SparseMatrix::from_dense(data.view());
    let nearest = on.engine().knn(&sparse, &KnnOptions::new().k(5)).unwrap().into_neighbors();
    assert!((0..rows).filter(|&row| nearest.indices(row)[4] as usize >= rows).count() > rows / 2);
    for map in on.maps(&sparse, &on.usual()) {
        let purity = purity(&map.layout().view().slice(0..rows).to_matrix(), classes);
        assert!(purity >= 0.95, "{}: {purity}", map.report().method);
    }
}

/// Only the lists that the copies crowded are searched again.
pub fn one_set_of_copies_among_many_rows_changes_no_other_edge(on: &On) {
    let distinct = on.size(1300, 3000, 6000);
    let once = cloud(distinct, 2);
    let data = picked(&once, distinct + 20, |row| if row < distinct { row } else { 7 });
    let options = UmapOptions::new().neighbors(6).search(searching(SearchMethod::Exact));
    let sparse = [&data, &once].map(|rows| SparseMatrix::from_dense(rows.view()));
    for pair in [[&data, &once].map(Inputs::new), [&sparse[0], &sparse[1]].map(Inputs::new)] {
        let [graph, expected] =
            pair.map(|rows| on.engine().fuzzy_graph(rows, &options).unwrap().into_graph());
        assert!((0..distinct).filter(|&row| row != 7).all(|row| graph.row(row) == expected.row(row)));
    }
}
