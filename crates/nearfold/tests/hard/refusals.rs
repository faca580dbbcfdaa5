//! Inputs and options that cannot give a map.

use nearfold::{
    Error, Inputs, KnnOptions, Matrix, Neighbors, PcaOptions, RepulsionMethod, SparseMatrix, TsneOptions,
    UmapOptions,
};

use crate::changed;
use crate::common::cloud;
use crate::harness::{Both, On, is_sound};

pub fn impossible_options_are_refused_before_any_work(on: &On) {
    let (data, engine) = (cloud(200, 3), on.idle_engine());
    let (tsne, umap) = (TsneOptions::new, UmapOptions::new);
    for (error, expected) in [
        (engine.tsne(&data, &tsne().dims(50)).err(), "dims"),
        (engine.tsne(&data, &tsne().perplexity(0.0)).err(), "perplexity"),
        (engine.tsne(&data, &tsne().perplexity(-5.0)).err(), "perplexity"),
        (engine.tsne(&data, &tsne().perplexity(f32::NAN)).err(), "perplexity"),
        (engine.tsne(&data, &tsne().perplexity(f32::INFINITY)).err(), "perplexity"),
        (engine.tsne(&data, &tsne().perplexity(50.0).neighbors(20)).err(), "perplexity"),
        (engine.tsne(&data, &tsne().neighbors(0)).err(), "neighbors"),
        (engine.umap(&data, &umap().neighbors(0)).err(), "neighbors"),
        (engine.umap(&data, &umap().neighbors(1)).err(), "neighbors"),
        (engine.umap(&data, &umap().dims(0)).err(), "dims"),
        (engine.umap(&data, &umap().min_dist(f32::NAN)).err(), "min_dist"),
        (engine.knn(&data, &KnnOptions::new().k(0)).err(), "k"),
    ] {
        assert!(
            matches!(error, Some(Error::Option { name, .. }) if name == expected),
            "{expected}: {error:?}"
        );
    }
}

pub fn a_value_that_is_not_finite_is_located(on: &On) {
    let rows = on.size(60, 300, 3000);
    let (data, row) = (cloud(rows, 3), rows - 9);
    let model = on.engine().model(&data, &on.maps(&data, &on.brief())[1]).unwrap();
    for hole in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        // The first in the order of rows is named.
        let holed = |columns| {
            changed(&cloud(rows, columns), |at, column, value| {
                if [(row, 1), (row + 1, 0)].contains(&(at, column)) { hole } else { value.abs() }
            })
        };
        let (dense, start, distances) = (holed(3), holed(2), holed(rows));
        let sparse = SparseMatrix::from_dense(dense.view());
        let located = |input| Some(Error::NotFinite { input, row, column: 1 });
        for (inputs, input) in [
            (Inputs::new(&dense), "the data"),
            (Inputs::new(&sparse), "the data"),
            (Inputs::new(&data).start(&start), "the starting layout"),
            (Inputs::from_distances(&distances), "the matrix of distances"),
        ] {
            assert_eq!(on.try_maps(inputs, &on.brief()).map(Result::err), [located(input), located(input)]);
        }
        assert_eq!(on.engine().knn(&dense, &KnnOptions::new()).err(), located("the data"));
        assert_eq!(on.engine().pca(&dense, &PcaOptions::new()).err(), located("the data"));
        assert_eq!(on.engine().transform(&model, &dense).err(), located("the data"));
        // In lists, +∞ marks a missing entry.
        let lists = Neighbors::from_lists(&vec![0; 2 * rows], start.values(), rows);
        assert_eq!(lists.err(), located("the table of distances").filter(|_| hole != f32::INFINITY));
    }
}

pub fn an_empty_input_is_named(on: &On) {
    for (data, lack) in [(cloud(0, 3), "the data has no rows"), (cloud(3, 0), "the data has no columns")] {
        let [tsne, umap] = on.try_maps(&data, &Both::default()).map(Result::err);
        let knn = on.engine().knn(&data, &KnnOptions::new()).err();
        for error in [tsne, umap, knn, on.engine().pca(&data, &PcaOptions::new()).err()] {
            assert_eq!(error, Some(Error::Data(lack.into())));
        }
    }
}

pub fn a_wild_start_or_step_gives_a_finite_map_or_says_that_it_diverged(on: &On) {
    let data = cloud(100, 4);
    for (scale, rate) in [(0.0, 1.0), (1e-30, 1.0), (1.0, 1.0), (1e15, 1.0), (1.0, 1e25), (1.0, 1e38)] {
        let start: Matrix = changed(&cloud(100, 2), |_, _, value| value * scale);
        let inputs = Inputs::new(&data).start(&start);
        let tsne = Both::steps(1).tsne.learning_rate(rate).max_step(f32::INFINITY);
        let mut results =
            vec![("umap".to_owned(), on.engine().umap(inputs, &on.brief().umap.learning_rate(rate)))];
        for repulsion in [RepulsionMethod::Exact, RepulsionMethod::BarnesHut, RepulsionMethod::Fft] {
            // These call for the largest mesh, on which a GPU in software takes seconds for each iteration.
            if on.size(repulsion != RepulsionMethod::Fft || scale * rate <= 1.0, true, true) {
                results.push((
                    repulsion.to_string(),
                    on.engine().tsne(inputs, &tsne.clone().repulsion(repulsion)),
                ));
            }
        }
        for (name, map) in results {
            let sound = map.map(|map| is_sound(&map));
            assert!(
                matches!(sound, Ok(true) | Err(Error::Diverged)),
                "{name} from {scale:e} at {rate:e}: {sound:?}"
            );
        }
    }
}
