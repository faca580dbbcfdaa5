//! The options of t-SNE, and the plan that they resolve to.

use crate::choice::named_choice;
use crate::options::checks::{at_least_one, below_one, not_negative, positive, satisfies, within};
use crate::options::declare::{DEFAULT_SEED, options};
use crate::options::density::DensityPlan;
use crate::options::init::Init;
use crate::options::landmarks::Landmarks;
use crate::options::search::{SearchOptions, SearchPlan};
use crate::options::value::choice_options;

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
choice_options!(RepulsionMethod, AffinityKind);

const MAX_ITERATIONS: usize = 1_000_000_000;

options! {
    /// Options of t-SNE: an early, exaggerated phase, then the main one, and on request a late one.
    TsneOptions {
        /// The number of dimensions of the map: 1, 2 or 3.
        dims: usize = 2, check: within(1, 3), value_name: "D";
        /// Roughly how many neighbours each row stays close to. With several values, their affinities are averaged.
        perplexity: f32, default: 30.0,
            check: satisfies(|value: f32| value >= 1.0 && value.is_finite(), "it must be a number from 1 up"),
            value_name: "P", several: perplexities;
        /// Several perplexities in place of one. Their affinities are averaged, which keeps structure on each scale.
        perplexities: Vec<f32>;
        /// Weight neighbours by distance (gaussian), or 15 of them all alike (uniform), which is much faster.
        affinities: AffinityKind = AffinityKind::Gaussian;
        /// Neighbours for each row, not counting the row itself. Unless set, it is 3 times the largest perplexity.
        neighbors: usize, default_text: "90", check: at_least_one, value_name: "K";
        /// The initial layout.
        init: Init, default: Init::Pca;
        /// Iterations of the early phase, in which clusters form.
        early_iterations: usize, default: 250, check: within(0, MAX_ITERATIONS);
        /// Multiplies the attraction in the early phase. It fades out around the end of that phase.
        early_exaggeration: f32, default: 12.0, check: positive;
        /// Momentum in the early phase.
        early_momentum: f32, default: 0.8, check: below_one;
        /// Iterations of the main phase, after the early ones.
        iterations: usize, default: 500, check: within(0, MAX_ITERATIONS);
        /// Multiplies the attraction in the main phase.
        exaggeration: f32, default: 1.0, check: positive;
        /// Momentum in the main phase.
        momentum: f32, default_text: "0.85 up to 100,000 rows, rising to 0.93 at 300,000", check: below_one;
        /// Iterations of a late phase, after the main ones.
        late_iterations: usize, default_text: "none, or 100 with `late_exaggeration`", check: within(0, MAX_ITERATIONS);
        /// Multiplies the attraction in the late phase, which makes clusters tighter.
        late_exaggeration: f32, default: 4.0, check: positive;
        /// The degrees of freedom of the t-distribution. A value below 1 separates finer clusters.
        dof: f32 = 1.0, check: within(0.05, 100.0);
        /// The step size, on openTSNE's scale: scikit-learn's 200 is 800 here.
        learning_rate: f32, default_text: "rows / exaggeration, in each phase", check: positive;
        /// The farthest that a point moves in one iteration, or inf for no limit.
        max_step: f32 = 5.0, check: satisfies(|step| step > 0.0, "it must be a positive number");
        /// End the run once the norm of the gradient, times the gains, is this small. It is on scikit-learn's scale, and
        /// is checked every 50 iterations of the last phase.
        min_grad_norm: f32 => Option<f32>, serde(skip_serializing_if = "Option::is_none"), check: not_negative;
        /// End the run once the divergence has not fallen for more than this many iterations, at the same checks.
        iterations_without_progress: usize => Option<usize>, serde(skip_serializing_if = "Option::is_none");
        /// Give dense groups less room on the map than diffuse ones, as den-SNE does.
        density: bool, default: false;
        /// How much density counts against the neighbours.
        density_weight: f32, default: 0.1, check: not_negative;
        /// The share of the run, at its end, in which density counts.
        density_share: f32, default: 0.3, check: within(0.0, 1.0), value_name: "SHARE";
        /// Added to the variance of the map's log radii, which keeps the density's force finite.
        density_shift: f32, default: 0.1, check: not_negative;
        /// How repulsion is computed. Auto is exact for small inputs, and otherwise the faster of the others.
        repulsion: RepulsionMethod = RepulsionMethod::Auto, value_name: "METHOD";
        /// The spacing of the FFT mesh, in the map's units. Smaller is slower and more exact.
        grid_spacing: f32, default_text: "0.25 for small inputs to 0.4 for large, less with `dof` below 1",
            check: within(FINEST_SPACING, 2.0);
        /// Use Barnes-Hut with this opening angle, from 0 to 1. Smaller is slower and more exact.
        theta: f32 = 0.5, check: within(0.0, 1.0);
        /// Fit only this many rows, or this fraction of them, and place the rest on their map.
        landmarks: Landmarks, default_text: "fit all", value_name: "N|FRACTION";
        /// The random seed. The same seed gives the same result, at any number of threads.
        seed: u64 = DEFAULT_SEED;
        ..search: SearchOptions => SearchPlan;
    }
    plan TsnePlan {
        /// The largest.
        perplexity: f32,
        perplexities: Vec<f32>,
        neighbors: usize,
        /// `None` when the initial layout is supplied.
        init: Option<Init>,
        early: TsnePhase,
        main: TsnePhase,
        late: TsnePhase,
        grid_spacing: f32,
        #[serde(skip_serializing_if = "Option::is_none")]
        density: Option<DensityPlan>,
    }
}

/// Only the default for very heavy tails is finer.
pub(crate) const FINEST_SPACING: f32 = 0.05;

#[doc(hidden)]
#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct TsnePhase {
    pub iterations: usize,
    pub exaggeration: f32,
    pub momentum: f32,
    pub learning_rate: f32,
}
