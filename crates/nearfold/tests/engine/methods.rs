//! The methods' further controls and inputs.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use nearfold::{AffinityKind, Graph, Inputs, KnnOptions, RepulsionMethod, Snapshot, SparseMatrix};

use super::*;

#[test]
fn tsne_parts_clusters_in_every_dimension_with_every_repulsion() {
    let data = blobs(400, 10, 4);
    for (dims, theta, expected) in [
        (1, None, RepulsionMethod::Exact),
        (2, Some(0.5), RepulsionMethod::BarnesHut),
        (3, Some(0.8), RepulsionMethod::BarnesHut),
    ] {
        let map = engine().tsne(&data, &TsneOptions::new().dims(dims).theta(theta).iterations(100)).unwrap();
        assert_eq!((map.layout().columns(), map.report().tsne.unwrap().repulsion), (dims, expected));
        assert!(purity(map.layout(), 4) > 0.98, "{dims} dimensions");
    }
    for (rows, dims, expected) in [
        (3000, 2, RepulsionMethod::BarnesHut),
        (10_000, 2, RepulsionMethod::Fft),
        (10_000, 3, RepulsionMethod::BarnesHut),
    ] {
        let map = engine().tsne(&cloud(rows, 4), &short_tsne().dims(dims)).unwrap();
        assert_eq!(map.report().tsne.unwrap().repulsion, expected);
    }
}

#[test]
fn several_perplexities_average_their_affinities() {
    let (data, options) = (cloud(200, 5), || TsneOptions::new().neighbors(60));
    let graph = |options: TsneOptions| engine().affinities(&data, &options).unwrap().into_graph();
    let (both, wide) = (graph(options().perplexities(vec![10.0, 20.0])), graph(options().perplexity(20.0)));
    let narrow = graph(options().perplexity(10.0));
    assert!(both.columns() == wide.columns() && both.columns() == narrow.columns());
    let means = wide.weights().iter().zip(narrow.weights()).map(|(a, b)| (a + b) / 2.0);
    assert!(means.zip(both.weights()).all(|(mean, found)| (mean - found).abs() <= 1e-5 * mean));
}

#[test]
fn uniform_affinities_weigh_fifteen_neighbours_alike_without_a_warning() {
    let result =
        engine().affinities(&cloud(200, 5), &TsneOptions::new().affinities(AffinityKind::Uniform)).unwrap();
    let mut halves = result.graph().weights().iter().map(|weight| weight * 2.0 * 200.0 * 15.0);
    assert!(halves.all(|count| (count - 1.0).abs() < 1e-5 || (count - 2.0).abs() < 1e-5));
    assert!(result.report().warnings.is_empty());
}

#[test]
fn late_exaggeration_and_heavy_tails_draw_clusters_tighter() {
    let data = blobs(300, 10, 3);
    let looseness = |options: TsneOptions| {
        let map = engine().tsne(&data, &options).unwrap().into_layout();
        let mean_gap =
            |step: usize| (step..300).map(|row| distance(map.row(row), map.row(row - step))).sum::<f64>();
        mean_gap(3) / mean_gap(1)
    };
    let usual = looseness(TsneOptions::new());
    assert!(looseness(TsneOptions::new().late_exaggeration(4.0)) < 0.7 * usual);
    assert!(looseness(TsneOptions::new().dof(0.5)) < 0.7 * looseness(TsneOptions::new().dof(5.0)));
}

