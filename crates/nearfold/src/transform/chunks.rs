//! A model on one back end, which places rows a chunk at a time.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use nearfold_core::backend::Kernels;
use nearfold_core::memory::Memory;
use nearfold_core::method::PlacePlan;
use nearfold_core::random::Key;
use nearfold_core::table::DenseTable;
use nearfold_core::{
    Context, DeviceView, Error, Input, Matrix, Neighbors, Result, RowsView, SparseMatrix, Stage,
};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use super::cache::TransformCache;
use super::memory::{batch_bytes, chunk_rows, row_bytes};
use super::search::{ChunkNeighbors, ChunkSearch};
use super::vote::{Prediction, Voters};
use crate::call::{Backend, Call, Run, on_backend};
use crate::input::Distances;
use crate::layout::Rim;
use crate::model::Model;
use crate::neighbors::{DuplicateIndex, Reference, mean_distance};
use crate::preprocess::Data;

/// The layout of some rows, and what else their neighbours say of them.
pub type Placed = (Matrix, Findings);

#[derive(Debug, Clone, PartialEq)]
pub struct Findings {
    pub novelty: Vec<f32>,
    pub predictions: Vec<Prediction>,
    /// Counted within the call's rows.
    pub disconnected: Vec<u32>,
}

/// From what the search has `seen` of a row. A residual up to 1 is normal, so only a larger one raises the novelty.
pub fn novelty(seen: f32, residual: f32) -> f32 {
    if residual > 1.0 { seen.max(residual) } else { seen }.clamp(f32::MIN, f32::MAX)
}

/// A [`BackendPlacer`] of any back end.
pub trait DynPlacer {
    /// For rows that follow so many `earlier` ones. Any on the host have been checked.
    fn place(&self, rows: Input<'_>, earlier: usize, context: Context<'_>) -> Result<Placed>;

    /// The weights of the edges from the same rows to the fitted ones. Only a model of UMAP has any.
    fn connect(&self, rows: Input<'_>, context: Context<'_>) -> Result<SparseMatrix>;
}

/// Opens the back end and readies the model there. Refuses before any work, unless any `batch` will fit too.
pub fn prepare<'m>(
    call: &Call,
    model: &'m Model,
    batch: Option<Input<'_>>,
) -> Result<Box<dyn DynPlacer + 'm>> {
    // The choice of a back end must not depend on the size of a batch.
    let gpu = if let Some(Input::Device(rows)) = batch { Some(rows.gpu()) } else { None };
    let opened = call.open(model.layout().rows(), gpu)?;
    let name = (opened.name(), gpu.or(call.settings.gpu).unwrap_or(0));
    on_backend!(opened, |backend| Ok(Box::new(BackendPlacer::new(call, (backend, name), model, batch)?)))
}

struct BackendPlacer<'m, B: Kernels> {
    model: &'m Model,
    reference: Option<Reference<'m, B>>,
    cache: Arc<TransformCache<B>>,
    voters: Vec<Voters>,
    backend: Rc<B>,
    cpu: Rc<Cpu>,
    on_gpu: bool,
}

impl<'m, B: Kernels> BackendPlacer<'m, B> {
    fn new(
        call: &Call,
        (backend, name): (Rc<B>, (Backend, usize)),
        model: &'m Model,
        batch: Option<Input<'_>>,
    ) -> Result<Self> {
        let (mut run, cached) = (Run::new(call, &*backend)?, model.cache::<TransformCache<B>>(name));
        let queries = batch.map_or(0, |batch| batch.rows().min(chunk_rows(model)));
        let (mut estimate, search) = TransformCache::estimate(&run, model, cached.is_some(), queries);
        // On a GPU, a chunk is uploaded and preprocessed there.
        let chunk: f64 =
            batch.filter(|_| run.on_gpu()).map_or(0.0, |batch| row_bytes(model, batch).iter().sum());
        estimate.record_peak(
            search
                + Memory::input(chunk * queries as f64)
                + Memory::host(batch.map_or(0.0, |batch| batch_bytes(model, batch))),
        );
        run.check_memory(&estimate, None)?;

        let (reference, cache) = run.stage(Stage::Prepare, |context| {
            let stats = cached.as_ref().and_then(|cache| cache.indexes.as_ref()?.stats.clone());
            let reference =
                model.fitted_rows().map(|rows| Reference::load(run.backend, rows, stats)).transpose()?;
            let cache = match cached {
                Some(cache) => cache,
                None => {
                    model.keep_cache(name, TransformCache::new(&run, model, reference.as_ref(), context)?)
                }
            };
            cache.warnings.iter().for_each(|warning| context.warn(warning.clone()));
            Ok((reference, cache))
        })?;
        call.note(|report| report.search = cache.indexes.as_ref().map(|indexes| indexes.neighbors.report()));
        Ok(Self {
            model,
            reference,
            cache,
            voters: Voters::of(model),
            cpu: call.cpu()?.clone(),
            on_gpu: run.on_gpu(),
            backend,
        })
    }

