//! What every index offers.

use serde::Serialize;

use crate::backend::Tables;
use crate::context::Context;
use crate::data::{Input, Neighbors, SparseView};
use crate::error::Result;
use crate::metric::Measure;
use crate::options::{SearchMethod, SearchPlan};
use crate::table::DenseTable;

/// The preprocessed rows that are searched.
pub enum Table<'t, 'a, B: Tables> {
    Dense(&'t DenseTable<'a, B>),
    Sparse(SparseView<'t>),
}

impl<B: Tables> Copy for Table<'_, '_, B> {}

impl<B: Tables> Clone for Table<'_, '_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'t, 'a, B: Tables> Table<'t, 'a, B> {
    pub(super) fn rows(self, backend: &B) -> usize {
        match self {
            Self::Dense(data) => backend.shape(&data.table).0,
            Self::Sparse(rows) => rows.rows(),
        }
    }

    pub(super) fn dense(self) -> &'t B::Table<'a> {
        let Self::Dense(dense) = self else { panic!("the index was built on dense rows") };
        &dense.table
    }
}

/// What an index is built for.
#[derive(Clone, Copy)]
pub struct IndexRequest<'a> {
    pub plan: &'a SearchPlan,
    /// The longest lists that will be asked for; at least 1.
    pub k: usize,
    pub seed: u64,
}

impl IndexRequest<'_> {
    pub fn measure(&self) -> Measure {
        Measure::of(self.plan.metric)
    }
}

/// A way to search one table for rows from elsewhere. It borrows nothing, so a model can keep it; each call lends it
/// the same table again.
pub trait Index<B: Tables>: Send + Sync {
    /// The recall that was measured, and the settings that reached it.
    fn report(&self) -> SearchReport {
        SearchReport::EXACT
    }

    /// The `k` nearest rows to each query, which has had the table's preprocessing. A query's list does not depend
    /// on the other queries.
    fn query(
        &self,
        backend: &B,
        table: Table<'_, '_, B>,
        queries: Input<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors>;
}

/// How the neighbours were found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SearchReport {
    /// Exact or approximate; never auto.
    pub method: SearchMethod,
    /// The share of true neighbours found for the sample queries. An exact search has 1.
    pub recall: f64,
    /// The number of exact queries that recall was measured on.
    pub recall_queries: Option<usize>,
    /// The width of the projection in which candidates were picked.
    pub projection: Option<usize>,
    /// The number of cells that the rows were split into.
    pub cells: Option<usize>,
    /// The number of cells that each row scanned.
    pub probes: Option<usize>,
    /// The number of rows that each row ranked by true distance.
    pub candidates: Option<usize>,
    /// The number of times that neighbours of neighbours were compared, if the search was a descent.
    pub rounds: Option<usize>,
    /// Whether each pair that was compared was offered to both of its rows, as in a descent.
    pub mutual: bool,
    /// The most rows in one search, if they did not fit at once. Given to the engine again, it repeats the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard_rows: Option<usize>,
    /// The number of shards that were searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<usize>,
    /// The number of them that a row was in, on average.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<f64>,
}

impl SearchReport {
    /// With the `recall` that was measured on so many `queries`.
    #[doc(hidden)]
    #[must_use]
    pub fn measured(self, recall: f64, queries: usize) -> Self {
        Self { method: SearchMethod::Approximate, recall, recall_queries: Some(queries), ..self }
    }

    #[doc(hidden)]
    pub const EXACT: Self = Self {
        method: SearchMethod::Exact,
        recall: 1.0,
        recall_queries: None,
        projection: None,
        cells: None,
        probes: None,
        candidates: None,
        rounds: None,
        mutual: false,
        shard_rows: None,
        shards: None,
        overlap: None,
    };
}
