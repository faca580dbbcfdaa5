//! Joins a directed graph with its transpose.
//!
//! The transpose is a counting sort in two passes: tasks that own sources group their edges by partition of targets, and
//! then a task that owns a partition groups its edges by row. Both keep the order of the sources, so nothing is compared
//! or shared. The targets are taken in waves, so that only a part of the transpose exists at a time.

use std::ops::Range;

use nearfold_core::backend::{Bytes, bytes_of};
use nearfold_core::{Context, Graph, Neighbors, Result, pages};
use rayon::prelude::*;

use crate::buckets::Buckets;
use crate::simd::prefetch_range;

/// Every wave visits every row, so their number is bounded.
const MAX_WAVES: usize = 16;
/// Smaller waves would save no memory worth saving.
const WAVE_EDGES: usize = 1 << 15;
/// Of sources, and of a wave's targets. Every pair of them has an offset.
const MAX_PARTITIONS: usize = 128;
const MIN_PARTITION_ROWS: usize = 64;
/// A wave reads a little of each row, which the processor does not foresee. So it is fetched this many rows ahead.
const LOOK_AHEAD: usize = 12;

fn waves(edges: usize) -> usize {
    (edges / WAVE_EDGES).clamp(1, MAX_WAVES)
}

/// A power of two, so that a row's partition takes no division.
fn partition_rows(rows: usize) -> usize {
    rows.div_ceil(MAX_PARTITIONS).max(MIN_PARTITION_ROWS).next_power_of_two()
}

/// `k` edges from each row, sorted by target; missing ones last.
pub(crate) struct Directed {
    pub targets: Vec<u32>,
    pub weights: Vec<f32>,
    pub rows: usize,
    pub k: usize,
}

#[derive(Clone, Copy, Default)]
struct Edge {
    source: u32,
    target: u32,
    weight: f32,
}

/// A partition's rows of the result.
struct Joined {
    degrees: Vec<usize>,
    columns: Vec<u32>,
    weights: Vec<f32>,
}

impl Directed {
    /// The directed graph, one wave, and the result.
    pub fn bytes(rows: usize, k: usize) -> Bytes {
        /// How much hubs may add to a wave's share of the edges.
        const IMBALANCE: f64 = 1.5;
        let share = (IMBALANCE / waves(rows.saturating_mul(k)) as f64).min(1.0);
        let (rows, count) = (rows as f64, rows as f64 * k as f64);
        let edges = bytes_of::<(u32, f32)>(count);
        // Both directions of each edge, and offsets in a vector that doubles as it grows.
        let kept = 2.0 * (edges + bytes_of::<u64>(rows));
        let wave = share * (bytes_of::<Edge>(count) + edges + kept);
        Bytes { peak: edges + 2.0 * bytes_of::<u32>(rows) + wave + kept, kept }
    }

    /// An edge weighs `join(forward, backward)`, where an absent direction is 0.
    pub fn symmetrize(&self, join: impl Fn(f32, f32) -> f32 + Sync, context: Context<'_>) -> Result<Graph> {
        let waves = waves(self.targets.len());
        // Pages that are never written are never backed by memory.
        let (mut columns, mut weights) =
            (pages::zeros(2 * self.targets.len()), pages::zeros(2 * self.targets.len()));
        let (mut offsets, mut total, mut taken) = (vec![0], 0, vec![0; self.rows]);
        for wave in 0..waves {
            let rows = wave * self.rows / waves..(wave + 1) * self.rows / waves;
            let partitions = self.join_wave(rows, &mut taken, &join, context.share(wave, waves))?;
            let (mut columns, mut weights) = (&mut columns[total..], &mut weights[total..]);
            let mut copies = Vec::new();
            for joined in &partitions {
                offsets.extend(joined.degrees.iter().map(|degree| {
                    total += degree;
                    total as u64
                }));
                let place = ..joined.columns.len();
                let places = columns.split_off_mut(place).zip(weights.split_off_mut(place));
                copies.push((joined, places.expect("there is room for both directions of every edge")));
            }
            copies.into_par_iter().for_each(|(joined, (columns, weights))| {
                columns.copy_from_slice(&joined.columns);
                weights.copy_from_slice(&joined.weights);
            });
        }
        columns.truncate(total);
        weights.truncate(total);
        Ok(Graph::from_sorted(offsets, columns, weights))
    }

