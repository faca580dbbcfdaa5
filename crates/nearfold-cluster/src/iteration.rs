//! One iteration: aggregate the network and move its vertices, level after level, and then come back down.
//!
//! Louvain aggregates whole communities. Leiden aggregates their refined parts, which can then still change
//! community. On the way down, vertices move again to suit what the levels above decided (Rotta and Noack, 2011), so
//! that fewer iterations are needed.

use nearfold_core::Result;
use nearfold_core::random::Key;
use rayon::prelude::*;

use crate::aggregate::aggregate;
use crate::local_moving::move_vertices;
use crate::modularity::modularity;
use crate::network::{Checkpoint, Network};
use crate::partition::Partition;
use crate::refine::refine;

/// Single vertices of the input only gather into small groups: the next level grows those for much less work.
const FIRST_ROUNDS: u64 = 3;
/// With more, a few communities swallow their neighbours. With fewer, data without clear clusters loses modularity.
const UPWARD_ROUNDS: u64 = 20;
/// Moving nearly always settles long before.
const DOWNWARD_ROUNDS: u64 = 300;
/// The levels that are kept for the way down are together at most this many times the size of the input.
const MAX_KEPT_SIZE: f64 = 1.5;
/// A level this many times smaller than the input costs little and decides much, so it gets several attempts.
const SMALL_LEVEL_RATIO: usize = 32;
const ATTEMPTS: u64 = 4;

pub(crate) struct Iteration<'a> {
    /// Leiden, or else Louvain.
    pub refine: bool,
    /// `γ / 2m`.
    pub penalty: f64,
    pub key: Key,
    pub checkpoint: Checkpoint<'a>,
}

/// An aggregate network, and the vertex in it of each vertex of the level below.
struct Level {
    network: Network,
    parents: Vec<u32>,
}

impl Iteration<'_> {
    /// Improves the last iteration's communities, or starts from single vertices.
    pub fn run(&self, input: &Network, last: Option<Partition>) -> Result<Partition> {
        let mut keys = (0..).map(|step| self.key.child(step));
        let mut key = || keys.next().expect("the range has no end");
        let settle = |network: &Network, start, key, rounds| {
            move_vertices(network, start, self.penalty, key, rounds, self.checkpoint)
        };
        let mut communities = match last {
            Some(communities) => communities,
            None => settle(input, Partition::singletons(input.vertices()), key(), FIRST_ROUNDS)?,
        };
        let mut levels: Vec<Level> = Vec::new();
        while communities.count < top(input, &levels).vertices() {
            let (mut next, start) = self.coarsen(top(input, &levels), communities, key())?;
            let kept: usize = levels.iter().map(|level| level.network.size()).sum();
            if let Some(skipped) = levels.pop_if(|_| kept as f64 > MAX_KEPT_SIZE * input.size() as f64) {
                next.parents = skipped.parents.iter().map(|&parent| next.parents[parent as usize]).collect();
            }
            communities = settle(&next.network, start, key(), UPWARD_ROUNDS)?;
            levels.push(next);
            let network = top(input, &levels);
            if SMALL_LEVEL_RATIO * network.size() <= input.size() {
                communities = self.best_of_several(network, communities, key())?;
                break;
            }
        }
        while let Some(parents) = levels.pop().map(|level| level.parents) {
            communities = settle(top(input, &levels), communities.of_each(&parents), key(), DOWNWARD_ROUNDS)?;
        }
        Ok(communities)
    }

    /// Goes on from `communities`, and also starts again from single vertices, which can undo a poor merger.
    fn best_of_several(&self, network: &Network, communities: Partition, key: Key) -> Result<Partition> {
        let attempt = |number: u64| {
            let start = (number == 0).then(|| communities.clone());
            let found = Self { key: key.child(number), ..*self }.run(network, start)?;
            Ok((modularity(network, &found, self.penalty * network.total), found))
        };
        let attempts: Vec<_> = (0..ATTEMPTS).into_par_iter().map(attempt).collect::<Result<_>>()?;
        let best = attempts.into_iter().reduce(|best, next| if next.0 > best.0 { next } else { best });
        Ok(best.expect("there is an attempt").1)
    }

    /// The level above `network`, and the same communities there.
    fn coarsen(&self, network: &Network, communities: Partition, key: Key) -> Result<(Level, Partition)> {
        let parts = self.refine.then(|| refine(network, &communities, self.penalty, key, self.checkpoint));
        let parts = parts.transpose()?.filter(|parts| parts.count < network.vertices());
        let parts = parts.unwrap_or_else(|| communities.clone());
        let mut start = Partition { group: vec![0; parts.count], count: communities.count };
        for (&part, &community) in parts.group.iter().zip(&communities.group) {
            start.group[part as usize] = community;
        }
        let network = aggregate(network, &parts, self.checkpoint)?;
        Ok((Level { network, parents: parts.group }, start))
    }
}

fn top<'a>(input: &'a Network, levels: &'a [Level]) -> &'a Network {
    levels.last().map_or(input, |level| &level.network)
}
