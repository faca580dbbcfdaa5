//! Modularity: `Q = Σ_C (w_C / 2m − γ (K_C / 2m)²)`.
//!
//! `w_C` sums both directions of the edges within `C`, `K_C` those that start in it, and `2m` all of them.

use rayon::prelude::*;

use crate::network::{InputNetwork, Network};
use crate::partition::Partition;

/// The modularity of `partition` at resolution `γ`; 0 for a graph without edges.
pub(crate) fn modularity(graph: &InputNetwork, partition: &Partition, resolution: f64) -> f64 {
    let mut totals = vec![0.0; partition.count];
    for (&own, strength) in partition.group.iter().zip(graph.strengths()) {
        totals[own as usize] += strength;
    }
    let all: f64 = totals.iter().sum();
    if all == 0.0 {
        return 0.0;
    }
    let within = |(vertex, &own): (usize, &u32)| -> f64 {
        let inside = graph.edges(vertex as u32).filter(|edge| partition.group[edge.0 as usize] == own);
        inside.map(|edge| edge.1).sum()
    };
    // Collected first, so that the sum has one order.
    let within: Vec<f64> = partition.group.par_iter().enumerate().map(within).collect();
    let expected: f64 = totals.iter().map(|total| (total / all).powi(2)).sum();
    within.iter().sum::<f64>() / all - resolution * expected
}
