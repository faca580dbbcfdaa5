//! Kernels of the dense neighbour search: brute force, and an inverted file.
//!
//! The inverted file holds a coarse copy of the rows (centred, perhaps projected, perhaps quantised), split into
//! cells. A query scans its nearest cells, keeps the best candidates, and ranks those by true distance.

use super::tables::Tables;
use crate::context::Context;
use crate::data::{DeviceView, Input, Matrix, MatrixView};
use crate::error::Result;
use crate::metric::Measure;

/// The rows whose neighbours are wanted. The result has one list for each, in this order.
#[derive(Debug, Clone, Copy)]
pub enum Queries<'a> {
    All,
    Rows(&'a [u32]),
    /// Rows from elsewhere, as wide as the table. Any of the table's rows may be listed, so `k ≤ rows`. A list
    /// does not depend on the other queries.
    Others(MatrixView<'a>),
    /// The same, from [`Tables::device_view`].
    OnDevice(DeviceView<'a>),
}

impl<'a> Queries<'a> {
    /// The rows must be dense.
    pub fn others(rows: Input<'a>) -> Self {
        match rows {
            Input::Dense(rows) => Self::Others(rows),
            Input::Device(rows) => Self::OnDevice(rows),
            Input::Sparse(_) => panic!("the queries must be dense"),
        }
    }
}

/// What suits a back end for one size of problem. It follows from the size alone, never from a timing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SearchProfile {
    /// Whether the exact search is about as fast as an index.
    pub prefer_exact: bool,
    /// The number of cells to aim for. With 1, every query scans every row.
    pub cells: usize,
    /// The widest projection that would repay its cost, or 0 for none.
    pub widest_projection: usize,
    /// The share of the variance at which a wider projection costs more than the candidates that it saves.
    pub kept_variance: f64,
    pub quantization: Quantization,
}

/// A search among `rows`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SearchShape {
    pub rows: usize,
    pub columns: usize,
    pub queries: usize,
    /// How many of the queries come from elsewhere, as [`Queries::Others`].
    pub others: usize,
    pub k: usize,
    /// `None` for an exact search.
    pub index: Option<SearchProfile>,
}

/// How much precision an index's copy of the rows loses. Any loss calls for spare candidates.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantization {
    None,
    /// So little that the index always quantises.
    Fine,
    /// So much that some tables need an index without it; see [`IvfPlan::quantized`].
    Coarse,
}

/// How to build an index.
#[derive(Debug, Clone, PartialEq)]
pub struct IvfPlan {
    pub measure: Measure,
    /// A typical row, to subtract before anything is rounded. All zero for [`Measure::NegativeDot`].
    pub centre: Vec<f32>,
    /// A typical row's Euclidean distance from `centre`. Positive; outliers may be far beyond it.
    pub radius: f32,
    /// Orthonormal columns in whose span rows are compared. Only for Euclidean measures.
    pub projection: Option<Matrix>,
    /// Whether to use [`Quantization::Coarse`], where the back end has it.
    pub quantized: bool,
    /// The number of cells to aim for, at most the number of training rows.
    pub cells: usize,
    /// The rows that k-means learns from, in rising order.
    pub training_rows: Vec<u32>,
}

impl IvfPlan {
    /// k-means places a centre well enough from this many rows.
    pub const TRAINING_ROWS_PER_CELL: usize = 32;
}

/// How much a query scans: FAISS's `nprobe`, and the size of the shortlist that is reranked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct SearchParams {
    /// Cells to scan: all, if there are fewer; more, where these hold fewer than `k` other rows.
    pub probes: usize,
    /// Rows to rank by true distance: at least `k`, and less than the number of rows.
    pub candidates: usize,
}

impl SearchParams {
    /// Beyond this, ranking candidates costs more than a better index would.
    pub fn max_candidates(k: usize) -> usize {
        6 * k + 128
    }
}

/// Both searches return full lists of `1 ≤ k < rows` neighbours in the normal form of [`crate::Neighbors`].
/// A distance is computed from the table's own values, term by term, so that identical rows are at exactly 0.
/// Squared distances in a prepared table fit in `f32`.
pub trait Search: Tables {
    type Index: Send + Sync + 'static;

    fn search_profile(&self, rows: usize, columns: usize, k: usize, measure: Measure) -> SearchProfile;

    /// The true neighbours, however ill-conditioned the table.
    fn search_exact(
        &self,
        table: &Self::Table<'_>,
        measure: Measure,
        queries: Queries<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Self::Neighbors>;

    /// The exact search of all rows, for a caller who wants no neighbour beyond each row's distance in `radii`. Past
    /// that, a list may have any rows, or be short.
    fn search_within(
        &self,
        table: &Self::Table<'_>,
        measure: Measure,
        _radii: &[f32],
        k: usize,
        context: Context<'_>,
    ) -> Result<Self::Neighbors> {
        self.search_exact(table, measure, Queries::All, k, context)
    }

    fn build_index(
        &self,
        table: &Self::Table<'_>,
        plan: &IvfPlan,
        context: Context<'_>,
    ) -> Result<Self::Index>;

    /// The squared length of what the index's projection leaves out of each row, if the index has measured that.
    fn residuals<'i>(&self, _index: &'i Self::Index) -> Option<&'i [f32]> {
        None
    }

    /// The true neighbours of a few of the table's rows. The index may rule rows out, where it can prove them far.
    fn search_sample(
        &self,
        table: &Self::Table<'_>,
        _index: &Self::Index,
        measure: Measure,
        queries: &[u32],
        k: usize,
        context: Context<'_>,
    ) -> Result<Self::Neighbors> {
        self.search_exact(table, measure, Queries::Rows(queries), k, context)
    }

    /// Lets the index fit how much of each cell it scans to a sample's true `neighbors`, of which it may miss the
    /// share `loss`. There are equally many for each query.
    fn fit_probes(
        &self,
        _index: &mut Self::Index,
        _queries: &[u32],
        _neighbors: &[u32],
        _loss: f64,
    ) -> Result<()> {
        Ok(())
    }

    /// `targets` holds equally many rows for each query. For each of them: how many cells the query probes
    /// before the one that holds it; or after [`Search::fit_probes`], the most probes that miss it.
    fn probe_ranks(
        &self,
        table: &Self::Table<'_>,
        index: &Self::Index,
        queries: &[u32],
        targets: &[u32],
    ) -> Result<Vec<u32>>;

    /// Approximate neighbours. Recall is measured on `Queries::Rows`, so a row must get no worse a list
    /// from `Queries::All`.
    fn search_index(
        &self,
        table: &Self::Table<'_>,
        index: &Self::Index,
        queries: Queries<'_>,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<Self::Neighbors>;

    /// The index and scratch space; not the lists.
    fn search_bytes(&self, shape: SearchShape) -> f64;
}
