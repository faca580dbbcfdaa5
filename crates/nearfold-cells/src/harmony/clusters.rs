//! Soft clusters of directions: `R_ik ∝ exp(−‖z_i − y_k‖² / σ) Π_b p_bk`, over the batches `b` of row `i`.
//!
//! The penalty `p` turns a batch away from clusters that hold more of it, `O`, than its share, `E`. The paper finds it
//! by updating a twentieth of the rows at a time, for which it must hold all of `R`. Here all rows are assigned at once,
//! and `log p` takes a damped step to the same fixed point, as in unbalanced Sinkhorn scaling.

use std::f32::consts::LOG2_E;

use nearfold_core::random::Key;
use nearfold_core::{Matrix, MatrixView};
use pulp::Scalar;

use super::cells::Frame;
use super::groups::Groups;
use super::kernels::{normalize, padded};

/// The paper's σ.
const SOFTNESS: f32 = 0.1;
/// `log₂ R` rises by this much with the cosine.
const SHARPNESS: f32 = 2.0 / SOFTNESS * LOG2_E;
/// Seeds are chosen among so many rows for each cluster.
pub const SEED_ROWS: usize = 20;

pub struct Clusters {
    pub count: usize,
    /// The centroids times [`SHARPNESS`], with a padded row for each column of the data.
    pub slopes: Vec<f32>,
    /// `log₂ p` for each term and cluster. Empty if there is no penalty.
    penalties: Vec<f32>,
}

impl Clusters {
    pub fn new(centroids: &Matrix) -> Self {
        let (count, stride) = (centroids.rows(), padded(centroids.rows()));
        let slope =
            |column, cluster| if cluster < count { SHARPNESS * centroids.row(cluster)[column] } else { 0.0 };
        let slopes = Matrix::from_fn(centroids.columns(), stride, slope).into_values();
        Self { count, slopes, penalties: Vec::new() }
    }

    /// The padded length of a row of memberships.
    pub fn stride(&self) -> usize {
        padded(self.count)
    }

    /// Keeps the penalties.
    pub fn move_to(&mut self, centroids: &Matrix) {
        self.slopes = Self::new(centroids).slopes;
    }

    /// What is added to a group's products with [`Self::slopes`] to give `log₂ R`, but for a constant.
    ///
    /// The sums are at most 0, and one is at least `−2 SHARPNESS`, so the softmax need not look for the largest.
    pub fn biases(&self, batches: &[u32]) -> Vec<f32> {
        let mut biases = vec![0.0; self.count];
        for penalties in
            batches.iter().filter_map(|&batch| self.penalties.chunks(self.count).nth(batch as usize))
        {
            biases.iter_mut().zip(penalties).for_each(|(bias, penalty)| *bias += penalty);
        }
        let largest = biases.iter().copied().fold(f32::MIN, f32::max);
        biases.iter_mut().for_each(|bias| *bias = *bias - largest - SHARPNESS);
        biases.resize(self.stride(), f32::NEG_INFINITY);
        biases
    }

    /// Moves the penalties towards `((2E + 1) / (O + E + 1))^θ`, given each group's `counts` in each cluster.
    ///
    /// The paper's `E / O` has no bound, and forces a batch into the clusters of a cell type that it lacks.
    pub fn penalize(&mut self, groups: &Groups, counts: &[f32], diversity: f32) {
        let mut observed = vec![0.0; groups.sizes.len() * self.count];
        for (group, counts) in counts.chunks_exact(self.count).enumerate() {
            for &term in groups.terms(group) {
                let observed = &mut observed[term as usize * self.count..];
                observed.iter_mut().zip(counts).for_each(|(observed, count)| *observed += count);
            }
        }
        self.penalties.resize(observed.len(), 0.0);
        let diversity = f64::from(diversity);
        // `O` grows at most in proportion to each covariate's `p`, so this step cannot overshoot.
        let step = 1.0 / (1.0 + diversity * groups.covariates as f64);
        for (at, penalty) in self.penalties.iter_mut().enumerate().skip(self.count) {
            let expected = f64::from(observed[at % self.count]) * groups.share(at / self.count);
            let ratio = (2.0 * expected + 1.0) / (f64::from(observed[at]) + expected + 1.0);
            *penalty += (step * (diversity * ratio.log2() - f64::from(*penalty))) as f32;
        }
    }
}

/// The directions of `count` rows, chosen as in k-means++. There must be a row.
pub fn seeds(rows: MatrixView<'_>, frame: &Frame, count: usize, key: Key) -> Matrix {
    let (sample, width) = (key.child(0).sample(rows.rows(), SEED_ROWS * count), frame.width());
    let mut directions = vec![0.0; sample.len() * width];
    for (&row, direction) in sample.iter().zip(directions.chunks_exact_mut(width)) {
        frame.enter(Scalar, rows.row(row as usize), direction);
        normalize(Scalar, direction);
    }
    let (mut nearest, mut chosen) = (vec![4.0f32; sample.len()], Vec::new());
    for cluster in 0..count {
        let mut left = 0.5 * (1.0 + key.child(1).signed_unit(cluster as u64)) * nearest.iter().sum::<f32>();
        let is_drawn = |distance: &f32| {
            left -= distance;
            left < 0.0
        };
        let seed = &directions[nearest.iter().position(is_drawn).unwrap_or(0) * width..][..width];
        for (nearest, direction) in nearest.iter_mut().zip(directions.chunks_exact(width)) {
            *nearest = nearest.min(direction.iter().zip(seed).map(|(a, b)| (a - b) * (a - b)).sum());
        }
        chosen.push(seed);
    }
    Matrix::from_fn(count, rows.columns(), |cluster, column| chosen[cluster][column])
}
