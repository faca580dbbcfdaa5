//! The neighbour lists from which a graph is made: searched or supplied, and not crowded by duplicates.

use nearfold_core::backend::{Device, Kernels};
use nearfold_core::options::KnnPlan;
use nearfold_core::{Error, Input, Measure, Metric, Neighbors, Result, Stage, Warning};

use super::duplicates::Duplicates;
use super::search::{search, search_rows};
use crate::call::Run;
use crate::input::Distances;
use crate::preprocess::Data;

pub struct NeighborLists<B: Device> {
    /// With `duplicates`, those of the distinct rows, and no longer than so many allow.
    pub lists: B::Neighbors,
    /// Their length.
    pub k: usize,
    /// A distance in them, times this, is one in the metric.
    pub unit: f64,
    pub duplicates: Option<Duplicates>,
    /// The rows at distance 0 from another, where that was counted.
    pub repeated_rows: Option<usize>,
    /// The lists of all rows that the engine was asked to keep.
    pub kept: Option<Neighbors>,
}

impl<B: Kernels> NeighborLists<B> {
    /// Searches the `data`, which was preprocessed from `input`. Where duplicates are merged, it is left with the
    /// distinct rows.
    pub fn search(
        run: &Run<'_, B>,
        input: Input<'_>,
        data: &mut Data<'_, B>,
        plan: &KnnPlan,
    ) -> Result<Self> {
        let (backend, k, metric) = (run.backend, plan.k, plan.search.metric);
        let unit = metric.distance_unit(data.unit(), input.columns());
        let (mut lists, mut kept, mut repeated_rows) = (search(run, data, plan, k)?, None, None);
        if let Some(count) = run.call.settings.keep_neighbors {
            let found = backend.download_neighbors(lists)?;
            kept = Some(found.nearest(count).rescaled(unit)?);
            lists = backend.upload_neighbors(found)?;
        }
        let duplicates = run.stage(Stage::Neighbors, |_| {
            let duplicates = match (k, metric, input.on_host("")) {
                (0, ..) | (_, Metric::InnerProduct, Err(_)) => None,
                // A row need not be its own nearest.
                (_, Metric::InnerProduct, Ok(rows)) => Duplicates::of_rows(run.call.cpu()?, rows),
                _ => {
                    let firsts = backend.list_entries(&lists, (0..input.rows() * k).step_by(k), 1)?;
                    let repeated = *repeated_rows.insert(count_repeated(&firsts));
                    (repeated > 0).then(|| Duplicates::of_lists(&firsts, |_, _| true)).flatten()
                }
            };
            Ok(match duplicates {
                Some(duplicates) if plan.unique || duplicates.crowd(backend, &lists, k)? => Some(duplicates),
                _ => None,
            })
        })?;
        if let Some(duplicates) = &duplicates {
            let merged = duplicates
                .merge_lists(&backend.download_neighbors(lists)?, k.min(duplicates.distinct.len() - 1));
            keep_distinct(run, data, duplicates)?;
            lists = fill_lists(run, data, merged, plan)?;
        }
        let k = duplicates.as_ref().map_or(k, |duplicates| k.min(duplicates.distinct.len() - 1));
        Ok(Self { lists, k, unit, duplicates, repeated_rows, kept }.reported(run, plan))
    }

    pub fn from_distances(run: &Run<'_, B>, matrix: Input<'_>, plan: &KnnPlan) -> Result<Self> {
        let (cpu, distances) = (run.call.cpu()?, Distances::square(matrix)?);
        let lists = run.stage(Stage::Neighbors, |_| distances.nearest(cpu, plan.k, None))?;
        let merged =
            merge_supplied(run, &lists, Some(&distances).filter(|distances| distances.is_whole()), plan)?;
        Self::supplied(run, &lists, merged, plan)
    }

    pub fn from_lists(run: &Run<'_, B>, lists: &Neighbors, plan: &KnnPlan) -> Result<Self> {
        Self::supplied(run, lists, merge_supplied(run, lists, None, plan)?, plan)
    }

    /// The same for a caller that can search the data instead: `None` if duplicates took most of the lists' places.
    pub fn from_lists_if_few_duplicates(
        run: &Run<'_, B>,
        lists: &Neighbors,
        plan: &KnnPlan,
    ) -> Result<Option<Self>> {
        match merge_supplied(run, lists, None, plan)? {
            Merged::TooShort => {
                run.call.context().warn(Warning::ListsIgnored);
                Ok(None)
            }
            merged => Self::supplied(run, lists, merged, plan).map(Some),
        }
    }

    fn supplied(run: &Run<'_, B>, all: &Neighbors, merged: Merged, plan: &KnnPlan) -> Result<Self> {
        let (backend, k) = (run.backend, plan.k);
        let length = if let Merged::Lists(lists, _) = &merged { lists.k() } else { all.k().min(k) };
        let repeated_rows = can_show_duplicates(all, plan).then(|| count_repeated(all));
        let (lists, duplicates) = run.stage(Stage::Neighbors, |_| match merged {
            Merged::Lists(lists, duplicates) => Ok((backend.upload_neighbors(lists)?, Some(duplicates))),
            _ if all.k() <= k => Ok((backend.copy_neighbors(all)?, None)),
            _ => Ok((backend.upload_neighbors(all.nearest(k))?, None)),
        })?;
        // A few duplicates are common and harmless. Many that were not merged came in lists with little else.
        if let Some(count) =
            repeated_rows.filter(|&count| duplicates.is_none() && count > k.max(all.rows() / 2))
        {
            run.call.context().warn(Warning::DuplicatesInLists(count));
        }
        Ok(Self { lists, k: length, unit: 1.0, duplicates, repeated_rows, kept: None }.reported(run, plan))
    }