    /// Calls `work` with each chunk of the `rows`, and the number of its first.
    fn for_each_chunk(
        &self,
        rows: Input<'_>,
        context: Context<'_>,
        mut work: impl FnMut(Input<'_>, usize, Context<'_>) -> Result<()>,
    ) -> Result<()> {
        let (total, size) = (rows.rows(), chunk_rows(self.model));
        for first in (0..total).step_by(size) {
            let end = total.min(first + size);
            let context = context.part(first as f64 / total as f64, end as f64 / total as f64);
            let chunk = match rows {
                Input::Device(rows) => self.checked(rows.slice(first..end), first)?.into(),
                _ => rows.on_host("the data")?.slice(first..end).into(),
            };
            work(chunk, first, context)?;
            context.report(1, 1)?;
        }
        Ok(())
    }

    /// The `k` nearest fitted rows, for rows that are counted from `first`.
    fn search(
        &self,
        rows: Input<'_>,
        first: usize,
        k: usize,
        context: Context<'_>,
    ) -> Result<ChunkNeighbors> {
        let Self { model, cache, on_gpu, .. } = self;
        let Some((indexes, reference)) = cache.indexes.as_ref().zip(self.reference.as_ref()) else {
            return self.read_distances(rows.on_host("the data")?, first, k);
        };
        let (backend, cpu, typical_distance) = (&*self.backend, &*self.cpu, cache.typical_distance);
        let search =
            ChunkSearch { backend, cpu, on_gpu: *on_gpu, model, indexes, reference, typical_distance, k };
        match rows {
            Input::Device(rows) => search.on_device(rows, first, context),
            _ => search.on_host(rows.on_host("the data")?, first, context),
        }
    }

    /// The places, for rows that are counted from `first`. Their findings are appended.
    fn place_chunk(
        &self,
        rows: Input<'_>,
        first: usize,
        Findings { novelty, predictions, disconnected }: &mut Findings,
        context: Context<'_>,
    ) -> Result<Matrix> {
        let (Self { model, cache, .. }, earlier) = (self, novelty.len());
        let ChunkNeighbors { mut lists, hashes, matches, residuals } =
            self.search(rows, first, model.neighbor_count(), context.part(0.0, 0.8))?;
        let typical = cache.typical_distance;
        let score = |row: usize| {
            let seen =
                1.0 + (mean_distance(lists.distances(row)) - typical) / typical.abs().max(f32::MIN_POSITIVE);
            self::novelty(seen, residuals[row])
        };
        novelty.extend((0..lists.rows()).map(score));
        model.placing.disconnection_distance().inspect(|&distance| lists.cut_at(distance));
        let cpu = &*self.cpu;
        for (prediction, voters) in predictions.iter_mut().zip(&self.voters) {
            cpu.install(|| prediction.extend(voters, &lists));
        }

        let (map, keys) =
            (model.anchors().view(), hashes.into_iter().map(|hash| Key(model.seed).bits(hash) as u32));
        let apart =
            Vec::from_iter((0..lists.rows()).filter(|&row| lists.indices(row)[0] == Neighbors::MISSING));
        let anchors =
            self.cpu.anchors(lists, model.placing.weighing(model.search.metric), map, keys.collect());
        let mut places = cache.repulsion.place(&*self.backend, map, &anchors)?;
        if !apart.is_empty() {
            let (rim, dims) = (Rim::around(map, &[]), map.columns());
            for &row in &apart {
                rim.place(
                    anchors.keys[row] as f32 / u32::MAX as f32,
                    &mut places.values_mut()[row * dims..][..dims],
                );
            }
            disconnected.extend(apart.iter().map(|row| (earlier + row) as u32));
        }
        let mut places = model.map.to_layout(places);
        for (row, fitted) in matches {
            let place = model.layout().row(model.map.row_of(fitted));
            places.values_mut()[row * map.columns()..][..map.columns()].copy_from_slice(place);
        }
        places.view().check_finite("the layout").map_err(|_| Error::Diverged).map(|()| places)
    }

