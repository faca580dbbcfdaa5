//! The neighbour search.
//!
//! Every search has one shape: scan rows into a shortlist for each query, in rounds that tighten its limit,
//! then rank the shortlist by true distance. A query whose list is short, or cannot be proven where the
//! search is exact, is done again by direct differences against every row.

mod answers;
mod coarse;
mod exact;
mod index;
mod probes;
mod scanner;
mod shortlists;

use nearfold_core::backend::{IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile};
use nearfold_core::{Context, MatrixView, Measure, Result};

use crate::runtime::Module;
use crate::{Cuda, Dense, NeighborLists, module};
use answers::Answers;
use index::Index;

static CELLS: Module = module!("cells");
static SHORTLIST: Module = module!("shortlist");
/// The size of a block in every kernel of the search.
const THREADS: usize = 256;

/// Up to this many multiply-adds on the tensor cores, scanning all pairs beats building and tuning an index.
const EXACT_WORK: f64 = 3e11;
/// A cell should fill whole tiles, and hold a first shortlist.
const SMALLEST_CELL: usize = 256;
/// Cells for each square root of the rows. More would cost as much to choose among as they save.
const CELLS_PER_ROOT: f64 = 2.0;

impl Cuda {
    /// A table with further rows after its own.
    fn joined(&self, table: &Dense, others: MatrixView<'_>) -> Result<Dense> {
        let joined = Dense::alloc(self, table.rows + others.rows(), table.columns)?;
        joined.values.copy_from(0, &table.values, 0..table.values.len())?;
        joined.values.write(table.values.len(), others.values()).map(|()| joined)
    }
}

impl Search for Cuda {
    type Index = Index;

    fn search_profile(&self, rows: usize, columns: usize, k: usize, measure: Measure) -> SearchProfile {
        let work = (rows as f64).powi(2) * exact::cost_of_pair(columns, measure);
        let cells = ((CELLS_PER_ROOT * (rows as f64).sqrt()) as usize).min(rows / SMALLEST_CELL.max(2 * k));
        SearchProfile {
            prefer_exact: work <= EXACT_WORK || cells < 8,
            indexes_others: false,
            cells: cells.max(1),
            widest_projection: 0,
            kept_variance: 1.0,
            quantization: if measure == Measure::Manhattan { Quantization::None } else { Quantization::Fine },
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
        let joined = match queries {
            Queries::Others(others) => Some(self.joined(table, others)?),
            _ => None,
        };
        let answers = Answers::new(self, joined.as_ref().unwrap_or(table), measure, queries, k)?;
        exact::search(&answers, context)?;
        Ok(answers.lists)
    }

    fn build_index(&self, table: &Dense, plan: &IvfPlan, context: Context<'_>) -> Result<Index> {
        Index::build(self, table, plan, context)
    }

    fn probe_ranks(
        &self,
        _table: &Dense,
        index: &Index,
        queries: &[u32],
        targets: &[u32],
    ) -> Result<Vec<u32>> {
        probes::ranks(self, index, queries, targets)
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
        if let Queries::Others(_) = queries {
            return self.search_exact(table, index.measure, queries, k, context);
        }
        let answers = Answers::new(self, table, index.measure, queries, k)?;
        probes::search(&answers, index, params, context)?;
        Ok(answers.lists)
    }
}
