//! The report says what ran, and what was changed on the way.

use nearfold::{
    Backend, Init, KnnOptions, PcaOptions, PcaSolver, Report, RepulsionMethod, SearchMethod, SearchOptions,
    Stage, TsneOptions, UmapOptions,
};
use serde_json::{Value, json};

use crate::{blobs, cloud, distance, engine, searching, short_tsne, short_umap};

fn stages(report: &Report) -> Vec<Stage> {
    assert!(report.stages.iter().all(|time| time.seconds > 0.0));
    assert!(report.stages.iter().map(|time| time.seconds).sum::<f64>() <= report.seconds);
    report.stages.iter().map(|time| time.stage).collect()
}

fn options(report: &Report) -> Value {
    serde_json::from_str::<Value>(&report.to_json()).unwrap()["options"].take()
}

#[test]
fn tsne_reports_its_shape_device_stages_and_resolved_options() {
    let asked = short_tsne().perplexity(10.0).repulsion(RepulsionMethod::Fft).seed(7);
    let map = engine().tsne(&blobs(240, 9, 4), &asked.search(SearchOptions::new().pca(3))).unwrap();
    let report = map.report();
    assert_eq!(
        (report.method, report.backend, report.rows, report.columns),
        ("tsne", Backend::Cpu, 240, Some(9))
    );
    assert!(report.device.ends_with("2 threads") && report.warnings.is_empty(), "{report:?}");
    assert_eq!(
        stages(report),
        [Stage::Prepare, Stage::Pca, Stage::Neighbors, Stage::Graph, Stage::Start, Stage::Layout]
    );
    assert_eq!(report.pca.as_ref().unwrap().explained_variance.len(), 3);
    let (search, tsne) = (report.search.as_ref().unwrap(), report.tsne.unwrap());
    assert_eq!(
        (search.method, search.recall, tsne.repulsion),
        (SearchMethod::Exact, 1.0, RepulsionMethod::Fft)
    );

    let side = tsne.grid_nodes.unwrap() as f32 * tsne.grid_spacing.unwrap();
    assert!(map.layout().values().iter().all(|coordinate| coordinate.abs() < side));
    let options = options(report);
    assert_eq!(
        [&options["neighbors"], &options["init"], &options["seed"]],
        [&json!(30), &json!("pca"), &json!(7)]
    );
    assert_eq!(
        options["early"],
        json!({"iterations": 30, "exaggeration": 12.0, "momentum": 0.8, "learning_rate": 20.0})
    );
}

#[test]
fn the_reported_divergence_is_that_of_the_returned_layout() {
    let data = cloud(300, 5);
    let affinities = engine().affinities(&data, &TsneOptions::new()).unwrap().into_graph();
    for (repulsion, tolerance) in [(RepulsionMethod::Exact, 1e-4), (RepulsionMethod::Fft, 1e-2)] {
        let map = engine().tsne(&data, &short_tsne().repulsion(repulsion)).unwrap();
        let q = |a: usize, b: usize| 1.0 / (1.0 + distance(map.layout().row(a), map.layout().row(b)).powi(2));
        let normalizer: f64 = (0..300).flat_map(|a| (0..a).map(move |b| 2.0 * q(a, b))).sum();
        let mut expected = 0.0;
        for row in 0..300 {
            let (columns, weights) = affinities.row(row);
            for (&column, p) in columns.iter().zip(weights.iter().map(|&weight| f64::from(weight))) {
                expected += p * (p * normalizer / q(row, column as usize)).ln();
            }
        }
        let reported = map.report().tsne.unwrap().kl_divergence;
        assert!((reported - expected).abs() < tolerance, "{repulsion}: {reported} against {expected}");
    }
}

#[test]
fn umap_reports_its_fitted_curve_and_the_components_that_it_counted() {
    let data = blobs(240, 12, 4);
    let map = engine().umap(&data, &short_umap()).unwrap();
    let (report, options) = (map.report(), options(map.report()));
    assert_eq!((report.method, report.components, report.tsne), ("umap", Some(4), None));
    // umap-learn's fit to min_dist 0.1 and spread 1.
    for (name, expected) in [("a", 1.577), ("b", 0.895)] {
        assert!((options[name].as_f64().unwrap() - expected).abs() < 1e-3, "{options}");
    }
    assert_eq!(engine().umap(&data, &short_umap().init(Init::Random)).unwrap().report().components, None);
}

#[test]
fn the_reported_recall_is_close_to_that_of_all_rows() {
    let data = cloud(4000, 12);
    let knn = |search| engine().knn(&data, &KnnOptions::new().search(search)).unwrap();
    let (truth, rough) =
        (knn(searching(SearchMethod::Exact)), knn(searching(SearchMethod::Approximate).recall(0.8)));
    let found = |row| {
        rough
            .neighbors()
            .indices(row)
            .iter()
            .filter(|index| truth.neighbors().indices(row).contains(index))
            .count()
    };
    let recall = (0..4000).map(found).sum::<usize>() as f64 / (4000.0 * 15.0);
    let search = rough.report().search.as_ref().unwrap();
    assert!((0.8..0.99).contains(&recall) && (search.recall - recall).abs() < 0.02, "{recall}, {search:?}");
    assert!(search.probes < search.cells && search.recall_queries.is_some());
    assert_eq!(stages(rough.report()), [Stage::Prepare, Stage::Neighbors]);
}

#[test]
fn pca_reports_the_solver_that_ran() {
    for (columns, solver) in [(10, PcaSolver::Covariance), (300, PcaSolver::Randomized)] {
        let pca = engine().pca(&blobs(100, columns, 3), &PcaOptions::new()).unwrap();
        assert_eq!(pca.report().pca.as_ref().unwrap().solver, solver);
        assert_eq!(stages(pca.report()), [Stage::Prepare, Stage::Pca]);
    }
}

#[test]
fn a_lowered_default_is_a_warning() {
    let data = cloud(10, 3);
    for (report, expected) in [
        (engine().tsne(&data, &TsneOptions::new()).unwrap().report(), "perplexity is lowered from 30 to 3"),
        (engine().umap(&data, &UmapOptions::new()).unwrap().report(), "neighbors is lowered from 15 to 10"),
        (engine().knn(&data, &KnnOptions::new()).unwrap().report(), "k is lowered from 15 to 9"),
    ] {
        assert!(
            report.warnings.iter().any(|warning| warning.to_string().contains(expected)),
            "{:?}",
            report.warnings
        );
    }
}
