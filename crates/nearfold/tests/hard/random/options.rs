//! Random options. Most are left alone, and some cannot apply.

use nearfold::{
    AffinityKind, GraphKind, Init, Landmarks, RepulsionMethod, SearchMethod, SearchOptions, TsneOptions,
    UmapOptions,
};

use super::Dice;
use crate::common::METRICS;

/// In the story of options under which a layout may diverge.
pub const WILD: &str = "wild forces";

const INITS: [Init; 3] = [Init::Pca, Init::Spectral, Init::Random];
const LANDMARKS: [Landmarks; 3] = [Landmarks::Count(2), Landmarks::Share(0.5), Landmarks::Share(1.0)];

pub fn search(dice: &mut Dice, has_data: bool) -> SearchOptions {
    let options = SearchOptions::new().metric(dice.maybe(2, &METRICS));
    if !has_data {
        return options;
    }
    options
        .standardize(dice.one_in(5))
        .pca(dice.maybe(5, &[1, 2, 10]))
        .method(dice.maybe(3, &[SearchMethod::Exact, SearchMethod::Approximate, SearchMethod::Approximate]))
        .recall(dice.maybe(8, &[0.01, 0.9, 1.0]))
}

/// One of the `usual` values now and then, and seldom one from the ends of the range.
fn force(dice: &mut Dice, usual: &[f32], story: &mut String) -> Option<f32> {
    let wild = dice.maybe(40, &[1e-38, 1e30, f32::MAX, f32::NAN, -1.0]);
    if wild.is_some() {
        *story += &format!(", {WILD}");
    }
    wild.or(dice.maybe(6, usual))
}

pub fn tsne(dice: &mut Dice, steps: usize, story: &mut String) -> TsneOptions {
    TsneOptions::new()
        .early_iterations(dice.below(steps + 1))
        .iterations(steps)
        .late_iterations(dice.maybe(8, &[1, 3]))
        .perplexity(dice.maybe(4, &[1.0, 2.5, 10.0, 50.0]))
        .perplexities(dice.one_in(20).then(|| vec![1.0, 8.0]))
        .affinities(dice.maybe(12, &[AffinityKind::Uniform]))
        .neighbors(dice.maybe(8, &[1, 2, 17, 33]))
        .init(dice.maybe(3, &INITS))
        .early_exaggeration(force(dice, &[0.5, 1.0, 30.0], story))
        .exaggeration(force(dice, &[0.5, 4.0, 30.0], story))
        .learning_rate(force(dice, &[1e-3, 200.0, 1e5], story))
        .max_step(dice.maybe(8, &[1e-6, 0.5]))
        .momentum(dice.maybe(8, &[0.0, 0.99]))
        .dof(dice.maybe(5, &[0.05, 0.5, 3.0, 100.0]))
        .repulsion(dice.maybe(2, &[RepulsionMethod::Fft, RepulsionMethod::BarnesHut]))
        .theta(dice.maybe(15, &[0.0, 1.0]))
        .grid_spacing(dice.maybe(15, &[0.2, 2.0]))
        .landmarks(dice.maybe(15, &LANDMARKS))
        .seed(dice.pick(&[0, 1, u64::MAX]))
}

pub fn umap(dice: &mut Dice, steps: usize, story: &mut String) -> UmapOptions {
    let curve = dice.maybe(10, &[(1.0, 1.0), (1e-3, 0.01), (100.0, 4.0)]);
    UmapOptions::new()
        .epochs(steps)
        .neighbors(dice.maybe(4, &[2, 3, 17, 65]))
        .min_dist(dice.maybe(6, &[0.0, 1e-3, 1.0]))
        .spread(dice.maybe(10, &[1e-3, 5.0, 1e3]))
        .a(curve.map(|curve| curve.0))
        .b(curve.map(|curve| curve.1))
        .learning_rate(force(dice, &[1e-3, 10.0], story))
        .repulsion_strength(force(dice, &[0.0, 30.0], story))
        .negative_samples(dice.maybe(6, &[0, 1, 1000]))
        .graph(dice.maybe(8, &[GraphKind::Binary]))
        .local_connectivity(dice.maybe(6, &[0.0, 1.5, 1e6]))
        .mix_ratio(dice.maybe(6, &[0.0, 0.5]))
        .init(dice.maybe(3, &INITS))
        .landmarks(dice.maybe(12, &LANDMARKS))
        .seed(dice.pick(&[0, 1, u64::MAX]))
}
