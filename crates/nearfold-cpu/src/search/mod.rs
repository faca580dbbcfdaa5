//! Neighbour search. Both kinds scan packed rows with one tile kernel, and end by ranking a shortlist.

mod bytes;
mod cells;
mod centres;
mod distances;
mod exact;
mod index;
mod kmeans;
mod mutual;
mod pairs;
mod panels;
mod projection;
mod rank;
mod remainders;
mod sample;
mod scan;
mod select;
mod shortlist;
mod visits;

use nearfold_core::backend::{IvfPlan, Quantization, Queries, Search, SearchParams, SearchProfile};
use nearfold_core::{Context, MatrixView, Measure, Neighbors, Result};

use crate::Cpu;
use crate::tables::Table;
use index::Index;
pub(crate) use mutual::may_be_mutual;
pub(crate) use projection::project_each;
pub(crate) use rank::shared_bytes;
pub(crate) use shortlist::Shortlist;

/// Up to this much work, in pairs times columns, an index costs as much to build and tune as it saves.
const EXACT_WORK: f64 = 6e9;
/// What keeping a shortlist costs for each pair, in columns.
const SELECTION_COLUMNS: usize = 16;
/// The sample of exact queries alone is a large share of an exact search this small.
const EXACT_ROWS: usize = 4000;
/// Smaller cells waste the tile's lanes on padding.
const LEAST_CELL_ROWS: usize = 128;
/// Below this width, scanning whole rows is cheaper than ranking spare candidates.
const LEAST_PROJECTED_COLUMNS: usize = 192;
const WIDEST_PROJECTION: usize = 192;
const KEPT_VARIANCE: f64 = 0.925;
/// Below this width, rounding the queries costs what the bytes save.
const LEAST_BYTE_COLUMNS: usize = 16;

impl Search for Cpu {
    type Index = Index;

    fn search_profile(&self, rows: usize, columns: usize, _k: usize, measure: Measure) -> SearchProfile {
        let work = (rows as f64).powi(2) * (columns + SELECTION_COLUMNS) as f64;
        let quantized =
            self.simd.multiplies_bytes() && measure != Measure::Manhattan && columns >= LEAST_BYTE_COLUMNS;
        SearchProfile {
            prefer_exact: work <= EXACT_WORK || rows <= EXACT_ROWS,
            indexes_others: true,
            cells: (2 * rows.isqrt()).min(rows / LEAST_CELL_ROWS).max(1),
            widest_projection: if columns < LEAST_PROJECTED_COLUMNS {
                0
            } else {
                WIDEST_PROJECTION.min(columns / 2)
            },
            kept_variance: KEPT_VARIANCE,
            quantization: if quantized { Quantization::Coarse } else { Quantization::None },
        }
    }

    fn search_exact(
        &self,
        table: &Table<'_>,
        measure: Measure,
        queries: Queries<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        self.install(|| {
            exact::search(self.simd, table.view(), measure, &Asked::new(table, queries), k, context)
        })
    }

    fn build_index(&self, table: &Table<'_>, plan: &IvfPlan, context: Context<'_>) -> Result<Index> {
        self.install(|| Index::build(self.simd, table.view(), plan, context))
    }

    fn search_sample(
        &self,
        table: &Table<'_>,
        index: &Index,
        _measure: Measure,
        queries: &[u32],
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        self.install(|| index.search_sample(Asked::new(table, Queries::Rows(queries)), k, context))
    }

    fn probe_ranks(
        &self,
        table: &Table<'_>,
        index: &Index,
        queries: &[u32],
        targets: &[u32],
    ) -> Result<Vec<u32>> {
        self.install(|| Ok(index.probe_ranks(table.view(), queries, targets)))
    }

    fn search_index(
        &self,
        table: &Table<'_>,
        index: &Index,
        queries: Queries<'_>,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        self.install(|| index.search(table.view(), &Asked::new(table, queries), k, params, context))
    }

    fn mutual_search_pays(&self, table: &Table<'_>, index: &Index, params: SearchParams) -> bool {
        index.mutual_search_pays(table.view(), params)
    }

    fn search_mutually(
        &self,
        table: &Table<'_>,
        index: &Index,
        k: usize,
        params: SearchParams,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        self.install(|| index.search_mutually(&Asked::new(table, Queries::All), k, params, context))
    }
}

/// The queries: some rows of a matrix, which may be the table that is searched.
struct Asked<'a> {
    source: MatrixView<'a>,
    rows: Vec<u32>,
    from_table: bool,
}

impl<'a> Asked<'a> {
    fn new(table: &'a Table<'_>, queries: Queries<'a>) -> Self {
        let all = |source: MatrixView<'a>, from_table| Self {
            source,
            rows: (0..source.rows() as u32).collect(),
            from_table,
        };
        match queries {
            Queries::All => all(table.view(), true),
            Queries::Rows(rows) => Self { source: table.view(), rows: rows.to_vec(), from_table: true },
            Queries::Others(others) => all(others, false),
        }
    }

    /// The table's row that this query must not list.
    fn own(&self, query: u32) -> u32 {
        if self.from_table { query } else { Neighbors::MISSING }
    }
}
