//! Every option reaches the optimiser: it alone changes the layout, and the defaults are as documented.

use nearfold::{
    GraphKind, Init, Inputs, Matrix, Metric, RepulsionMethod, SearchOptions, TsneOptions, UmapOptions,
};

use crate::{bits, cloud, distance, engine, is_finite, short_tsne, short_umap};

/// Names each changed set of options by the calls that made it.
macro_rules! variants {
    ($base:expr; $($(.$option:ident($value:expr))+),* $(,)?) => {
        [$((stringify!($($option($value))+), $base$(.$option($value))+)),*]
    };
}

/// The first entry has no change, and no two may give one layout.
fn assert_all_differ<O>(variants: &[(&str, O)], run: impl Fn(&O) -> Matrix) {
    let layouts: Vec<_> = variants.iter().map(|(_, options)| run(options)).collect();
    for (at, ((name, _), layout)) in variants.iter().zip(&layouts).enumerate() {
        assert!(is_finite(layout), "{name}");
        if let Some(earlier) = layouts[..at].iter().position(|earlier| earlier == layout) {
            panic!("{name} gives the layout of {}", variants[earlier].0);
        }
    }
}

#[test]
fn each_tsne_option_changes_the_layout() {
    let variants = variants![short_tsne();
        .seed(0),
        .perplexity(20.0).neighbors(90),
        .neighbors(50),
        .init(Init::Spectral),
        .init(Init::Random),
        .early_iterations(31),
        .early_exaggeration(6.0),
        .early_momentum(0.5),
        .iterations(31),
        .exaggeration(2.0),
        .momentum(0.5),
        .learning_rate(50.0),
        // With the rate fixed, an exaggeration must act by itself.
        .learning_rate(50.0).early_exaggeration(6.0),
        .learning_rate(50.0).exaggeration(2.0),
        .max_step(0.01),
        .repulsion(RepulsionMethod::Fft),
        .repulsion(RepulsionMethod::Fft).grid_spacing(0.3),
        .search(SearchOptions::new().standardize(true)),
        .search(SearchOptions::new().pca(3)),
        .search(SearchOptions::new().metric(Metric::Manhattan)),
    ];
    let data = cloud(200, 6);
    assert_all_differ(&variants, |options| engine().tsne(&data, options).unwrap().into_layout());
}

#[test]
fn each_umap_option_changes_the_layout() {
    let variants = variants![short_umap();
        .seed(0),
        .dims(1),
        .dims(3),
        .dims(100),
        .neighbors(8),
        .min_dist(0.5),
        .spread(2.0),
        .a(1.0).b(1.0),
        .a(2.0).b(1.0),
        .a(1.0).b(0.7),
        .epochs(31),
        .learning_rate(0.5),
        .negative_samples(2),
        .negative_samples(0),
        .repulsion_strength(2.0),
        .graph(GraphKind::Binary),
        .local_connectivity(2.0),
        .local_connectivity(1.5),
        .mix_ratio(0.5),
        .mix_ratio(0.0),
        .init(Init::Pca),
        .init(Init::Random),
        .search(SearchOptions::new().standardize(true)),
        .search(SearchOptions::new().pca(3)),
        .search(SearchOptions::new().metric(Metric::Manhattan)),
    ];
    let data = cloud(200, 6);
    assert_all_differ(&variants, |options| engine().umap(&data, options).unwrap().into_layout());
}

#[test]
fn spelling_out_the_documented_defaults_changes_nothing() {
    let data = cloud(150, 6);
    let tsne = |options| bits(engine().tsne(&data, &options).unwrap().layout().values());
    let spelled = TsneOptions::new().dims(2).perplexity(30.0).neighbors(90).init(Init::Pca).max_step(5.0);
    let spelled = spelled.early_iterations(250).early_exaggeration(12.0).early_momentum(0.8);
    assert!(
        tsne(spelled.iterations(500).exaggeration(1.0).momentum(0.85).seed(0)) == tsne(TsneOptions::new())
    );

    let umap = |options| bits(engine().umap(&data, &options).unwrap().layout().values());
    let spelled = UmapOptions::new().dims(2).neighbors(15).min_dist(0.1).spread(1.0).init(Init::Spectral);
    let spelled = spelled.epochs(500).learning_rate(1.0).negative_samples(5).repulsion_strength(1.0);
    let spelled = spelled.graph(GraphKind::Fuzzy).local_connectivity(1.0).mix_ratio(1.0).seed(0);
    assert!(umap(spelled) == umap(UmapOptions::new()));
}

#[test]
fn no_point_moves_farther_than_max_step() {
    let (data, start) = (cloud(200, 6), cloud(200, 2));
    let after = |iterations| {
        let options = TsneOptions::new().early_iterations(0).iterations(iterations).max_step(0.01);
        engine().tsne(Inputs::new(&data).start(&start), &options).unwrap().into_layout()
    };
    let (before, after) = (after(0), after(1));
    let longest = (0..200).map(|row| distance(before.row(row), after.row(row))).fold(0.0, f64::max);
    // Centring adds the mean move, which is no longer than the longest.
    assert!((0.009..=0.02).contains(&longest), "{longest}");
}
