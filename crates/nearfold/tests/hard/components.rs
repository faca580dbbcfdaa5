//! Graphs that fall apart.

use nearfold::{Graph, Init, Inputs, Matrix, Neighbors, SparseMatrix, TsneOptions};

use crate::changed;
use crate::common::{blobs, cloud, purity};
use crate::harness::{Both, On, assert_warns, warns};
use crate::scores::arrangement;

/// Few enough neighbours that no list leaves a cluster of `size` rows.
fn within_clusters(options: Both, size: usize) -> Both {
    let k = (size - 1).min(14);
    let scaled = |tsne: TsneOptions| tsne.neighbors(k).perplexity(0.75 * k as f32);
    options.init(Init::Spectral).with_tsne(scaled).with_umap(|umap| umap.neighbors(k + 1))
}

pub fn fifty_clusters_start_where_their_data_lies(on: &On) {
    let (size, centres) = (on.size(8, 40, 1000), cloud(50, 2));
    let noise = cloud(50 * size, 10);
    let data =
        changed(&noise, |row, column, noise| noise + 1e4 * centres.row(row % 50).get(column).unwrap_or(&0.0));
    for start in on.maps(&data, &within_clusters(Both::steps(0), size)) {
        let (report, score) = (start.report(), arrangement(&data, start.layout()));
        assert_eq!(report.components, Some(50));
        assert!(score > 0.9, "{}: {score}", report.method);
    }
    let options = within_clusters(on.usual(), size);
    for map in on.maps_in_usual_time(Inputs::new(&data), Inputs::new(&noise), &options) {
        assert!(purity(map.layout(), 50) >= 0.95, "{}", map.report().method);
    }
}

pub fn hundreds_of_components_stay_apart(on: &On) {
    let count = on.size(100, 200, 200);
    let options = within_clusters(on.size(on.usual(), Both::default(), Both::default()), 5);
    for map in on.maps(&blobs(5 * count, 40, count), &options) {
        let (report, purity) = (map.report(), purity(map.layout(), count));
        assert_eq!(report.components, Some(count));
        assert!(purity >= 0.95, "{}: {purity}", report.method);
    }
}

/// With `mix_ratio` 0, a row that no other lists has no edge at all.
pub fn an_isolated_point_leaves_the_rest_alone(on: &On) {
    let clean = blobs(on.size(150, 600, 6000), 12, 3);
    let data = changed(&clean, |row, _, value| if row == 9 { 1000.0 } else { value });
    for map in on.maps(&data, &on.usual().init(Init::Spectral).with_umap(|umap| umap.mix_ratio(0.0))) {
        let purity = purity(map.layout(), 3);
        assert!(purity >= 0.95, "{}: {purity}", map.report().method);
    }
}

/// The first `joined` rows form a ring, and the others have no edge.
fn ring(rows: usize, joined: usize) -> Graph {
    let offsets = (0..=rows).map(|row| row.min(joined) as u64).collect();
    let next = (0..joined).map(|row| ((row + 1) % joined) as u32).collect();
    Graph::from_matrix(SparseMatrix::new(offsets, next, vec![1.0; joined], rows).unwrap().view()).unwrap()
}

pub fn rows_without_edges_still_get_a_place(on: &On) {
    for listed in [0, 2, 40] {
        let index = |at: usize| if at / 2 < listed { ((at / 2 + 1 + at % 2) % listed) as i64 } else { -1 };
        let lists = Neighbors::from_lists(&(0..100).map(index).collect::<Vec<_>>(), &[1.0; 100], 50).unwrap();
        for map in on.maps(Inputs::from_neighbors(&lists), &on.brief()) {
            assert_eq!(map.report().components, Some(50 - listed + listed.min(1)));
        }
    }
    for map in on.maps(Inputs::from_graph(&ring(50, 49)), &on.brief()) {
        assert_eq!(map.report().components, Some(2));
    }
}

/// A long ring is the graph whose modes settle slowest.
pub fn a_start_that_is_not_the_usual_one_is_announced(on: &On) {
    let rows = on.size(1000, 5000, 200_000);
    let [tsne, umap] = on.maps(Inputs::from_graph(&ring(rows, rows)), &Both::steps(0));
    assert_warns(tsne.report(), "so the start is spectral");
    let circle = Matrix::from_fn(rows, 2, |row, axis| {
        (std::f32::consts::TAU * (row as f32 / rows as f32 + axis as f32 / 4.0)).cos()
    });
    for start in [tsne, umap] {
        let (report, score) = (start.report(), arrangement(&circle, start.layout()));
        assert!(score > 0.9 || warns(report, "did not converge"), "{score}: {:?}", report.warnings);
    }
}
