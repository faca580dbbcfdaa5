//! The moves of one batch: vertex `v` joins the community `C` with the largest `w(v, C) − γ k_v K_C / 2m`.
//!
//! `k` and `K` are summed edge weights. A batch takes three steps:
//!
//! 1. In parallel, each vertex proposes its best move, as if no other moved.
//! 2. In parallel, each proposal gives up the edge weight that its neighbours' proposals could take from it.
//! 3. One thread makes the moves that still gain, with the current `K`.
//!
//! So no batch lowers modularity, and no result depends on the threads.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use nearfold_core::Result;
use nearfold_core::random::hash32;
use rayon::prelude::*;

use crate::network::{Checkpoint, Network};
use crate::partition::{Partition, TASK_VERTICES};
use crate::weight_sums::WeightSums;

/// A move must gain this share of the vertex's strength, which is more than the rounding of its weights.
const MIN_GAIN: f64 = 1e-6;
/// Less work than this is not worth handing to another thread.
const TASK_EDGES: usize = 4096;
/// In place of a community: the vertex proposes no move, or a move to a new community.
const STAY: u32 = u32::MAX;
const ALONE: u32 = u32::MAX - 1;

pub(crate) struct Mover<'a> {
    network: &'a Network,
    /// `γ / 2m`.
    penalty: f64,
    /// Some may be empty.
    pub communities: Partition,
    /// Each community's `K`.
    totals: Vec<f64>,
    /// Where each vertex of the batch would go. Step 1 writes it, and step 2 reads it.
    proposed: Vec<AtomicU32>,
    /// Whether a vertex needs a visit. Step 1 only clears it, and step 2 only sets it.
    waiting: Vec<AtomicBool>,
}

struct Move {
    vertex: u32,
    from: u32,
    to: u32,
    strength: f64,
    /// How much more edge weight the vertex has to the new community than to its own.
    weight: f64,
}

impl<'a> Mover<'a> {
    pub fn new(network: &'a Network, communities: Partition, penalty: f64) -> Self {
        let vertices = || (0..network.vertices()).into_par_iter().with_min_len(TASK_VERTICES);
        let proposed = vertices().map(|_| STAY.into()).collect();
        let waiting = vertices().map(|_| true.into()).collect();
        Self { network, penalty, totals: communities.totals(network), communities, proposed, waiting }
    }

    /// The vertices that need a visit, in rising order.
    pub fn waiting(&self) -> Vec<u32> {
        let vertices = (0..self.waiting.len() as u32).into_par_iter().with_min_len(TASK_VERTICES);
        vertices.filter(|&vertex| self.waiting[vertex as usize].load(Relaxed)).collect()
    }

    /// Moves a batch of vertices, given in runs. Returns a lower bound on the modularity gained.
    pub fn visit(&mut self, batch: &[&[u32]], checkpoint: Checkpoint<'_>) -> Result<f64> {
        let degree = self.network.mean_degree;
        let tasks = batch.par_chunks(TASK_EDGES.div_ceil(batch[0].len() * degree));
        let propose = |weight_to: &mut WeightSums, runs: &[&[u32]]| {
            checkpoint()?;
            let vertices = runs.iter().copied().flatten();
            Ok(vertices.filter_map(|&vertex| self.propose(vertex, weight_to)).collect())
        };
        let mut moves: Vec<Vec<Move>> =
            tasks.map_init(WeightSums::default, propose).collect::<Result<_>>()?;

        let edges = degree * moves.iter().map(Vec::len).sum::<usize>();
        let task_lists = (TASK_EDGES * moves.len()).div_ceil(edges.max(1));
        let tasks = moves.par_iter_mut().with_min_len(task_lists);
        tasks.for_each(|moves| moves.iter_mut().for_each(|proposal| self.discount(proposal)));

        let gain: f64 = moves.iter().flatten().map(|proposal| self.apply(proposal)).sum();
        Ok(if gain > 0.0 { 2.0 * gain / self.network.total } else { 0.0 })
    }

