//! The call that grows a map, and its result.

use std::sync::Arc;

use nearfold_core::backend::{Kernels, array_bytes};
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::method::{Method, with_method};
use nearfold_core::options::{InputShape, UpdateOptions, UpdatePlan};
use nearfold_core::{Context, Error, Result, RowsView, Stage, Warning};

use super::fit_options::{other_source, rows_and_options, shape_of};
use super::graph::JoinedGraph;
use super::lists;
use super::old_map::OldMap;
use super::passes::{Grown, Growth};
use super::rows::{self, Added};
use crate::call::{Call, Report, Run, UpdateReport, on_backend, options_json};
use crate::input::RawData;
use crate::model::{Map, Model};
use crate::transform::NewRows;
use crate::{graph, layout, neighbors};

const CANNOT_GROW: &str = "it cannot grow; fit all rows again, or only place the new ones";

impl Model {
    /// Fails, with the reason, unless [`Engine::update`](crate::Engine::update) takes this model.
    pub fn check_can_grow(&self) -> Result<()> {
        rows_and_options(self, CANNOT_GROW).map(drop)
    }
}

/// A map that has grown.
#[derive(Debug, Clone)]
pub struct Update {
    model: Model,
    novel_groups: Vec<Vec<u32>>,
    report: Report,
}

impl Update {
    /// Its [layout](Model::layout) has the old rows and then the new ones, which have no labels yet.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The same, without a copy.
    pub fn into_model(self) -> Model {
        self.model
    }

    /// As [`Embedding::disconnected`](crate::Embedding::disconnected), among old and new rows.
    pub fn disconnected(&self) -> &[u32] {
        self.model.disconnected()
    }

