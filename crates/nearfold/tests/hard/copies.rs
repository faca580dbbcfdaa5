//! Rows that repeat.

use nearfold::{Inputs, KnnOptions, RepulsionMethod, SearchMethod, SparseMatrix};

use crate::common::{bits, blobs, cloud, distance, purity, searching};
use crate::harness::{On, assert_warns};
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
