//! Joins a directed graph with its transpose.
//!
//! A task owns a partition of rows, and collects the edges into it in the order of their sources. So nothing is
//! shared or sorted, and only a few partitions' worth of the transpose exists at a time.

use std::ops::Range;

use nearfold_core::backend::{Bytes, bytes_of};
use nearfold_core::{Context, Graph, Neighbors, Result};
use rayon::prelude::*;

/// Every partition looks through every row, so their number is bounded.
const MAX_PARTITIONS: usize = 8;
/// Smaller partitions would save no memory worth saving.
const PARTITION_EDGES: usize = 4 << 20;
/// Rows between checks for cancellation.
const CANCEL_CHECK_ROWS: usize = 1 << 14;

fn least_partitions(edges: usize) -> usize {
    (edges / PARTITION_EDGES).clamp(1, MAX_PARTITIONS)
}

fn check_cancelled(context: Context<'_>, row: usize) -> Result<()> {
    if row.is_multiple_of(CANCEL_CHECK_ROWS) { context.report(0, 1) } else { Ok(()) }
}

/// `k` edges from each row, sorted by target; missing ones last.
pub(crate) struct Directed {
    pub targets: Vec<u32>,
    pub weights: Vec<f32>,
    pub rows: usize,
    pub k: usize,
}

/// The edges into a partition of rows, as (source, weight).
struct Incoming {
    rows: Range<usize>,
    offsets: Vec<usize>,
    edges: Vec<(u32, f32)>,
    /// Each row's degree in the result.
    degrees: Vec<usize>,
}

impl Directed {
    /// The directed graph, the part of its transpose that exists at one time, and the result.
    pub fn bytes(threads: usize, rows: usize, k: usize) -> Bytes {
        /// How much hubs may add to a partition's share of the edges.
        const IMBALANCE: f64 = 1.5;
        let partitions = least_partitions(rows.saturating_mul(k)) as f64;
        let (rows, edges) = (rows as f64, bytes_of::<(u32, f32)>(rows as f64 * k as f64));
        // Both directions of each edge, and offsets in a vector that doubles as it grows.
        let kept = 2.0 * (edges + bytes_of::<u64>(rows));
        let transpose = edges + 2.0 * bytes_of::<usize>(rows);
        Bytes { peak: edges + transpose * (IMBALANCE * threads as f64 / partitions).min(1.0) + kept, kept }
    }

    /// An edge weighs `join(forward, backward)`, where an absent direction is 0.
    pub fn symmetrize(&self, join: impl Fn(f32, f32) -> f32 + Sync, context: Context<'_>) -> Result<Graph> {
        let threads = rayon::current_num_threads();
        let partitions = least_partitions(self.targets.len()).next_multiple_of(threads);
        let edge = |partition: usize| partition * self.rows / partitions;
        // Pages that are never written are never backed by memory.
        let (mut columns, mut weights) = (vec![0; 2 * self.targets.len()], vec![0.0; 2 * self.targets.len()]);
        let (mut offsets, mut total) = (vec![0], 0);
        for first in (0..partitions).step_by(threads) {
            let context = context.part(first as f64 / partitions as f64, 1.0);
            let wave = (first..first + threads).into_par_iter();
            let wave: Vec<_> = wave
                .map(|partition| self.incoming(edge(partition)..edge(partition + 1), &join, context))
                .collect::<Result<_>>()?;
            let (mut columns, mut weights) = (&mut columns[total..], &mut weights[total..]);
            let mut tasks = Vec::new();
            for incoming in &wave {
                let start = total;
                offsets.extend(incoming.degrees.iter().map(|degree| {
                    total += degree;
                    total as u64
                }));
                tasks.push((
                    incoming,
                    columns.split_off_mut(..total - start),
                    weights.split_off_mut(..total - start),
                ));
            }
            tasks.into_par_iter().try_for_each(|(incoming, columns, weights)| {
                let mut outputs = columns.into_iter().flatten().zip(weights.into_iter().flatten());
                for row in incoming.rows.clone() {
                    check_cancelled(context, row)?;
                    self.merge(incoming, row, &join, |column, weight| {
                        let output = outputs.next().expect("the edges were counted");
                        (*output.0, *output.1) = (column, weight);
                    });
                }
                Ok(())
            })?;
        }
        columns.truncate(total);
        weights.truncate(total);
        Ok(Graph::from_sorted(offsets, columns, weights))
    }

    fn incoming(
        &self,
        rows: Range<usize>,
        join: &impl Fn(f32, f32) -> f32,
        context: Context<'_>,
    ) -> Result<Incoming> {
        // One binary search and a scan are slower than two binary searches.
        let edges_into = |source: usize| {
            let targets = &self.targets[source * self.k..][..self.k];
            let before =
                |row: usize| source * self.k + targets.partition_point(|&target| (target as usize) < row);
            before(rows.start)..before(rows.end)
        };
        // Each row's count goes two places on. After the running sum, the place one on is its cursor.
        let mut offsets = vec![0; rows.len() + 2];
        for source in 0..self.rows {
            check_cancelled(context, source)?;
            self.targets[edges_into(source)]
                .iter()
                .for_each(|&target| offsets[target as usize - rows.start + 2] += 1);
        }
        (1..offsets.len()).for_each(|row| offsets[row] += offsets[row - 1]);
        let mut edges = vec![(0, 0.0); offsets[rows.len() + 1]];
        for source in 0..self.rows {
            check_cancelled(context, source)?;
            for edge in edges_into(source) {
                let cursor = &mut offsets[self.targets[edge] as usize - rows.start + 1];
                edges[*cursor] = (source as u32, self.weights[edge]);
                *cursor += 1;
            }
        }
        let mut incoming = Incoming { rows: rows.clone(), offsets, edges, degrees: Vec::new() };
        let degree = |row: usize| {
            let mut count = 0;
            self.merge(&incoming, row, join, |_, _| count += 1);
            check_cancelled(context, row).map(|()| count)
        };
        incoming.degrees = rows.map(degree).collect::<Result<_>>()?;
        Ok(incoming)
    }

    /// Emits a row's edges of positive weight, in order.
    #[inline(always)]
    fn merge(
        &self,
        incoming: &Incoming,
        row: usize,
        join: &impl Fn(f32, f32) -> f32,
        mut emit: impl FnMut(u32, f32),
    ) {
        let (targets, weights) =
            (&self.targets[row * self.k..][..self.k], &self.weights[row * self.k..][..self.k]);
        let local = row - incoming.rows.start;
        let sources = &incoming.edges[incoming.offsets[local]..incoming.offsets[local + 1]];
        let (mut out, mut back) = (0, 0);
        loop {
            let forward = if out < self.k { (targets[out], weights[out]) } else { (Neighbors::MISSING, 0.0) };
            let backward = sources.get(back).copied().unwrap_or((Neighbors::MISSING, 0.0));
            let column = forward.0.min(backward.0);
            if column == Neighbors::MISSING {
                return;
            }
            // Which list comes next is a coin toss, so it is decided by masks and not by a branch.
            let taken = |(index, weight): (u32, f32)| {
                f32::from_bits(weight.to_bits() & u32::from(index == column).wrapping_neg())
            };
            let weight = join(taken(forward), taken(backward));
            (out, back) = (out + usize::from(forward.0 == column), back + usize::from(backward.0 == column));
            if weight > 0.0 {
                emit(column, weight);
            }
        }
    }
}
