//! Affinities and the fuzzy graph: weigh each row's list, then join the two directions of every edge.

mod symmetrize;
mod weights;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold_core::backend::{Bytes, Fuzzy, Graphs, Perplexity, Weighing};
use nearfold_core::{Context, Graph, Neighbors, Result, pages};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::simd::{Lanes, MAX_COUNTED_VECTORS, MAX_LANES, SimdLevel, Vector, with_simd};
use symmetrize::Directed;

const TASK_ROWS: usize = 256;

/// Replaces one row's distances by weights, and returns its number of neighbours.
pub(crate) fn weigh_row(
    weighing: Weighing<'_>,
    simd: SimdLevel,
    rows: &[u32],
    distances: &mut [f32],
    scratch: &mut Vec<f32>,
) -> usize {
    let present = rows.partition_point(|&row| row != Neighbors::MISSING);
    if present > 0 {
        with_simd!(simd, |simd| match weighing {
            Weighing::Perplexity(spec) =>
                weights::conditional(simd, spec, &mut distances[..present], scratch),
            Weighing::Fuzzy(spec) => weights::membership(simd, spec, &mut distances[..present], scratch),
        });
    }
    present
}

impl Graphs for Cpu {
    type Graph = Graph;

    fn affinities(&self, neighbors: Neighbors, spec: Perplexity<'_>, context: Context<'_>) -> Result<Graph> {
        let share = 0.5 / neighbors.rows() as f32;
        self.install(|| {
            weigh(self.simd, neighbors, Weighing::Perplexity(spec), context.part(0.0, 0.5))?
                .symmetrize(|a, b| (a + b) * share, context.part(0.5, 1.0))
        })
    }

    fn fuzzy_graph(&self, neighbors: Neighbors, spec: Fuzzy, context: Context<'_>) -> Result<Graph> {
        let join = |a: f32, b: f32| spec.mix * (a + b - a * b) + (1.0 - spec.mix) * (a * b);
        self.install(|| {
            weigh(self.simd, neighbors, Weighing::Fuzzy(spec), context.part(0.0, 0.5))?
                .symmetrize(join, context.part(0.5, 1.0))
        })
    }

    fn upload_graph(&self, graph: &Graph) -> Result<Graph> {
        Ok(graph.clone())
    }

    fn download_graph(&self, graph: Graph) -> Result<Graph> {
        Ok(graph)
    }

    fn edges_from(&self, graph: &Graph, marked: &[bool]) -> Result<Graph> {
        let mut offsets = vec![0];
        for (row, &marked) in marked.iter().enumerate() {
            offsets.push(offsets[row] + graph.row(row).0.len() as u64 * u64::from(marked));
        }
        let (columns, weights) = self.install(|| {
            rayon::join(
                || gather(marked, offsets[marked.len()], |row| graph.row(row).0),
                || gather(marked, offsets[marked.len()], |row| graph.row(row).1),
            )
        });
        Ok(Graph::from_sorted(offsets, columns, weights))
    }

    fn graph_bytes(&self, rows: usize, k: usize) -> Bytes {
        Directed::bytes(rows, k)
    }
}

/// The `marked` rows' values, of which there are `total`.
fn gather<'a, T: bytemuck::Pod + Default>(
    marked: &[bool],
    total: u64,
    of: impl Fn(usize) -> &'a [T],
) -> Vec<T> {
    let mut all = pages::zeros(total as usize);
    all.clear();
    (0..marked.len()).filter(|&row| marked[row]).for_each(|row| all.extend(of(row)));
    all
}

/// Turns each row's distances into weights in place, and sorts it by index.
fn weigh(
    simd: SimdLevel,
    neighbors: Neighbors,
    weighing: Weighing<'_>,
    context: Context<'_>,
) -> Result<Directed> {
    let (rows, k) = (neighbors.rows(), neighbors.k());
    let (mut targets, mut weights) = neighbors.into_parts();
    let step = (TASK_ROWS * k).max(1);
    let (tasks, done) = (targets.par_chunks_mut(step).zip(weights.par_chunks_mut(step)), AtomicUsize::new(0));
    tasks.try_for_each(|(targets, weights)| {
        context.report(done.fetch_add(TASK_ROWS, Relaxed).min(rows), rows)?;
        let (mut gaps, mut edges) = (Vec::new(), Vec::new());
        for (targets, weights) in targets.chunks_exact_mut(k).zip(weights.chunks_exact_mut(k)) {
            let present = weigh_row(weighing, simd, targets, weights, &mut gaps);
            with_simd!(simd, |simd| sort_by_target(
                simd,
                &mut targets[..present],
                &mut weights[..present],
                &mut edges
            ));
        }
        Ok(())
    })?;
    Ok(Directed { targets, weights, rows, k })
}

/// Sorts one row's edges, whose targets differ.
#[inline(always)]
fn sort_by_target<S: Lanes>(simd: S, targets: &mut [u32], weights: &mut [f32], edges: &mut Vec<u64>) {
    let count = targets.len();
    edges.clear();
    edges.extend(
        targets
            .iter()
            .zip(&*weights)
            .map(|(&target, weight)| u64::from(target) << 32 | u64::from(weight.to_bits())),
    );
    let mut put = |place: usize, edge: u64| {
        (targets[place], weights[place]) = ((edge >> 32) as u32, f32::from_bits(edge as u32))
    };
    if count > MAX_COUNTED_VECTORS * S::F32_LANES {
        edges.sort_unstable();
        return edges.iter().enumerate().for_each(|(place, &edge)| put(place, edge));
    }
    let mut keys = [0; MAX_COUNTED_VECTORS * MAX_LANES];
    keys.iter_mut().zip(&*edges).for_each(|(key, edge)| *key = (edge >> 32) as u32);
    for (first, edges) in (0..).step_by(S::F32_LANES).zip(edges.chunks(S::F32_LANES)) {
        let places = Vector::load_words(simd, &keys[first..]).count_lower_words(&keys[..count]);
        places.iter().zip(edges).for_each(|(&place, &edge)| put(place as usize, edge));
    }
}
