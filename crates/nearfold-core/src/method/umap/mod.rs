//! UMAP (McInnes, Healy and Melville 2018), with the expectation of umap-learn's sampled forces, and Adam.

mod optimizer;
pub(super) mod placing;
mod schedule;
mod supervise;

pub use optimizer::UmapOptimizer;
pub use schedule::epoch;

use super::placing::PlacePlan;
use super::traits::{Method, Optimizer};
use crate::backend::Kernels;
use crate::context::Context;
use crate::data::Graph;
use crate::error::Result;
use crate::init::{InitPlan, MOST_SPREAD, Scale};
use crate::options::{Init, InputShape, KnnPlan, Landmarks, UmapOptions, UmapPlan};

/// As in umap-learn. The jitter separates identical rows, and lifts flat data off its line.
const INIT_SCALE: Scale = Scale::Span(10.0);
const INIT_JITTER: f32 = 1e-3;

impl Method for UmapPlan {
    type Options = UmapOptions;

    fn resolve(options: &UmapOptions, shape: InputShape, context: Context<'_>) -> Result<Self> {
        options.resolve(shape, context)
    }

    fn landmarks(options: &UmapOptions) -> Option<Landmarks> {
        options.landmarks
    }

    fn knn(&self) -> KnnPlan {
        KnnPlan { k: self.neighbors - 1, search: self.search.clone(), seed: self.seed }
    }

    fn weigh<B: Kernels>(&self, backend: &B, lists: B::Neighbors, context: Context<'_>) -> Result<B::Graph> {
        backend.fuzzy_graph(lists, self.fuzzy(), context)
    }

    fn normalize(graph: &Graph) -> Graph {
        graph.divided(f64::from(graph.weights().iter().copied().fold(0.0, f32::max)))
    }

    fn with_duplicates(_distinct: usize, join: impl FnOnce(f32) -> Graph) -> Graph {
        join(1.0)
    }

    fn supervise(&self, graph: Graph, labels: &[i64]) -> Graph {
        self.label_weight.map(|weight| supervise::supervise(&graph, labels, weight)).unwrap_or(graph)
    }

    fn init(&self, rows: usize, _has_data: bool) -> InitPlan {
        let half_similarity = f64::from(self.a).powf(-0.5 / f64::from(self.b));
        let spread_limit =
            if self.epochs == 0 { MOST_SPREAD } else { (25.0 * half_similarity).clamp(10.0, MOST_SPREAD) };
        let init = self.init.unwrap_or(Init::Spectral);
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
        UmapOptimizer::new(backend, self, graph, start, rows)
    }

    fn optimizer_bytes<B: Kernels>(&self, backend: &B, rows: usize) -> f64 {
        backend.umap_bytes(rows, self.neighbors - 1, self.dims)
    }

    fn placing(&self) -> PlacePlan {
        PlacePlan::Umap(placing::Plan::after(self))
    }
}
