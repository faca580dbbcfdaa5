//! A second search, for small groups that lie apart from all other rows.
//!
//! An index is shaped by samples, which may hold no member of such a group. Its cells then scatter the group, and its
//! projection may drop the one direction that sets the group apart. So few rows hardly move the measured recall, but
//! they would vanish from the map. The rows that are likeliest to be such are compared exactly.

use std::collections::HashSet;

use crate::backend::{ColumnMap, Queries, Search, SearchShape};
use crate::context::Context;
use crate::data::{Matrix, MatrixView, Neighbors};
use crate::error::Result;
use crate::index::recall::GroundTruth;
use crate::index::traits::IndexRequest;
use crate::linalg::{narrow, noise, widen};
use crate::memory::{Estimate, Memory};
use crate::metric::Measure;
use crate::random::{Key, Purpose};

/// So many random directions give a length to within about a fifth.
const RANDOM_DIRECTIONS: usize = 16;

/// How many rows get the second search. It grows no faster than the first.
pub fn refined_row_count(rows: usize) -> usize {
    (rows / 64).min(16 * rows.isqrt())
}

/// Searches exactly among the most isolated rows, and improves their lists.
///
/// A row that missed its group lists ordinary rows instead, whose own neighbours are much nearer to them.
pub(super) fn refine_isolated_rows<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    measure: Measure,
    (lists, k): (&mut B::Neighbors, usize),
    context: Context<'_>,
) -> Result<()> {
    let rows = backend.shape(table).0;
    // Inner products have no ratios.
    if refined_row_count(rows) < 2 || measure == Measure::NegativeDot {
        return Ok(());
    }
    let lasts = backend.list_entries(lists, (1..=rows).map(|end| end * k - 1), 1)?;
    let radii = lasts.all_distances();
    // It stands in for the radius of a row among its own copies.
    let typical = (radii.iter().copied().map(f64::from).sum::<f64>() / rows as f64) as f32;
    let isolation = |(own, &last): (&f32, &u32)| {
        let theirs = radii[last as usize];
        own / if theirs > 0.0 { theirs } else { typical.max(f32::MIN_POSITIVE) }
    };
    let suspects = top_rows(radii.iter().zip(lasts.all_indices()).map(isolation));
    drop(lasts);

    let found =
        among(backend, table, &suspects, measure, (Queries::All, k.min(suspects.len() - 1)), context)?;
    let places = suspects.iter().flat_map(|&row| row as usize * k..(row as usize + 1) * k);
    let listed = backend.list_entries(lists, places, k)?;
    for (at, &row) in suspects.iter().enumerate() {
        if let Some((indices, distances)) = merged((&listed, at), (&found, at)) {
            backend.replace_list(lists, row as usize, &indices, &distances)?;
        }
    }
    Ok(())
}

/// The table's rows with the largest residuals under a projection, for queries from elsewhere.
pub(super) struct HighResidualRows {
    rows: Vec<u32>,
    /// For each place in a list, the distance that three quarters of the table's rows stay within.
    radii: Vec<f32>,
}

impl HighResidualRows {
    pub fn find<B: Search>(
        backend: &B,
        table: &B::Table<'_>,
        (centre, axes): (&[f32], &Matrix),
        truth: &GroundTruth,
        seed: u64,
    ) -> Result<Self> {
        let key = Key::new(seed, Purpose::Partition).child(2);
        let (axes, random) = (widen(axes), noise(centre.len(), RANDOM_DIRECTIONS, key));
        let left_out = narrow((&random - &axes * (axes.transpose() * &random)).as_ref());
        let map = ColumnMap::centred_on(centre);
        let scores = backend.download(&backend.project(table, &map, left_out.view())?)?;
        let squares = (0..scores.rows()).map(|row| scores.row(row).iter().map(|score| score * score).sum());
        let radius = |place| {
            let mut all =
                Vec::from_iter((0..truth.lists.rows()).map(|row| truth.lists.distances(row)[place]));
            *all.select_nth_unstable_by(3 * truth.lists.rows() / 4, f32::total_cmp).1
        };
        Ok(Self { rows: top_rows(squares), radii: (0..truth.lists.k()).map(radius).collect() })
    }