    /// Refuses values to which the model does not apply. An error counts the rows from `first`.
    fn checked<'a>(&self, rows: DeviceView<'a>, first: usize) -> Result<DeviceView<'a>> {
        let (backend, takes_roots) = (&*self.backend, self.model.preprocessor.takes_roots());
        let loaded = DenseTable::new(backend, backend.import(rows)?, 1.0).map(Data::Dense);
        let mut outcome =
            loaded.and_then(|data| if takes_roots { data.check_non_negative(backend) } else { Ok(()) });
        if let Err(Error::NotFinite { row, .. } | Error::Negative { row, .. }) = &mut outcome {
            *row += first;
        }
        outcome.map(|()| rows)
    }

    fn read_distances(&self, rows: RowsView<'_>, first: usize, k: usize) -> Result<ChunkNeighbors> {
        let distinct = self.model.duplicates().map(|duplicates| &duplicates.distinct[..]);
        // A sparse row may store its distance to any of a set of copies, and not to the first.
        let moved = self.model.duplicates().filter(|_| rows.entries().is_some()).map(|sets| {
            let (mut moved, first) = (SparseMatrix::empty(rows.columns()), |(at, distance): (u32, f32)| {
                (sets.distinct[sets.groups[at as usize] as usize], distance)
            });
            (0..rows.rows()).for_each(|row| {
                moved.push_row(BTreeMap::from_iter(rows.sparse().entries_of(row).map(first)))
            });
            moved
        });
        let compared = moved.as_ref().map_or(rows, |moved| RowsView::Sparse(moved.view()));
        let lists = Distances::to_fitted(compared).nearest(&self.cpu, k, distinct)?;
        if let Some(row) = (0..lists.rows()).find(|&row| lists.indices(row)[0] == Neighbors::MISSING) {
            return Err(Error::Data(format!(
                "row {} (counted from 0) stores no distance to a fitted row",
                first + row
            )));
        }
        let at_zero = (0..lists.rows()).filter(|&row| lists.distances(row)[0] == 0.0);
        let matches = at_zero.map(|row| (row, lists.indices(row)[0] as usize)).collect();
        Ok(ChunkNeighbors {
            hashes: DuplicateIndex::hashes(&self.cpu, rows),
            matches,
            residuals: vec![0.0; lists.rows()],
            lists,
        })
    }
}

impl<B: Kernels> DynPlacer for BackendPlacer<'_, B> {
    fn place(&self, rows: Input<'_>, earlier: usize, context: Context<'_>) -> Result<Placed> {
        let (total, dims) = (rows.rows(), self.model.layout().columns());
        let (mut places, predictions) = (Vec::with_capacity(total * dims), Prediction::empty(self.model));
        let mut findings =
            Findings { novelty: Vec::with_capacity(total), predictions, disconnected: Vec::new() };
        self.for_each_chunk(rows, context, |chunk, first, context| {
            self.place_chunk(chunk, earlier + first, &mut findings, context)
                .map(|chunk| places.extend(chunk.values()))
        })?;
        Ok((Matrix::new(places, total, dims)?, findings))
    }

    fn connect(&self, rows: Input<'_>, context: Context<'_>) -> Result<SparseMatrix> {
        let (model, mut graph) = (self.model, SparseMatrix::empty(self.model.layout().rows()));
        let PlacePlan::Umap(plan) = &model.placing else { panic!("the model must be of UMAP") };
        let fitted = |row: u32| model.map.row_of(row as usize) as u32;
        self.for_each_chunk(rows, context, |chunk, first, context| {
            // A new row has no self among the fitted ones, so another takes that place.
            let mut lists =
                self.search(chunk, first, (plan.neighbors + 1).min(model.anchors().rows()), context)?.lists;
            plan.disconnection_distance.inspect(|&distance| lists.cut_at(distance));
            let edges = |row: usize| {
                let mut weights = Vec::from_iter(
                    lists.distances(row).iter().copied().take_while(|distance| distance.is_finite()),
                );
                plan.weigh_for_graph(model.search.metric, &mut weights);
                let mut edges = Vec::from_iter(
                    lists.indices(row).iter().zip(weights).map(|(&row, weight)| (fitted(row), weight)),
                );
                edges.sort_unstable_by_key(|edge| edge.0);
                edges
            };
            let rows = self.cpu.install(|| Vec::from_par_iter((0..lists.rows()).into_par_iter().map(edges)));
            rows.into_iter().for_each(|edges| graph.push_row(edges.into_iter().filter(|edge| edge.1 > 0.0)));
            Ok(())
        })?;
        Ok(graph)
    }
}
