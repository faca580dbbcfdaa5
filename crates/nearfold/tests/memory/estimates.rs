//! The estimate is no less than the measured peak, and for inputs of middling size not much more.

use nearfold::{
    ClusterAlgorithm, ClusterOptions, Engine, Init, Input, Inputs, KnnOptions, Labels, MapOptions, Metric,
    PcaOptions, PcaSolver, RawData, ReduceOptions, Report, SearchMethod, SearchOptions, TsneOptions,
    UmapOptions,
};

use crate::allocator::Meter;
use crate::data;
use crate::texts::{documents, mixtures};

const CLOSE: f64 = 1.5;
/// Where the estimate must allow for what the data may not need.
const ANY: f64 = f64::INFINITY;

/// Gathers every miss, so that one run shows all that has drifted.
struct Trials {
    meter: Meter,
    misses: Vec<String>,
}

impl Trials {
    fn new() -> Self {
        Self { meter: Meter::take(), misses: Vec::new() }
    }

    fn run(&mut self, name: &str, slack: f64, call: impl Fn(Engine) -> Report) {
        for threads in [1, 4] {
            let (report, peak) = self.meter.peak(|| call(Engine::new().threads(threads)));
            let (estimate, ratio) = (report.memory.host_bytes, report.memory.host_bytes as f64 / peak as f64);
            let line =
                format!("{name}, {threads} threads: {estimate} estimated, {peak} measured, {ratio:.2}");
            println!("{line}");
            if !(1.0..=slack).contains(&ratio) {
                self.misses.push(line);
            }
        }
    }

    #[track_caller]
    fn assert_no_miss(self) {
        assert!(self.misses.is_empty(), "{:#?}", self.misses);
    }
}

fn indexed() -> SearchOptions {
    SearchOptions::new().method(SearchMethod::Approximate)
}

