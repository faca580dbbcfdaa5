//! Repulsion from a block's negative samples. A vector holds consecutive negatives of one vertex.

use nearfold_core::Graph;
use nearfold_core::backend::{UmapForces, bytes_of};

use super::epoch::{Axis, EpochInputs, UNROLL, distances_and_powers};
use super::forces;
use crate::simd::{Lanes, Vector};

pub(super) struct Repulsion {
    batches: Vec<NegativeBatch>,
    /// The rows in the graph of each batch's vertices.
    rows: Vec<[u32; UNROLL]>,
}

/// So many batches' windows are found at once, in vectors and before any load waits for them.
const WINDOW_BATCHES: usize = 64;

/// Vertices with equally many negatives. The last is repeated to fill the batch.
struct NegativeBatch {
    /// Their numbers in the block.
    vertices: [u16; UNROLL],
    /// The weight of each vertex's negatives.
    weights: [f32; UNROLL],
    negatives: u16,
}

impl Repulsion {
    /// For all blocks together, in vectors that double as they grow.
    pub fn bytes(rows: f64) -> f64 {
        2.0 * bytes_of::<(NegativeBatch, [u32; UNROLL])>(rows / UNROLL as f64)
    }

    pub fn new(graph: &Graph, rows: &[u32], forces: &UmapForces) -> Self {
        let draw = |(&row, vertex): (&u32, u16)| {
            let degree: f32 = graph.row(row as usize).1.iter().sum();
            let (negatives, weight) = forces::negative_samples(forces, degree);
            (negatives as u16, vertex, weight)
        };
        let mut draws = Vec::from_iter(rows.iter().zip(0..).map(draw));
        // The negatives of a vertex without edges weigh nothing.
        draws.retain(|draw| draw.2 > 0.0);
        draws.sort_by_key(|draw| draw.0);
        let batch = |draws: &[(u16, u16, f32)]| {
            let draws: [_; UNROLL] = std::array::from_fn(|at| draws[at.min(draws.len() - 1)]);
            NegativeBatch {
                vertices: draws.map(|draw| draw.1),
                weights: draws.map(|draw| draw.2),
                negatives: draws[0].0,
            }
        };
        let mut batches = Vec::from_iter(
            draws.chunk_by(|a, b| a.0 == b.0).flat_map(|equal| equal.chunks(UNROLL)).map(batch),
        );
        batches.shrink_to_fit();
        let rows =
            batches.iter().map(|batch| batch.vertices.map(|vertex| rows[usize::from(vertex)])).collect();
        Self { batches, rows }
    }

    /// Writes the weighted repulsion to `out`, for the vertices at `own`.
    #[inline(always)]
    pub fn write<S: Lanes>(
        &self,
        simd: S,
        inputs: &EpochInputs<'_>,
        own: &[f32],
        axes: &mut [Axis<S>],
        out: &mut [f32],
    ) {
        out.fill(0.0);
        let (mut windows, count) = ([[0; UNROLL]; WINDOW_BATCHES], inputs.points.rows());
        for (batches, rows) in self.batches.chunks(WINDOW_BATCHES).zip(self.rows.chunks(WINDOW_BATCHES)) {
            for (window, &row) in windows.as_flattened_mut().iter_mut().zip(rows.as_flattened()) {
                *window = inputs.epoch.window(row, count) as u32;
            }
            for (batch, windows) in batches.iter().zip(&windows) {
                batch.write(simd, inputs, (own, windows), axes, out);
            }
        }
    }
}

impl NegativeBatch {
    /// Each vertex's negatives start at its entry of `windows` in the pool.
    #[inline(always)]
    fn write<S: Lanes>(
        &self,
        simd: S,
        inputs: &EpochInputs<'_>,
        (own, windows): (&[f32], &[u32; UNROLL]),
        axes: &mut [Axis<S>],
        out: &mut [f32],
    ) {
        let (dims, negatives) = (axes.len(), usize::from(self.negatives));
        let (length, unit) = (inputs.pool.len() / dims, forces::repulsion_scale(&inputs.forces));
        assert!(windows.iter().all(|&window| window as usize + negatives <= length));
        for (axis, [positions, _, sums]) in axes.iter_mut().enumerate() {
            for at in 0..UNROLL {
                positions[at] = Vector::splat(simd, own[usize::from(self.vertices[at]) * dims + axis]);
                sums[at] = Vector::splat(simd, 0.0);
            }
        }
        for first in (0..negatives / S::F32_LANES).map(|vector| vector * S::F32_LANES) {
            let measured = distances_and_powers(
                simd,
                inputs.power,
                axes,
                #[inline(always)]
                |axis, at| {
                    let from = axis * length + first + windows[at] as usize;
                    // SAFETY: each axis is `length` long, and the negatives end within it.
                    Vector::load(simd, unsafe { inputs.pool.get_unchecked(from..from + S::F32_LANES) })
                },
            );
            add_repulsion(simd, measured, UmapForces::CLIP / unit, axes);
        }
        let scale = unit * inputs.epoch.repulsion_share;
        for (axis, &[_, _, sums]) in axes.iter().enumerate() {
            for (at, sum) in Vector::sums(sums).into_iter().enumerate() {
                out[usize::from(self.vertices[at]) * dims + axis] = sum * (self.weights[at] * scale);
            }
        }
    }
}

/// In units of [`forces::repulsion_scale`].
#[inline(always)]
fn add_repulsion<S: Lanes>(
    simd: S,
    [squares, powers]: [[Vector<S>; UNROLL]; 2],
    clip: f32,
    axes: &mut [Axis<S>],
) {
    let mut factors = powers;
    for (factor, square) in factors.iter_mut().zip(squares) {
        *factor = forces::repulsion(simd, square, *factor);
    }
    for [_, deltas, sums] in axes {
        for at in 0..UNROLL {
            sums[at] = sums[at] + (factors[at] * deltas[at]).clip(clip);
        }
    }
}
