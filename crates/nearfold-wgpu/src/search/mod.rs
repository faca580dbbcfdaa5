//! The neighbour search.
//!
//! Every search has one shape: a batch of queries is scored against rows, each query picks its least scores, and
//! the picks are sorted into lists. Scores are sums of differences in `f32`, so no table is too ill-conditioned.

mod exact;
mod index;
mod picks;
mod probes;

pub(crate) use index::Index;
use nearfold_core::backend::{Device, IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile};
use nearfold_core::{Context, Measure, Result};
pub(crate) use picks::Picks;

use crate::kernels::{SCAN_GAPS, SCAN_PRODUCTS, SCAN_SQUARES};
use crate::runtime::{Buffer, Module};
use crate::{Dense, NeighborLists, Wgpu};

/// Up to this many terms, scanning all pairs beats building and tuning an index.
const EXACT_WORK: f64 = 3e10;
/// Storing a pair's score and picking among them costs as much as this many terms.
const TERMS_PER_PICK: usize = 100;
/// A cell should fill a few tiles.
const SMALLEST_CELL: usize = 128;
const CELLS_PER_ROOT: f64 = 1.5;
/// A projection must save more than scoring its candidates again costs.
const WIDEST_PROJECTION: usize = 160;
const KEPT_VARIANCE: f64 = 0.91;
const LEAST_SHRINKING: usize = 4;

/// Queries as the kernels take them.
#[derive(Clone)]
struct Asked {
    /// The table that holds them.
    source: Dense,
    /// Each query's row of `source`.
    rows: Buffer<u32>,
    /// Whether `source` is the searched table, so that a query must not list its own row.
    among_themselves: bool,
}

impl Asked {
    fn new(gpu: &Wgpu, table: &Dense, queries: Queries<'_>) -> Result<Self> {
        let (source, rows) = match queries {
            Queries::All => (table.clone(), gpu.counting(table.rows)?),
            Queries::Rows(rows) => (table.clone(), gpu.buffer_of(rows)?),
            Queries::Others(others) => return Self::others(gpu, gpu.upload(others)?),
        };
        Ok(Self { source, rows, among_themselves: true })
    }

    fn others(gpu: &Wgpu, source: Dense) -> Result<Self> {
        Ok(Self { rows: gpu.counting(source.rows)?, source, among_themselves: false })
    }
}

fn scanner(measure: Measure) -> &'static Module {
    match measure {
        Measure::Euclidean | Measure::HalfSquared => &SCAN_SQUARES,
        Measure::Manhattan => &SCAN_GAPS,
        Measure::NegativeDot => &SCAN_PRODUCTS,
    }
}

impl Search for Wgpu {
    type Index = Index;

    fn search_profile(&self, rows: usize, columns: usize, k: usize, _measure: Measure) -> SearchProfile {
        let work = (rows as f64).powi(2) * (columns + TERMS_PER_PICK) as f64;
        let cells = ((CELLS_PER_ROOT * (rows as f64).sqrt()) as usize).min(rows / SMALLEST_CELL.max(k));
        let shrunk = columns / LEAST_SHRINKING;
        SearchProfile {
            prefer_exact: work <= EXACT_WORK || cells < 8,
            indexes_others: true,
            cells: cells.max(1),
            widest_projection: if shrunk >= 64 { shrunk.min(WIDEST_PROJECTION) } else { 0 },
            kept_variance: KEPT_VARIANCE,
            quantization: Quantization::None,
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
        exact::search(self, &Asked::new(self, table, queries)?, table, measure, k, context)
    }

    fn build_index(&self, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Index> {
        Index::build(self, table, plan, context)
    }

    fn probe_ranks(
        &self,
        table: &Dense,
        index: &Index,
        queries: &[u32],
        targets: &[u32],
    ) -> Result<Vec<u32>> {
        probes::ranks(self, index, &Asked::new(self, table, Queries::Rows(queries))?, targets)
    }

    fn search_index(
        &self,
        table: &Dense,
        index: &Index,
        queries: Queries<'_>,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<NeighborLists> {
        probes::search(self, table, index, queries, k, params, context)
    }
}
