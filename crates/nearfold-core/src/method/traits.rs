//! What the pipeline needs of a method.

use serde::Serialize;

use super::placing::PlacePlan;
use crate::backend::{Device, Kernels};
use crate::context::Context;
use crate::data::Graph;
use crate::error::Result;
use crate::init::InitPlan;
use crate::options::{InputShape, KnnPlan, Landmarks, RepulsionMethod};

/// A method, with its options resolved for one input.
pub trait Method: Serialize + Sized {
    type Options;

    fn resolve(options: &Self::Options, shape: InputShape, context: Context<'_>) -> Result<Self>;

    /// The landmarks that the options ask for. They decide the shape for which the rest is resolved.
    fn landmarks(options: &Self::Options) -> Option<Landmarks>;

    /// The neighbours from which the graph is made.
    fn knn(&self) -> KnnPlan;

    /// Makes the graph.
    fn weigh<B: Kernels>(&self, backend: &B, lists: B::Neighbors, context: Context<'_>) -> Result<B::Graph>;

    /// Scales a caller's graph as those of [`weigh`](Self::weigh) are.
    fn normalize(graph: &Graph) -> Graph;

    /// Expands the graph of the `distinct` rows to all rows. `join(w)` links each duplicate to its original by weight `w`.
    fn with_duplicates(distinct: usize, join: impl FnOnce(f32) -> Graph) -> Graph;

    /// Weakens the edges between classes. A method that cannot be supervised refuses labels when it is resolved.
    fn supervise(&self, graph: Graph, _labels: &[i64]) -> Graph {
        graph
    }

    fn init(&self, rows: usize, has_data: bool) -> InitPlan;

    fn optimizer<'a, B: Kernels>(
        &'a self,
        backend: &'a B,
        graph: B::Graph,
        start: B::Dense,
        rows: usize,
    ) -> Result<impl Optimizer<B>>;

    /// What that optimiser allocates on the back end.
    fn optimizer_bytes<B: Kernels>(&self, backend: &B, rows: usize) -> f64;

    /// How a model of this fit places new rows.
    fn placing(&self) -> PlacePlan;
}

/// A run that can be advanced. Advancing by `a` and then `b` gives the same bits as by `a + b`.
pub trait Optimizer<B: Device> {
    /// The iterations or epochs of a whole run.
    fn total(&self) -> usize;

    /// Runs `count` of them, or as many as are left.
    fn advance(&mut self, count: usize) -> Result<()>;

    /// The layout as it stands.
    fn layout(&self) -> Result<B::Dense>;

    fn finish(self, _context: Context<'_>) -> Result<Finished<B::Dense>>
    where
        Self: Sized,
    {
        Ok(Finished { layout: self.layout()?, tsne: None })
    }
}

/// A finished run.
pub struct Finished<D> {
    pub layout: D,
    pub tsne: Option<TsneReport>,
}

/// How t-SNE ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TsneReport {
    /// `KL(P‖Q)` of the final layout, without exaggeration.
    pub kl_divergence: f64,
    /// The repulsion that ran; never auto.
    pub repulsion: RepulsionMethod,
    /// The nodes along each side of the last FFT mesh.
    pub grid_nodes: Option<usize>,
    /// The distance between them.
    pub grid_spacing: Option<f32>,
}
