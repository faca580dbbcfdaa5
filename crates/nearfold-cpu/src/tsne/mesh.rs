//! Repulsion from a mesh: spread unit charges, convolve, and read the potential's gradient. See [`Grid`].

use nearfold_core::backend::Grid;

use super::charges::Charges;
use super::convolution::Convolution;
use super::point::Point;
use super::spline::{BATCH, MeshCoordinates, Patches, splines};
use crate::pool::Team;
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

pub(super) struct Mesh {
    simd: SimdLevel,
    grid: Grid,
    charges: Charges,
    convolution: Convolution,
}

impl Mesh {
    pub fn new(simd: SimdLevel, grid: &Grid, rows: usize, dof: f32) -> Self {
        let convolution = Convolution::new(simd, grid.nodes, grid.spacing, dof);
        Self { simd, grid: *grid, charges: Charges::new(simd, grid.nodes, rows), convolution }
    }

    pub fn bytes(threads: usize, nodes: usize, rows: usize) -> f64 {
        Charges::bytes(nodes, rows) + Convolution::bytes(threads, nodes)
    }

    /// Whether only the origin differs.
    pub fn fits(&self, grid: &Grid) -> bool {
        (self.grid.nodes, self.grid.spacing) == (grid.nodes, grid.spacing)
    }

    /// Finds the points' potential, and returns `Z`.
    pub fn solve(&mut self, team: &mut Team<'_>, grid: &Grid, points: &[Point]) -> f64 {
        self.grid = *grid;
        self.charges.spread(team, grid, points);
        let energy =
            self.convolution.run(team, |first, width, out| self.charges.add_stripe(first, width, out));
        energy - points.len() as f64
    }

    /// Adds `factor · Σ_j q_ij² (y_i − y_j)` to the forces on some of those points.
    pub fn add_repulsion(&self, factor: f32, points: &[Point], forces: &mut [Point]) {
        let (coordinates, scale) = (MeshCoordinates::new(&self.grid), -0.5 * factor / self.grid.spacing);
        let potential = (self.convolution.potential(), self.grid.nodes);
        with_simd!(self.simd, |simd| add_gradients(simd, potential, coordinates, scale, points, forces));
    }
}

/// Adds `scale` times the potential's rise over one step of the mesh, at each point.
#[inline(always)]
fn add_gradients<S: Lanes>(
    simd: S,
    (potential, nodes): (&[f32], usize),
    coordinates: MeshCoordinates,
    scale: f32,
    points: &[Point],
    out: &mut [Point],
) {
    assert_eq!(potential.len(), nodes * nodes);
    let (zero, scale) = (Vector::splat(simd, 0.0), Vector::splat(simd, scale));
    for (points, out) in points.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
        let Patches { corners, mut along_x, mut along_y } =
            Patches::at(nodes, points.iter().map(|&point| coordinates.locate(point)));
        for first in (0..BATCH).step_by(S::F32_LANES) {
            let corners = &corners[first..][..S::F32_LANES];
            let [weights, slopes] = splines(simd, Vector::load(simd, &along_y[first..]));
            let (mut levels, mut rises, mut base) = ([zero; 4], [zero; 4], zero);
            for row in 0..4 {
                let values = Vector::gather_quads(
                    simd,
                    #[inline(always)]
                    |lane| {
                        // SAFETY: a corner is 0 or comes from `MeshCoordinates::locate`, so its patch is inside the mesh.
                        unsafe { *potential.as_ptr().add(row * nodes).add(corners[lane] as usize).cast() }
                    },
                );
                // Slopes sum to zero, so taking off one node's value changes nothing but the rounding.
                if row == 0 {
                    base = values[0];
                }
                for (node, value) in values.into_iter().enumerate() {
                    levels[node] = weights[row].mul_add(value - base, levels[node]);
                    rises[node] = slopes[row].mul_add(value - base, rises[node]);
                }
            }
            let ([weights, slopes], mut sums) =
                (splines(simd, Vector::load(simd, &along_x[first..])), [zero; 2]);
            for node in 0..4 {
                sums = [
                    levels[node].mul_add(slopes[node], sums[0]),
                    rises[node].mul_add(weights[node], sums[1]),
                ];
            }
            (sums[0] * scale).store(&mut along_x[first..]);
            (sums[1] * scale).store(&mut along_y[first..]);
        }
        for ((out, x), y) in out.iter_mut().zip(&along_x).zip(&along_y) {
            *out = [out[0] + x, out[1] + y];
        }
    }
}
