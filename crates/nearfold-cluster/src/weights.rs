//! New weights for the edges of a neighbour graph. Each function keeps a graph symmetric.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold_core::{Context, Graph, Neighbors, Result};
use rayon::prelude::*;

const TASK_ROWS: usize = 1024;

/// `|N_i ∩ N_j| / |N_i ∪ N_j|`, where `N_i` is row `i` with its neighbours. No edge of the lists gets 0.
pub fn jaccard(graph: &Graph, lists: &Neighbors, context: Context<'_>) -> Result<Graph> {
    // One bit for each row, so that the set stays in the cache.
    let empty_set = || vec![0u64; graph.rows().div_ceil(64)];
    let neighborhood = |row: u32| listed(lists, row as usize).iter().copied().chain([row]);
    reweigh(graph, context, empty_set, |set, row, others, weights| {
        // Reading the ends of all the lists first lets their cache misses overlap.
        for list in others.iter().map(|&other| lists.indices(other as usize)) {
            black_box((list.first().copied(), list.last().copied()));
        }
        neighborhood(row).for_each(|member| set[member as usize / 64] |= 1 << (member % 64));
        let size = |row: u32| listed(lists, row as usize).len() as u32 + 1;
        let own_size = size(row);
        for (&other, weight) in others.iter().zip(weights) {
            let shared: u32 = neighborhood(other)
                .map(|member| (set[member as usize / 64] >> (member % 64) & 1) as u32)
                .sum();
            *weight = shared as f32 / (own_size + size(other) - shared) as f32;
        }
        neighborhood(row).for_each(|member| set[member as usize / 64] = 0);
    })
}

/// `1 / (1 + d / mean d)`, which does not depend on the data's units. If some distances are negative, all are
/// counted from the lowest. Where the two directions of an edge disagree, the shorter is used.
pub fn by_distance(graph: &Graph, lists: &Neighbors, context: Context<'_>) -> Result<Graph> {
    let distances =
        || lists.all_distances().iter().filter(|distance| distance.is_finite()).map(|&each| f64::from(each));
    let zero = distances().fold(0.0, f64::min);
    let mean = distances().map(|distance| distance - zero).sum::<f64>() / distances().count() as f64;
    let directed = |from: u32, to: u32| {
        let at = lists.indices(from as usize).iter().position(|&index| index == to);
        at.map_or(f32::INFINITY, |at| lists.distances(from as usize)[at])
    };
    each_edge(graph, context, |row, other, _| {
        let distance = f64::from(directed(row, other).min(directed(other, row))) - zero;
        if distance == 0.0 { 1.0 } else { (mean / (mean + distance)) as f32 }
    })
}

/// Only the edges whose ends list each other.
pub fn mutual(graph: &Graph, lists: &Neighbors, context: Context<'_>) -> Result<Graph> {
    let lists = |from: u32, to: u32| lists.indices(from as usize).contains(&to);
    each_edge(
        graph,
        context,
        |row, other, weight| if lists(row, other) && lists(other, row) { weight } else { 0.0 },
    )
}

/// Without the edges that weigh less than `least`.
pub fn pruned(graph: &Graph, least: f32, context: Context<'_>) -> Result<Graph> {
    each_edge(graph, context, |_, _, weight| if weight < least { 0.0 } else { weight })
}

#[inline]
fn listed(lists: &Neighbors, row: usize) -> &[u32] {
    let indices = lists.indices(row);
    &indices[..indices.iter().rposition(|&index| index != Neighbors::MISSING).map_or(0, |last| last + 1)]
}

fn each_edge(
    graph: &Graph,
    context: Context<'_>,
    weigh: impl Fn(u32, u32, f32) -> f32 + Sync,
) -> Result<Graph> {
    let weigh_row = |_: &mut (), row, others: &[u32], weights: &mut [f32]| {
        others.iter().zip(weights).for_each(|(&other, weight)| *weight = weigh(row, other, *weight));
    };
    reweigh(graph, context, || (), weigh_row)
}

/// Lets `weigh` overwrite each row's weights, and leaves out the edges that it gives 0.
fn reweigh<Scratch>(
    graph: &Graph,
    context: Context<'_>,
    scratch: impl Fn() -> Scratch + Sync + Send,
    weigh: impl Fn(&mut Scratch, u32, &[u32], &mut [f32]) + Sync + Send,
) -> Result<Graph> {
    let (rows, offsets) = (graph.rows(), graph.offsets());
    let mut weights = vec![0.0; graph.weights().len()];
    let mut rest = weights.as_mut_slice();
    let task = |first: usize| {
        let end = rows.min(first + TASK_ROWS);
        (
            first..end,
            rest.split_off_mut(..(offsets[end] - offsets[first]) as usize)
                .expect("the rows cover the weights"),
        )
    };
    let (tasks, done) = (Vec::from_iter((0..rows).step_by(TASK_ROWS).map(task)), AtomicUsize::new(0));
    tasks.into_par_iter().try_for_each_init(scratch, |scratch, (task_rows, mut rest)| {
        context.report(done.fetch_add(task_rows.len(), Relaxed), rows)?;
        for row in task_rows {
            let (others, old) = graph.row(row);
            let new = rest.split_off_mut(..old.len()).expect("the rows cover the weights");
            new.copy_from_slice(old);
            weigh(scratch, row as u32, others, new);
        }
        Ok(())
    })?;
    if weights.par_iter().all(|&weight| weight > 0.0) {
        return Ok(Graph::from_sorted(
            offsets.to_vec(),
            graph.columns().par_iter().copied().collect(),
            weights,
        ));
    }

    let (mut kept, mut columns) = (vec![0], Vec::with_capacity(weights.len()));
    for (row, &first) in offsets[..rows].iter().enumerate() {
        let edges = graph.row(row).0.iter().zip(&weights[first as usize..]);
        columns.extend(edges.filter(|edge| *edge.1 > 0.0).map(|edge| edge.0));
        kept.push(columns.len() as u64);
    }
    weights.retain(|&weight| weight > 0.0);
    Ok(Graph::from_sorted(kept, columns, weights))
}
