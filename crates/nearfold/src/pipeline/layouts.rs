//! The calls that end in a map: the start, and the optimiser's run.

use nearfold_core::backend::{Backend, Repulsion};
use nearfold_core::options::{PcaPlan, SearchPlan, TsnePlan, UmapPlan};
use nearfold_core::place::PlacePlan;
use nearfold_core::prepare::Prepared;
use nearfold_core::start::{Request, Scale};
use nearfold_core::{pca, start, tsne, umap};

use super::Pipeline;
use super::delivery::deliver;
use super::front::Data;
use super::stages::Graphed;
use super::stepping::{Stepping, stride};
use crate::model::Recipe;
use crate::{Embedding, Error, Init, Inputs, Report, RepulsionMethod, Result, Stage, TsneReport};

/// Where an optimiser starts.
#[derive(Clone, Copy)]
struct Origin {
    /// `None` when the start is supplied.
    init: Option<Init>,
    scale: Scale,
    dims: usize,
    seed: u64,
}

impl<B: Backend> Pipeline<'_, B> {
    pub fn tsne(mut self, inputs: Inputs<'_>, plan: &TsnePlan) -> Result<Embedding> {
        let graphed = self.tsne_graph(inputs, plan)?;
        let origin = Origin { init: plan.init, scale: Scale::Tsne, dims: plan.dims, seed: plan.seed };
        let placing = (plan.search, PlacePlan::after_tsne(plan));
        self.lay_out(inputs, graphed, origin, placing, |steps, graph, start, report| {
            use tsne::Optimizer;
            let mut optimizer = Optimizer::new(steps.backend, plan, graph, start, report.rows)?;
            let (total, warnings) = (optimizer.total(), &mut report.warnings);
            steps.run(total, &mut optimizer, Optimizer::advance, Optimizer::layout, warnings)?;
            let finished = optimizer.finish(warnings)?;
            report.tsne = Some(tsne_report(finished.divergence, finished.repulsion));
            Ok(finished.layout)
        })
    }

    pub fn umap(mut self, inputs: Inputs<'_>, plan: &UmapPlan) -> Result<Embedding> {
        let graphed = self.umap_graph(inputs, plan)?;
        let origin = Origin { init: plan.init, scale: Scale::Umap, dims: plan.dims, seed: plan.seed };
        let placing = (plan.search, PlacePlan::after_umap(plan));
        self.lay_out(inputs, graphed, origin, placing, |steps, graph, start, report| {
            use umap::Optimizer;
            let mut optimizer = Optimizer::new(steps.backend, plan, graph, start, report.rows)?;
            let (total, warnings) = (optimizer.total(), &mut report.warnings);
            steps.run(total, &mut optimizer, Optimizer::advance, Optimizer::layout, warnings)?;
            optimizer.layout()
        })
    }

    /// `optimize` makes the layout from the graph and the start.
    fn lay_out(
        mut self,
        inputs: Inputs<'_>,
        (data, graph): Graphed<'_, B>,
        origin: Origin,
        (search, placing): (SearchPlan, PlacePlan),
        optimize: impl FnOnce(Stepping<'_, B>, B::Graph, B::Dense, &mut Report) -> Result<B::Dense>,
    ) -> Result<Embedding> {
        let space = data.as_ref().zip(inputs.data).map(|(data, input)| data.space(input));
        let (start, snapshots) = (self.start(inputs, data, &graph, origin)?, self.engine.snapshots.as_ref());
        let (layout, resident) = self.stage(Stage::Layout, |backend, watch, report| {
            let steps = Stepping { backend, snapshots, watch, stride: stride(report) };
            let layout = optimize(steps, graph, start, report)?;
            deliver(backend, layout, inputs.data, Error::Diverged)
        })?;
        let (recipe, neighbors) = (Recipe { space, search, placing, seed: origin.seed }, self.kept.take());
        Ok(Embedding { layout, resident, recipe, landmarks: None, neighbors, report: self.finish() })
    }

    /// Takes the data, since no later stage needs it.
    fn start(
        &mut self,
        inputs: Inputs<'_>,
        data: Option<Data<'_, B>>,
        graph: &B::Graph,
        Origin { init, scale, dims, seed }: Origin,
    ) -> Result<B::Dense> {
        self.stage(Stage::Start, |backend, watch, report| {
            let Some(init) = init else {
                return backend
                    .upload(inputs.start.expect("options resolve to no init only when a start is supplied"));
            };
            let data = match data {
                Some(Data::Dense(data)) => Some(data),
                // The leading components stand in for sparse or streamed rows.
                Some(other) if init == Init::Pca => Some(other.multiply(backend, |data| {
                    let dims = dims.min(report.rows).min(data.stats().mean.len());
                    let plan = PcaPlan::plain(dims, seed);
                    let components = pca::fit(backend, data, &plan, watch, &mut report.warnings)?;
                    Prepared::adopt(backend, components.scores(backend, data, 1.0, dims)?, 1.0)
                })?),
                _ => None,
            };
            let request = Request { init, scale, rows: report.rows, dims, seed, data: data.as_ref(), graph };
            let (start, components) = start::compute(backend, request, watch, &mut report.warnings)?;
            report.components = components;
            Ok(start)
        })
    }
}

fn tsne_report(kl_divergence: f64, last: Repulsion) -> TsneReport {
    let (repulsion, grid) = match last {
        Repulsion::Exact => (RepulsionMethod::Exact, None),
        Repulsion::Grid(grid) => (RepulsionMethod::Fft, Some(grid)),
        Repulsion::Tree(_) => (RepulsionMethod::BarnesHut, None),
    };
    let (grid_nodes, grid_spacing) = grid.map(|grid| (grid.nodes, grid.spacing)).unzip();
    TsneReport { kl_divergence, repulsion, grid_nodes, grid_spacing }
}
