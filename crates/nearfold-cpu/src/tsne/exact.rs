//! Repulsion over all pairs: `Σ_j q_ij² (y_i − y_j)` and `Z = Σ_{i≠j} q_ij`.

use nearfold_core::backend::bytes_of;

use super::forces::cauchy;
use super::point::Point;
use crate::pool::{Team, pieces};
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

const TASK_ROWS: usize = 64;

pub(super) struct Exact {
    /// The coordinates, axis by axis, padded to whole vectors.
    planes: [Vec<f32>; 2],
    /// Each task's part of `Z`.
    totals: Vec<f64>,
}

impl Exact {
    pub fn new(rows: usize) -> Self {
        let plane = vec![0.0; rows.next_multiple_of(MAX_LANES)];
        Self { planes: [plane.clone(), plane], totals: vec![0.0; rows.div_ceil(TASK_ROWS)] }
    }

    pub fn bytes(rows: f64) -> f64 {
        bytes_of::<Point>(rows)
    }

    pub fn repel(
        &mut self,
        team: &mut Team<'_>,
        simd: SimdLevel,
        points: &[Point],
        forces: &mut [Point],
    ) -> f64 {
        for (axis, plane) in self.planes.iter_mut().enumerate() {
            plane.iter_mut().zip(points).for_each(|(out, point)| *out = point[axis]);
        }
        team.for_each((pieces(forces, TASK_ROWS), pieces(&mut self.totals, 1)), |task, (forces, total)| {
            total[0] = with_simd!(simd, |simd| {
                let mut total = 0.0;
                for (row, force) in (task * TASK_ROWS..).zip(forces) {
                    let [x, y, sum] = repel_one(simd, &self.planes, points.len(), row);
                    *force = [x, y];
                    total += f64::from(sum);
                }
                total
            });
        });
        self.totals.iter().sum()
    }
}

#[inline(always)]
fn repel_one<S: Lanes>(simd: S, [xs, ys]: &[Vec<f32>; 2], rows: usize, row: usize) -> [f32; 3] {
    let lanes = Vector::<S>::LANES;
    let (x, y, one) = (Vector::splat(simd, xs[row]), Vector::splat(simd, ys[row]), Vector::splat(simd, 1.0));
    let mut sums = [Vector::splat(simd, 0.0); 3];
    let (own, last) = (row / lanes, (rows - 1) / lanes);
    for (at, (xs, ys)) in xs.chunks_exact(lanes).zip(ys.chunks_exact(lanes)).take(last + 1).enumerate() {
        // Masked and not subtracted afterwards: the row's own 1 would swamp a sparse layout's sum.
        let counted = if at == own || at == last {
            Vector::from_fn(simd, |lane| f32::from(at * lanes + lane != row && at * lanes + lane < rows))
        } else {
            one
        };
        let (dx, dy) = (x - Vector::load(simd, xs), y - Vector::load(simd, ys));
        let q = cauchy(simd, counted, &[dy, dx]);
        sums = [(q * q).mul_add(dx, sums[0]), (q * q).mul_add(dy, sums[1]), sums[2] + q];
    }
    [sums[0].sum(), sums[1].sum(), sums[2].sum()]
}
