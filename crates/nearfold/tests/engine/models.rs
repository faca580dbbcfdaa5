//! Models: placing new rows, and the file.

use nearfold::{Error, Input, Inputs, KnnOptions, Model, SparseMatrix};

use super::*;

const FITTED: usize = 400;

/// The fitted rows, and then new ones. Half of the values are 0.
fn rows() -> Matrix {
    let data = blobs(FITTED + 60, 24, 4);
    Matrix::from_fn(data.rows(), 24, |row, column| data.row(row)[column].max(0.0))
}

/// Both methods, dense and sparse, and every kind of step.
fn models(data: &Matrix) -> Vec<Model> {
    let (dense, search) = (data.view().slice(0..FITTED), SearchOptions::new);
    let sparse = SparseMatrix::from_dense(dense);
    let (dense, sparse) = (Input::from(dense), Input::from(&sparse));
    let tsne = |input, options: TsneOptions| {
        engine().model(input, &engine().tsne(input, &options.iterations(100)).unwrap())
    };
    let umap = |input, options: UmapOptions| {
        engine().model(input, &engine().umap(input, &options.epochs(100)).unwrap())
    };
    let models = [
        tsne(dense, TsneOptions::new().search(searching(SearchMethod::Approximate))),
        tsne(
            dense,
            TsneOptions::new().dims(3).search(search().standardize(true).metric(Metric::Correlation)),
        ),
        tsne(sparse, TsneOptions::new().dims(1).search(search().pca(5).standardize(true))),
        umap(dense, UmapOptions::new().dims(5).search(search().pca(7).metric(Metric::Cosine))),
        umap(sparse, UmapOptions::new().search(search().metric(Metric::Correlation))),
        umap(sparse, UmapOptions::new().search(search().standardize(true).metric(Metric::Manhattan))),
    ];
    models.into_iter().map(Result::unwrap).collect()
}

#[test]
fn new_rows_join_their_cluster_and_fitted_rows_keep_their_place() {
    let data = rows();
    for model in models(&data) {
        let (placed, map) = (engine().transform(&model, &data).unwrap().into_layout(), model.layout());
        assert_eq!(bits(placed.view().slice(0..FITTED).values()), bits(map.values()));
        for row in FITTED..data.rows() {
            let gap = |&other: &usize| distance(placed.row(row), map.row(other));
            let nearest = (0..FITTED).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap();
            assert!(nearest % 4 == row % 4, "{model:?}: row {row}");
        }
    }
}

#[test]
fn a_place_does_not_depend_on_batch_order_threads_storage_or_saving() {
    let (data, folder) = (rows(), tempfile::tempdir().unwrap());
    let new = data.view().slice(FITTED..data.rows());
    let reversed = Matrix::from_fn(new.rows(), 24, |row, column| new.row(new.rows() - 1 - row)[column]);
    for model in models(&data) {
        let together = engine().transform(&model, new).unwrap();
        model.save(folder.path().join("model")).unwrap();
        let loaded = Model::load(folder.path().join("model")).unwrap();
        assert!(loaded.to_bytes() == model.to_bytes());
        let backwards =
            Engine::new().threads(7).transform(&loaded, &SparseMatrix::from_dense(reversed.view())).unwrap();
        let mut placer = Engine::new().threads(1).placer(&loaded).unwrap();
        for row in 0..new.rows() {
            let alone = placer.place(new.slice(row..row + 1)).unwrap();
            assert_eq!(bits(alone.layout().values()), bits(together.layout().row(row)), "{model:?}");
            assert_eq!(bits(alone.layout().values()), bits(backwards.layout().row(new.rows() - 1 - row)));
            assert_eq!(alone.novelty()[0], together.novelty()[row]);
        }
        assert_eq!(placer.place(new.slice(0..0)).unwrap().report().rows, new.rows());
    }
}

fn small_model() -> (Matrix, Model) {
    let data = cloud(60, 3);
    let model = engine().model(&data, &engine().umap(&data, &short_umap()).unwrap()).unwrap();
    (data, model)
}

#[test]
fn novelty_is_about_one_for_like_rows_and_grows_with_distance() {
    let new = Matrix::from_fn(3, 3, |row, _| [0.3, 5.0, 50.0][row]);
    let placed = engine().transform(&small_model().1, &new).unwrap();
    let &[like, far, farther] = placed.novelty() else { panic!("three rows") };
    assert!((0.5..1.5).contains(&like) && far > 5.0 && farther > 10.0 * far, "{like} {far} {farther}");
}

