//! The true neighbours of a few rows, found with an index's projection.
//!
//! A projection onto orthonormal axes makes no distance longer. So a row needs its true distance only if its
//! projected distance is within that of the query's `k`-th neighbour so far.

use nearfold_core::backend::SearchParams;
use nearfold_core::{Context, MatrixView, Measure, Neighbors, Result};
use rayon::prelude::*;

use super::exact;
use super::ivf::IvfIndex;
use super::probing::Results;
use super::queries::QuerySet;
use super::rerank::rescore;
use super::scan::Scan;
use super::shortlist::Shortlist;
use crate::panels::Term;
use crate::parallel::ProgressCounter;
use crate::simd::{SimdLevel, Vector, with_simd};

/// Enough for a first list whose last distance is near the true one.
const FIRST_PROBES: usize = 6;
/// If a larger share of the pairs needs true distances, the plain exact search is faster.
const MAX_NEAR_SHARE: f64 = 0.125;

impl IvfIndex {
    pub(super) fn search_sample(
        &self,
        query_set: QuerySet<'_>,
        k: usize,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let (data, simd, measure) = (query_set.source, self.simd, self.measure);
        let (Some(coarse), Some((map, _))) = (&self.projected, &self.projection) else {
            return exact::search(simd, data, measure, &query_set, k, context);
        };
        let params = SearchParams { probes: FIRST_PROBES, candidates: k };
        let first = self.search(data, &query_set, k, params, context.part(0.0, 0.0))?;
        // The most by which rounding moves a projected row, as a share of its length.
        let rounding = (data.columns() + 16) as f32 * (coarse.columns() as f32).sqrt() * f32::EPSILON;
        let length = |&row: &u32| {
            let gaps = data.row(row as usize).iter().zip(&map.offset).map(|(value, centre)| value - centre);
            gaps.map(|gap| gap * gap).sum::<f32>().sqrt()
        };
        let lengths = Vec::from_iter(query_set.rows.iter().map(length));
        let projected_limit = |last: f32, length: f32| {
            let reach = if measure == Measure::Euclidean { last } else { (2.0 * last).sqrt() };
            (reach + 2.0 * rounding * (length + reach)).powi(2)
        };

        let limits = Vec::from_iter(
            (0..lengths.len()).map(|at| projected_limit(first.distances(at)[k - 1], lengths[at])),
        );
        if share_within(simd, coarse.view(), &query_set.rows, &limits) > MAX_NEAR_SHARE {
            return exact::search(simd, data, measure, &query_set, k, context);
        }

        let projected = QuerySet { source: coarse.view(), ..query_set };
        let (queries, centre) = (&projected.rows, exact::median_row(coarse.view()));
        let scan = Scan {
            simd,
            data: coarse.view(),
            query_set: &projected,
            term: Term::Product,
            parts: rayon::current_num_threads(),
            counter: ProgressCounter::new(context, queries.len() * data.rows()),
        };
        let copies = scan.copy_queries(queries, Some(&centre))?;
        let nearest = scan.in_parts(|rows| {
            let lists = |keep| Vec::from_iter(queries.iter().map(|&row| Shortlist::new(simd, keep, row)));
            let (mut nearest, mut near) = (lists(k), lists(scan.block_rows()));
            for (at, (nearest, near)) in nearest.iter_mut().zip(&mut near).enumerate() {
                nearest.tighten(first.distances(at)[k - 1]);
                near.tighten(limits[at]);
            }
            scan.offer_rows(rows, &copies, Some(&centre), 1, &mut near, |near| {
                for (((&row, &length), nearest), near) in
                    queries.iter().zip(&lengths).zip(&mut nearest).zip(near)
                {
                    promote(self, data, row, near, nearest);
                    near.tighten(projected_limit(nearest.limit(), length));
                }
            })?;
            Ok(nearest)
        })?;

        let mut lists = Results::new(queries.len(), k);
        let outputs = lists.indices.par_chunks_mut(k).zip(lists.distances.par_chunks_mut(k));
        nearest.into_par_iter().zip(outputs).for_each(|(mut list, output)| list.write_sorted(output));
        Ok(lists.into_neighbors())
    }
}

/// Roughly the share of the rows whose squared distance from a query is within its limit.
fn share_within(simd: SimdLevel, rows: MatrixView<'_>, queries: &[u32], limits: &[f32]) -> f64 {
    const TRIALS: usize = 4096;
    let is_within = |&trial: &usize| {
        let (at, other) = (trial % queries.len(), rows.row(trial * rows.rows() / TRIALS));
        with_simd!(simd, |simd| Vector::squared_distance(simd, rows.row(queries[at] as usize), other))
            <= limits[at]
    };
    (0..TRIALS).filter(is_within).count() as f64 / TRIALS as f64
}

/// Empties the list of rows that are `near` the query in the projection, and offers them at their true distances.
fn promote(
    index: &IvfIndex,
    data: MatrixView<'_>,
    query: u32,
    near: &mut Shortlist,
    nearest: &mut Shortlist,
) {
    rescore(index.simd, data, index.measure, data.row(query as usize), near.best());
    let (distances, rows) = near.best();
    distances.iter().zip(rows).for_each(|(&distance, &row)| nearest.offer_one(distance, row));
    near.reset(near.keep(), query);
}
