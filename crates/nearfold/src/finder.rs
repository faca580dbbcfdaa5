//! The search for new rows' neighbours among fixed ones, dense or sparse. Both have had the same preprocessing.

use nearfold_core::backend::Backend;
use nearfold_core::options::SearchPlan;
use nearfold_core::prepare::DenseTable;
use nearfold_core::search::{self, Searcher};
use nearfold_core::sparse::Postings;
use nearfold_core::{Context, Measure};

use crate::preprocess::first_too_far;
use crate::{Error, Input, Neighbors, Result, SearchReport};

/// What is worked out once for the fixed rows. It borrows nothing, so a model can keep it.
pub(crate) enum Finder<I> {
    Dense(Searcher<I>),
    Sparse(Postings),
}

/// The fixed rows on a back end.
pub(crate) struct Loaded<'a, B: Backend> {
    rows: Input<'a>,
    table: Option<B::Table<'a>>,
}

impl<I> Finder<I> {
    pub fn exact(rows: Input<'_>, measure: Measure) -> Self {
        match rows {
            Input::Sparse(rows) => Self::Sparse(Postings::new(rows, measure)),
            _ => Self::Dense(Searcher::exact(measure)),
        }
    }

    /// For lists of up to `k`. An index is tuned with the fixed rows for queries, so no new row affects it.
    pub fn tuned<B: Backend<Index = I>>(
        backend: &B,
        rows: Input<'_>,
        (plan, seed): (&SearchPlan, u64),
        k: usize,
        context: Context<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let measure = Measure::of(plan.metric);
        let profile = backend.search_profile(rows.rows(), rows.columns(), k, measure);
        match rows {
            Input::Dense(rows)
                if profile.indexes_others && k < rows.rows() && !search::is_exact(plan, profile) =>
            {
                let data = DenseTable::load(backend, rows)?;
                Searcher::tuned(backend, &data, plan, k, seed, context, warnings).map(Self::Dense)
            }
            _ => Ok(Self::exact(rows, measure)),
        }
    }

    pub fn report(&self) -> SearchReport {
        match self {
            Self::Dense(searcher) => searcher.report.clone(),
            Self::Sparse(_) => SearchReport::EXACT,
        }
    }
}

impl<'a, B: Backend> Loaded<'a, B> {
    pub fn new(backend: &B, rows: Input<'a>) -> Result<Self> {
        Ok(Self { rows, table: if let Input::Dense(rows) = rows { Some(backend.load(rows)?) } else { None } })
    }

    /// An error counts the queries from `first`.
    pub fn nearest(
        &self,
        backend: &B,
        finder: &Finder<B::Index>,
        (queries, first): (Input<'_>, usize),
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        if queries.rows() == 0 {
            return Ok(Neighbors::from_sorted(Vec::new(), Vec::new(), 0, k));
        }
        if let Some(row) = first_too_far(queries, self.rows).map(|row| first + row) {
            return Err(Error::Data(format!(
                "new row {row} (counted from 0) is so far from the reference that its distances overflow 32-bit floats"
            )));
        }
        match (finder, &self.table, queries) {
            (Finder::Dense(searcher), Some(table), Input::Dense(queries)) => {
                searcher.search(backend, table, queries, k, context)
            }
            (Finder::Sparse(postings), _, Input::Sparse(queries)) => {
                backend.download_neighbors(postings.search(backend, queries, false, k, context)?)
            }
            _ => unreachable!("rows from one preprocessor are of one kind"),
        }
    }
}
