//! Chooses the shards that take the least work, among those in which enough true neighbours meet.
//!
//! Smaller homes leave more room for rows from nearby, but cut more pairs apart. Each size is tried on a sample.

use super::cells::{Cells, SAMPLE_ROWS_PER_CELL};
use super::linkage::CellGraph;
use super::router::{HIGHEST_FLOOR, Router, Tally, split, votes};
use super::searches::{is_exact, visits};
use crate::backend::Search;
use crate::context::Context;
use crate::data::{Matrix, Neighbors};
use crate::error::Result;
use crate::index::recall::{GroundTruth, Recall};
use crate::index::refined_row_count;
use crate::index::traits::IndexRequest;
use crate::random::{Key, Purpose};

/// Cells for each full shard's worth of rows. On text vectors, more save next to no overlap.
const CELLS_PER_SHARD: usize = 48;
const CELLS: std::ops::RangeInclusive<usize> = 256..=16_384;
/// A sample may be this large even if a shard is not.
const LEAST_SAMPLE_ROWS: usize = 4096;
/// Shards are planned this full, since their sizes are only estimates.
const FILL: f64 = 0.92;
/// The homes that are tried: each is this much smaller than the last.
const HOME_RATIO: f64 = 0.83;
const HOME_SIZES: i32 = 16;
/// Each search has a cost of its own, so the largest homes are taken whose overlap is within this factor of the least.
const OVERLAP_SLACK: f64 = 1.03;
/// The share of the allowed loss that may go to pairs that never meet, unless the shards' searches are exact.
const PARTED_SHARE: f64 = 0.8;
/// The share of the remaining loss that the shards' searches may use, so that the whole passes its own test.
const SEARCH_SHARE: f64 = 0.7;

/// The share of the allowed loss that each attempt plans for. A later one adds to the lists of those before it.
pub const ATTEMPTS: [f64; 3] = [1.0, 0.4, 0.1];

/// The size of the problem.
#[derive(Debug, Clone, Copy)]
pub struct ShardSizes {
    pub rows: usize,
    /// The most rows in one search.
    pub shard_rows: usize,
}

impl ShardSizes {
    /// Two samples of the rows: one to train the cells on, and one to measure them with.
    pub fn samples(self, seed: u64) -> [Vec<u32>; 2] {
        let cells = (CELLS_PER_SHARD * self.rows / self.shard_rows).clamp(*CELLS.start(), *CELLS.end());
        let count = (SAMPLE_ROWS_PER_CELL * cells).min(self.shard_rows.max(LEAST_SAMPLE_ROWS));
        [0, 1].map(|which| Key::new(seed, Purpose::Shards).child(which).sample(self.rows, count))
    }
}

type Votes = Vec<Vec<(u32, f32)>>;

/// What plans are judged on.
pub struct ShardSample {
    sizes: ShardSizes,
    cells: Cells,
    graph: CellGraph,
    outskirts: f32,
    /// For each row of the measuring sample.
    measured: Votes,
    /// The same for each query of the ground truth, followed by each of its `k` true neighbours.
    pairs: Votes,
    k: usize,
    /// Whether a shard is small enough to be searched exactly.
    exact: bool,
}

/// How to search in shards once.
pub struct ShardPlan {
    /// `None` if one shard of all rows takes the least work, as it does where the rows have no structure.
    pub router: Option<Router>,
    /// What each shard's search must reach.
    pub recall: f64,
}

