//! Each cluster's ridge regression on the batches: `(Φᵀ R_k Φ + Λ_k) W_k = Φᵀ R_k Z`, where `Φ` marks each row's terms.
//!
//! The paper inverts the matrix, at a cost that is cubic in the batches. Here conjugate gradients apply it group by
//! group. Scaled by its diagonal it has few distinct eigenvalues, so they take few steps.

use nearfold_core::{Context, Result};
use rayon::prelude::*;

use super::groups::Groups;

/// The residual at which to stop, relative to the first. The sums are no more exact than this.
const TOLERANCE: f64 = 1e-7;
/// Reached only by many batches of several covariates that are nearly confounded, which then are nearly solved.
const MOST_STEPS: usize = 100;
/// Clusters that are solved at once, so that the memory does not depend on the machine.
const TASKS: usize = 16;

/// A padded row for each cluster and term.
pub struct Table {
    values: Vec<f32>,
    terms: usize,
    width: usize,
}

impl Table {
    pub fn zeros(clusters: usize, terms: usize, width: usize) -> Self {
        Self { values: vec![0.0; clusters * terms * width], terms, width }
    }

    #[inline]
    pub fn row(&self, cluster: usize, term: usize) -> &[f32] {
        &self.values[(cluster * self.terms + term) * self.width..][..self.width]
    }

    #[inline]
    pub fn row_mut(&mut self, cluster: usize, term: usize) -> &mut [f32] {
        &mut self.values[(cluster * self.terms + term) * self.width..][..self.width]
    }
}

/// Turns the terms' sums into their effects. `counts` has a row for each group, and a column for each cluster.
///
/// `ridge` gives `Λ` from the cluster, the term, and the cluster's size.
pub fn solve(
    mut sums: Table,
    groups: &Groups,
    counts: &[f32],
    ridge: impl Fn(usize, usize, f64) -> f64 + Sync,
    context: Context<'_>,
) -> Result<Table> {
    let (terms, width, clusters) = (sums.terms, sums.width, counts.len() / groups.count());
    let tables = sums.values.par_chunks_exact_mut(terms * width).with_min_len(clusters.div_ceil(TASKS));
    tables.enumerate().try_for_each(|(cluster, sums)| {
        let weights =
            Vec::from_iter(counts[cluster..].iter().step_by(clusters).map(|&count| f64::from(count)));
        let size = weights.iter().sum();
        let ridges = Vec::from_iter((0..terms).map(|term| ridge(cluster, term, size)));
        System { groups, weights, ridges, width }.solve(sums, context)
    })?;
    Ok(sums)
}

/// The most scratch space that [`solve`] takes.
pub fn bytes(groups: usize, terms: usize, width: usize, clusters: usize) -> usize {
    clusters.min(TASKS) * 8 * (groups + terms * (4 * width + 2) + width)
}

struct System<'a> {
    groups: &'a Groups,
    /// Each group's count in the cluster.
    weights: Vec<f64>,
    ridges: Vec<f64>,
    width: usize,
}

impl System<'_> {
    /// All columns share the matrix, so they are solved as one long vector.
    fn solve(&self, sums: &mut [f32], context: Context<'_>) -> Result<()> {
        let mut diagonal = self.ridges.clone();
        for (group, weight) in self.weights.iter().enumerate() {
            self.groups.terms(group).iter().for_each(|&term| diagonal[term as usize] += weight);
        }
        let mut residual = Vec::from_iter(sums.iter().map(|&sum| f64::from(sum)));
        let [mut solution, mut direction, mut image] = std::array::from_fn(|_| vec![0.0; sums.len()]);
        let (mut first, mut last) = (None, f64::INFINITY);
        for _ in 0..MOST_STEPS {
            context.report(0, 1)?;
            let rows = || residual.chunks_exact(self.width).zip(&diagonal);
            let norm: f64 = rows().map(|(row, diagonal)| dot(row, row) / diagonal).sum();
            if norm <= TOLERANCE * TOLERANCE * *first.get_or_insert(norm) {
                break;
            }
            for (direction, (residual, diagonal)) in direction.chunks_exact_mut(self.width).zip(rows()) {
                direction.iter_mut().for_each(|value| *value *= norm / last);
                add_scaled(direction, 1.0 / diagonal, residual);
            }
            self.apply(&direction, &mut image);
            let step = norm / dot(&direction, &image);
            add_scaled(&mut solution, step, &direction);
            add_scaled(&mut residual, -step, &image);
            last = norm;
        }
        sums.iter_mut().zip(solution).for_each(|(effect, value)| *effect = value as f32);
        Ok(())
    }

    fn apply(&self, effects: &[f64], image: &mut [f64]) {
        let row = |term: usize| term * self.width..(term + 1) * self.width;
        image.fill(0.0);
        for (term, &ridge) in self.ridges.iter().enumerate() {
            add_scaled(&mut image[row(term)], ridge, &effects[row(term)]);
        }
        let mut fitted = vec![0.0; self.width];
        for (group, &weight) in self.weights.iter().enumerate() {
            let terms = self.groups.terms(group).iter().map(|&term| row(term as usize));
            fitted.fill(0.0);
            terms.clone().for_each(|term| add_scaled(&mut fitted, 1.0, &effects[term]));
            terms.for_each(|term| add_scaled(&mut image[term], weight, &fitted));
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
