//! The pull of a block's edges, with a run of one vertex's edges in each lane.

use nearfold_core::Graph;

use super::Scene;
use super::abreast::{ABREAST, Axis, measure};
use crate::runs::runs;
use crate::simd::{LINE, Lanes, MAX_LANES, Vector, prefetch};

const LONGEST_RUN: usize = 32;
/// How many words ahead the edges are fetched.
const LOOK_AHEAD: usize = 512;

pub(super) struct Pulls {
    /// The vertex of each run, in the block.
    owners: Vec<u16>,
    /// The steps of each bundle of runs.
    lengths: Vec<u8>,
    /// A step is an edge of each run: their targets, and then their weights. Padding is 0 in both.
    steps: Vec<u32>,
}

/// The most edges that pad a block.
pub(crate) fn most_padding(lanes: usize) -> usize {
    ABREAST * lanes * LONGEST_RUN
}

impl Pulls {
    pub fn new(graph: &Graph, rows: &[u32], ranks: &[u32], lanes: usize) -> Self {
        let (runs, width) = (runs(graph, rows, LONGEST_RUN), ABREAST * lanes);
        let lengths = Vec::from_iter(runs.chunks(width).map(|runs| runs[0].columns.len() as u8));
        let mut steps = vec![0; lengths.iter().map(|&length| 2 * width * usize::from(length)).sum()];
        let mut rest = &mut steps[..];
        for (runs, &length) in runs.chunks(width).zip(&lengths) {
            let steps = rest.split_off_mut(..2 * width * usize::from(length)).expect("they were counted");
            for (lane, run) in runs.iter().enumerate() {
                let edges = run.columns.iter().zip(run.weights);
                for (step, (&column, weight)) in steps.chunks_exact_mut(2 * width).zip(edges) {
                    (step[lane], step[width + lane]) = (ranks[column as usize], weight.to_bits());
                }
            }
        }
        Self { owners: runs.iter().map(|run| run.point).collect(), lengths, steps }
    }

    /// Adds `−2 · pull` to `out`, for the vertices at `own`.
    #[inline(always)]
    pub fn add<S: Lanes>(
        &self,
        simd: S,
        scene: &Scene<'_>,
        own: &[f32],
        axes: &mut [Axis<S>],
        out: &mut [f32],
    ) {
        let (lanes, dims, mut rest) = (S::F32_LANES, axes.len(), &self.steps[..]);
        let (width, strength) = (ABREAST * lanes, -4.0 * scene.forces.b);
        let mut values = [0.0; ABREAST * MAX_LANES];
        for (owners, &length) in self.owners.chunks(width).zip(&self.lengths) {
            for (axis, [places, _, sums]) in axes.iter_mut().enumerate() {
                for (value, &owner) in values.iter_mut().zip(owners) {
                    *value = own[usize::from(owner) * dims + axis];
                }
                for at in 0..ABREAST {
                    (places[at], sums[at]) =
                        (Vector::load(simd, &values[at * lanes..]), Vector::splat(simd, 0.0));
                }
            }
            let steps;
            (steps, rest) = rest.split_at(2 * width * usize::from(length));
            for step in steps.chunks_exact(2 * width) {
                add_step(simd, scene, step, axes);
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

/// Adds `w · t / (s (1 + t)) · δ` to the sums.
#[inline(always)]
fn add_step<S: Lanes>(simd: S, scene: &Scene<'_>, step: &[u32], axes: &mut [Axis<S>]) {
    let (lanes, dims, points) = (S::F32_LANES, axes.len(), scene.points.values());
    let (targets, weights) = step.split_at(ABREAST * lanes);
    for line in (0..step.len()).step_by(LINE) {
        prefetch(step.as_ptr().wrapping_add(LOOK_AHEAD + line));
    }
    let mut planar = [[Vector::splat(simd, 0.0); 2]; ABREAST];
    for (planar, targets) in planar.iter_mut().zip(targets.chunks_exact(lanes)).filter(|_| dims == 2) {
        *planar = Vector::gather_pairs(
            simd,
            #[inline(always)]
            // SAFETY: every target is a vertex, and there are as many points.
            |lane| unsafe { *points.as_chunks().0.get_unchecked(targets[lane] as usize) },
        );
    }
    let [squares, powers] = measure(
        simd,
        &scene.power,
        axes,
        #[inline(always)]
        |axis, at| match dims {
            2 => planar[at][axis],
            _ => Vector::from_fn(simd, |lane| points[targets[at * lanes + lane] as usize * dims + axis]),
        },
    );
    let mut pulls = powers;
    for (at, pull) in pulls.iter_mut().enumerate() {
        let spread = powers[at].mul_add(squares[at], squares[at]);
        *pull = Vector::load_words(simd, &weights[at * lanes..]) * powers[at] / spread;
    }
    for [_, gaps, sums] in axes {
        for at in 0..ABREAST {
            sums[at] = pulls[at].mul_add(gaps[at], sums[at]);
        }
    }
}