    /// These `rows` of the result. `taken` counts each source's edges into earlier rows, and then into these too.
    fn join_wave(
        &self,
        rows: Range<usize>,
        taken: &mut [u32],
        join: &(impl Fn(f32, f32) -> f32 + Sync),
        context: Context<'_>,
    ) -> Result<Vec<Joined>> {
        let (source_rows, size) = (partition_rows(self.rows), partition_rows(rows.len()));
        let count = rows.len().div_ceil(size);
        let by_partition = |(part, taken): (usize, &mut [u32])| {
            let edges = self.take_edges(part * source_rows, taken, rows.end);
            let keyed = |&edge: &Edge| ((edge.target as usize - rows.start) >> size.ilog2(), edge);
            context.report(0, 2).map(|()| Buckets::new(count, edges.iter().map(keyed)))
        };
        let sources: Vec<_> =
            taken.par_chunks_mut(source_rows).enumerate().map(by_partition).collect::<Result<_>>()?;
        let join_partition = |partition: usize| {
            let first = rows.start + partition * size;
            let edges = sources.iter().flat_map(|edges| edges.of(partition));
            let incoming = Buckets::new(
                size,
                edges.map(|edge| (edge.target as usize - first, (edge.source, edge.weight))),
            );
            context.report(1, 2).map(|()| self.merge(first..rows.end.min(first + size), &incoming, join))
        };
        (0..count).into_par_iter().map(join_partition).collect()
    }

    /// The edges that are not yet `taken` and end before the row `end`, of the sources from `first` on.
    fn take_edges(&self, first: usize, taken: &mut [u32], end: usize) -> Vec<Edge> {
        let usual = self.k.div_ceil(waves(self.targets.len()));
        let mut edges = Vec::with_capacity(taken.len() * usual);
        for (at, source) in (first..first + taken.len()).enumerate() {
            if let Some(&taken) = taken.get(at + LOOK_AHEAD) {
                let coming = (source + LOOK_AHEAD) * self.k + taken as usize;
                prefetch_range(self.targets.as_ptr().wrapping_add(coming), usual + 1);
                prefetch_range(self.weights.as_ptr().wrapping_add(coming), usual);
            }
            let left = source * self.k + taken[at] as usize..(source + 1) * self.k;
            let (targets, before) = (self.targets[left.clone()].iter(), edges.len());
            let within = targets.take_while(|&&target| (target as usize) < end).zip(&self.weights[left]);
            edges.extend(within.map(|(&target, &weight)| Edge { source: source as u32, target, weight }));
            taken[at] += (edges.len() - before) as u32;
        }
        edges
    }

    /// Joins the edges out of some `rows` with the `incoming` ones, and keeps those of positive weight.
    fn merge(
        &self,
        rows: Range<usize>,
        incoming: &Buckets<(u32, f32)>,
        join: &impl Fn(f32, f32) -> f32,
    ) -> Joined {
        let room = rows.len() * self.k + incoming.values.len();
        let (mut degrees, mut columns, mut weights) =
            (Vec::new(), Vec::with_capacity(room), Vec::with_capacity(room));
        for (local, row) in rows.enumerate() {
            let own = (&self.targets[row * self.k..][..self.k], &self.weights[row * self.k..][..self.k]);
            let (sources, before, mut out, mut back) = (incoming.of(local), columns.len(), 0, 0);
            loop {
                let forward = if out < self.k { (own.0[out], own.1[out]) } else { (Neighbors::MISSING, 0.0) };
                let backward = sources.get(back).copied().unwrap_or((Neighbors::MISSING, 0.0));
                let column = forward.0.min(backward.0);
                if column == Neighbors::MISSING {
                    break;
                }
                // Which list comes next is a coin toss, so it is decided by masks and not by a branch.
                let taken = |(index, weight): (u32, f32)| {
                    f32::from_bits(weight.to_bits() & u32::from(index == column).wrapping_neg())
                };
                let weight = join(taken(forward), taken(backward));
                (out, back) =
                    (out + usize::from(forward.0 == column), back + usize::from(backward.0 == column));
                if weight > 0.0 {
                    columns.push(column);
                    weights.push(weight);
                }
            }
            degrees.push(columns.len() - before);
        }
        Joined { degrees, columns, weights }
    }
}