#[test]
fn every_cut_and_every_altered_byte_is_refused() {
    let bytes = small_model().1.to_bytes();
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 4;
        for damaged in [&bytes[..at], &altered] {
            assert!(matches!(Model::from_bytes(damaged), Err(Error::Model(_))), "byte {at}");
        }
    }
    let message = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err().to_string();
    assert!(message(&bytes[..bytes.len() - 1]).contains("cut short"));
    assert!(message(b"x,y\n1,2\n3,4\n").contains("not a nearfold model"));
    let mut newer = bytes.clone();
    newer[bytes.windows(10).position(|window| window == br#"version\":1"#[..10].as_ref()).unwrap() + 10] =
        b'3';
    assert!(message(&newer).contains("format version 3"), "{}", message(&newer));
}

#[test]
fn rows_that_do_not_suit_the_model_are_refused() {
    let names = |names: [&str; 3]| names.map(String::from).to_vec();
    let model = small_model().1.with_column_names(names(["a", "b", "c"])).unwrap();
    let message = |rows: &Matrix| engine().transform(&model, rows).unwrap_err().to_string();
    assert!(message(&cloud(2, 4)).contains("4 columns"));
    assert!(message(&Matrix::from_fn(1, 3, |_, _| f32::NAN)).contains("not finite"));
    assert!(message(&Matrix::from_fn(1, 3, |_, _| 1e30)).contains("overflow"));
    let loaded = Model::from_bytes(&model.to_bytes()).unwrap();
    assert!(loaded.check_column_names(&names(["a", "c", "b"])).unwrap_err().to_string().contains("column 2"));
}

#[test]
fn a_model_of_distances_places_rows_by_their_distances() {
    let data = blobs(130, 6, 2);
    let from = |first: usize, count: usize| {
        Matrix::from_fn(count, 120, |row, other| distance(data.row(first + row), data.row(other)) as f32)
    };
    let own = from(0, 120);
    let map = engine().tsne(Inputs::from_distances(&own), &TsneOptions::new()).unwrap();
    let model =
        Model::from_bytes(&engine().model(Inputs::from_distances(&own), &map).unwrap().to_bytes()).unwrap();
    let placed = engine().transform(&model, &from(119, 11)).unwrap().into_layout();
    assert_eq!(placed.row(0), map.layout().row(119));
    let gap = |row: usize, other: usize| distance(placed.row(row), map.layout().row(other % 2));
    assert!((1..11).all(|row| gap(row, 119 + row) < gap(row, 120 + row)));
}

#[test]
fn a_query_finds_its_copy_and_then_that_row_s_neighbours() {
    let (data, search) = (cloud(200, 6), SearchOptions::new().standardize(true));
    let own = engine().knn(&data, &KnnOptions::new().k(4).search(search.clone())).unwrap().into_neighbors();
    let found =
        engine().knn_query(&data, data.view().slice(0..9), &KnnOptions::new().k(5).search(search)).unwrap();
    assert!((0..9).all(|row| found.neighbors().indices(row) == [&[row as u32], own.indices(row)].concat()));
}

#[test]
fn class_names_too_long_for_a_file_are_refused() {
    let texts = nearfold::Labels::new("text", (0..60).map(|row| row.to_string().repeat(1 << 20)));
    assert!(small_model().1.with_labels(texts).unwrap_err().to_string().contains("ids or texts"));
}

#[cfg(unix)]
#[test]
fn saving_follows_a_link_and_respects_permissions() {
    use std::fs::{Permissions, metadata, set_permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, model) = (tempfile::tempdir().unwrap(), small_model().1);
    let [target, link] = ["target", "link"].map(|name| folder.path().join(name));
    std::fs::write(&target, "old").and_then(|()| symlink(&target, &link)).unwrap();
    set_permissions(&target, Permissions::from_mode(0o600)).unwrap();
    model.save(&link).unwrap();
    assert!(Model::load(&target).is_ok() && link.is_symlink());
    assert_eq!(metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
    set_permissions(&target, Permissions::from_mode(0o400)).unwrap();
    assert!(model.save(&link).unwrap_err().to_string().contains("read-only"));
}

#[test]
fn a_sparse_distance_to_any_copy_counts() {
    let line = |row: usize| row.max(30) as f32;
    let distances = Matrix::from_fn(90, 90, |a, b| (line(a) - line(b)).abs());
    let inputs = Inputs::from_distances(&distances);
    let model = engine().model(inputs, &engine().umap(inputs, &short_umap()).unwrap()).unwrap();
    let places = [0, 17].map(|copy| {
        let new = SparseMatrix::new(vec![0, 2], vec![copy, 60], vec![0.5, 29.5], 90).unwrap();
        engine().transform(&model, &new).unwrap().novelty()[0]
    });
    assert_eq!(places[0], places[1]);
}

#[test]
fn a_model_s_file_keeps_its_disconnected_rows() {
    let usual = blobs(FITTED, 6, 3);
    let far = |number: usize| 1000.0 * (number + 1) as f32;
    let data = Matrix::from_fn(
        FITTED,
        6,
        |row, column| if row % 100 == 50 { far(row) } else { usual.row(row)[column] },
    );
    let options = UmapOptions::new().epochs(10).disconnection_distance(500.0);
    let reopened = |model: &Model| Model::from_bytes(&model.to_bytes()).unwrap();

    let model = reopened(&engine().model(&data, &engine().umap(&data, &options).unwrap()).unwrap());
    assert_eq!(model.disconnected(), [50, 150, 250, 350]);
    let new = Matrix::from_fn(2, 6, |row, column| [usual.row(0)[column] + 0.1, far(0)][row]);
    let grown = engine().update(&model, &new, &nearfold::UpdateOptions::new()).unwrap();
    assert_eq!(reopened(grown.model()).disconnected(), [50, 150, 250, 350, 401]);

    let map = engine().umap(&data, &options.landmarks(nearfold::Landmarks::Count(300))).unwrap();
    let (model, landmarks) = (reopened(&engine().model(&data, &map).unwrap()), map.landmarks().unwrap());
    let listed = Vec::from_iter(model.disconnected().iter().map(|&at| landmarks[at as usize]));
    assert!(!listed.is_empty() && listed.iter().eq(landmarks.iter().filter(|&row| row % 100 == 50)));
}
