//! The limits that docs/limits.md states.

use nearfold::{Backend, Error, Init, Inputs, KnnOptions, Matrix, Neighbors, RepulsionMethod, SparseMatrix};

use crate::changed;
use crate::common::{blobs, cloud, purity};
use crate::harness::{Both, On, assert_warns, is_sound, skip};

#[track_caller]
fn assert_refused<T>(result: nearfold::Result<T>, words: &str) {
    let message = result.err().expect("a refusal").to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

pub fn past_a_limit_the_refusal_gives_the_figure(on: &On) {
    let (data, engine, Both { tsne, umap }) = (cloud(200, 3), on.idle_engine(), Both::default());
    let tall = Neighbors::from_sorted(Vec::new(), Vec::new(), u32::MAX as usize, 0);
    let wide = Matrix::new(vec![0.0; (1 << 24) + 1], 1, (1 << 24) + 1).unwrap();
    for (inputs, words) in [
        (Inputs::from_neighbors(&tall), "4294967295 rows; the limit is 4294967294"),
        (Inputs::new(&wide), "16777217 columns; the limit is 16777216"),
    ] {
        Both::default().fit(&engine, inputs).into_iter().for_each(|result| assert_refused(result, words));
    }
    assert_refused(
        SparseMatrix::new(vec![0, 0], Vec::new(), Vec::new(), u32::MAX as usize - 1),
        "4294967293",
    );
    assert_refused(engine.tsne(&data, &tsne.clone().neighbors(200)), "at most 199");
    assert_refused(engine.umap(&data, &umap.clone().neighbors(201)), "at most 200");
    assert_refused(engine.tsne(&data, &tsne.clone().dims(4)), "from 1 to 3");
    assert_refused(engine.umap(&data, &umap.dims(101)), "from 1 to 100");
    assert_refused(engine.tsne(&data, &tsne.grid_spacing(0.01)), "from 0.05 to 2");
}

/// The limit on columns itself is reached at full size.
pub fn the_most_dimensions_and_columns_work(on: &On) {
    let most = on.brief().with_tsne(|tsne| tsne.dims(3)).with_umap(|umap| umap.dims(100));
    for (map, dims) in on.maps(&blobs(on.size(120, 300, 6000), 12, 3), &most).iter().zip([3, 100]) {
        assert!(map.layout().columns() == dims && purity(map.layout(), 3) >= 0.99, "{dims}");
    }
    let data = blobs(12, on.size(5000, 70_000, 1 << 24), 3);
    let near = Both::steps(on.size(50, 250, 250)).init(Init::Random);
    let near = near.with_tsne(|tsne| tsne.perplexity(2.0).neighbors(3)).with_umap(|umap| umap.neighbors(4));
    for map in near.fit(&on.engine().keep_neighbors(3), Inputs::new(&data)).map(Result::unwrap) {
        let lists = map.neighbors().unwrap();
        assert!(
            is_sound(&map)
                && (0..12).all(|row| lists.indices(row).iter().all(|&other| other as usize % 3 == row % 3))
        );
    }
}

pub fn the_mesh_stops_growing_at_its_limit(on: &On) {
    // A start that was wide throughout would be rescaled.
    let stray = |row: usize, _, value: f32| if row < 8 { 900f32.copysign(value) } else { value };
    let (data, start) = (cloud(200, 3), changed(&cloud(200, 2), stray));
    let options = Both::steps(on.size(0, 2, 40)).tsne.early_iterations(0).repulsion(RepulsionMethod::Fft);
    let map = on.engine().tsne(Inputs::new(&data).start(&start), &options).unwrap();
    assert!(is_sound(&map) && matches!(map.report().tsne.unwrap().grid_nodes, Some(1024 | 2048)));
    assert_warns(map.report(), "the layout outgrew the largest mesh");
}

/// On the CPU and CUDA, offsets have 64 bits, so only memory limits them.
pub fn two_billion_neighbours_are_admitted_or_refused_at_once(on: &On) {
    let (data, engine) = (cloud(1 << 20, 1), on.idle_engine().memory_limit(u64::MAX));
    let options =
        Both::default().with_tsne(|tsne| tsne.neighbors(2049)).with_umap(|umap| umap.neighbors(2050));
    let [tsne, umap] = options.fit(&engine, Inputs::new(&data)).map(Result::err);
    for error in [tsne, umap, engine.knn(&data, &KnnOptions::new().k(2049)).err()].map(Option::unwrap) {
        match on.backend {
            Backend::Cpu => assert_eq!(error, Error::Cancelled),
            Backend::Cuda => assert!(matches!(error, Error::Cancelled | Error::TooLarge { .. }), "{error}"),
            _ => assert_refused::<()>(Err(error), "this back end takes at most 2000000000"),
        }
    }
}

pub fn past_the_memory_at_hand_the_refusal_gives_both_figures(on: &On) {
    let (data, tight) = (cloud(120, 3), on.idle_engine().memory_limit(1000));
    let mut errors = Vec::from(on.brief().fit(&tight, Inputs::new(&data)).map(Result::err));
    for map in on.maps(&data, &on.brief()) {
        errors.push(tight.model(&data, &map).err());
        errors.push(tight.transform(&on.engine().model(&data, &map).unwrap(), &data).err());
    }
    for error in errors.into_iter().map(Option::unwrap) {
        assert!(matches!(error, Error::TooLarge { needed: 1001.., available: 1000, .. }), "{error}");
        assert_refused::<()>(Err(error), "iB of memory, but the limit is 1000 bytes");
    }
    if on.backend != Backend::Cpu {
        for result in on.brief().fit(&on.idle_engine().device_memory_limit(1000), Inputs::new(&data)) {
            assert_refused(result, "iB of the GPU's memory, but that has only 1000 bytes");
        }
    }
}

/// Just past 2³¹ entries on the CPU, and just within a GPU's limit. A device without the memory must say so.
pub fn two_billion_neighbours_work(on: &On) {
    let (data, k) = (blobs(1 << 20, 8, 4), if on.backend == Backend::Cpu { 2049 } else { 1907 });
    let options = Both::steps(10).init(Init::Pca);
    let options =
        options.with_tsne(|tsne| tsne.neighbors(k).perplexity(600.0)).with_umap(|umap| umap.neighbors(k + 1));
    for result in on.try_maps(&data, &options) {
        match result {
            Ok(map) => assert!(is_sound(&map) && purity(map.layout(), 4) >= 0.99, "{}", map.report().method),
            Err(error @ Error::TooLarge { .. }) => skip(on.test, error),
            Err(error) => panic!("{error}"),
        }
    }
}
