//! The calls that end in a map: the start, and the optimiser's run.

use nearfold_core::backend::{Backend, Repulsion};
use nearfold_core::options::{PcaPlan, SearchPlan, TsnePlan, UmapPlan};
use nearfold_core::place::PlacePlan;
use nearfold_core::prepare::DenseTable;
use nearfold_core::start::{Request, Scale, Supplied};
use nearfold_core::{start, tsne, umap};

use super::Pipeline;
use super::delivery::deliver;
use super::stages::Graphed;
use super::stepping::{Stepping, stride};
use crate::copies::Copies;
use crate::model::Recipe;
use crate::preprocess::Data;
use crate::{
    Embedding, Error, Init, Inputs, Report, RepulsionMethod, Result, Stage, TsneOptions, TsneReport,
    UmapOptions,
};

/// How an optimiser starts.
#[derive(Clone, Copy)]
struct StartPlan {
    /// Unless a start is supplied.
    init: Init,
    scale: Scale,
    /// Of a supplied start.
    spread_limit: f64,
    rows: usize,
    dims: usize,
    seed: u64,
}

impl<B: Backend> Pipeline<'_, B> {
    pub fn tsne(mut self, inputs: Inputs<'_>, options: &TsneOptions, plan: &TsnePlan) -> Result<Embedding> {
        let graphed = self.tsne_graph(inputs, options, plan)?;
        let (plan, rows) = (&graphed.plan.clone(), self.report.distinct_rows.unwrap_or(self.report.rows));
        let start = StartPlan {
            init: plan.init.unwrap_or(if inputs.data.is_some() { Init::Pca } else { Init::Spectral }),
            scale: Scale::Tsne,
            spread_limit: start::tsne_spread_limit(plan, rows),
            rows,
            dims: plan.dims,
            seed: plan.seed,
        };
        let placing = (plan.search, PlacePlan::after_tsne(plan));
        self.lay_out(inputs, graphed, start, placing, |steps, graph, start, report| {
            use tsne::Optimizer;
            let mut optimizer = Optimizer::new(steps.backend, plan, graph, start, rows)?;
            let (total, warnings) = (optimizer.total(), &mut report.warnings);
            steps.run(total, &mut optimizer, Optimizer::advance, Optimizer::layout, warnings)?;
            let finished = optimizer.finish(warnings)?;
            report.tsne = Some(tsne_report(finished.divergence, finished.repulsion));
            Ok(finished.layout)
        })
    }

    pub fn umap(mut self, inputs: Inputs<'_>, options: &UmapOptions, plan: &UmapPlan) -> Result<Embedding> {
        let graphed = self.umap_graph(inputs, options, plan)?;
        let (plan, rows) = (&graphed.plan.clone(), self.report.distinct_rows.unwrap_or(self.report.rows));
        let start = StartPlan {
            init: plan.init.unwrap_or(Init::Spectral),
            scale: Scale::Umap,
            spread_limit: start::umap_spread_limit(plan),
            rows,
            dims: plan.dims,
            seed: plan.seed,
        };
        let placing = (plan.search, PlacePlan::after_umap(plan));
        self.lay_out(inputs, graphed, start, placing, |steps, graph, start, report| {
            use umap::Optimizer;
            let mut optimizer = Optimizer::new(steps.backend, plan, graph, start, rows)?;
            let (total, warnings) = (optimizer.total(), &mut report.warnings);
            steps.run(total, &mut optimizer, Optimizer::advance, Optimizer::layout, warnings)?;
            optimizer.layout()
        })
    }

    /// `optimize` makes the layout from the graph and the start.
    fn lay_out<Plan>(
        mut self,
        inputs: Inputs<'_>,
        Graphed { fit, graph, copies, .. }: Graphed<'_, B, Plan>,
        plan: StartPlan,
        (search, placing): (SearchPlan, PlacePlan),
        optimize: impl FnOnce(&Stepping<'_, B>, B::Graph, B::Dense, &mut Report) -> Result<B::Dense>,
    ) -> Result<Embedding> {
        let ((data, preprocessor), copies) =
            (fit.map(|fit| (fit.data, fit.preprocessor)).unzip(), copies.as_ref());
        let (start, snapshots) =
            (self.start(inputs, data, &graph, copies, plan)?, self.engine.snapshots.as_ref());
        let (layout, resident) = self.stage(Stage::Layout, |backend, context, report| {
            let steps = Stepping { backend, snapshots, copies, context, stride: stride(report) };
            let layout = steps.of_all_rows(optimize(&steps, graph, start, report)?)?;
            deliver(backend, layout, inputs.data, Error::Diverged)
        })?;
        let (recipe, neighbors) =
            (Recipe { preprocessor, search, placing, seed: plan.seed }, self.kept.take());
        Ok(Embedding { layout, resident, recipe, landmarks: None, neighbors, report: self.finish() })
    }

    /// Takes the data, since no later stage needs it.
    fn start(
        &mut self,
        inputs: Inputs<'_>,
        data: Option<Data<'_, B>>,
        graph: &B::Graph,
        copies: Option<&Copies>,
        StartPlan { init, scale, spread_limit, rows, dims, seed }: StartPlan,
    ) -> Result<B::Dense> {
        self.stage(Stage::Start, |backend, context, report| {
            if let Some(all) = inputs.start {
                let distinct = copies.map(|copies| all.select(&copies.distinct));
                let supplied = distinct.as_ref().map_or(all, Into::into);
                match start::judge(supplied, spread_limit)? {
                    Supplied::Usable => return backend.upload(supplied),
                    Supplied::Shape(shape) => {
                        let warning =
                            "the starting layout is flat or not on a map's scale, so it is rescaled";
                        report.warnings.push(warning.into());
                        return start::from_shape(backend, backend.upload(shape.view())?, scale, seed);
                    }
                    Supplied::Point => {
                        report
                            .warnings
                            .push(format!("the starting layout is one point, so the start is {init}"));
                    }
                }
            }
            let data = match data {
                Some(Data::Dense(data)) => Some(data),
                // The leading components stand in for sparse or streamed rows.
                Some(other) if init == Init::Pca => {
                    let plan = PcaPlan::plain(dims.min(rows).min(other.stats().mean.len()), seed);
                    let scores =
                        other.components(backend, other.inliers(backend, seed)?, &plan, |_| 1.0, context)?.1;
                    Some(DenseTable::new(backend, scores, 1.0)?)
                }
                _ => None,
            };
            let request = Request { init, scale, rows, dims, seed, data: data.as_ref(), graph };
            let (start, components) = start::compute(backend, request, context, &mut report.warnings)?;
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
