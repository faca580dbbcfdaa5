//! Affinities and the fuzzy graph: weigh each row's list, then join the two directions of every edge.

mod symmetrize;
mod weights;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold_core::backend::{Bytes, Fuzzy, Graphs, Perplexity, Weighing};
use nearfold_core::{Context, Graph, Neighbors, Result, pages};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};
use symmetrize::Directed;

const TASK_ROWS: usize = 256;
/// Sorting by counting takes quadratic time.
const MAX_COUNTED_VECTORS: usize = 12;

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
        let (mut gaps, mut keys) = (Vec::new(), Vec::new());
        for (targets, weights) in targets.chunks_exact_mut(k).zip(weights.chunks_exact_mut(k)) {
            let present = weigh_row(weighing, simd, targets, weights, &mut gaps);
            with_simd!(simd, |simd| sort_by_target(
                simd,
                &mut targets[..present],
                &mut weights[..present],
                &mut keys
            ));
        }
        Ok(())
    })?;
    Ok(Directed { targets, weights, rows, k })
}

/// Sorts one row's edges, whose targets differ.
#[inline(always)]
fn sort_by_target<S: Lanes>(simd: S, targets: &mut [u32], weights: &mut [f32], keys: &mut Vec<u32>) {
    let count = targets.len();
    keys.clear();
    keys.extend(&*targets);
    keys.extend(bytemuck::cast_slice::<f32, u32>(weights));
    keys.extend([0; MAX_LANES]);
    let (old_targets, old_weights) = (&keys[..count], &keys[count..]);
    if count > MAX_COUNTED_VECTORS * S::F32_LANES {
        let mut edges = Vec::from_iter(
            old_targets.iter().zip(old_weights).map(|(&a, &b)| u64::from(a) << 32 | u64::from(b)),
        );
        edges.sort_unstable();
        for ((target, weight), edge) in targets.iter_mut().zip(weights).zip(edges) {
            (*target, *weight) = ((edge >> 32) as u32, f32::from_bits(edge as u32));
        }
        return;
    }
    for first in (0..count).step_by(S::F32_LANES) {
        let places = Vector::load_words(simd, &keys[first..]).count_lower_words(old_targets);
        for (at, &place) in (first..count).zip(&places[..S::F32_LANES]) {
            (targets[place as usize], weights[place as usize]) =
                (old_targets[at], f32::from_bits(old_weights[at]));
        }
    }
}