impl ShardSample {
    /// `fetch` copies the listed rows. It is asked for the [`samples`](ShardSizes::samples) and the rows of the `truth`.
    pub fn new<B: Search>(
        backend: &B,
        (sizes, request): (ShardSizes, IndexRequest<'_>),
        truth: &GroundTruth,
        fetch: impl Fn(&[u32]) -> Result<Matrix>,
        context: Context<'_>,
    ) -> Result<Self> {
        let [training, measuring] = sizes.samples(request.seed);
        let count = training.len().div_ceil(SAMPLE_ROWS_PER_CELL);
        let cells = Cells::train(backend, fetch(&training)?.view(), count, context.part(0.0, 0.7))?;
        let nearest = |rows: &[u32]| cells.nearest(backend, (&fetch(rows)?).into(), context.part(1.0, 1.0));
        let measured = nearest(&measuring)?;
        let paired = truth
            .queries
            .iter()
            .enumerate()
            .flat_map(|(at, query)| [query].into_iter().chain(truth.lists.indices(at)));
        let all_votes = |nearest: &Neighbors| {
            let (threads, of) = (context.threads(), |row| votes(nearest, row).collect());
            let parts = threads.map(split(nearest, threads), |rows| Votes::from_iter(rows.map(of)));
            Votes::from_iter(parts.into_iter().flatten())
        };
        let mut pairs = Vec::new();
        for rows in Vec::from_iter(paired.copied()).chunks(measuring.len()) {
            pairs.extend(all_votes(&nearest(rows)?));
        }
        Ok(Self {
            sizes,
            graph: CellGraph::new(&measured, count),
            outskirts: outskirts(&measured, sizes),
            measured: all_votes(&measured),
            pairs,
            k: request.k,
            exact: is_exact(backend, (sizes.shard_rows, cells.centres.columns()), request),
            cells,
        })
    }

    /// A plan that should miss no more than this share of the true neighbours.
    pub fn plan(&self, loss: f64, context: Context<'_>) -> Result<ShardPlan> {
        let ShardSizes { rows, shard_rows } = self.sizes;
        let room = FILL * shard_rows as f64 / rows as f64 * self.measured.len() as f64;
        let parted = if self.exact { loss } else { PARTED_SHARE * loss };
        let homes = Vec::from_iter((0..HOME_SIZES).map(|step| (room * HOME_RATIO.powi(step)) as usize));
        let trials = context
            .threads()
            .map(homes, |home| context.report(1, 1).map(|()| self.trial(home, room as usize, parted)));
        let trials: Vec<_> = trials.into_iter().collect::<Result<_>>()?;
        let whole = visits(rows, shard_rows) as f64 / rows as f64;
        let least = trials.iter().flatten().fold(f64::INFINITY, |least, trial| trial.overlap.min(least));
        let best = trials.into_iter().flatten().find(|trial| trial.overlap <= OVERLAP_SLACK * least);
        let Some(Trial { shard_of, floors, overlap, coverage }) = best.filter(|best| best.overlap < whole)
        else {
            return Ok(ShardPlan { router: None, recall: 1.0 - SEARCH_SHARE * loss });
        };
        // A pair that meets in several shards has as many chances, though not independent ones.
        let allowed = SEARCH_SHARE * (loss - (1.0 - coverage)).max(0.0) * overlap.sqrt();
        Ok(ShardPlan {
            router: Some(Router { cells: self.cells.clone(), shard_of, floors, outskirts: self.outskirts }),
            recall: 1.0 - allowed.min(0.5),
        })
    }

    /// With homes of so many of the sample's rows, and `room` for so many in a shard. `None` if over the `parted` share
    /// of the true neighbours would never meet.
    fn trial(&self, home: usize, room: usize, parted: f64) -> Option<Trial> {
        let shard_of = self.graph.shards(home);
        let mut claims = vec![Vec::new(); *shard_of.iter().max()? as usize + 1];
        let mut tally = Tally::new(&shard_of, claims.len());
        for votes in &self.measured {
            let Tally { strengths, voted, .. } = tally.count(votes.iter().copied());
            voted.iter().for_each(|&shard| claims[shard].push(strengths[shard]));
        }
        // A shard that many rows are near takes only those with the strongest claims.
        let when_full = |claims: &mut Vec<f32>| match claims.len() > room {
            true => claims.select_nth_unstable_by(room, |a, b| b.total_cmp(a)).1.min(HIGHEST_FLOOR),
            false => 0.0,
        };
        let mut floors = Vec::from_iter(claims.iter_mut().map(when_full));
        let (least, coverage) = least_strength(&self.meeting_strengths(&shard_of, &floors), self.k, parted)?;
        floors.iter_mut().for_each(|floor| *floor = floor.max(least.next_down().min(HIGHEST_FLOOR)));

        let ShardSizes { rows, shard_rows } = self.sizes;
        let work = |(claims, floor): (&Vec<f32>, &f32)| {
            let members = claims.iter().filter(|&strength| strength > floor).count();
            visits(members * rows / self.measured.len(), shard_rows)
        };
        let overlap = claims.iter().zip(&floors).map(work).sum::<usize>() as f64 / rows as f64;
        Some(Trial { shard_of, floors, overlap, coverage })
    }

    /// For each true pair, the highest strength at which one shard admits both rows; 0 if none does.
    fn meeting_strengths(&self, shard_of: &[u32], floors: &[f32]) -> Vec<f32> {
        let ([mut own, mut other], mut met) =
            ([(); 2].map(|()| Tally::new(shard_of, floors.len())), Vec::new());
        for rows in self.pairs.chunks(self.k + 1) {
            own.count(rows[0].iter().copied());
            for neighbor in &rows[1..] {
                other.count(neighbor.iter().copied());
                let weaker = own
                    .voted
                    .iter()
                    .map(|&shard| (own.strengths[shard].min(other.strengths[shard]), floors[shard]));
                met.push(
                    weaker
                        .filter(|(strength, floor)| strength > floor)
                        .fold(0.0, |most, both| both.0.max(most)),
                );
            }
        }
        met
    }
}

/// The distance from the nearest cell beyond which a few rows lie, as far as those `measured` show.
fn outskirts(measured: &Neighbors, ShardSizes { rows, shard_rows }: ShardSizes) -> f32 {
    let beyond = (refined_row_count(rows).min(shard_rows / 2) * measured.rows()).div_ceil(rows);
    let mut distances = Vec::from_iter((0..measured.rows()).map(|row| measured.distances(row)[0]));
    *distances.select_nth_unstable_by(beyond, |a, b| b.total_cmp(a)).1
}

struct Trial {
    shard_of: Vec<u32>,
    floors: Vec<f32>,
    /// The searches that a row takes part in, on average.
    overlap: f64,
    /// The share of true pairs that meet.
    coverage: f64,
}

/// The highest strength to admit at which no more than the `parted` share of the pairs is lost, and the share that meets.
fn least_strength(meetings: &[f32], k: usize, parted: f64) -> Option<(f32, f64)> {
    let coverage = |least: f32| {
        let share = |pairs: &[f32]| pairs.iter().filter(|&&met| met >= least).count() as f64 / k as f64;
        Recall::of(meetings.chunks(k).map(share).collect())
    };
    let mut levels = Vec::from_iter(meetings.iter().copied().filter(|&met| met > 0.0));
    levels.sort_unstable_by(f32::total_cmp);
    let least =
        levels[levels.partition_point(|&least| coverage(least).reaches(1.0 - parted)).checked_sub(1)?];
    Some((least, coverage(least).mean))
}
