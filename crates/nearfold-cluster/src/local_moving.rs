//! Local moving: vertices change community, in rounds, for as long as that pays.
//!
//! The first round visits every vertex, and each later one those beside a vertex that moved. A round is cut into
//! random batches, whose moves are found in parallel.

use nearfold_core::Result;
use nearfold_core::random::Key;

use crate::moves::Mover;
use crate::network::{Checkpoint, Network};
use crate::order::shuffle;
use crate::partition::Partition;

/// Moving ends once a round gains less modularity than this.
const SETTLED_GAIN: f64 = 1e-6;
/// What is shuffled is this many runs of consecutive vertices, which keeps most of their locality.
const RUNS: usize = 2048;
/// With fewer batches, more neighbours spoil each other's moves. With more, threads wait more often.
const BATCHES: usize = 8;
/// A round with fewer edges than this gains little from threads, and so has more batches.
const SMALL_ROUND_EDGES: usize = 100_000;
const SMALL_ROUND_BATCHES: usize = 64;

/// Improves `start` in at most `rounds` rounds. `penalty` is `γ / 2m`.
pub(crate) fn move_vertices(
    network: &Network,
    start: Partition,
    penalty: f64,
    key: Key,
    rounds: u64,
    checkpoint: Checkpoint<'_>,
) -> Result<Partition> {
    let mut mover = Mover::new(network, start, penalty);
    for round in 0..rounds {
        let queue = mover.waiting();
        let mut runs: Vec<&[u32]> = queue.chunks((queue.len() / RUNS).max(1)).collect();
        shuffle(&mut runs, key.child(round));
        let small = queue.len() * network.mean_degree < SMALL_ROUND_EDGES;
        let batch_runs = runs.len().div_ceil(if small { SMALL_ROUND_BATCHES } else { BATCHES });
        let gain: f64 =
            runs.chunks(batch_runs.max(1)).map(|batch| mover.visit(batch, checkpoint)).sum::<Result<_>>()?;
        if gain < SETTLED_GAIN {
            break;
        }
    }
    Ok(mover.communities.renumbered())
}
