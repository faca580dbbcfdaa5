//! The push of a block's negatives. A vector holds consecutive ones of one vertex.

use nearfold_core::Graph;
use nearfold_core::backend::UmapForces;

use super::Scene;
use super::abreast::{ABREAST, Axis, measure};
use crate::simd::{LINE, Lanes, Vector, prefetch};

pub(super) struct Pushes(Vec<Party>);

/// Vertices with equally many negatives. The last may stand more than once.
struct Party {
    /// In the block.
    vertices: [u16; ABREAST],
    /// In the graph's numbering.
    rows: [u32; ABREAST],
    /// Of each vertex's negatives.
    weights: [f32; ABREAST],
    negatives: u16,
}

impl Pushes {
    pub fn new(graph: &Graph, rows: &[u32], forces: &UmapForces) -> Self {
        let draw = |(&row, vertex): (&u32, u16)| {
            let degree: f32 = graph.row(row as usize).1.iter().sum();
            let negatives = forces.negatives(degree);
            (negatives as u16, vertex, forces.negative_rate * degree / negatives as f32)
        };
        let mut draws = Vec::from_iter(rows.iter().zip(0..).map(draw));
        draws.sort_by_key(|draw| draw.0);
        let party = |draws: &[(u16, u16, f32)]| {
            let draws: [_; ABREAST] = std::array::from_fn(|at| draws[at.min(draws.len() - 1)]);
            Party {
                vertices: draws.map(|draw| draw.1),
                rows: draws.map(|draw| rows[usize::from(draw.1)]),
                weights: draws.map(|draw| draw.2),
                negatives: draws[0].0,
            }
        };
        let mut parties = Vec::from_iter(
            draws.chunk_by(|a, b| a.0 == b.0).flat_map(|equal| equal.chunks(ABREAST)).map(party),
        );
        parties.shrink_to_fit();
        Self(parties)
    }

    /// Writes the weighted push to `out`, for the vertices at `own`.
    #[inline(always)]
    pub fn write<S: Lanes>(
        &self,
        simd: S,
        scene: &Scene<'_>,
        own: &[f32],
        axes: &mut [Axis<S>],
        out: &mut [f32],
    ) {
        let (dims, forces) = (axes.len(), &scene.forces);
        let (length, unit) = (scene.pool.len() / dims, 2.0 * forces.b * forces.repulsion);
        let mut coming = self.0[0].windows(scene);
        for (number, party) in self.0.iter().enumerate() {
            let next = self.0.get(number + 1).unwrap_or(party);
            let (windows, negatives) =
                (std::mem::replace(&mut coming, next.windows(scene)), usize::from(party.negatives));
            assert!(windows.iter().all(|window| window + negatives <= length));
            for (axis, [places, _, sums]) in axes.iter_mut().enumerate() {
                for at in 0..ABREAST {
                    places[at] = Vector::splat(simd, own[usize::from(party.vertices[at]) * dims + axis]);
                    sums[at] = Vector::splat(simd, 0.0);
                    prefetch(scene.pool.as_ptr().wrapping_add(axis * length + coming[at]));
                }
            }
            for first in (0..negatives / S::F32_LANES).map(|vector| vector * S::F32_LANES) {
                let measured = measure(
                    simd,
                    &scene.power,
                    axes,
                    #[inline(always)]
                    |axis, at| {
                        let from = axis * length + first;
                        prefetch(scene.pool.as_ptr().wrapping_add(from + coming[at] + LINE));
                        // SAFETY: each axis is `length` long, and the negatives end within it.
                        Vector::load(simd, unsafe {
                            scene.pool.get_unchecked(from + windows[at]..from + windows[at] + S::F32_LANES)
                        })
                    },
                );
                add_pushes(simd, measured, UmapForces::CLIP / unit, axes);
            }
            for (axis, [_, _, sums]) in axes.iter().enumerate() {
                for (at, sums) in sums.iter().enumerate() {
                    out[usize::from(party.vertices[at]) * dims + axis] =
                        sums.sum() * (party.weights[at] * unit * scene.epoch.repulsion_share);
                }
            }
        }
    }
}

impl Party {
    /// Where each vertex's negatives start in the pool.
    #[inline(always)]
    fn windows(&self, scene: &Scene<'_>) -> [usize; ABREAST] {
        let mut windows = [0; ABREAST];
        for (window, &row) in windows.iter_mut().zip(&self.rows) {
            *window = scene.epoch.window(row, scene.points.rows());
        }
        windows
    }
}

/// In units of `2b · repulsion`.
#[inline(always)]
fn add_pushes<S: Lanes>(
    simd: S,
    [squares, powers]: [[Vector<S>; ABREAST]; 2],
    clip: f32,
    axes: &mut [Axis<S>],
) {
    let (one, mut pushes) = (Vector::splat(simd, 1.0), powers);
    for (push, square) in pushes.iter_mut().zip(squares) {
        let softened = square + Vector::splat(simd, UmapForces::SOFTENING);
        *push = one / push.mul_add(softened, softened);
    }
    for [_, gaps, sums] in axes {
        for at in 0..ABREAST {
            let push = (pushes[at] * gaps[at]).max(Vector::splat(simd, -clip)).min(Vector::splat(simd, clip));
            sums[at] = sums[at] + push;
        }
    }
}