    /// The rows of each group that is of a kind which the map had not seen, with the largest group first.
    pub fn novel_groups(&self) -> &[Vec<u32>] {
        &self.novel_groups
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

pub fn update(call: &Call, model: &Model, data: RawData<'_>, options: &UpdateOptions<'_>) -> Result<Update> {
    let plan = options.resolve(model.layout().rows())?;
    let (fitted, options) = rows_and_options(model, CANNOT_GROW)?;
    if data.shape().0 == 0 {
        return Err(Error::Data("there are no new rows".into()));
    }
    let new = NewRows::of(call, model, data)?;
    let new = new.input().on_host("the data")?;
    with_method!(&options, |M, options| {
        on_backend!(call.open(fitted.rows() + new.rows(), None)?, |backend| {
            grow::<_, M>(Run::new(call, &*backend)?, (model, fitted), new, options, &plan)
        })
    })
}

fn grow<B: Kernels, M: Method>(
    mut run: Run<'_, B>,
    (model, fitted): (&Model, RowsView<'_>),
    new: RowsView<'_>,
    options: &M::Options,
    plan: &UpdatePlan,
) -> Result<Update> {
    let (call, backend, cpu) = (run.call, run.backend, &**run.call.cpu()?);
    let entries = fitted.entries().map(|entries| entries + new.entries_as_sparse());
    let most = InputShape { rows: fitted.rows() + new.rows(), entries, ..shape_of(fitted) };
    let method = M::resolve(options, most, Context::default())?;
    run.check_memory(&estimate(&run, (model, new), most, &method), None)?;

    let Added { model: mut grown, duplicates, known_rows } =
        run.stage(Stage::Prepare, |_| rows::add(cpu, (model, fitted), new, &method.knn()))?;
    let all = grown.fitted_rows().expect("it has the old model's rows");
    let method = M::resolve(options, shape_of(all), call.context())?;
    let (lists, searched_all) =
        lists::grow(&run, (all, fitted.rows()), model.lists.as_deref(), &method.knn())?;
    let (whole, disconnected) = run.stage(Stage::Graph, |context| {
        graph::weigh_cut(backend, &method, (&lists, model.placing.disconnection_distance()), context)
    })?;
    let graph = JoinedGraph { backend, whole, rows: all.rows(), first_new: fitted.rows() };
    let radii = method.density().map(|_| graph.download()).transpose()?.map(|on_host| {
        let radii = graph::log_radii(cpu, &on_host, &lists, 1.0);
        (on_host, radii)
    });
    let old = OldMap::new(cpu, model.anchors().view(), &disconnected);
    let growth = Growth { run: &run, method: &method, graph, radii, old };
    let pinned = pins(call, model, plan);
    let Grown { finished, expansion, novel_groups, median_move } = growth.lay_out(plan, &pinned)?;

    let mut places = model.map.to_layout(finished.layout);
    let dims = places.columns();
    for row in (0..pinned.len()).filter(|&row| pinned[row]) {
        places.values_mut()[row * dims..][..dims].copy_from_slice(model.layout().row(model.map.row_of(row)));
    }
    let layout =
        duplicates.as_ref().map(|duplicates| places.view().select(&duplicates.groups)).unwrap_or(places);
    let (disconnected, novel_groups) = match &duplicates {
        Some(sets) => (sets.members(&disconnected), sets.members_of_each(&novel_groups)),
        None => (disconnected, novel_groups),
    };
    if !disconnected.is_empty() {
        call.context().warn(Warning::Disconnected(disconnected.len()));
    }
    // What the fit had lowered for want of rows may have risen.
    grown.placing.widen_to(&method.placing(1.0));
    let resolved = options_json(&method);
    for name in ["neighbors", "perplexity", "perplexities"] {
        if let Some((own, new)) =
            grown.options.get_mut(name).zip(resolved.get(name)).filter(|_| other_source(model).is_none())
        {
            own.clone_from(new);
        }
    }
    let mut record = grown.options.clone();
    record["update"] = options_json(plan);
    call.describe(InputShape::data(layout.rows(), model.columns()), &record);
    call.note(|report| {
        (report.tsne, report.density_correlation) = (finished.tsne, finished.density_correlation);
        report.distinct_rows = duplicates.as_ref().map(|duplicates| duplicates.distinct.len());
        let novel_groups = novel_groups.iter().map(Vec::len).collect();
        report.update =
            Some(UpdateReport { new_rows: new.rows(), known_rows, novel_groups, median_move, searched_all });
    });
    (grown.lists, grown.disconnected) = (Some(Arc::new(lists)), disconnected);
    let model = grown.with_map(Map::new(layout, duplicates, model.map.scale() / expansion));
    Ok(Update { model, novel_groups, report: call.report() })
}

/// Marks the model's distinct rows that must not move.
fn pins(call: &Call, model: &Model, plan: &UpdatePlan) -> Vec<bool> {
    // The new graph lacks what shaped the old map, so refining by it would undo that.
    let source = other_source(model).filter(|_| plan.max_move > 0.0);
    source.inspect(|source| call.context().warn(Warning::OldRowsPinned(source)));
    let mut pinned = vec![source.is_some() || plan.max_move == 0.0; model.anchors().rows()];
    for &row in &plan.pinned {
        pinned[model.duplicates().map_or(row, |duplicates| duplicates.groups[row as usize]) as usize] = true;
    }
    pinned
}

/// For old and `new` rows of this `shape` together.
fn estimate<B: Kernels, M: Method>(
    run: &Run<'_, B>,
    (model, new): (&Model, RowsView<'_>),
    shape: InputShape,
    method: &M,
) -> Estimate {
    let plan = method.knn();
    let mut estimate = Estimate::new(shape.rows, shape.columns.unwrap_or(0), shape.entries, run.on_gpu());
    let table = if shape.entries.is_some() {
        estimate.sparse_bytes()
    } else {
        estimate.dense_bytes(estimate.columns)
    };
    // The rows are stacked and hashed. Sparse ones are first renumbered and copied.
    let copies = if shape.entries.is_some() { 3.0 } else { 1.0 };
    let added = new.rows() as f64 * model.preprocessor.peak_row_bytes(new)
        + neighbors::DuplicateIndex::bytes(shape.rows);
    estimate.record_peak(Memory::host(copies * table + added));
    estimate.held = estimate.held
        + Memory::host(table + estimate.list_bytes(plan.k))
        + Memory::input(table * f64::from(run.on_gpu()));
    // Each new row has its list, and an offer for each entry.
    let found = array_bytes::<[u32; 5]>(&[new.rows(), lists::searched_length(plan.k)]);
    estimate.record_peak(Memory::host(found));
    neighbors::estimate(run.backend, &mut estimate, &plan);
    let graph = run.backend.graph_bytes(shape.rows, plan.k);
    (estimate.stage, estimate.held.input) = (Stage::Graph, 0.0);
    estimate.record_peak(Memory::layout(graph.peak));
    // The host reads the new rows' edges, and those of the old rows around them. Density needs all.
    let share =
        if method.density().is_some() { 1.0 } else { (3.0 * new.rows() as f64 / shape.rows as f64).min(1.0) };
    let dims = model.layout().columns();
    estimate.held =
        estimate.held + Memory::host(4.0 * estimate.dense_bytes(dims)) + Memory::layout(graph.kept);
    estimate.record_peak(Memory::layout(share * graph.kept) + estimate.transfer(2.0 * share * graph.kept));
    // Each pass has its own copy.
    estimate.held = estimate.held
        + Memory::layout(graph.kept)
        + Memory::host(graph.kept * f64::from(method.density().is_some()));
    layout::estimate_optimizer(run.backend, &mut estimate, method, dims);
    estimate
}
