//! Rows that are searched in shards get the neighbours and the map of a search in one piece.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold::{Error, Knn, KnnOptions, Mapping, Neighbors, PcaOptions, Progress, ReduceOptions, Stage};

use super::*;

/// The share of the true neighbours' distances that the lists reach, over all rows.
fn recall(found: &Neighbors, exact: &Neighbors) -> f64 {
    let hits = |row| {
        let radius = exact.distances(row)[exact.k() - 1];
        found.distances(row).iter().filter(|&&distance| distance <= radius + 1e-5 * radius.abs()).count()
    };
    (0..exact.rows()).map(hits).sum::<usize>() as f64 / exact.all_indices().len() as f64
}

/// Checks the lists' form and their recall, and that the report tells the truth.
fn sharded(data: &Matrix, shard_rows: usize, search: &SearchOptions) -> Knn {
    let options = |search: SearchOptions| KnnOptions::new().k(10).search(search);
    let exact = engine().knn(data, &options(search.clone().method(SearchMethod::Exact))).unwrap();
    let found = engine().shard_rows(shard_rows).knn(data, &options(search.clone())).unwrap();
    let (lists, report) = (found.neighbors(), found.report().search.as_ref().unwrap());
    for row in 0..data.rows() {
        let mut others = lists.indices(row).to_vec();
        others.sort_unstable();
        others.dedup();
        assert!(others.len() == 10 && others[9] < data.rows() as u32 && !others.contains(&(row as u32)));
        assert!(lists.distances(row).is_sorted());
    }
    let recall = recall(lists, exact.neighbors());
    assert!(recall >= 0.985 && (report.recall - recall).abs() < 0.01, "{recall}, {search:?}, {report:?}");
    assert_eq!(report.shard_rows, Some(shard_rows));
    found
}

fn overlap(found: &Knn) -> f64 {
    found.report().search.as_ref().unwrap().overlap.unwrap()
}

#[test]
fn every_metric_and_preprocessing_reaches_the_recall() {
    let (data, search) = (cloud(4000, 6), SearchOptions::new);
    let metrics = METRICS.into_iter().chain([Metric::Chebyshev]).map(|metric| search().metric(metric));
    for search in metrics.chain([search().standardize(true), search().arcsinh(vec![0.5]), search().pca(6)]) {
        sharded(&data, 1000, &search);
    }
    sharded(&texts::mixtures(6000, 64), 2000, &searching(SearchMethod::Approximate));
}

#[test]
fn the_overlap_follows_the_structure() {
    let search = SearchOptions::new();
    let clusters = sharded(&blobs(6000, 20, 30), 1000, &search);
    // Several clusters share each shard.
    assert!(overlap(&clusters) < 1.3 && clusters.report().search.as_ref().unwrap().shards < Some(16));
    assert!(overlap(&sharded(&cloud(6000, 2), 1000, &search)) < 1.5);
    // Without any, each two of twelve parts must meet at worst.
    assert!((3.0..=11.0).contains(&overlap(&sharded(&cloud(6000, 100), 1000, &search))));
}

#[test]
fn a_sheet_is_not_cut_where_shards_meet() {
    // So few pairs cross a border that the recall alone would let them all go.
    let data = cloud(30_000, 2);
    let options = KnnOptions::new().k(10).search(searching(SearchMethod::Exact));
    let exact = engine().knn(&data, &options).unwrap();
    for shard_rows in [20_000, 7000] {
        let found = sharded(&data, shard_rows, &SearchOptions::new());
        let reach = |lists: &Knn, row| lists.neighbors().distances(row)[9];
        let cut = (0..data.rows()).filter(|&row| reach(&found, row) > 1.2 * reach(&exact, row)).count();
        assert!(cut < 10, "{cut} rows in shards of {shard_rows}");
    }
}

