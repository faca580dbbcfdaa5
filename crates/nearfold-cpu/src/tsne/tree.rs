//! The Barnes-Hut tree of [`nearfold_core::backend::Tree`]: how it is sorted and fitted to the points.

use nearfold_core::backend::{Tree, bytes_of};
use rayon::prelude::*;

use super::hilbert::{self, BATCH};
use crate::simd::{SimdLevel, with_simd};

/// Three coordinates, of which the unused are 0, and then a mass.
pub(super) type Mass = [f32; 4];
/// The lowest and highest corners of a box.
pub(super) type Corners = [[f32; 3]; 2];

const EMPTY: Corners = [[f32::INFINITY; 3], [f32::NEG_INFINITY; 3]];
const TASK_NODES: usize = 2048;

/// One level's nodes, filled up to a multiple of four with empty ones.
pub(super) struct Level {
    pub masses: Vec<Mass>,
    /// The squares of the sizes, or −1 where a node is empty. The points have neither sizes nor boxes.
    pub sizes: Vec<f32>,
    boxes: Vec<Corners>,
}

pub(super) struct BarnesHutTree {
    pub dims: usize,
    /// Sorted. The high half is a point's index on the Hilbert curve, and the low half its number.
    keys: Vec<u64>,
    /// From the points up to the root.
    pub levels: Vec<Level>,
}

impl BarnesHutTree {
    pub fn new(points: usize, dims: usize) -> Self {
        let level = |(level, nodes): (usize, usize)| {
            let padded = nodes.next_multiple_of(4);
            let fitted = if level == 0 { 0 } else { padded };
            Level { masses: vec![[0.0; 4]; padded], sizes: vec![-1.0; fitted], boxes: vec![EMPTY; fitted] }
        };
        Self { dims, keys: vec![0; points], levels: Tree::levels(points).enumerate().map(level).collect() }
    }

    pub fn bytes(points: f64) -> f64 {
        // Each level has a quarter of the nodes of the one below.
        bytes_of::<(u64, Mass)>(points) + bytes_of::<(Mass, f32, Corners)>(points / 3.0)
    }

    pub fn points(&self) -> &[Mass] {
        &self.levels[0].masses[..self.keys.len()]
    }

    /// The number of the point at a place in [`points`](Self::points).
    pub fn number(&self, place: usize) -> usize {
        self.keys[place] as u32 as usize
    }

    pub fn sort(&mut self, simd: SimdLevel, point: impl Fn(usize) -> [f32; 3] + Sync) {
        let boxes = (0..self.keys.len()).into_par_iter().with_min_len(TASK_NODES).map(|at| [point(at); 2]);
        let [low, high] = boxes.reduce(|| EMPTY, enclose);
        let (dims, bits) = (self.dims, Tree::curve_bits(self.dims));
        let last = ((1u32 << bits) - 1) as f32;
        let scale = last / longest_side([low, high]);
        self.keys.par_chunks_mut(BATCH).enumerate().with_min_len(TASK_NODES / BATCH).for_each(
            |(batch, keys)| {
                let mut cells = [[0; BATCH]; 3];
                for lane in 0..keys.len() {
                    for ((cells, along), low) in cells.iter_mut().zip(point(batch * BATCH + lane)).zip(low) {
                        cells[lane] = ((along - low) * scale).min(last) as u32;
                    }
                }
                let places = with_simd!(simd, |_simd| hilbert::indices(cells, dims, bits));
                for ((key, place), number) in keys.iter_mut().zip(places).zip(batch * BATCH..) {
                    *key = u64::from(place) << 32 | number as u64;
                }
            },
        );
        self.keys.par_sort_unstable();
    }

    /// Moves the nodes to where their points now are.
    pub fn refit(&mut self, point: impl Fn(usize) -> [f32; 3] + Sync) {
        self.levels[0].masses.par_iter_mut().zip(&self.keys).with_min_len(TASK_NODES).for_each(
            |(mass, &key)| {
                let [x, y, z] = point(key as u32 as usize);
                *mass = [x, y, z, 1.0];
            },
        );
        for level in 1..self.levels.len() {
            let [below, Level { masses, sizes, boxes }] = &mut self.levels[level - 1..=level] else { return };
            let (nodes, below) = ((masses, sizes, boxes, below.masses.par_chunks(4)), &*below);
            nodes.into_par_iter().enumerate().with_min_len(TASK_NODES).for_each(
                |(node, (mass, size, corners, children))| {
                    let (mut sum, mut around) = ([0.0; 4], EMPTY);
                    for (&[x, y, z, weight], child) in
                        children.iter().zip(4 * node..).filter(|child| child.0[3] > 0.0)
                    {
                        sum =
                            [sum[0] + weight * x, sum[1] + weight * y, sum[2] + weight * z, sum[3] + weight];
                        around = enclose(around, below.boxes.get(child).copied().unwrap_or([[x, y, z]; 2]));
                    }
                    *mass = [sum[0] / sum[3], sum[1] / sum[3], sum[2] / sum[3], sum[3]];
                    (*size, *corners) = (longest_side(around).powi(2), around);
                },
            );
        }
    }
}

#[inline(always)]
pub(super) fn enclose(a: Corners, b: Corners) -> Corners {
    let lower = |axis: usize| if b[0][axis] < a[0][axis] { b[0][axis] } else { a[0][axis] };
    let higher = |axis: usize| if b[1][axis] > a[1][axis] { b[1][axis] } else { a[1][axis] };
    [[lower(0), lower(1), lower(2)], [higher(0), higher(1), higher(2)]]
}

#[inline(always)]
fn longest_side([low, high]: Corners) -> f32 {
    (high[0] - low[0]).max(high[1] - low[1]).max(high[2] - low[2])
}
