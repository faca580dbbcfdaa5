//! The true neighbours of a few rows, found with an index's projection.
//!
//! A projection onto orthonormal axes makes no distance longer. So once the nearest rows in it have
//! been ranked, and the last of those lies farther even there than the query's true last neighbour, no other row
//! can be nearer.

use nearfold_core::{MatrixView, Measure, Neighbors, Result, Watch};
use rayon::prelude::*;

use super::index::Index;
use super::rank::{rescore, write_least};
use super::shortlist::entry;
use super::visits::Lists;
use super::{Asked, exact};

/// A wider projection saves too little to repay the queries that it cannot prove.
const LEAST_SHRINKING: usize = 4;
/// The rows that are ranked for each query: this many for each neighbour, and this many more.
const CANDIDATES: [usize; 2] = [8, 400];

impl Index {
    pub(super) fn search_sample(&self, asked: Asked<'_>, k: usize, watch: Watch<'_>) -> Result<Neighbors> {
        let (data, count) = (asked.source, CANDIDATES[0] * k + CANDIDATES[1]);
        let pays = |rows: &MatrixView<'_>| {
            rows.columns() * LEAST_SHRINKING <= data.columns() && 16 * count <= data.rows()
        };
        let (Some(coarse), Some((map, _))) = (Some(self.coarse(data)).filter(pays), &self.projection) else {
            return exact::search(self.simd, data, self.measure, &asked, k, watch);
        };
        let projected = Asked { source: coarse, ..asked };
        let near =
            exact::search(self.simd, coarse, Measure::Euclidean, &projected, count, watch.part(0.0, 0.5))?;
        // The most by which rounding moves a projected row, as a share of its length.
        let rounding = (data.columns() + 16) as f32 * (coarse.columns() as f32).sqrt() * f32::EPSILON;

        let mut lists = Lists::new(projected.rows.len(), k);
        let outputs = (&projected.rows, lists.indices.par_chunks_mut(k), lists.distances.par_chunks_mut(k));
        let unproved = outputs.into_par_iter().enumerate().filter_map(|(at, (&row, indices, distances))| {
            let query = data.row(row as usize);
            let mut entries: Vec<u64> = near.indices(at).iter().map(|&other| entry(0.0, other)).collect();
            rescore(self.simd, data, self.measure, query, &mut entries);
            write_least(&mut entries, (indices, distances));
            let last = distances[k - 1];
            let reach = if self.measure == Measure::Euclidean { last } else { (2.0 * last).sqrt() };
            let length =
                query.iter().zip(&map.offset).map(|(value, centre)| (value - centre).powi(2)).sum::<f32>();
            let proved = near.distances(at)[count - 1] > reach + 2.0 * rounding * (length.sqrt() + reach);
            (!proved).then_some((row, (indices, distances)))
        });
        let (rows, outputs): (Vec<u32>, Vec<_>) = unproved.unzip();
        if !rows.is_empty() {
            let again = Asked { source: data, rows, from_table: true };
            let found = exact::search(self.simd, data, self.measure, &again, k, watch.part(0.5, 1.0))?;
            for (at, (indices, distances)) in outputs.into_iter().enumerate() {
                indices.copy_from_slice(found.indices(at));
                distances.copy_from_slice(found.distances(at));
            }
        }
        Ok(lists.into_neighbors())
    }
}
