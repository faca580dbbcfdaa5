//! Spreads the points' charges over the mesh, in parallel and in a fixed order.
//!
//! Points are counting-sorted by mesh row and cut into equal chunks. Each chunk fills a private strip of the
//! few rows that it touches. The work is even whether the layout sits in one cell or covers the mesh.

use nearfold_core::backend::{Grid, bytes_of};

use super::point::Point;
use super::spline::{BATCH, MeshCoordinates, Patches, splines, split};
use crate::parallel::Disjoint;
use crate::pool::{Team, pieces};
use crate::simd::{Lanes, SimdLevel, Vector, with_simd};

const MIN_CHUNK: usize = 2048;
const MAX_CHUNKS: usize = 256;
/// The mesh rows that one point touches.
const REACH: usize = 4;
/// Consecutive points touch the same nodes, and each would wait for the last one's stores. So this many distant runs of
/// points take turns.
const RUNS: usize = 8;
const RUN: usize = BATCH / RUNS;

pub(super) struct Charges {
    simd: SimdLevel,
    nodes: usize,
    chunk: usize,
    /// For each chunk of the unsorted points and each mesh row: a count, and then where those points go.
    cursors: Vec<u32>,
    /// For each mesh row, where its next chunk goes.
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

fn chunk_size(points: usize) -> usize {
    points.div_ceil(MAX_CHUNKS).max(MIN_CHUNK)
}

impl Charges {
    pub fn new(simd: SimdLevel, nodes: usize, points: usize) -> Self {
        let chunk = chunk_size(points);
        let chunks = points.div_ceil(chunk);
        Self {
            simd,
            nodes,
            chunk,
            cursors: vec![0; chunks * nodes],
            starts: vec![0; nodes],
            sorted: vec![[0.0; 2]; points],
            strips: vec![Strip::default(); chunks],
            values: vec![0.0; (nodes + REACH * chunks) * nodes],
        }
    }

    pub fn bytes(nodes: usize, points: usize) -> f64 {
        let chunks = points.div_ceil(chunk_size(points));
        bytes_of::<u32>((chunks * nodes) as f64)
            + bytes_of::<Point>(points as f64)
            + bytes_of::<f32>(((nodes + REACH * chunks) * nodes) as f64)
    }

    pub fn spread(&mut self, team: &mut Team<'_>, grid: &Grid, points: &[Point]) {
        self.sort(team, MeshCoordinates::new(grid), points);
        let (nodes, mut offset) = (self.nodes, 0);
        for (strip, positions) in self.strips.iter_mut().zip(self.sorted.chunks(self.chunk)) {
            let (first_row, last_row) =
                (split(positions[0][1]).0 as usize, split(positions[positions.len() - 1][1]).0 as usize);
            *strip = Strip { first_row, rows: last_row - first_row + REACH, offset };
            offset += strip.rows * nodes;
        }
        let values = Disjoint::new(&mut self.values);
        team.for_each(pieces(&mut self.sorted, self.chunk), |chunk, positions| {
            let strip = self.strips[chunk];
            // SAFETY: the strips were laid end to end.
            let values = unsafe { values.slice(strip.offset, strip.rows * nodes) };
            values.fill(0.0);
            with_simd!(self.simd, |simd| add_charges(simd, nodes, positions, strip.first_row, values));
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

    fn sort(&mut self, team: &mut Team<'_>, coordinates: MeshCoordinates, points: &[Point]) {
        let Self { simd, nodes, chunk: size, .. } = *self;
        let chunk = |chunk: usize| &points[chunk * size..points.len().min((chunk + 1) * size)];
        team.for_each(pieces(&mut self.cursors, nodes), |task, counts| {
            counts.fill(0);
            with_simd!(simd, |_simd| for_each_position(coordinates, chunk(task), |_, row| counts[row] += 1));
        });
        with_simd!(simd, |_simd| turn_into_cursors(&mut self.cursors, &mut self.starts));
        let sorted = Disjoint::new(&mut self.sorted);
        team.for_each(pieces(&mut self.cursors, nodes), |task, cursors| {
            with_simd!(simd, |_simd| {
                for_each_position(coordinates, chunk(task), |position, row| {
                    let at = cursors[row];
                    cursors[row] = at + 1;
                    // SAFETY: the counts gave each chunk and row a range of its own.
                    unsafe { sorted.slice(at as usize, 1)[0] = position };
                });
            });
        });
    }
}

/// Replaces each chunk's count in each row by where those points start.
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

/// Hands `take` each point's position, and the first mesh row that it touches.
#[inline(always)]
fn for_each_position(coordinates: MeshCoordinates, points: &[Point], mut take: impl FnMut(Point, usize)) {
    let (mut positions, mut rows) = ([[0.0; 2]; BATCH], [0; BATCH]);
    for points in points.chunks(BATCH) {
        for ((position, row), &point) in positions.iter_mut().zip(&mut rows).zip(points) {
            *position = coordinates.locate(point);
            *row = split(position[1]).0;
        }
        for (&position, &row) in positions.iter().zip(&rows[..points.len()]) {
            take(position, row as usize);
        }
    }
}

/// Adds a unit charge at each position to the strip that starts at `first_row`.
#[inline(always)]
fn add_charges<S: Lanes>(simd: S, nodes: usize, positions: &[Point], first_row: usize, strip: &mut [f32]) {
    let (runs, mut batch) = (positions.as_chunks::<RUN>().0, [[[0.0; 2]; RUN]; RUNS]);
    let batches = runs.len() / RUNS;
    for first in 0..batches {
        (0..RUNS).for_each(|run| batch[run] = runs[first + run * batches]);
        add_batch(simd, nodes, batch.as_flattened(), first_row, strip);
    }
    add_batch(simd, nodes, &positions[batches * BATCH..], first_row, strip);
}

/// The same for up to a batch of positions.
#[inline(always)]
fn add_batch<S: Lanes>(simd: S, nodes: usize, positions: &[Point], first_row: usize, strip: &mut [f32]) {
    let Patches { corners, along_x, along_y } = Patches::at(nodes, positions.iter().copied());
    let (mut acrosses, mut downs) = ([[0.0; REACH]; BATCH], [[0.0; BATCH]; REACH]);
    for first in (0..BATCH).step_by(S::F32_LANES) {
        Vector::store_quads(splines(simd, Vector::load(simd, &along_x[first..]))[0], &mut acrosses[first..]);
        let [weights, _] = splines(simd, Vector::load(simd, &along_y[first..]));
        for (down, weight) in downs.iter_mut().zip(weights) {
            weight.store(&mut down[first..]);
        }
    }
    for turn in 0..RUN {
        for at in (0..RUNS).map(|run| run * RUN + turn).filter(|&at| at < positions.len()) {
            let patch = &mut strip[corners[at] as usize - first_row * nodes..][..3 * nodes + REACH];
            for (row, down) in downs.iter().enumerate() {
                // SAFETY: the last row ends with the patch.
                let values = unsafe { patch.get_unchecked_mut(row * nodes..row * nodes + REACH) };
                let sums: [f32; REACH] =
                    std::array::from_fn(|node| values[node] + down[at] * acrosses[at][node]);
                values.copy_from_slice(&sums);
            }
        }
    }
}
