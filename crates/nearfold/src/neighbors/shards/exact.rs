//! The true neighbours of a few streamed rows, in one pass over all.

use std::sync::{Mutex, PoisonError};

use nearfold_core::backend::{Kernels, Queries};
use nearfold_core::index::shards::merge_lists;
use nearfold_core::{Context, Measure, Neighbors, Result};

use crate::preprocess::Streamed;

/// The `k` nearest others of each of the listed `rows`.
pub fn search_rows<B: Kernels>(
    backend: &B,
    data: &Streamed<'_>,
    rows: &[u32],
    (measure, k): (Measure, usize),
    context: Context<'_>,
) -> Result<Neighbors> {
    let (queries, places) = (data.fetch(backend, rows)?, Vec::from_iter(0..rows.len() as u32));
    let lists = Mutex::new(Neighbors::empty(rows.len(), k));
    data.visit_tables(backend, context, |backend, first, table, context| {
        // One more, since a row finds itself in its own block.
        let listed = backend.shape(table).0.min(k + 1);
        let found = backend.search_exact(table, measure, Queries::Others(queries.view()), listed, context)?;
        let other = |query: usize, index: u32| Some(first as u32 + index).filter(|&row| row != rows[query]);
        let found = (&places[..], &backend.download_neighbors(found)?);
        merge_lists(
            &mut lists.lock().unwrap_or_else(PoisonError::into_inner),
            found,
            other,
            context.threads(),
        );
        Ok(())
    })?;
    Ok(lists.into_inner().unwrap_or_else(PoisonError::into_inner))
}
