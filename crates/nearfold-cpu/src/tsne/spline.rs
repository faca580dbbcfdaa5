//! Where points lie on the mesh, and their cubic B-splines over the 4 × 4 nodes around them.

use nearfold_core::backend::Grid;

use super::point::Point;
use crate::simd::{Lanes, MAX_LANES, Vector};

/// Points that are located together, so that no access to the mesh waits for its address.
pub(super) const BATCH: usize = 8 * MAX_LANES;

/// Converts from the layout's coordinates to the mesh's.
#[derive(Clone, Copy)]
pub(super) struct MeshCoordinates {
    origin: Point,
    per_unit: f32,
    last: f32,
}

impl MeshCoordinates {
    pub fn new(grid: &Grid) -> Self {
        Self {
            origin: grid.origin,
            per_unit: grid.spacing.recip(),
            last: (grid.nodes - 2) as f32 - 1.0 / 1024.0,
        }
    }

    /// Inside the mesh for any point, even a NaN.
    #[inline(always)]
    pub fn locate(&self, point: Point) -> Point {
        let position = |axis: usize| {
            let position = (point[axis] - self.origin[axis]) * self.per_unit;
            let position = if position > 1.0 { position } else { 1.0 };
            if position < self.last { position } else { self.last }
        };
        [position(0), position(1)]
    }
}

/// The first of the four nodes around a position, and how far the position is past the second.
#[inline(always)]
pub(super) fn split(position: f32) -> (u32, f32) {
    // SAFETY: positions come from `MeshCoordinates::locate`, so they are finite and small.
    let whole: i32 = unsafe { position.to_int_unchecked() };
    ((whole - 1) as u32, position - whole as f32)
}

/// The patches of a batch of positions. Spare entries are at the mesh's first node.
pub(super) struct Patches {
    /// Each one's first node, counted row by row.
    pub corners: [u32; BATCH],
    pub along_x: [f32; BATCH],
    pub along_y: [f32; BATCH],
}

impl Patches {
    #[inline(always)]
    pub fn at(nodes: usize, positions: impl Iterator<Item = Point>) -> Self {
        let (mut corners, mut along_x, mut along_y) = ([0; BATCH], [0.0; BATCH], [0.0; BATCH]);
        for (at, position) in (0..BATCH).zip(positions) {
            let ((left, x), (top, y)) = (split(position[0]), split(position[1]));
            (corners[at], along_x[at], along_y[at]) = (top * nodes as u32 + left, x, y);
        }
        Self { corners, along_x, along_y }
    }
}

/// Six times the cubic B-spline at the four nodes, highest power first.
const SIXTHS: [[f32; 4]; 4] =
    [[-1.0, 3.0, -3.0, 1.0], [3.0, -6.0, 3.0, 0.0], [-3.0, 0.0, 3.0, 0.0], [1.0, 4.0, 1.0, 0.0]];

/// The spline's values and its slopes, with a position in each lane.
#[inline(always)]
pub(super) fn splines<S: Lanes>(simd: S, t: Vector<S>) -> [[Vector<S>; 4]; 2] {
    let (mut values, mut slopes) = ([t; 4], [t; 4]);
    for node in 0..4 {
        let (mut terms, mut derived) = ([t; 4], [t; 4]);
        for power in 0..4 {
            terms[power] = Vector::splat(simd, SIXTHS[power][node] / 6.0);
            derived[power] = Vector::splat(simd, SIXTHS[power][node] / 6.0 * (3 - power) as f32);
        }
        values[node] = terms[0].mul_add(t, terms[1]).mul_add(t, terms[2]).mul_add(t, terms[3]);
        slopes[node] = derived[0].mul_add(t, derived[1]).mul_add(t, derived[2]);
    }
    [values, slopes]
}
