//! How new rows settle on a UMAP map: drawn to their neighbours, and repelled by a fixed pool of negative samples.

use serde::{Deserialize, Serialize};

use super::memberships::memberships;
use super::schedule::settling_step;
use crate::backend::{Bytes, Fuzzy, UmapForces, UmapPlacing, Weighing};
use crate::data::{Matrix, MatrixView};
use crate::metric::Metric;
use crate::options::{GraphKind, REPULSION_GAIN, UmapOptions, UmapPlan};
use crate::random::{Key, Purpose};

/// As in umap-learn: a share of the fit's epochs, within these bounds, at a share of its learning rate.
const EPOCHS: std::ops::RangeInclusive<usize> = 30..=100;
const EPOCH_DIVISOR: usize = 6;
/// The density term holds a dense group together, so the whole repulsion would drive new rows out of it.
const DENSITY_REPULSION: f32 = 0.3;
const RATE_DIVISOR: f32 = 4.0;
const POOL_LENGTH: usize = UmapPlacing::WINDOWS + UmapForces::MAX_NEGATIVES;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Not counting the new row.
    pub neighbors: usize,
    graph: GraphKind,
    local_connectivity: f32,
    a: f32,
    b: f32,
    repulsion_strength: f32,
    negative_samples: u32,
    learning_rate: f32,
    epochs: u32,
    /// As the model searches by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disconnection_distance: Option<f32>,
}

impl Plan {
    /// A distance that the model searches by, times `unit`, is one in the metric.
    pub fn after(fit: &UmapPlan, unit: f64) -> Self {
        Self {
            neighbors: (fit.neighbors - 1).max(1),
            graph: fit.graph,
            local_connectivity: fit.local_connectivity,
            a: fit.a,
            b: fit.b,
            repulsion_strength: fit.forces().repulsion * fit.density.map_or(1.0, |_| DENSITY_REPULSION),
            negative_samples: fit.negative_samples as u32,
            learning_rate: fit.learning_rate / RATE_DIVISOR,
            epochs: (fit.epochs / EPOCH_DIVISOR).clamp(*EPOCHS.start(), *EPOCHS.end()) as u32,
            disconnection_distance: fit
                .disconnection_distance
                .map(|distance| ((f64::from(distance) / unit) as f32).min(f32::MAX)),
        }
    }

    /// The `options` of the fit, with the forces that laid its map out. Those of a version 1 model had no gain.
    pub fn with_own_repulsion(&self, options: UmapOptions) -> UmapOptions {
        let weakened = if options.density == Some(true) { DENSITY_REPULSION } else { 1.0 };
        options.repulsion_strength(self.repulsion_strength / (REPULSION_GAIN * weakened))
    }

    pub fn is_valid(&self, dims: usize) -> bool {
        let values = [self.local_connectivity, self.a, self.b, self.repulsion_strength, self.learning_rate];
        (1..=100).contains(&dims)
            && values.iter().all(|value| (0.0..f32::INFINITY).contains(value))
            && self.epochs <= 100_000
    }

    pub fn weighing(&self, metric: Metric) -> Weighing<'_> {
        let (binary, signed) = (self.graph == GraphKind::Binary, metric == Metric::InnerProduct);
        Weighing::Fuzzy(Fuzzy { local_connectivity: self.local_connectivity, mix: 1.0, binary, signed })
    }

    /// Replaces a new row's sorted distances by the weights of umap-learn's graph from new rows to fitted ones.
    pub fn weigh_for_graph(&self, metric: Metric, distances: &mut [f32]) {
        if self.graph == GraphKind::Binary {
            return distances.fill(1.0);
        }
        memberships(distances, (self.local_connectivity - 1.0).max(0.0), metric == Metric::InnerProduct);
    }

    /// The pool, and the descent past it.
    pub fn prepare(&self, map: MatrixView<'_>, seed: u64) -> (Matrix, UmapPlacing) {
        let (a, b, epochs) = (self.a, self.b, self.epochs as usize);
        let forces = UmapForces {
            a,
            b,
            repulsion: self.repulsion_strength,
            negative_rate: self.negative_samples as f32,
            momentum: UmapForces::LOW_MOMENTUM,
        };
        let steps = (0..epochs).map(|epoch| settling_step(self.learning_rate, epoch, epochs)).collect();
        let key = Key::new(seed, Purpose::Negatives);
        let entry = |axis: usize, at: usize| map.row(key.below(at as u64, map.rows()))[axis];
        (Matrix::from_fn(map.columns(), POOL_LENGTH, entry), UmapPlacing { forces, steps })
    }

    pub fn bytes(&self, map: MatrixView<'_>) -> Bytes {
        let pool = (size_of::<f32>() * map.columns() * POOL_LENGTH) as f64;
        Bytes { peak: pool, kept: pool }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;
    use crate::options::InputShape;

    #[test]
    fn a_map_grows_under_the_repulsion_that_its_model_stores() {
        for density in [false, true] {
            let options = || UmapOptions::new().density(density);
            let resolve =
                |options: UmapOptions| options.resolve(InputShape::data(500, 5), Context::default()).unwrap();
            let fit = resolve(options().repulsion_strength(3.0));
            let stored = Plan::after(&fit, 1.0);
            let released =
                Plan { repulsion_strength: stored.repulsion_strength / REPULSION_GAIN, ..stored.clone() };
            for (plan, expected) in [(stored, fit.forces().repulsion), (released, 3.0)] {
                assert!(
                    (resolve(plan.with_own_repulsion(options())).forces().repulsion - expected).abs() < 1e-5
                );
            }
        }
    }
}