#[test]
fn snapshots_change_nothing_and_can_end_a_run() {
    let (data, seen) = (cloud(200, 5), Arc::new(Mutex::new(Vec::new())));
    let viewing = |last: usize| {
        let seen = seen.clone();
        engine().snapshots(7, move |shot: Snapshot<'_>| {
            seen.lock().unwrap().push((shot.iteration, shot.layout.to_matrix()));
            if shot.iteration == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    };
    assert_eq!(
        viewing(0).tsne(&data, &short_tsne()).unwrap().layout(),
        engine().tsne(&data, &short_tsne()).unwrap().layout()
    );
    let iterations: Vec<_> = seen.lock().unwrap().drain(..).map(|shot| shot.0).collect();
    assert_eq!(iterations, (7..60).step_by(7).collect::<Vec<_>>());
    let stopped = viewing(14).umap(&data, &short_umap()).unwrap();
    assert_eq!(seen.lock().unwrap().last(), Some(&(14, stopped.layout().clone())));
    assert!(stopped.report().warnings[0].to_string().contains("stopped after 14"));
}

#[test]
fn a_graph_alone_gives_the_map_of_its_data() {
    let data = cloud(300, 5);
    let graph = engine().fuzzy_graph(&data, &short_umap()).unwrap().into_graph();
    let upper = Matrix::from_fn(300, 300, |row, column| {
        let (columns, weights) = graph.row(row);
        columns
            .binary_search(&(column as u32))
            .map_or(f32::from(row == column), |at| 4.0 * weights[at] * f32::from(row < column))
    });
    let rebuilt = Graph::from_matrix(SparseMatrix::from_dense(upper.view()).view()).unwrap();
    let options = short_umap().init(nearfold::Init::Random);
    assert_eq!(
        engine().umap(Inputs::from_graph(&rebuilt), &options).unwrap().layout(),
        engine().umap(&data, &options).unwrap().layout()
    );
    assert!(is_finite(engine().tsne(Inputs::from_graph(&rebuilt), &short_tsne()).unwrap().layout()));
    let error = engine().umap(Inputs::from_graph(&graph), &options.neighbors(5)).unwrap_err();
    assert_eq!(error.to_string(), "neighbors is set, but the graph is supplied");
}

#[test]
fn labels_part_classes_that_the_data_mixes_even_when_some_are_missing() {
    let data = cloud(600, 6);
    let labels: Vec<i64> = (0..600).map(|row| if row % 10 == 9 { -1 } else { row % 3 }).collect();
    let supervised =
        engine().umap(Inputs::new(&data).labels(&labels), &UmapOptions::new().neighbors(30)).unwrap();
    assert!(purity(supervised.layout(), 3) > 0.8);
    assert!(purity(engine().umap(&data, &UmapOptions::new()).unwrap().layout(), 3) < 0.45);
    assert!(engine().tsne(Inputs::new(&data).labels(&labels), &short_tsne()).is_err());
}

#[test]
fn distances_give_the_map_of_their_neighbours_whether_dense_or_sparse() {
    let data = cloud(120, 5);
    let lists = engine().knn(&data, &KnnOptions::new().k(119)).unwrap().into_neighbors();
    let within = |k: usize| {
        let at = |row: usize, column: usize| {
            lists.indices(row)[..k].iter().position(|&other| other as usize == column)
        };
        Matrix::from_fn(120, 120, |row, column| at(row, column).map_or(0.0, |at| lists.distances(row)[at]))
    };
    let (dense, sparse) = (within(119), SparseMatrix::from_dense(within(20).view()));
    let map = |inputs: Inputs<'_>| engine().umap(inputs, &short_umap()).map(nearfold::Embedding::into_layout);
    assert_eq!(map(Inputs::from_distances(&dense)), map(Inputs::from_neighbors(&lists)));
    assert_eq!(map(Inputs::from_distances(&sparse)), map(Inputs::from_neighbors(&lists)));
    assert!(map(Inputs::from_distances(&data)).unwrap_err().to_string().contains("square"));
    let negative = Matrix::from_fn(3, 3, |row, column| row as f32 - column as f32);
    assert!(map(Inputs::from_distances(&negative)).unwrap_err().to_string().contains("negative"));
}

#[test]
fn wide_sparse_rows_are_embedded() {
    const COLUMNS: usize = 40_000;
    let column =
        |row: usize, at: usize| (row % 4 * 10_000 + 97 * Key(row as u64).below(at as u64, 40)) as u32;
    let indices = (0..2000 * 20).map(|at| column(at / 20, at)).collect();
    let data =
        SparseMatrix::new((0..=2000).map(|row| 20 * row).collect(), indices, vec![1.0; 40_000], COLUMNS)
            .unwrap();
    let (engine, search) = (engine(), SearchOptions::new().metric(Metric::Cosine));
    assert!(purity(engine.umap(&data, &short_umap().search(search)).unwrap().layout(), 4) > 0.99);
    assert!(purity(engine.tsne(&data, &TsneOptions::new().iterations(20)).unwrap().layout(), 4) > 0.99);
}

#[test]
fn only_cuda_leaves_a_result_on_the_device() {
    let outcome = engine().embed_on_device(&cloud(50, 3), &(&short_umap()).into());
    assert!(matches!(outcome, Err(nearfold::Error::Option { name: "backend", .. })), "{outcome:?}");
}

#[test]
fn the_start_of_many_wide_rows_is_their_principal_components() {
    // Enough of both for the start to begin from a sketch. The variances fall slowly, as those of text vectors do.
    let noise = crate::common::cloud(33_000, 200);
    let data = Matrix::from_fn(noise.rows(), 200, |row, column| {
        noise.row(row)[column] / (2.0 + column as f32).powf(0.25)
    });
    let narrow = Matrix::from_fn(data.rows(), 2, |row, column| data.row(row)[column]);
    let lists = engine().knn(&narrow, &nearfold::KnnOptions::new().k(3)).unwrap().into_neighbors();
    let options = UmapOptions::new().neighbors(4).epochs(0).init(nearfold::Init::Pca);
    let start =
        engine().umap(nearfold::Inputs::new(&data).neighbors(&lists), &options).unwrap().into_layout();
    let scores = engine().pca(&data, &nearfold::PcaOptions::new().dims(2)).unwrap().into_scores();
    for axis in 0..2 {
        let dot = |a: &Matrix, b: &Matrix| {
            (0..a.rows()).map(|row| f64::from(a.row(row)[axis] * b.row(row)[axis])).sum::<f64>()
        };
        let correlation = dot(&start, &scores) / (dot(&start, &start) * dot(&scores, &scores)).sqrt();
        assert!(correlation > 0.999, "axis {axis}: {correlation}");
    }
}
