//! A model on one back end, which places rows a chunk at a time.

use std::rc::Rc;
use std::sync::Arc;

use nearfold_core::backend::Kernels;
use nearfold_core::memory::Memory;
use nearfold_core::random::Key;
use nearfold_core::table::DenseTable;
use nearfold_core::{Context, DeviceView, Error, Input, Matrix, Neighbors, Result, RowsView, Stage};
use nearfold_cpu::Cpu;

use super::cache::TransformCache;
use super::memory::{batch_bytes, chunk_rows, row_bytes};
use super::search::{ChunkNeighbors, ChunkSearch};
use super::vote::{Prediction, Voters};
use crate::call::{Backend, Call, Run, on_backend};
use crate::input::Distances;
use crate::model::Model;
use crate::neighbors::{DuplicateIndex, Reference, mean_distance};
use crate::preprocess::Data;

/// The layout of some rows, and what else their neighbours say of them.
pub type Placed = (Matrix, Findings);

#[derive(Debug, Clone, PartialEq)]
pub struct Findings {
    pub novelty: Vec<f32>,
    pub predictions: Vec<Prediction>,
}

/// From what the search has `seen` of a row. A residual up to 1 is normal, so only a larger one raises the novelty.
pub fn novelty(seen: f32, residual: f32) -> f32 {
    if residual > 1.0 { seen.max(residual) } else { seen }.clamp(f32::MIN, f32::MAX)
}

/// A [`BackendPlacer`] of any back end.
pub trait DynPlacer {
    /// For rows that follow so many `earlier` ones. Any on the host have been checked.
    fn place(&self, rows: Input<'_>, earlier: usize, context: Context<'_>) -> Result<Placed>;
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
    let name = (opened.name(), gpu.unwrap_or(0));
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

    /// The places, for rows that are counted from `first`. Their findings are appended.
    fn place_chunk(
        &self,
        rows: Input<'_>,
        first: usize,
        Findings { novelty, predictions }: &mut Findings,
        context: Context<'_>,
    ) -> Result<Matrix> {
        let Self { model, cache, .. } = self;
        let ChunkNeighbors { lists, hashes, matches, residuals } =
            match cache.indexes.as_ref().zip(self.reference.as_ref()) {
                Some((indexes, reference)) => {
                    let (backend, cpu, typical_distance) =
                        (&*self.backend, &*self.cpu, cache.typical_distance);
                    let search = ChunkSearch {
                        backend,
                        cpu,
                        on_gpu: self.on_gpu,
                        model,
                        indexes,
                        reference,
                        typical_distance,
                    };
                    match rows {
                        Input::Device(rows) => search.on_device(rows, first, context.part(0.0, 0.8))?,
                        _ => search.on_host(rows.on_host("the data")?, first, context.part(0.0, 0.8))?,
                    }
                }
                None => self.read_distances(rows.on_host("the data")?, first)?,
            };
        let typical = cache.typical_distance;
        let score = |row: usize| {
            let seen =
                1.0 + (mean_distance(lists.distances(row)) - typical) / typical.abs().max(f32::MIN_POSITIVE);
            self::novelty(seen, residuals[row])
        };
        novelty.extend((0..lists.rows()).map(score));
        let cpu = &*self.cpu;
        for (prediction, voters) in predictions.iter_mut().zip(&self.voters) {
            cpu.install(|| prediction.extend(voters, &lists));
        }

        let (map, keys) =
            (model.anchors().view(), hashes.into_iter().map(|hash| Key(model.seed).bits(hash) as u32));
        let anchors =
            self.cpu.anchors(lists, model.placing.weighing(model.search.metric), map, keys.collect());
        let mut places = cache.repulsion.place(&*self.backend, map, &anchors)?;
        for (row, fitted) in matches {
            places.values_mut()[row * map.columns()..][..map.columns()].copy_from_slice(map.row(fitted));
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

    fn read_distances(&self, rows: RowsView<'_>, first: usize) -> Result<ChunkNeighbors> {
        let distinct = self.model.distinct.as_ref().map(|distinct| &distinct.1[..]);
        let lists = Distances::to_fitted(rows).nearest(&self.cpu, self.model.neighbor_count(), distinct)?;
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
        let (total, dims, size) = (rows.rows(), self.model.layout().columns(), chunk_rows(self.model));
        let mut places = Vec::with_capacity(total * dims);
        let mut findings =
            Findings { novelty: Vec::with_capacity(total), predictions: Prediction::empty(self.model) };
        for first in (0..total).step_by(size) {
            let end = total.min(first + size);
            let context = context.part(first as f64 / total as f64, end as f64 / total as f64);
            let chunk = match rows {
                Input::Device(rows) => self.checked(rows.slice(first..end), first)?.into(),
                _ => rows.on_host("the data")?.slice(first..end).into(),
            };
            places.extend(self.place_chunk(chunk, earlier + first, &mut findings, context)?.into_values());
            context.report(1, 1)?;
        }
        Ok((Matrix::new(places, total, dims)?, findings))
    }
}
