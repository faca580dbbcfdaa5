//! A model on one back end, which places rows a bounded chunk at a time.

use std::sync::Arc;

use nearfold_core::backend::{Backend, Fuzzy, Perplexity};
use nearfold_core::place::{PlacePlan, RepulsionCache};
use nearfold_core::random::{Key, Purpose};
use nearfold_core::{Context, Measure, Rows};
use nearfold_cpu::{Cpu, Weighing};

use crate::copies::DuplicateIndex;
use crate::distances::Distances;
use crate::finder::{Finder, Loaded};
use crate::model::Reference;
use crate::{Engine, Error, GraphKind, Input, Matrix, Metric, Model, Neighbors, Result, Stage};

/// The values of a chunk, and its neighbours, take about this many bytes each.
const CHUNK_BYTES: usize = 64 << 20;
/// Enough fitted rows for the median of their own distances.
const TYPICAL_ROWS: usize = 512;

/// A [`Ready`] of any back end.
pub(super) trait Place {
    /// The layout and the novelty, for rows that follow `earlier` ones.
    fn place(&self, rows: Input<'_>, earlier: usize, part: (f64, f64)) -> Result<(Matrix, Vec<f32>)>;
}

/// What is worked out once for a model on a back end.
pub(super) struct Survey<I> {
    pub search: Option<(Finder<I>, DuplicateIndex)>,
    terrain: RepulsionCache,
    typical_distance: f32,
    pub warnings: Vec<String>,
}

impl Model {
    pub(crate) fn fitted_rows(&self) -> Option<Input<'_>> {
        if let Reference::Rows(rows) = &self.reference { Some(rows.view()) } else { None }
    }

    pub(crate) fn neighbor_count(&self) -> usize {
        self.placing.neighbors().min(self.anchors().rows())
    }

    pub(crate) fn chunk_rows(&self) -> usize {
        let width = match self.fitted_rows().filter(|_| self.preprocessor.sparse) {
            Some(Input::Sparse(rows)) => 2 * rows.entries() / rows.rows(),
            Some(rows) => rows.columns(),
            None => self.columns(),
        };
        (CHUNK_BYTES / 4 / width.max(4 * self.neighbor_count())).max(1)
    }
}

impl<I> Survey<I> {
    pub fn new<B: Backend<Index = I>>(
        backend: &B,
        cpu: &Cpu,
        model: &Model,
        loaded: Option<&Loaded<'_, B>>,
        context: Context<'_>,
    ) -> Result<Self> {
        let (terrain, mut warnings) =
            (RepulsionCache::new(backend, model.anchors().view(), &model.placing, model.seed)?, Vec::new());
        let (rows, loaded) = match (&model.reference, loaded) {
            (Reference::Rows(rows), Some(loaded)) => (rows.view(), loaded),
            (&Reference::Distances(typical_distance), _) => {
                return Ok(Self { search: None, terrain, typical_distance, warnings });
            }
            _ => unreachable!("fitted rows are always loaded"),
        };
        // A fitted row finds itself first.
        let k = (model.neighbor_count() + 1).min(rows.rows());
        let finder = Finder::tuned(backend, rows, (&model.search, model.seed), k, context, &mut warnings)?;
        let sample = Key::new(model.seed, Purpose::RecallQueries).sample(rows.rows(), TYPICAL_ROWS);
        let sample = Rows::select(rows, &sample);
        let typical_distance = typical_distance(
            &loaded.nearest(backend, &finder, (sample.view(), 0), k, context.part(1.0, 1.0))?,
            1,
        );
        Ok(Self {
            search: Some((finder, DuplicateIndex::new(cpu, rows))),
            terrain,
            typical_distance,
            warnings,
        })
    }
}

pub(super) struct Ready<'m, B: Backend> {
    pub engine: Engine,
    pub backend: B,
    pub cpu: Cpu,
    pub model: &'m Model,
    pub survey: Arc<Survey<B::Index>>,
    pub loaded: Option<Loaded<'m, B>>,
}

impl<B: Backend> Place for Ready<'_, B> {
    fn place(&self, rows: Input<'_>, earlier: usize, (from, to): (f64, f64)) -> Result<(Matrix, Vec<f32>)> {
        self.model.preprocessor.check(rows)?;
        let context = Context::new(self.engine.observer.as_deref(), Stage::Place).part(from, to);
        let (total, dims, size) = (rows.rows(), self.model.layout.columns(), self.model.chunk_rows());
        let (mut places, mut novelty) = (Vec::with_capacity(total * dims), Vec::with_capacity(total));
        for first in (0..total).step_by(size) {
            let end = total.min(first + size);
            let context = context.part(first as f64 / total as f64, end as f64 / total as f64);
            places.extend(
                self.place_chunk(rows.slice(first..end), earlier + first, &mut novelty, context)?
                    .into_values(),
            );
            context.report(1, 1)?;
        }
        Ok((Matrix::new(places, total, dims)?, novelty))
    }
}