#[test]
fn tsne_is_bounded_closely() {
    let mut trials = Trials::new();
    let (middling, small) = (data(20_000, 6), data(4000, 6));
    let short = TsneOptions::new().early_iterations(55).iterations(5);
    let lists = Engine::new().knn(&middling, &KnnOptions::new().k(90)).unwrap().into_neighbors();
    for (name, slack, inputs, options) in [
        ("searched", CLOSE, Inputs::new(&middling), short.clone().init(Init::Random)),
        ("spectral", CLOSE, Inputs::from_neighbors(&lists), short),
        (
            "grown mesh",
            ANY,
            Inputs::new(&small),
            TsneOptions::new().perplexity(5.0).repulsion(nearfold::RepulsionMethod::Fft),
        ),
    ] {
        trials.run(name, slack, |engine| engine.tsne(inputs, &options).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn the_sketch_for_a_start_of_many_wide_rows_is_counted() {
    let (mut trials, wide) = (Trials::new(), data(33_000, 1000));
    let narrow = nearfold::Matrix::from_fn(wide.rows(), 2, |row, column| wide.row(row)[column]);
    let lists = Engine::new().knn(&narrow, &KnnOptions::new().k(3)).unwrap().into_neighbors();
    let options = UmapOptions::new().neighbors(4).epochs(0).init(Init::Pca);
    let inputs = Inputs::new(&wide).neighbors(&lists);
    trials.run("wide", ANY, |engine| engine.umap(inputs, &options).unwrap().report().clone());
    trials.assert_no_miss();
}

#[test]
fn umap_is_bounded_closely() {
    let mut trials = Trials::new();
    let (middling, short) = (data(50_000, 6), UmapOptions::new().epochs(2));
    let lists = Engine::new().knn(&middling, &KnnOptions::new().k(49)).unwrap().into_neighbors();
    let supplied = Inputs::new(&middling).neighbors(&lists);
    for (name, inputs, options) in [
        ("searched", Inputs::new(&middling), short.clone()),
        ("50 neighbours", supplied, short.clone().neighbors(50).init(Init::Pca)),
        ("40 dimensions", supplied, short.dims(40).init(Init::Random)),
    ] {
        trials.run(name, CLOSE, |engine| engine.umap(inputs, &options).unwrap().report().clone());
    }
    trials.run("graph alone", CLOSE, |engine| {
        engine.fuzzy_graph(supplied, &UmapOptions::new()).unwrap().report().clone()
    });
    trials.assert_no_miss();
}

#[test]
fn knn_is_bounded_closely() {
    let mut trials = Trials::new();
    let (narrow, broad, wide) = (data(12_000, 4), data(30_000, 100), data(5000, 400));
    let exact = || SearchOptions::new().method(SearchMethod::Exact);
    let rough = || indexed().recall(0.7);
    for (name, slack, data, k, search) in [
        ("exact", CLOSE, &narrow, 100, exact()),
        ("indexed", CLOSE, &broad, 30, rough().metric(Metric::Manhattan)),
        ("copied twice", CLOSE, &wide, 15, exact().standardize(true).metric(Metric::Cosine)),
        ("after arcsinh", CLOSE, &wide, 15, exact().arcsinh(vec![5.0])),
        ("reduced", CLOSE, &broad, 60, rough().pca(20)),
        ("in bytes", ANY, &broad, 30, rough()),
        ("wide", ANY, &wide, 15, indexed()),
    ] {
        let options = KnnOptions::new().k(k).search(search);
        trials.run(name, slack, |engine| engine.knn(data, &options).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn many_queries_are_bounded() {
    let (mut trials, known, queries) = (Trials::new(), data(600, 20), data(60_000, 20));
    let sparse = nearfold::SparseMatrix::from_dense(queries.view());
    for (name, queries, search) in [
        ("as they are", Input::from(&queries), SearchOptions::new()),
        ("indexed", Input::from(&queries), indexed()),
        ("prepared", Input::from(&queries), SearchOptions::new().standardize(true).metric(Metric::Cosine)),
        ("reduced", Input::from(&sparse), SearchOptions::new().pca(5)),
    ] {
        let options = KnnOptions::new().k(20).search(search);
        trials.run(name, 2.0, |engine| engine.knn_query(&known, queries, &options).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn metrics_for_counts_are_bounded() {
    let (mut trials, real) = (Trials::new(), data(1000, 1000));
    let bits = nearfold::Matrix::from_fn(1000, 1000, |row, column| {
        f32::from(real.row(row)[column].to_bits().is_multiple_of(7))
    });
    let sparse = nearfold::SparseMatrix::from_dense(bits.view());
    for metric in [Metric::Jaccard, Metric::Hamming, Metric::Hellinger, Metric::Chebyshev] {
        let options = KnnOptions::new().search(SearchOptions::new().metric(metric));
        for input in [Input::from(&bits), Input::from(&sparse)] {
            trials.run(&metric.to_string(), ANY, |engine| {
                engine.knn(input, &options).unwrap().report().clone()
            });
        }
    }
    trials.assert_no_miss();
}

#[test]
fn pca_is_bounded_closely() {
    let mut trials = Trials::new();
    for (name, slack, (rows, columns), dims, solver) in [
        ("tall", CLOSE, (100_000, 60), 50, PcaSolver::Auto),
        ("covariance", ANY, (3000, 600), 10, PcaSolver::Covariance),
        ("wide", ANY, (300, 5000), 20, PcaSolver::Auto),
    ] {
        let (data, options) = (data(rows, columns), PcaOptions::new().dims(dims).solver(solver));
        trials.run(name, slack, |engine| engine.pca(&data, &options).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn copies_of_a_few_rows_are_bounded() {
    let (mut trials, few) = (Trials::new(), data(3, 32));
    let copies = nearfold::Matrix::from_fn(6000, 32, |row, column| few.row(row % 3)[column]);
    let tsne = TsneOptions::new().early_iterations(5).iterations(5).search(indexed());
    trials.run("tsne", ANY, |engine| engine.tsne(&copies, &tsne).unwrap().report().clone());
    let umap = UmapOptions::new().epochs(5).search(indexed());
    trials.run("umap", ANY, |engine| engine.umap(&copies, &umap).unwrap().report().clone());
    trials.assert_no_miss();
}

#[test]
fn placing_is_bounded_closely() {
    let (mut trials, engine, all) = (Trials::new(), Engine::new(), data(25_000, 40));
    let (fitted, new) = (all.view().slice(0..5000), all.view().slice(5000..25_000));
    let sparse = nearfold::SparseMatrix::from_dense(fitted.slice(0..500));
    let umap = |search| UmapOptions::new().epochs(5).search(search);
    let cosine = SearchOptions::new().standardize(true).metric(Metric::Cosine);
    let tsne = TsneOptions::new().early_iterations(20).iterations(20);
    for (name, inputs, map) in [
        ("tsne", Inputs::new(fitted), engine.tsne(fitted, &tsne)),
        ("indexed", Inputs::new(fitted), engine.umap(fitted, &umap(indexed()))),
        ("prepared", Inputs::new(fitted), engine.umap(fitted, &umap(cosine))),
        ("sparse", Inputs::new(&sparse), engine.umap(&sparse, &umap(SearchOptions::new()))),
    ] {
        let map = map.unwrap();
        // A model keeps its index, so each trial has one of its own.
        let models = [1, 4].map(|_| engine.model(inputs, &map).unwrap());
        let unused = std::cell::RefCell::new(models.iter());
        trials.run(name, 2.0, |engine| {
            engine.transform(unused.borrow_mut().next().unwrap(), new).unwrap().report().clone()
        });
    }
    trials.assert_no_miss();
}

#[test]
fn updates_and_density_are_bounded() {
    let (mut trials, engine, all) = (Trials::new(), Engine::new(), data(11_000, 20));
    let (old, new) = (all.view().slice(0..10_000), all.view().slice(10_000..11_000));
    let (tsne, umap) = (TsneOptions::new().early_iterations(2).iterations(4), UmapOptions::new().epochs(5));
    for options in [
        MapOptions::Tsne(tsne.clone().density(true)),
        MapOptions::Umap(umap.density(true)),
        MapOptions::Tsne(tsne),
    ] {
        trials.run("density", ANY, |engine| engine.embed(old, &options).unwrap().report().clone());
        let model = engine.model(old, &engine.embed(old, &options).unwrap()).unwrap();
        trials.run("update", 3.0, |engine| {
            engine.update(&model, new, &Default::default()).unwrap().report().clone()
        });
    }
    trials.assert_no_miss();
}

#[test]
fn clustering_and_reduction_are_bounded() {
    let (mut trials, rows) = (Trials::new(), data(20_000, 6));
    trials.run("cluster", ANY, |engine| engine.cluster(&rows, &Default::default()).unwrap().report().clone());
    let (few, walktrap) =
        (data(4000, 2), ClusterOptions::new().algorithm(ClusterAlgorithm::Walktrap).steps(2));
    trials.run("walktrap", ANY, |engine| engine.cluster(&few, &walktrap).unwrap().report().clone());
    let mut counts = documents(12_000, 8, 0);
    counts.values_mut().iter_mut().for_each(|value| *value = value.ceil());
    let batches = [Labels::new("plate", (0..12_000).map(|row| ["a", "b", "c"][row % 3]))];
    let wide = data(12_000, 200);
    for (name, input, options) in [
        ("counts", Input::from(&counts), ReduceOptions::new().counts(true).genes(700)),
        ("batches", Input::from(&wide), ReduceOptions::new()),
    ] {
        let (data, search) = (RawData::new(input).batches(&batches), SearchOptions::new());
        trials.run(name, ANY, |engine| engine.reduce(data, &options, &search).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn small_inputs_are_bounded() {
    let mut trials = Trials::new();
    for (rows, columns) in [(3, 2), (1800, 64)] {
        let data = data(rows, columns);
        let (tsne, umap) =
            (TsneOptions::new().early_iterations(1).iterations(1), UmapOptions::new().epochs(1));
        trials.run("small tsne", ANY, |engine| engine.tsne(&data, &tsne).unwrap().report().clone());
        trials.run("small umap", ANY, |engine| engine.umap(&data, &umap).unwrap().report().clone());
    }
    trials.assert_no_miss();
}

#[test]
fn a_descent_is_bounded() {
    let mut trials = Trials::new();
    let (dense, sparse) = (mixtures(40_000, 96), documents(30_000, 8, 0));
    for (name, data, metric) in [
        ("dense", Input::from(&dense), Metric::Euclidean),
        ("weighted", Input::from(&sparse), Metric::Cosine),
        ("sets", Input::from(&sparse), Metric::Jaccard),
    ] {
        let options = KnnOptions::new().search(indexed().metric(metric));
        trials.run(name, 2.5, |engine| {
            let report = engine.knn(data, &options).unwrap().report().clone();
            assert!(
                report.search.as_ref().is_some_and(|search| search.rounds.is_some()),
                "{name}: {report:?}"
            );
            report
        });
    }
    trials.assert_no_miss();
}
