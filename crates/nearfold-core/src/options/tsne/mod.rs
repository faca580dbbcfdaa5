//! Options of t-SNE. The defaults are openTSNE's.

mod plan;
mod scales;

pub use plan::{TsnePhase, TsnePlan};

use super::Init;
use super::declare::builder;
use super::landmarks::Landmarks;
use super::search::SearchOptions;
use crate::choice::named_choice;

named_choice! {
    /// How t-SNE sums the repulsion between all pairs.
    RepulsionMethod("repulsion") {
        /// Exact for small inputs, otherwise the faster of the others that is offered.
        #[default]
        Auto = "auto",
        /// Interpolated from a mesh, in two dimensions only.
        Fft = "fft",
        /// From a tree, in which distant groups of points count as one.
        BarnesHut = "barnes-hut",
        /// Pair by pair.
        Exact = "exact",
    }
}

named_choice! {
    /// How t-SNE weighs a row's neighbours.
    AffinityKind("affinities") {
        /// By distance, to reach the perplexity.
        #[default]
        Gaussian = "gaussian",
        /// All alike. With its default of 15 neighbours it is much faster, and gives a similar map.
        Uniform = "uniform",
    }
}

builder! {
    /// Options of t-SNE: an early, exaggerated phase, then the main one, and on request a late one.
    TsneOptions {
        /// The layout's dimensions: 1, 2 or 3. Default: 2.
        dims: usize,
        /// The effective number of neighbours. Default: 30.
        perplexity: f32,
        /// Several perplexities in place of one. Their affinities are averaged, which keeps structure on each scale.
        perplexities: Vec<f32>,
        /// Default: Gaussian.
        affinities: AffinityKind,
        /// Neighbours for each row, not counting the row itself. Default: three times the largest perplexity.
        neighbors: usize,
        /// Default: PCA.
        init: Init,
        /// Iterations of the early phase. Default: 250.
        early_iterations: usize,
        /// The factor on attraction in the early phase. Default: 12.
        early_exaggeration: f32,
        /// Momentum in the early phase. Default: 0.8.
        early_momentum: f32,
        /// Iterations of the main phase, after the early ones. Default: 500.
        iterations: usize,
        /// The factor on attraction in the main phase. Default: 1.
        exaggeration: f32,
        /// Momentum in the main phase. Default: 0.8.
        momentum: f32,
        /// Iterations of a late phase, after the main ones. Default: none, or 100 with `late_exaggeration`.
        late_iterations: usize,
        /// The factor on attraction in the late phase, which draws clusters tighter. Default: 4.
        late_exaggeration: f32,
        /// The kernel's degrees of freedom. Below 1 its tails are heavier, and finer clusters part. Default: 1.
        dof: f32,
        /// For a gradient without the factor 4. Default: rows over exaggeration, in each phase.
        learning_rate: f32,
        /// The longest move of a point in one iteration; infinity for no limit. Default: 5.
        max_step: f32,
        /// Default: auto.
        repulsion: RepulsionMethod,
        /// The distance between the FFT mesh's nodes, in the layout's units. Default: from 0.25 for
        /// small inputs to 0.4 for large ones, times the root of any `dof` below 1.
        grid_spacing: f32,
        /// The largest angle under which Barnes-Hut takes a group of points as one, from 0 to 1. Default: 0.5.
        theta: f32,
        /// Fit only a subset of the rows, and place the rest on its map. Default: fit all.
        landmarks: Landmarks,
        /// How rows are prepared and compared.
        search: SearchOptions,
        /// Default: 0.
        seed: u64,
    }
}
