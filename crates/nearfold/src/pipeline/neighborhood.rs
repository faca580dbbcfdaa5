//! The neighbour lists from which a graph is made: supplied or searched, and without crowding copies.

use nearfold_core::Measure;
use nearfold_core::backend::{Backend, Device};
use nearfold_core::options::SearchPlan;
use nearfold_core::search::suspect_count;

use super::Pipeline;
use crate::copies::Copies;
use crate::distances::Distances;
use crate::preprocess::{Data, Fit};
use crate::{Input, Inputs, Metric, Neighbors, Result, Stage, memory};

/// How many neighbours are wanted, and how they are found.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub search: &'a SearchPlan,
    pub k: usize,
    pub seed: u64,
}

/// With `copies`, the data and the lists are those of the distinct rows, and `k` is lowered to fit them.
pub(crate) struct Neighborhood<'data, B: Backend> {
    pub fit: Option<Fit<'data, B>>,
    pub lists: B::Neighbors,
    pub copies: Option<Copies>,
}

/// Of all rows; or of the distinct ones, with their copies.
type Lists<B> = (<B as Device>::Neighbors, Option<Copies>);

impl<B: Backend> Pipeline<'_, B> {
    pub fn neighborhood<'data>(
        &mut self,
        inputs: Inputs<'data>,
        wanted: Wanted<'_>,
    ) -> Result<Neighborhood<'data, B>> {
        let Wanted { search, k, seed } = wanted;
        let mut fit = inputs.data.map(|input| self.prepare(input, search, seed)).transpose()?;
        let supplied = match (inputs.neighbors, inputs.distances) {
            (Some(lists), _) => self.supplied(lists, None, fit.is_some(), wanted)?,
            (_, Some(matrix)) => {
                let (cpu, distances) = (self.engine.cpu()?, Distances::square(matrix)?);
                let lists = self.stage(Stage::Neighbors, |_, _, _| distances.nearest(&cpu, k, None))?;
                self.supplied(&lists, Some(&distances), false, wanted)?
            }
            _ => None,
        };
        let (lists, copies) = match (supplied, inputs.data.zip(fit.as_mut())) {
            (Some((lists, Some(copies))), Some((_, fit))) => {
                self.keep_distinct(&mut fit.data, &copies).map(|()| (lists, Some(copies)))?
            }
            (Some(supplied), _) => supplied,
            (None, Some((input, fit))) => self.searched(input, &mut fit.data, wanted)?,
            (None, None) => unreachable!("inputs are made from data, distances, neighbours or a graph"),
        };
        self.report.note_copies(copies.as_ref(), k);
        Ok(Neighborhood { fit, lists, copies })
    }

    fn searched(
        &mut self,
        input: Input<'_>,
        data: &mut Data<'_, B>,
        Wanted { search, k, seed }: Wanted<'_>,
    ) -> Result<Lists<B>> {
        let found = self.search(data, search, k, seed)?;
        let (lists, engine) = (self.keep(found, distance_unit(data, search))?, self.engine);
        let copies = self.stage(Stage::Neighbors, |backend, _, report| {
            let copies = match (k, search.metric, input) {
                (0, ..) | (_, Metric::InnerProduct, Input::Device(_)) => None,
                // A row need not be its own nearest.
                (_, Metric::InnerProduct, _) => Duplicates::of_rows(&engine.cpu()?, input),
                _ => {
                    let firsts = backend.list_entries(&lists, (0..report.rows * k).step_by(k), 1)?;
                    let repeated = *report.repeated_rows.insert(repeated_rows(&firsts));
                    (repeated > 0).then(|| Duplicates::of_lists(&firsts, |_, _| true)).flatten()
                }
            };
            Ok(match copies {
                Some(copies) if copies.crowd(backend, &lists, k)? => Some(copies),
                _ => None,
            })
        })?;
        let Some(copies) = copies else { return Ok((lists, None)) };

        let (rows, k) = (copies.distinct.len(), k.min(copies.distinct.len() - 1));
        let mut merged = copies.merge_lists(&self.backend.download_neighbors(lists)?, k);
        self.keep_distinct(data, &copies)?;
        let is_short = |&row: &u32| merged.indices(row as usize).last() == Some(&Neighbors::MISSING);
        let short: Vec<u32> = (0..rows as u32).filter(is_short).collect();
        if !short.is_empty() {
            let found = self.stage(Stage::Neighbors, |backend, context, _| {
                if short.len() > suspect_count(rows) {
                    return Ok(None);
                }
                data.search_rows(backend, &short, Measure::of(search.metric), k, context.part(1.0, 1.0))
            })?;
            let Some(found) = found else {
                drop(merged);
                return Ok((self.search(data, search, k, seed)?, Some(copies)));
            };
            for (at, &row) in short.iter().enumerate() {
                let others =
                    found.indices(at).iter().zip(found.distances(at)).filter(|entry| *entry.0 != row);
                let (indices, distances): (Vec<u32>, Vec<f32>) = others.take(k).unzip();
                merged.replace(row as usize, &indices, &distances);
            }
        }
        Ok((self.backend.upload_neighbors(merged)?, Some(copies)))
    }

    /// Only a whole matrix of `distances` can fill the places that copies took. `None` if they took most, and the
    /// caller `can_search` the data instead.
    pub fn supplied(
        &mut self,
        lists: &Neighbors,
        distances: Option<&Distances<'_>>,
        can_search: bool,
        Wanted { search, k, .. }: Wanted<'_>,
    ) -> Result<Option<Lists<B>>> {
        let (engine, whole) = (self.engine, distances.filter(|distances| distances.is_whole()));
        self.stage(Stage::Neighbors, |backend, _, report| {
            let mut copies = None;
            if k.min(lists.k()) > 0 && search.metric != Metric::InnerProduct {
                report.repeated_rows = Some(repeated_rows(lists));
                copies = Duplicates::of_supplied(lists);
            }
            if let Some(copies) = copies
                && let cpu = engine.cpu()?
                && copies.crowd(&cpu, lists, lists.k())?
            {
                let k = k.min(lists.k()).min(copies.distinct.len() - 1);
                let merged = match whole {
                    Some(distances) => distances.nearest(&cpu, k, Some(&copies.distinct))?,
                    None => copies.merge_lists(lists, k),
                };
                let entries =
                    merged.all_indices().iter().filter(|&&index| index != Neighbors::MISSING).count();
                // Where lists have 0 for every distance, the rows are no copies, and most sets stay at 0 from another.
                let are_copies = k == 0 || 2 * repeated_rows(&merged) < merged.rows();
                if are_copies && 2 * entries >= merged.rows() * k {
                    return Ok(Some((backend.upload_neighbors(merged)?, Some(copies))));
                }
                if are_copies && can_search {
                    report
                        .warnings
                        .push("copies fill the supplied lists, so the data is searched instead".into());
                    return Ok(None);
                }
            }
            let lists = if lists.k() <= k {
                backend.copy_neighbors(lists)
            } else {
                backend.upload_neighbors(lists.nearest(k))
            };
            Ok(Some((lists?, None)))
        })
    }

    fn keep_distinct(&mut self, data: &mut Data<'_, B>, copies: &Copies) -> Result<()> {
        // No estimate could know of this copy. Free memory already lacks what is held, but a limit does not.
        if self.report.memory.device_input_bytes.is_none() {
            let held = self.engine.memory_limit.map_or(0, |_| self.report.memory.host_bytes);
            let bytes = held as f64 + data.row_bytes() * copies.distinct.len() as f64;
            memory::admit(Stage::Neighbors, bytes, self.engine.memory_limit)?;
        }
        data.select(self.backend, &copies.distinct).map(|distinct| *data = distinct)
    }

    /// Copies the lists that the engine was asked to keep, with their distances times `unit`.
    fn keep(&mut self, found: B::Neighbors, unit: f64) -> Result<B::Neighbors> {
        let Some(k) = self.engine.keep_neighbors else { return Ok(found) };
        let lists = self.backend.download_neighbors(found)?;
        self.kept = Some(lists.nearest(k).rescaled(unit)?);
        self.backend.upload_neighbors(lists)
    }
}

fn repeated_rows(lists: &Neighbors) -> usize {
    (0..lists.rows()).filter(|&row| lists.distances(row)[0] == 0.0).count()
}

/// A distance in the prepared data, times this, is a distance in the input.
pub(super) fn distance_unit<B: Backend>(data: &Data<'_, B>, plan: &SearchPlan) -> f64 {
    data.unit().powi(if Measure::of(plan.metric).is_length() { 1 } else { 2 })
}