impl<B: Backend> Ready<'_, B> {
    fn place_chunk(
        &self,
        rows: Input<'_>,
        first: usize,
        novelty: &mut Vec<f32>,
        context: Context<'_>,
    ) -> Result<Matrix> {
        let (Self { backend, cpu, model, survey, .. }, k) = (self, self.model.neighbor_count());
        let mut residuals = vec![0.0; rows.rows()];
        let (lists, hashes, twins) = match (&survey.search, &self.loaded, model.fitted_rows()) {
            (Some((finder, twins)), Some(loaded), Some(fitted)) => {
                let entered;
                (entered, residuals) = model.preprocessor.apply_with_residuals(cpu, rows)?;
                let hashes = DuplicateIndex::hashes(cpu, entered.view());
                let twin = |(row, &hash)| Some((row, twins.first(fitted, (entered.view(), row), hash)?));
                let twins: Vec<_> = hashes.iter().enumerate().filter_map(twin).collect();
                (
                    loaded.nearest(backend, finder, (entered.view(), first), k, context.part(0.0, 0.8))?,
                    hashes,
                    twins,
                )
            }
            _ => {
                let lists = Distances::to_fitted(rows)?.nearest(
                    cpu,
                    k,
                    model.distinct.as_ref().map(|distinct| &distinct.1[..]),
                )?;
                let twin = |row: usize| {
                    (lists.distances(row)[0] == 0.0).then(|| (row, lists.indices(row)[0] as usize))
                };
                let twins = (0..lists.rows()).filter_map(twin).collect();
                (lists, DuplicateIndex::hashes(cpu, rows), twins)
            }
        };
        if let Some(row) = (0..lists.rows()).find(|&row| lists.indices(row)[0] == Neighbors::MISSING) {
            return Err(Error::Data(format!(
                "row {} (counted from 0) stores no distance to a fitted row",
                first + row
            )));
        }
        let typical = survey.typical_distance;
        let score = |row: usize| {
            let seen =
                1.0 + (mean_distance(lists.distances(row)) - typical) / typical.abs().max(f32::MIN_POSITIVE);
            // A usual row loses less than its whole length to the steps.
            if residuals[row] > 1.0 { seen.max(residuals[row]) } else { seen }
        };
        novelty.extend((0..lists.rows()).map(|row| score(row).clamp(f32::MIN, f32::MAX)));

        let keys = hashes.into_iter().map(|hash| Key(model.seed).bits(hash) as u32).collect();
        let anchors = cpu.anchors(lists, weighing(model), model.anchors().view(), keys);
        let mut places = survey.terrain.place(backend, model.anchors().view(), &anchors)?;
        let dims = places.columns();
        for (row, twin) in twins {
            places.values_mut()[row * dims..][..dims].copy_from_slice(model.anchors().row(twin));
        }
        places.view().check_finite("the layout").map_err(|_| Error::Diverged).map(|()| places)
    }
}

fn weighing(model: &Model) -> Weighing<'_> {
    match &model.placing {
        PlacePlan::Tsne { perplexity, .. } => Weighing::Perplexity(Perplexity {
            perplexities: std::slice::from_ref(perplexity),
            square: Measure::of(model.search.metric).is_length(),
        }),
        &PlacePlan::Umap { graph, local_connectivity, .. } => Weighing::Fuzzy(Fuzzy {
            local_connectivity,
            mix: 1.0,
            binary: graph == GraphKind::Binary,
            signed: model.search.metric == Metric::InnerProduct,
        }),
    }
}

/// Over the entries that are present.
fn mean_distance(distances: &[f32]) -> f32 {
    let present = &distances[..distances.partition_point(|distance| distance.is_finite())];
    (present.iter().copied().map(f64::from).sum::<f64>() / present.len().max(1) as f64) as f32
}

/// The median of the rows' mean distances, beyond each list's first `skipped` entries. Rows that have only copies
/// of themselves for neighbours are left out.
pub(crate) fn typical_distance(lists: &Neighbors, skipped: usize) -> f32 {
    let means = (0..lists.rows()).map(|row| mean_distance(&lists.distances(row)[skipped..]));
    let mut means: Vec<f32> = means.filter(|&mean| mean != 0.0).collect();
    means.sort_unstable_by(f32::total_cmp);
    // Beside one distinct row, any distance at all is unusual.
    means.get(means.len() / 2).copied().unwrap_or(f32::from(lists.rows() > 1))
}
