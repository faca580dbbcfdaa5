//! t-SNE's forces, divergence and update.

use nearfold_core::backend::{Repulsion, TsneStep};

use super::graphs::Weights;
use super::{Rows, difference, from_fn, mesh};

/// A sum of vectors for each row.
pub struct Forces {
    pub total: Rows,
    /// The sum of the vectors' lengths, which bounds the rounding of each total.
    pub magnitude: Vec<f64>,
}

impl Forces {
    /// Adds up `factor · (y_i − y_j)` over each row's `(j, factor)`.
    fn sum(layout: &Rows, terms: impl Fn(usize) -> Vec<(usize, f64)>) -> Self {
        let mut forces = Self { total: vec![vec![0.0; 2]; layout.len()], magnitude: vec![0.0; layout.len()] };
        for row in 0..layout.len() {
            for (other, factor) in terms(row) {
                let [x, y] = [0, 1].map(|axis| factor * (layout[row][axis] - layout[other][axis]));
                forces.total[row][0] += x;
                forces.total[row][1] += y;
                forces.magnitude[row] += (x * x + y * y).sqrt();
            }
        }
        forces
    }
}

fn similarity(a: &[f64], b: &[f64]) -> f64 {
    1.0 / (1.0 + (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2))
}

pub fn normalizer(layout: &Rows, method: &Repulsion) -> f64 {
    let of_row = |row: usize| layout[..row].iter().map(|other| similarity(&layout[row], other)).sum::<f64>();
    let sum = match method {
        Repulsion::Exact | Repulsion::Tree(_) => 2.0 * (0..layout.len()).map(of_row).sum::<f64>(),
        Repulsion::Grid(grid) => mesh::repulsion(layout, grid).1,
    };
    sum.max(TsneStep::MIN_NORMALIZER)
}

/// `Σ_j q_ij² (y_i − y_j) / Z`.
pub fn repulsion(layout: &Rows, method: &Repulsion) -> Forces {
    let rows = layout.len();
    let meshed = match method {
        Repulsion::Exact | Repulsion::Tree(_) => None,
        Repulsion::Grid(grid) => Some(mesh::repulsion(layout, grid)),
    };
    let normalizer = match &meshed {
        None => normalizer(layout, method),
        Some((_, sum)) => sum.max(TsneStep::MIN_NORMALIZER),
    };
    let factor = |row: usize, other: usize| similarity(&layout[row], &layout[other]).powi(2) / normalizer;
    let mut forces = Forces::sum(layout, |row| (0..rows).map(|other| (other, factor(row, other))).collect());
    if let Some((sums, _)) = meshed {
        forces.total = from_fn(rows, 2, |row, axis| sums[row][axis] / normalizer);
        // An FFT spreads its rounding over the whole mesh, so a lone point shares that of the rest.
        let shared = forces.magnitude.iter().sum::<f64>() / rows as f64;
        forces.magnitude.iter_mut().for_each(|magnitude| *magnitude = magnitude.max(shared));
    }
    forces
}

pub fn gradient(affinities: &Weights, layout: &Rows, step: &TsneStep) -> Forces {
    let pull = Forces::sum(layout, |row| {
        let factor = |other: usize, p: f64| {
            f64::from(step.exaggeration) * p * similarity(&layout[row], &layout[other])
        };
        affinities[row].iter().map(|(&other, &p)| (other, factor(other, p))).collect()
    });
    let push = repulsion(layout, &step.repulsion);
    Forces {
        total: difference(&pull.total, &push.total),
        magnitude: pull.magnitude.iter().zip(&push.magnitude).map(|(pull, push)| pull + push).collect(),
    }
}

pub fn divergence(affinities: &Weights, layout: &Rows, method: &Repulsion) -> f64 {
    let normalizer = normalizer(layout, method);
    let edges =
        affinities.iter().enumerate().flat_map(|(row, edges)| edges.iter().map(move |edge| (row, edge)));
    edges.map(|(row, (&other, p))| p * (p * normalizer / similarity(&layout[row], &layout[other])).ln()).sum()
}

/// What the optimiser remembers besides the layout.
pub struct Motion {
    pub velocity: Rows,
    pub gains: Rows,
    /// The factor by which the limit shortened each row's last step.
    pub shortening: Vec<f64>,
}

impl Motion {
    pub fn new(rows: usize) -> Self {
        Self::in_dims(rows, 2)
    }

    pub fn in_dims(rows: usize, dims: usize) -> Self {
        Self {
            velocity: vec![vec![0.0; dims]; rows],
            gains: vec![vec![1.0; dims]; rows],
            shortening: vec![1.0; rows],
        }
    }

    /// Updates the gains and the velocity, and returns the layout after the move.
    pub fn advance(&mut self, layout: &Rows, gradient: &Rows, step: &TsneStep) -> Rows {
        for (row, gradient) in gradient.iter().enumerate() {
            let (velocity, gains) = (&mut self.velocity[row], &mut self.gains[row]);
            for axis in 0..gradient.len() {
                gains[axis] = if gradient[axis].partial_cmp(&0.0) == velocity[axis].partial_cmp(&0.0) {
                    f64::from(TsneStep::GAIN_DECAY) * gains[axis] + f64::from(TsneStep::GAIN_FLOOR)
                } else {
                    gains[axis] + f64::from(TsneStep::GAIN_RISE)
                };
                velocity[axis] = f64::from(step.momentum) * velocity[axis]
                    - f64::from(step.learning_rate) * gains[axis] * gradient[axis];
            }
            self.shortening[row] =
                (f64::from(step.max_step) / super::dot(velocity, velocity).sqrt()).min(1.0);
            velocity.iter_mut().for_each(|speed| *speed *= self.shortening[row]);
        }
        from_fn(layout.len(), layout[0].len(), |row, axis| layout[row][axis] + self.velocity[row][axis])
    }
}