#[test]
fn a_thin_bridge_between_two_shards_holds() {
    const BRIDGE: usize = 40;
    let base = cloud(30_000, 3);
    let data = Matrix::from_fn(base.rows(), 3, |row, column| match (row < BRIDGE, column == 0) {
        (true, along) => f32::from(along) * 30.0 * row as f32 / BRIDGE as f32,
        (false, along) => f32::from(along) * 30.0 * (row % 2) as f32 + base.row(row)[column],
    });
    for seed in 0..4 {
        let found = engine().shard_rows(18_000).knn(&data, &KnnOptions::new().k(4).seed(seed)).unwrap();
        for row in 10..BRIDGE - 10 {
            let listed = found.neighbors().indices(row);
            assert!(
                listed.contains(&(row as u32 - 1)) && listed.contains(&(row as u32 + 1)),
                "seed {seed}, row {row}"
            );
        }
    }
}

#[test]
fn a_small_far_group_and_more_copies_than_a_shard_holds_keep_their_neighbours() {
    let base = cloud(5000, 5);
    let data = Matrix::from_fn(5000, 5, |row, column| match row {
        _ if row % 3 == 0 => 0.25,
        _ if row % 401 == 1 => 500.0 + base.row(row)[column],
        _ => base.row(row)[column],
    });
    let found = sharded(&data, 600, &SearchOptions::new());
    let group = Vec::from_iter((0..5000).filter(|row| row % 401 == 1 && row % 3 != 0));
    for &row in &group {
        assert!(
            found.neighbors().indices(row)[..group.len() - 1]
                .iter()
                .all(|&other| group.contains(&(other as usize)))
        );
    }
    let map = engine().shard_rows(600).umap(&data, &short_umap()).unwrap();
    assert_eq!(map.report().distinct_rows, Some(5000 - 1666));
    assert!(map.layout().row(3) == map.layout().row(0) && is_finite(map.layout()));
}

#[test]
fn an_exact_search_stays_exact() {
    let (data, options) = (cloud(700, 9), KnnOptions::new().search(searching(SearchMethod::Exact)));
    let found = engine().shard_rows(150).knn(&data, &options).unwrap();
    assert_eq!(found.neighbors(), engine().knn(&data, &options).unwrap().neighbors());
    assert_eq!(found.report().search.as_ref().unwrap().method, SearchMethod::Exact);
}

/// Counts the values that were let go.
#[derive(Debug, Default)]
struct Released(AtomicUsize);

impl Mapping for Released {
    fn release(&self, values: &[f32]) {
        self.0.fetch_add(values.len(), Relaxed);
    }
}

const LIMIT: u64 = 12 << 20;

/// Over the limit, where its graph is well under it.
fn wide() -> Matrix {
    blobs(8000, 400, 12)
}

#[test]
fn a_mapped_file_over_the_limit_is_spilled_and_its_shard_rows_repeat_the_map() {
    let (data, file, folder) = (wide(), Released::default(), tempfile::tempdir().unwrap());
    let options = short_umap().search(SearchOptions::new().metric(Metric::Cosine));
    let limited = engine().memory_limit(LIMIT).temp_dir(folder.path().to_owned());
    let map = limited.umap(data.view().mapped(&file), &options).unwrap();
    let search = map.report().search.as_ref().unwrap();
    assert!(
        search.shards > Some(1)
            && map.report().memory.host_bytes <= LIMIT
            && map.report().warnings.is_empty()
    );
    assert!(file.0.load(Relaxed) > data.values().len() && folder.path().read_dir().unwrap().count() == 0);
    assert!(purity(map.layout(), 12) > 0.99);
    let again = Engine::new().threads(3).shard_rows(search.shard_rows).umap(&data, &options).unwrap();
    assert_eq!(bits(again.layout().values()), bits(map.layout().values()));
}

