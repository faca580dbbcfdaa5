//! t-SNE (van der Maaten and Hinton 2008), with openTSNE's phases and learning rates.

mod convergence;
mod grid;
mod optimizer;
pub(super) mod placing;
mod readings;
mod schedule;

pub use grid::fit_grid;
pub use optimizer::TsneOptimizer;

use super::placing::PlacePlan;
use super::traits::{DensityTerm, Method, Optimizer, Pass};
use crate::backend::{Curve, Kernels};
use crate::context::Context;
use crate::data::Graph;
use crate::error::Result;
use crate::init::{InitPlan, MOST_SPREAD, Scale};
use crate::options::{DensityPlan, Init, InputShape, KnnPlan, Landmarks, TsneOptions, TsnePhase, TsnePlan};

/// As in openTSNE. The jitter separates identical rows, and lifts flat data off its line.
const INIT_SCALE: Scale = Scale::Deviation(1e-4);
const INIT_JITTER: f32 = 1e-6;
/// A pass over a grown map is too short for a higher momentum to settle.
const MOST_PASS_MOMENTUM: f32 = 0.8;

impl Method for TsnePlan {
    type Options = TsneOptions;

    fn resolve(options: &TsneOptions, shape: InputShape, context: Context<'_>) -> Result<Self> {
        options.resolve(shape, context)
    }

    fn landmarks(options: &TsneOptions) -> Option<Landmarks> {
        options.landmarks
    }

    fn knn(&self) -> KnnPlan {
        KnnPlan { k: self.neighbors, search: self.search.clone(), seed: self.seed, unique: false }
    }

    fn weigh<B: Kernels>(&self, backend: &B, lists: B::Neighbors, context: Context<'_>) -> Result<B::Graph> {
        backend.affinities(lists, self.affinities(), context)
    }

    fn normalize(graph: &Graph) -> Graph {
        graph.divided(graph.weights().iter().copied().map(f64::from).sum())
    }

    fn with_duplicates(distinct: usize, join: impl FnOnce(f32) -> Graph) -> Graph {
        // The edges of each row weigh about this much together.
        Self::normalize(&join(1.0 / distinct as f32))
    }

    fn density(&self) -> Option<DensityTerm> {
        self.density.map(|plan| DensityTerm { plan, curve: Curve { a: 1.0, b: 1.0 } })
    }

    fn init(&self, rows: usize, has_data: bool) -> InitPlan {
        let usual = 15.0 * (rows as f64).powf(1.0 / 6.0);
        let spread_limit = match (self.iterations(), self.early.iterations) {
            (0, _) => MOST_SPREAD,
            // The run goes on from a map, which a long run or heavy tails may have made wide.
            (_, 0) => 4.0 * usual,
            _ => usual,
        };
        let init = self.init.unwrap_or(if has_data { Init::Pca } else { Init::Spectral });
        InitPlan {
            init,
            scale: INIT_SCALE,
            jitter: INIT_JITTER,
            spread_limit,
            rows,
            dims: self.dims,
            seed: self.seed,
        }
    }

    fn optimizer<'a, B: Kernels>(
        &'a self,
        backend: &'a B,
        graph: B::Graph,
        start: B::Dense,
        rows: usize,
    ) -> Result<impl Optimizer<B>> {
        TsneOptimizer::new(backend, self, graph, start, rows)
    }

    fn optimizer_bytes<B: Kernels>(&self, backend: &B, rows: usize) -> f64 {
        backend.tsne_bytes(
            rows,
            self.neighbors,
            self.dims,
            optimizer::likely_nodes(self, rows, backend.tsne_profile()),
        )
    }

    fn placing(&self, _unit: f64) -> PlacePlan {
        PlacePlan::Tsne(placing::Plan::after(self))
    }

    fn for_pass(&self, pass: Pass, rows: usize, effort: f64) -> Self {
        // The early and the main phase's iterations, as shares of the fit's main ones.
        let (early, main) = match pass {
            Pass::Alone => (0.1, 0.2),
            Pass::Settle => (0.0, 0.02),
            Pass::Refine => (0.0, 0.14),
        };
        let phase = |phase: TsnePhase, share: f64| TsnePhase {
            iterations: (self.main.iterations as f64 * (share * effort)).ceil() as usize,
            learning_rate: rows as f32 / phase.exaggeration,
            momentum: phase.momentum.min(MOST_PASS_MOMENTUM),
            ..phase
        };
        let density = self
            .density
            .filter(|_| pass != Pass::Alone)
            .map(|plan| DensityPlan { share: plan.share.ceil(), ..plan });
        Self { early: phase(self.early, early), main: phase(self.main, main), density, ..self.clone() }
    }
}