    /// Offers these rows to each query whose neighbours are unusually far.
    pub fn offer<B: Search>(
        &self,
        backend: &B,
        table: &B::Table<'_>,
        measure: Measure,
        (queries, lists): (MatrixView<'_>, &mut Neighbors),
        context: Context<'_>,
    ) -> Result<()> {
        let k = lists.k();
        let is_isolated = |&query: &usize| lists.distances(query)[k - 1] > self.radii[k - 1];
        let far = Vec::from_iter((0..queries.rows()).filter(is_isolated));
        if self.rows.is_empty() {
            return Ok(());
        }
        // A few at a time, so that their copy takes no more memory than that of the rows.
        for far in far.chunks(self.rows.len()) {
            let copy =
                Matrix::from_fn(far.len(), queries.columns(), |at, column| queries.row(far[at])[column]);
            let wanted = (Queries::Others(copy.view()), k.min(self.rows.len()));
            let found = among(backend, table, &self.rows, measure, wanted, context)?;
            for (at, &query) in far.iter().enumerate() {
                if let Some((indices, distances)) = merged((lists, query), (&found, at)) {
                    lists.replace(query, &indices, &distances);
                }
            }
        }
        Ok(())
    }
}

/// The memory of either second search: scoring every row, and a copy of the chosen ones with their lists.
pub(super) fn memory<B: Search>(backend: &B, estimate: &Estimate, request: IndexRequest<'_>) -> Memory {
    let (rows, columns, k) = (refined_row_count(estimate.rows).max(1), estimate.columns, request.k);
    let scores = estimate.dense_bytes(if request.for_queries { RANDOM_DIRECTIONS + 2 } else { 4 });
    let search =
        backend.search_bytes(SearchShape { rows, columns, queries: rows, others: 0, k, index: None });
    let copies = rows as f64 * (4.0 * columns as f64 + 12.0 * k as f64);
    Memory::input(scores + search + copies) + Memory::host(scores + copies)
}

/// The rows with the largest scores, in rising order. No score is negative.
fn top_rows(scores: impl Iterator<Item = f32>) -> Vec<u32> {
    let mut ranked: Vec<u64> =
        scores.zip(0..).map(|(score, row): (_, u64)| u64::from(!score.to_bits()) << 32 | row).collect();
    let count = refined_row_count(ranked.len());
    let mut rows = Vec::from_iter(ranked.select_nth_unstable(count).0.iter().map(|&entry| entry as u32));
    rows.sort_unstable();
    rows
}

/// An exact search among some of the table's rows, in the table's numbering.
fn among<B: Search>(
    backend: &B,
    table: &B::Table<'_>,
    rows: &[u32],
    measure: Measure,
    (queries, k): (Queries<'_>, usize),
    context: Context<'_>,
) -> Result<Neighbors> {
    let some = backend.as_table(backend.select_rows(table, rows)?);
    let found = backend.download_neighbors(backend.search_exact(&some, measure, queries, k, context)?)?;
    let (count, (mut indices, distances)) = (found.rows(), found.into_parts());
    indices.iter_mut().for_each(|index| *index = rows[*index as usize]);
    Ok(Neighbors::from_sorted(indices, distances, count, k))
}

/// A list with the nearer entries of another, if that has any.
fn merged(
    (lists, list): (&Neighbors, usize),
    (others, other): (&Neighbors, usize),
) -> Option<(Vec<u32>, Vec<f32>)> {
    let (indices, distances) = (lists.indices(list), lists.distances(list));
    let nearer = others.distances(other).partition_point(|&distance| distance < distances[lists.k() - 1]);
    if nearer == 0 {
        return None;
    }
    // By index alone, since two kernels may round one distance differently.
    let listed: HashSet<u32> = indices.iter().copied().collect();
    let offered = others.distances(other).iter().zip(&others.indices(other)[..nearer]);
    let mut entries = Vec::from_iter(offered.filter(|(_, index)| !listed.contains(index)));
    if entries.is_empty() {
        return None;
    }
    entries.extend(distances.iter().zip(indices));
    entries.sort_unstable_by(|a, b| a.0.total_cmp(b.0).then(a.1.cmp(b.1)));
    Some(entries[..lists.k()].iter().map(|&(&distance, &index)| (index, distance)).unzip())
}