#[test]
fn components_found_in_blocks_do_not_depend_on_the_limit_and_all_rows_repeat_them() {
    let (data, file) = (wide(), Released::default());
    let (mapped, search) = (data.view().mapped(&file), SearchOptions::new().pca(8));
    let engines =
        [engine().memory_limit(14 << 20), engine().memory_limit(15 << 20), engine().shard_rows(8000)];
    let results = engines.map(|engine| {
        let pca = engine.pca(mapped, &PcaOptions::new()).unwrap();
        assert!(pca.report().memory.block_rows < Some(8000) && pca.report().memory.block_rows.is_some());
        let scores = engine.reduce(mapped, &ReduceOptions::new(), &search).unwrap();
        let map = engine.umap(scores.scores(), &short_umap()).unwrap();
        (bits(pca.scores().values()), bits(map.layout().values()))
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
}

#[test]
fn a_missing_temporary_folder_is_named() {
    let (data, file, folder) = (wide(), Released::default(), tempfile::tempdir().unwrap());
    let limited = engine().memory_limit(LIMIT).temp_dir(folder.path().join("absent"));
    let error = limited.knn(data.view().mapped(&file), &KnnOptions::new()).unwrap_err();
    assert!(
        matches!(&error, Error::Spill(message) if message.contains("absent") && message.contains("temp_dir")),
        "{error}"
    );
}

#[test]
fn only_a_mapped_input_counts_towards_the_limit() {
    let (data, file, options) = (wide(), Released::default(), KnnOptions::new());
    let needed = engine().knn(&data, &options).unwrap().report().memory.host_bytes;
    let shard_rows = |engine: Engine, rows| {
        engine.knn(rows, &options).unwrap().report().search.as_ref().unwrap().shard_rows
    };
    assert_eq!(shard_rows(engine().memory_limit(needed), data.view()), None);
    assert!(shard_rows(engine().memory_limit(needed), data.view().mapped(&file)).is_some());
    assert!(shard_rows(engine().memory_limit(needed).input_bytes(1), data.view()).is_some());
}

#[test]
fn maps_of_shards_keep_their_clusters_with_and_without_pca() {
    let (data, engine) = (blobs(3000, 30, 8), engine().shard_rows(700));
    for search in [SearchOptions::new(), SearchOptions::new().pca(10)] {
        let tsne = engine.tsne(&data, &TsneOptions::new().iterations(50).search(search.clone())).unwrap();
        let umap = engine.umap(&data, &short_umap().search(search)).unwrap();
        for map in [tsne, umap] {
            assert!(purity(map.layout(), 8) > 0.99 && map.report().warnings.is_empty(), "{:?}", map.report());
            let placed =
                engine.transform(&engine.model(&data, &map).unwrap(), data.view().slice(0..50)).unwrap();
            assert_eq!(placed.layout().values(), &map.layout().values()[..100]);
        }
    }
}

#[test]
fn too_few_shard_rows_are_refused_and_a_search_can_be_stopped_anywhere() {
    let (data, options) = (cloud(3000, 4), KnnOptions::new());
    assert!(matches!(
        engine().shard_rows(10).knn(&data, &options),
        Err(Error::Option { name: "shard_rows", .. })
    ));
    for fraction in [0.01, 0.04, 0.1, 0.6] {
        let stop = move |progress: Progress| match progress.stage == Stage::Neighbors
            && (fraction..1.0).contains(&progress.fraction)
        {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        assert_eq!(
            engine().shard_rows(500).observer(stop).knn(&data, &options).err(),
            Some(Error::Cancelled)
        );
    }
}

#[test]
fn lists_that_nobody_asked_for_do_not_force_shards() {
    let (data, options) =
        (blobs(2000, 400, 4), short_umap().neighbors(100).search(SearchOptions::new().standardize(true)));
    let needed = engine().keep_graph(false).umap(&data, &options).unwrap().report().memory.host_bytes;
    let map = engine().memory_limit(needed).umap(&data, &options).unwrap();
    assert_eq!(map.report().search.as_ref().unwrap().shard_rows, None);
}
