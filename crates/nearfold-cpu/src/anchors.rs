//! What both methods' transforms share. A new row's anchors are its neighbours among the map's rows.
//!
//! A task owns a row, and its anchors or negative samples fill the vector lanes.

use nearfold_core::backend::{Anchors, UmapForces, Weighing};
use nearfold_core::{Matrix, MatrixView, Neighbors};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::graph::weigh_row;
use crate::simd::{Lanes, MAX_LANES, Vector, with_simd};

const TASK_ROWS: usize = 64;
/// A row starts at one of this many nearest anchors.
const START_CANDIDATES: usize = 16;

impl Cpu {
    /// Weighs each new row's neighbours, and starts it at their weighted medoid on the map, since their mean would lie
    /// between clusters whenever they disagree. A row without neighbours starts at the map's first row.
    pub fn anchors(
        &self,
        lists: Neighbors,
        weighing: Weighing<'_>,
        map: MatrixView<'_>,
        keys: Vec<u32>,
    ) -> Anchors {
        let (k, dims) = (lists.k(), map.columns());
        let mut start = Matrix::from_fn(lists.rows(), dims, |_, _| 0.0);
        let (mut rows, mut weights) = lists.into_parts();
        let parts =
            (rows.par_chunks_mut(k), weights.par_chunks_mut(k), start.values_mut().par_chunks_mut(dims));
        let anchor = |scratch: &mut Vec<f32>,
                      (rows, weights, start): (&mut [u32], &mut [f32], &mut [f32])| {
            let present = weigh_row(weighing, self.simd, rows, weights, scratch);
            rows[present..].fill(0);
            weights[present..].fill(0.0);
            let candidates = &rows[..present.min(START_CANDIDATES)];
            let medoid = with_simd!(self.simd, |_simd| medoid(map, candidates, weights, scratch));
            start.copy_from_slice(map.row(medoid as usize));
        };
        self.install(|| parts.into_par_iter().with_min_len(TASK_ROWS).for_each_init(Vec::new, anchor));
        Anchors { rows, weights, k, start, keys }
    }

    /// Moves each row from its start by `optimize(row, its anchors, its position)`.
    pub(crate) fn optimize_rows(
        &self,
        map: MatrixView<'_>,
        anchors: &Anchors,
        optimize: impl Fn(usize, &mut Scratch, &mut [f32]) + Sync,
    ) -> Matrix {
        let (mut positions, k, stride) =
            (anchors.start.clone(), anchors.k, anchors.k.next_multiple_of(MAX_LANES));
        let scratch = || Scratch {
            planes: vec![0.0; map.columns() * stride],
            weights: vec![0.0; stride],
            factors: vec![0.0; stride.max(UmapForces::MAX_NEGATIVES)],
            moments: vec![[0.0; 3]; map.columns()],
        };
        let rows = positions.values_mut().par_chunks_mut(map.columns()).enumerate().with_min_len(TASK_ROWS);
        self.install(|| {
            rows.for_each_init(scratch, |scratch, (row, position)| {
                scratch.weights[..k].copy_from_slice(&anchors.weights[row * k..][..k]);
                for (at, &anchor) in anchors.rows[row * k..][..k].iter().enumerate() {
                    let column = scratch.planes[at..].iter_mut().step_by(stride);
                    column.zip(map.row(anchor as usize)).for_each(|(out, &coordinate)| *out = coordinate);
                }
                optimize(row, scratch, position);
            });
        });
        positions
    }
}

/// The first of the `candidates` with the least weighted sum of distances to the others. Each has a lane.
#[inline(always)]
fn medoid(map: MatrixView<'_>, candidates: &[u32], weights: &[f32], scratch: &mut Vec<f32>) -> u32 {
    scratch.resize(map.columns() * START_CANDIDATES, 0.0);
    let planes = scratch.as_chunks_mut::<START_CANDIDATES>().0;
    for (lane, &row) in candidates.iter().enumerate() {
        planes.iter_mut().zip(map.row(row as usize)).for_each(|(plane, &value)| plane[lane] = value);
    }
    let mut costs = [0.0f32; START_CANDIDATES];
    for (other, weight) in weights[..candidates.len()].iter().enumerate() {
        let mut squares = [0.0f32; START_CANDIDATES];
        for plane in &*planes {
            let gaps = plane.iter().map(|value| value - plane[other]);
            squares.iter_mut().zip(gaps).for_each(|(sum, gap)| *sum += gap * gap);
        }
        costs.iter_mut().zip(squares).for_each(|(cost, square)| *cost += square.sqrt() * weight);
    }
    candidates.iter().zip(costs).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(&row, _)| row)
}

pub(crate) struct Scratch {
    /// The anchors' coordinates, axis by axis. Like their weights, they are padded with zeros to whole vectors.
    pub planes: Vec<f32>,
    pub weights: Vec<f32>,
    pub factors: Vec<f32>,
    /// For each axis: the gradient, and its running mean and square.
    pub moments: Vec<[f32; 3]>,
}

/// Some points of the map: `values[axis · stride + point]`.
#[derive(Clone, Copy)]
pub(crate) struct Planes<'a> {
    pub values: &'a [f32],
    pub stride: usize,
}

impl Planes<'_> {
    /// Sets each point's factor from `factor(point, ‖δ‖²)`, a vector at a time.
    #[inline(always)]
    pub fn set_factors<S: Lanes>(
        self,
        simd: S,
        position: &[f32],
        factors: &mut [f32],
        factor: impl Fn(usize, Vector<S>) -> Vector<S>,
    ) {
        for at in (0..factors.len()).step_by(S::F32_LANES) {
            let mut square = Vector::splat(simd, 0.0);
            for (axis, &coordinate) in position.iter().enumerate() {
                let delta = Vector::splat(simd, coordinate)
                    - Vector::load(simd, &self.values[axis * self.stride + at..]);
                square = delta.mul_add(delta, square);
            }
            factor(at, square).store(&mut factors[at..]);
        }
    }

    /// `Σ clamp(factor · δ, ±limit)` along one axis.
    #[inline(always)]
    pub fn sum<S: Lanes>(self, simd: S, axis: usize, coordinate: f32, factors: &[f32], limit: f32) -> f32 {
        let (mut sum, limit) = (Vector::splat(simd, 0.0), Vector::splat(simd, limit));
        for at in (0..factors.len()).step_by(S::F32_LANES) {
            let delta =
                Vector::splat(simd, coordinate) - Vector::load(simd, &self.values[axis * self.stride + at..]);
            sum = sum + (delta * Vector::load(simd, &factors[at..])).min(limit).max(-limit);
        }
        sum.sum()
    }
}
