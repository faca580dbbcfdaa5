//! Local moving: vertex `v` joins the community `C` with the largest `w(v, C) − γ k_v K_C / 2m`.
//!
//! `k` and `K` are summed edge weights. After the first round, only vertices beside one that moved are seen
//! again. Each move depends on those before it, so one thread makes them all.

use std::collections::VecDeque;

use nearfold_core::Result;

use crate::network::Network;
use crate::partition::Partition;
use crate::weight_sums::WeightSums;

/// A move must gain this share of the vertex's strength, so that rounding cannot make moves cycle.
const MIN_GAIN: f64 = 1e-10;
/// How often progress is reported, which lets the caller cancel.
const VISITS_PER_CHECKPOINT: usize = 1 << 15;

/// Improves `start`, beginning with the vertices in `order`. `penalty` is `γ / 2m`.
pub(crate) fn move_vertices(
    network: &impl Network,
    start: Partition,
    order: &[u32],
    penalty: f64,
    checkpoint: &impl Fn() -> Result<()>,
) -> Result<Partition> {
    let (vertices, strengths) = (network.vertices(), network.strengths());
    let (mut totals, mut sizes) = (vec![0.0; vertices], start.sizes());
    sizes.resize(vertices, 0);
    let mut unused: Vec<u32> = (start.count as u32..vertices as u32).rev().collect();
    let mut community = start.group;
    community.iter().zip(strengths).for_each(|(&own, strength)| totals[own as usize] += strength);
    let least_gain = MIN_GAIN * (penalty * strengths.iter().sum::<f64>()).max(1.0);

    let (mut queue, mut queued) = (VecDeque::from(order.to_vec()), vec![true; vertices]);
    let (mut weight_to, mut visits) = (WeightSums::new(vertices), 0);
    while let Some(vertex) = queue.pop_front() {
        if visits % VISITS_PER_CHECKPOINT == 0 {
            checkpoint()?;
        }
        visits += 1;
        queued[vertex as usize] = false;
        let (own, strength) = (community[vertex as usize], strengths[vertex as usize]);
        network.edges(vertex).for_each(|(other, weight)| weight_to.add(community[other as usize], weight));

        let cost = penalty * strength;
        let staying = weight_to.get(own) - cost * (totals[own as usize] - strength);
        let (mut best, mut best_gain) = (own, staying + least_gain * strength);
        if let Some(&empty) = unused.last().filter(|_| best_gain < 0.0 && sizes[own as usize] > 1) {
            (best, best_gain) = (empty, 0.0);
        }
        // The vertex's own community counts it twice here, so it never beats staying.
        weight_to.drain(|other, weight| {
            let gain = weight - cost * totals[other as usize];
            if gain > best_gain {
                (best, best_gain) = (other, gain);
            }
        });
        if best == own {
            continue;
        }

        if sizes[best as usize] == 0 {
            unused.pop();
        }
        community[vertex as usize] = best;
        sizes[best as usize] += 1;
        totals[best as usize] += strength;
        sizes[own as usize] -= 1;
        totals[own as usize] -= strength;
        if sizes[own as usize] == 0 {
            totals[own as usize] = 0.0;
            unused.push(own);
        }
        for (other, _) in network.edges(vertex) {
            if !queued[other as usize] && community[other as usize] != best {
                queued[other as usize] = true;
                queue.push_back(other);
            }
        }
    }
    Ok(Partition::from_labels(community))
}
