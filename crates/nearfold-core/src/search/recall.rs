//! Recall, measured against the exact neighbours of a sample of rows.

use crate::backend::Search;
use crate::random::{Key, Purpose};
use crate::{Measure, Neighbors, Result, Watch};

/// With about this many true neighbours in the sample, a recall of 0.99 has a standard error near 0.0015.
const SAMPLE_NEIGHBORS: usize = 6000;
/// A row's misses come together, so long lists still need many rows.
const SAMPLE_ROWS: std::ops::RangeInclusive<usize> = 288..=1000;
/// Two kernels may round one distance differently.
const SAME_DISTANCE: f32 = 1e-5;

pub(super) struct Truth {
    pub queries: Vec<u32>,
    pub lists: Neighbors,
}

pub(super) struct Recall {
    pub mean: f64,
    standard_error: f64,
}

impl Recall {
    /// From each query's share.
    fn of(shares: Vec<f64>) -> Self {
        let count = shares.len() as f64;
        let mean = shares.iter().sum::<f64>() / count;
        let variance = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / count;
        Self { mean, standard_error: (variance / count).sqrt() }
    }

    pub fn reaches(&self, target: f64) -> bool {
        self.mean - self.standard_error >= target
    }
}

impl Truth {
    pub fn find<B: Search>(
        backend: &B,
        table: &B::Table<'_>,
        index: &B::Index,
        measure: Measure,
        k: usize,
        seed: u64,
        watch: Watch<'_>,
    ) -> Result<Self> {
        let count = (SAMPLE_NEIGHBORS / k).clamp(*SAMPLE_ROWS.start(), *SAMPLE_ROWS.end());
        let queries = Key::new(seed, Purpose::RecallQueries).sample(backend.shape(table).0, count);
        let lists = backend.search_sample(table, index, measure, &queries, k, watch)?;
        Ok(Self { lists: backend.download_neighbors(lists)?, queries })
    }

    /// `found` has a list for each query.
    pub fn recall_of(&self, found: &Neighbors) -> Recall {
        self.recall(|query| found.distances(query))
    }

    /// `found` has a list for each of the table's rows.
    pub fn recall_among_all(&self, found: &Neighbors) -> Recall {
        self.recall(|query| found.distances(self.queries[query] as usize))
    }

    /// A listed row counts as found if it is no farther than the true last neighbour.
    fn recall<'a>(&self, found: impl Fn(usize) -> &'a [f32]) -> Recall {
        let k = self.lists.k();
        let shares: Vec<f64> = (0..self.queries.len())
            .map(|query| {
                let radius = self.lists.distances(query)[k - 1];
                let radius = radius + radius.abs() * SAME_DISTANCE;
                found(query).iter().filter(|&&distance| distance <= radius).count() as f64 / k as f64
            })
            .collect();
        Recall::of(shares)
    }

    /// Zeroes the entries of `ranks` that belong to a tie for last place.
    fn forgive_ties(&self, ranks: &mut [u32]) {
        let k = self.lists.k();
        for (query, ranks) in ranks.chunks_exact_mut(k).enumerate() {
            let distances = self.lists.distances(query);
            let first_tied = distances.partition_point(|&distance| distance < distances[k - 1]);
            if first_tied + 1 < k {
                ranks[first_tied..].fill(0);
            }
        }
    }
}

/// For each of the sample's true neighbours, how many cells are probed before the one that finds it.
pub(super) struct ProbeRanks {
    ranks: Vec<u32>,
    k: usize,
}

impl ProbeRanks {
    /// When only the query's own probes count.
    pub fn own<B: Search>(
        backend: &B,
        table: &B::Table<'_>,
        index: &B::Index,
        truth: &Truth,
    ) -> Result<Self> {
        Ok(Self::new(backend.probe_ranks(table, index, &truth.queries, truth.lists.all_indices())?, truth))
    }

    /// When the neighbour's probes count too.
    pub fn mutual<B: Search>(
        backend: &B,
        table: &B::Table<'_>,
        index: &B::Index,
        truth: &Truth,
    ) -> Result<Self> {
        let (neighbors, k) = (truth.lists.all_indices(), truth.lists.k());
        let queries: Vec<u32> =
            truth.queries.iter().flat_map(|&query| std::iter::repeat_n(query, k)).collect();
        let out = backend.probe_ranks(table, index, &truth.queries, neighbors)?;
        let back = backend.probe_ranks(table, index, neighbors, &queries)?;
        Ok(Self::new(out.into_iter().zip(back).map(|(out, back)| out.min(back)).collect(), truth))
    }

    fn new(mut ranks: Vec<u32>, truth: &Truth) -> Self {
        // Where ties leave a choice, the listed row is not the only right answer: ask only for the nearer ones.
        truth.forgive_ties(&mut ranks);
        Self { ranks, k: truth.lists.k() }
    }

    /// The fewest probes that miss no more than this share of the neighbours.
    pub fn least_probes(&self, loss: f64) -> usize {
        let (mut ranks, missed) = (self.ranks.clone(), (loss * self.ranks.len() as f64) as usize);
        let last_found = (ranks.len() - 1).saturating_sub(missed);
        *ranks.select_nth_unstable(last_found).1 as usize + 1
    }

    /// The recall with so many probes, if ranking lost nothing.
    pub fn recall(&self, probes: usize) -> Recall {
        let found = |ranks: &[u32]| ranks.iter().filter(|&&rank| (rank as usize) < probes).count();
        Recall::of(self.ranks.chunks_exact(self.k).map(|ranks| found(ranks) as f64 / self.k as f64).collect())
    }
}
