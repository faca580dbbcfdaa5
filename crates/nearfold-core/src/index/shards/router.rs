//! Sends each row to its shards.
//!
//! A row's nearest cells vote for their shards, each with `exp(−STEEPNESS · gap / sixteenth gap)`, where a gap is a squared
//! distance less that of the nearest cell. A shard's *strength* is its votes over those of the winner, the row's *home*.
//! So a row deep in a cluster joins one shard, and a row between clusters joins several.
//!
//! The rows that lie far from every cell also join a last shard. A thin bridge has too few rows to get cells, or to have
//! one at the border of two shards, and would be cut there.

use std::ops::Range;

use super::cells::Cells;
use crate::backend::Search;
use crate::context::Context;
use crate::data::{Input, Neighbors};
use crate::error::Result;
use crate::threads::Threads;

const STEEPNESS: f32 = 3.0;
const SCALE_RANK: usize = 15;
/// A shard takes every row for which its strength is above this. On a sheet or a line, so few pairs cross a
/// border that the recall could spare them all, but the map would then tear along it.
pub(super) const HIGHEST_FLOOR: f32 = 0.5;
/// What [`Threads::split`] counts a vote as.
const VALUES_PER_VOTE: u64 = 8;

#[derive(Debug, Clone)]
pub struct Router {
    pub cells: Cells,
    /// Each cell's shard.
    pub shard_of: Vec<u32>,
    /// A row joins each shard whose strength is above its floor.
    pub floors: Vec<f32>,
    /// A row beyond this distance from its nearest cell joins the last shard, which has no floor.
    pub outskirts: f32,
}

impl Router {
    pub fn shard_count(&self) -> usize {
        self.floors.len() + 1
    }

    /// For each shard, those of the dense `rows` that join it, in rising order.
    pub fn route<B: Search>(
        &self,
        backend: &B,
        rows: Input<'_>,
        context: Context<'_>,
    ) -> Result<Vec<Vec<u32>>> {
        let (nearest, threads) = (self.cells.nearest(backend, rows, context)?, context.threads());
        let parts = threads.map(split(&nearest, threads), |rows| {
            let mut members = vec![Vec::new(); self.shard_count()];
            let mut tally = Tally::new(&self.shard_of, members.len());
            for row in rows {
                let Tally { strengths, voted, .. } = tally.count(votes(&nearest, row));
                let admitted = voted.iter().filter(|&&shard| strengths[shard] > self.floors[shard]);
                admitted.for_each(|&shard| members[shard].push(row as u32));
                if nearest.distances(row)[0] > self.outskirts {
                    members[self.floors.len()].push(row as u32);
                }
            }
            members
        });
        let joined = |shard: usize| Vec::from_iter(parts.iter().map(|part| &part[shard][..])).concat();
        Ok((0..self.shard_count()).map(joined).collect())
    }
}

/// Shares out the rows whose votes are wanted.
pub(super) fn split(nearest: &Neighbors, threads: &Threads) -> Vec<Range<usize>> {
    threads.split(nearest.rows(), |row| (row * nearest.k()) as u64 * VALUES_PER_VOTE)
}

/// The votes of a row's `nearest` cells.
pub(super) fn votes(nearest: &Neighbors, row: usize) -> impl Iterator<Item = (u32, f32)> {
    let distances = nearest.distances(row);
    let gap = |distance: f32| (distance - distances[0]) * (distance + distances[0]);
    let scale = gap(distances[SCALE_RANK.min(distances.len() - 1)]).max(f32::MIN_POSITIVE);
    let weights = distances.iter().map(move |&distance| (-STEEPNESS * (gap(distance) / scale)).exp());
    nearest.indices(row).iter().copied().zip(weights)
}

/// Counts one row's votes at a time.
pub(super) struct Tally<'a> {
    shard_of: &'a [u32],
    /// Of each shard.
    pub strengths: Vec<f32>,
    /// The shards that have any.
    pub voted: Vec<usize>,
}

impl<'a> Tally<'a> {
    pub fn new(shard_of: &'a [u32], shards: usize) -> Self {
        Self { shard_of, strengths: vec![0.0; shards], voted: Vec::new() }
    }

    pub fn count(&mut self, votes: impl Iterator<Item = (u32, f32)>) -> &Self {
        let Self { shard_of, strengths, voted } = self;
        voted.drain(..).for_each(|shard| strengths[shard] = 0.0);
        for (cell, vote) in votes.filter(|vote| vote.1 > 0.0) {
            let shard = shard_of[cell as usize] as usize;
            voted.extend((strengths[shard] == 0.0).then_some(shard));
            strengths[shard] += vote;
        }
        let most = voted.iter().fold(0.0, |most, &shard| strengths[shard].max(most));
        voted.iter().for_each(|&shard| strengths[shard] /= most);
        self
    }
}
