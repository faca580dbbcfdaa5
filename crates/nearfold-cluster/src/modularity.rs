//! Modularity: `Q = Σ_C (w_C / 2m − γ (K_C / 2m)²)`.
//!
//! `w_C` sums both directions of the edges within `C`, `K_C` those that start in it, and `2m` all of them.

use rayon::prelude::*;

use crate::network::Network;
use crate::partition::Partition;

/// Vertices in one partial sum. It is fixed, so that the whole sum has one order.
const SUM_VERTICES: usize = 1024;

/// The modularity of `partition` at resolution `γ`; 0 for a graph without edges.
pub(crate) fn modularity(network: &Network, partition: &Partition, resolution: f64) -> f64 {
    if network.total == 0.0 {
        return 0.0;
    }
    let inside = |first: usize| -> f64 {
        let vertices = first..network.vertices().min(first + SUM_VERTICES);
        vertices.map(|vertex| partition.inside_and_outside(network, vertex as u32).0).sum()
    };
    let (totals, inside): (_, Vec<f64>) = rayon::join(
        || partition.totals(network),
        || (0..network.vertices()).into_par_iter().step_by(SUM_VERTICES).map(inside).collect(),
    );
    let expected: f64 = totals.iter().map(|total| (total / network.total).powi(2)).sum();
    inside.iter().sum::<f64>() / network.total - resolution * expected
}