    fn reported(self, run: &Run<'_, B>, plan: &KnnPlan) -> Self {
        let (repeated, distinct) =
            (self.repeated_rows, self.duplicates.as_ref().map(|duplicates| duplicates.distinct.len()));
        run.call.note(|report| (report.repeated_rows, report.distinct_rows) = (repeated, distinct));
        if let Some(distinct) = distinct.filter(|_| !plan.unique) {
            run.call.context().warn(Warning::DuplicatesMerged { repeated, distinct });
        }
        self
    }
}

/// Leaves the data with its distinct rows.
pub fn keep_distinct<B: Kernels>(
    run: &Run<'_, B>,
    data: &mut Data<'_, B>,
    duplicates: &Duplicates,
) -> Result<()> {
    // The estimate omits this copy. Against `memory_limit`, add the estimated peak; free memory already reflects it.
    if !run.on_gpu() && !matches!(data, Data::Streamed(_)) {
        let held = run.call.settings.memory_limit.map_or(0, |_| run.call.memory().host_bytes);
        let bytes = held as f64 + data.row_bytes() * duplicates.distinct.len() as f64;
        crate::call::memory::check_memory(Stage::Neighbors, bytes, run.call.settings.memory_limit).map_err(
            |mut error| {
                if let Error::TooLarge { advice, .. } = &mut error {
                    *advice = "merging duplicate rows takes a copy of the rest; drop them, or set shard_rows"
                        .into();
                }
                error
            },
        )?;
    }
    data.select(run.backend, &duplicates.distinct).map(|distinct| *data = distinct)
}

/// Searches again for the rows whose `merged` lists came out short, or for all if those are many.
fn fill_lists<B: Kernels>(
    run: &Run<'_, B>,
    data: &Data<'_, B>,
    mut merged: Neighbors,
    plan: &KnnPlan,
) -> Result<B::Neighbors> {
    let (k, measure) = (merged.k(), Measure::of(plan.search.metric));
    let short = merged.short_rows();
    if !short.is_empty() {
        let found = run.stage(Stage::Neighbors, |context| {
            search_rows(run.backend, data, &short, (measure, k), context.part(1.0, 1.0))
        })?;
        let Some(found) = found else {
            drop(merged);
            return search(run, data, plan, k);
        };
        for (at, &row) in short.iter().enumerate() {
            let others = found.indices(at).iter().zip(found.distances(at)).filter(|entry| *entry.0 != row);
            let (indices, distances): (Vec<u32>, Vec<f32>) = others.take(k).unzip();
            merged.replace(row as usize, &indices, &distances);
        }
    }
    run.backend.upload_neighbors(merged)
}

/// What merging the duplicates in supplied lists gives.
enum Merged {
    /// They do not crowd the lists.
    Unneeded,
    Lists(Neighbors, Duplicates),
    /// They took most of the places.
    TooShort,
}

/// Only a `whole` matrix of distances can fill the places that duplicates took.
fn merge_supplied<B: Kernels>(
    run: &Run<'_, B>,
    lists: &Neighbors,
    whole: Option<&Distances<'_>>,
    plan: &KnnPlan,
) -> Result<Merged> {
    run.stage(Stage::Neighbors, |_| {
        let duplicates = can_show_duplicates(lists, plan).then(|| Duplicates::of_supplied(lists)).flatten();
        let Some(duplicates) = duplicates else { return Ok(Merged::Unneeded) };
        let cpu = &**run.call.cpu()?;
        if !plan.unique && !duplicates.crowd(cpu, lists, lists.k())? {
            return Ok(Merged::Unneeded);
        }
        let k = plan.k.min(lists.k()).min(duplicates.distinct.len() - 1);
        let merged = match whole {
            Some(distances) => distances.nearest(cpu, k, Some(&duplicates.distinct))?,
            None => duplicates.merge_lists(lists, k),
        };
        // If most merged rows are still at distance 0, the zeros were placeholders, and the rows are not duplicates.
        if k > 0 && 2 * count_repeated(&merged) >= merged.rows() {
            return Ok(Merged::Unneeded);
        }
        let entries = merged.all_indices().iter().filter(|&&index| index != Neighbors::MISSING).count();
        Ok(if 2 * entries >= merged.rows() * k {
            Merged::Lists(merged, duplicates)
        } else {
            Merged::TooShort
        })
    })
}

fn can_show_duplicates(lists: &Neighbors, plan: &KnnPlan) -> bool {
    plan.k.min(lists.k()) > 0 && plan.search.metric != Metric::InnerProduct
}

fn count_repeated(lists: &Neighbors) -> usize {
    (0..lists.rows()).filter(|&row| lists.distances(row)[0] == 0.0).count()
}
