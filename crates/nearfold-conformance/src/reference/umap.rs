//! UMAP's forces and update.

use nearfold_core::backend::{UmapEpoch, UmapForces};

use super::graphs::Weights;
use super::{Rows, dot, from_fn};

/// `g` for each coordinate, and the sum of the sizes of its terms, which bounds its error.
pub fn gradient(graph: &Weights, layout: &Rows, forces: &UmapForces, epoch: &UmapEpoch) -> (Rows, Rows) {
    let (rows, dims) = (layout.len(), layout[0].len());
    let (a, b, clip) = (f64::from(forces.a), f64::from(forces.b), f64::from(UmapForces::CLIP));
    let (mut total, mut magnitude) = (vec![vec![0.0; dims]; rows], vec![vec![0.0; dims]; rows]);
    for row in 0..rows {
        let mut add = |axis: usize, term: f64| {
            total[row][axis] += term;
            magnitude[row][axis] += term.abs();
        };
        let relation = |other: usize| {
            let delta: Vec<f64> =
                layout[row].iter().zip(&layout[other]).map(|(own, other)| own - other).collect();
            let s = dot(&delta, &delta) + f64::from(UmapForces::TINY);
            (delta, s, a * s.powf(b))
        };
        for (&other, weight) in &graph[row] {
            let (delta, s, t) = relation(other);
            let pull = weight * 2.0 * b * t / (s * (1.0 + t));
            (0..dims).for_each(|axis| add(axis, -2.0 * pull * delta[axis]));
        }
        let degree: f64 = graph[row].values().sum();
        let (first, count) = (epoch.window(row as u32, rows), forces.negatives(degree as f32));
        let share = f64::from(epoch.repulsion_share * forces.negative_rate) * degree / count as f64;
        for entry in first..first + count {
            let (delta, s, t) = relation(epoch.pool_row(entry, rows));
            let push =
                2.0 * b * f64::from(forces.repulsion) / ((f64::from(UmapForces::SOFTENING) + s) * (1.0 + t));
            (0..dims).for_each(|axis| add(axis, share * (push * delta[axis]).clamp(-clip, clip)));
        }
    }
    (total, magnitude)
}

/// Adam's running averages of each coordinate's `g` and `g²`.
pub struct Averages {
    pub mean: Rows,
    pub square: Rows,
    momentum: f32,
}

impl Averages {
    pub fn new(rows: usize, dims: usize, forces: &UmapForces) -> Self {
        Self {
            mean: vec![vec![0.0; dims]; rows],
            square: vec![vec![0.0; dims]; rows],
            momentum: forces.momentum,
        }
    }

    pub fn add(&mut self, gradient: &Rows) {
        let (rows, dims) = (gradient.len(), gradient[0].len());
        let blend = |beta: f32, old: f64, new: f64| f64::from(beta) * old + (1.0 - f64::from(beta)) * new;
        let Self { mean, square, momentum } = self;
        *mean = from_fn(rows, dims, |row, axis| blend(*momentum, mean[row][axis], gradient[row][axis]));
        *square = from_fn(rows, dims, |row, axis| {
            blend(UmapForces::BETA_2, square[row][axis], gradient[row][axis].powi(2))
        });
    }

    /// One coordinate's move, for a step of 1.
    pub fn direction(&self, row: usize, axis: usize) -> f64 {
        self.mean[row][axis] / (self.square[row][axis].sqrt() + f64::from(UmapForces::EPSILON))
    }
}
