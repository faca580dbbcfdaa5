//! Spreads the points' charges over the mesh, in parallel and in a fixed order.
//!
//! Points are counting-sorted by mesh row and cut into equal shares. Each share fills a private strip of the
//! few rows that it touches. The work is even whether the layout sits in one cell or covers the mesh.

use nearfold_core::backend::Grid;

use super::Point;
use super::spline::{BATCH, Frame, Patches, spline, splines, split};
use crate::crew::{Team, pieces};
use crate::parallel::Disjoint;
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

const LEAST_SHARE: usize = 2048;
const MOST_SHARES: usize = 256;
/// The mesh rows that one point touches.
const REACH: usize = 4;

pub(super) struct Charges {
    simd: SimdLevel,
    nodes: usize,
    share: usize,
    /// For each share of the unsorted points and each mesh row: a count, and then where those points go.
    cursors: Vec<u32>,
    /// For each mesh row, where its next share goes.
    starts: Vec<u32>,
    sorted: Vec<Point>,
    strips: Vec<Strip>,
    values: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
struct Strip {
    first_row: usize,
    rows: usize,
    /// Where it starts in `values`.
    offset: usize,
}

impl Charges {
    pub fn new(simd: SimdLevel, nodes: usize, points: usize) -> Self {
        let share = points.div_ceil(MOST_SHARES).max(LEAST_SHARE);
        let shares = points.div_ceil(share);
        Self {
            simd,
            nodes,
            share,
            cursors: vec![0; shares * nodes],
            starts: vec![0; nodes],
            sorted: vec![[0.0; 2]; points],
            strips: vec![Strip::default(); shares],
            values: vec![0.0; (nodes + REACH * shares) * nodes],
        }
    }

    pub fn spread(&mut self, team: &mut Team<'_>, grid: &Grid, points: &[Point]) {
        self.sort(team, Frame::new(grid), points);
        let (nodes, mut offset) = (self.nodes, 0);
        for (strip, places) in self.strips.iter_mut().zip(self.sorted.chunks(self.share)) {
            let (first_row, last_row) =
                (split(places[0][1]).0 as usize, split(places[places.len() - 1][1]).0 as usize);
            *strip = Strip { first_row, rows: last_row - first_row + REACH, offset };
            offset += strip.rows * nodes;
        }
        let values = Disjoint::new(&mut self.values);
        team.for_each(pieces(&mut self.sorted, self.share), |share, places| {
            let strip = self.strips[share];
            // SAFETY: the strips were laid end to end.
            let values = unsafe { values.slice(strip.offset, strip.rows * nodes) };
            values.fill(0.0);
            with_simd!(self.simd, |simd| add_charges(simd, nodes, places, strip.first_row, values));
        });
    }

    /// Adds to each row of `out`, which is `width` wide, that mesh row's charges from column `first` on.
    pub fn add_stripe(&self, first: usize, width: usize, out: &mut [f32]) {
        with_simd!(self.simd, |simd| {
            for strip in &self.strips {
                let rows = self.values[strip.offset..].chunks_exact(self.nodes).take(strip.rows);
                for (out, row) in out[strip.first_row * width..].chunks_exact_mut(width).zip(rows) {
                    Vector::add_to(simd, out, &row[first..]);
                }
            }
        });
    }

    fn sort(&mut self, team: &mut Team<'_>, frame: Frame, points: &[Point]) {
        let Self { simd, nodes, share: size, .. } = *self;
        let share = |share: usize| &points[share * size..points.len().min((share + 1) * size)];
        team.for_each(pieces(&mut self.cursors, nodes), |task, counts| {
            counts.fill(0);
            with_simd!(simd, |_simd| for_each_place(frame, share(task), |_, row| counts[row] += 1));
        });
        with_simd!(simd, |_simd| turn_into_cursors(&mut self.cursors, &mut self.starts));
        let sorted = Disjoint::new(&mut self.sorted);
        team.for_each(pieces(&mut self.cursors, nodes), |task, cursors| {
            with_simd!(simd, |_simd| {
                for_each_place(frame, share(task), |place, row| {
                    let at = cursors[row];
                    cursors[row] = at + 1;
                    // SAFETY: the counts gave each share and row a stretch of its own.
                    unsafe { sorted.slice(at as usize, 1)[0] = place };
                });
            });
        });
    }
}

/// Replaces each share's count in each row by where those points start.
#[inline(always)]
fn turn_into_cursors(counts: &mut [u32], starts: &mut [u32]) {
    starts.fill(0);
    for counts in counts.chunks_exact(starts.len()) {
        starts.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    starts.iter_mut().fold(0, |next, start| next + std::mem::replace(start, next));
    for counts in counts.chunks_exact_mut(starts.len()) {
        starts.iter_mut().zip(counts).for_each(|(start, count)| *start += std::mem::replace(count, *start));
    }
}

/// Hands `take` each point's place, and the first mesh row that it touches.
#[inline(always)]
fn for_each_place(frame: Frame, points: &[Point], mut take: impl FnMut(Point, usize)) {
    let (mut places, mut rows) = ([[0.0; 2]; BATCH], [0; BATCH]);
    for points in points.chunks(BATCH) {
        for ((place, row), &point) in places.iter_mut().zip(&mut rows).zip(points) {
            *place = frame.locate(point);
            *row = split(place[1]).0;
        }
        for (&place, &row) in places.iter().zip(&rows[..points.len()]) {
            take(place, row as usize);
        }
    }
}

/// Adds a unit charge at each place to the strip that starts at `first_row`.
#[inline(always)]
fn add_charges<S: Lanes>(simd: S, nodes: usize, places: &[Point], first_row: usize, strip: &mut [f32]) {
    let mut downs = [[0.0; BATCH]; REACH];
    for places in places.chunks(BATCH) {
        let Patches { corners, along_x, along_y } = Patches::at(nodes, places.iter().copied());
        for first in (0..BATCH).step_by(S::F32_LANES) {
            let [weights, _] = splines(simd, Vector::load(simd, &along_y[first..]));
            for (down, weight) in downs.iter_mut().zip(weights) {
                weight.store(&mut down[first..]);
            }
        }
        for at in 0..places.len().min(BATCH) {
            let patch = &mut strip[corners[at] as usize - first_row * nodes..][..3 * nodes + REACH];
            let across = spline(along_x[at]);
            for (row, down) in downs.iter().enumerate() {
                // SAFETY: the last row ends with the patch.
                let values = unsafe { patch.get_unchecked_mut(row * nodes..row * nodes + REACH) };
                let sums: [f32; REACH] = std::array::from_fn(|node| values[node] + down[at] * across[node]);
                values.copy_from_slice(&sums);
            }
        }
    }
}
