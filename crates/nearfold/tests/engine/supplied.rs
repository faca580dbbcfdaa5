//! Neighbours and starts that the caller supplies in place of a stage.

use nearfold::{Error, Init, Inputs, KnnOptions, Matrix, Neighbors, SearchOptions, TsneOptions, UmapOptions};

use crate::{METRICS, blobs, cloud, engine, purity, short_tsne, short_umap};

fn lists(data: &Matrix, k: usize, search: SearchOptions) -> Neighbors {
    engine().knn(data, &KnnOptions::new().k(k).search(search)).unwrap().into_neighbors()
}

#[test]
fn the_lists_of_knn_give_the_map_of_a_search_under_every_metric() {
    let data = cloud(200, 6);
    for metric in METRICS {
        let search = SearchOptions::new().metric(metric);
        // Longer than either method needs.
        let lists = lists(&data, 100, search.clone());
        let inputs = Inputs::new(&data).neighbors(&lists);
        let (tsne, umap) = (short_tsne().search(search.clone()), short_umap().search(search));
        let supplied = [engine().tsne(inputs, &tsne), engine().umap(inputs, &umap)].map(Result::unwrap);
        let searched = [engine().tsne(&data, &tsne), engine().umap(&data, &umap)].map(Result::unwrap);
        for (supplied, searched) in supplied.iter().zip(&searched) {
            assert!(supplied.layout() == searched.layout(), "{} under {metric}", supplied.report().method);
            assert!(supplied.report().search.is_none() && searched.report().search.is_some());
        }
    }
}

#[test]
fn supplied_lists_outrank_the_data() {
    let (lists, unrelated) = (lists(&blobs(300, 12, 3), 90, SearchOptions::new()), cloud(300, 4));
    let inputs = Inputs::new(&unrelated).neighbors(&lists);
    for map in [engine().tsne(inputs, &TsneOptions::new()), engine().umap(inputs, &UmapOptions::new())] {
        assert!(purity(map.unwrap().layout(), 3) >= 0.99);
    }
}

#[test]
fn lists_alone_make_a_map_from_a_spectral_start() {
    let lists = lists(&blobs(300, 12, 3), 90, SearchOptions::new());
    let inputs = Inputs::from_neighbors(&lists);
    for map in [engine().tsne(inputs, &TsneOptions::new()), engine().umap(inputs, &UmapOptions::new())] {
        let map = map.unwrap();
        assert!(purity(map.layout(), 3) >= 0.99);
        assert_eq!((map.report().columns, map.report().components), (None, Some(3)));
    }
    let refusal = engine().tsne(inputs, &short_tsne().init(Init::Pca));
    assert!(matches!(refusal, Err(Error::Option { name: "init", .. })));
}

#[test]
fn a_supplied_start_is_used_as_it_is() {
    let (data, start) = (cloud(200, 6), blobs(200, 2, 4));
    let inputs = Inputs::new(&data).start(&start);
    assert!(engine().umap(inputs, &UmapOptions::new().epochs(0)).unwrap().layout() == &start);

    let centred = engine().tsne(inputs, &TsneOptions::new().early_iterations(0).iterations(0)).unwrap();
    for axis in 0..2 {
        let mean = (0..200).map(|row| start.row(row)[axis]).sum::<f32>() / 200.0;
        assert!(
            (0..200).all(|row| (centred.layout().row(row)[axis] + mean - start.row(row)[axis]).abs() < 1e-5)
        );
    }
}

#[test]
fn parts_that_do_not_belong_together_are_refused_by_name() {
    let (data, short, wide) = (cloud(100, 6), cloud(99, 2), cloud(100, 3));
    let (start, mut holed) = (cloud(100, 2), cloud(100, 2));
    holed.values_mut()[15] = f32::NAN;
    let (few_rows, few_neighbors) =
        (lists(&short, 20, SearchOptions::new()), lists(&data, 5, SearchOptions::new()));
    let inputs = Inputs::new(&data);
    for (inputs, options, expected) in [
        (inputs.start(&short), short_umap(), "the starting layout has 99 rows"),
        (inputs.start(&wide), short_umap(), "the starting layout has 3 columns"),
        (inputs.start(&holed), short_umap(), "not finite, at row 7, column 1"),
        (inputs.start(&start), short_umap().init(Init::Random), "a starting layout is supplied too"),
        (inputs.neighbors(&few_rows), short_umap(), "the neighbour lists have 99 rows"),
        (inputs.neighbors(&few_neighbors), short_umap().neighbors(7), "the supplied lists hold 5 other rows"),
    ] {
        let message = engine().umap(inputs, &options).unwrap_err().to_string();
        assert!(message.contains(expected), "{message:?} lacks {expected:?}");
    }
}
