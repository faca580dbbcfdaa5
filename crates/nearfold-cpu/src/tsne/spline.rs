//! Where points lie on the mesh, and their cubic B-splines over the 4 × 4 nodes around them.

use nearfold_core::backend::Grid;

use super::Point;
use crate::simd::{Lanes, MAX_LANES, Vector};

/// Points that are located together, so that no access to the mesh waits for its address.
pub(super) const BATCH: usize = 8 * MAX_LANES;

/// Converts from the layout's coordinates to the mesh's.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    origin: Point,
    per_unit: f32,
    last: f32,
}

impl Frame {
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
        let place = |axis: usize| {
            let place = (point[axis] - self.origin[axis]) * self.per_unit;
            let place = if place > 1.0 { place } else { 1.0 };
            if place < self.last { place } else { self.last }
        };
        [place(0), place(1)]
    }
}

/// The first of the four nodes around a place, and how far the place is past the second.
#[inline(always)]
pub(super) fn split(place: f32) -> (u32, f32) {
    // SAFETY: places come from `Frame::locate`, so they are finite and small.
    let whole: i32 = unsafe { place.to_int_unchecked() };
    ((whole - 1) as u32, place - whole as f32)
}

/// The patches of a batch of places. Spare entries are at the mesh's first node.
pub(super) struct Patches {
    /// Each one's first node, counted row by row.
    pub corners: [u32; BATCH],
    pub along_x: [f32; BATCH],
    pub along_y: [f32; BATCH],
}

impl Patches {
    #[inline(always)]
    pub fn at(nodes: usize, places: impl Iterator<Item = Point>) -> Self {
        let (mut corners, mut along_x, mut along_y) = ([0; BATCH], [0.0; BATCH], [0.0; BATCH]);
        for (at, place) in (0..BATCH).zip(places) {
            let ((left, x), (top, y)) = (split(place[0]), split(place[1]));
            (corners[at], along_x[at], along_y[at]) = (top * nodes as u32 + left, x, y);
        }
        Self { corners, along_x, along_y }
    }
}

/// Six times the cubic B-spline at the four nodes, highest power first.
const SIXTHS: [[f32; 4]; 4] =
    [[-1.0, 3.0, -3.0, 1.0], [3.0, -6.0, 3.0, 0.0], [-3.0, 0.0, 3.0, 0.0], [1.0, 4.0, 1.0, 0.0]];

#[inline(always)]
pub(super) fn spline(t: f32) -> [f32; 4] {
    let term = |power: usize, node: usize| SIXTHS[power][node] / 6.0;
    std::array::from_fn(|node| ((term(0, node) * t + term(1, node)) * t + term(2, node)) * t + term(3, node))
}

/// The spline's values and its slopes, with a place in each lane.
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
