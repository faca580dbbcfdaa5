//! Sends each row to its shards.
//!
//! A row's nearest cells vote for their shards, each with `exp(−STEEPNESS · gap / middle gap)`, where a gap is a squared
//! distance less that of the nearest cell. A shard's *strength* is its votes over those of the winner, the row's *home*.
//! So a row deep in a cluster joins one shard, and a row between clusters joins several.

use super::cells::Cells;
use crate::backend::Search;
use crate::context::Context;
use crate::data::{Input, Neighbors};
use crate::error::Result;

const STEEPNESS: f32 = 3.0;
/// The highest floor, which admits only a shard's home rows.
pub(super) const HOME_ONLY: f32 = 1f32.next_down();
/// What [`Threads::split`](crate::Threads::split) counts a vote as.
const VALUES_PER_VOTE: u64 = 8;

#[derive(Debug, Clone)]
pub struct Router {
    pub cells: Cells,
    /// Each cell's shard.
    pub shard_of: Vec<u32>,
    /// A row joins each shard whose strength is above its floor.
    pub floors: Vec<f32>,
}

impl Router {
    /// For each shard, those of the dense `rows` that join it, in rising order.
    pub fn route<B: Search>(
        &self,
        backend: &B,
        rows: Input<'_>,
        context: Context<'_>,
    ) -> Result<Vec<Vec<u32>>> {
        let (nearest, threads) = (self.cells.nearest(backend, rows, context)?, context.threads());
        let parts = threads.split(nearest.rows(), |row| (row * nearest.k()) as u64 * VALUES_PER_VOTE);
        let parts = threads.map(parts, |rows| {
            let (mut members, mut votes) = (vec![Vec::new(); self.floors.len()], Vec::new());
            for row in rows {
                strengths(&nearest, row, &self.shard_of, &mut votes);
                let admitted =
                    votes.iter().filter(|&&(shard, strength)| strength > self.floors[shard as usize]);
                admitted.for_each(|&(shard, _)| members[shard as usize].push(row as u32));
            }
            members
        });
        Ok((0..self.floors.len())
            .map(|shard| parts.iter().flat_map(|part| &part[shard]).copied().collect())
            .collect())
    }
}

/// Fills `votes` with the shards of a row's `nearest` cells, and their strengths.
pub(super) fn strengths(nearest: &Neighbors, row: usize, shard_of: &[u32], votes: &mut Vec<(u32, f32)>) {
    let distances = nearest.distances(row);
    let gap = |distance: f32| (distance - distances[0]) * (distance + distances[0]);
    let middle = gap(distances[distances.len() / 2]).max(f32::MIN_POSITIVE);
    votes.clear();
    for (&cell, &distance) in nearest.indices(row).iter().zip(distances) {
        let (shard, vote) = (shard_of[cell as usize], (-STEEPNESS * (gap(distance) / middle)).exp());
        match votes.iter_mut().find(|entry| entry.0 == shard) {
            Some(entry) => entry.1 += vote,
            None => votes.push((shard, vote)),
        }
    }
    let most = votes.iter().fold(0.0, |most, entry| entry.1.max(most));
    votes.iter_mut().for_each(|entry| entry.1 /= most);
}
