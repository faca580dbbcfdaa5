//! Attraction along a block's edges. Each vector lane sums one segment of one vertex's edges.

use nearfold_core::Graph;
use nearfold_core::backend::bytes_of;

use super::epoch::{Axis, EpochInputs, UNROLL, distances_and_powers};
use super::forces;
use crate::segments::{GraphSize, segments};
use crate::simd::{LINE, Lanes, MAX_LANES, Vector, prefetch};

const MAX_SEGMENT: usize = 32;
/// How many words ahead the edges are fetched.
const LOOK_AHEAD: usize = 512;

pub(super) struct Attraction {
    /// The vertex of each segment, in the block.
    owners: Vec<u16>,
    /// For each bundle of segments that are summed together, the length of the longest.
    lengths: Vec<u8>,
    /// Each holds one edge of every segment in a bundle: their targets, and then their weights. Padding is 0 in both.
    edge_vectors: Vec<u32>,
}

impl Attraction {
    /// For all blocks together.
    pub fn bytes(graph: &GraphSize, lanes: usize) -> f64 {
        let padding = graph.blocks * (UNROLL * lanes * MAX_SEGMENT) as f64;
        bytes_of::<[u32; 2]>(graph.edges + padding) + bytes_of::<u16>(graph.segments(MAX_SEGMENT))
    }

    pub fn new(graph: &Graph, rows: &[u32], ranks: &[u32], lanes: usize) -> Self {
        let (segments, width) = (segments(graph, rows, MAX_SEGMENT), UNROLL * lanes);
        let lengths = Vec::from_iter(segments.chunks(width).map(|segments| segments[0].columns.len() as u8));
        let mut edge_vectors = vec![0; lengths.iter().map(|&length| 2 * width * usize::from(length)).sum()];
        let mut rest = &mut edge_vectors[..];
        for (segments, &length) in segments.chunks(width).zip(&lengths) {
            let edge_vectors =
                rest.split_off_mut(..2 * width * usize::from(length)).expect("they were counted");
            for (lane, segment) in segments.iter().enumerate() {
                let edges = segment.columns.iter().zip(segment.weights);
                for (edge_vector, (&column, weight)) in edge_vectors.chunks_exact_mut(2 * width).zip(edges) {
                    (edge_vector[lane], edge_vector[width + lane]) =
                        (ranks[column as usize], weight.to_bits());
                }
            }
        }
        Self { owners: segments.iter().map(|segment| segment.point).collect(), lengths, edge_vectors }
    }

    /// Adds `−2 · attraction` to `out`, for the vertices at `own`.
    #[inline(always)]
    pub fn add<S: Lanes>(
        &self,
        simd: S,
        inputs: &EpochInputs<'_>,
        own: &[f32],
        axes: &mut [Axis<S>],
        out: &mut [f32],
    ) {
        let (lanes, dims, mut rest) = (S::F32_LANES, axes.len(), &self.edge_vectors[..]);
        let (width, strength) = (UNROLL * lanes, forces::attraction_scale(&inputs.forces));
        let mut values = [0.0; UNROLL * MAX_LANES];
        for (owners, &length) in self.owners.chunks(width).zip(&self.lengths) {
            for (axis, [positions, _, sums]) in axes.iter_mut().enumerate() {
                for (value, &owner) in values.iter_mut().zip(owners) {
                    *value = own[usize::from(owner) * dims + axis];
                }
                for at in 0..UNROLL {
                    (positions[at], sums[at]) =
                        (Vector::load(simd, &values[at * lanes..]), Vector::splat(simd, 0.0));
                }
            }
            let edge_vectors;
            (edge_vectors, rest) = rest.split_at(2 * width * usize::from(length));
            for edge_vector in edge_vectors.chunks_exact(2 * width) {
                add_edges(simd, inputs, edge_vector, axes);
            }
            for (axis, [_, _, sums]) in axes.iter().enumerate() {
                for (at, &sums) in sums.iter().enumerate() {
                    (sums * Vector::splat(simd, strength)).store(&mut values[at * lanes..]);
                }
                for (value, &owner) in values.iter().zip(owners) {
                    out[usize::from(owner) * dims + axis] += value;
                }
            }
        }
    }
}

/// Adds one edge of each segment to the sums.
#[inline(always)]
fn add_edges<S: Lanes>(simd: S, inputs: &EpochInputs<'_>, edge_vector: &[u32], axes: &mut [Axis<S>]) {
    let (lanes, dims, points) = (S::F32_LANES, axes.len(), inputs.points.values());
    let (targets, weights) = edge_vector.split_at(UNROLL * lanes);
    for line in (0..edge_vector.len()).step_by(LINE) {
        prefetch(edge_vector.as_ptr().wrapping_add(LOOK_AHEAD + line));
    }
    let mut planar = [[Vector::splat(simd, 0.0); 2]; UNROLL];
    for (planar, targets) in planar.iter_mut().zip(targets.chunks_exact(lanes)).filter(|_| dims == 2) {
        *planar = Vector::gather_pairs(
            simd,
            #[inline(always)]
            // SAFETY: every target is a vertex, and there are as many points.
            |lane| unsafe { *points.as_chunks().0.get_unchecked(targets[lane] as usize) },
        );
    }
    let [squares, powers] = distances_and_powers(
        simd,
        inputs.power,
        axes,
        #[inline(always)]
        |axis, at| match dims {
            2 => planar[at][axis],
            _ => Vector::from_fn(simd, |lane| points[targets[at * lanes + lane] as usize * dims + axis]),
        },
    );
    let mut factors = powers;
    for (at, factor) in factors.iter_mut().enumerate() {
        *factor =
            forces::attraction(Vector::load_words(simd, &weights[at * lanes..]), squares[at], powers[at]);
    }
    for [_, deltas, sums] in axes {
        for at in 0..UNROLL {
            sums[at] = factors[at].mul_add(deltas[at], sums[at]);
        }
    }
}
