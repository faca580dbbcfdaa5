//! The neighbour search.
//!
//! Both searches scan rows into a shortlist of candidates for each query, in rounds that lower its distance limit,
//! and then rerank the shortlist by true distance. A query is retried against every row in `f32` if its list is
//! too short, or if the exact search cannot prove it right.

mod coarse;
mod codes;
mod descent;
mod exact;
mod index;
mod kernels;
mod probes;
mod results;
mod scanner;
mod shortlists;
mod taper;

use nearfold_core::backend::{
    IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile, SearchShape,
};
use nearfold_core::{Context, Measure, Result};

use crate::device::{Dense, NeighborLists};
use crate::runtime::{Cuda, DropInContext};
use codes::Codes;
use index::IvfIndex;
use results::Results;

/// Up to this many multiply-adds on the tensor cores, scanning all pairs beats building and tuning an index.
const EXACT_WORK: f64 = 3e11;
/// A cell should fill whole tiles, and hold a first shortlist.
const MIN_CELL_ROWS: usize = 256;
/// With more cells, choosing the probes costs as much as they save.
const CELLS_PER_SQRT_ROWS: f64 = 2.0;
/// Codes make a scan faster, and so move that balance to fewer cells.
const CODED_CELLS_PER_SQRT_ROWS: f64 = 0.7;

impl Cuda {
    /// If the queries come from elsewhere, a table with them after its own rows.
    fn with_queries(&self, table: &Dense, queries: Queries<'_>) -> Result<Option<Dense>> {
        let count = match queries {
            Queries::All | Queries::Rows(_) => return Ok(None),
            Queries::Others(others) => others.rows(),
            Queries::OnDevice(others) => others.rows(),
        };
        let (both, own) = (Dense::alloc(self, table.rows + count, table.columns)?, table.values.len());
        both.values.copy_from(0, &table.values, 0..own)?;
        if let Queries::Others(others) = queries {
            both.values.write(own, others.values())?;
        } else if let Queries::OnDevice(others) = queries {
            both.values.copy_from_external(own, others)?;
        }
        Ok(Some(both))
    }
}

impl Search for Cuda {
    type Index = DropInContext<IvfIndex>;

    fn search_profile(&self, rows: usize, columns: usize, k: usize, measure: Measure) -> SearchProfile {
        let work = (rows as f64).powi(2) * exact::cost_of_pair(columns, measure);
        let [usual, coded] = [CELLS_PER_SQRT_ROWS, CODED_CELLS_PER_SQRT_ROWS]
            .map(|factor| ((factor * (rows as f64).sqrt()) as usize).min(rows / MIN_CELL_ROWS.max(2 * k)));
        let cells =
            if measure.is_euclidean() && Codes::suit(rows, columns, coded.max(1)) { coded } else { usual };
        SearchProfile {
            prefer_exact: work <= EXACT_WORK || cells < 8,
            cells: cells.max(1),
            widest_projection: 0,
            kept_variance: 1.0,
            quantization: if measure.is_direct() { Quantization::None } else { Quantization::Fine },
        }
    }

    fn search_exact(
        &self,
        table: &Dense,
        measure: Measure,
        queries: Queries<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<NeighborLists> {
        let concatenated = self.with_queries(table, queries)?;
        let results = Results::new(self, concatenated.as_ref().unwrap_or(table), measure, queries, k)?;
        exact::search(&results, None, context)?;
        Ok(results.lists)
    }

    fn search_within(
        &self,
        table: &Dense,
        measure: Measure,
        radii: &[f32],
        k: usize,
        context: Context<'_>,
    ) -> Result<NeighborLists> {
        let results = Results::new(self, table, measure, Queries::All, k)?;
        exact::search(&results, Some(&self.buffer_of(radii)?), context)?;
        Ok(results.lists)
    }

    fn build_index(&self, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Self::Index> {
        IvfIndex::build(self, table, plan, context).map(DropInContext::new)
    }

    fn fit_probes(
        &self,
        index: &mut Self::Index,
        queries: &[u32],
        neighbors: &[u32],
        loss: f64,
    ) -> Result<()> {
        probes::fit(self, index, (queries, neighbors), loss)
    }

    fn probe_ranks(
        &self,
        _table: &Dense,
        index: &Self::Index,
        queries: &[u32],
        targets: &[u32],
    ) -> Result<Vec<u32>> {
        probes::ranks(self, index, queries, targets)
    }

    fn search_index(
        &self,
        table: &Dense,
        index: &Self::Index,
        queries: Queries<'_>,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<NeighborLists> {
        let concatenated = self.with_queries(table, queries)?;
        let results = Results::new(self, concatenated.as_ref().unwrap_or(table), index.measure, queries, k)?;
        probes::search(&results, index, params, context)?;
        Ok(results.lists)
    }

    fn search_bytes(&self, shape: SearchShape) -> f64 {
        let exact = exact::search_bytes(self, shape);
        // Tuning an index runs the exact search beside it.
        let with_index =
            |cells| IvfIndex::bytes(shape, cells) + exact.max(probes::search_bytes(self, shape, cells));
        Results::bytes(shape.queries) + shape.index.map_or(exact, |profile| with_index(profile.cells))
    }
}
