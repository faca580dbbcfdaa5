//! A fit's options, as they are read back from the record in its model to go on with its map.
//!
//! They are resolved again, which checks them. What only concerned the fit's start or its labels is left out.

use serde::Deserialize;

use super::density::DensityPlan;
use super::init::Init;
use super::tsne::{AffinityKind, FINEST_SPACING, RepulsionMethod, TsneOptions, TsnePhase};
use super::umap::{self, GraphKind, UmapOptions};

#[derive(Deserialize)]
pub(crate) struct TsneRecord {
    dims: usize,
    /// Empty if the graph was supplied.
    perplexities: Vec<f32>,
    affinities: AffinityKind,
    neighbors: usize,
    early: TsnePhase,
    main: TsnePhase,
    late: TsnePhase,
    dof: f32,
    /// JSON has no infinity.
    max_step: Option<f32>,
    repulsion: RepulsionMethod,
    theta: f32,
    grid_spacing: f32,
    density: Option<DensityPlan>,
    seed: u64,
}

impl TsneRecord {
    /// The fit had so many distinct `rows`.
    pub fn into_options(self, rows: usize) -> TsneOptions {
        let last = [self.late, self.main, self.early].into_iter().find(|phase| phase.iterations > 0);
        let (last, density) = (last.unwrap_or(self.main), self.density);
        // What the fit lowered for want of rows may rise again.
        let has_own_lists = !self.perplexities.is_empty() && self.neighbors + 1 < rows;
        let was_lowered = !has_own_lists
            && self.perplexities.iter().all(|&each| each == (self.neighbors as f32 / 3.0).max(1.0));
        let has_perplexities = self.affinities == AffinityKind::Gaussian && !was_lowered;
        let has_mesh =
            self.dims == 2 && matches!(self.repulsion, RepulsionMethod::Auto | RepulsionMethod::Fft);
        TsneOptions::new()
            .dims(self.dims)
            .init(Init::Spectral)
            .affinities(self.affinities)
            .neighbors(has_own_lists.then_some(self.neighbors))
            .perplexities(has_perplexities.then_some(self.perplexities))
            .iterations(self.main.iterations.saturating_add(self.late.iterations).max(last.iterations))
            .exaggeration(last.exaggeration)
            .momentum(last.momentum)
            .dof(self.dof)
            .max_step(self.max_step.unwrap_or(f32::INFINITY))
            .repulsion(self.repulsion)
            .grid_spacing(Some(self.grid_spacing).filter(|&spacing| has_mesh && spacing >= FINEST_SPACING))
            .theta((self.repulsion == RepulsionMethod::BarnesHut).then_some(self.theta))
            .density(density.is_some())
            .density_weight(density.map(|plan| plan.weight))
            .density_share(density.map(|plan| plan.share))
            .density_shift(density.map(|plan| plan.shift))
            .seed(self.seed)
    }
}

#[derive(Deserialize)]
pub(crate) struct UmapRecord {
    dims: usize,
    neighbors: usize,
    a: f32,
    b: f32,
    epochs: usize,
    learning_rate: f32,
    negative_samples: usize,
    graph: GraphKind,
    local_connectivity: f32,
    mix_ratio: f32,
    #[serde(default)]
    unique: bool,
    disconnection_distance: Option<f32>,
    density: Option<DensityPlan>,
    seed: u64,
}

impl UmapRecord {
    /// The fit had so many distinct `rows`.
    pub fn into_options(self, rows: usize) -> UmapOptions {
        // What the fit lowered for want of rows may rise again.
        let least_neighbors = if self.neighbors < rows { 2 } else { umap::default::neighbors };
        let options = UmapOptions::new()
            .dims(self.dims)
            .neighbors(self.neighbors.max(least_neighbors))
            .a(self.a)
            .b(self.b)
            .learning_rate(self.learning_rate)
            .negative_samples(self.negative_samples)
            .graph(self.graph)
            .local_connectivity(self.local_connectivity)
            .mix_ratio(self.mix_ratio)
            .unique(self.unique)
            .disconnection_distance(self.disconnection_distance.unwrap_or(f32::INFINITY))
            .density(self.density.is_some())
            .density_weight(self.density.map(|plan| plan.weight))
            .density_share(self.density.map(|plan| plan.share))
            .density_shift(self.density.map(|plan| plan.shift))
            .seed(self.seed);
        // A map that has grown large needs only the epochs of a large one.
        let epochs = self.epochs.min(options.epochs_for(rows));
        options.epochs(epochs)
    }
}