    #[inline]
    fn propose(&self, vertex: u32, weight_to: &mut WeightSums) -> Option<Move> {
        self.waiting[vertex as usize].store(false, Relaxed);
        let (from, strength) =
            (self.communities.group[vertex as usize], self.network.strengths[vertex as usize]);
        let edges = || self.communities.edges_by_group(self.network, vertex);
        let (inside, outside) = self.communities.inside_and_outside(self.network, vertex);
        let cost = self.penalty * strength;
        let staying = inside - cost * (self.totals[from as usize] - strength) + MIN_GAIN * strength;
        // Most vertices would stay even if all their other edges led to one community.
        if outside <= staying {
            return None;
        }
        let (mut to, mut best_weight, mut best_gain) =
            (if staying < 0.0 { ALONE } else { from }, 0.0, staying.max(0.0));
        weight_to.reserve(edges().len(), self.totals.len());
        weight_to.add(edges());
        // The vertex's own community counts it twice here, so it never beats staying.
        weight_to.drain(|other, weight| {
            let gain = weight - cost * self.totals[other as usize];
            if gain > best_gain {
                (to, best_weight, best_gain) = (other, weight, gain);
            }
        });
        (to != from).then(|| {
            self.proposed[vertex as usize].store(to, Relaxed);
            Move { vertex, from, to, strength, weight: best_weight - inside }
        })
    }

    /// Allows for the neighbours that would leave the new community or enter the old one, and has them visited again.
    ///
    /// Edge weight is counted as if the moves were made one by one. Any order gives the same sum, and a hashed one lets
    /// many of a chain of vertices move at once.
    fn discount(&self, proposal: &mut Move) {
        for &(other, weight) in self.network.edges(proposal.vertex) {
            let (from, to) =
                (self.communities.group[other as usize], self.proposed[other as usize].load(Relaxed));
            let losses = u8::from((from == proposal.to) & (to != STAY)) + u8::from(to == proposal.from);
            if losses > 0 && hash32(other) < hash32(proposal.vertex) {
                proposal.weight -= f64::from(weight) * f64::from(losses);
            }
            let waiting = &self.waiting[other as usize];
            if !waiting.load(Relaxed) & ((from != proposal.to) | (to != STAY)) {
                waiting.store(true, Relaxed);
            }
        }
    }

    /// Makes the move if it gains, and returns the gain in edge weight.
    fn apply(&mut self, &Move { vertex, from, mut to, strength, weight }: &Move) -> f64 {
        *self.proposed[vertex as usize].get_mut() = STAY;
        let joined = if to == ALONE { 0.0 } else { self.totals[to as usize] };
        let gain = weight - self.penalty * strength * (joined - (self.totals[from as usize] - strength));
        if gain <= 0.5 * MIN_GAIN * strength {
            *self.waiting[vertex as usize].get_mut() = true;
            return 0.0;
        }
        if to == ALONE {
            to = self.totals.len() as u32;
            self.totals.push(0.0);
            self.communities.count += 1;
        }
        self.communities.group[vertex as usize] = to;
        self.totals[from as usize] -= strength;
        self.totals[to as usize] += strength;
        gain
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;
    use crate::modularity::modularity;

    #[test]
    fn a_batch_of_all_vertices_gains_at_least_what_it_reports() {
        let all = Vec::from_iter(0..60);
        let network = Network::build(all.len(), &|| Ok(()), |(), vertex, edges| {
            let (vertex, first) = (vertex as u32, edges.len());
            let weight =
                |other: u32| Key(vertex.min(other).into()).signed_unit(vertex.max(other).into()) - 0.7;
            edges.extend(
                all.iter()
                    .map(|&other| (other, weight(other)))
                    .filter(|edge| edge.0 != vertex && edge.1 > 0.0),
            );
            edges[first..].iter().map(|edge| f64::from(edge.1)).sum()
        });
        let network = network.unwrap();
        let mut mover = Mover::new(&network, Partition::singletons(all.len()), 1.0 / network.total);
        let mut gains = Vec::new();
        while gains.last() != Some(&0.0) {
            let before = modularity(&network, &mover.communities, 1.0);
            let gain = mover.visit(&[&all], &|| Ok(())).unwrap();
            assert!(modularity(&network, &mover.communities, 1.0) >= before + gain - 1e-12);
            gains.push(gain);
        }
        assert!(gains.len() > 3);
    }
}
